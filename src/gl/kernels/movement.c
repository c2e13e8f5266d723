/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Nodes that are only index arithmetic. */
#include <inttypes.h>

#include "gl/kernels/value.h"

#define MAX_UNROLLED_TAPS 4

static int reshape_lanes(const NnShape *from, const NnShape *to, int lanes)
{
    const int64_t inner = nn_shape_product(from, NN_AXES(lanes + 1, from->rank)),
                  size = from->dims[lanes];
    for (int k = 0; k < to->rank; k++) {
        if (to->dims[k] > 1 && nn_shape_product(to, NN_AXES(k + 1, to->rank)) == inner)
            return to->dims[k] == size || (to->dims[k] % 4 == 0 && size % 4 == 0) ? k : -1;
    }
    return -1;
}

static int view_lanes(const NnNode *node, int lanes)
{
    const NnView *view = &node->view;
    for (int k = 0; k < node->shape.rank; k++) {
        if (k != lanes && view->axis[k] == view->axis[lanes])
            return -1;
    }
    return view->step[lanes] == 1 ? view->axis[lanes] : -1;
}

int nn_gl_operand_lanes(const NnGraph *graph, const NnNode *node, int operand, int lanes)
{
    const NnShape *shape = &nn_graph_operand(graph, node, operand)->shape;
    const int extra = node->shape.rank - shape->rank;
    if (lanes < 0 || (operand > 0 && node->op != NN_OP_POINTWISE && node->op != NN_OP_CONCAT))
        return -1;

    switch (node->op) {
    case NN_OP_RESHAPE:
        return reshape_lanes(&node->shape, shape, lanes);
    case NN_OP_VIEW:
        return view_lanes(node, lanes);
    case NN_OP_PAD:
        return node->pad.mode == NN_PAD_CONSTANT || shape->dims[lanes] == node->shape.dims[lanes]
                   ? lanes
                   : -1;
    case NN_OP_GATHER:
        return lanes < node->axis ? lanes : lanes > node->axis + extra ? lanes - extra : -1;
    case NN_OP_RESAMPLE:
        return lanes == node->axis ? -1 : lanes;
    default:
        return MAX(lanes - extra, -1);
    }
}

/* Zeros, but for the lanes. */
static NnGlIndex operand_index(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlIndex at = nn_gl_index(nn_gl_operand_lanes(code->graph, node, 0, index->lanes));
    at.shift = index->shift;
    return at;
}

static NnGlIndex reshape_index(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    return nn_gl_reshape_index(code->sh, &node->shape, index,
                               &nn_graph_operand(code->graph, node, 0)->shape,
                               operand_index(code, node, index).lanes);
}

NnGlExpr nn_gl_reshape(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    const NnGlIndex at = reshape_index(code, node, index);
    return nn_gl_value(code, node->inputs[0], &at);
}

static NnGlIndex view_index(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    const NnView *view = &node->view;
    NnGlIndex at = operand_index(code, node, index);
    for (int axis = 0; axis < nn_graph_operand(code->graph, node, 0)->shape.rank; axis++) {
        NnGlExpr sum = NULL;
        if (axis == at.lanes)
            at.shift += view->start[axis];
        else if (view->start[axis])
            sum = nn_gl_text(code->sh, "%" PRId64, view->start[axis]);

        for (int k = 0; k < node->shape.rank; k++) {
            if (view->axis[k] != axis)
                continue;
            NnGlExpr term = view->step[k] == 1 ? index->at[k]
                                               : nn_gl_text(code->sh, "%s * (%" PRId64 ")",
                                                            index->at[k], view->step[k]);
            sum = sum ? nn_gl_text(code->sh, "%s + %s", sum, term) : term;
        }
        at.at[axis] = nn_gl_int(code->sh, "%s", sum ? sum : "0");
    }
    return at;
}

NnGlExpr nn_gl_view(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    const NnGlIndex at = view_index(code, node, index);
    return nn_gl_value(code, node->inputs[0], &at);
}

bool nn_gl_follow_texel(NnGlCode *code, NnValue *value, NnGlIndex *index)
{
    NnNode node = *code->graph->nodes[*value];
    if (node.op != NN_OP_VIEW && (node.op != NN_OP_RESHAPE || index->shift % 4 != 0))
        return false;
    /* A slice of one element has lost its axis, and may as well have its operand's lanes. */
    if (node.op == NN_OP_VIEW && node.shape.dims[index->lanes] == 1) {
        node.view.axis[index->lanes] = code->places[node.inputs[0]].lanes;
        node.view.step[index->lanes] = 1;
    }
    if (nn_gl_operand_lanes(code->graph, &node, 0, index->lanes) < 0)
        return false;
    *index = (node.op == NN_OP_VIEW ? view_index : reshape_index)(code, &node, index);
    *value = node.inputs[0];
    return true;
}

