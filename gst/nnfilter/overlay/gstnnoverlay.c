/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnoverlay: draws results on a copy of the frame, or hides by them. */
#include <math.h>

#include "../base/gstnnbase.h"
#include "../base/queries.h"
#include "../elements.h"
#include "canvas.h"
#include "formats.h"
#include "gst/nn/private.h"
#include "hide.h"
#include "vision/geometry.h"

#define GST_TYPE_NN_OVERLAY (gst_nn_overlay_get_type())
G_DECLARE_FINAL_TYPE(GstNnOverlay, gst_nn_overlay, GST, NN_OVERLAY, GstNnBase)

struct _GstNnOverlay {
    GstNnBase parent;
    NnGlShare gl;
    NnStyle style; /* under the object lock */

    /* The streaming thread's. */
    NnCanvas canvas;
    NnDrawing *drawing;
    NnTypesetter *typesetter;
    NnObjectClass *object_class;
    NnTrust trust;
    NnHider hider;
    guint warned; /* a bit for each NnGap */
};

G_DEFINE_TYPE(GstNnOverlay, gst_nn_overlay, GST_TYPE_NN_BASE)
GST_ELEMENT_REGISTER_DEFINE(nnoverlay, "nnoverlay", GST_RANK_NONE, GST_TYPE_NN_OVERLAY)

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    nn_style_set(&GST_NN_OVERLAY(object)->style, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    nn_style_get(&GST_NN_OVERLAY(object)->style, id, value);
    GST_OBJECT_UNLOCK(object);
}

static GstFlowReturn fail(GstNnOverlay *self, const GError *error)
{
    GST_ELEMENT_ERROR(self, RESOURCE, FAILED, ("Cannot draw: %s", error->message), (NULL));
    return GST_FLOW_ERROR;
}

/* In GstNnObject's form, the regions that are not just a copy of one of our objects. */
static GPtrArray *adopt_regions(GstBuffer *buffer, const GstNnResultsMeta *results)
{
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    for (guint i = 0; results && i < results->objects->len; i++)
        g_hash_table_add(own, GINT_TO_POINTER(((GstNnObject *) results->objects->pdata[i])->id));

    GPtrArray *adopted = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free);
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));) {
        const GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *) meta;
        /* Only the first with an id is the copy; a later element may use that id again. */
        if (g_hash_table_remove(own, GINT_TO_POINTER(region->id)))
            continue;
        const GstNnBox box = gst_nn_box_from_corners(
            nn_rect_corners(nn_rect_from_unsigned(region->x, region->y, region->w, region->h)));
        GstNnObject *object = gst_nn_object_new(g_quark_to_string(region->roi_type), -1, 0, &box);
        object->id = region->id;
        g_ptr_array_add(adopted, object);
    }
    return adopted;
}

/* A scaler that copied the results untouched may have added borders. */
static void fit_results(GstNnResultsMeta *results, const GstVideoInfo *info)
{
    const float wider = (float) info->width * (float) results->height /
                        ((float) info->height * (float) results->width);
    if (isnormal(wider) && fabsf(wider - 1) > 0.01f)
        results->stretch = (GstNnStretch){MIN(1 / wider, 1) - 1, MIN(wider, 1) - 1};
    gst_nn_results_meta_scale(results, info->width, info->height);
}

/* Text is upright for whoever follows the tag; without one, as the model saw the frame. */
static NnTurn turn_of_text(GstNnOverlay *self, GstBuffer *buffer)
{
    const GstNnTensorMeta *meta = gst_buffer_get_nn_tensor_meta(buffer, 0);
    if (self->parent.turn || !meta)
        return self->parent.turn;

    /* A mirrored view is mostly meant for the screen, where text must not be mirrored back. */
    const NnMapping mapping = gst_nn_tensor_meta_mapping(meta);
    const double(*m)[3] = mapping.m;
    return m[0][0] * m[1][1] - m[0][1] * m[1][0] > 0 ? nn_mapping_turn(&mapping) : NN_TURN_NONE;
}

/* A copy, but for its `object_class`. */
static NnStyle take_style(GstNnOverlay *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    if (self->style.object_class_changed) {
        nn_object_class_free(self->object_class);
        self->object_class = nn_object_class_new(self->style.object_class);
        self->style.object_class_changed = false;
    }
    NnStyle style = self->style;
    style.object_class = NULL;
    return style;
}

static void warn_of(GstNnOverlay *self, NnGap gap, const char *consequence)
{
    const char *cause = nn_gap_describe(gap);
    if (cause && !(self->warned & 1u << gap))
        GST_ELEMENT_WARNING(self, STREAM, FORMAT, ("%s: %s", consequence, cause), (NULL));
    self->warned |= 1u << gap;
}

static void draw_scene(GstNnOverlay *self, const NnScene *scene, NnGap gap)
{
    const NnOverlayMode mode = scene->style->mode;
    if (mode == NN_OVERLAY_DRAW) {
        if (gap == NN_GAP_UNDECODED && !scene->results)
            warn_of(self, gap, "Nothing is drawn");
        nn_scene_annotate(scene);
        return;
    }

    if (gap)
        warn_of(self, gap, "The whole frame is hidden");
    nn_hide(&self->hider, scene, gap != NN_GAP_NONE);
}

