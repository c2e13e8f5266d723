/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* MediaPipe's detectors of faces, palms and bodies: for each anchor, a logit, and a centre box and
 * keypoints as offsets in input pixels. The anchors' grids come joined, or as an output each. */
#include "vision/families/decoder.h"

enum {
    LOGITS,
    OFFSETS,
    PARTS
};
#define MOST_GRIDS 3
#define FACE_POINTS 6
#define PALM_POINTS 7
#define BODY_POINTS 4

/* A variant is one of these: for each grid, its cells along a side, and its anchors in a cell. */
static const struct {
    int side, anchors;
} variants[][MOST_GRIDS] = {
    {{16, 2}, {8, 6}},          {{48, 1}}, {{24, 2}, {12, 6}}, {{32, 2}, {16, 2}, {8, 6}},
    {{28, 2}, {14, 2}, {7, 6}},
};

static int anchors_of(int variant, int grid)
{
    return variants[variant][grid].side * variants[variant][grid].side *
           variants[variant][grid].anchors;
}

static bool match_level(const NnSignature *signature, NnMatch *match, int level, int anchors,
                        int points)
{
    int *outputs = &match->outputs[level * PARTS];
    outputs[LOGITS] = nn_find_table(signature, anchors, 1, -1);
    outputs[OFFSETS] = nn_find_table(signature, anchors, 4 + 2 * points, -1);
    return outputs[LOGITS] >= 0 && outputs[OFFSETS] >= 0;
}

static NnFit match_with(const NnSignature *signature, NnMatch *match, int points)
{
    match->n_classes = 1;
    if (signature->n_outputs == 4)
        return match_level(signature, match, 0, anchors_of(0, 0), points) &&
                       match_level(signature, match, 1, anchors_of(0, 1), points)
                   ? NN_FIT_SURE
                   : NN_FIT_NO;
    for (int v = 0; signature->n_outputs == 2 && v < (int) G_N_ELEMENTS(variants); v++) {
        match->variant = v;
        if (match_level(signature, match, 0, anchors_of(v, 0) + anchors_of(v, 1) + anchors_of(v, 2),
                        points))
            return NN_FIT_SURE;
    }
    return NN_FIT_NO;
}

static NnFit match_face(const NnSignature *signature, NnMatch *match)
{
    return match_with(signature, match, FACE_POINTS);
}

static NnFit match_palm(const NnSignature *signature, NnMatch *match)
{
    return match_with(signature, match, PALM_POINTS);
}

static NnFit match_body(const NnSignature *signature, NnMatch *match)
{
    return match_with(signature, match, BODY_POINTS);
}

static NnKeypoint anchor_of(const NnDecoder *decoder, int level, int row)
{
    const int variant = decoder->match.variant;
    int grid = level;
    for (; row >= anchors_of(variant, grid); grid++)
        row -= anchors_of(variant, grid);
    const int side = variants[variant][grid].side, cell = row / variants[variant][grid].anchors;
    const int x = cell % side, y = cell / side;
    return (NnKeypoint){(x + 0.5f) * decoder->width / side, (y + 0.5f) * decoder->height / side};
}

static void decode(NnDecoder *decoder)
{
    decoder->blends = true;
    for (int level = 0; level < 2; level++) {
        const NnRole *logits = &decoder->roles[level * PARTS + LOGITS];
        for (int i = 0; i < logits->count; i++) {
            const float score = nn_sigmoid(logits->data[i]),
                        *v = nn_row(decoder, level * PARTS + OFFSETS, i);
            if (!nn_may_pass(decoder, score))
                continue;
            const NnKeypoint anchor = anchor_of(decoder, level, i);
            nn_propose(decoder,
                       (NnCandidate){nn_box_around(anchor.x + v[0], anchor.y + v[1], v[2], v[3]),
                                     score, 0, level, i});
        }
    }
}

/* An object is the mean of its best candidate and those that it beat, weighted by their scores. */
static void finish(NnDecoder *decoder, const NnCandidate *best, NnObject *object)
{
    const int count = (decoder->roles[OFFSETS].table.columns - 4) / 2;
    NnKeypoint *points = nn_add_points(decoder, object, count);
    float total = 0;
    for (const NnCandidate *each = best; each; each = nn_next_beaten(decoder, each))
        total += each->score;

    NnBox box = {0};
    for (const NnCandidate *each = best; points && each; each = nn_next_beaten(decoder, each)) {
        const float weight = each->score / total,
                    *v = nn_row(decoder, each->level * PARTS + OFFSETS, each->row) + 4;
        const NnKeypoint anchor = anchor_of(decoder, each->level, each->row);
        const NnBox part = nn_box_scale(each->box, weight, weight);
        box = (NnBox){box.x1 + part.x1, box.y1 + part.y1, box.x2 + part.x2, box.y2 + part.y2};
        for (int i = 0; i < count; i++) {
            points[i].x += weight * (anchor.x + v[2 * i]);
            points[i].y += weight * (anchor.y + v[2 * i + 1]);
        }
    }
    /* A body's own box is its face's. The body fills the circle from its hips to the next point. */
    if (points && count == BODY_POINTS) {
        const float size = 2 * hypotf(points[1].x - points[0].x, points[1].y - points[0].y);
        box = nn_box_around(points[0].x, points[0].y, size, size);
    }
    object->box = nn_box_intersect(box, decoder->params->picture);
}

#define BLAZE(label)                                                       \
    [NN_SETTING_RESIZE_MODE] = "letterbox", [NN_SETTING_LABELS] = (label), \
    NN_THRESHOLDS("0.5", "0.3")

const NnFamily nn_family_blazeface = {
    .name = "blazeface",
    .match = match_face,
    .settings = {NN_PIXELS_SIGNED, BLAZE("face")},
    .decode = decode,
    .finish = finish,
};

const NnFamily nn_family_palm = {
    .name = "palm",
    .match = match_palm,
    .settings = {NN_PIXELS_UNIT, BLAZE("hand")},
    .decode = decode,
    .finish = finish,
};

const NnFamily nn_family_blazepose_detector = {
    .name = "blazepose-detector",
    .match = match_body,
    .settings = {NN_PIXELS_SIGNED, BLAZE("person")},
    .decode = decode,
    .finish = finish,
};
