/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "mirror.h"

#include <math.h>

#include "upstream.h"

/* The names under which DL Streamer's elements and others look for a region's score and track. */
#define DETECTION_PARAM "detection"
#define TRACK_PARAM "object_id"

GstNnMirror gst_nn_mirror_begin(GstBuffer *buffer)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    GstNnMirror mirror = {
        .buffer = buffer,
        .regions = g_hash_table_new(NULL, NULL),
        .objects = g_hash_table_new(NULL, NULL),
        .n_objects = results ? results->objects->len : 0,
        .owns_analytics = gst_nn_upstream_is_ours(buffer),
    };

    gpointer state = NULL;
    GstMeta *meta;
    while ((meta = gst_buffer_iterate_meta_filtered(buffer, &state,
                                                    GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
        const gint id = ((GstVideoRegionOfInterestMeta *) meta)->id;
        if (!g_hash_table_contains(mirror.regions, GINT_TO_POINTER(id)))
            g_hash_table_insert(mirror.regions, GINT_TO_POINTER(id), meta);
    }
    for (guint i = 0; i < mirror.n_objects; i++) {
        GstNnObject *object = results->objects->pdata[i];
        g_hash_table_insert(mirror.objects, GINT_TO_POINTER(object->id), object);
    }
    return mirror;
}

static void append(GstNnMirror *mirror, GstNnResultsMeta *results, GstNnObject *object, gint id)
{
    object->id = id;
    g_ptr_array_add(results->objects, object);
    g_hash_table_insert(mirror->objects, GINT_TO_POINTER(id), object);
}

void gst_nn_mirror_add(GstNnMirror *mirror, GstNnResultsMeta *results, GstNnObject *object)
{
    gpointer key;
    do {
        key = GINT_TO_POINTER(++mirror->last_id);
    } while (g_hash_table_contains(mirror->regions, key) ||
             g_hash_table_contains(mirror->objects, key));
    append(mirror, results, object, mirror->last_id);
}

gboolean gst_nn_box_clip(GstNnBox *box, const GstNnResultsMeta *results)
{
    const gfloat right = MIN(box->x + box->width, (gfloat) results->width);
    const gfloat bottom = MIN(box->y + box->height, (gfloat) results->height);
    const gboolean finite = isfinite(box->x + box->y + box->width + box->height);
    box->x = MAX(box->x, 0);
    box->y = MAX(box->y, 0);
    box->width = right - box->x;
    box->height = bottom - box->y;
    return finite && box->width > 0 && box->height > 0;
}

GstNnObject *gst_nn_mirror_find(GstNnMirror *mirror, GstNnResultsMeta *results, gint id)
{
    GstNnObject *object = g_hash_table_lookup(mirror->objects, GINT_TO_POINTER(id));
    GstVideoRegionOfInterestMeta *region =
        g_hash_table_lookup(mirror->regions, GINT_TO_POINTER(id));
    if (object || !region)
        return object;

    /* Some detectors store a negative corner in these unsigned fields. */
    GstNnBox box = {(gint) region->x, (gint) region->y, region->w, region->h};
    if (!gst_nn_box_clip(&box, results))
        return NULL;
    gdouble score = 1;
    const GstStructure *detection =
        gst_video_region_of_interest_meta_get_param(region, DETECTION_PARAM);
    if (detection)
        gst_structure_get_double(detection, "confidence", &score);

    const gchar *type = g_quark_to_string(region->roi_type);
    g_autofree gchar *label = type ? g_utf8_make_valid(type, -1) : NULL;
    object = gst_nn_object_new(label, -1, score > 0 ? (gfloat) MIN(score, 1) : 0, &box);
    object->source_pts = GST_BUFFER_PTS(mirror->buffer);
    append(mirror, results, object, id);
    return object;
}

static GstVideoRegionOfInterestMeta *add_region(GstBuffer *buffer, const GstNnObject *object)
{
    GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta_id(
        buffer, gst_nn_upstream_quark(object->label, object->class_id), 0, 0, 0, 0);
    region->id = object->id;
    region->parent_id = object->parent_id;
    gst_video_region_of_interest_meta_add_param(
        region,
        gst_structure_new(DETECTION_PARAM, "confidence", G_TYPE_DOUBLE, (gdouble) object->score,
                          "label_id", G_TYPE_INT, object->class_id, NULL));
    return region;
}

static void update_region(GstVideoRegionOfInterestMeta *region, const GstNnObject *object)
{
    const GstVideoRectangle pixels = gst_nn_upstream_pixels(&object->box);
    region->x = pixels.x;
    region->y = pixels.y;
    region->w = pixels.w;
    region->h = pixels.h;

    /* nntrack's vote may have changed the class. */
    GstStructure *detection = gst_video_region_of_interest_meta_get_param(region, DETECTION_PARAM);
    if (detection && object->class_id >= 0) {
        region->roi_type = gst_nn_upstream_quark(object->label, object->class_id);
        gst_structure_set(detection, "label_id", G_TYPE_INT, object->class_id, NULL);
    }
    if (!object->track_id)
        return;

    GstStructure *track = gst_video_region_of_interest_meta_get_param(region, TRACK_PARAM);
    if (!track) {
        track = gst_structure_new_empty(TRACK_PARAM);
        gst_video_region_of_interest_meta_add_param(region, track);
    }
    gst_structure_set(track, "id", G_TYPE_INT, (gint) (object->track_id & G_MAXINT), NULL);
}

/* By now, `objects` has only the ids of those that were taken out of the results. */
static gboolean drop_orphan(GstBuffer *buffer, GstMeta **meta, gpointer data)
{
    const GstNnMirror *mirror = data;
    if ((*meta)->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
        gpointer id = GINT_TO_POINTER(((GstVideoRegionOfInterestMeta *) *meta)->id);
        if (g_hash_table_contains(mirror->objects, id) &&
            g_hash_table_lookup(mirror->regions, id) == *meta)
            *meta = NULL;
    }
    return TRUE;
}

void gst_nn_mirror_settle(GstNnMirror *mirror)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(mirror->buffer);
    while (results && mirror->n_settled < results->objects->len) {
        const GstNnObject *object = results->objects->pdata[mirror->n_settled++];
        GstVideoRegionOfInterestMeta *region =
            g_hash_table_lookup(mirror->regions, GINT_TO_POINTER(object->id));
        update_region(region ? region : add_region(mirror->buffer, object), object);
    }
}

static void drop_orphans(GstNnMirror *mirror, const GstNnResultsMeta *results)
{
    for (guint i = 0; results && i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        g_hash_table_remove(mirror->objects, GINT_TO_POINTER(object->id));
    }
    if (g_hash_table_size(mirror->objects))
        gst_buffer_foreach_meta(mirror->buffer, drop_orphan, mirror);
}

void gst_nn_mirror_end(GstNnMirror *mirror)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(mirror->buffer);
    const gboolean may_have_lost = !mirror->n_settled;
    gst_nn_mirror_settle(mirror);
    if (may_have_lost)
        drop_orphans(mirror, results);
    if (results)
        gst_nn_upstream_add_results(mirror->buffer, mirror->owns_analytics, mirror->n_objects);

    g_hash_table_unref(mirror->regions);
    g_hash_table_unref(mirror->objects);
}
