/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows one element of an output back through the head. */
#include <string.h>

#include "vision/evidence/head.h"

typedef struct Element {
    NnValue value;
    int64_t index[NN_MAX_RANK];
} Element;

static void unflatten(const NnShape *shape, int64_t offset, int64_t *index)
{
    for (int axis = shape->rank; axis-- > 0; offset /= MAX(shape->dims[axis], 1))
        index[axis] = offset % MAX(shape->dims[axis], 1);
}

static void through_reshape(const NnShape *from, const NnShape *to, const int64_t *at,
                            int64_t *next)
{
    int64_t offset = 0;
    for (int axis = 0; axis < from->rank; axis++)
        offset = offset * from->dims[axis] + at[axis];
    unflatten(to, offset, next);
}

/* The largest operand that is learned. */
static Element through_pointwise(const NnHead *head, const NnNode *node, const int64_t *at)
{
    Element next = {NN_NONE};
    int64_t most = -1;
    for (int i = 0; i < node->n_inputs; i++) {
        const NnShape *shape = &nn_graph_operand(head->graph, node, i)->shape;
        if (!(head->marks[node->inputs[i]] & NN_MARK_LEARNED) || nn_shape_count(shape) <= most)
            continue;
        most = nn_shape_count(shape);
        next.value = node->inputs[i];
        for (int axis = 0; axis < shape->rank; axis++)
            next.index[axis] =
                shape->dims[axis] > 1 ? at[axis + node->shape.rank - shape->rank] : 0;
    }
    return next;
}

/* Where the data chooses, any row will do. */
static void through_gather(const NnHead *head, const NnNode *node, const int64_t *at, int64_t *next)
{
    const NnShape *shape = &nn_graph_operand(head->graph, node, 0)->shape;
    const NnNode *indices = nn_graph_operand(head->graph, node, 1);
    int64_t chosen = 0;
    if (indices->op == NN_OP_CONSTANT) {
        for (int axis = 0; axis < indices->shape.rank; axis++)
            chosen = chosen * indices->shape.dims[axis] + at[node->axis + axis];
        chosen = nn_tensor_integer(indices->constant, chosen);
    }
    for (int axis = 0; axis < shape->rank; axis++)
        next[axis] =
            axis == node->axis ? 0 : at[axis + (axis > node->axis) * (indices->shape.rank - 1)];
    const int64_t size = shape->dims[node->axis];
    next[node->axis] = CLAMP(chosen < 0 ? chosen + size : chosen, 0, size - 1);
}

static Element step_back(const NnHead *head, const Element *element)
{
    const NnNode *node = head->graph->nodes[element->value];
    const int64_t *at = element->index;
    if (!node->n_inputs || head->marks[element->value] & NN_MARK_LAYER)
        return (Element){NN_NONE};

    Element next = {node->inputs[0]};
    const NnShape *shape = &nn_graph_operand(head->graph, node, 0)->shape;
    switch (node->op) {
    case NN_OP_POINTWISE:
    case NN_OP_CAST:
        return through_pointwise(head, node, at);
    case NN_OP_RESHAPE:
    case NN_OP_SOFTMAX:
        through_reshape(&node->shape, shape, at, next.index);
        return next;
    case NN_OP_VIEW:
        memcpy(next.index, node->view.start, sizeof next.index);
        for (int axis = 0; axis < node->shape.rank; axis++) {
            if (node->view.axis[axis] >= 0)
                next.index[node->view.axis[axis]] += node->view.step[axis] * at[axis];
        }
        return next;
    case NN_OP_CONCAT:
        memcpy(next.index, at, sizeof next.index);
        for (int i = 1; i < node->n_inputs && next.index[node->axis] >= shape->dims[node->axis];
             i++) {
            next.index[node->axis] -= shape->dims[node->axis];
            next.value = node->inputs[i];
            shape = &nn_graph_operand(head->graph, node, i)->shape;
        }
        return next;
    case NN_OP_GATHER:
        through_gather(head, node, at, next.index);
        /* One that picks single elements has lost which column is which. */
        return shape->rank > 1 ? next : (Element){NN_NONE};
    default:
        return (Element){NN_NONE};
    }
}

NnValue nn_head_origin(const NnHead *head, int output, int64_t offset)
{
    Element element = {head->graph->outputs[output].value};
    if (element.value == NN_NONE)
        return NN_NONE;
    unflatten(&head->graph->nodes[element.value]->shape, offset, element.index);
    for (Element next; (next = step_back(head, &element)).value != NN_NONE;)
        element = next;
    return head->graph->nodes[element.value]->op == NN_OP_GATHER ? NN_NONE : element.value;
}
