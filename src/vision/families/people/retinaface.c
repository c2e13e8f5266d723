/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RetinaFace and its light kin: for each prior, offsets of a box, the scores of background and
 * object, and offsets of a face's five points or a plate's four corners. */
#include "vision/families/decoder.h"

enum {
    BOXES,
    SCORES,
    POINTS
};
#define MOST_LEVELS 4
#define FACE_POINTS 5
#define PLATE_POINTS 4
#define CENTRE_VARIANCE 0.1f
#define SIZE_VARIANCE 0.2f

/* A variant is one of these: the priors in a cell of each stride from 8, and their usual sizes. */
static const struct {
    int priors[MOST_LEVELS], count;
    const char *faces, *plates;
} variants[] = {
    {{2, 2, 2},
     6,
     "16,16,32,32,64,64,128,128,256,256,512,512",
     "24,24,48,48,96,96,192,192,384,384,768,768"},
    {{3, 2, 2, 3}, 10, "10,10,16,16,24,24,32,32,48,48,64,64,96,96,128,128,192,192,256,256"},
};

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    match->n_classes = 1;
    for (size_t v = 0; signature->n_outputs == 3 && v < G_N_ELEMENTS(variants); v++) {
        int64_t count = 0;
        for (int level = 0; level < MOST_LEVELS; level++)
            count += (int64_t) variants[v].priors[level] * nn_cells(signature, 8 << level);
        const int rows = (int) MIN(count, G_MAXINT);
        match->variant = (int) v;
        match->outputs[BOXES] = nn_find_table(signature, rows, 4, -1);
        match->outputs[SCORES] = nn_find_table(signature, rows, 2, -1);
        match->outputs[POINTS] = MAX(nn_find_table(signature, rows, 2 * FACE_POINTS, -1),
                                     nn_find_table(signature, rows, 2 * PLATE_POINTS, -1));
        if (MIN(match->outputs[BOXES], MIN(match->outputs[SCORES], match->outputs[POINTS])) >= 0)
            return NN_FIT_LIKELY;
    }
    return NN_FIT_NO;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const bool plates =
        nn_output_table(signature, match->outputs[POINTS]).columns == 2 * PLATE_POINTS;
    const char *own = plates ? variants[match->variant].plates : NULL;
    nn_settings_suggest(settings, NN_SETTING_ANCHORS, own ? own : variants[match->variant].faces);
    nn_settings_suggest(settings, NN_SETTING_LABELS, plates ? "plate" : "face");
}

typedef struct Prior {
    float x, y, width, height;
} Prior;

static Prior prior_of(const NnDecoder *decoder, int64_t row)
{
    const int *priors = variants[decoder->match.variant].priors;
    for (int level = 0, first = 0;; first += priors[level++]) {
        const int stride = 8 << level;
        const int64_t columns = nn_div_up(decoder->width, stride), cell = row / priors[level];
        const int64_t x = cell % columns, y = cell / columns,
                      lines = nn_div_up(decoder->height, stride);
        const float *size = decoder->settings->anchors[first + row % priors[level]];
        if (y < lines)
            return (Prior){((float) x + 0.5f) * stride, ((float) y + 0.5f) * stride, size[0],
                           size[1]};
        row -= columns * lines * priors[level];
    }
}

static NnKeypoint point_from(Prior prior, const float offsets[2])
{
    return (NnKeypoint){prior.x + offsets[0] * CENTRE_VARIANCE * prior.width,
                        prior.y + offsets[1] * CENTRE_VARIANCE * prior.height, 0, 1};
}

static void decode(NnDecoder *decoder)
{
    if (!nn_check_anchors(decoder, variants[decoder->match.variant].count))
        return;
    /* An export in the training phase has no softmax. */
    const float *first = nn_row(decoder, SCORES, 0);
    const bool logits = MIN(first[0], first[1]) < -0.02f || fabsf(first[0] + first[1] - 1) > 0.05f;
    for (int i = 0; i < decoder->roles[BOXES].table.rows; i++) {
        const float *pair = nn_row(decoder, SCORES, i), *v = nn_row(decoder, BOXES, i);
        const float score = logits ? nn_sigmoid(pair[1] - pair[0]) : pair[1];
        if (!nn_may_pass(decoder, score))
            continue;
        const Prior prior = prior_of(decoder, i);
        const NnKeypoint centre = point_from(prior, v);
        const NnBox box =
            nn_box_around(centre.x, centre.y, prior.width * expf(v[2] * SIZE_VARIANCE),
                          prior.height * expf(v[3] * SIZE_VARIANCE));
        nn_propose(decoder, (NnCandidate){box, score, .row = i});
    }
}

static void finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const Prior prior = prior_of(decoder, candidate->row);
    NnKeypoint *points = nn_add_points(decoder, object, decoder->roles[POINTS].table.columns / 2);
    for (int i = 0; i < object->n_points; i++)
        points[i] = point_from(prior, nn_row(decoder, POINTS, candidate->row) + 2 * i);
    if (object->n_points == PLATE_POINTS)
        nn_take_points_for_corners(object);
}

const NnFamily nn_family_retinaface = {
    .name = "retinaface",
    .match = match,
    .settings =
        {
            NN_NORMALISE("104,117,123", "1"),
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_RESIZE_MODE] = "letterbox",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            NN_THRESHOLDS("0.6", "0.4"),
        },
    .adapt = adapt,
    .decode = decode,
    .finish = finish,
};
