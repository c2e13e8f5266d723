/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* UltraFace: for each prior, the scores of background and face, and corners from 0 to 1. */
#include "vision/families/decoder.h"

enum {
    BOXES,
    SCORES
};

static int64_t count_priors(const NnSignature *signature)
{
    return nn_pyramid_cells(signature, 8, 4) * 2 + nn_cells(signature, 8) + nn_cells(signature, 64);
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
    return priors == count_priors(signature) ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static const char *tensor_id(const NnSettings *settings, const NnMatch *match, int role)
{
    return role == BOXES ? "ssd-mobilenet-v1-variant-1-out-boxes"
                         : "ultra-lightweight-face-detection-rfb-320-v1-variant-1-out-scores";
}

static void decode(NnDecoder *decoder)
{
    for (int i = 0; i < decoder->roles[BOXES].table.rows; i++) {
        const float score = nn_row(decoder, SCORES, i)[1], *v = nn_row(decoder, BOXES, i);
        if (score > decoder->threshold)
            nn_propose(decoder, (NnCandidate){
                                    nn_in_pixels(decoder, (NnBox){v[0], v[1], v[2], v[3]}), score});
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
