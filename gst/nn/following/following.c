/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "following.h"

#include "writer.h"

GType gst_nn_meta_api_register(const gchar *name)
{
    static const gchar *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                  GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
    return gst_meta_api_type_register(name, tags);
}

/* False if it has no such property. */
static gboolean ask_for_borders(GstBaseTransform *scaler, gboolean *borders)
{
    const GParamSpec *spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(scaler), "add-borders");
    if (!spec || spec->value_type != G_TYPE_BOOLEAN)
        return FALSE;
    g_object_get(scaler, "add-borders", borders, NULL);
    return TRUE;
}

/* The whole frame `from` goes to `window` of a frame of that size. */
static GstNnChange placed(NnBox from, NnBox window, gint width, gint height)
{
    return (GstNnChange){GST_NN_CHANGE_KNOWN, nn_mapping_between(from, window, NN_TURN_NONE), width,
                         height, window};
}

/* Where a scaler that keeps proportions puts the picture. It starts on a chroma sample. */
static NnBox between_borders(const GstVideoInfo *in, const GstVideoInfo *out)
{
    const gdouble aspect =
        (gdouble) in->width * in->par_n * out->par_d / in->height / in->par_d / out->par_n;
    const gint width = (gint) CLAMP(out->height * aspect + 1e-6, 1, out->width);
    const gint height = (gint) CLAMP(out->width / aspect + 1e-6, 1, out->height);
    const gboolean bars_above = out->width / aspect < out->height + 1;
    const gint x = bars_above ? 0 : (out->width - width) / 2;
    const gint y = bars_above ? (out->height - height) / 2 : 0;
    const gint left = GST_ROUND_DOWN_N(x, 1 << out->finfo->w_sub[1]);
    const gint top = GST_ROUND_DOWN_N(y, 1 << out->finfo->h_sub[1]);
    return (NnBox){left, top, left + (bars_above ? out->width : width),
                   top + (bars_above ? height : out->height)};
}

/* A scaler that we cannot ask is most likely videoscale, which adds borders. One that has no such
 * property most likely stretches. */
static GstNnChange scaled(NnBox from, GstBuffer *to, const GstVideoMetaTransform *scaling)
{
    const GstVideoInfo *out = scaling->out_info;
    const NnBox whole = {0, 0, out->width, out->height};
    const NnBox inner = between_borders(scaling->in_info, out);
    if (nn_box_area(inner) == nn_box_area(whole))
        return placed(from, whole, out->width, out->height);

    g_autoptr(GstBaseTransform) scaler = gst_nn_writer_of(to);
    gboolean borders = !scaler;
    const gboolean sure = scaler && ask_for_borders(scaler, &borders);
    const NnBox likely = borders ? inner : whole, other = borders ? whole : inner;
    GstNnChange change = placed(from, likely, out->width, out->height);
    if (!sure)
        change.stretch = (GstNnStretch){(other.x2 - other.x1) / (likely.x2 - likely.x1) - 1,
                                        (other.y2 - other.y1) / (likely.y2 - likely.y1) - 1};
    return change;
}

