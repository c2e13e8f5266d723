/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* BlazeFace: for each anchor, a logit, and a centre box and six keypoints as offsets in input
 * pixels. The anchors' grids come joined, or as an output each. */
#include "vision/families/decoder.h"

enum {
    LOGITS,
    OFFSETS,
    PARTS
};
enum {
    SHORT_RANGE,
    FULL_RANGE
};
#define N_POINTS 6
#define VALUES (4 + 2 * N_POINTS)
#define FINE_ANCHORS 512
#define COARSE_ANCHORS 384
#define FULL_RANGE_SIDE 48

static bool match_level(const NnSignature *signature, NnMatch *match, int level, int anchors)
{
    int *outputs = &match->outputs[level * PARTS];
    outputs[LOGITS] = nn_find_table(signature, anchors, 1, -1);
    outputs[OFFSETS] = nn_find_table(signature, anchors, VALUES, -1);
    return outputs[LOGITS] >= 0 && outputs[OFFSETS] >= 0;
}

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    match->n_classes = 1;
    if (signature->n_outputs == 4 && match_level(signature, match, 0, FINE_ANCHORS))
        return match_level(signature, match, 1, COARSE_ANCHORS) ? NN_FIT_SURE : NN_FIT_NO;
    if (signature->n_outputs != 2)
        return NN_FIT_NO;
    if (match_level(signature, match, 0, FINE_ANCHORS + COARSE_ANCHORS))
        return NN_FIT_SURE;
    match->variant = FULL_RANGE;
    return match_level(signature, match, 0, FULL_RANGE_SIDE * FULL_RANGE_SIDE) ? NN_FIT_SURE
                                                                               : NN_FIT_NO;
}

static NnPoint anchor_of(const NnDecoder *decoder, int level, int row)
{
    const int index = level * FINE_ANCHORS + row;
    int side = FULL_RANGE_SIDE, cell = index;
    if (decoder->match.variant == SHORT_RANGE) {
        side = index < FINE_ANCHORS ? 16 : 8;
        cell = index < FINE_ANCHORS ? index / 2 : (index - FINE_ANCHORS) / 6;
    }
    const int x = cell % side, y = cell / side;
    return (NnPoint){(x + 0.5f) * decoder->width / side, (y + 0.5f) * decoder->height / side};
}

static void decode(NnDecoder *decoder)
{
    for (int level = 0; level < 2; level++) {
        const NnRole *logits = &decoder->roles[level * PARTS + LOGITS];
        for (int i = 0; i < logits->count; i++) {
            const float *v = nn_row(decoder, level * PARTS + OFFSETS, i);
            const NnPoint anchor = anchor_of(decoder, level, i);
            const NnBox box = nn_box_around(anchor.x + v[0], anchor.y + v[1], v[2], v[3]);
            nn_propose(decoder, (NnCandidate){box, nn_sigmoid(logits->data[i]), 0, level, i});
        }
    }
}

static void finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const float *v = nn_row(decoder, candidate->level * PARTS + OFFSETS, candidate->row) + 4;
    const NnPoint anchor = anchor_of(decoder, candidate->level, candidate->row);
    NnPoint *points = nn_add_points(decoder, object, N_POINTS);
    for (int i = 0; points && i < N_POINTS; i++) {
        points[i].x = anchor.x + v[2 * i];
        points[i].y = anchor.y + v[2 * i + 1];
    }
}

const NnFamily nn_family_blazeface = {
    .name = "blazeface",
    .match = match,
    .settings = {NN_PIXELS_SIGNED, [NN_SETTING_LABELS] = "face", NN_THRESHOLDS("0.5", "0.3")},
    .decode = decode,
    .finish = finish,
};
