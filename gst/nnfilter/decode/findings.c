/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "findings.h"

#include "../common/tensors.h"

static GstNnBox public_box(NnBox box)
{
    return (GstNnBox){box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1};
}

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
    const GstNnBox box = public_box(mask->box);
    GstNnMask *made = gst_nn_mask_new(mask->classes ? GST_NN_MASK_CLASSES : GST_NN_MASK_ALPHA, &box,
                                      mask->width, mask->height, data);
    add_classes(made->classes, mask->classes);
    g_ptr_array_add(details->masks, made);
}

static GstNnObject *take_object(NnObject *found, GBytes *skeleton)
{
    const GstNnBox box = public_box(found->box);
    GstNnObject *object =
        gst_nn_object_new(found->class.label, found->class.id, found->class.score, &box);
    take_mask(object->details, &found->mask);
    for (int i = 0; i < found->n_points; i++) {
        const NnPoint *point = &found->points[i];
        g_array_append_vals(object->keypoints,
                            &(GstNnKeypoint){point->x, point->y, point->z, point->score}, 1);
    }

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
    findings->details->embedding = g_steal_pointer(&results->embedding);
    return findings;
}

/* The part of the input that shows the frame. */
static NnBox picture_of(const GstNnMapping *m)
{
    const NnBox whole = {0, 0, m->input_width, m->input_height};
    const NnBox region = {m->region_x - m->offset_x, m->region_y - m->offset_y,
                          m->region_x + m->region_width - m->offset_x,
                          m->region_y + m->region_height - m->offset_y};
    const NnBox picture =
        nn_box_intersect(whole, nn_box_scale(region, 1 / m->scale_x, 1 / m->scale_y));
    return nn_box_has_area(picture) ? picture : whole;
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
                                   GError **error)
{
    g_autoptr(GPtrArray) tensors = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    for (char **name = params.settings->outputs; name && *name; name++) {
        if (!fetch(meta, *name, tensors, error))
            return NULL;
    }
    params.names = (const char *const *) params.settings->outputs;
    params.tensors = (NnTensor *const *) tensors->pdata;
    params.n_tensors = (int) tensors->len;
    params.width = meta->mapping.input_width;
    params.height = meta->mapping.input_height;
    params.picture = picture_of(&meta->mapping);

    g_autoptr(NnResults) results = nn_decode(&params, error);
    return results ? take_results(results, params.settings) : NULL;
}

void gst_nn_findings_free(GstNnFindings *findings)
{
    g_ptr_array_unref(findings->objects);
    gst_nn_details_free(findings->details);
    g_free(findings->warning);
    g_free(findings);
}

/* Where the model's whole input lies in the frame that the results refer to. */
static GstNnBox input_in_frame(const GstNnTensorMeta *meta, const GstNnResultsMeta *results)
{
    const GstNnMapping *m = &meta->mapping;
    const gdouble x = (gdouble) results->width / meta->frame_width,
                  y = (gdouble) results->height / meta->frame_height;
    return (GstNnBox){m->offset_x * x, m->offset_y * y, m->input_width * m->scale_x * x,
                      m->input_height * m->scale_y * y};
}

static void swap_arrays(GArray **a, GArray **b)
{
    GArray *first = *a;
    *a = *b;
    *b = first;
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

    const GstNnBox from = {0, 0, meta->mapping.input_width, meta->mapping.input_height};
    const GstNnBox to = input_in_frame(meta, results);
    g_autoptr(GstNnDetails) details = gst_nn_details_copy(findings->details);
    gst_nn_details_move(details, &from, &to);
    gst_nn_details_merge(parent ? parent->details : results->details, details);

    for (guint i = 0; i < findings->objects->len; i++) {
        g_autoptr(GstNnObject) object = gst_nn_object_copy(findings->objects->pdata[i]);
        gst_nn_object_move(object, &from, &to);
        object->parent_id = meta->parent_id;
        object->source_pts = meta->source_pts;
        if (parent && !findings->detects) {
            swap_arrays(&parent->keypoints, &object->keypoints);
            swap_arrays(&parent->skeleton, &object->skeleton);
        } else if (gst_nn_box_clip(&object->box, results)) {
            gst_nn_mirror_add(mirror, results, g_steal_pointer(&object));
        }
    }
}
