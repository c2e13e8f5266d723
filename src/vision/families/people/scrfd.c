/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SCRFD: for each anchor of strides from 8, a score, the distances to its box's sides in cells,
 * and perhaps five points. Three strides have two anchors a cell, and five have one. */
#include "vision/families/decoder.h"

enum {
    SCORE,
    SIDES,
    POINTS,
    PARTS
};
#define N_POINTS 5

static int anchors_for(int levels)
{
    return levels == 3 ? 2 : 1;
}

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    static const int columns[PARTS] = {1, 4, 2 * N_POINTS};
    const int levels = signature->n_outputs % 5 ? 3 : 5, parts = signature->n_outputs / levels;
    if (signature->n_outputs % levels || parts < POINTS || parts > PARTS)
        return NN_FIT_NO;
    for (int level = 0; level < levels; level++) {
        const int rows = anchors_for(levels) * nn_cells(signature, 8 << level);
        for (int part = 0; part < parts; part++) {
            if ((match->outputs[level * PARTS + part] =
                     nn_find_table(signature, rows, columns[part], -1)) < 0)
                return NN_FIT_NO;
        }
    }
    match->variant = levels;
    match->n_classes = 1;
    return NN_FIT_SURE;
}

/* In cells. */
static NnKeypoint anchor_of(const NnDecoder *decoder, int level, int row)
{
    const int cell = row / anchors_for(decoder->match.variant),
              columns = (int) nn_div_up(decoder->width, 8 << level);
    const int x = cell % columns, y = cell / columns;
    return (NnKeypoint){x, y};
}

static void decode(NnDecoder *decoder)
{
    for (int level = 0; level < decoder->match.variant; level++) {
        const NnRole *scores = &decoder->roles[level * PARTS + SCORE];
        for (int i = 0; i < scores->count; i++) {
            if (!nn_may_pass(decoder, scores->data[i]))
                continue;
            const float *v = nn_row(decoder, level * PARTS + SIDES, i);
            const NnKeypoint at = anchor_of(decoder, level, i);
            const NnBox box = {at.x - v[0], at.y - v[1], at.x + v[2], at.y + v[3]};
            nn_propose(decoder, (NnCandidate){nn_box_scale(box, 8 << level, 8 << level),
                                              scores->data[i], 0, level, i});
        }
    }
}

static void finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const int role = candidate->level * PARTS + POINTS, stride = 8 << candidate->level;
    NnKeypoint *points =
        decoder->roles[role].data ? nn_add_points(decoder, object, N_POINTS) : NULL;
    const NnKeypoint at = anchor_of(decoder, candidate->level, candidate->row);
    for (int i = 0; points && i < N_POINTS; i++) {
        const float *v = nn_row(decoder, role, candidate->row) + 2 * i;
        points[i].x = (at.x + v[0]) * stride;
        points[i].y = (at.y + v[1]) * stride;
    }
}

const NnFamily nn_family_scrfd = {
    .name = "scrfd",
    .match = match,
    .settings =
        {
            NN_NORMALISE("127.5", "128"),
            [NN_SETTING_RESIZE_MODE] = "letterbox-top-left",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            [NN_SETTING_LABELS] = "face",
            NN_THRESHOLDS("0.5", "0.4"),
        },
    .takes_any_size = true,
    .decode = decode,
    .finish = finish,
};
