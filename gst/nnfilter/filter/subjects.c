/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "subjects.h"

#include "../results/mirror.h"
#include "gst/nn/private.h"

#define MIN_OVERLAP 0.5

NnSubject *nn_subject_ref(NnSubject *subject)
{
    return g_atomic_rc_box_acquire(subject);
}

static void clear_meta(gpointer data)
{
    GstNnTensorMeta *result = data;
    g_clear_pointer(&result->model, gst_nn_model_info_unref);
    g_clear_pointer(&result->tensors, g_ptr_array_unref);
}

static void clear_result(gpointer data)
{
    NnSubject *subject = data;
    clear_meta(&subject->result);
    g_clear_pointer(&subject->views, g_array_unref);
}

void nn_subject_unref(NnSubject *subject)
{
    if (subject)
        g_atomic_rc_box_release_full(subject, clear_result);
}

/* Where an earlier subject is kept, in an order that can be searched. */
typedef struct Place {
    guint64 track;
    int left;
    gpointer *subject; /* NULL there once it is taken */
} Place;

static bool is_untracked_object(const NnRegion *region)
{
    return !region->track && region->id != GST_NN_NO_PARENT;
}

static int compare_places(gconstpointer first, gconstpointer second)
{
    const Place *a = first, *b = second;
    return a->track != b->track ? (a->track > b->track) - (a->track < b->track) : a->left - b->left;
}

static GArray *sort_places(GPtrArray *subjects)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Place));
    for (guint i = 0; subjects && i < subjects->len; i++) {
        const NnRegion *region = &((const NnSubject *) subjects->pdata[i])->region;
        const bool by_overlap = is_untracked_object(region);
        const Place place = {region->track, by_overlap ? region->box.x : 0, &subjects->pdata[i]};
        g_array_append_val(places, place);
    }
    g_array_sort(places, compare_places);
    return places;
}

static guint first_from(const GArray *places, Place start)
{
    guint low = 0, high = places->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (compare_places(&g_array_index(places, Place, middle), &start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static NnSubject *take_match(const GArray *places, const NnRegion *region)
{
    /* A box that overlaps by half starts less than this one's width away. */
    const bool by_overlap = is_untracked_object(region);
    const Place first = {region->track, by_overlap ? region->box.x - region->box.width : 0};
    const Place last = {region->track, by_overlap ? region->box.x + region->box.width : 0};

    gpointer *best = NULL;
    double most = MIN_OVERLAP;
    for (guint i = first_from(places, first); i < places->len; i++) {
        const Place *place = &g_array_index(places, Place, i);
        if (compare_places(place, &last) > 0)
            break;
        const NnSubject *subject = *place->subject;
        if (!subject || (by_overlap && subject->region.label != region->label))
            continue;
        const double overlap = by_overlap ? nn_rect_overlap(subject->region.box, region->box) : 1;
        if (overlap >= most) {
            most = overlap;
            best = place->subject;
        }
    }
    return best ? g_steal_pointer(best) : NULL;
}

GPtrArray *nn_subjects_follow(GPtrArray *earlier, const GArray *regions)
{
    g_autoptr(GArray) places = sort_places(earlier);
    GPtrArray *subjects = g_ptr_array_new_full(regions->len, (GDestroyNotify) nn_subject_unref);
    for (guint i = 0; i < regions->len; i++) {
        const NnRegion *region = &g_array_index(regions, NnRegion, i);
        NnSubject *subject = take_match(places, region);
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
    if (!result->view) {
        clear_result(subject);
        subject->result = *result;
        subject->result_box = box;
        return;
    }
    if (!subject->views) {
        subject->views = g_array_new(FALSE, FALSE, sizeof *result);
        g_array_set_clear_func(subject->views, clear_meta);
    }
    g_array_append_vals(subject->views, result, 1);
}

static GstNnTensorMeta *attach(GstNnTensorMeta *result, GstBuffer *buffer)
{
    GstNnTensorMeta *meta = gst_buffer_add_nn_tensor_meta(buffer, result->model, result->tensors);
    if (result->freshness == GST_NN_FRESHNESS_NEW)
        result->sequence = meta->sequence;
    result->meta = meta->meta;
    *meta = *result;
    result->freshness = GST_NN_FRESHNESS_REPEATED;
    return meta;
}

bool nn_subject_attach(NnSubject *subject, GstBuffer *buffer)
{
    if (!subject->result.model)
        return false;
    GstNnTensorMeta *meta = attach(&subject->result, buffer);
    for (guint i = 0; subject->views && i < subject->views->len; i++)
        attach(&g_array_index(subject->views, GstNnTensorMeta, i), buffer)->parent_id =
            GST_NN_NO_PARENT;

    meta->parent_id = subject->region.id;
    if (meta->parent_id != GST_NN_NO_PARENT &&
        memcmp(&subject->result_box, &subject->region.box, sizeof(NnRect)) != 0) {
        const NnMapping motion =
            nn_mapping_between(nn_rect_corners(subject->result_box),
                               nn_rect_corners(subject->region.box), NN_TURN_NONE);
        gst_nn_tensor_meta_map(meta, &motion);
    }
    return true;
}

static gboolean is_waiting(gconstpointer subject, gconstpointer unused)
{
    return !((const NnSubject *) subject)->result.model;
}

void nn_subjects_mark_waiting(GPtrArray *subjects, GstBuffer *buffer, NnRect frame)
{
    if (!g_ptr_array_find_with_equal_func(subjects, NULL, is_waiting, NULL))
        return;
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    results = results ? results : gst_buffer_add_nn_results_meta(buffer, frame.width, frame.height);

    GstNnMirror mirror = gst_nn_mirror_begin(buffer);
    for (guint i = 0; i < subjects->len; i++) {
        const NnSubject *subject = subjects->pdata[i];
        GstNnObject *object = is_waiting(subject, NULL)
                                  ? gst_nn_mirror_find(&mirror, results, subject->region.id)
                                  : NULL;
        if (object)
            object->partial = TRUE;
    }
    gst_nn_mirror_end(&mirror);
}
