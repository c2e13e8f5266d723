/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/decoder.h"

#include <string.h>

#include "engine/limit.h"

/* Comparisons lose NaN, and the sum keeps it. */
static inline int find_best(const float *values, int count, int64_t step, float *sum)
{
    int best = 0;
    float most = -INFINITY;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++, values += step) {
        best = *values > most ? i : best;
        most = MAX(*values, most);
        *sum += *values;
    }
    return best;
}

int nn_argmax(const float *values, int count, int64_t step)
{
    return find_best(values, count, step, &(float){0});
}

bool nn_any_over(const float *values, int count, float bar)
{
    /* All bits, as a vector's comparison gives them. */
    int under = -1;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
        under &= -(values[i] <= bar);
    return !under;
}

int nn_next_passing(const NnDecoder *decoder, const float *scores, int64_t step, int from,
                    int count)
{
    int i = from;
    for (; i <= count - 4; i += 4) {
        const float *v = scores + i * step;
        if (nn_may_pass(decoder, v[0]) || nn_may_pass(decoder, v[step]) ||
            nn_may_pass(decoder, v[2 * step]) || nn_may_pass(decoder, v[3 * step]))
            break;
    }
    while (i < count && !nn_may_pass(decoder, scores[i * step]))
        i++;
    return i;
}

/* NaN loses to any number. */
static float largest(const float *values, int count)
{
    /* Separate lanes, as a compiler may not reorder one chain of comparisons. */
    enum {
        LANES = 16
    };
    float lanes[LANES];
    for (int k = 0; k < LANES; k++)
        lanes[k] = -INFINITY;
    int i = 0;
    for (; i <= count - LANES; i += LANES) {
#pragma GCC unroll 1
        for (int k = 0; k < LANES; k++)
            lanes[k] = MAX(values[i + k], lanes[k]);
    }
    float most = -INFINITY;
    for (; i < count; i++)
        most = MAX(values[i], most);
    for (int k = 0; k < LANES; k++)
        most = MAX(lanes[k], most);
    return most;
}

void nn_softmax_scores(const float *logits, float *scores, int count)
{
    const float most = largest(logits, count);
    float sum = 0;
    for (int i = 0; i < count; i++) {
        scores[i] = expf(logits[i] - most);
        sum += scores[i];
    }
    for (int i = 0; i < count; i++)
        scores[i] /= sum;
}

NnBox nn_box_from_bins(const float *logits, int bins, int64_t step, float x, float y, float stride)
{
    float reach[4];
    for (int side = 0; side < 4; side++, logits += bins * step) {
        const float most = logits[nn_argmax(logits, bins, step) * step];
        float sum = 0, weighted = 0;
        for (int bin = 0; bin < bins; bin++) {
            const float odds = expf(logits[bin * step] - most);
            sum += odds;
            weighted += odds * (float) bin;
        }
        reach[side] = weighted / sum * stride;
    }
    return (NnBox){x - reach[0], y - reach[1], x + reach[2], y + reach[3]};
}

void nn_doubt_number(NnDecoder *decoder)
{
    decoder->results->doubt = "its outputs hold NaN";
}

int nn_best_class(NnDecoder *decoder, const float *scores, int count, int64_t step)
{
    float sum = 0;
    const int best = find_best(scores, count, step, &sum);
    if (isnan(sum))
        nn_doubt_number(decoder);
    return best;
}

bool nn_check_anchors(NnDecoder *decoder, int count)
{
    return decoder->settings->n_anchors == count ||
           nn_fail(&decoder->error, NN_ERROR_INPUT,
                   "it has %d anchors, but %d are known; set anchors in the sidecar", count,
                   decoder->settings->n_anchors);
}

void *nn_decoder_alloc_raw(NnDecoder *decoder, int64_t count, size_t size)
{
    decoder->allocated += (uint64_t) count * size;
    if (!decoder->allowance)
        decoder->allowance = nn_limit(NN_LIMIT_TENSOR_BYTES);
    if (decoder->error ||
        (decoder->allocated > decoder->allowance &&
         !nn_limit_check(NN_LIMIT_TENSOR_BYTES, decoder->allocated, &decoder->error)))
        return NULL;

    void *memory = g_try_malloc_n(count, size);
    if (!memory)
        g_set_error(&decoder->error, NN_ERROR, NN_ERROR_LIMIT, "out of memory for the results");
    return memory;
}

