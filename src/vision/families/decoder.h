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
    float threshold;
    int width, height;
    NnMatch match;
    NnRole roles[NN_MAX_ROLES];

    NnCandidate *candidates;
    int n_candidates, candidate_room;
    NnResults *results;
    bool labels_fit;
    uint64_t allocated;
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

/* A class that a model gave as a number; -1 if it is none. */
static inline int nn_class_id(float value)
{
    return value >= 0 && value < 1e9f ? (int) value : -1;
}

/* The first of the largest of `count` values that lie `step` apart. NaN loses to any number. */
int nn_argmax(const float *values, int count, int64_t step);
/* The largest, or -infinity. */
float nn_max(const float *values, int count);
/* Writes a softmax, which may be in place. */
void nn_softmax_scores(const float *logits, float *scores, int count);

/* Keeps a candidate that is over the threshold and makes sense. */
void nn_propose(NnDecoder *decoder, NnCandidate candidate);

/* Leaves the best candidates that no better one of their class overlaps, best first. */
void nn_suppress_overlaps(NnDecoder *decoder);

/* These give NULL, and fail the decoder, past the memory limit. Points start with a score of 1. */
void *nn_decoder_alloc(NnDecoder *decoder, int64_t count, size_t size);
NnPoint *nn_add_points(NnDecoder *decoder, NnObject *object, int count);
/* Makes the one object of a landmark model, if `score` is over the threshold. */
NnPoint *nn_add_landmarks(NnDecoder *decoder, float score, int count);

/* The cells of a map that cover a part of the input. */
typedef struct NnCells {
    int x, y, width, height;
} NnCells;

/* Gives `mask` a byte for each cell that `box` touches, and `margin` more around them. */
uint8_t *nn_add_mask(NnDecoder *decoder, NnMask *mask, const NnMap *map, NnBox box, int margin,
                     NnCells *cells);

static inline uint8_t nn_alpha(float score)
{
    return score > 0 ? (uint8_t) lrintf(MIN(score, 1.f) * 255) : 0;
}

/* NULL if the class has no label. */
const char *nn_label(NnDecoder *decoder, int class_id);