/* `buffer` is writable. */
static bool describe(GstNnOverlay *self, GstBuffer *buffer, GError **error)
{
    const NnStyle style = take_style(self);
    if (!nn_object_class_check(self->object_class, GST_BASE_TRANSFORM_SINK_PAD(self), buffer,
                               error))
        return false;

    const GstVideoInfo *info = &self->canvas.info;
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (results)
        fit_results(results, info);
    g_autoptr(GPtrArray) adopted = adopt_regions(buffer, results);
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    if (results)
        g_ptr_array_extend(objects, results->objects, NULL, NULL);
    g_ptr_array_extend(objects, adopted, NULL, NULL);

    const NnGap gap =
        nn_trust_judge(&self->trust, buffer, &self->parent.timeline, adopted->len > 0);
    const NnScene scene = {
        .drawing = self->drawing,
        .typesetter = self->typesetter,
        .style = &style,
        .object_class = self->object_class,
        .frame = buffer,
        .results = results,
        .objects = objects,
        .turn = turn_of_text(self, buffer),
        .trust = &self->trust,
    };
    nn_drawing_reset(self->drawing, info->width, info->height);
    draw_scene(self, &scene, gap);
    return true;
}

static GstFlowReturn transform(GstBaseTransform *base, GstBuffer *in, GstBuffer *out)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    g_autoptr(GError) error = NULL;
    if (!describe(self, out, &error)) {
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("object-class: %s", error->message), (NULL));
        return GST_FLOW_ERROR;
    }
    return nn_canvas_paint(&self->canvas, self->drawing, in, out, &error) ? GST_FLOW_OK
                                                                          : fail(self, error);
}

static void restart(GstNnBase *base)
{
    nn_hider_clear(&GST_NN_OVERLAY(base)->hider);
}

static gboolean transform_meta(GstBaseTransform *base, GstBuffer *out, GstMeta *meta, GstBuffer *in)
{
    if (meta->info->api != GST_VIDEO_CROP_META_API_TYPE)
        return nn_meta_describes_picture(meta);

    /* A crop that is the frame has been applied. */
    const NnPicture picture = nn_picture_of(&GST_NN_OVERLAY(base)->canvas.info, in);
    return memcmp(&picture.frame, &picture.visible, sizeof picture.frame) != 0;
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in, GstCaps *out)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    g_autoptr(GError) error = NULL;
    if (nn_canvas_set_caps(&self->canvas, &self->gl, in, out, &error))
        return TRUE;
    fail(self, error);
    return FALSE;
}

static gboolean decide_allocation(GstBaseTransform *base, GstQuery *query)
{
    return nn_decide_allocation(query, GST_NN_OVERLAY(base)->canvas.context);
}

static gboolean start(GstBaseTransform *base)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    self->drawing = nn_drawing_new();
    self->typesetter = nn_typesetter_new();
    self->trust = (NnTrust){0};
    self->warned = 0;
    return TRUE;
}

static gboolean stop(GstBaseTransform *base)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    nn_canvas_release(&self->canvas);
    nn_hider_clear(&self->hider);
    g_clear_pointer(&self->drawing, nn_drawing_free);
    g_clear_pointer(&self->typesetter, nn_typesetter_free);
    return TRUE;
}

static bool is_hiding(GstNnOverlay *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    return self->style.mode != NN_OVERLAY_DRAW;
}

static gboolean answer_query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    return (nn_query_is_about_hiding(query) && is_hiding(self)) ||
           nn_gl_share_query(&self->gl, query) ||
           GST_BASE_TRANSFORM_CLASS(gst_nn_overlay_parent_class)->query(base, direction, query);
}

static void set_context(GstElement *element, GstContext *context)
{
    nn_gl_share_set_context(&GST_NN_OVERLAY(element)->gl, context);
    GST_ELEMENT_CLASS(gst_nn_overlay_parent_class)->set_context(element, context);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    nn_gl_share_change_state(&GST_NN_OVERLAY(element)->gl, transition);
    return GST_ELEMENT_CLASS(gst_nn_overlay_parent_class)->change_state(element, transition);
}

static void finalize(GObject *object)
{
    GstNnOverlay *self = GST_NN_OVERLAY(object);
    nn_gl_share_clear(&self->gl);
    g_free(self->style.object_class);
    nn_object_class_free(self->object_class);
    G_OBJECT_CLASS(gst_nn_overlay_parent_class)->finalize(object);
}

static void gst_nn_overlay_init(GstNnOverlay *self)
{
    nn_gl_share_init(&self->gl, GST_ELEMENT(self));
}

static void gst_nn_overlay_class_init(GstNnOverlayClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    nn_style_install(object_class);

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    element_class->set_context = set_context;
    element_class->change_state = change_state;
    gst_element_class_set_static_metadata(
        element_class, "Neural network overlay", "Filter/Effect/Video",
        "Draws a model's results, or blurs by them", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->query = answer_query;
    nn_overlay_formats_install(transform_class);
    transform_class->set_caps = set_caps;
    transform_class->decide_allocation = decide_allocation;
    transform_class->transform_meta = transform_meta;
    transform_class->transform = transform;
    GST_NN_BASE_CLASS(klass)->restart = restart;
}
