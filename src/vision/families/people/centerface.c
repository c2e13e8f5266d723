/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* CenterFace: maps at stride 4 of scores, log sizes, a centre's offset and five points. Each pair
 * has y first. */
#include "vision/families/decoder.h"

enum {
    HEAT,
    SIZES,
    OFFSETS,
    POINTS,
    PARTS
};
#define STRIDE 4
#define N_POINTS 5

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    static const int channels[PARTS] = {1, 2, 2, 2 * N_POINTS};
    if (signature->n_outputs != PARTS)
        return NN_FIT_NO;
    for (int part = 0; part < PARTS; part++) {
        const NnMap map = nn_output_map(signature, part);
        if (map.channels != channels[part] || map.width != nn_div_up(signature->width, STRIDE) ||
            map.height != nn_div_up(signature->height, STRIDE))
            return NN_FIT_NO;
        match->outputs[part] = part;
    }
    match->n_classes = 1;
    return NN_FIT_SURE;
}

static NnKeypoint pair_at(const NnDecoder *decoder, int role, int cell, int pair)
{
    const NnMap map = nn_role_map(decoder, role);
    const float *v =
        decoder->roles[role].data + cell * map.pixel_step + map.channel_step * 2 * pair;
    return (NnKeypoint){v[map.channel_step], v[0]};
}

static void decode(NnDecoder *decoder)
{
    const int columns = nn_role_map(decoder, HEAT).width;
    for (int cell = 0; cell < decoder->roles[HEAT].count; cell++) {
        const float score = decoder->roles[HEAT].data[cell];
        if (!nn_may_pass(decoder, score))
            continue;
        const int x = cell % columns, y = cell / columns;
        const NnKeypoint size = pair_at(decoder, SIZES, cell, 0),
                         offset = pair_at(decoder, OFFSETS, cell, 0);
        const NnBox box = nn_box_in_cell(
            (float[]){offset.x + 0.5f, offset.y + 0.5f, size.x, size.y}, x, y, STRIDE);
        nn_propose(decoder, (NnCandidate){box, score, .row = cell});
    }
}

static void finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const NnBox box = candidate->box;
    NnKeypoint *points = nn_add_points(decoder, object, N_POINTS);
    for (int i = 0; points && i < N_POINTS; i++) {
        const NnKeypoint share = pair_at(decoder, POINTS, candidate->row, i);
        points[i].x = box.x1 + share.x * (box.x2 - box.x1);
        points[i].y = box.y1 + share.y * (box.y2 - box.y1);
    }
}

const NnFamily nn_family_centerface = {
    .name = "centerface",
    .match = match,
    .settings = {NN_PIXELS_RAW, [NN_SETTING_SIZE_MULTIPLE] = "32", [NN_SETTING_LABELS] = "face",
                 NN_THRESHOLDS("0.35", "0.3")},
    .takes_any_size = true,
    .decode = decode,
    .finish = finish,
};
