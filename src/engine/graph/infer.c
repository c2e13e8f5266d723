/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What each primitive accepts, and the type and shape that it gives. Back ends trust this. */
#include <inttypes.h>

#include "engine/graph/node.h"

#define REQUIRE(condition, ...)                                   \
    do {                                                          \
        if (!(condition))                                         \
            return nn_fail(error, NN_ERROR_INVALID, __VA_ARGS__); \
    } while (0)

#define TYPE_NAME(node) (nn_types[(node)->type].name)
#define SHAPE_OF(node) NN_SHAPE_TEXT(&(node)->shape)

/* Steps, pads and windows stay below this, so that index arithmetic fits 32 bits. */
#define MAX_EXTENT (INT64_C(1) << 29)

typedef const NnNode *const *Operands;

static bool check_same_type(const NnNode *a, const NnNode *b, GError **error)
{
    REQUIRE(a->type == b->type, "operands must have one type, but are %s and %s", TYPE_NAME(a),
            TYPE_NAME(b));
    return true;
}

static bool check_float(const NnNode *x, GError **error)
{
    REQUIRE(nn_type_is_float(x->type), "the operand must be floating-point, but is %s",
            TYPE_NAME(x));
    return true;
}

static bool check_axis(const NnNode *x, int axis, GError **error)
{
    REQUIRE(axis >= 0 && axis < x->shape.rank, "shape %s has no axis %d", SHAPE_OF(x), axis);
    return true;
}

/* Constant indices are checked here; others are clamped as they are read. */
static bool check_indices(const NnNode *indices, int64_t lowest, int64_t size, GError **error)
{
    const int64_t count = nn_shape_count(&indices->shape);
    REQUIRE(!nn_type_is_float(indices->type) && indices->type != NN_BOOL,
            "indices must be integers, but are %s", TYPE_NAME(indices));
    REQUIRE(size > 0 || count == 0, "an empty axis cannot be indexed");
    for (int64_t i = 0; indices->op == NN_OP_CONSTANT && i < count; i++) {
        const int64_t index = nn_tensor_integer(indices->constant, i);
        REQUIRE(index >= lowest && index < size, "index %" PRId64 " is outside an axis of %" PRId64,
                index, size);
    }
    return true;
}

static bool infer_pointwise(NnNode *node, Operands in, GError **error)
{
    const NnPointwiseInfo *op = &nn_pointwise_ops[node->pointwise];
    REQUIRE(node->n_inputs == op->arity, "%s takes %d operands", op->name, op->arity);
    REQUIRE(nn_type_is_float(node->type) ? op->real_glsl : op->integer_glsl, "%s does not take %s",
            op->name, TYPE_NAME(node));
    for (int i = 1; i < node->n_inputs; i++) {
        if (node->pointwise == NN_SELECT && i == 2)
            REQUIRE(in[i]->type == NN_BOOL, "a condition must be bool, but is %s",
                    TYPE_NAME(in[i]));
        else if (!check_same_type(in[0], in[i], error))
            return false;
        REQUIRE(nn_shape_broadcast(&node->shape, &in[i]->shape),
                "shapes %s and %s do not broadcast", SHAPE_OF(node), SHAPE_OF(in[i]));
    }
    if (op->gives_bool)
        node->type = NN_BOOL;
    return true;
}

static bool infer_reshape(NnNode *node, Operands in, GError **error)
{
    REQUIRE(nn_shape_count(&node->shape) == nn_shape_count(&in[0]->shape),
            "%s cannot be reshaped to %s", SHAPE_OF(in[0]), SHAPE_OF(node));
    return true;
}

static bool infer_view(NnNode *node, Operands in, GError **error)
{
    NnView *view = &node->view;
    if (nn_shape_count(&node->shape) == 0)
        return true;

    for (int k = 0; k < node->shape.rank; k++) {
        if (view->axis[k] < 0 || view->step[k] == 0 || node->shape.dims[k] == 1) {
            view->axis[k] = -1;
            view->step[k] = 0;
        } else if (!check_axis(in[0], view->axis[k], error)) {
            return false;
        }
        REQUIRE(view->step[k] > -MAX_EXTENT && view->step[k] < MAX_EXTENT,
                "a step of %" PRId64 " is too long", view->step[k]);
    }
    for (int axis = 0; axis < in[0]->shape.rank; axis++) {
        const int64_t size = in[0]->shape.dims[axis];
        int64_t low = CLAMP(view->start[axis], -1, size), high = low;
        for (int k = 0; k < node->shape.rank; k++) {
            if (view->axis[k] == axis)
                *(view->step[k] < 0 ? &low : &high) += view->step[k] * (node->shape.dims[k] - 1);
        }
        REQUIRE(low >= 0 && high < size, "a view reaches outside axis %d of %s", axis,
                SHAPE_OF(in[0]));
    }
    return true;
}

