/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "regions.h"

#include <gst/nn/nn.h>
#include <gst/video/video.h>

#include "../results/upstream.h"
#include "engine/list.h"

bool nn_parse_roi(const char *text, NnRect *roi, GError **error)
{
    g_auto(GStrv) items = nn_list_split(text);
    guint64 numbers[4] = {0, 0, G_MAXINT, G_MAXINT};
    bool ok = !*items || g_strv_length(items) == 4;
    for (int i = 0; ok && items[i]; i++)
        ok = g_ascii_string_to_unsigned(items[i], 10, i >= 2, G_MAXINT, &numbers[i], NULL);
    if (!ok)
        return nn_fail(error, NN_ERROR_INPUT,
                       "roi: '%s' is not x,y,width,height in pixels, as in 100,50,640,480", text);
    *roi = nn_rect_from_unsigned(numbers[0], numbers[1], numbers[2], numbers[3]);
    return true;
}

static GstVideoRegionOfInterestMeta *next_meta(GstBuffer *buffer, gpointer *state)
{
    return (GstVideoRegionOfInterestMeta *) gst_buffer_iterate_meta_filtered(
        buffer, state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}

/* Most detectors leave every id at 0. */
static void make_ids_unique(GstBuffer *buffer)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_int_hash, g_int_equal);
    g_autoptr(GPtrArray) clashing = g_ptr_array_new();
    gpointer state = NULL;
    for (GstVideoRegionOfInterestMeta *meta; (meta = next_meta(buffer, &state));) {
        if (meta->id < 0 || g_hash_table_contains(taken, &meta->id))
            g_ptr_array_add(clashing, meta);
        else
            g_hash_table_add(taken, &meta->id);
    }

    int id = 0;
    for (guint i = 0; i < clashing->len; i++) {
        while (g_hash_table_contains(taken, &id))
            id++;
        ((GstVideoRegionOfInterestMeta *) clashing->pdata[i])->id = id++;
    }
}

/* From an id to its GstNnObject. */
static GHashTable *index_objects(GstBuffer *buffer)
{
    GHashTable *objects = g_hash_table_new(g_int_hash, g_int_equal);
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    for (guint i = 0; results && i < results->objects->len; i++) {
        GstNnObject *object = results->objects->pdata[i];
        g_hash_table_insert(objects, &object->id, object);
    }
    return objects;
}

/* As nndecode leaves them: a region for each object, in the same order, and with rising ids. */
static const GPtrArray *objects_in_step(GstBuffer *buffer)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    gpointer state = NULL;
    int last = -1;
    for (guint i = 0; results && i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        const GstVideoRegionOfInterestMeta *meta = next_meta(buffer, &state);
        if (!meta || meta->id != object->id || meta->id <= last)
            return NULL;
        last = meta->id;
    }
    return results && !next_meta(buffer, &state) ? results->objects : NULL;
}

static bool is_centred_in(NnRect box, const NnRect *roi)
{
    const NnRect centre = {box.x + box.width / 2, box.y + box.height / 2, 1, 1};
    return !roi || nn_rect_intersect(centre, *roi).width > 0;
}

/* Our own object knows better: GStreamer 1.22 stretches a region, borders or not. */
static NnRect box_of(const GstVideoRegionOfInterestMeta *meta, const GstNnObject *object)
{
    if (!object)
        return nn_rect_from_unsigned(meta->x, meta->y, meta->w, meta->h);
    const GstVideoRectangle box = gst_nn_upstream_pixels(&object->box);
    return nn_rect_from_unsigned(box.x, box.y, box.w, box.h);
}

void nn_find_objects(GstBuffer *buffer, const NnObjectClass *object_class, const NnRect *roi,
                     GArray *regions)
{
    const GPtrArray *in_step = objects_in_step(buffer);
    if (!in_step)
        make_ids_unique(buffer);
    g_autoptr(GHashTable) by_id = in_step ? NULL : index_objects(buffer);
    gpointer state = NULL;
    guint next = 0;
    for (const GstVideoRegionOfInterestMeta *meta; (meta = next_meta(buffer, &state));) {
        const GstNnObject *object =
            in_step ? in_step->pdata[next++] : g_hash_table_lookup(by_id, &meta->id);
        const NnRegion region = {meta->id, object ? object->track_id : 0, meta->roi_type,
                                 box_of(meta, object), object};
        if (is_centred_in(region.box, roi) &&
            nn_object_class_has(object_class, g_quark_to_string(region.label),
                                object ? object->class_id : -1))
            g_array_append_val(regions, region);
    }
}
