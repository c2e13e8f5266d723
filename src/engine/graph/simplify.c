/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Exact identities that the builder applies, so that later code meets no node that does nothing. */
#include "engine/graph/private.h"

/* Whether a view reads all of its operand in row-major order. */
static bool view_keeps_order(const NnNode *node, const NnShape *from)
{
    int64_t strides[NN_MAX_RANK], from_strides[NN_MAX_RANK];
    nn_shape_strides(&node->shape, strides);
    nn_shape_strides(from, from_strides);
    for (int k = 0; k < node->shape.rank; k++) {
        const int axis = node->view.axis[k];
        if (node->shape.dims[k] > 1 &&
            (axis < 0 || node->view.step[k] * from_strides[axis] != strides[k]))
            return false;
    }
    return nn_shape_count(&node->shape) == nn_shape_count(from);
}

static NnValue simplify_view(NnBuilder *b, const NnNode *node, const NnNode *x)
{
    if (view_keeps_order(node, &x->shape))
        return nn_reshape(b, node->inputs[0], &node->shape);
    if (x->op != NN_OP_VIEW)
        return NN_NONE;

    const NnView *outer = &node->view, *inner = &x->view;
    NnView both = *inner;
    for (int k = 0; k < x->shape.rank; k++) {
        if (inner->axis[k] >= 0)
            both.start[inner->axis[k]] += inner->step[k] * outer->start[k];
    }
    for (int k = 0; k < node->shape.rank; k++) {
        const int middle = outer->axis[k];
        both.axis[k] = middle < 0 ? -1 : inner->axis[middle];
        both.step[k] = middle < 0 ? 0 : inner->step[middle] * outer->step[k];
    }
    return nn_view(b, x->inputs[0], &node->shape, &both);
}

static NnValue simplify_concat(NnBuilder *b, const NnNode *node)
{
    NnValue parts[NN_MAX_OPERANDS];
    int count = 0;
    for (int i = 0; i < node->n_inputs; i++) {
        if (nn_shape_count(nn_shape_of(b, node->inputs[i])) > 0)
            parts[count++] = node->inputs[i];
    }
    if (count == 1)
        return parts[0];
    return count < node->n_inputs ? nn_concat(b, parts, count, node->axis) : NN_NONE;
}

/* A constant scalar index picks a slice. */
static NnValue simplify_gather(NnBuilder *b, const NnNode *node, const NnNode *x)
{
    const NnTensor *indices = nn_constant_of(b, node->inputs[1]);
    if (!indices || indices->shape.rank > 0)
        return NN_NONE;
    const int64_t index = nn_tensor_integer(indices, 0);
    NnView view = {0};
    view.start[node->axis] = index < 0 ? index + x->shape.dims[node->axis] : index;
    for (int k = 0; k < node->shape.rank; k++) {
        view.axis[k] = k + (k >= node->axis);
        view.step[k] = 1;
    }
    return nn_view(b, node->inputs[0], &node->shape, &view);
}

static NnValue simplify_power(NnBuilder *b, const NnNode *node, const NnNode *x)
{
    const NnTensor *exponent = nn_constant_of(b, node->inputs[1]);
    if (exponent && nn_tensor_count(exponent) == 1 && nn_tensor_real(exponent, 0) == 2 &&
        nn_shape_equal(&node->shape, &x->shape))
        return nn_binary(b, NN_MUL, node->inputs[0], node->inputs[0]);
    return NN_NONE;
}

NnValue nn_simplify(NnBuilder *b, const NnNode *node)
{
    const NnValue first = node->inputs[0];
    const NnNode *x = nn_builder_node(b, first);
    const NnValue if_same_shape = nn_shape_equal(&node->shape, &x->shape) ? first : NN_NONE;

    switch (node->op) {
    case NN_OP_POINTWISE:
        return node->pointwise == NN_POW ? simplify_power(b, node, x) : NN_NONE;
    case NN_OP_CAST:
        return node->type == x->type ? first : NN_NONE;
    case NN_OP_RESHAPE:
        return x->op == NN_OP_RESHAPE ? nn_reshape(b, x->inputs[0], &node->shape) : if_same_shape;
    case NN_OP_VIEW:
        return simplify_view(b, node, x);
    case NN_OP_PAD:
        return nn_shape_count(&x->shape) ? if_same_shape
                                         : nn_broadcast(b, node->inputs[1], &node->shape);
    case NN_OP_CONCAT:
        return simplify_concat(b, node);
    case NN_OP_GATHER:
        return simplify_gather(b, node, x);
    case NN_OP_CONV:
        return nn_shape_count(&x->shape)
                   ? NN_NONE
                   : nn_builder_fail(b, NN_ERROR_INVALID, "the input %s has no pixels",
                                     NN_SHAPE_TEXT(&x->shape));
    case NN_OP_REDUCE:
        return if_same_shape;
    case NN_OP_SCATTER:
        return nn_shape_count(nn_shape_of(b, node->inputs[1])) ? NN_NONE : first;
    default:
        return NN_NONE;
    }
}
