/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* FastestDet: one map at stride 16, of objectness, a centre's offset, a size and class scores. */
#include "vision/families/decoder.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnMap map = nn_output_map(signature, 0);
    if (signature->n_outputs != 1 || map.channels <= 5 || map.pixel_step != 1 ||
        map.width != nn_div_up(signature->width, 16))
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = map.channels - 5;
    /* Its channels are joined from three heads; a segmenter's come from one layer. */
    return nn_ending(signature, 0) == NN_SCORING_AUTO ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void decode(NnDecoder *decoder)
{
    const NnMap map = nn_role_map(decoder, 0);
    const int64_t step = map.channel_step;
    const float *v = decoder->roles[0].data;
    const float least = powf(decoder->threshold, 1 / 0.6f);
    for (int y = 0; y < map.height; y++) {
        for (int x = 0; x < map.width; x++, v++) {
            if (v[0] <= least)
                continue;
            const int best = nn_best_class(decoder, v + 5 * step, decoder->match.n_classes, step);
            const NnBox box = nn_box_around((x + tanhf(v[step])) / map.width,
                                            (y + tanhf(v[2 * step])) / map.height,
                                            nn_sigmoid(v[3 * step]), nn_sigmoid(v[4 * step]));
            nn_propose(decoder,
                       (NnCandidate){nn_in_pixels(decoder, box),
                                     powf(v[0], 0.6f) * powf(v[(5 + best) * step], 0.4f), best});
        }
    }
}

const NnFamily nn_family_fastestdet = {
    .name = "fastestdet",
    .match = match,
    .settings =
        {
            NN_PIXELS_UNIT,
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            NN_THRESHOLDS("0.65", "0.45"),
        },
    .reads_endings = true,
    .labels = nn_coco_labels,
    .decode = decode,
};
