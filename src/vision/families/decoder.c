/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "engine/limit.h"
#include "vision/box_tree.h"

/* Keeps areas finite. */
#define FURTHEST 1e7f

/* Quantised scores are off by a little, and a box that the model does not believe in may be
 * anything. */
#define SCORE_SLACK 0.1f
#define CONFIDENT 0.5f

int nn_argmax(const float *values, int count, int64_t step)
{
    int best = 0;
    float most = -INFINITY;
    for (int i = 0; i < count; i++) {
        if (values[i * step] > most) {
            most = values[i * step];
            best = i;
        }
    }
    return best;
}

float nn_max(const float *values, int count)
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
    const float most = nn_max(logits, count);
    float sum = 0;
    for (int i = 0; i < count; i++) {
        scores[i] = expf(logits[i] - most);
        sum += scores[i];
    }
    for (int i = 0; i < count; i++)
        scores[i] /= sum;
}

/* Other layouts have the same shapes, and give themselves away only by their values. */
static const char *find_doubt(const NnDecoder *decoder, const NnCandidate *candidate)
{
    const NnBox box = candidate->box;
    if (candidate->score > 1 + SCORE_SLACK)
        return "its scores go past 1";
    if (candidate->score < CONFIDENT || candidate->class_id < 0)
        return NULL;
    if (box.x2 < box.x1 || box.y2 < box.y1)
        return "its boxes' corners are out of order";
    if (nn_box_has_area(box) && box.x1 > -1 && box.y1 > -1 && box.x2 < 2 && box.y2 < 2 &&
        MIN(decoder->width, decoder->height) >= 32)
        return "its boxes are in fractions of the input, not in pixels";
    return NULL;
}

static void add_candidate(NnDecoder *decoder, NnCandidate candidate)
{
    if (decoder->n_candidates == decoder->candidate_room) {
        const int room = (int) MIN(2 * (int64_t) decoder->candidate_room + 64, G_MAXINT);
        NnCandidate *larger = nn_decoder_alloc(decoder, room, sizeof *larger);
        if (!larger)
            return;
        if (decoder->candidates)
            memcpy(larger, decoder->candidates, decoder->n_candidates * sizeof *larger);
        g_free(decoder->candidates);
        decoder->candidates = larger;
        decoder->candidate_room = room;
    }
    candidate.order = decoder->n_candidates++;
    decoder->candidates[candidate.order] = candidate;
}

void nn_propose(NnDecoder *decoder, NnCandidate candidate)
{
    if (!isfinite(candidate.score) || candidate.score <= decoder->threshold)
        return;
    if (!decoder->results->doubt)
        decoder->results->doubt = find_doubt(decoder, &candidate);

    const NnBox box = candidate.box;
    if (candidate.class_id >= 0 && box.x1 > -FURTHEST && box.y1 > -FURTHEST && box.x2 < FURTHEST &&
        box.y2 < FURTHEST && nn_box_has_area(box) &&
        nn_box_has_area(nn_box_intersect(box, decoder->params->picture)))
        add_candidate(decoder, candidate);
}

static int by_score(const void *left, const void *right)
{
    const NnCandidate *a = left, *b = right;
    return a->score == b->score ? a->order - b->order : a->score < b->score ? 1 : -1;
}

void nn_suppress_overlaps(NnDecoder *decoder)
{
    const int count = decoder->n_candidates, most = decoder->params->max_detections;
    if (!count)
        return;
    NnCandidate *candidates = decoder->candidates;
    qsort(candidates, count, sizeof *candidates, by_score);

    g_autoptr(NnBoxTree) tree = nn_box_tree_new(MIN(count, most), decoder->width, decoder->height);
    const float allowed = decoder->settings->iou_threshold;
    int kept = 0;
    for (int i = 0, better; i < count && kept < most; i++) {
        const NnCandidate candidate = candidates[i];
        if (allowed < 1) {
            if (nn_box_tree_find(tree, candidate.box, candidate.class_id, allowed, &better, 1))
                continue;
            nn_box_tree_add(tree, candidate.box, candidate.class_id, kept);
        }
        candidates[kept++] = candidate;
    }
    decoder->n_candidates = kept;
}

void *nn_decoder_alloc(NnDecoder *decoder, int64_t count, size_t size)
{
    decoder->allocated += (uint64_t) count * size;
    if (decoder->error ||
        !nn_limit_check(NN_LIMIT_TENSOR_BYTES, decoder->allocated, &decoder->error))
        return NULL;

    void *memory = g_try_malloc0_n(count, size);
    if (!memory)
        g_set_error(&decoder->error, NN_ERROR, NN_ERROR_LIMIT, "out of memory for the results");
    return memory;
}

NnPoint *nn_add_points(NnDecoder *decoder, NnObject *object, int count)
{
    object->points = nn_decoder_alloc(decoder, count, sizeof(NnPoint));
    object->n_points = object->points ? count : 0;
    for (int i = 0; i < object->n_points; i++)
        object->points[i].score = 1;
    return object->points;
}

NnPoint *nn_add_landmarks(NnDecoder *decoder, float score, int count)
{
    if (isnan(score) || score <= decoder->threshold)
        return NULL;

    NnObject object = {.class.score = score};
    nn_add_points(decoder, &object, count);
    g_array_append_val(decoder->results->objects, object);
    return object.points;
}

uint8_t *nn_add_mask(NnDecoder *decoder, NnMask *mask, const NnMap *map, NnBox box, int margin,
                     NnCells *cells)
{
    const float x_scale = (float) map->width / decoder->width;
    const float y_scale = (float) map->height / decoder->height;
    box = nn_box_scale(box, x_scale, y_scale);

    /* A box that ends on a cell's edge must not gain a cell by rounding. */
    const double reach = margin - 1e-3;
    cells->x = (int) CLAMP(floor(box.x1 - reach), 0, map->width - 1);
    cells->y = (int) CLAMP(floor(box.y1 - reach), 0, map->height - 1);
    cells->width = (int) CLAMP(ceil(box.x2 + reach), cells->x + 1, map->width) - cells->x;
    cells->height = (int) CLAMP(ceil(box.y2 + reach), cells->y + 1, map->height) - cells->y;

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