void *nn_decoder_alloc(NnDecoder *decoder, int64_t count, size_t size)
{
    void *memory = nn_decoder_alloc_raw(decoder, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static NnKeypoint *add_raw_points(NnDecoder *decoder, NnObject *object, int count)
{
    object->points = nn_decoder_alloc_raw(decoder, count, sizeof(NnKeypoint));
    object->n_points = object->points ? count : 0;
    return object->points;
}

NnKeypoint *nn_add_points(NnDecoder *decoder, NnObject *object, int count)
{
    add_raw_points(decoder, object, count);
    for (int i = 0; i < object->n_points; i++)
        object->points[i] = (NnKeypoint){.score = 1};
    return object->points;
}

void nn_take_points_for_corners(NnObject *object)
{
    NnQuad quad;
    for (int i = 0; i < 4; i++) {
        quad.at[i][0] = object->points[i].x;
        quad.at[i][1] = object->points[i].y;
        if (!isfinite(quad.at[i][0] + quad.at[i][1]))
            return;
    }
    object->corners = nn_quad_sort(quad);
    object->has_corners = true;
}

NnKeypoint *nn_add_landmarks(NnDecoder *decoder, float score, int count)
{
    if (isnan(score))
        nn_doubt_number(decoder);
    if (isnan(score) || score <= nn_threshold_of(decoder, 0))
        return NULL;

    NnObject object = {.class.score = score};
    add_raw_points(decoder, &object, count);
    g_array_append_val(decoder->results->objects, object);
    return object.points;
}

NnCells nn_cells_of(const NnDecoder *decoder, const NnMap *map, NnBox box, int margin)
{
    box = nn_box_scale(box, (float) map->width / decoder->width,
                       (float) map->height / decoder->height);

    /* A box that ends on a cell's edge must not gain a cell by rounding. */
    const double reach = margin - 1e-3;
    NnCells cells = {(int) CLAMP(floor(box.x1 - reach), 0, map->width - 1),
                     (int) CLAMP(floor(box.y1 - reach), 0, map->height - 1)};
    cells.width = (int) CLAMP(ceil(box.x2 + reach), cells.x + 1, map->width) - cells.x;
    cells.height = (int) CLAMP(ceil(box.y2 + reach), cells.y + 1, map->height) - cells.y;
    return cells;
}

uint8_t *nn_add_mask(NnDecoder *decoder, NnMask *mask, const NnMap *map, NnBox box, int margin,
                     NnCells *cells)
{
    const float x_scale = (float) map->width / decoder->width;
    const float y_scale = (float) map->height / decoder->height;
    *cells = nn_cells_of(decoder, map, box, margin);
    const NnBox covered = {cells->x, cells->y, cells->x + cells->width, cells->y + cells->height};
    mask->box = nn_box_scale(covered, 1 / x_scale, 1 / y_scale);
    mask->width = cells->width;
    mask->height = cells->height;
    mask->data = nn_decoder_alloc(decoder, (int64_t) mask->width * mask->height, 1);
    return mask->data;
}

const char *nn_label(NnDecoder *decoder, int class_id)
{
    const NnSettings *settings = decoder->settings;
    if (!decoder->labels_fit)
        return NULL;

    const int n_classes = decoder->match.n_classes;
    const int index = class_id - (n_classes > settings->n_labels);
    if (index < 0)
        return "background";
    if (index < settings->n_labels)
        return *settings->labels[index] ? settings->labels[index] : NULL;
    if (!n_classes && !decoder->results->warning) {
        decoder->results->warning = g_strdup_printf("the model found class %d, but there are only "
                                                    "%d labels; set labels-file to its own list",
                                                    class_id, settings->n_labels);
    }
    return NULL;
}
