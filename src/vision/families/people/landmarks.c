/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* MediaPipe's hand and body: points as x, y and z in input pixels, and the odds that there is one.
 * A body's points also have the logits of being visible and of being in the picture. */
#include <string.h>

#include "vision/families/decoder.h"

enum {
    POINTS,
    PRESENCE,
    HEAT /* a body's, if the export kept it */
};
#define HAND_POINTS 21
#define BODY_POINTS 33
#define BODY_ROWS 39 /* with six points that only serve to follow it */
#define BODY_VALUES (BODY_ROWS * 5)
#define HEAT_REACH 3 /* in cells */

/* Converters shuffle the outputs, but number their names: the points come before those in metres,
 * and the presence before the handedness. */
static int find_first(const NnSignature *signature, int size)
{
    int first = -1;
    for (int i = 0; i < signature->n_outputs; i++) {
        const char *name = signature->outputs[i].name;
        if (nn_vector(&signature->outputs[i].shape) == size &&
            !nn_mentions(name, "world|handed|left|right") &&
            (first < 0 || strcmp(name, signature->outputs[first].name) < 0))
            first = i;
    }
    return first;
}

static NnFit match_with(const NnSignature *signature, NnMatch *match, int values)
{
    match->outputs[POINTS] = find_first(signature, values);
    match->outputs[PRESENCE] = find_first(signature, 1);
    match->n_classes = 1;
    return match->outputs[POINTS] >= 0 && match->outputs[PRESENCE] >= 0 ? NN_FIT_SURE : NN_FIT_NO;
}

static NnFit match_hand(const NnSignature *signature, NnMatch *match)
{
    return match_with(signature, match, HAND_POINTS * 3);
}

static NnFit match_body(const NnSignature *signature, NnMatch *match)
{
    for (int i = 0; i < signature->n_outputs; i++) {
        if (nn_output_map(signature, i).channels == BODY_ROWS)
            match->outputs[HEAT] = i;
    }
    return match_with(signature, match, BODY_VALUES);
}

/* The regressed point is coarse, so it moves to the centre of the heat around it, unless the heat
 * map doubts that the point is there. */
static void refine(const NnDecoder *decoder, int channel, NnKeypoint *point)
{
    const NnMap map = nn_role_map(decoder, HEAT);
    const float *logits = decoder->roles[HEAT].data + channel * map.channel_step;
    const float cell_width = (float) decoder->width / map.width;
    const float cell_height = (float) decoder->height / map.height;
    const float column = point->x / cell_width, row = point->y / cell_height;
    if (!(column >= 0 && column < map.width && row >= 0 && row < map.height))
        return;

    const int left = MAX((int) column - HEAT_REACH, 0), top = MAX((int) row - HEAT_REACH, 0);
    const int right = MIN((int) column + HEAT_REACH, map.width - 1);
    const int bottom = MIN((int) row + HEAT_REACH, map.height - 1);
    float peak = 0, sum = 0, sum_x = 0, sum_y = 0;
    for (int y = top; y <= bottom; y++) {
        for (int x = left; x <= right; x++) {
            const float heat = nn_sigmoid(logits[((int64_t) y * map.width + x) * map.pixel_step]);
            peak = fmaxf(peak, heat);
            sum += heat;
            sum_x += heat * x;
            sum_y += heat * y;
        }
    }
    if (peak >= 0.5f) {
        point->x = sum_x / sum * cell_width;
        point->y = sum_y / sum * cell_height;
    }
}

static void decode(NnDecoder *decoder)
{
    const bool body = decoder->roles[POINTS].count == BODY_VALUES;
    const int count = body ? BODY_POINTS : HAND_POINTS;
    const float *v = decoder->roles[POINTS].data;
    NnKeypoint *points = nn_add_landmarks(decoder, *decoder->roles[PRESENCE].data, count);
    for (int i = 0; points && i < count; i++, v += body ? 5 : 3) {
        points[i] = (NnKeypoint){v[0], v[1], v[2], body ? nn_sigmoid(v[3]) : 1};
        if (decoder->roles[HEAT].data)
            refine(decoder, i, &points[i]);
    }
}

#define LANDMARKS(label, margin, skeleton)                                                         \
    NN_PIXELS_UNIT, [NN_SETTING_RESIZE_MODE] = "letterbox", [NN_SETTING_OBJECT_MARGIN] = (margin), \
                    [NN_SETTING_OBJECT_SQUARE] = "true", [NN_SETTING_OBJECT_ALIGN] = "rotate",     \
                    [NN_SETTING_LABELS] = (label), [NN_SETTING_SKELETON] = (skeleton),             \
                    [NN_SETTING_THRESHOLD] = "0.5"

const NnFamily nn_family_hand = {
    .name = "hand",
    .match = match_hand,
    .settings = {LANDMARKS(
        "hand", "0.25",
        "0-1,1-2,2-3,3-4,0-5,5-6,6-7,7-8,5-9,9-10,10-11,11-12,9-13,13-14,14-15,15-16,"
        "13-17,0-17,17-18,18-19,19-20")},
    .decode = decode,
    .describes = true,
    .locates = true,
};

const NnFamily nn_family_blazepose = {
    .name = "blazepose",
    .match = match_body,
    .settings = {LANDMARKS(
        "person", "0.125",
        "0-2,2-7,0-5,5-8,9-10,11-12,11-13,13-15,15-17,15-19,15-21,17-19,12-14,14-16,"
        "16-18,16-20,16-22,18-20,11-23,12-24,23-24,23-25,25-27,27-29,29-31,27-31,"
        "24-26,26-28,28-30,30-32,28-32")},
    .decode = decode,
    .describes = true,
    .locates = true,
};
