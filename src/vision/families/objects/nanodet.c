/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NanoDet and PicoDet, which share a head. For each cell of strides from 8 there are class scores,
 * and for each side of the box a distribution over eight distances, or eleven. */
#include "vision/families/decoder.h"

#define DISTANCES 32
#define MORE_DISTANCES 44
#define COCO_CLASSES 80
#define MOST_LEVELS 4

/* A level's scores are role 2 * level, and its distances the next; or all is joined in role 0. */
static bool is_joined(const NnMatch *match)
{
    return match->outputs[1] < 0;
}

static bool match_levels_with(const NnSignature *signature, NnMatch *match, int width)
{
    const int levels = signature->n_outputs / 2;
    if (signature->n_outputs % 2 || levels < 3 || levels > MOST_LEVELS)
        return false;

    NnMatch found = *match;
    for (int level = 0; level < levels; level++) {
        const int cells = nn_cells(signature, 8 << level);
        const int first = nn_find_table(signature, cells, -1, -1);
        const int second = nn_find_table(signature, cells, -1, first);
        const bool swapped = nn_output_table(signature, second).columns != width;
        const int scores = swapped ? second : first, distances = swapped ? first : second;
        const int classes = nn_output_table(signature, scores).columns;
        if (second < 0 || nn_output_table(signature, distances).columns != width ||
            (level && classes != found.n_classes))
            return false;
        found.n_classes = classes;
        found.outputs[2 * level] = scores;
        found.outputs[2 * level + 1] = distances;
    }
    *match = found;
    match->variant = levels;
    return true;
}

static bool match_levels(const NnSignature *signature, NnMatch *match)
{
    return match_levels_with(signature, match, DISTANCES) ||
           match_levels_with(signature, match, MORE_DISTANCES);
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
    for (int levels = 3; levels <= MOST_LEVELS; levels++)
        match->variant =
            table.rows == nn_pyramid_cells(signature, 8, levels) ? levels : match->variant;
    if (signature->n_outputs != 1 || table.columns <= DISTANCES || !match->variant)
        return NN_FIT_NO;

    /* Only the number of classes tells how many distances follow them. */
    const int n_labels = signature->settings->n_labels;
    const int classes = n_labels ? n_labels : COCO_CLASSES;
    const bool more = table.columns == classes + MORE_DISTANCES;
    match->outputs[0] = 0;
    match->n_classes = table.columns - (more ? MORE_DISTANCES : DISTANCES);
    return match->variant == MOST_LEVELS || nn_has_input(signature, "data") ||
                   match->n_classes == classes
               ? NN_FIT_LIKELY
               : NN_FIT_POSSIBLE;
}

static NnFit match_picodet(const NnSignature *signature, NnMatch *match)
{
    if (!match_levels(signature, match))
        return NN_FIT_NO;
    if (has_paddle_names(signature))
        return NN_FIT_SURE;
    return match->variant == MOST_LEVELS ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

/* NanoDet-Plus, whose four levels are joined, is trained on stretched pictures. */
static bool is_plus(const NnMatch *match)
{
    return is_joined(match) && match->variant == MOST_LEVELS;
}

static void adapt_nanodet(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    nn_settings_suggest(settings, NN_SETTING_RESIZE_MODE, is_plus(match) ? "stretch" : "letterbox");
}

/* A cell's point lies `share` of the stride and `shift` pixels from its corner. */
static void decode_levels(NnDecoder *decoder, float share, float shift)
{
    const int classes = decoder->match.n_classes;
    const bool joined = is_joined(&decoder->match);
    const int bins = (decoder->roles[!joined].table.columns - (joined ? classes : 0)) / 4;
    int row = 0;
    for (int level = 0; level < decoder->match.variant; level++) {
        const int stride = 8 << level;
        const float centre = share * stride + shift;
        row = joined ? row : 0;
        for (int y = 0; y < decoder->height; y += stride) {
            for (int x = 0; x < decoder->width; x += stride, row++) {
                const float *scores = nn_row(decoder, joined ? 0 : 2 * level, row);
                if (!nn_any_over(scores, classes, decoder->threshold))
                    continue;
                const float *distances =
                    joined ? scores + classes : nn_row(decoder, 2 * level + 1, row);
                const int best = nn_best_class(decoder, scores, classes, 1);
                nn_propose(decoder, (NnCandidate){nn_box_from_bins(distances, bins, 1, x + centre,
                                                                   y + centre, stride),
                                                  scores[best], best});
            }
        }
    }
}

static void decode_nanodet(NnDecoder *decoder)
{
    if (is_plus(&decoder->match))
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
