/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* TensorFlow's detectors with no post-processing: for each anchor, offsets of y, x, height and
 * width, and a score for each class. */
#include "vision/families/decoder.h"

enum {
    BOXES,
    SCORES
};
enum {
    SSD,
    EFFICIENTDET
};

typedef struct Variant {
    int stride, levels;        /* each is twice as coarse as the last */
    int first_anchors, others; /* in a cell of the finest level, and of the rest */
    int background;            /* whether the first score is no class's */
    float centre_variance, size_variance;
} Variant;

static const Variant variants[] = {
    [SSD] = {16, 6, 3, 6, true, 0.1f, 0.2f},
    [EFFICIENTDET] = {8, 5, 9, 9, false, 1, 1},
};

/* Boxes may be [N,4] or [N,1,4]. */
static bool holds_boxes(const NnPort *output, int64_t rows)
{
    const NnShape *shape = &output->shape;
    const int last = shape->rank - 1;
    if (last < 1 || shape->dims[last] != 4)
        return false;
    NnShape anchors = *shape;
    anchors.rank--;
    return nn_vector(&anchors) == rows;
}

static bool fits(const NnSignature *signature, NnMatch *match, int variant)
{
    const Variant *v = &variants[variant];
    if (signature->n_outputs != 2)
        return false;
    const int64_t rows = (int64_t) v->first_anchors * nn_cells(signature, v->stride) +
                         v->others * nn_pyramid_cells(signature, 2 * v->stride, v->levels - 1);
    /* With four scores only the names tell. TFLite's converter numbers the boxes first. */
    int boxes = MAX(nn_find_output(signature, "box|loc|call:0"), 0);
    boxes ^= !holds_boxes(&signature->outputs[boxes], rows);
    const NnTable scores = nn_output_table(signature, !boxes);
    match->outputs[BOXES] = boxes;
    match->outputs[SCORES] = !boxes;
    match->variant = variant;
    match->n_classes = scores.columns;
    match->unlabelled = v->background;
    return holds_boxes(&signature->outputs[boxes], rows) && scores.rows == rows &&
           scores.columns > v->background;
}

static NnFit match_ssd(const NnSignature *signature, NnMatch *match)
{
    return fits(signature, match, SSD) ? NN_FIT_LIKELY : NN_FIT_NO;
}

/* Its anchors have no usual sizes, so someone must name both. */
static NnFit match_efficientdet(const NnSignature *signature, NnMatch *match)
{
    return fits(signature, match, EFFICIENTDET) ? NN_FIT_POSSIBLE : NN_FIT_NO;
}

/* Sides grow from 0.2 to 0.95 of the input's. The finest level starts with a smaller square, and
 * each of the others ends with one that is halfway to the next. */
static void usual_ssd_size(const NnDecoder *decoder, int level, int index, float size[2])
{
    static const float proportions[] = {1, 2, 1 / 2.f, 3, 1 / 3.f, 1};
    float side = level || index ? 0.2f + 0.15f * (float) level : 0.1f;
    if (index == 5)
        side = sqrtf(side * MIN(side + 0.15f, 1));
    size[0] = side * (float) MIN(decoder->width, decoder->height) * sqrtf(proportions[index]);
    size[1] = size[0] / proportions[index];
}

/* Cells divide the input evenly, even where the stride does not. */
static NnBox box_of(const NnDecoder *decoder, const Variant *v, int row)
{
    const float *offsets = decoder->roles[BOXES].data + 4 * (int64_t) row;
    int level = 0, first = 0, count = v->first_anchors, columns, lines;
    for (;; level++, first += count, count = v->others) {
        columns = (int) nn_div_up(decoder->width, v->stride << level);
        lines = (int) nn_div_up(decoder->height, v->stride << level);
        if (row < columns * lines * count)
            break;
        row -= columns * lines * count;
    }
    float usual[2];
    const float *size = decoder->settings->anchors[first + row % count];
    if (!decoder->settings->n_anchors) {
        usual_ssd_size(decoder, level, row % count, usual);
        size = usual;
    }
    const int x = row / count % columns, y = row / count / columns;
    return nn_box_around(
        (x + 0.5f) * decoder->width / columns + offsets[1] * v->centre_variance * size[0],
        (y + 0.5f) * decoder->height / lines + offsets[0] * v->centre_variance * size[1],
        expf(offsets[3] * v->size_variance) * size[0],
        expf(offsets[2] * v->size_variance) * size[1]);
}

/* Of the first anchors' classes, some are unlikely. */
static bool has_logits(const NnDecoder *decoder)
{
    const NnRole *scores = &decoder->roles[SCORES];
    bool negative = false;
    for (int64_t i = 0; i < MIN(scores->count, 256); i++)
        negative |= scores->data[i] < -0.1f;
    const NnScoring given = decoder->settings->activation;
    return given == NN_SCORING_AUTO ? negative : given == NN_SCORING_SIGMOID;
}

static void decode(NnDecoder *decoder)
{
    const Variant *v = &variants[decoder->match.variant];
    if ((decoder->match.variant != SSD || decoder->settings->n_anchors) &&
        !nn_check_anchors(decoder, v->first_anchors + (v->levels - 1) * v->others))
        return;
    const bool logits = has_logits(decoder);
    const float least = decoder->threshold, bar = logits ? logf(least / (1 - least)) : least;
    const int count = decoder->match.n_classes - v->background;
    for (int i = 0; i < decoder->roles[SCORES].table.rows; i++) {
        const float *scores = nn_row(decoder, SCORES, i) + v->background;
        if (!nn_any_over(scores, count, bar))
            continue;
        const int best = nn_best_class(decoder, scores, count, 1);
        nn_propose(decoder, (NnCandidate){box_of(decoder, v, i),
                                          logits ? nn_sigmoid(scores[best]) : scores[best],
                                          v->background + best});
    }
}

const NnFamily nn_family_ssd_heads = {
    .name = "ssd-heads",
    .match = match_ssd,
    .settings = {NN_PIXELS_SIGNED, NN_THRESHOLDS("0.5", "0.5")},
    .guesses_normalisation = true,
    .labels = nn_coco_labels,
    .decode = decode,
};

const NnFamily nn_family_efficientdet = {
    .name = "efficientdet",
    .match = match_efficientdet,
    .settings = {NN_PIXELS_SIGNED, NN_THRESHOLDS("0.3", "0.3")},
    .guesses_normalisation = true,
    .decode = decode,
};
