/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sums that one invocation does alone, for one texel. */
#include <inttypes.h>

#include "shader/kernels/value.h"

static const NnWindow *window_of(const NnNode *node)
{
    return node->op == NN_OP_CONV ? &node->conv.window : &node->pool.window;
}

static NnShaderLoop loop_over_taps(NnShader *sh, const NnNode *node, int axis)
{
    const int *size = window_of(node)->size;
    return nn_shader_loop(sh, size[axis],
                          (int64_t) size[1] * (axis ? 1 : size[0]) <= sh->caps->window_taps);
}

NnShaderExpr nn_shader_move_to_tap(NnShaderCode *code, const NnNode *node, NnShaderIndex *index,
                                   NnShaderExpr ky, NnShaderExpr kx)
{
    NnShader *sh = code->sh;
    const NnWindow *w = window_of(node);
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    NnShaderExpr inside = NULL;
    for (int i = 0; i < 2; i++) {
        NnShaderExpr *position = &index->at[2 + i];
        if (w->size[i] > 1 || w->stride[i] > 1 || w->before[i] > 0)
            *position = nn_shader_int(sh, "%s * %d + (%s * %d - %d)", *position, w->stride[i],
                                      i ? kx : ky, w->dilation[i], w->before[i]);
        if (w->before[i] == 0 && w->after[i] == 0)
            continue;
        /* Clamping and selecting leaves no branch, so all loads of a step go out together. */
        NnShaderExpr clamped =
            nn_shader_int(sh, "clamp(%s, 0, %" PRId64 ")", *position, shape->dims[2 + i] - 1);
        NnShaderExpr same = nn_shader_let(sh, "bool", "%s == %s", clamped, *position);
        inside = inside ? nn_shader_text(sh, "%s && %s", inside, same) : same;
        *position = clamped;
    }
    return inside;
}

NnShaderExpr nn_shader_window_tap(NnShaderCode *code, const NnNode *node,
                                  const NnShaderIndex *index, NnShaderExpr ky, NnShaderExpr kx,
                                  NnShaderExpr outside)
{
    NnShaderIndex at = *index;
    NnShaderExpr inside = nn_shader_move_to_tap(code, node, &at, ky, kx);
    NnShaderExpr value = nn_shader_value(code, node->inputs[0], &at);
    return inside ? nn_shader_let(code->sh, "vec4", "%s ? %s : %s", inside, value, outside) : value;
}

NnShaderExpr nn_shader_bias(NnShaderCode *code, const NnNode *node, NnShaderExpr slice)
{
    if (node->op != NN_OP_CONV || node->n_inputs < 3)
        return "vec4(0)";
    return nn_shader_value(code, node->inputs[2], &(NnShaderIndex){.lanes = 0, .at = {slice}});
}

NnShaderExpr nn_shader_pool(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    NnShaderExpr identity = nn_shader_identity(sh, node->pool.reduction, node->type);
    const NnShaderTotal total = nn_shader_total(sh, node->pool.reduction, node->type, identity);
    for (NnShaderLoop y = loop_over_taps(sh, node, 0); nn_shader_next(&y);) {
        for (NnShaderLoop x = loop_over_taps(sh, node, 1); nn_shader_next(&x);)
            nn_shader_total_add(&total,
                                nn_shader_window_tap(code, node, index, y.i, x.i, identity));
    }
    return nn_shader_total_end(&total);
}

/* A reduction over the two axes of a picture. */
NnShaderExpr nn_shader_plane_total(NnShaderCode *code, const NnNode *node,
                                   const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    const NnShaderTotal total =
        nn_shader_total(sh, node->rows.reduction, node->type,
                        nn_shader_identity(sh, node->rows.reduction, node->type));
    NnShaderIndex at = *index;
    at.at[2] = nn_shader_for(sh, shape->dims[2]);
    at.at[3] = nn_shader_for(sh, shape->dims[3]);
    nn_shader_total_add(&total, nn_shader_value(code, node->inputs[0], &at));
    nn_shader_close(sh);
    nn_shader_close(sh);
    return nn_shader_total_end(&total);
}

NnShaderExpr nn_shader_depthwise(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    NnShaderExpr sum = nn_shader_var(sh, "vec4", "%s", nn_shader_bias(code, node, index->at[1]));
    for (NnShaderLoop y = loop_over_taps(sh, node, 0); nn_shader_next(&y);) {
        for (NnShaderLoop x = loop_over_taps(sh, node, 1); nn_shader_next(&x);) {
            NnShaderExpr weight = nn_shader_weights(
                code, node->inputs[1],
                &(NnShaderIndex){.lanes = 0, .at = {index->at[1], "0", y.i, x.i}});
            nn_shader_line(sh, "%s += %s * %s;", sum, weight,
                           nn_shader_window_tap(code, node, index, y.i, x.i, "vec4(0)"));
        }
    }
    return sum;
}

/* For groups that do not end where texels do: each lane reads its own group's channels. */
NnShaderExpr nn_shader_grouped_conv(NnShaderCode *code, const NnNode *node,
                                    const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const int64_t filters = node->shape.dims[1],
                  depth = nn_graph_operand(code->graph, node, 1)->shape.dims[1];
    NnShaderExpr sum = nn_shader_var(sh, "vec4", "%s", nn_shader_bias(code, node, index->at[1]));
    NnShaderExpr c = nn_shader_for(sh, depth);
    for (NnShaderLoop y = nn_shader_loop(sh, node->conv.window.size[0], false);
         nn_shader_next(&y);) {
        for (NnShaderLoop x = nn_shader_loop(sh, node->conv.window.size[1], false);
             nn_shader_next(&x);) {
            NnShaderExpr weight =
                nn_shader_weights(code, node->inputs[1],
                                  &(NnShaderIndex){.lanes = 0, .at = {index->at[1], c, y.i, x.i}});
            for (int lane = 0; lane < MIN(filters, 4); lane++) {
                NnShaderIndex at = *index;
                at.lanes = -1;
                at.at[1] = nn_shader_int(
                    sh, "min(%s * 4 + %d, %" PRId64 ") / %" PRId64 " * %" PRId64 " + %s",
                    index->at[1], lane, filters - 1, filters / node->conv.groups, depth, c);
                nn_shader_line(sh, "%s[%d] += %s[%d] * %s.x;", sum, lane, weight, lane,
                               nn_shader_window_tap(code, node, &at, y.i, x.i, "vec4(0)"));
            }
        }
    }
    nn_shader_close(sh);
    return filters == 1 ? nn_shader_let(sh, "vec4", "%s.xxxx", sum) : sum;
}

/* For integers. The lanes are on the columns. */
NnShaderExpr nn_shader_plain_matmul(NnShaderCode *code, const NnNode *node,
                                    const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const int last = node->shape.rank - 1;
    const NnShaderTotal sum = nn_shader_total(sh, NN_REDUCE_SUM, node->type,
                                              nn_shader_identity(sh, NN_REDUCE_SUM, node->type));
    NnShaderIndex left = *index, right = *index;
    left.lanes = -1;
    left.at[last] = right.at[last - 1] =
        nn_shader_for(sh, nn_graph_operand(code->graph, node, 0)->shape.dims[last]);
    NnShaderExpr factors[2];
    factors[0] = nn_shader_value(code, node->inputs[0], &left);
    factors[1] = nn_shader_value(code, node->inputs[1], &right);
    nn_shader_total_add(&sum, nn_shader_apply(sh, NN_MUL, node->type, factors));
    nn_shader_close(sh);
    return nn_shader_total_end(&sum);
}
