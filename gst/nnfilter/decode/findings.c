/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "findings.h"

#include "../results/tensors.h"
#include "gst/nn/private.h"

G_STATIC_ASSERT(sizeof(NnKeypoint) == sizeof(GstNnKeypoint));

static void add_classes(GPtrArray *to, const GArray *classes)
{
    for (guint i = 0; classes && i < classes->len; i++) {
        const NnClass *class = &g_array_index(classes, NnClass, i);
        g_ptr_array_add(to, gst_nn_class_new(class->label, class->id, class->score));
    }
}

static void take_mask(GstNnDetails *details, NnMask *mask)
{
    if (!mask->data)
        return;
    g_autoptr(GBytes) data =
        g_bytes_new_take(g_steal_pointer(&mask->data), (gsize) mask->width * mask->height);
    const GstNnBox box = gst_nn_box_from_corners(mask->box);
    const GstNnMaskKind kind = mask->classes    ? GST_NN_MASK_CLASSES
                               : mask->is_depth ? GST_NN_MASK_DEPTH
                                                : GST_NN_MASK_ALPHA;
    GstNnMask *made = gst_nn_mask_new(kind, &box, mask->width, mask->height, data);
    add_classes(made->classes, mask->classes);
    g_ptr_array_add(details->masks, made);
}

static void set_skeleton(GstNnObject *object, GBytes *skeleton)
{
    gsize size = 0, kept = 0;
    const guint16 *ends = skeleton ? g_bytes_get_data(skeleton, &size) : NULL;
    guint16 *to = (guint16 *) g_array_set_size(object->skeleton, size / sizeof *ends)->data;
    for (gsize i = 0; i < size / sizeof *ends; i += 2) {
        if (MAX(ends[i], ends[i + 1]) < object->keypoints->len) {
            to[kept++] = ends[i];
            to[kept++] = ends[i + 1];
        }
    }
    if (size)
        g_array_set_size(object->skeleton, kept);
}

static GstNnObject *take_object(NnObject *found, GBytes *skeleton)
{
    const GstNnBox box = gst_nn_box_from_corners(found->box);
    GstNnObject *object =
        gst_nn_object_new(found->class.label, found->class.id, found->class.score, &box);
    take_mask(object->details, &found->mask);
    if (found->has_corners)
        object->corners =
            g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(gfloat)), found->corners.at, 8);
    g_array_append_vals(object->keypoints, found->points, found->n_points);
    set_skeleton(object, skeleton);
    return object;
}

static GstNnDetails *take_details(NnResults *results)
{
    if (!results->classes->len && !results->mask.data && !results->text && !results->embedding)
        return NULL;
    GstNnDetails *details = gst_nn_details_new();
    add_classes(details->classes, results->classes);
    take_mask(details, &results->mask);
    details->text = g_steal_pointer(&results->text);
    details->text_score = results->text_score;
    details->embedding = g_steal_pointer(&results->embedding);
    return details;
}

static GstNnFindings *take_results(NnResults *results, const GstNnTensorMeta *meta,
                                   GBytes *skeleton)
{
    GstNnFindings *findings = g_new(GstNnFindings, 1);
    *findings = (GstNnFindings){
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free),
        .details = take_details(results),
        .detects = results->detects,
        .partial = results->cut || results->doubt,
        .warning = g_steal_pointer(&results->warning),
        .doubt = results->doubt,
    };
    NnObject *found = (NnObject *) results->objects->data;
    if (results->objects->len && !results->detects && meta->parent_id != GST_NN_NO_PARENT) {
        findings->landmarks = (GstNnKeypoint *) g_steal_pointer(&found->points);
        findings->n_landmarks = found->n_points;
        findings->skeleton = skeleton ? g_bytes_ref(skeleton) : NULL;
        return findings;
    }
    for (guint i = 0; i < results->objects->len; i++)
        g_ptr_array_add(findings->objects, take_object(&found[i], skeleton));
    return findings;
}

/* The part of the input that shows the frame. */
static NnBox picture_of(const GstNnTensorMeta *meta)
{
    const NnBox whole = {0, 0, meta->mapping.input_width, meta->mapping.input_height};
    const NnMapping forth = gst_nn_tensor_meta_mapping(meta);
    if (!nn_mapping_keeps_boxes(&forth))
        return whole;
    const NnMapping back = nn_mapping_between(nn_mapping_box(&forth, whole), whole,
                                              nn_turn_invert(nn_mapping_turn(&forth)));
    const NnBox picture =
        nn_box_intersect(whole, nn_mapping_box(&back, gst_nn_tensor_meta_region(meta)));
    return nn_box_has_area(picture) ? picture : whole;
}

static void place(NnDecodeParams *params, const GstNnTensorMeta *meta)
{
    params->width = meta->mapping.input_width;
    params->height = meta->mapping.input_height;
    params->picture = picture_of(meta);
    params->sieve.mapping = gst_nn_tensor_meta_mapping(meta);
}

static gboolean fetch(const GstNnTensorMeta *meta, const gchar *name, NnTensor **fetched,
                      GError **error)
{
    GstNnTensor *tensor = gst_nn_tensor_meta_find_tensor(meta, name);
    if (!tensor)
        return nn_fail(error, NN_ERROR_INPUT,
                       "its output \"%s\" is missing; add it to nnfilter's outputs", name);
    *fetched = nn_tensor_from_public(tensor, error);
    return *fetched != NULL;
}

