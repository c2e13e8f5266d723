/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YuNet: for each cell of strides 8, 16 and 32, two scores, a box and five keypoints. */
#include "vision/families/decoder.h"

enum {
    CLASS,
    OBJECTNESS,
    BOX,
    POINTS,
    PARTS
};
#define LEVELS 3
#define N_POINTS 5

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    static const struct {
        const char *name;
        int columns;
    } parts[PARTS] = {{"cls", 1}, {"obj", 1}, {"bbox", 4}, {"kps", 2 * N_POINTS}};

    for (int role = 0; role < LEVELS * PARTS; role++) {
        const int stride = 8 << role / PARTS;
        char name[16];
        g_snprintf(name, sizeof name, "%s_%d", parts[role % PARTS].name, stride);
        match->outputs[role] = nn_find_output(signature, name);
        const NnTable table = nn_output_table(signature, match->outputs[role]);
        if (table.columns != parts[role % PARTS].columns ||
            (table.rows >= 0 && table.rows != nn_cells(signature, stride)))
            return NN_FIT_NO;
    }
    match->n_classes = 1;
    return NN_FIT_SURE;
}

static void decode(NnDecoder *decoder)
{
    for (int level = 0; level < LEVELS; level++) {
        const NnRole *parts = &decoder->roles[level * PARTS];
        const int stride = 8 << level, columns = (int) nn_div_up(decoder->width, stride);
        /* Both end in a sigmoid, so their product passes only where each does. */
        const int rows = parts[CLASS].table.rows;
        for (int i = 0; (i = nn_next_passing(decoder, parts[OBJECTNESS].data, 1, i, rows)) < rows;
             i++) {
            const float score = parts[CLASS].data[i] * parts[OBJECTNESS].data[i];
            const NnBox box = nn_box_in_cell(nn_row(decoder, level * PARTS + BOX, i), i % columns,
                                             i / columns, stride);
            nn_propose(decoder, (NnCandidate){box, score, 0, level, i});
        }
    }
}

static void finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const int stride = 8 << candidate->level, columns = (int) nn_div_up(decoder->width, stride);
    const int x = candidate->row % columns, y = candidate->row / columns;
    const float *v = nn_row(decoder, candidate->level * PARTS + POINTS, candidate->row);
    NnKeypoint *points = nn_add_points(decoder, object, N_POINTS);
    for (int i = 0; points && i < N_POINTS; i++) {
        points[i].x = (v[2 * i] + x) * stride;
        points[i].y = (v[2 * i + 1] + y) * stride;
    }
}

const NnFamily nn_family_yunet = {
    .name = "yunet",
    .match = match,
    .settings =
        {
            NN_PIXELS_RAW,
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_RESIZE_MODE] = "letterbox-top-left",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            [NN_SETTING_LABELS] = "face",
            NN_THRESHOLDS("0.5", "0.3"),
        },
    .decode = decode,
    .finish = finish,
};
