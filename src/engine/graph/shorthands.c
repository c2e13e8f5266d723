/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A function for each primitive, so that lowerings read as formulas. */
#include <inttypes.h>

#include "engine/graph/builder.h"

/* ADD(b, op, (operands), other fields) */
#define LIST(...) __VA_ARGS__
#define ADD(b, kind, operands, ...)                                                     \
    nn_builder_add(b, &(NnNode){.op = NN_OP_##kind,                                     \
                                .n_inputs = G_N_ELEMENTS(((NnValue[]){LIST operands})), \
                                .inputs = {LIST operands},                              \
                                __VA_ARGS__})

NnTensor *nn_table_new(NnBuilder *b, NnType type, const NnShape *shape)
{
    GError *error = NULL;
    NnTensor *tensor = nn_builder_error(b) ? NULL : nn_tensor_new(type, shape, &error);
    if (error)
        nn_builder_take_error(b, error);
    return tensor;
}

NnValue nn_constant_from(NnBuilder *b, NnType type, const NnShape *shape, const void *data)
{
    g_autoptr(NnTensor) tensor = nn_table_new(b, type, shape);
    if (!tensor)
        return NN_NONE;
    nn_convert(type, tensor->data, type, data, nn_tensor_count(tensor));
    return nn_constant(b, tensor);
}

NnValue nn_scalar(NnBuilder *b, NnType type, double value)
{
    g_autoptr(NnTensor) tensor = nn_table_new(b, type, &(NnShape){0});
    if (!tensor)
        return NN_NONE;
    nn_store_real(type, tensor->data, 0, value);
    return nn_constant(b, tensor);
}

NnValue nn_iota(NnBuilder *b, int64_t count, int axis, int rank)
{
    NnShape shape = {.rank = rank};
    for (int i = 0; i < MIN(rank, NN_MAX_RANK); i++)
        shape.dims[i] = i == axis ? count : 1;
    g_autoptr(NnTensor) tensor = nn_table_new(b, NN_INT32, &shape);
    if (!tensor)
        return NN_NONE;
    for (int32_t i = 0; i < nn_tensor_count(tensor); i++)
        ((int32_t *) tensor->data)[i] = i;
    return nn_constant(b, tensor);
}

NnValue nn_unary(NnBuilder *b, NnPointwise op, NnValue x)
{
    return ADD(b, POINTWISE, (x), .pointwise = op);
}

NnValue nn_binary(NnBuilder *b, NnPointwise op, NnValue x, NnValue y)
{
    return ADD(b, POINTWISE, (x, y), .pointwise = op);
}

NnValue nn_ternary(NnBuilder *b, NnPointwise op, NnValue x, NnValue y, NnValue z)
{
    return ADD(b, POINTWISE, (x, y, z), .pointwise = op);
}

NnValue nn_binary_scalar(NnBuilder *b, NnPointwise op, NnValue x, double y)
{
    return nn_binary(b, op, x, nn_scalar(b, nn_type_of(b, x), y));
}

NnValue nn_select(NnBuilder *b, NnValue condition, NnValue yes, NnValue no)
{
    return nn_ternary(b, NN_SELECT, yes, no, condition);
}

NnValue nn_cast(NnBuilder *b, NnValue x, NnType type)
{
    return ADD(b, CAST, (x), .type = type);
}

NnValue nn_reshape(NnBuilder *b, NnValue x, const NnShape *shape)
{
    return ADD(b, RESHAPE, (x), .shape = *shape);
}

NnValue nn_view(NnBuilder *b, NnValue x, const NnShape *shape, const NnView *view)
{
    return ADD(b, VIEW, (x), .shape = *shape, .view = *view);
}

NnValue nn_transpose(NnBuilder *b, NnValue x, const int *order)
{
    const NnShape *from = nn_shape_of(b, x);
    NnShape shape = *from;
    NnView view = {0};
    NnAxes seen = 0;
    for (int k = 0; k < from->rank; k++) {
        if (order[k] < 0 || order[k] >= from->rank || seen & NN_AXIS(order[k]))
            return nn_builder_fail(b, NN_ERROR_INVALID, "the order must name each axis of %s once",
                                   NN_SHAPE_TEXT(from));
        seen |= NN_AXIS(order[k]);
        shape.dims[k] = from->dims[order[k]];
        view.axis[k] = order[k];
        view.step[k] = 1;
    }
    return nn_view(b, x, &shape, &view);
}