GstNnFindings *gst_nn_findings_new(const GstNnTensorMeta *meta, NnDecodeParams params,
                                   GPtrArray **classes, GError **error)
{
    char **names = params.settings->outputs;
    const int count = names ? (int) g_strv_length(names) : 0;
    g_autofree NnTensor **tensors = g_new(NnTensor *, count);
    int fetched = 0;
    while (fetched < count && fetch(meta, names[fetched], &tensors[fetched], error))
        fetched++;

    g_autoptr(NnResults) results = NULL;
    if (fetched == count) {
        params.names = (const char *const *) names;
        params.tensors = tensors;
        params.n_tensors = count;
        place(&params, meta);
        if (classes)
            *classes = nn_decode_classes(&params);
        results = nn_decode(&params, error);
    }
    nn_tensors_clear(tensors, fetched);
    return results ? take_results(results, meta, params.settings->skeleton) : NULL;
}

GstNnFindings *gst_nn_findings_of_reading(const GstNnTensorMeta *meta, NnDecodeParams params,
                                          const GstNnReading *reading, GError **error)
{
    const int n_objects = (int) reading->objects->len, n_classes = (int) reading->classes->len;
    g_autofree NnObject *objects = g_new(NnObject, n_objects);
    g_autofree NnClass *classes = g_new(NnClass, n_classes);
    for (int i = 0; i < n_objects; i++) {
        const GstNnObject *object = reading->objects->pdata[i];
        objects[i] = (NnObject){gst_nn_box_corners(&object->box),
                                {object->class_id, object->score},
                                (NnKeypoint *) object->keypoints->data,
                                (int) object->keypoints->len};
    }
    for (int i = 0; i < n_classes; i++) {
        const GstNnClass *class = reading->classes->pdata[i];
        classes[i] = (NnClass){class->class_id, class->score};
    }

    place(&params, meta);
    g_autoptr(NnResults) results =
        nn_decode_given(&params, objects, n_objects, classes, n_classes, error);
    if (!results)
        return NULL;
    /* An empty answer about a frame is that there are no objects. */
    results->detects = n_objects || (!n_classes && meta->parent_id == GST_NN_NO_PARENT);
    return take_results(results, meta, params.settings->skeleton);
}

void gst_nn_findings_free(GstNnFindings *findings)
{
    g_ptr_array_unref(findings->objects);
    g_clear_pointer(&findings->details, gst_nn_details_free);
    g_free(findings->landmarks);
    g_bytes_unref(findings->skeleton);
    g_free(findings->warning);
    g_free(findings);
}

/* From the model's input to the frame that the results refer to. */
static NnMapping mapping_to(const GstNnResultsMeta *results, const GstNnTensorMeta *meta)
{
    const NnMapping own = gst_nn_tensor_meta_mapping(meta);
    if (results->width == meta->frame_width && results->height == meta->frame_height)
        return own;
    const NnMapping scaling =
        nn_mapping_between((NnBox){0, 0, meta->frame_width, meta->frame_height},
                           (NnBox){0, 0, results->width, results->height}, NN_TURN_NONE);
    return nn_mapping_then(&own, &scaling);
}

static void give_landmarks(GstNnObject *to, const GstNnFindings *from, const NnMapping *mapping)
{
    g_array_set_size(to->keypoints, from->n_landmarks);
    _gst_nn_points_map((GstNnKeypoint *) to->keypoints->data, from->landmarks, from->n_landmarks,
                       mapping);
    set_skeleton(to, from->skeleton);
}

/* Only masks have a place, and so need a copy to map. */
static void give_details(GstNnDetails *to, const GstNnDetails *from, const NnMapping *mapping)
{
    g_autoptr(GstNnDetails) mapped = from->masks->len ? gst_nn_details_copy(from) : NULL;
    if (mapped)
        _gst_nn_details_map(mapped, mapping);
    gst_nn_details_merge(to, mapped ? mapped : from);
}

void gst_nn_findings_attach(const GstNnFindings *findings, const GstNnTensorMeta *meta,
                            GstNnMirror *mirror, GstNnResultsMeta *results)
{
    GstNnObject *parent = NULL;
    if (meta->parent_id != GST_NN_NO_PARENT &&
        !(parent = gst_nn_mirror_find(mirror, results, meta->parent_id)))
        return;
    if (!GST_CLOCK_TIME_IS_VALID(results->source_pts) ||
        (!parent && meta->source_pts > results->source_pts))
        results->source_pts = meta->source_pts;

    *(parent ? &parent->partial : &results->partial) |= findings->partial;
    if (meta->stretch.x || meta->stretch.y)
        results->stretch = meta->stretch;

    const NnMapping mapping = mapping_to(results, meta);
    if (findings->details)
        give_details(parent ? parent->details : results->details, findings->details, &mapping);
    if (parent && findings->landmarks)
        give_landmarks(parent, findings, &mapping);

    for (guint i = 0; i < findings->objects->len; i++) {
        g_autoptr(GstNnObject) object = gst_nn_object_copy(findings->objects->pdata[i]);
        _gst_nn_object_map(object, &mapping);
        object->parent_id = meta->parent_id;
        object->source_pts = meta->source_pts;
        if (gst_nn_box_clip(&object->box, results))
            gst_nn_mirror_add(mirror, results, g_steal_pointer(&object));
    }
}
