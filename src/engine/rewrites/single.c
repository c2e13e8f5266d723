/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph with a fixed batch is shown one picture in every place, so most of its values are so many
 * copies of one part. Nodes that keep them so are done on that part alone. The others get all the
 * copies, as the graph meant it, and whatever is not used in the end is dropped. */
#include <string.h>

#include "engine/graph/builder.h"
#include "engine/rewrites/batch_axis.h"
#include "engine/rewrites/rewrites.h"

typedef struct Narrower {
    const NnGraph *from;
    NnBuilder *b;
    NnValue *map;
    int64_t copies;
    NnValue *parts;   /* for each old value: its first copy, in any shape; or NN_NONE */
    int64_t *strides; /* and its batch stride */
} Narrower;

static bool divides(const Narrower *t, const NnShape *shape)
{
    return shape->rank && shape->dims[0] && shape->dims[0] % t->copies == 0;
}

static NnShape part_shape(const Narrower *t, NnShape shape)
{
    shape.dims[0] /= t->copies;
    return shape;
}

static NnValue first_rows(const Narrower *t, NnValue whole)
{
    return nn_slice(t->b, whole, 0, 0, nn_shape_of(t->b, whole)->dims[0] / t->copies, 1);
}

static bool repeats(const Narrower *t, const NnTensor *tensor)
{
    const size_t size = tensor->size / t->copies;
    return divides(t, &tensor->shape) &&
           memcmp(tensor->data, (const char *) tensor->data + size, tensor->size - size) == 0;
}

/* Whether each of the result's rows comes from the same row of the operands that have those rows.
 */
static bool works_by_rows(const NnNode *node)
{
    switch (node->op) {
    case NN_OP_VIEW:
        for (int k = 1; k < node->shape.rank; k++) {
            if (node->view.axis[k] == 0)
                return false;
        }
        return node->view.axis[0] == 0 && node->view.step[0] == 1;
    case NN_OP_PAD:
        return !node->pad.before[0] && !node->pad.after[0];
    case NN_OP_CONCAT:
    case NN_OP_GATHER:
    case NN_OP_RESAMPLE:
        return node->axis > 0;
    case NN_OP_TOP_K:
        return node->top_k.axis > 0;
    case NN_OP_REDUCE:
    case NN_OP_SOFTMAX:
    case NN_OP_NORMALIZE:
        return !(node->rows.axes & NN_AXIS(0));
    default:
        return node->op != NN_OP_SCATTER;
    }
}

static bool has_rows(const NnNode *node, int operand, const NnShape *shape)
{
    if (node->op == NN_OP_MATMUL && node->shape.rank == 2 && operand == 1)
        return false;
    if (nn_op_is_elementwise(node->op) || node->op == NN_OP_MATMUL)
        return shape->rank == node->shape.rank && shape->dims[0] > 1;
    return operand == 0 || node->op == NN_OP_CONCAT;
}

static NnValue narrow(const Narrower *t, const NnNode *old)
{
    const NnGraph *from = t->from;
    if (old->op == NN_OP_CONSTANT)
        return NN_NONE;
    if (old->op == NN_OP_RESHAPE)
        return t->parts[old->inputs[0]];
    if (!divides(t, &old->shape) || !works_by_rows(old))
        return NN_NONE;

    NnNode node = *old;
    node.shape = part_shape(t, old->shape);
    for (int i = 0; i < old->n_inputs; i++) {
        const NnNode *operand = nn_graph_operand(from, old, i);
        node.inputs[i] = t->map[old->inputs[i]];
        if (!has_rows(old, i, &operand->shape))
            continue;
        if (!operand->shape.rank || operand->shape.dims[0] != old->shape.dims[0])
            return NN_NONE;
        const NnShape shape = part_shape(t, operand->shape);
        const NnTensor *constant = nn_constant_of(t->b, node.inputs[i]);
        if (t->parts[old->inputs[i]] != NN_NONE)
            node.inputs[i] = nn_reshape(t->b, t->parts[old->inputs[i]], &shape);
        else if (constant && repeats(t, constant))
            node.inputs[i] = first_rows(t, node.inputs[i]);
        else
            return NN_NONE;
    }
    return nn_builder_add(t->b, &node);
}

