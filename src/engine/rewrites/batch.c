/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives every value that depends on an input a further, outermost axis: the members.
 *
 * That axis is kept *folded* into the value's first one, so [1,C,H,W] becomes [B,C,H,W] and
 * [R,C] becomes [B*R,C]. Most nodes leave axis 0 alone, and then stay as they are, and fuse as they
 * did. For the others it is *spread* out as an axis of its own, which moves no data. Constants are
 * shared by all members, and keep their shapes. */
#include <string.h>

#include "engine/graph/builder.h"
#include "engine/rewrites/rewrites.h"

typedef struct Batcher {
    const NnGraph *from;
    NnBuilder *b;
    int members;
    NnValue *map;
} Batcher;

static const NnShape *old_shape(const Batcher *t, NnValue old)
{
    return &t->from->nodes[old]->shape;
}

static bool is_shared(const Batcher *t, NnValue old)
{
    return t->from->nodes[old]->op == NN_OP_CONSTANT;
}

static NnShape prefixed(int64_t first, const NnShape *shape)
{
    NnShape longer = {shape->rank + 1, {first}};
    memcpy(&longer.dims[1], shape->dims, shape->rank * sizeof(*shape->dims));
    return longer;
}

/* With leading ones, as broadcasting sees it. */
static NnShape of_rank(NnShape shape, int rank)
{
    while (shape.rank < rank)
        shape = prefixed(1, &shape);
    return shape;
}

static NnShape folded_shape(const Batcher *t, const NnShape *shape)
{
    NnShape folded = of_rank(*shape, 1);
    folded.dims[0] *= t->members;
    return folded;
}

/* An operand with 1 + `rank` axes. The first has size 1 if it is shared. */
static NnValue spread(const Batcher *t, NnValue old, int rank)
{
    const NnShape shape = of_rank(*old_shape(t, old), rank);
    const NnShape longer = prefixed(is_shared(t, old) ? 1 : t->members, &shape);
    return nn_reshape(t->b, t->map[old], &longer);
}

/* Folded, even if it is shared. */
static NnValue for_all(const Batcher *t, NnValue old)
{
    const NnShape all = prefixed(t->members, old_shape(t, old));
    const NnShape folded = folded_shape(t, old_shape(t, old));
    return is_shared(t, old) ? nn_reshape(t->b, nn_broadcast(t->b, t->map[old], &all), &folded)
                             : t->map[old];
}

/* An index that needs more bits is out of range anyway, and shaders could not move it about. */
static NnValue as_indices(const Batcher *t, NnValue old)
{
    return nn_cast(t->b, t->map[old], NN_INT32);
}

/* `all` stands for `old`. */
static NnValue member_of(const Batcher *t, NnValue old, NnValue all, int member)
{
    if (is_shared(t, old))
        return t->map[old];
    const NnShape *shape = old_shape(t, old);
    const int64_t rows = shape->rank ? shape->dims[0] : 1;
    return nn_reshape(t->b, nn_slice(t->b, all, 0, member * rows, rows, 1), shape);
}

/* Right for any node, but it repeats it. */
static NnValue one_by_one(const Batcher *t, const NnNode *old, NnNode *all)
{
    g_autofree NnValue *parts = g_new(NnValue, t->members);
    const NnShape part = of_rank(old->shape, 1);
    if ((old->op == NN_OP_GATHER || old->op == NN_OP_SCATTER) && !is_shared(t, old->inputs[1]))
        all->inputs[1] = as_indices(t, old->inputs[1]);
    for (int m = 0; m < t->members; m++) {
        NnNode node = *old;
        for (int i = 0; i < node.n_inputs; i++)
            node.inputs[i] = member_of(t, old->inputs[i], all->inputs[i], m);
        parts[m] = nn_reshape(t->b, nn_builder_add(t->b, &node), &part);
    }
    return nn_concat(t->b, parts, t->members, 0);
}

