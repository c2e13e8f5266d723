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

    gsize size = 0;
    const guint16 *ends = skeleton ? g_bytes_get_data(skeleton, &size) : NULL;
    for (gsize i = 0; i < size / sizeof *ends; i += 2) {
        if (MAX(ends[i], ends[i + 1]) < found->n_points)
            g_array_append_vals(object->skeleton, &ends[i], 2);
    }
    return object;
}

static GstNnFindings *take_results(NnResults *results, const NnSettings *settings)
{
    GstNnFindings *findings = g_new(GstNnFindings, 1);
    *findings = (GstNnFindings){
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free),
        .details = gst_nn_details_new(),
        .detects = results->detects,
        .partial = results->cut || results->doubt,
        .warning = g_steal_pointer(&results->warning),
        .doubt = results->doubt,
    };
    for (guint i = 0; i < results->objects->len; i++)
        g_ptr_array_add(
            findings->objects,
            take_object(&g_array_index(results->objects, NnObject, i), settings->skeleton));
    add_classes(findings->details->classes, results->classes);
    take_mask(findings->details, &results->mask);
    findings->details->text = g_steal_pointer(&results->text);
    findings->details->text_score = results->text_score;
    findings->details->embedding = g_steal_pointer(&results->embedding);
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

static gboolean fetch(const GstNnTensorMeta *meta, const gchar *name, GPtrArray *tensors,
                      GError **error)
{
    GstNnTensor *tensor = gst_nn_tensor_meta_find_tensor(meta, name);
    if (!tensor)
        return nn_fail(error, NN_ERROR_INPUT,
                       "its output \"%s\" is missing; add it to nnfilter's outputs", name);
    NnTensor *fetched = nn_tensor_from_public(tensor, error);
    if (fetched)
        g_ptr_array_add(tensors, fetched);
    return fetched != NULL;
}

GstNnFindings *gst_nn_findings_new(const GstNnTensorMeta *meta, NnDecodeParams params,
                                   GPtrArray **classes, GError **error)
{
    g_autoptr(GPtrArray) tensors = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    for (char **name = params.settings->outputs; name && *name; name++) {
        if (!fetch(meta, *name, tensors, error))
            return NULL;
    }
    params.names = (const char *const *) params.settings->outputs;
    params.tensors = (NnTensor *const *) tensors->pdata;
    params.n_tensors = (int) tensors->len;
    place(&params, meta);
    if (classes)
        *classes = nn_decode_classes(&params);

    g_autoptr(NnResults) results = nn_decode(&params, error);
    return results ? take_results(results, params.settings) : NULL;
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
    return take_results(results, params.settings);
}

void gst_nn_findings_free(GstNnFindings *findings)
{
    g_ptr_array_unref(findings->objects);
    gst_nn_details_free(findings->details);
    g_free(findings->warning);
    g_free(findings);
}

/* From the model's input to the frame that the results refer to. */
static NnMapping mapping_to(const GstNnResultsMeta *results, const GstNnTensorMeta *meta)
{
    const NnMapping own = gst_nn_tensor_meta_mapping(meta);
    const NnMapping scaling =
        nn_mapping_between((NnBox){0, 0, meta->frame_width, meta->frame_height},
                           (NnBox){0, 0, results->width, results->height}, NN_TURN_NONE);
    return nn_mapping_then(&own, &scaling);
}

static void give_landmarks(GstNnObject *to, const GstNnObject *from, const NnMapping *mapping)
{
    g_array_set_size(to->keypoints, from->keypoints->len);
    _gst_nn_points_map((GstNnKeypoint *) to->keypoints->data, from->keypoints, mapping);
    g_array_set_size(to->skeleton, 0);
    g_array_append_vals(to->skeleton, from->skeleton->data, from->skeleton->len);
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
    give_details(parent ? parent->details : results->details, findings->details, &mapping);

    for (guint i = 0; i < findings->objects->len; i++) {
        if (parent && !findings->detects) {
            give_landmarks(parent, findings->objects->pdata[i], &mapping);
            continue;
        }
        g_autoptr(GstNnObject) object = gst_nn_object_copy(findings->objects->pdata[i]);
        _gst_nn_object_map(object, &mapping);
        object->parent_id = meta->parent_id;
        object->source_pts = meta->source_pts;
        if (gst_nn_box_clip(&object->box, results))
            gst_nn_mirror_add(mirror, results, g_steal_pointer(&object));
    }
}
