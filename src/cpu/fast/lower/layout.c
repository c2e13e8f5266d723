/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses each value's order of axes and its place, so that few copies are needed. Any choice is
 * correct, because a kernel that finds the wrong order has its operand copied. */
#include <string.h>

#include "cpu/fast/lower/lowering.h"

#define MAX_NESTED_CONCATS 4

/* The axis of `to` that has the same row-major stride as `axis` of `from`. */
static int matching_axis(const NnShape *from, int axis, const NnShape *to)
{
    const int64_t stride = nn_shape_stride(from, axis);
    for (int i = 0; i < to->rank; i++) {
        if (nn_shape_stride(to, i) == stride)
            return i;
    }
    return -1;
}

static int wish_for_operand(const NnNode *node, int wish, const NnNode *operand)
{
    if (node->op == NN_OP_CONV || node->op == NN_OP_POOL)
        return operand->shape.rank > 1 ? 1 : -1;
    if (node->op == NN_OP_MATMUL)
        return operand->shape.rank - 1;
    if (wish < 0)
        return -1;
    switch (node->op) {
    case NN_OP_VIEW:
        return node->view.axis[wish];
    case NN_OP_RESHAPE:
        return matching_axis(&node->shape, wish, &operand->shape);
    case NN_OP_RESAMPLE:
        return wish == node->axis || operand->shape.rank != node->shape.rank ? -1 : wish;
    case NN_OP_GATHER: /* the indices of a lookup */
        return nn_type_is_byte(operand->type) && nn_shape_equal(&operand->shape, &node->shape)
                   ? wish
                   : -1;
    case NN_OP_POINTWISE:
    case NN_OP_CAST:
    case NN_OP_PAD:
    case NN_OP_CONCAT:
        return operand->shape.rank == node->shape.rank ? wish : -1;
    default:
        return -1;
    }
}

/* Whether a node puts an axis before its operand's, as for a concat that stacks them. */
static bool adds_first_axis(const NnGraph *graph, const NnNode *node)
{
    if (node->op != NN_OP_RESHAPE)
        return false;
    const NnShape *from = &nn_graph_operand(graph, node, 0)->shape;
    return node->shape.rank == from->rank + 1 &&
           memcmp(node->shape.dims + 1, from->dims, from->rank * sizeof(from->dims[0])) == 0;
}

void nn_find_wishes(NnLowering *l)
{
    const NnGraph *graph = l->graph;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        l->values[v].wish = -1;
        l->values[v].concat = NN_NONE;
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnShape *shape = &graph->nodes[graph->outputs[i].value]->shape;
        l->values[graph->outputs[i].value].wish = matching_axis(shape, shape->rank - 1, shape);
    }
    for (NnValue v = graph->n_nodes - 1; v >= 0; v--) {
        const NnNode *node = graph->nodes[v];
        for (int i = 0; i < node->n_inputs; i++) {
            NnLoweredValue *operand = &l->values[node->inputs[i]];
            const int wish =
                wish_for_operand(node, l->values[v].wish, nn_graph_operand(graph, node, i));
            if (wish >= 0 && (operand->wish < 0 || nn_op_is_heavy(node->op)))
                operand->wish = wish;
            if (node->op == NN_OP_CONCAT ||
                (l->values[v].concat != NN_NONE && adds_first_axis(graph, node)))
                operand->concat = v;
        }
    }
}

NnAxes nn_choose_inner(NnLowering *l, NnValue value, const NnArray *operands, int count)
{
    if (l->values[value].wish >= 0)
        return NN_AXIS(l->values[value].wish);
    const NnArray *largest = NULL;
    for (const NnArray *array = operands; array < operands + count; array++) {
        if (array->shape.rank == l->graph->nodes[value]->shape.rank &&
            (!largest || nn_shape_count(&array->shape) > nn_shape_count(&largest->shape)))
            largest = array;
    }
    return largest ? nn_array_inner(largest) : 0;
}

static bool has_adjacent(const NnArray *array, int axis)
{
    return array->shape.dims[axis] == 1 || array->strides[axis] == 1;
}

bool nn_find_row_stride(const NnArray *array, int columns, int64_t *stride)
{
    NnWalk walk;
    nn_walk_rows(&walk, array, 1, columns);
    *stride = walk.axes[1].strides[0];
    return walk.rank <= 2;
}

static bool has_even_rows(const NnArray *array, int inner)
{
    int64_t stride;
    return has_adjacent(array, inner) && nn_find_row_stride(array, inner, &stride);
}

static NnArray place(NnLowering *l, NnValue value, NnAxes inner, int depth)
{
    NnLoweredValue *lowered = &l->values[value];
    const NnShape *shape = &l->graph->nodes[value]->shape;
    if (lowered->array.place.buffer)
        return nn_stored(l, value);

    if (lowered->concat != NN_NONE && inner && depth < MAX_NESTED_CONCATS) {
        const NnNode *concat = l->graph->nodes[lowered->concat];
        if (concat->op == NN_OP_RESHAPE) {
            const NnArray layer = place(l, lowered->concat, inner << 1, depth);
            nn_array_reshape(&layer, shape, &lowered->array);
        } else {
            int64_t start = 0;
            for (int i = 0; concat->inputs[i] != value; i++)
                start += nn_graph_operand(l->graph, concat, i)->shape.dims[concat->axis];
            const NnArray whole = place(l, lowered->concat, inner, depth + 1);
            lowered->array = nn_array_slice(&whole, concat->axis, start, shape->dims[concat->axis]);
        }
        if (has_even_rows(&lowered->array, g_bit_nth_lsf(inner, -1)))
            return lowered->array;
    }
    lowered->array = nn_new_typed_array(l, NN_BUFFER_PLANNED,
                                        nn_held_type(l->graph->nodes[value]->type), shape, inner);
    return lowered->array;
}

NnArray nn_place_result(NnLowering *l, NnValue value, NnAxes inner)
{
    return place(l, value, inner, 0);
}

NnArray nn_place_wide_result(NnLowering *l, NnValue value, NnAxes inner)
{
    const NnNode *node = l->graph->nodes[value];
    if (!nn_type_is_byte(node->type))
        return nn_place_result(l, value, inner);
    l->values[value].array = nn_new_array(l, NN_BUFFER_PLANNED, &node->shape, inner);
    return l->values[value].array;
}

NnArray nn_make_dense(NnLowering *l, const NnArray *array, NnAxes inner)
{
    if (nn_array_is_dense(array, inner))
        return *array;
    const NnArray copy =
        nn_new_typed_array(l, NN_BUFFER_PLANNED, array->place.buffer->type, &array->shape, inner);
    nn_emit_copy(l, &copy, array);
    return copy;
}

NnArray nn_adjacent_operand(NnLowering *l, NnValue value, int axis)
{
    const NnArray array = nn_operand(l, value);
    return has_adjacent(&array, axis) ? array : nn_make_dense(l, &array, NN_AXIS(axis));
}

NnArray nn_byte_operand(NnLowering *l, NnValue value, int axis)
{
    const NnArray array = nn_stored(l, value);
    if (nn_place_has_bytes(array.place) && has_adjacent(&array, axis))
        return array;
    const NnArray bytes = nn_new_typed_array(l, NN_BUFFER_PLANNED, l->graph->nodes[value]->type,
                                             &array.shape, NN_AXIS(axis));
    nn_emit_copy(l, &bytes, &array);
    return bytes;
}