/* For nodes whose operands broadcast along axis 0. */
static NnValue batch_broadcasting(const Batcher *t, const NnNode *old, NnNode *node)
{
    const int rank = old->shape.rank;
    bool folds = true;
    for (int i = 0; rank > 0 && i < old->n_inputs; i++) {
        const NnValue x = old->inputs[i];
        folds &=
            of_rank(*old_shape(t, x), rank).dims[0] == (is_shared(t, x) ? 1 : old->shape.dims[0]);
    }
    /* In a plain matrix, axis 0 is the rows or the depth. */
    if (old->op == NN_OP_MATMUL && rank == 2)
        folds = is_shared(t, old->inputs[1]);

    for (int i = 0; i < old->n_inputs; i++) {
        const NnValue x = old->inputs[i];
        const NnShape own = of_rank(*old_shape(t, x), rank), folded = folded_shape(t, &own);
        if (!folds)
            node->inputs[i] = spread(t, x, rank);
        else if (!is_shared(t, x))
            node->inputs[i] = nn_reshape(t->b, t->map[x], &folded);
    }
    return nn_builder_add(t->b, node);
}

/* Whether a view takes its operand's axis 0 as it is, and as its own first. */
static bool keeps_first_axis(const NnNode *node, const NnShape *from)
{
    if (!node->shape.rank || !from->rank || node->shape.dims[0] != from->dims[0])
        return false;
    return from->dims[0] == 1 || (node->view.axis[0] == 0 && node->view.step[0] == 1);
}

static NnValue batch_view(const Batcher *t, const NnNode *old)
{
    const NnShape *from = old_shape(t, old->inputs[0]);
    NnView view = {.step = {1}};
    if (keeps_first_axis(old, from)) {
        const NnShape folded = folded_shape(t, &old->shape);
        view = old->view;
        view.axis[0] = 0;
        view.step[0] = 1;
        return nn_view(t->b, t->map[old->inputs[0]], &folded, &view);
    }
    for (int k = 0; k < old->shape.rank; k++) {
        view.axis[k + 1] = old->view.axis[k] < 0 ? -1 : old->view.axis[k] + 1;
        view.step[k + 1] = old->view.step[k];
    }
    memcpy(&view.start[1], old->view.start, from->rank * sizeof(*view.start));
    const NnShape shape = prefixed(t->members, &old->shape);
    return nn_view(t->b, spread(t, old->inputs[0], 0), &shape, &view);
}

static NnValue batch_concat(const Batcher *t, const NnNode *old, NnNode *node)
{
    for (int i = 0; i < old->n_inputs; i++) {
        const NnShape all = prefixed(t->members, old_shape(t, old->inputs[i]));
        node->inputs[i] = for_all(t, old->inputs[i]);
        if (old->axis == 0)
            node->inputs[i] = nn_reshape(t->b, node->inputs[i], &all);
    }
    node->axis = MAX(old->axis, 1);
    return nn_builder_add(t->b, node);
}

/* From 0 to below `size`. */
static NnValue settle_indices(NnBuilder *b, NnValue indices, double size)
{
    indices = nn_binary_scalar(b, NN_MIN, indices, size - 1);
    indices = nn_binary_scalar(b, NN_MAX, indices, -size);
    return nn_select(b, nn_binary_scalar(b, NN_LESS, indices, 0),
                     nn_binary_scalar(b, NN_ADD, indices, size), indices);
}

/* Each member has indices of its own, which pick from its own part of one long axis. */
static NnValue batch_lookup(const Batcher *t, const NnNode *old)
{
    NnBuilder *b = t->b;
    const NnShape *from = old_shape(t, old->inputs[0]);
    const int64_t before = nn_shape_product(from, NN_AXES(0, old->axis));
    const int64_t size = from->dims[old->axis], after = nn_shape_count(from) / before / size;
    const int64_t owners = is_shared(t, old->inputs[0]) ? 1 : t->members;
    const int64_t count = nn_shape_count(old_shape(t, old->inputs[1]));
    static const int swap[] = {1, 0, 2, 3};

    NnValue indices = nn_reshape(b, as_indices(t, old->inputs[1]), &NN_SHAPE(t->members, count));
    if (owners > 1)
        indices = nn_binary(b, NN_ADD, settle_indices(b, indices, (double) size),
                            nn_binary_scalar(b, NN_MUL, nn_iota(b, owners, 0, 2), (double) size));
    NnValue x = nn_reshape(b, t->map[old->inputs[0]], &NN_SHAPE(owners, before, size, after));
    x = nn_reshape(b, nn_transpose(b, x, swap), &NN_SHAPE(before, owners * size, after));
    return nn_transpose(b, nn_gather(b, x, indices, 1), swap);
}

/* For a node that works along some axes of its first operand, and shares the other operands.
 * Moves those axes one on, if axis 0 is among them. */
