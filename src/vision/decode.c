/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a family's decoder, and makes what it gives safe to use. */
#include "vision/families/decoder.h"

#define FURTHEST_POINT 1e5f

static void mask_clear(NnMask *mask)
{
    g_free(mask->data);
    g_clear_pointer(&mask->classes, g_array_unref);
}

static void object_clear(void *data)
{
    NnObject *object = data;
    g_free(object->points);
    mask_clear(&object->mask);
}

static NnResults *results_new(const NnFamily *family)
{
    NnResults *results = g_new0(NnResults, 1);
    results->objects = g_array_new(FALSE, FALSE, sizeof(NnObject));
    g_array_set_clear_func(results->objects, object_clear);
    results->classes = g_array_new(FALSE, FALSE, sizeof(NnClass));
    results->detects = !family->describes;
    return results;
}

void nn_results_free(NnResults *results)
{
    g_array_unref(results->objects);
    g_array_unref(results->classes);
    mask_clear(&results->mask);
    g_free(results->text);
    g_clear_pointer(&results->embedding, g_array_unref);
    g_free(results->warning);
    g_free(results);
}

static bool match_tensors(NnDecoder *decoder, GError **error)
{
    const NnDecodeParams *params = decoder->params;
    g_autofree NnPort *ports = g_new(NnPort, params->n_tensors);
    for (int i = 0; i < params->n_tensors; i++)
        ports[i] = (NnPort){params->names[i], params->tensors[i]->type, params->tensors[i]->shape};

    const NnFamily *family = params->settings->family;
    const NnSignature signature = {ports, params->n_tensors, params->width, params->height,
                                   params->settings};
    if (params->width > 0 && params->height > 0 &&
        MAX(params->width, params->height) <= NN_MAX_INPUT_SIZE &&
        nn_family_match(family, &signature, &decoder->match))
        return true;
    return nn_fail(error, NN_ERROR_INPUT,
                   "for an input of %dx%d, the outputs are not those of the family %s; set "
                   "nnfilter's family, or its input-width and input-height",
                   params->width, params->height, family->name);
}

static bool bind_roles(NnDecoder *decoder, NnTensor *floats[NN_MAX_ROLES], GError **error)
{
    for (int role = 0; role < NN_MAX_ROLES; role++) {
        const int output = decoder->match.outputs[role];
        if (output < 0)
            continue;
        NnTensor *tensor = nn_tensor_convert(decoder->params->tensors[output], NN_FLOAT32, error);
        if (!tensor)
            return false;
        floats[role] = tensor;
        decoder->roles[role] = (NnRole){tensor->data, &tensor->shape, nn_table(&tensor->shape),
                                        nn_tensor_count(tensor)};
        /* NaN spreads through a network, so there is no need to look at every value. */
        if (decoder->roles[role].count && isnan(decoder->roles[role].data[0]))
            decoder->results->doubt = "its outputs hold NaN";
    }
    return true;
}

/* Labels that are one line out would all be wrong, so those that do not fit are not used. */
static void check_labels(NnDecoder *decoder)
{
    const int n_labels = decoder->settings->n_labels, n_classes = decoder->match.n_classes;
    const int lacking = n_classes - n_labels;
    decoder->labels_fit =
        n_labels && (!n_classes || (lacking >= 0 && lacking <= decoder->match.unlabelled));
    if (n_labels && !decoder->labels_fit) {
        decoder->results->warning = g_strdup_printf(
            "there are %d labels for the model's %d classes, so they are not used; set labels-file "
            "to a file with one label a line for each class",
            n_labels, n_classes);
    }
}

static void keep_candidates(NnDecoder *decoder)
{
    const NnFamily *family = decoder->settings->family;
    nn_suppress_overlaps(decoder);
    for (int i = 0; i < decoder->n_candidates; i++) {
        const NnCandidate *candidate = &decoder->candidates[i];
        NnObject object = {
            .box = nn_box_intersect(candidate->box, decoder->params->picture),
            .class = {candidate->class_id, candidate->score},
        };
        if (family->finish)
            family->finish(decoder, candidate, &object);
        g_array_append_val(decoder->results->objects, object);
    }
}

/* Zeroes the points that make no sense, and gives the bounds of the rest. */
static NnBox tidy_points(NnObject *object)
{
    NnBox bounds = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < object->n_points; i++) {
        NnPoint *point = &object->points[i];
        if (fabsf(point->x) + fabsf(point->y) + fabsf(point->z) < FURTHEST_POINT &&
            !isnan(point->score)) {
            point->score = CLAMP(point->score, 0, 1);
            bounds = (NnBox){MIN(bounds.x1, point->x), MIN(bounds.y1, point->y),
                             MAX(bounds.x2, point->x), MAX(bounds.y2, point->y)};
        } else {
            *point = (NnPoint){0};
        }
    }
    return bounds;
}

static void tidy_class(NnDecoder *decoder, NnClass *class)
{
    class->score = CLAMP(class->score, 0, 1);
    class->label = nn_label(decoder, class->id);
}

static void tidy_classes(NnDecoder *decoder, GArray *classes)
{
    for (guint i = 0; classes && i < classes->len; i++)
        tidy_class(decoder, &g_array_index(classes, NnClass, i));
}

static void tidy(NnDecoder *decoder)
{
    NnResults *results = decoder->results;
    for (guint i = results->objects->len; i-- > 0;) {
        NnObject *object = &g_array_index(results->objects, NnObject, i);
        const NnBox bounds = tidy_points(object);
        tidy_class(decoder, &object->class);
        if (!results->detects)
            object->box = nn_box_intersect(bounds, decoder->params->picture);
        if (!nn_box_has_area(object->box))
            g_array_remove_index(results->objects, i);
    }
    tidy_classes(decoder, results->classes);
    tidy_classes(decoder, results->mask.classes);
}

NnResults *nn_decode(const NnDecodeParams *params, GError **error)
{
    const NnSettings *settings = params->settings;
    g_autoptr(NnResults) results = results_new(settings->family);
    NnDecoder decoder = {
        .params = params,
        .settings = settings,
        .threshold = settings->threshold,
        .width = params->width,
        .height = params->height,
        .results = results,
    };

    NnTensor *floats[NN_MAX_ROLES] = {0};
    if (match_tensors(&decoder, &decoder.error) && bind_roles(&decoder, floats, &decoder.error)) {
        check_labels(&decoder);
        settings->family->decode(&decoder);
        keep_candidates(&decoder);
        tidy(&decoder);
    }
    nn_tensors_clear(floats, NN_MAX_ROLES);
    g_free(decoder.candidates);

    if (decoder.error) {
        g_propagate_error(error, decoder.error);
        return NULL;
    }
    return g_steal_pointer(&results);
}
