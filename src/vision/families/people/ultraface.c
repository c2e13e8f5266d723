/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* UltraFace: for each prior, the scores of background and face, and corners from 0 to 1. Exports
 * "without post-processing" have the same names and shapes, but offsets from the priors. */
#include "vision/families/decoder.h"

enum {
    BOXES,
    SCORES
};
enum {
    OTHER_PRIORS,
    STOCK_PRIORS
};

/* The sides in pixels of each cell's square priors, for strides from 8. */
static const struct {
    int count, sides[3];
} levels[] = {{3, {10, 16, 24}}, {2, {32, 48}}, {2, {64, 96}}, {3, {128, 192, 256}}};

#define CENTRE_VARIANCE 0.1f
#define SIZE_VARIANCE 0.2f

static int64_t count_priors(const NnSignature *signature)
{
    int64_t count = 0;
    for (size_t level = 0; level < G_N_ELEMENTS(levels); level++)
        count += (int64_t) levels[level].count * nn_cells(signature, 8 << level);
    return count;
}

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int boxes = nn_find_table(signature, -1, 4, -1);
    const int priors = nn_output_table(signature, boxes).rows;
    const int scores = nn_find_table(signature, priors, 2, -1);
    if (signature->n_outputs != 2 || boxes < 0 || scores < 0)
        return NN_FIT_NO;
    match->outputs[BOXES] = boxes;
    match->outputs[SCORES] = scores;
    match->n_classes = 1;
    match->variant = priors == count_priors(signature) ? STOCK_PRIORS : OTHER_PRIORS;
    return match->variant == STOCK_PRIORS ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static const char *tensor_id(const NnSettings *settings, const NnMatch *match, int role)
{
    return role == BOXES ? "ssd-mobilenet-v1-variant-1-out-boxes"
                         : "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out-scores";
}

/* Corners come in order, but for a few that quantisation has moved; offsets come in any. */
static bool has_offsets(const NnDecoder *decoder)
{
    const int rows = decoder->roles[BOXES].table.rows;
    int disordered = 0;
    for (int i = 0; i < rows; i++) {
        const float *v = nn_row(decoder, BOXES, i);
        disordered += v[2] < v[0] || v[3] < v[1];
    }
    return decoder->match.variant == STOCK_PRIORS && disordered > rows / 8;
}

static NnBox box_from_prior(const NnDecoder *decoder, int row, const float v[4])
{
    int level = 0, stride = 8;
    int64_t columns, index = row;
    for (;; level++, stride *= 2) {
        columns = nn_div_up(decoder->width, stride);
        const int64_t priors = columns * nn_div_up(decoder->height, stride) * levels[level].count;
        if (index < priors)
            break;
        index -= priors;
    }
    const int cell = (int) (index / levels[level].count),
              side = levels[level].sides[index % levels[level].count];
    const int x = (int) (cell % columns) * stride + stride / 2,
              y = (int) (cell / columns) * stride + stride / 2;
    const float width = MIN(side, decoder->width), height = MIN(side, decoder->height);
    return nn_box_around(MIN(x, decoder->width) + v[0] * CENTRE_VARIANCE * width,
                         MIN(y, decoder->height) + v[1] * CENTRE_VARIANCE * height,
                         expf(v[2] * SIZE_VARIANCE) * width, expf(v[3] * SIZE_VARIANCE) * height);
}

static void decode(NnDecoder *decoder)
{
    const bool offsets = has_offsets(decoder);
    const float *scores = nn_row(decoder, SCORES, 0) + 1;
    const int rows = decoder->roles[BOXES].table.rows;
    for (int i = 0; (i = nn_next_passing(decoder, scores, 2, i, rows)) < rows; i++) {
        const float *v = nn_row(decoder, BOXES, i);
        const NnBox box = offsets ? box_from_prior(decoder, i, v)
                                  : nn_in_pixels(decoder, (NnBox){v[0], v[1], v[2], v[3]});
        nn_propose(decoder, (NnCandidate){box, nn_row(decoder, SCORES, i)[1]});
    }
}

const NnFamily nn_family_ultraface = {
    .name = "ultraface",
    .match = match,
    .settings = {NN_NORMALISE("127", "128"), [NN_SETTING_LABELS] = "face",
                 NN_THRESHOLDS("0.7", "0.3")},
    .tensor_id = tensor_id,
    .decode = decode,
};
