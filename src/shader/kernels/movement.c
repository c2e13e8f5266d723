/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Nodes that are only index arithmetic. */
#include <inttypes.h>

#include "shader/kernels/value.h"

#define MAX_UNROLLED_TAPS 4

static int reshape_lanes(const NnShape *from, const NnShape *to, int lanes)
{
    const int64_t inner = nn_shape_stride(from, lanes), size = from->dims[lanes];
    for (int k = 0; k < to->rank; k++) {
        if (to->dims[k] > 1 && nn_shape_stride(to, k) == inner)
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

int nn_shader_operand_lanes(const NnGraph *graph, const NnNode *node, int operand, int lanes)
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
static NnShaderIndex operand_index(NnShaderCode *code, const NnNode *node,
                                   const NnShaderIndex *index)
{
    NnShaderIndex at = nn_shader_index(nn_shader_operand_lanes(code->graph, node, 0, index->lanes));
    at.shift = index->shift;
    return at;
}

static NnShaderIndex reshape_index(NnShaderCode *code, const NnNode *node,
                                   const NnShaderIndex *index)
{
    return nn_shader_reshape_index(code->sh, &node->shape, index,
                                   &nn_graph_operand(code->graph, node, 0)->shape,
                                   operand_index(code, node, index).lanes);
}

NnShaderExpr nn_shader_reshape(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    const NnShaderIndex at = reshape_index(code, node, index);
    return nn_shader_value(code, node->inputs[0], &at);
}

static NnShaderIndex view_index(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    const NnView *view = &node->view;
    NnShaderIndex at = operand_index(code, node, index);
    for (int axis = 0; axis < nn_graph_operand(code->graph, node, 0)->shape.rank; axis++) {
        NnShaderExpr sum = NULL;
        if (axis == at.lanes)
            at.shift += view->start[axis];
        else if (view->start[axis])
            sum = nn_shader_text(code->sh, "%" PRId64, view->start[axis]);

        for (int k = 0; k < node->shape.rank; k++) {
            if (view->axis[k] != axis)
                continue;
            NnShaderExpr term = view->step[k] == 1 ? index->at[k]
                                                   : nn_shader_text(code->sh, "%s * (%" PRId64 ")",
                                                                    index->at[k], view->step[k]);
            sum = sum ? nn_shader_text(code->sh, "%s + %s", sum, term) : term;
        }
        at.at[axis] = nn_shader_int(code->sh, "%s", sum ? sum : "0");
    }
    return at;
}

NnShaderExpr nn_shader_view(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    const NnShaderIndex at = view_index(code, node, index);
    return nn_shader_value(code, node->inputs[0], &at);
}

bool nn_shader_follow_texel(NnShaderCode *code, NnValue *value, NnShaderIndex *index)
{
    NnNode node = *code->graph->nodes[*value];
    if (node.op != NN_OP_VIEW && (node.op != NN_OP_RESHAPE || index->shift % 4 != 0))
        return false;
    /* A slice of one element has lost its axis, and may as well have its operand's lanes. */
    if (node.op == NN_OP_VIEW && node.shape.dims[index->lanes] == 1) {
        node.view.axis[index->lanes] = code->places[node.inputs[0]].lanes;
        node.view.step[index->lanes] = 1;
    }
    if (nn_shader_operand_lanes(code->graph, &node, 0, index->lanes) < 0)
        return false;
    *index = (node.op == NN_OP_VIEW ? view_index : reshape_index)(code, &node, index);
    *value = node.inputs[0];
    return true;
}

static NnShaderExpr repeated(NnShader *sh, NnPadMode mode, NnShaderExpr at, int64_t before,
                             int64_t size)
{
    const int64_t period = mode == NN_PAD_WRAP ? size : MAX(2 * size - 2, 1);
    if (mode == NN_PAD_EDGE)
        return nn_shader_int(sh, "clamp(%s - %" PRId64 ", 0, %" PRId64 ")", at, before, size - 1);
    NnShaderExpr phase =
        nn_shader_int(sh, "(%s + %" PRId64 ") %% %" PRId64, at, period - before % period, period);
    return mode == NN_PAD_WRAP
               ? phase
               : nn_shader_int(sh, "min(%s, %" PRId64 " - %s)", phase, period, phase);
}

NnShaderExpr nn_shader_pad(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    NnShaderIndex at = *index;
    NnShaderExpr inside = "true";
    for (int k = 0; k < shape->rank; k++) {
        const int64_t before = node->pad.before[k], size = shape->dims[k];
        if (size == node->shape.dims[k])
            continue;
        if (node->pad.mode != NN_PAD_CONSTANT) {
            at.at[k] = repeated(sh, node->pad.mode, index->at[k], before, size);
            continue;
        }
        const NnShaderOverlap range = nn_shader_overlap(index, k, before, size);
        at.at[k] = nn_shader_int(sh, "clamp(%s, %" PRId64 ", %" PRId64 ")", index->at[k],
                                 range.first, range.last);
        inside = nn_shader_text(sh, "%s && %s == %s", inside, at.at[k], index->at[k]);
        nn_shader_enter_part(sh, &at, k, before);
    }

    NnShaderExpr value = nn_shader_value(code, node->inputs[0], &at);
    if (node->pad.mode != NN_PAD_CONSTANT)
        return value;
    NnShaderExpr fill = nn_shader_value(code, node->inputs[1], &(NnShaderIndex){.lanes = -1});
    NnShaderExpr lanes = at.lanes >= 0 && shape->dims[at.lanes] < node->shape.dims[at.lanes]
                             ? nn_shader_lanes_inside(sh, shape, &at)
                             : NULL;
    if (lanes)
        value = nn_shader_text(sh, "nn_select(%s, %s, %s)", lanes, value, fill);
    return nn_shader_let(sh, nn_shader_type(node->type), "%s ? %s : %s", inside, value, fill);
}

static NnShaderExpr resolved_index(NnShaderCode *code, NnValue indices, const NnShaderIndex *at,
                                   int64_t size)
{
    NnShaderExpr i = nn_shader_int(code->sh, "%s.x", nn_shader_value(code, indices, at));
    if (code->graph->nodes[indices]->type == NN_UINT32)
        return nn_shader_int(code->sh, "int(min(uint(%s), %" PRId64 "u))", i, size - 1);
    return nn_shader_int(code->sh, "clamp(%s < 0 ? %s + %" PRId64 " : %s, 0, %" PRId64 ")", i, i,
                         size, i, size - 1);
}

NnShaderExpr nn_shader_gather(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    const int rank = nn_graph_operand(code->graph, node, 1)->shape.rank;
    NnShaderIndex which = nn_shader_index(-1), at = operand_index(code, node, index);
    for (int k = 0; k < rank; k++)
        which.at[k] = index->at[node->axis + k];
    for (int k = 0; k < shape->rank; k++) {
        at.at[k] = k == node->axis ? resolved_index(code, node->inputs[1], &which, shape->dims[k])
                                   : index->at[k < node->axis ? k : k + rank - 1];
    }
    return nn_shader_value(code, node->inputs[0], &at);
}

NnShaderExpr nn_shader_resample(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const int64_t taps = nn_graph_operand(code->graph, node, 1)->shape.dims[1];
    NnShaderExpr sum = nn_shader_var(sh, "vec4", "vec4(0)");
    for (NnShaderLoop t = nn_shader_loop(sh, taps, taps <= MAX_UNROLLED_TAPS);
         nn_shader_next(&t);) {
        const NnShaderIndex entry = {.lanes = -1, .at = {index->at[node->axis], t.i}};
        NnShaderIndex at = *index;
        at.at[node->axis] =
            nn_shader_int(sh, "%s.x", nn_shader_value(code, node->inputs[1], &entry));
        NnShaderExpr weight = nn_shader_value(code, node->inputs[2], &entry);
        nn_shader_line(sh, "%s += %s * %s;", sum, weight,
                       nn_shader_value(code, node->inputs[0], &at));
    }
    return sum;
}

/* Each row looks through all updates, which keeps their order and needs no atomics. */
NnShaderExpr nn_shader_scatter(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const NnShaderTotal total = nn_shader_total(sh, node->scatter, node->type,
                                                nn_shader_value(code, node->inputs[0], index));
    NnShaderIndex update = *index;
    update.at[0] = nn_shader_for(sh, nn_graph_operand(code->graph, node, 1)->shape.dims[0]);
    NnShaderExpr row =
        resolved_index(code, node->inputs[1], &(NnShaderIndex){.lanes = -1, .at = {update.at[0]}},
                       node->shape.dims[0]);
    nn_shader_open(sh, "if (%s == %s)", row, index->at[0]);
    nn_shader_total_add(&total, nn_shader_value(code, node->inputs[2], &update));
    nn_shader_close(sh);
    nn_shader_close(sh);
    return nn_shader_total_end(&total);
}