#if GST_CHECK_VERSION(1, 28, 0)
/* The matrix counts from the corners of its two rectangles. */
static GstNnChange multiplied(NnBox from, const GstVideoMetaTransformMatrix *transform)
{
    const GstVideoRectangle in = transform->in_rectangle, out = transform->out_rectangle;
    const gint width = transform->out_info->width, height = transform->out_info->height;
    const NnBox frame = {-in.x, -in.y, transform->in_info->width - in.x,
                         transform->in_info->height - in.y};
    const NnMapping entering = nn_mapping_between(from, frame, NN_TURN_NONE);
    const NnMapping leaving = {{{1, 0, out.x}, {0, 1, out.y}, {0, 0, 1}}};
    NnMapping mapping;
    for (int i = 0; i < 9; i++)
        mapping.m[i / 3][i % 3] = transform->matrix[i / 3][i % 3];
    if (!nn_mapping_keeps_boxes(&mapping))
        return (GstNnChange){GST_NN_CHANGE_UNKNOWN};

    /* videoflip mirrors the pixels' numbers, where we count from their edges. */
    for (int row = 0; row < 2; row++)
        mapping.m[row][2] -= MIN(mapping.m[row][0] + mapping.m[row][1], 0);

    mapping = nn_mapping_then(&entering, &mapping);
    const NnBox window = nn_box_intersect((NnBox){out.x, out.y, out.x + out.w, out.y + out.h},
                                          (NnBox){0, 0, width, height});
    return (GstNnChange){GST_NN_CHANGE_KNOWN, nn_mapping_then(&mapping, &leaving), width, height,
                         window};
}
#endif

gboolean gst_nn_change_read(GstNnChange *change, GstBuffer *to, GQuark type, gpointer data,
                            gint width, gint height)
{
    const NnBox from = {0, 0, width, height};
    if (GST_META_TRANSFORM_IS_COPY(type))
        *change = (GstNnChange){GST_NN_CHANGE_NONE};
    else if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type))
        *change = scaled(from, to, data);
#if GST_CHECK_VERSION(1, 28, 0)
    else if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type))
        *change = multiplied(from, data);
#endif
    else
        return FALSE;
    return TRUE;
}

static void follow_stretch(GstNnStretch *stretch, const GstNnChange *change)
{
    if (nn_mapping_turn(&change->mapping) & NN_TURN_TRANSPOSE)
        *stretch = (GstNnStretch){stretch->y, stretch->x};
    stretch->x += change->stretch.x * (1 + stretch->x);
    stretch->y += change->stretch.y * (1 + stretch->y);
}

void gst_nn_results_meta_follow(GstNnResultsMeta *self, const GstNnChange *change)
{
    gsize count;
    g_autofree GstNnObject **objects = (GstNnObject **) g_ptr_array_steal(self->objects, &count);
    for (gsize i = 0; i < count; i++) {
        _gst_nn_object_map(objects[i], &change->mapping);
        const NnBox box = nn_box_intersect(gst_nn_box_corners(&objects[i]->box), change->window);
        objects[i]->box = gst_nn_box_from_corners(box);
        if (nn_box_has_area(box))
            g_ptr_array_add(self->objects, objects[i]);
        else
            gst_nn_object_free(objects[i]);
    }
    _gst_nn_details_map(self->details, &change->mapping);
    gst_nn_zones_map(self->zones, &change->mapping);
    follow_stretch(&self->stretch, change);
    self->width = change->width;
    self->height = change->height;
}

void gst_nn_tensor_meta_follow(GstNnTensorMeta *self, const GstNnChange *change)
{
    if (self->frame_width <= 0 || self->frame_height <= 0)
        return;
    gst_nn_tensor_meta_map(self, &change->mapping);
    follow_stretch(&self->stretch, change);
    self->frame_width = change->width;
    self->frame_height = change->height;
}

static gboolean is_cropped(gint width, gint height, const GstNnChange *change)
{
    return width >= change->width && height >= change->height &&
           (width > change->width || height > change->height);
}

void _gst_nn_buffer_follow_crop(GstBuffer *buffer, const GstVideoCropMeta *crop)
{
    const NnBox from = {crop->x, crop->y, crop->x + crop->width, crop->y + crop->height};
    const GstNnChange change = placed(from, (NnBox){0, 0, crop->width, crop->height},
                                      (gint) crop->width, (gint) crop->height);
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (results && is_cropped(results->width, results->height, &change))
        gst_nn_results_meta_follow(results, &change);
    gpointer state = NULL;
    for (GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state));) {
        if (is_cropped(meta->frame_width, meta->frame_height, &change))
            gst_nn_tensor_meta_follow(meta, &change);
    }
}
