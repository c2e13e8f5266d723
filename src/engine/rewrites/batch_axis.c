/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/rewrites/batch_axis.h"

int nn_batch_axis(const NnShape *shape, int64_t batch, int64_t stride)
{
    for (int k = 0; stride && nn_shape_count(shape) && k < shape->rank; k++) {
        const int64_t step = nn_shape_stride(shape, k);
        if (stride % step == 0 && shape->dims[k] * step % (stride * batch) == 0)
            return k;
    }
    return -1;
}

/* The result's axis that an operand's becomes, or -1. */
static int follow(const NnNode *node, int operand, int rank, int axis)
{
    const int from_end = axis + node->shape.rank - rank;
    switch (node->op) {
    case NN_OP_POINTWISE:
    case NN_OP_CAST:
        return from_end;
    case NN_OP_VIEW:
        for (int k = 0; k < node->shape.rank; k++) {
            if (node->view.axis[k] == axis)
                return k;
        }
        return -1;
    case NN_OP_GATHER:
        if (operand == 1)
            return node->axis + axis;
        return axis == node->axis ? -1 : axis < node->axis ? axis : from_end;
    case NN_OP_MATMUL:
        return axis == rank - 1 - operand ? -1 : axis;
    case NN_OP_CONCAT:
        return axis;
    default:
        return operand == 0 ? axis : -1;
    }
}

/* As `y = zeros(); y[..., :2] = x` is exported: each picture's updates go to rows of its own. */
static bool fills_in_order(const NnGraph *graph, const NnNode *scatter, int64_t batch,
                           const int64_t *strides)
{
    const NnNode *rows = nn_graph_operand(graph, scatter, 1);
    const int64_t count = nn_shape_count(&rows->shape), height = scatter->shape.dims[0];
    if (rows->op != NN_OP_CONSTANT || !count || count % batch || height % batch ||
        strides[scatter->inputs[2]] != count / batch * scatter->shape.dims[1])
        return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = (int64_t) nn_tensor_real(rows->constant, i);
        if (row < 0 || row >= height || row / (height / batch) != i / (count / batch))
            return false;
    }
    return true;
}

int64_t nn_batch_stride(const NnGraph *graph, const NnNode *node, int64_t batch,
                        const int64_t *strides)
{
    if (node->op == NN_OP_RESHAPE)
        return strides[node->inputs[0]];
    if (node->op == NN_OP_SCATTER && fills_in_order(graph, node, batch, strides))
        return nn_shape_count(&node->shape) / batch;

    int64_t found = 0;
    for (int i = 0; i < node->n_inputs; i++) {
        const NnShape *shape = &nn_graph_operand(graph, node, i)->shape;
        const int64_t stride = strides[node->inputs[i]];
        const int from = nn_batch_axis(shape, batch, stride);
        const int to = from < 0 ? -1 : follow(node, i, shape->rank, from);
        if (to < 0 || node->shape.dims[to] != shape->dims[from])
            continue;
        const int64_t own =
            stride / nn_shape_stride(shape, from) * nn_shape_stride(&node->shape, to);
        if (found && found != own)
            return 0;
        found = own;
    }
    return found;
}
