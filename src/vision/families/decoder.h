/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a family's decoder works with. */
#pragma once

#include <math.h>

#include "vision/families/family.h"

/* An output, as float32. */
typedef struct NnRole {
    const float *data; /* NULL if the model has no such output */
    const NnShape *shape;
    NnTable table;
    int64_t count;
} NnRole;

struct NnDecoder {
    const NnDecodeParams *params;
    const NnSettings *settings;
    float threshold; /* the lowest of any class */
    int width, height;
    NnMatch match;
    NnRole roles[NN_MAX_ROLES];
    NnGate gate;
    int gated;                /* its role, or -1 */
    const NnExcerpt *excerpt; /* if set, that role is a table of only these rows, with no `shape` */

    NnCandidate *candidates;
    int n_candidates, candidate_room;
    bool oriented;
    bool blends; /* it wants to know which candidates each one beat */
    NnCandidate *beaten;
    bool repeats_boxes; /* a box may come again under another class, of which the best counts */
    const char *contradiction; /* the first */
    int n_contradictions, n_sound;
    const NnObject *given; /* by another decoder */
    NnResults *results;
    bool labels_fit;
    uint64_t allocated, allowance;
    GError *error; /* the first; checked once, at the end */
};

static inline const float *nn_row(const NnDecoder *decoder, int role, int64_t row)
{
    return decoder->roles[role].data + row * decoder->roles[role].table.columns;
}

static inline NnMap nn_role_map(const NnDecoder *decoder, int role)
{
    return nn_map(decoder->roles[role].shape, decoder->width, decoder->height);
}

static inline float nn_sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

/* From fractions of the input. */
static inline NnBox nn_in_pixels(const NnDecoder *decoder, NnBox box)
{
    return nn_box_scale(box, decoder->width, decoder->height);
}

/* From a centre's offset in a cell, and the logarithm of a size in cells. */
static inline NnBox nn_box_in_cell(const float v[4], int x, int y, int stride)
{
    return nn_box_scale(nn_box_around(v[0] + x, v[1] + y, expf(v[2]), expf(v[3])), stride, stride);
}

/* From a point, and for each side the logits of `bins` distances in cells, which lie `step` apart.
 */
NnBox nn_box_from_bins(const float *logits, int bins, int64_t step, float x, float y, float stride);

/* A class that a model gave as a number; -1 if it is none. */
static inline int nn_class_id(float value)
{
    return value >= 0 && value < 1e9f ? (int) value : -1;
}

/* The first of the largest of `count` values that lie `step` apart. NaN loses to any number. */
int nn_argmax(const float *values, int count, int64_t step);
/* Whether one is over `bar`, or is NaN. */
bool nn_any_over(const float *values, int count, float bar);
/* Writes a softmax, which may be in place. */
void nn_softmax_scores(const float *logits, float *scores, int count);

/* Notes that an output was not a finite number where one is due. */
void nn_doubt_number(NnDecoder *decoder);

/* As nn_argmax(), and takes note of NaN. */
int nn_best_class(NnDecoder *decoder, const float *scores, int count, int64_t step);

/* Whether a score is worth a closer look. NaN is, since nn_propose() takes note of it. */
static inline bool nn_may_pass(const NnDecoder *decoder, float score)
{
    return !(score <= decoder->threshold);
}

/* The first such from `from` on, of `count` scores that lie `step` apart; or `count`. */
int nn_next_passing(const NnDecoder *decoder, const float *scores, int64_t step, int from,
                    int count);

/* For a model that gives its best `rows` objects, once they are proposed: if even the last is over
 * the threshold, the model has left others out. */
void nn_check_room(NnDecoder *decoder, int rows);

/* Fails the decoder unless the settings have so many. */
bool nn_check_anchors(NnDecoder *decoder, int count);

/* Notes a row that cannot be what the family takes it for. */
void nn_contradict(NnDecoder *decoder, const char *reason);

/* Keeps a candidate that is over its threshold, makes sense, and is wanted. */
void nn_propose(NnDecoder *decoder, NnCandidate candidate);
/* The same for one that is known to make sense. */
void nn_consider(NnDecoder *decoder, NnCandidate candidate);

/* The score that a class must pass. */
float nn_threshold_of(NnDecoder *decoder, int class_id);

NnBox nn_candidate_hull(const NnDecoder *decoder, const NnCandidate *candidate);

/* Leaves the best candidates that no better one of their class overlaps, best first. */
void nn_suppress_overlaps(NnDecoder *decoder);

/* For a decoder that blends: steps from a candidate that was kept through those that it beat. */
static inline const NnCandidate *nn_next_beaten(const NnDecoder *decoder,
                                                const NnCandidate *candidate)
{
    return candidate->next ? &decoder->beaten[candidate->next] : NULL;
}

/* Gives the results the best of those classes that are wanted. It reorders them. */
void nn_keep_classes(NnDecoder *decoder, NnClass *classes, int count);

/* For an object with four points. */
void nn_take_points_for_corners(NnObject *object);

/* These give NULL, and fail the decoder, past the memory limit. Points start with a score of 1. */
void *nn_decoder_alloc(NnDecoder *decoder, int64_t count, size_t size); /* zeros */
void *nn_decoder_alloc_raw(NnDecoder *decoder, int64_t count, size_t size);
NnKeypoint *nn_add_points(NnDecoder *decoder, NnObject *object, int count);
/* Makes the one object of a landmark model, if `score` is over the threshold. The caller writes the
 * whole of each point. */
NnKeypoint *nn_add_landmarks(NnDecoder *decoder, float score, int count);

/* The cells of a map that cover a part of the input. */
typedef struct NnCells {
    int x, y, width, height;
} NnCells;

/* Those that `box` touches, and `margin` more around them. */
NnCells nn_cells_of(const NnDecoder *decoder, const NnMap *map, NnBox box, int margin);

/* Gives `mask` a byte for each of those. */
uint8_t *nn_add_mask(NnDecoder *decoder, NnMask *mask, const NnMap *map, NnBox box, int margin,
                     NnCells *cells);

static inline uint8_t nn_alpha(float score)
{
    return score > 0 ? (uint8_t) lrintf(MIN(score, 1.f) * 255) : 0;
}

/* NULL if the class has no label. */
const char *nn_label(NnDecoder *decoder, int class_id);