static bool infer_pad(NnNode *node, Operands in, GError **error)
{
    REQUIRE(in[1]->shape.rank == 0, "the padding value must be a scalar, but is %s",
            SHAPE_OF(in[1]));
    for (int i = 0; i < node->shape.rank; i++) {
        const int64_t before = node->pad.before[i], after = node->pad.after[i];
        REQUIRE(MIN(before, after) >= 0 && MAX(before, after) < MAX_EXTENT,
                "padding of %" PRId64 " and %" PRId64 " is out of range", before, after);
        REQUIRE(node->pad.mode == NN_PAD_CONSTANT || node->shape.dims[i] > 0 || before + after == 0,
                "an empty axis has nothing to repeat");
        node->shape.dims[i] += before + after;
    }
    return check_same_type(in[0], in[1], error);
}

static bool infer_concat(NnNode *node, Operands in, GError **error)
{
    if (!check_axis(in[0], node->axis, error))
        return false;
    for (int i = 1; i < node->n_inputs; i++) {
        NnShape expected = in[0]->shape;
        expected.dims[node->axis] = in[i]->shape.dims[node->axis];
        REQUIRE(nn_shape_equal(&expected, &in[i]->shape), "%s and %s cannot be joined on axis %d",
                SHAPE_OF(in[0]), SHAPE_OF(in[i]), node->axis);
        if (!check_same_type(in[0], in[i], error))
            return false;
        node->shape.dims[node->axis] += in[i]->shape.dims[node->axis];
    }
    return true;
}

static bool infer_gather(NnNode *node, Operands in, GError **error)
{
    const NnShape *data = &in[0]->shape, *indices = &in[1]->shape;
    if (!check_axis(in[0], node->axis, error))
        return false;
    REQUIRE(data->rank - 1 + indices->rank <= NN_MAX_RANK,
            "the result's rank is over the fixed limit of %d", NN_MAX_RANK);
    node->shape.rank = node->axis;
    for (int i = 0; i < indices->rank; i++)
        node->shape.dims[node->shape.rank++] = indices->dims[i];
    for (int i = node->axis + 1; i < data->rank; i++)
        node->shape.dims[node->shape.rank++] = data->dims[i];
    return check_indices(in[1], -data->dims[node->axis], data->dims[node->axis], error);
}

static bool infer_resample(NnNode *node, Operands in, GError **error)
{
    if (!check_axis(in[0], node->axis, error) || !check_float(in[0], error) ||
        !check_same_type(in[0], in[2], error))
        return false;
    REQUIRE(in[1]->op == NN_OP_CONSTANT && in[2]->op == NN_OP_CONSTANT && in[1]->type == NN_INT32 &&
                in[1]->shape.rank == 2 && in[1]->shape.dims[1] > 0 &&
                nn_shape_equal(&in[1]->shape, &in[2]->shape),
            "taps and weights must be constant matrices of one shape");
    node->shape.dims[node->axis] = in[1]->shape.dims[0];
    return check_indices(in[1], 0, in[0]->shape.dims[node->axis], error);
}

static bool slide_window(NnNode *node, const NnWindow *w, GError **error)
{
    for (int i = 0; i < 2; i++) {
        const int64_t span = ((int64_t) w->size[i] - 1) * w->dilation[i] + 1;
        const int64_t padded = node->shape.dims[2 + i] + w->before[i] + w->after[i];
        REQUIRE(w->size[i] > 0 && w->stride[i] > 0 && w->dilation[i] > 0,
                "a window's size, stride and dilation must be positive");
        REQUIRE(w->before[i] >= 0 && w->after[i] >= 0 && padded < MAX_EXTENT &&
                    w->stride[i] < MAX_EXTENT,
                "a window's padding or stride is out of range");
        REQUIRE(span <= padded, "a window of %" PRId64 " does not fit a padded input of %" PRId64,
                span, padded);
        node->shape.dims[2 + i] = (padded - span) / w->stride[i] + 1;
    }
    return true;
}

static bool infer_conv(NnNode *node, Operands in, GError **error)
{
    const NnShape *x = &in[0]->shape, *weights = &in[1]->shape;
    const int groups = node->conv.groups;
    if (!check_float(in[0], error) || !check_same_type(in[0], in[1], error))
        return false;
    REQUIRE(x->rank == 4 && weights->rank == 4 && groups > 0 && weights->dims[1] > 0 &&
                x->dims[1] == weights->dims[1] * groups && weights->dims[0] % groups == 0,
            "weights %s in %d groups do not fit an input of %s", SHAPE_OF(in[1]), groups,
            SHAPE_OF(in[0]));
    if (node->n_inputs > 2) {
        REQUIRE(nn_shape_equal(&in[2]->shape, &NN_SHAPE(weights->dims[0])),
                "bias %s does not fit weights %s", SHAPE_OF(in[2]), SHAPE_OF(in[1]));
        if (!check_same_type(in[0], in[2], error))
            return false;
    }
    node->conv.window.size[0] = (int) weights->dims[2];
    node->conv.window.size[1] = (int) weights->dims[3];
    node->shape.dims[1] = weights->dims[0];
    return slide_window(node, &node->conv.window, error);
}

