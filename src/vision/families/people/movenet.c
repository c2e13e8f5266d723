/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* MoveNet for one person: 17 rows of y, x and a score, from 0 to 1. */
#include "vision/families/decoder.h"

#define N_POINTS 17

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    match->outputs[0] = nn_find_table(signature, N_POINTS, 3, -1);
    match->n_classes = 1;
    if (signature->n_outputs != 1 || match->outputs[0] < 0)
        return NN_FIT_NO;
    const bool usual =
        signature->outputs[0].shape.rank == 4 && signature->settings->layout == NN_IMAGE_HWC;
    return usual ? NN_FIT_SURE : NN_FIT_LIKELY;
}

static void decode(NnDecoder *decoder)
{
    float sum = 0;
    for (int i = 0; i < N_POINTS; i++)
        sum += nn_row(decoder, 0, i)[2];

    NnKeypoint *points = nn_add_landmarks(decoder, sum / N_POINTS, N_POINTS);
    for (int i = 0; points && i < N_POINTS; i++) {
        const float *v = nn_row(decoder, 0, i);
        points[i] = (NnKeypoint){v[1] * decoder->width, v[0] * decoder->height, 0, v[2]};
    }
}

const NnFamily nn_family_movenet = {
    .name = "movenet",
    .match = match,
    .settings =
        {
            NN_PIXELS_RAW,
            [NN_SETTING_RESIZE_MODE] = "letterbox",
            [NN_SETTING_OBJECT_MARGIN] = "0.1",
            [NN_SETTING_LABELS] = "person",
            [NN_SETTING_SKELETON] = NN_BODY_SKELETON,
            [NN_SETTING_THRESHOLD] = "0.2",
        },
    .decode = decode,
    .describes = true,
    .locates = true,
};