NnValue nn_slice(NnBuilder *b, NnValue x, int axis, int64_t start, int64_t count, int64_t step)
{
    NnShape shape = *nn_shape_of(b, x);
    if (axis < 0 || axis >= shape.rank)
        return nn_builder_fail(b, NN_ERROR_INVALID, "shape %s has no axis %d",
                               NN_SHAPE_TEXT(&shape), axis);
    NnView view = {0};
    for (int k = 0; k < shape.rank; k++) {
        view.axis[k] = k;
        view.step[k] = k == axis ? step : 1;
    }
    view.start[axis] = start;
    shape.dims[axis] = count;
    return nn_view(b, x, &shape, &view);
}

NnValue nn_broadcast(NnBuilder *b, NnValue x, const NnShape *shape)
{
    const NnShape *from = nn_shape_of(b, x);
    NnShape both = *shape;
    if (!nn_shape_broadcast(&both, from) || !nn_shape_equal(&both, shape))
        return nn_builder_fail(b, NN_ERROR_INVALID, "%s does not broadcast to %s",
                               NN_SHAPE_TEXT(from), NN_SHAPE_TEXT(shape));
    NnView view = {0};
    for (int k = 0; k < shape->rank; k++) {
        view.axis[k] = k - (shape->rank - from->rank);
        view.step[k] = view.axis[k] >= 0 && from->dims[view.axis[k]] > 1;
    }
    return nn_view(b, x, shape, &view);
}

NnValue nn_pad(NnBuilder *b, NnValue x, const NnPad *pad, NnValue fill)
{
    if (fill == NN_NONE)
        fill = nn_scalar(b, nn_type_of(b, x), 0);
    return ADD(b, PAD, (x, fill), .pad = *pad);
}

NnValue nn_concat(NnBuilder *b, const NnValue *parts, int count, int axis)
{
    /* More parts than a node has operands make a tree. */
    const int share = (int) nn_div_up(count, NN_MAX_OPERANDS);
    NnNode node = {.op = NN_OP_CONCAT, .axis = axis};
    for (int i = 0; i < count; i += share)
        node.inputs[node.n_inputs++] =
            share > 1 ? nn_concat(b, parts + i, MIN(share, count - i), axis) : parts[i];
    return nn_builder_add(b, &node);
}

NnValue nn_gather(NnBuilder *b, NnValue x, NnValue indices, int axis)
{
    return ADD(b, GATHER, (x, indices), .axis = axis);
}

NnValue nn_scatter(NnBuilder *b, NnValue x, NnValue indices, NnValue updates, NnReduction reduction)
{
    return ADD(b, SCATTER, (x, indices, updates), .scatter = reduction);
}

NnValue nn_resample(NnBuilder *b, NnValue x, NnValue taps, NnValue weights, int axis)
{
    return ADD(b, RESAMPLE, (x, taps, weights), .axis = axis);
}

NnValue nn_conv(NnBuilder *b, NnValue x, NnValue weights, NnValue bias, const NnConv *conv)
{
    if (bias == NN_NONE)
        return ADD(b, CONV, (x, weights), .conv = *conv);
    return ADD(b, CONV, (x, weights, bias), .conv = *conv);
}

NnValue nn_matmul(NnBuilder *b, NnValue left, NnValue right)
{
    return ADD(b, MATMUL, (left, right), .name = NULL);
}

NnValue nn_pool(NnBuilder *b, NnValue x, const NnPool *pool)
{
    return ADD(b, POOL, (x), .pool = *pool);
}

NnValue nn_reduce(NnBuilder *b, NnValue x, NnReduction reduction, NnAxes axes)
{
    return ADD(b, REDUCE, (x), .rows = {.axes = axes, .reduction = reduction});
}

NnValue nn_softmax(NnBuilder *b, NnValue x, NnAxes axes)
{
    return ADD(b, SOFTMAX, (x), .rows = {.axes = axes});
}

NnValue nn_normalize(NnBuilder *b, NnValue x, NnAxes axes, float epsilon)
{
    return ADD(b, NORMALIZE, (x), .rows = {.axes = axes, .epsilon = epsilon});
}

NnValue nn_top_k(NnBuilder *b, NnValue x, const NnTopK *top_k)
{
    return ADD(b, TOP_K, (x), .top_k = *top_k);
}
