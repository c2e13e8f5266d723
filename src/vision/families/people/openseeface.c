/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* OpenSeeFace: 66 heat maps, then as many maps of row offsets, and of column offsets. */
#include "vision/families/decoder.h"

#define N_POINTS 66

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnMap map = nn_output_map(signature, 0);
    if (signature->n_outputs != 1 || map.channels != 3 * N_POINTS || map.pixel_step != 1 ||
        map.channel_step > G_MAXINT)
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = 1;
    return map.width == nn_div_up(signature->width, 8) ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static float place(int cell, int cells, float offset, int size)
{
    const float share = CLAMP(offset, 1e-7f, 1 - 1e-7f);
    return (size - 1) * ((float) cell / (cells - 1) + logf(share / (1 - share)) / 16);
}

static void decode(NnDecoder *decoder)
{
    const NnMap map = nn_role_map(decoder, 0);
    const int64_t next = N_POINTS * map.channel_step;
    NnKeypoint found[N_POINTS];
    float sum = 0;
    for (int i = 0; i < N_POINTS; i++) {
        const float *heat = decoder->roles[0].data + i * map.channel_step;
        const int cell = nn_argmax(heat, (int) map.channel_step, 1);
        found[i] = (NnKeypoint){
            .x = place(cell % map.width, map.width, heat[cell + 2 * next], decoder->width),
            .y = place(cell / map.width, map.height, heat[cell + next], decoder->height),
            .score = heat[cell],
        };
        sum += heat[cell];
    }
    NnKeypoint *points = nn_add_landmarks(decoder, sum / N_POINTS, N_POINTS);
    for (int i = 0; points && i < N_POINTS; i++)
        points[i] = found[i];
}

const NnFamily nn_family_openseeface = {
    .name = "openseeface",
    .match = match,
    .settings =
        {
            NN_PIXELS_IMAGENET,
            [NN_SETTING_OBJECT_MARGIN] = "0.125",
            [NN_SETTING_LABELS] = "face",
            [NN_SETTING_THRESHOLD] = "0.4",
        },
    .decode = decode,
    .describes = true,
    .locates = true,
};
