/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that choose among boxes. They are evaluated here, once their inputs are constants. */
#include <math.h>

#include "import/tflite/file/flexbuffer.h"
#include "import/tflite/operators/boxes/suppress.h"
#include "import/tflite/operators/operators.h"

#define DEFAULT_PER_CLASS 100

/* An operand that is dequantised as it is read, since few of its rows are ever wanted. */
typedef struct Rows {
    const NnTensor *tensor;
    int64_t width;
    float scale, zero;
} Rows;

static Rows rows_of(TflCall *c, int index)
{
    const TflTensor *t = tfl_input_tensor(c, index);
    const NnTensor *data = tfl_data(c, index);
    if (data && t->scales.count > 1)
        nn_builder_fail(c->b, NN_ERROR_UNSUPPORTED, "input %d must have one scale", index);
    nn_builder_spend_work(c->b, data ? nn_tensor_count(data) : 0);
    return (Rows){data, data && data->shape.rank ? data->shape.dims[data->shape.rank - 1] : 1,
                  tfl_is_quantized(t) ? tfl_scale(c->import->file, t, 0) : 1,
                  (float) tfl_zero(c->import->file, t, 0)};
}

static inline float value_at(const Rows *rows, int64_t row, int64_t column)
{
    const NnTensor *t = rows->tensor;
    const int64_t i = row * rows->width + column;
    const float stored = t->type == NN_FLOAT32 ? ((const float *) t->data)[i]
                         : t->type == NN_UINT8 ? (float) ((const uint8_t *) t->data)[i]
                                               : (float) nn_tensor_real(t, i);
    return (stored - rows->zero) * rows->scale;
}

typedef struct Detector {
    Rows encodings, scores, anchors; /* a box is y, x, height and width */
    float scales[4], threshold;
    int64_t n_anchors, n_classes, background; /* the scores' first columns may be no class's */
    int64_t classes_a_box;
    bool by_class;
    TflSuppression suppression;
} Detector;

static NnBox decode_box(const void *data, int32_t index)
{
    const Detector *d = data;
    float centre[2], half[2];
    for (int k = 0; k < 2; k++) {
        const double size = value_at(&d->anchors, index, 2 + k);
        centre[k] = (float) ((double) value_at(&d->encodings, index, k) / d->scales[k] * size +
                             value_at(&d->anchors, index, k));
        half[k] = (float) (exp((double) value_at(&d->encodings, index, 2 + k) / d->scales[2 + k]) *
                           size / 2);
    }
    return (NnBox){centre[1] - half[1], centre[0] - half[0], centre[1] + half[1],
                   centre[0] + half[0]};
}

static int64_t whole(FlatBuffer *options, const char *key, int otherwise)
{
    return (int64_t) fmin(fmax(flex_number(options, key, otherwise), 0), INT32_MAX);
}

static bool read_detector(TflCall *c, Detector *d)
{
    static const char *const scales[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    FlatBuffer options = {c->fb.data + c->step->custom_options.start,
                          c->step->custom_options.count};
    *d = (Detector){
        .threshold = (float) flex_number(&options, "nms_score_threshold", 0),
        .n_classes = whole(&options, "num_classes", 0),
        .classes_a_box = whole(&options, "max_classes_per_detection", 0),
        .by_class = whole(&options, "use_regular_nms", 0),
        .suppression = {decode_box, d, (float) flex_number(&options, "nms_iou_threshold", 0),
                        whole(&options, "max_detections", 0), INT64_MAX},
    };
    if (d->by_class)
        d->suppression.most_in_group = whole(&options, "detections_per_class", DEFAULT_PER_CLASS);
    bool sound = d->n_classes && d->classes_a_box && d->suppression.overlap > 0;
    for (int k = 0; k < 4; k++)
        sound &= (d->scales[k] = (float) flex_number(&options, scales[k], 0)) > 0;
    if (!sound || options.damaged)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "its options are missing or out of range");

    d->encodings = rows_of(c, 0);
    d->scores = rows_of(c, 1);
    d->anchors = rows_of(c, 2);
    if (nn_builder_error(c->b))
        return false;
    const NnShape *boxes = &d->encodings.tensor->shape, *scores = &d->scores.tensor->shape,
                  *anchors = &d->anchors.tensor->shape;
    d->n_anchors = nn_tensor_count(d->anchors.tensor) / 4;
    d->background = d->scores.width - d->n_classes;
    if (d->anchors.width != 4 || d->encodings.width < 4 || d->background < 0 || d->background > 1 ||
        !nn_shape_equal(boxes, &NN_SHAPE(1, d->n_anchors, d->encodings.width)) ||
        !nn_shape_equal(scores, &NN_SHAPE(1, d->n_anchors, d->scores.width)))
        nn_builder_fail(c->b, NN_ERROR_INVALID,
                        "boxes %s, scores %s and anchors %s do not fit %d classes",
                        NN_SHAPE_TEXT(boxes), NN_SHAPE_TEXT(scores), NN_SHAPE_TEXT(anchors),
                        (int) d->n_classes);
    return !nn_builder_error(c->b);
}

/* An anchor's best class among those that rank below `above`, which may be NULL. */
static TflCandidate best_class(const Detector *d, int32_t anchor, const TflCandidate *above)
{
    TflCandidate best = {-INFINITY, 0, anchor};
    for (int32_t id = 0; id < d->n_classes; id++) {
        const float score = value_at(&d->scores, anchor, d->background + id);
        if (score > best.score &&
            (!above || score < above->score || (score == above->score && id > above->group)))
            best = (TflCandidate){score, id, anchor};
    }
    return best;
}

