/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "subjects.h"

#define MIN_OVERLAP 0.5

NnSubject *nn_subject_ref(NnSubject *subject)
{
    return g_atomic_rc_box_acquire(subject);
}

static void clear_result(gpointer data)
{
    NnSubject *subject = data;
    g_clear_pointer(&subject->result.model, gst_nn_model_info_unref);
    g_clear_pointer(&subject->result.tensors, g_ptr_array_unref);
}

void nn_subject_unref(NnSubject *subject)
{
    if (subject)
        g_atomic_rc_box_release_full(subject, clear_result);
}

/* From a track to its subject's place in the array. */
static GHashTable *index_tracks(GPtrArray *subjects)
{
    GHashTable *places = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < subjects->len; i++) {
        NnSubject *subject = subjects->pdata[i];
        if (subject->region.track)
            g_hash_table_insert(places, &subject->region.track, &subjects->pdata[i]);
    }
    return places;
}

static gpointer *find_untracked(GPtrArray *subjects, const NnRegion *region)
{
    gpointer *best = NULL;
    double most = MIN_OVERLAP;
    for (guint i = 0; i < subjects->len; i++) {
        const NnSubject *subject = subjects->pdata[i];
        if (!subject || subject->region.track || subject->region.label != region->label)
            continue;
        const double overlap =
            region->id == GST_NN_NO_PARENT ? 1 : nn_rect_overlap(subject->region.box, region->box);
        if (overlap >= most) {
            most = overlap;
            best = &subjects->pdata[i];
        }
    }
    return best;
}

GPtrArray *nn_subjects_follow(GPtrArray *earlier, const GArray *regions)
{
    g_autoptr(GHashTable) tracks = earlier ? index_tracks(earlier) : NULL;
    GPtrArray *subjects = g_ptr_array_new_full(regions->len, (GDestroyNotify) nn_subject_unref);
    for (guint i = 0; i < regions->len; i++) {
        const NnRegion *region = &g_array_index(regions, NnRegion, i);
        gpointer *place = !earlier        ? NULL
                          : region->track ? g_hash_table_lookup(tracks, &region->track)
                                          : find_untracked(earlier, region);
        NnSubject *subject = place ? g_steal_pointer(place) : NULL;
        if (!subject) {
            subject = g_atomic_rc_box_new0(NnSubject);
            subject->age = G_MAXUINT64;
        }
        subject->region = *region;
        subject->age += subject->age < G_MAXUINT64;
        g_ptr_array_add(subjects, subject);
    }
    return subjects;
}

void nn_subject_set_result(NnSubject *subject, const GstNnTensorMeta *result, NnRect box)
{
    clear_result(subject);
    subject->result = *result;
    subject->result_box = box;
}

static void move(GstNnMapping *mapping, NnRect from, NnRect to)
{
    const double x = (double) to.width / from.width, y = (double) to.height / from.height;
    mapping->offset_x = to.x + (mapping->offset_x - from.x) * x;
    mapping->offset_y = to.y + (mapping->offset_y - from.y) * y;
    mapping->region_x = to.x + (mapping->region_x - from.x) * x;
    mapping->region_y = to.y + (mapping->region_y - from.y) * y;
    mapping->scale_x *= x;
    mapping->scale_y *= y;
    mapping->region_width *= x;
    mapping->region_height *= y;
}

bool nn_subject_attach(NnSubject *subject, GstBuffer *buffer)
{
    GstNnTensorMeta *result = &subject->result;
    if (!result->model)
        return false;

    GstNnTensorMeta *meta = gst_buffer_add_nn_tensor_meta(buffer, result->model, result->tensors);
    if (result->freshness == GST_NN_FRESHNESS_NEW)
        result->sequence = meta->sequence;
    result->meta = meta->meta;
    *meta = *result;
    result->freshness = GST_NN_FRESHNESS_REPEATED;

    meta->parent_id = subject->region.id;
    if (meta->parent_id != GST_NN_NO_PARENT)
        move(&meta->mapping, subject->result_box, subject->region.box);
    return true;
}
