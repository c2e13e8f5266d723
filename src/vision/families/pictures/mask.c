/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Foreground masks: one map of scores or logits. RobustVideoMatting's is among other outputs. */
#include "vision/families/pictures/pictures.h"

/* The size at which RobustVideoMatting's encoder works best. */
#define MATTING_SIZE 512.0

static NnFit match_mask(const NnSignature *signature, NnMatch *match)
{
    const NnMap map = nn_output_map(signature, 0);
    if (map.channels != 1 || !nn_type_is_float(signature->outputs[0].type))
        return NN_FIT_NO;
    match->outputs[0] = 0;

    /* A depth map or a restored picture has the same shape, but no sigmoid. */
    const bool named = nn_mentions(signature->outputs[0].name, "mask|seg|alpha|matte");
    const bool scores = nn_ending(signature, 0) == NN_SCORING_NONE;
    if (signature->settings->channels != 3 || map.width > signature->width || (!named && !scores))
        return NN_FIT_POSSIBLE;
    return named && scores ? NN_FIT_SURE : NN_FIT_LIKELY;
}

static void adapt_mask(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    if (nn_ending(signature, 0) == NN_SCORING_NONE)
        nn_settings_suggest(settings, NN_SETTING_ACTIVATION, "none");
}

static NnFit match_matting(const NnSignature *signature, NnMatch *match)
{
    const int alpha = nn_find_output(signature, "pha");
    if (alpha < 0 || (!signature->model && nn_output_map(signature, alpha).channels != 1))
        return NN_FIT_NO;
    match->outputs[0] = alpha;
    return nn_has_input(signature, "r1i") && nn_has_input(signature, "downsample_ratio")
               ? NN_FIT_SURE
               : NN_FIT_POSSIBLE;
}

static NnTensor *feed_ratio(const NnPort *input, int width, int height)
{
    if (!g_str_equal(input->name, "downsample_ratio"))
        return NULL;
    return nn_feed_new(input, NN_SHAPE(1), (double[]){MIN(1, MATTING_SIZE / MAX(width, height))},
                       1);
}

static void decode(NnDecoder *decoder)
{
    const NnRole *role = &decoder->roles[0];
    const NnScoring activation = decoder->settings->activation;
    const bool logits = activation == NN_SCORING_AUTO
                            ? !nn_are_scores(role->data, role->count, false)
                            : activation != NN_SCORING_NONE;
    const NnMap map = nn_role_map(decoder, 0);
    NnCells cells;
    uint8_t *alpha =
        nn_add_mask(decoder, &decoder->results->mask, &map, decoder->params->picture, 0, &cells);
    for (int64_t y = cells.y; alpha && y < cells.y + cells.height; y++) {
        const float *row = role->data + y * map.width + cells.x;
        if (nn_any_over(row, cells.width, INFINITY))
            nn_doubt_number(decoder);
        for (int x = 0; x < cells.width; x++)
            *alpha++ = nn_alpha(logits ? nn_sigmoid(row[x]) : row[x]);
    }
}

const NnFamily nn_family_mask = {
    .name = "mask",
    .match = match_mask,
    .settings = {NN_PIXELS_UNIT},
    .guesses_normalisation = true,
    .reads_endings = true,
    .adapt = adapt_mask,
    .decode = decode,
    .describes = true,
    .locates = true,
};

const NnFamily nn_family_matting = {
    .name = "matting",
    .match = match_matting,
    .settings = {NN_PIXELS_UNIT, [NN_SETTING_STATE] = "r1o:r1i,r2o:r2i,r3o:r3i,r4o:r4i",
                 [NN_SETTING_ACTIVATION] = "none"},
    .feed = feed_ratio,
    .decode = decode,
    .describes = true,
    .locates = true,
};
