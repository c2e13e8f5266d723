/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "views.h"

#include <math.h>

#include "gst/nn/private.h"
#include "vision/quad.h"
#include "vision/views/seams.h"

#define LARGEST_MASK 1024

/* Draws `part` into `bytes`, which show `box`. */
static void draw_mask(const GstNnMask *part, GstNnBox box, int width, int height, guint8 *bytes)
{
    const guint8 *from = g_bytes_get_data(part->data, NULL);
    for (int y = 0; y < height; y++) {
        const float row = (box.y + (y + 0.5f) * box.height / height - part->box.y) * part->height /
                          part->box.height;
        for (int x = 0; row >= 0 && row < part->height && x < width; x++) {
            const float column = (box.x + (x + 0.5f) * box.width / width - part->box.x) *
                                 part->width / part->box.width;
            if (column >= 0 && column < part->width)
                bytes[y * width + x] =
                    MAX(bytes[y * width + x], from[(int) row * part->width + (int) column]);
        }
    }
}

static GstNnBox hull_of(const GstNnBox *a, const GstNnBox *b)
{
    return gst_nn_box_from_corners(nn_box_hull(gst_nn_box_corners(a), gst_nn_box_corners(b)));
}

static GstNnMask *join_masks(const GstNnMask *a, const GstNnMask *b)
{
    const GstNnBox box = hull_of(&a->box, &b->box);
    const int width = (int) fmaxf(1, fminf(box.width * a->width / a->box.width, LARGEST_MASK));
    const int height = (int) fmaxf(1, fminf(box.height * a->height / a->box.height, LARGEST_MASK));
    guint8 *bytes = g_malloc0((gsize) width * height);
    draw_mask(a, box, width, height, bytes);
    draw_mask(b, box, width, height, bytes);
    g_autoptr(GBytes) data = g_bytes_new_take(bytes, (gsize) width * height);
    return gst_nn_mask_new(GST_NN_MASK_ALPHA, &box, width, height, data);
}

/* A view only guesses at the points that lie outside its piece, whatever their scores. */
static float worth_of(const GstNnObject *piece, guint index)
{
    const GstNnKeypoint *point = &g_array_index(piece->keypoints, GstNnKeypoint, index);
    const NnBox seen = gst_nn_box_corners(&piece->box);
    const bool shown =
        point->x >= seen.x1 && point->x <= seen.x2 && point->y >= seen.y1 && point->y <= seen.y2;
    return point->score + (float) shown;
}

static void choose_keypoints(GstNnObject *object, const GSList *pieces)
{
    for (guint i = 0; i < object->keypoints->len; i++) {
        const GstNnObject *best = object;
        for (const GSList *link = pieces; link; link = link->next) {
            const GstNnObject *piece = link->data;
            if (i < piece->keypoints->len && worth_of(piece, i) > worth_of(best, i))
                best = piece;
        }
        g_array_index(object->keypoints, GstNnKeypoint, i) =
            g_array_index(best->keypoints, GstNnKeypoint, i);
    }
}

static void add_piece(GstNnObject *object, const GstNnObject *piece)
{
    GPtrArray *masks = object->details->masks;
    if (masks->len && piece->details->masks->len) {
        g_autoptr(GstNnMask) first = masks->pdata[0];
        masks->pdata[0] = join_masks(first, piece->details->masks->pdata[0]);
    }
    if (object->corners && piece->corners) {
        NnQuad *own = (NnQuad *) object->corners->data;
        *own = nn_quad_join(own, (const NnQuad *) piece->corners->data);
    }
    object->box = hull_of(&object->box, &piece->box);
}

/* Takes all `objects`, and adds the keepers to `whole`. */
static void assemble(const GPtrArray *objects, const NnGlimpse *glimpses, GPtrArray *whole)
{
    g_autofree GSList **pieces = g_new0(GSList *, objects->len);
    for (guint i = 0; i < objects->len; i++) {
        const int keeper = glimpses[i].keeper;
        if (glimpses[i].is_piece)
            pieces[keeper] = g_slist_prepend(pieces[keeper], objects->pdata[i]);
        else if (keeper != (int) i)
            gst_nn_object_free(objects->pdata[i]);
    }
    for (guint i = 0; i < objects->len; i++) {
        if (glimpses[i].keeper != (int) i)
            continue;
        choose_keypoints(objects->pdata[i], pieces[i]);
        for (const GSList *link = pieces[i]; link; link = link->next)
            add_piece(objects->pdata[i], link->data);
        g_slist_free_full(pieces[i], (GDestroyNotify) gst_nn_object_free);
        g_ptr_array_add(whole, objects->pdata[i]);
    }
}

static int best_first(gconstpointer first, gconstpointer second)
{
    const GstNnObject *a = *(GstNnObject *const *) first, *b = *(GstNnObject *const *) second;
    return (a->score < b->score) - (a->score > b->score);
}

static NnMapping from_frame(const GstNnTensorMeta *meta)
{
    const NnBox input = {0, 0, meta->mapping.input_width, meta->mapping.input_height};
    const NnMapping forth = gst_nn_tensor_meta_mapping(meta);
    return nn_mapping_between(nn_mapping_box(&forth, input), input,
                              nn_turn_invert(nn_mapping_turn(&forth)));
}

/* Adds the view's objects and their glimpses, mapped by way of the frame and then `back`. */
static NnFrameView place_view(const GstNnView *view, int index, const NnMapping *back,
                              GPtrArray *objects, GArray *glimpses)
{
    const NnMapping forth = gst_nn_tensor_meta_mapping(view->meta),
                    mapping = nn_mapping_then(&forth, back);
    for (guint i = 0; i < view->findings->objects->len; i++) {
        GstNnObject *object = gst_nn_object_copy(view->findings->objects->pdata[i]);
        _gst_nn_object_map(object, &mapping);
        const NnGlimpse glimpse = {gst_nn_box_corners(&object->box), object->score,
                                   object->class_id, index};
        g_ptr_array_add(objects, object);
        g_array_append_val(glimpses, glimpse);
    }
    return (NnFrameView){nn_mapping_box(back, gst_nn_tensor_meta_region(view->meta)),
                         sqrtf(nn_box_area(nn_mapping_box(&mapping, (NnBox){0, 0, 1, 1})))};
}

GstNnFindings *gst_nn_views_merge(const GstNnView *views, guint count, guint most)
{
    const GstNnDetails *details = views->findings->details;
    GstNnFindings *merged = g_new(GstNnFindings, 1);
    *merged = (GstNnFindings){
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free),
        .details = details ? gst_nn_details_copy(details) : NULL,
        .detects = TRUE,
    };
    const NnMapping back = from_frame(views->meta);
    g_autofree NnFrameView *places = g_new(NnFrameView, count);
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    g_autoptr(GArray) glimpses = g_array_new(FALSE, FALSE, sizeof(NnGlimpse));
    for (guint i = 0; i < count; i++) {
        places[i] = place_view(&views[i], (int) i, &back, objects, glimpses);
        merged->partial |= views[i].findings->partial;
    }

    NnGlimpse *seen = (NnGlimpse *) glimpses->data;
    nn_seams_join(places, (int) count, seen, (int) glimpses->len);
    assemble(objects, seen, merged->objects);
    g_ptr_array_sort(merged->objects, best_first);
    merged->partial |= merged->objects->len > most;
    g_ptr_array_set_size(merged->objects, (gint) MIN(merged->objects->len, most));
    return merged;
}
