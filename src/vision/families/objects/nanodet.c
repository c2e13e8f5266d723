/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NanoDet and PicoDet, which share a head. For each cell of strides from 8 there are class scores,
 * and for each side of the box a distribution over eight distances. */
#include "vision/families/decoder.h"

#define BINS 8
#define DISTANCES (4 * BINS)
#define MOST_LEVELS 4

/* A level's scores are role 2 * level, and its distances the next; or all is joined in role 0. */
static bool is_joined(const NnMatch *match)
{
    return match->outputs[1] < 0;
}

static bool match_levels(const NnSignature *signature, NnMatch *match)
{
    const int levels = signature->n_outputs / 2;
    if (signature->n_outputs % 2 || levels < 3 || levels > MOST_LEVELS)
        return false;

    for (int level = 0; level < levels; level++) {
        const int cells = nn_cells(signature, 8 << level);
        const int first = nn_find_table(signature, cells, -1, -1);
        const int second = nn_find_table(signature, cells, -1, first);
        const bool swapped = nn_output_table(signature, second).columns != DISTANCES;
        const int scores = swapped ? second : first, distances = swapped ? first : second;
        const int classes = nn_output_table(signature, scores).columns;
        if (second < 0 || nn_output_table(signature, distances).columns != DISTANCES ||
            (level && classes != match->n_classes))
            return false;
        match->n_classes = classes;
        match->outputs[2 * level] = scores;
        match->outputs[2 * level + 1] = distances;
    }
    match->variant = levels;
    return true;
}

static bool has_paddle_names(const NnSignature *signature)
{
    return nn_find_output(signature, ".tmp_") >= 0;
}

static NnFit match_nanodet(const NnSignature *signature, NnMatch *match)
{
    if (match_levels(signature, match)) {
        if (nn_find_output(signature, "dis_pred") >= 0)
            return NN_FIT_SURE;
        return match->variant == 3 && !has_paddle_names(signature) ? NN_FIT_LIKELY
                                                                   : NN_FIT_POSSIBLE;
    }

    const NnTable table = nn_output_table(signature, 0);
    if (signature->n_outputs != 1 || table.columns <= DISTANCES ||
        table.rows != nn_pyramid_cells(signature, 8, MOST_LEVELS))
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = table.columns - DISTANCES;
    match->variant = MOST_LEVELS;
    return NN_FIT_LIKELY;
}

static NnFit match_picodet(const NnSignature *signature, NnMatch *match)
{
    if (!match_levels(signature, match))
        return NN_FIT_NO;
    if (has_paddle_names(signature))
        return NN_FIT_SURE;
    return match->variant == MOST_LEVELS ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

/* NanoDet-Plus, whose outputs are joined, is trained on stretched pictures. */
static void adapt_nanodet(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    nn_settings_suggest(settings, NN_SETTING_RESIZE_MODE,
                        is_joined(match) ? "stretch" : "letterbox");
}

static NnBox box_around_point(const float *distances, float x, float y, int stride)
{
    float reach[4] = {0};
    for (int side = 0; side < 4; side++) {
        float odds[BINS];
        nn_softmax_scores(distances + side * BINS, odds, BINS);
        for (int bin = 0; bin < BINS; bin++)
            reach[side] += odds[bin] * (float) (bin * stride);
    }
    return (NnBox){x - reach[0], y - reach[1], x + reach[2], y + reach[3]};
}

/* A cell's point lies `share` of the stride and `shift` pixels from its corner. */
static void decode_levels(NnDecoder *decoder, float share, float shift)
{
    const int classes = decoder->match.n_classes;
    const bool joined = is_joined(&decoder->match);
    int row = 0;
    for (int level = 0; level < decoder->match.variant; level++) {
        const int stride = 8 << level;
        const float centre = share * stride + shift;
        row = joined ? row : 0;
        for (int y = 0; y < decoder->height; y += stride) {
            for (int x = 0; x < decoder->width; x += stride, row++) {
                const float *scores = nn_row(decoder, joined ? 0 : 2 * level, row);
                if (nn_max(scores, classes) <= decoder->threshold)
                    continue;
                const float *distances =
                    joined ? scores + classes : nn_row(decoder, 2 * level + 1, row);
                const int best = nn_argmax(scores, classes, 1);
                nn_propose(decoder, (NnCandidate){
                                        box_around_point(distances, x + centre, y + centre, stride),
                                        scores[best], best});
            }
        }
    }
}

static void decode_nanodet(NnDecoder *decoder)
{
    if (is_joined(&decoder->match))
        decode_levels(decoder, 0, 0);
    else
        decode_levels(decoder, 0.5f, -0.5f);
}

static void decode_picodet(NnDecoder *decoder)
{
    decode_levels(decoder, 0.5f, 0);
}

const NnFamily nn_family_nanodet = {
    .name = "nanodet",
    .match = match_nanodet,
    .settings =
        {
            NN_NORMALISE("103.53,116.28,123.675", "57.375,57.12,58.395"),
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            NN_THRESHOLDS("0.35", "0.6"),
        },
    .adapt = adapt_nanodet,
    .labels = nn_coco_labels,
    .decode = decode_nanodet,
};

const NnFamily nn_family_picodet = {
    .name = "picodet",
    .match = match_picodet,
    .settings = {NN_PIXELS_IMAGENET, [NN_SETTING_SIZE_MULTIPLE] = "32",
                 NN_THRESHOLDS("0.4", "0.5")},
    .labels = nn_coco_labels,
    .decode = decode_picodet,
};