static NnValue copy_out(const Narrower *t, NnValue part, const NnShape *shape)
{
    const int64_t count = nn_shape_count(shape) / t->copies;
    const NnValue row = nn_reshape(t->b, part, &NN_SHAPE(1, count));
    return nn_reshape(t->b, nn_broadcast(t->b, row, &NN_SHAPE(t->copies, count)), shape);
}

static void add_input(Narrower *t, const NnGraphInput *input, bool is_picture, NnImageLayout layout)
{
    const NnNode *node = t->from->nodes[input->value];
    NnValue *whole = &t->map[input->value];
    if (is_picture) {
        const NnShape shape = part_shape(t, node->shape);
        t->parts[input->value] = nn_image_input(t->b, input->name, node->type, &shape, layout);
        t->strides[input->value] = nn_shape_count(&shape);
        *whole = copy_out(t, t->parts[input->value], &node->shape);
    } else {
        *whole = input->bound
                     ? nn_bound_input(t->b, input->name, input->bound)
                     : nn_image_input(t->b, input->name, node->type, &node->shape, input->image);
    }
}

/* The one picture's share of a value, or NN_NONE if nothing tells where in it that is. */
static NnValue share_of(const Narrower *t, NnValue old)
{
    NnShape shape = t->from->nodes[old]->shape;
    const NnValue whole = t->map[old];
    const NnTensor *constant = nn_constant_of(t->b, whole);
    if (constant)
        return shape.rank && shape.dims[0] == t->copies && repeats(t, constant)
                   ? first_rows(t, whole)
                   : whole;

    const int64_t stride = t->strides[old];
    const int axis = nn_batch_axis(&shape, t->copies, stride);
    if (axis < 0)
        return NN_NONE;
    const NnShape apart = NN_SHAPE(nn_shape_count(&shape) / t->copies / stride, t->copies, stride);
    const NnValue part = t->parts[old] != NN_NONE && apart.dims[0] == 1
                             ? t->parts[old]
                             : nn_slice(t->b, nn_reshape(t->b, whole, &apart), 1, 0, 1, 1);
    shape.dims[axis] /= t->copies;
    return nn_reshape(t->b, part, &shape);
}

static void add_output(const Narrower *t, const NnGraphOutput *output)
{
    const NnValue share = output->value == NN_NONE ? NN_NONE : share_of(t, output->value);
    if (share != NN_NONE)
        nn_output(t->b, output->name, share);
    else
        nn_builder_fail(
            t->b, NN_ERROR_UNSUPPORTED,
            "it takes %d pictures at once, and output '%s' has no axis that plainly keeps "
            "their results apart; export it with a batch of 1",
            (int) t->copies, output->name);
}

NnGraph *nn_rewrite_single(const NnGraph *graph, int picture, NnImageLayout layout, GError **error)
{
    g_autoptr(NnBuilder) b = nn_builder_new(graph->reference);
    g_autofree NnValue *map = g_new(NnValue, graph->n_nodes),
                       *parts = g_new(NnValue, graph->n_nodes);
    g_autofree int64_t *strides = g_new0(int64_t, graph->n_nodes);
    const int64_t copies = graph->nodes[graph->inputs[picture].value]->shape.dims[0];
    Narrower t = {graph, b, map, copies, parts, strides};
    for (NnValue v = 0; v < graph->n_nodes; v++)
        parts[v] = NN_NONE;
    for (int i = 0; i < graph->n_inputs; i++)
        add_input(&t, &graph->inputs[i], i == picture, layout);

    for (NnValue v = 0; v < graph->n_nodes && !nn_builder_error(b); v++) {
        NnNode node = *graph->nodes[v];
        if (node.op == NN_OP_INPUT)
            continue;
        nn_builder_set_name(b, node.name);
        parts[v] = narrow(&t, graph->nodes[v]);
        strides[v] = nn_batch_stride(graph, &node, copies, strides);
        for (int i = 0; i < node.n_inputs; i++)
            node.inputs[i] = map[node.inputs[i]];
        map[v] =
            parts[v] == NN_NONE ? nn_builder_add(b, &node) : copy_out(&t, parts[v], &node.shape);
    }
    for (int i = 0; i < graph->n_outputs && !nn_builder_error(b); i++)
        add_output(&t, &graph->outputs[i]);
    return nn_builder_finish(b, error);
}
