/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Nodes that move elements. Most only change strides, or find their operands already in place. */
#include "cpu/fast/lower/lowering.h"
#include "cpu/reference/reference.h"

void nn_lower_view(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray in = nn_stored(l, node->inputs[0]);
    l->values[value].array = nn_array_view(&in, &node->shape, &node->view);
}

void nn_lower_reshape(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray in = nn_stored(l, node->inputs[0]);
    NnArray *out = &l->values[value].array, as_operand;
    if (nn_array_reshape(&in, &node->shape, out))
        return;

    *out = nn_new_typed_array(l, NN_BUFFER_PLANNED, in.place.buffer->type, &node->shape,
                              nn_choose_inner(l, value, NULL, 0));
    if (!nn_array_reshape(out, &in.shape, &as_operand)) {
        *out = nn_array_dense(out->place.buffer, &node->shape, 0);
        as_operand = nn_array_dense(out->place.buffer, &in.shape, 0);
    }
    nn_emit_copy(l, &as_operand, &in);
}

static bool is_same(const NnArray *a, const NnArray *b)
{
    bool same = a->place.buffer == b->place.buffer && a->place.offset == b->place.offset;
    for (int i = 0; i < a->shape.rank; i++)
        same &= a->shape.dims[i] == 1 || a->strides[i] == b->strides[i];
    return same;
}

void nn_lower_concat(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    NnArray parts[NN_MAX_OPERANDS];
    for (int i = 0; i < node->n_inputs; i++)
        parts[i] = nn_copy_source(l, node->inputs[i]);
    const NnArray out = nn_place_result(l, value, nn_choose_inner(l, value, parts, node->n_inputs));

    for (int64_t i = 0, start = 0; i < node->n_inputs; start += parts[i++].shape.dims[node->axis]) {
        const NnArray to = nn_array_slice(&out, node->axis, start, parts[i].shape.dims[node->axis]);
        if (!is_same(&to, &parts[i]))
            nn_emit_copy(l, &to, &parts[i]);
    }
}

static void pad_with_constant(NnLowering *l, NnValue value, const NnArray *in)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray fill = nn_copy_source(l, node->inputs[1]);
    NnArray rest = nn_place_result(l, value, nn_choose_inner(l, value, in, 1));
    for (int axis = 0; axis < node->shape.rank; axis++) {
        const int64_t start = node->pad.before[axis], size = in->shape.dims[axis];
        const NnArray before = nn_array_slice(&rest, axis, 0, start);
        const NnArray after = nn_array_slice(&rest, axis, start + size, node->pad.after[axis]);
        nn_emit_copy(l, &before, &fill);
        nn_emit_copy(l, &after, &fill);
        rest = nn_array_slice(&rest, axis, start, size);
    }
    nn_emit_copy(l, &rest, in);
}

/* Where each position of a padded axis reads from: the same padding of 0, 1, 2 ... */
static NnTensor *pad_positions(const NnNode *node, int axis, int64_t size, GError **error)
{
    g_autoptr(NnTensor) positions = nn_tensor_new(NN_INT32, &NN_SHAPE(size), error);
    if (!positions)
        return NULL;
    for (int32_t i = 0; i < size; i++)
        ((int32_t *) positions->data)[i] = i;
    const NnNode pad = {
        .op = NN_OP_PAD,
        .type = NN_INT32,
        .shape = NN_SHAPE(node->shape.dims[axis]),
        .pad = {node->pad.mode, {node->pad.before[axis]}, {node->pad.after[axis]}},
    };
    return nn_reference_evaluate(&pad, (NnTensor *[]){positions, positions}, error);
}

void nn_lower_pad(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    if (node->pad.mode == NN_PAD_CONSTANT) {
        const NnArray in = nn_stored(l, node->inputs[0]);
        pad_with_constant(l, value, &in);
        return;
    }
    NnArray array = nn_operand(l, node->inputs[0]);
    for (int axis = node->shape.rank - 1; axis >= 0 && !l->error; axis--) {
        if (node->shape.dims[axis] == array.shape.dims[axis])
            continue;
        g_autoptr(NnTensor) taps = pad_positions(node, axis, array.shape.dims[axis], &l->error);
        if (taps)
            array = nn_emit_resample(l, &array, axis, taps, NULL);
    }
    l->values[value].array = array;
}

void nn_lower_gather(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    const NnArray in = nn_operand(l, node->inputs[0]);
    const NnTensor *taps = nn_graph_operand(l->graph, node, 1)->constant;
    const int64_t length = in.shape.dims[node->axis];
    const NnArray lines =
        nn_tensor_count(taps) == 1
            ? nn_array_slice(&in, node->axis, (nn_tensor_integer(taps, 0) + length) % length, 1)
            : nn_emit_resample(l, &in, node->axis, taps, NULL);
    nn_array_reshape(&lines, &node->shape, &l->values[value].array);
}
