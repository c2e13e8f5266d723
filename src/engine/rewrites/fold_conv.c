/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "engine/rewrites/rewriter.h"
#include "engine/rewrites/rewrites.h"

/* A finite constant that varies only with the channel, as a vector [channels]; or NN_NONE. */
static NnValue per_channel(NnBuilder *b, NnValue value, int64_t channels, bool is_divisor)
{
    const NnTensor *tensor = nn_constant_of(b, value);
    if (!tensor)
        return NN_NONE;
    const int64_t count = nn_tensor_count(tensor);
    const int axis = tensor->shape.rank - 3;
    if (count != 1 && (axis < 0 || tensor->shape.dims[axis] != count))
        return NN_NONE;
    for (int64_t i = 0; i < count; i++) {
        const double x = nn_tensor_real(tensor, i);
        if (!isfinite(x) || (is_divisor && x == 0))
            return NN_NONE;
    }
    return nn_broadcast(b, nn_reshape(b, value, &NN_SHAPE(count)), &NN_SHAPE(channels));
}

/* Folds `conv op constant`, where the convolution is operand `side`. */
static NnValue fold_affine(NnRewriter *rw, NnValue value, const NnNode *node, int side)
{
    NnBuilder *b = rw->b;
    const NnPointwise op = node->pointwise;
    const NnNode *conv = nn_builder_node(b, node->inputs[side]);
    const NnValue old_operand = rw->from->nodes[value]->inputs[side];
    if (conv->op != NN_OP_CONV || rw->uses[old_operand] > 1 ||
        !nn_constant_of(b, conv->inputs[1]) || !nn_shape_equal(&conv->shape, &node->shape) ||
        (side == 1 && (op == NN_SUB || op == NN_DIV)))
        return NN_NONE;

    const int64_t channels = conv->shape.dims[1];
    const NnValue term = per_channel(b, node->inputs[!side], channels, op == NN_DIV);
    if (term == NN_NONE)
        return NN_NONE;

    NnValue weights = conv->inputs[1];
    if (op == NN_MUL || op == NN_DIV)
        weights = nn_binary(b, op, weights, nn_reshape(b, term, &NN_SHAPE(channels, 1, 1, 1)));
    const NnValue bias = conv->n_inputs > 2 ? conv->inputs[2] : nn_scalar(b, conv->type, 0);
    nn_builder_set_name(b, conv->name);
    return nn_conv(b, conv->inputs[0], weights, nn_binary(b, op, bias, term), &conv->conv);
}

/* Moves zero padding of the operand's last two axes into the window. */
static void absorb_padding(NnBuilder *b, NnValue *operand, NnWindow *window)
{
    const NnNode *x = nn_builder_node(b, *operand);
    if (x->op != NN_OP_PAD || x->pad.mode != NN_PAD_CONSTANT)
        return;
    const NnTensor *fill = nn_constant_of(b, x->inputs[1]);
    const NnPad *pad = &x->pad;
    if (!fill || nn_tensor_real(fill, 0) != 0 || pad->before[0] || pad->after[0] ||
        pad->before[1] || pad->after[1])
        return;
    for (int i = 0; i < 2; i++) {
        window->before[i] += (int) pad->before[2 + i];
        window->after[i] += (int) pad->after[2 + i];
    }
    *operand = x->inputs[0];
}

static NnValue fold(NnRewriter *rw, NnValue value, NnNode *node)
{
    if (node->op == NN_OP_CONV)
        absorb_padding(rw->b, &node->inputs[0], &node->conv.window);
    if (node->op == NN_OP_POOL && node->pool.reduction == NN_REDUCE_SUM)
        absorb_padding(rw->b, &node->inputs[0], &node->pool.window);

    const bool affine = nn_node_is(node, NN_ADD) || nn_node_is(node, NN_SUB) ||
                        nn_node_is(node, NN_MUL) || nn_node_is(node, NN_DIV);
    for (int side = 0; affine && side < 2; side++) {
        const NnValue folded = fold_affine(rw, value, node, side);
        if (folded != NN_NONE)
            return folded;
    }
    return nn_builder_add(rw->b, node);
}

NnGraph *nn_rewrite_fold_into_convs(const NnGraph *graph, GError **error)
{
    return nn_rewrite(graph, fold, NULL, error);
}
