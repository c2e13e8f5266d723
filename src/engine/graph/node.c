/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/graph/node.h"

#include <math.h>

const char *nn_node_kind(const NnNode *node)
{
    static const char *const names[NN_OP_COUNT] = {
        [NN_OP_INPUT] = "input",     [NN_OP_CONSTANT] = "constant", [NN_OP_CAST] = "cast",
        [NN_OP_RESHAPE] = "reshape", [NN_OP_VIEW] = "view",         [NN_OP_PAD] = "pad",
        [NN_OP_CONCAT] = "concat",   [NN_OP_GATHER] = "gather",     [NN_OP_RESAMPLE] = "resample",
        [NN_OP_CONV] = "conv",       [NN_OP_MATMUL] = "matmul",     [NN_OP_POOL] = "pool",
        [NN_OP_REDUCE] = "reduce",   [NN_OP_SOFTMAX] = "softmax",   [NN_OP_NORMALIZE] = "normalize",
        [NN_OP_TOP_K] = "top-k",     [NN_OP_SCATTER] = "scatter",
    };
    return node->op == NN_OP_POINTWISE ? nn_pointwise_ops[node->pointwise].name : names[node->op];
}

double nn_node_flops(const NnNode *node, const NnNode *const *inputs)
{
    const double count = (double) nn_shape_count(&node->shape);
    switch (node->op) {
    case NN_OP_POINTWISE:
        return count;
    case NN_OP_RESAMPLE:
        return 2 * count * (double) inputs[1]->shape.dims[1];
    case NN_OP_CONV:
        return 2 * count * (double) nn_shape_product(&inputs[1]->shape, NN_AXES(1, 4));
    case NN_OP_MATMUL:
        return 2 * count * (double) inputs[0]->shape.dims[node->shape.rank - 1];
    case NN_OP_POOL:
        return count * node->pool.window.size[0] * node->pool.window.size[1];
    case NN_OP_REDUCE:
    case NN_OP_TOP_K:
        return (double) nn_shape_count(&inputs[0]->shape);
    case NN_OP_SCATTER:
        return (double) nn_shape_count(&inputs[2]->shape);
    case NN_OP_SOFTMAX:
    case NN_OP_NORMALIZE:
        return 4 * count;
    default:
        return 0;
    }
}

NnPointwise nn_reduction_op(NnReduction reduction)
{
    static const NnPointwise ops[] = {
        [NN_REDUCE_SUM] = NN_ADD,
        [NN_REDUCE_PRODUCT] = NN_MUL,
        [NN_REDUCE_MAX] = NN_MAX,
        [NN_REDUCE_MIN] = NN_MIN,
    };
    return ops[reduction];
}

void nn_reduction_store_identity(NnReduction reduction, NnType type, void *data, int64_t index)
{
    /* Infinities saturate to an integer type's own extremes. */
    static const double identities[] = {
        [NN_REDUCE_SUM] = 0,
        [NN_REDUCE_PRODUCT] = 1,
        [NN_REDUCE_MAX] = -INFINITY,
        [NN_REDUCE_MIN] = INFINITY,
    };
    const bool is_false = type == NN_BOOL && reduction == NN_REDUCE_MAX;
    nn_store_real(type, data, index, is_false ? 0 : identities[reduction]);
}