static NnGlExpr repeated(NnGlShader *sh, NnPadMode mode, NnGlExpr at, int64_t before, int64_t size)
{
    const int64_t period = mode == NN_PAD_WRAP ? size : MAX(2 * size - 2, 1);
    if (mode == NN_PAD_EDGE)
        return nn_gl_int(sh, "clamp(%s - %" PRId64 ", 0, %" PRId64 ")", at, before, size - 1);
    NnGlExpr phase =
        nn_gl_int(sh, "(%s + %" PRId64 ") %% %" PRId64, at, period - before % period, period);
    return mode == NN_PAD_WRAP ? phase
                               : nn_gl_int(sh, "min(%s, %" PRId64 " - %s)", phase, period, phase);
}

NnGlExpr nn_gl_pad(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    NnGlIndex at = *index;
    NnGlExpr inside = "true";
    for (int k = 0; k < shape->rank; k++) {
        const int64_t before = node->pad.before[k], size = shape->dims[k];
        if (size == node->shape.dims[k])
            continue;
        if (node->pad.mode != NN_PAD_CONSTANT) {
            at.at[k] = repeated(sh, node->pad.mode, index->at[k], before, size);
            continue;
        }
        const NnGlOverlap range = nn_gl_overlap(index, k, before, size);
        at.at[k] = nn_gl_int(sh, "clamp(%s, %" PRId64 ", %" PRId64 ")", index->at[k], range.first,
                             range.last);
        inside = nn_gl_text(sh, "%s && %s == %s", inside, at.at[k], index->at[k]);
        nn_gl_enter_part(sh, &at, k, before);
    }

    NnGlExpr value = nn_gl_value(code, node->inputs[0], &at);
    if (node->pad.mode != NN_PAD_CONSTANT)
        return value;
    NnGlExpr fill = nn_gl_value(code, node->inputs[1], &(NnGlIndex){.lanes = -1});
    NnGlExpr lanes = at.lanes >= 0 && shape->dims[at.lanes] < node->shape.dims[at.lanes]
                         ? nn_gl_lanes_inside(sh, shape, &at)
                         : NULL;
    if (lanes)
        value = nn_gl_text(sh, "nn_select(%s, %s, %s)", lanes, value, fill);
    return nn_gl_let(sh, nn_gl_type(node->type), "%s ? %s : %s", inside, value, fill);
}

static NnGlExpr resolved_index(NnGlCode *code, NnValue indices, const NnGlIndex *at, int64_t size)
{
    NnGlExpr i = nn_gl_int(code->sh, "%s.x", nn_gl_value(code, indices, at));
    if (code->graph->nodes[indices]->type == NN_UINT32)
        return nn_gl_int(code->sh, "int(min(uint(%s), %" PRId64 "u))", i, size - 1);
    return nn_gl_int(code->sh, "clamp(%s < 0 ? %s + %" PRId64 " : %s, 0, %" PRId64 ")", i, i, size,
                     i, size - 1);
}

NnGlExpr nn_gl_gather(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    const int rank = nn_graph_operand(code->graph, node, 1)->shape.rank;
    NnGlIndex which = nn_gl_index(-1), at = operand_index(code, node, index);
    for (int k = 0; k < rank; k++)
        which.at[k] = index->at[node->axis + k];
    for (int k = 0; k < shape->rank; k++) {
        at.at[k] = k == node->axis ? resolved_index(code, node->inputs[1], &which, shape->dims[k])
                                   : index->at[k < node->axis ? k : k + rank - 1];
    }
    return nn_gl_value(code, node->inputs[0], &at);
}

NnGlExpr nn_gl_resample(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    const int64_t taps = nn_graph_operand(code->graph, node, 1)->shape.dims[1];
    NnGlExpr sum = nn_gl_var(sh, "vec4", "vec4(0)");
    for (NnGlLoop t = nn_gl_loop(sh, taps, taps <= MAX_UNROLLED_TAPS); nn_gl_next(&t);) {
        const NnGlIndex entry = {.lanes = -1, .at = {index->at[node->axis], t.i}};
        NnGlIndex at = *index;
        at.at[node->axis] = nn_gl_int(sh, "%s.x", nn_gl_value(code, node->inputs[1], &entry));
        NnGlExpr weight = nn_gl_value(code, node->inputs[2], &entry);
        nn_gl_line(sh, "%s += %s * %s;", sum, weight, nn_gl_value(code, node->inputs[0], &at));
    }
    return sum;
}

/* Each row looks through all updates, which keeps their order and needs no atomics. */
NnGlExpr nn_gl_scatter(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    const NnGlTotal total =
        nn_gl_total(sh, node->scatter, node->type, nn_gl_value(code, node->inputs[0], index));
    NnGlIndex update = *index;
    update.at[0] = nn_gl_for(sh, nn_graph_operand(code->graph, node, 1)->shape.dims[0]);
    NnGlExpr row =
        resolved_index(code, node->inputs[1], &(NnGlIndex){.lanes = -1, .at = {update.at[0]}},
                       node->shape.dims[0]);
    nn_gl_open(sh, "if (%s == %s)", row, index->at[0]);
    nn_gl_total_add(&total, nn_gl_value(code, node->inputs[2], &update));
    nn_gl_close(sh);
    nn_gl_close(sh);
    return nn_gl_total_end(&total);
}