/* The regular mode offers an anchor once for each class, and the fast one with its best score. */
static int64_t list_candidates(const Detector *d, TflCandidate *list)
{
    int64_t count = 0;
    for (int32_t anchor = 0; anchor < d->n_anchors; anchor++) {
        for (int32_t group = 0; group < (d->by_class ? d->n_classes : 1); group++) {
            const float score = d->by_class ? value_at(&d->scores, anchor, d->background + group)
                                            : best_class(d, anchor, NULL).score;
            if (score >= d->threshold)
                list[count++] = (TflCandidate){score, group, anchor};
        }
    }
    return count;
}

static NnValue post_process(TflCall *c)
{
    NnBuilder *b = c->b;
    Detector d;
    if (!read_detector(c, &d))
        return NN_NONE;
    const int64_t rows = d.suppression.most * d.classes_a_box;
    g_autoptr(NnTensor) list = nn_table_new(
        b, NN_UINT8, &NN_SHAPE(d.n_anchors, d.by_class ? d.n_classes : 1, sizeof(TflCandidate)));
    g_autoptr(NnTensor) boxes = nn_table_new(b, NN_FLOAT32, &NN_SHAPE(1, rows, 4));
    g_autoptr(NnTensor) classes = nn_table_new(b, NN_FLOAT32, &NN_SHAPE(1, rows));
    g_autoptr(NnTensor) scores = nn_table_new(b, NN_FLOAT32, &NN_SHAPE(1, rows));
    if (!scores || !nn_builder_spend_work(b, rows * d.n_classes))
        return NN_NONE;

    TflCandidate *found = list->data;
    const int64_t count = tfl_suppress(b, &d.suppression, found, list_candidates(&d, found));
    for (int64_t i = 0; i < count; i++) {
        const NnBox box = decode_box(&d, found[i].index);
        TflCandidate class = found[i];
        for (int64_t k = 0; k < (d.by_class ? 1 : MIN(d.classes_a_box, d.n_classes)); k++) {
            const int64_t row = d.by_class ? i : i * d.classes_a_box + k;
            class = d.by_class ? class : best_class(&d, class.index, k ? &class : NULL);
            memcpy((float *) boxes->data + 4 * row, (float[]){box.y1, box.x1, box.y2, box.x2},
                   4 * sizeof(float));
            ((float *) classes->data)[row] = (float) class.group;
            ((float *) scores->data)[row] = class.score;
        }
    }
    tfl_set_output(c, 1, nn_constant(b, classes));
    tfl_set_output(c, 2, nn_constant(b, scores));
    tfl_set_output(c, 3, nn_full(b, NN_FLOAT32, &NN_SHAPE(1), (double) count));
    return nn_constant(b, boxes);
}

/* Either pair of corners may come first. */
static NnBox read_box(const void *rows, int32_t index)
{
    float v[4];
    for (int k = 0; k < 4; k++)
        v[k] = value_at(rows, index, k);
    return (NnBox){MIN(v[1], v[3]), MIN(v[0], v[2]), MAX(v[1], v[3]), MAX(v[0], v[2])};
}

static float number_at(TflCall *c, int index)
{
    const NnTensor *number = tfl_data(c, index);
    return number && number->size ? (float) nn_tensor_real(number, 0) : 0;
}

/* The variant is whether it also gives scores. Here an overlap at the threshold is too much. */
static NnValue suppress(TflCall *c)
{
    enum {
        BOXES,
        SCORES,
        MOST,
        OVERLAP,
        THRESHOLD,
        SIGMA
    };
    NnBuilder *b = c->b;
    const Rows boxes = rows_of(c, BOXES), scores = rows_of(c, SCORES);
    const int64_t most = tfl_list_of(c, MOST, 1).at[0];
    const TflSuppression s = {read_box, &boxes, nextafterf(number_at(c, OVERLAP), -1), most, most};
    const float threshold = number_at(c, THRESHOLD);
    if (c->op->variant && number_at(c, SIGMA) != 0)
        return nn_builder_fail(b, NN_ERROR_UNSUPPORTED, "soft suppression is not supported");
    NN_REQUIRE(b,
               scores.tensor && boxes.tensor && scores.tensor->shape.rank == 1 &&
                   nn_shape_equal(&boxes.tensor->shape, &NN_SHAPE(scores.width, 4)),
               "its boxes do not fit its scores");
    g_autoptr(NnTensor) list =
        nn_table_new(b, NN_UINT8, &NN_SHAPE(scores.width, sizeof(TflCandidate)));
    g_autoptr(NnTensor) indices = nn_table_new(b, NN_INT32, &NN_SHAPE(most));
    g_autoptr(NnTensor) kept_scores = nn_table_new(b, NN_FLOAT32, &NN_SHAPE(most));
    NN_CHECK(b);

    TflCandidate *found = list->data;
    int64_t count = 0;
    for (int32_t i = 0; i < scores.width; i++) {
        found[count] = (TflCandidate){value_at(&scores, 0, i), 0, i};
        count += found[count].score > threshold;
    }
    count = tfl_suppress(b, &s, found, count);
    for (int64_t i = 0; i < count; i++) {
        ((int32_t *) indices->data)[i] = found[i].index;
        ((float *) kept_scores->data)[i] = found[i].score;
    }
    if (c->op->variant)
        tfl_set_output(c, 1, nn_constant(b, kept_scores));
    tfl_set_output(c, 1 + c->op->variant, nn_scalar(b, NN_INT32, (double) count));
    return nn_constant(b, indices);
}

const TflOperator tfl_detection_operators[] = {
    {120, "NON_MAX_SUPPRESSION_V4", suppress, 0, false, "In the CPU tail"},
    {121, "NON_MAX_SUPPRESSION_V5", suppress, 0, true, "In the CPU tail; not soft suppression"},
    {TFL_CUSTOM, TFL_DETECTION, post_process, .note = "In the CPU tail; fast and regular"},
    {0},
};