static bool infer_matmul(NnNode *node, Operands in, GError **error)
{
    NnShape left = in[0]->shape, right = in[1]->shape;
    const int rank = left.rank;
    const bool fits =
        rank >= 2 && right.rank == rank && left.dims[rank - 1] == right.dims[rank - 2];
    if (fits)
        left.dims[rank - 1] = right.dims[rank - 2] = 1;
    REQUIRE(fits && nn_shape_broadcast(&left, &right), "matrices %s and %s cannot be multiplied",
            SHAPE_OF(in[0]), SHAPE_OF(in[1]));
    REQUIRE(node->type != NN_BOOL, "matrices of bool cannot be multiplied");
    node->shape = left;
    return check_same_type(in[0], in[1], error);
}

static bool infer_pool(NnNode *node, Operands in, GError **error)
{
    REQUIRE(node->shape.rank == 4, "pooling takes rank 4, but the input is %s", SHAPE_OF(in[0]));
    REQUIRE(node->pool.reduction == NN_REDUCE_SUM || node->pool.reduction == NN_REDUCE_MAX,
            "pooling takes the sum or the maximum");
    return check_float(in[0], error) && slide_window(node, &node->pool.window, error);
}

static bool infer_rows(NnNode *node, Operands in, GError **error)
{
    REQUIRE(node->rows.axes < NN_AXIS(node->shape.rank), "shape %s lacks an axis to reduce",
            SHAPE_OF(in[0]));
    if (node->op != NN_OP_REDUCE)
        return check_float(in[0], error);
    REQUIRE(node->rows.reduction != NN_REDUCE_REPLACE, "only a scatter replaces");
    for (int i = 0; i < node->shape.rank; i++) {
        if (node->rows.axes & NN_AXIS(i))
            node->shape.dims[i] = 1;
    }
    return true;
}

static bool infer_top_k(NnNode *node, Operands in, GError **error)
{
    const NnTopK *top = &node->top_k;
    if (!check_axis(in[0], top->axis, error))
        return false;
    REQUIRE(top->k >= 0 && top->k <= node->shape.dims[top->axis],
            "axis %d of %s has no %" PRId64 " elements to pick", top->axis, SHAPE_OF(in[0]),
            top->k);
    node->shape.dims[top->axis] = top->k;
    node->type = NN_INT32;
    return true;
}

static bool infer_scatter(NnNode *node, Operands in, GError **error)
{
    const NnShape *data = &in[0]->shape, *indices = &in[1]->shape;
    REQUIRE(data->rank == 2 && indices->rank == 1 &&
                nn_shape_equal(&in[2]->shape, &NN_SHAPE(indices->dims[0], data->dims[1])),
            "updates %s at indices %s do not fit %s", SHAPE_OF(in[2]), SHAPE_OF(in[1]),
            SHAPE_OF(in[0]));
    return check_same_type(in[0], in[2], error) &&
           check_indices(in[1], -data->dims[0], data->dims[0], error);
}

static const struct {
    int min_inputs, max_inputs;
    bool (*infer)(NnNode *node, Operands in, GError **error);
} rules[NN_OP_COUNT] = {
    [NN_OP_POINTWISE] = {1, 3, infer_pointwise},
    [NN_OP_CAST] = {1, 1, NULL},
    [NN_OP_RESHAPE] = {1, 1, infer_reshape},
    [NN_OP_VIEW] = {1, 1, infer_view},
    [NN_OP_PAD] = {2, 2, infer_pad},
    [NN_OP_CONCAT] = {1, NN_MAX_OPERANDS, infer_concat},
    [NN_OP_GATHER] = {2, 2, infer_gather},
    [NN_OP_RESAMPLE] = {3, 3, infer_resample},
    [NN_OP_CONV] = {2, 3, infer_conv},
    [NN_OP_MATMUL] = {2, 2, infer_matmul},
    [NN_OP_POOL] = {1, 1, infer_pool},
    [NN_OP_REDUCE] = {1, 1, infer_rows},
    [NN_OP_SOFTMAX] = {1, 1, infer_rows},
    [NN_OP_NORMALIZE] = {1, 1, infer_rows},
    [NN_OP_TOP_K] = {1, 1, infer_top_k},
    [NN_OP_SCATTER] = {3, 3, infer_scatter},
};

bool nn_node_infer(NnNode *node, Operands inputs, GError **error)
{
    REQUIRE(node->n_inputs >= rules[node->op].min_inputs &&
                node->n_inputs <= rules[node->op].max_inputs,
            "%s does not take %d operands", nn_node_kind(node), node->n_inputs);
    if (node->n_inputs > 0 && node->op != NN_OP_CAST)
        node->type = inputs[0]->type;
    if (node->n_inputs > 0 && node->op != NN_OP_RESHAPE && node->op != NN_OP_VIEW)
        node->shape = inputs[0]->shape;

    size_t size;
    return nn_tensor_measure(node->type, &node->shape, &size, error) &&
           (!rules[node->op].infer || rules[node->op].infer(node, inputs, error)) &&
           nn_tensor_measure(node->type, &node->shape, &size, error);
}
