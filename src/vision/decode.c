/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs a family's decoder, and makes what it gives safe to use. */
#include <string.h>

#include "vision/layout/rows.h"

#define FURTHEST_POINT 1e5f

/* The elements of a table that gains by a gate. */
#define LEAST_GATED (1 << 15)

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

static NnResults *results_new(bool detects)
{
    NnResults *results = g_new0(NnResults, 1);
    results->objects = g_array_new(FALSE, FALSE, sizeof(NnObject));
    g_array_set_clear_func(results->objects, object_clear);
    results->classes = g_array_new(FALSE, FALSE, sizeof(NnClass));
    results->detects = detects;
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

/* Gives the gate's role, or -1. */
static int find_gate(const NnSignature *signature, const NnMatch *match, NnGate *gate)
{
    const NnSettings *settings = signature->settings;
    const int role = settings->text[NN_SETTING_LAYOUT] ? nn_rows_gate(signature, match, gate)
                     : settings->family->gate ? settings->family->gate(signature, match, gate)
                                              : -1;
    return role >= 0 && (int64_t) gate->rows * gate->columns >= LEAST_GATED ? role : -1;
}

int nn_decode_gate(const NnSettings *settings, const NnPort *outputs, int count, NnSize input,
                   NnGate *gate)
{
    const NnSignature signature = {outputs, count, input.width, input.height, settings};
    NnMatch match;
    const int role = settings->family && nn_settings_match(&signature, &match)
                         ? find_gate(&signature, &match, gate)
                         : -1;
    return role >= 0 && outputs[match.outputs[role]].type == NN_FLOAT32 ? match.outputs[role] : -1;
}

static bool match_tensors(NnDecoder *decoder, GError **error)
{
    const NnDecodeParams *params = decoder->params;
    g_autofree NnPort *ports = g_new(NnPort, params->n_tensors);
    for (int i = 0; i < params->n_tensors; i++)
        ports[i] = nn_settings_real_port(
            params->settings,
            (NnPort){params->names[i], params->tensors[i]->type, params->tensors[i]->shape});

    const NnFamily *family = params->settings->family;
    const NnSignature signature = {ports, params->n_tensors, params->width, params->height,
                                   params->settings};
    if (params->width > 0 && params->height > 0 &&
        MAX(params->width, params->height) <= NN_MAX_INPUT_SIZE &&
        nn_settings_match(&signature, &decoder->match)) {
        decoder->gated = find_gate(&signature, &decoder->match, &decoder->gate);
        return true;
    }
    return nn_fail(error, NN_ERROR_INPUT,
                   "for an input of %dx%d, the outputs are not those of the family %s; set "
                   "nnfilter's family, or its input-width and input-height",
                   params->width, params->height, family->name);
}

/* `floats` gets what the role then points into, unless that is an excerpt. */
static bool bind_role(NnDecoder *decoder, int role, NnTensor **floats, GError **error)
{
    const int output = decoder->match.outputs[role];
    NnTensor *tensor = decoder->params->tensors[output];
    const NnExcerpt *excerpt = NULL;
    if (role == decoder->gated && decoder->threshold >= NN_GATE_FLOOR
            ? !nn_tensor_skim(tensor, &decoder->gate, &excerpt, error)
            : !nn_tensor_wait(tensor, error))
        return false;
    if (excerpt) {
        const NnTable table = {excerpt->count, decoder->gate.columns};
        decoder->roles[role] =
            (NnRole){excerpt->values, NULL, table, (int64_t) table.rows * table.columns};
        decoder->match.columns.rows = table.rows;
        decoder->match.columns.transposed[role] = false;
        decoder->excerpt = excerpt;
        return true;
    }

    tensor = *floats =
        nn_output_as_floats(decoder->settings, decoder->params->names[output], tensor, error);
    if (tensor)
        decoder->roles[role] = (NnRole){tensor->data, &tensor->shape, nn_table(&tensor->shape),
                                        nn_tensor_count(tensor)};
    return tensor;
}

static bool bind_roles(NnDecoder *decoder, NnTensor *floats[NN_MAX_ROLES], GError **error)
{
    for (int role = 0; role < NN_MAX_ROLES; role++) {
        if (decoder->match.outputs[role] < 0)
            continue;
        if (!bind_role(decoder, role, &floats[role], error))
            return false;
        /* NaN spreads through a network. Decoders look for it only in the values that they use. */
        if (decoder->roles[role].count && isnan(decoder->roles[role].data[0]))
            nn_doubt_number(decoder);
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
            "to a file with a label for each class, from class 0",
            n_labels, n_classes);
    }
}

