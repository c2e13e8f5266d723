/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The values that stand in for a model's last layers. They are the same at every load. */
#include "vision/evidence/head.h"

#define SPARSE_SCORES 96.0
#define TOP_PART 12
#define SILENT 1e-4f

typedef struct Maker {
    const NnShape *shape;
    float *data;
    uint32_t seed;
    NnTrial trial;
    NnVariant variant;
    double share;        /* of the scores that fire */
    int64_t top, period; /* only so many of each so many elements may */
} Maker;

/* From `low` to `high`, by a hash of the element and of what the number is for. */
static inline float draw(const Maker *maker, int64_t element, uint32_t use, float low, float high)
{
    uint32_t x = (uint32_t) element * 4 + use + maker->seed;
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return low + (high - low) * (float) ((x ^ x >> 16) >> 8) / (1 << 24);
}

static inline float firing(const Maker *maker, int64_t element)
{
    return draw(maker, element, 0, 0.90f, 0.94f);
}

static inline bool fires(const Maker *maker, int64_t element, double share)
{
    return draw(maker, element, 1, 0, 1) < (float) share &&
           (maker->variant != NN_VARIANT_TOP || element % maker->period < maker->top);
}

/* A map's lines are the first of its two longest axes. A list of anchors is one long axis, in which
 * each of three anchors may have the whole finest map in turn. */
static void find_top(Maker *maker)
{
    const int64_t *dims = maker->shape->dims;
    int axis = 0;
    if (maker->shape->rank > 3) {
        for (int i = 1; i < maker->shape->rank - 1; i++)
            axis = MIN(dims[i], dims[i + 1]) >= MIN(dims[axis], dims[axis + 1]) ? i : axis;
        axis = maker->shape->rank == 5 ? 2 : axis;
    } else {
        for (int i = 1; i < maker->shape->rank; i++)
            axis = dims[i] > dims[axis] ? i : axis;
    }
    maker->period = nn_shape_product(maker->shape, ~0u << axis);
    maker->top =
        maker->shape->rank ? maker->period / dims[axis] * nn_div_up(dims[axis], TOP_PART) : 1;
    maker->share *= TOP_PART;
}

static int softmax_axis(const NnNode *node)
{
    return MAX(g_bit_nth_msf(node->rows.axes, -1), 0);
}

int nn_sides_axis(const NnNode *node)
{
    if (node->op != NN_OP_SOFTMAX)
        return -1;
    const int bins = softmax_axis(node);
    for (int axis = node->shape.rank; axis-- > 1;) {
        if (axis != bins && node->shape.dims[axis] == 4 && node->shape.dims[bins] >= 6)
            return axis;
    }
    return -1;
}

bool nn_is_query_box(const NnNode *node)
{
    return nn_node_is(node, NN_SIGMOID) && node->shape.rank > 1 &&
           node->shape.dims[node->shape.rank - 1] == 4;
}

/* Each row has one winner. Among distances that is a near one, and further up and down. */
static void make_softmax(const Maker *maker, const NnNode *node)
{
    int64_t strides[NN_MAX_RANK];
    nn_shape_strides(maker->shape, strides);
    const int axis = softmax_axis(node), sides = nn_sides_axis(node);
    const int64_t size = maker->shape->dims[axis], step = strides[axis];
    const int64_t rows = nn_shape_count(maker->shape) / size;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first = row / step * step * size + row % step;
        int64_t winner = row % size;
        if (sides >= 0)
            winner = (draw(maker, row, 1, 0, 1) < 0.5f) + first / strides[sides] % 2 +
                     (maker->variant == NN_VARIANT_GROWN ? 2 : 0);
        else if (!fires(maker, first, maker->share * (double) size))
            winner = 0;
        const float score = firing(maker, row);
        const bool idle =
            sides < 0 && !winner && (maker->share < 1 || maker->variant == NN_VARIANT_TOP);
        maker->data[first + (winner + 1) % size * step] = idle ? SILENT : 1 - score;
        maker->data[first + winner * step] = idle ? 1 - SILENT : score;
    }
}

static void make_queries(const Maker *maker, int64_t count)
{
    static const float ranges[4][2] = {
        {0.05f, 0.95f}, {0.05f, 0.95f}, {0.02f, 0.04f}, {0.06f, 0.09f}};
    for (int64_t i = 0; i < count; i++)
        maker->data[i] = draw(maker, i, 0, ranges[i % 4][0], ranges[i % 4][1]) +
                         (maker->variant == NN_VARIANT_GROWN && i % 4 >= 2 ? 0.05f : 0);
}

NnTensor *nn_trial_values(const NnNode *node, NnValue value, NnTrial trial, NnVariant variant,
                          int64_t n_scores)
{
    NnTensor *tensor = nn_tensor_new(NN_FLOAT32, &node->shape, NULL);
    const int64_t count = tensor ? nn_tensor_count(tensor) : 0;
    if (!count)
        return tensor;
    const double share = trial == NN_TRIAL_EMPTY    ? 0
                         : trial == NN_TRIAL_SPARSE ? SPARSE_SCORES / (double) MAX(n_scores, 1)
                                                    : 1;
    Maker maker = {&node->shape, tensor->data, value * 0x9e3779b9u, trial, variant, share};
    if (variant == NN_VARIANT_TOP)
        find_top(&maker);

    if (node->op == NN_OP_SOFTMAX && node->shape.rank) {
        make_softmax(&maker, node);
    } else if (trial == NN_TRIAL_QUERIES && nn_is_query_box(node)) {
        make_queries(&maker, count);
    } else if (nn_node_is(node, NN_SIGMOID)) {
        for (int64_t i = 0; i < count; i++)
            maker.data[i] = fires(&maker, i, maker.share) ? firing(&maker, i) : SILENT;
    } else {
        for (int64_t i = 0; i < count; i++)
            maker.data[i] = draw(&maker, i, 0, NN_RAW_LOW, NN_RAW_HIGH);
    }
    return tensor;
}
