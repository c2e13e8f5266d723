/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* MediaPipe's face mesh: 468 points, or 478 with the irises, as x, y and z in input pixels, and a
 * logit that says whether there is a face. */
#include <string.h>

#include "vision/families/decoder.h"

enum {
    POINTS,
    PRESENCE
};

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int points = MAX(nn_find_vector(signature, 468 * 3), nn_find_vector(signature, 478 * 3));
    if (points < 0)
        return NN_FIT_NO;
    match->outputs[POINTS] = points;
    match->outputs[PRESENCE] = nn_find_vector(signature, 1);
    match->n_classes = 1;
    return match->outputs[PRESENCE] >= 0 ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

/* The later model, with the irises, takes pixels from 0 to 1. */
static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    if (nn_find_vector(signature, 478 * 3) >= 0) {
        nn_settings_suggest(settings, NN_SETTING_MEAN, "0");
        nn_settings_suggest(settings, NN_SETTING_STD, "255");
    }
}

static void decode(NnDecoder *decoder)
{
    const float *presence = decoder->roles[PRESENCE].data, *v = decoder->roles[POINTS].data;
    const int count = (int) decoder->roles[POINTS].count / 3;
    NnKeypoint *points = nn_add_landmarks(decoder, presence ? nn_sigmoid(*presence) : 1, count);
    if (!points)
        return;
    /* Four values are one move, but the last point has no fourth after it. */
    for (int left = count - 1; left > 0; left--, points++, v += 3) {
        memcpy(points, v, sizeof *points);
        points->score = 1;
    }
    *points = (NnKeypoint){v[0], v[1], v[2], 1};
}

const NnFamily nn_family_facemesh = {
    .name = "facemesh",
    .match = match,
    .settings =
        {
            NN_PIXELS_SIGNED,
            [NN_SETTING_OBJECT_MARGIN] = "0.25",
            [NN_SETTING_OBJECT_SQUARE] = "true",
            [NN_SETTING_OBJECT_ALIGN] = "rotate",
            [NN_SETTING_LABELS] = "face",
            [NN_SETTING_THRESHOLD] = "0.5",
        },
    .adapt = adapt,
    .decode = decode,
    .describes = true,
    .locates = true,
};