static void keep_candidates(NnDecoder *decoder, NnFinishFunc finish)
{
    nn_suppress_overlaps(decoder);
    for (int i = 0; i < decoder->n_candidates; i++) {
        const NnCandidate *candidate = &decoder->candidates[i];
        NnObject object = {
            .box =
                nn_box_intersect(nn_candidate_hull(decoder, candidate), decoder->params->picture),
            .class = {candidate->class_id, candidate->score},
            .has_corners = decoder->oriented,
        };
        if (decoder->oriented)
            object.corners = nn_quad_sort(nn_quad_of_box(candidate->box, candidate->angle));
        if (finish)
            finish(decoder, candidate, &object);
        g_array_append_val(decoder->results->objects, object);
    }
}

/* One odd row is a model's slip. More of them than of sound ones is another layout. */
static void weigh_contradictions(NnDecoder *decoder)
{
    const NnSettings *settings = decoder->settings;
    const char *layout = settings->text[NN_SETTING_LAYOUT];
    if (decoder->n_contradictions > decoder->n_sound && !decoder->error)
        g_set_error(
            &decoder->error, NN_ERROR, NN_ERROR_INPUT,
            "%s, so its outputs are not those of %s=%s; set nnfilter's layout or family, and "
            "check its mean and std",
            decoder->contradiction, layout ? "layout" : "family",
            layout ? layout : settings->family->name);
    else if (decoder->contradiction && !decoder->results->doubt)
        decoder->results->doubt = decoder->contradiction;
}

/* A frame of face meshes has thousands of points, so this takes their four values as a vector, and
 * two points a step. The middle one may count twice. */