static bool makes_room(NnNode *node, const NnShape *from)
{
    switch (node->op) {
    case NN_OP_PAD:
        if (!node->pad.before[0] && !node->pad.after[0])
            return false;
        for (int k = from->rank; k >= 0; k--) {
            node->pad.before[k] = k ? node->pad.before[k - 1] : 0;
            node->pad.after[k] = k ? node->pad.after[k - 1] : 0;
        }
        return true;
    case NN_OP_GATHER:
    case NN_OP_RESAMPLE:
        return node->axis == 0 && ++node->axis;
    case NN_OP_TOP_K:
        return node->top_k.axis == 0 && ++node->top_k.axis;
    case NN_OP_REDUCE:
    case NN_OP_SOFTMAX:
    case NN_OP_NORMALIZE:
        if (node->rows.axes > NN_AXIS(0) && (from->dims[0] == 1 || !(node->rows.axes & 1))) {
            node->rows.axes &= ~NN_AXIS(0);
            return false;
        }
        node->rows.axes <<= 1;
        return true;
    default:
        return false;
    }
}

/* The result has the members outermost, in any shape. */
static NnValue batch_node(const Batcher *t, const NnNode *old)
{
    NnNode node = *old;
    bool shares_rest = true, has_room = old->shape.rank < NN_MAX_RANK;
    for (int i = 0; i < old->n_inputs; i++) {
        node.inputs[i] = t->map[old->inputs[i]];
        shares_rest &= i == 0 || is_shared(t, old->inputs[i]);
        has_room &= old_shape(t, old->inputs[i])->rank < NN_MAX_RANK;
    }

    if (old->op == NN_OP_RESHAPE)
        return node.inputs[0];
    if (!has_room || old->op == NN_OP_SCATTER)
        return one_by_one(t, old, &node);
    if (nn_op_is_elementwise(old->op) || old->op == NN_OP_MATMUL)
        return batch_broadcasting(t, old, &node);
    if (old->op == NN_OP_VIEW)
        return batch_view(t, old);
    if (old->op == NN_OP_CONCAT)
        return batch_concat(t, old, &node);
    if (!shares_rest)
        return old->op == NN_OP_GATHER ? batch_lookup(t, old) : one_by_one(t, old, &node);
    if (makes_room(&node, old_shape(t, old->inputs[0])))
        node.inputs[0] = spread(t, old->inputs[0], 0);
    return nn_builder_add(t->b, &node);
}

static NnValue batch_input(const Batcher *t, const NnGraphInput *input)
{
    const NnNode *node = t->from->nodes[input->value];
    const NnShape folded = folded_shape(t, &node->shape);
    const bool is_bare_picture = input->image != NN_IMAGE_NONE && node->shape.rank == 3;
    const NnShape shape = is_bare_picture ? prefixed(t->members, &node->shape) : folded;
    return nn_reshape(t->b, nn_image_input(t->b, input->name, node->type, &shape, input->image),
                      &folded);
}

NnGraph *nn_rewrite_batch(const NnGraph *graph, int members, bool apart, GError **error)
{
    g_autoptr(NnBuilder) b = nn_builder_new(graph->reference);
    g_autofree NnValue *map = g_new(NnValue, graph->n_nodes);
    const Batcher t = {graph, b, members, map};
    for (int i = 0; i < graph->n_inputs; i++)
        map[graph->inputs[i].value] = batch_input(&t, &graph->inputs[i]);

    for (NnValue v = 0; v < graph->n_nodes && !nn_builder_error(b); v++) {
        const NnNode *node = graph->nodes[v];
        const NnShape folded = folded_shape(&t, &node->shape);
        nn_builder_set_name(b, node->name);
        if (node->op == NN_OP_CONSTANT)
            map[v] = nn_constant(b, node->constant);
        else if (node->op != NN_OP_INPUT)
            map[v] = nn_reshape(b, batch_node(&t, node), &folded);
    }

    for (int i = 0; i < graph->n_outputs && !nn_builder_error(b); i++) {
        const NnGraphOutput *output = &graph->outputs[i];
        if (output->feeds >= 0)
            nn_builder_fail(b, NN_ERROR_UNSUPPORTED, "a model with state takes no batch");
        for (int m = 0; m < (apart ? members : 1); m++)
            nn_output(b, output->name,
                      apart ? member_of(&t, output->value, map[output->value], m)
                            : for_all(&t, output->value));
    }
    return nn_builder_finish(b, error);
}