static bool find_bounds_if_tidy(const NnObject *object, NnBox *bounds)
{
    float low[4] = {INFINITY, INFINITY, INFINITY, INFINITY},
          high[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, sum[4] = {0};
    const int count = object->n_points;
    for (int i = 0; i < (count + 1) / 2; i++) {
        float a[4], b[4];
        memcpy(a, &object->points[i], sizeof a);
        memcpy(b, &object->points[count / 2 + i], sizeof b);
        for (int k = 0; k < 4; k++) {
            const float lower = MIN(a[k], b[k]), higher = MAX(a[k], b[k]);
            low[k] = MIN(low[k], lower);
            high[k] = MAX(high[k], higher);
            sum[k] += a[k] + b[k];
        }
    }
    float reach = 0;
    for (int k = 0; k < 4; k++)
        reach += isnan(sum[k]) ? INFINITY : MAX(high[k], -low[k]);
    *bounds = (NnBox){low[0], low[1], high[0], high[1]};
    return reach < FURTHEST_POINT && low[3] >= 0 && high[3] <= 1;
}

/* Zeroes the points that make no sense, and gives the bounds of the rest. */
static NnBox tidy_points(NnDecoder *decoder, NnObject *object)
{
    NnBox bounds;
    if (find_bounds_if_tidy(object, &bounds))
        return bounds;
    bounds = (NnBox){INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < object->n_points; i++) {
        NnKeypoint *point = &object->points[i];
        if (fabsf(point->x) + fabsf(point->y) + fabsf(point->z) < FURTHEST_POINT &&
            !isnan(point->score)) {
            point->score = CLAMP(point->score, 0, 1);
            bounds = (NnBox){MIN(bounds.x1, point->x), MIN(bounds.y1, point->y),
                             MAX(bounds.x2, point->x), MAX(bounds.y2, point->y)};
        } else {
            if (isnan(point->x + point->y + point->z + point->score))
                nn_doubt_number(decoder);
            *point = (NnKeypoint){0};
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
        const NnBox bounds = tidy_points(decoder, object);
        if (object->has_corners) {
            const NnBox hull = nn_quad_hull(&object->corners);
            object->has_corners =
                fabsf(hull.x1) + fabsf(hull.y1) + fabsf(hull.x2) + fabsf(hull.y2) < FURTHEST_POINT;
        }
        tidy_class(decoder, &object->class);
        if (!results->detects)
            object->box = nn_box_intersect(bounds, decoder->params->picture);
        if (!nn_box_has_area(object->box))
            g_array_remove_index(results->objects, i);
    }
    tidy_classes(decoder, results->classes);
    tidy_classes(decoder, results->mask.classes);
}

static NnDecoder begin(const NnDecodeParams *params, bool detects)
{
    const NnSieve *sieve = &params->sieve;
    const float threshold = params->settings->threshold;
    return (NnDecoder){
        .params = params,
        .settings = params->settings,
        .threshold = sieve->threshold_of ? MIN(threshold, sieve->least_threshold) : threshold,
        .width = params->width,
        .height = params->height,
        .results = results_new(detects),
        .allowance = params->most_bytes,
    };
}

static NnResults *end(NnDecoder *decoder, GError **error)
{
    g_free(decoder->candidates);
    g_free(decoder->beaten);
    if (!decoder->error)
        return decoder->results;
    g_propagate_error(error, decoder->error);
    nn_results_free(decoder->results);
    return NULL;
}

NnResults *nn_decode(const NnDecodeParams *params, GError **error)
{
    const NnFamily *family = params->settings->family;
    const bool by_layout = params->settings->text[NN_SETTING_LAYOUT];
    NnDecoder decoder = begin(params, !family->describes);
    NnTensor *floats[NN_MAX_ROLES] = {0};
    if (match_tensors(&decoder, &decoder.error) && bind_roles(&decoder, floats, &decoder.error)) {
        check_labels(&decoder);
        (by_layout ? nn_rows_decode : family->decode)(&decoder);
        weigh_contradictions(&decoder);
        keep_candidates(&decoder, by_layout ? nn_rows_finish : family->finish);
        tidy(&decoder);
    }
    nn_tensors_clear(floats, NN_MAX_ROLES);
    return end(&decoder, error);
}

static void finish_given(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const NnObject *given = &decoder->given[candidate->row];
    if (given->n_points && nn_add_points(decoder, object, given->n_points))
        memcpy(object->points, given->points, given->n_points * sizeof *given->points);
}

static bool are_fractions(const NnObject *objects, int count)
{
    bool any = false;
    for (int i = 0; i < count; i++) {
        const NnBox box = objects[i].box;
        if (MAX(box.x2, box.y2) >= 2)
            return false;
        any |= nn_box_has_area(box) && box.x1 > 0 && box.y1 > 0;
    }
    return any;
}

NnResults *nn_decode_given(const NnDecodeParams *params, const NnObject *objects, int n_objects,
                           const NnClass *classes, int n_classes, GError **error)
{
    if (MIN(params->width, params->height) >= 32 && are_fractions(objects, n_objects)) {
        g_set_error(
            error, NN_ERROR, NN_ERROR_INPUT,
            "the decode handler's boxes are in fractions; multiply them by the input's size, %dx%d",
            params->width, params->height);
        return NULL;
    }
    NnDecoder decoder = begin(params, true);
    decoder.given = objects;
    check_labels(&decoder);
    for (int i = 0; i < n_objects; i++)
        nn_consider(&decoder, (NnCandidate){objects[i].box, objects[i].class.score,
                                            objects[i].class.id, .row = i});
    keep_candidates(&decoder, finish_given);

    g_autofree NnClass *copy = g_memdup2(classes, n_classes * sizeof *classes);
    nn_keep_classes(&decoder, copy, n_classes);
    tidy(&decoder);
    return end(&decoder, error);
}

GPtrArray *nn_decode_classes(const NnDecodeParams *params)
{
    const NnFamily *family = params->settings->family;
    g_autoptr(NnResults) results = results_new(!family->describes);
    NnDecoder decoder = {.params = params, .settings = params->settings, .results = results};
    if ((family->describes && !family->locates) || !match_tensors(&decoder, NULL))
        return NULL;

    check_labels(&decoder);
    const int count =
        decoder.match.n_classes ? decoder.match.n_classes : params->settings->n_labels;
    GPtrArray *classes = g_ptr_array_new_full(count, g_free);
    for (int id = 0; id < count; id++) {
        const char *label = nn_label(&decoder, id);
        g_ptr_array_add(classes, g_strdup(label ? label : ""));
    }
    return classes;
}
