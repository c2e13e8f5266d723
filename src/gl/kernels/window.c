/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sums that one invocation does alone, for one texel. */
#include <inttypes.h>

#include "gl/kernels/value.h"

#define MAX_UNROLLED_TAPS 25

static const NnWindow *window_of(const NnNode *node)
{
    return node->op == NN_OP_CONV ? &node->conv.window : &node->pool.window;
}

static NnGlLoop loop_over_taps(NnGlShader *sh, const NnNode *node, int axis)
{
    const int *size = window_of(node)->size;
    return nn_gl_loop(sh, size[axis],
                      (int64_t) size[1] * (axis ? 1 : size[0]) <= MAX_UNROLLED_TAPS);
}

NnGlExpr nn_gl_window_tap(NnGlCode *code, const NnNode *node, const NnGlIndex *index, NnGlExpr ky,
                          NnGlExpr kx, NnGlExpr outside)
{
    NnGlShader *sh = code->sh;
    const NnWindow *w = window_of(node);
    const NnShape *shape = &nn_graph_operand(code->graph, node, 0)->shape;
    NnGlIndex at = *index;
    NnGlExpr inside = NULL;
    for (int i = 0; i < 2; i++) {
        NnGlExpr *position = &at.at[2 + i];
        if (w->size[i] > 1 || w->stride[i] > 1 || w->before[i] > 0)
            *position = nn_gl_int(sh, "%s * %d + (%s * %d - %d)", *position, w->stride[i],
                                  i ? kx : ky, w->dilation[i], w->before[i]);
        if (w->before[i] == 0 && w->after[i] == 0)
            continue;
        /* Clamping and selecting leaves no branch, so all loads of a step go out together. */
        NnGlExpr clamped =
            nn_gl_int(sh, "clamp(%s, 0, %" PRId64 ")", *position, shape->dims[2 + i] - 1);
        NnGlExpr same = nn_gl_let(sh, "bool", "%s == %s", clamped, *position);
        inside = inside ? nn_gl_text(sh, "%s && %s", inside, same) : same;
        *position = clamped;
    }
    NnGlExpr value = nn_gl_value(code, node->inputs[0], &at);
    return inside ? nn_gl_let(sh, "vec4", "%s ? %s : %s", inside, value, outside) : value;
}

NnGlExpr nn_gl_bias(NnGlCode *code, const NnNode *node, NnGlExpr slice)
{
    if (node->op != NN_OP_CONV || node->n_inputs < 3)
        return "vec4(0)";
    return nn_gl_value(code, node->inputs[2], &(NnGlIndex){.lanes = 0, .at = {slice}});
}

NnGlExpr nn_gl_pool(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    NnGlExpr identity = nn_gl_identity(sh, node->pool.reduction, node->type);
    const NnGlTotal total = nn_gl_total(sh, node->pool.reduction, node->type, identity);
    for (NnGlLoop y = loop_over_taps(sh, node, 0); nn_gl_next(&y);) {
        for (NnGlLoop x = loop_over_taps(sh, node, 1); nn_gl_next(&x);)
            nn_gl_total_add(&total, nn_gl_window_tap(code, node, index, y.i, x.i, identity));
    }
    return nn_gl_total_end(&total);
}

NnGlExpr nn_gl_depthwise(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    NnGlExpr sum = nn_gl_var(sh, "vec4", "%s", nn_gl_bias(code, node, index->at[1]));
    for (NnGlLoop y = loop_over_taps(sh, node, 0); nn_gl_next(&y);) {
        for (NnGlLoop x = loop_over_taps(sh, node, 1); nn_gl_next(&x);) {
            NnGlExpr weight =
                nn_gl_weights(code, node->inputs[1],
                              &(NnGlIndex){.lanes = 0, .at = {index->at[1], "0", y.i, x.i}});
            nn_gl_line(sh, "%s += %s * %s;", sum, weight,
                       nn_gl_window_tap(code, node, index, y.i, x.i, "vec4(0)"));
        }
    }
    return sum;
}

/* For groups that do not end where texels do: each lane reads its own group's channels. */
NnGlExpr nn_gl_grouped_conv(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    const int64_t filters = node->shape.dims[1],
                  depth = nn_graph_operand(code->graph, node, 1)->shape.dims[1];
    NnGlExpr sum = nn_gl_var(sh, "vec4", "%s", nn_gl_bias(code, node, index->at[1]));
    NnGlExpr c = nn_gl_for(sh, depth);
    for (NnGlLoop y = nn_gl_loop(sh, node->conv.window.size[0], false); nn_gl_next(&y);) {
        for (NnGlLoop x = nn_gl_loop(sh, node->conv.window.size[1], false); nn_gl_next(&x);) {
            NnGlExpr weight = nn_gl_weights(
                code, node->inputs[1], &(NnGlIndex){.lanes = 0, .at = {index->at[1], c, y.i, x.i}});
            for (int lane = 0; lane < MIN(filters, 4); lane++) {
                NnGlIndex at = *index;
                at.lanes = -1;
                at.at[1] = nn_gl_int(
                    sh, "min(%s * 4 + %d, %" PRId64 ") / %" PRId64 " * %" PRId64 " + %s",
                    index->at[1], lane, filters - 1, filters / node->conv.groups, depth, c);
                nn_gl_line(sh, "%s[%d] += %s[%d] * %s.x;", sum, lane, weight, lane,
                           nn_gl_window_tap(code, node, &at, y.i, x.i, "vec4(0)"));
            }
        }
    }
    nn_gl_close(sh);
    return filters == 1 ? nn_gl_let(sh, "vec4", "%s.xxxx", sum) : sum;
}

/* For integers. The lanes are on the columns. */
NnGlExpr nn_gl_plain_matmul(NnGlCode *code, const NnNode *node, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    const int last = node->shape.rank - 1;
    const NnGlTotal sum =
        nn_gl_total(sh, NN_REDUCE_SUM, node->type, nn_gl_identity(sh, NN_REDUCE_SUM, node->type));
    NnGlIndex left = *index, right = *index;
    left.lanes = -1;
    left.at[last] = right.at[last - 1] =
        nn_gl_for(sh, nn_graph_operand(code->graph, node, 0)->shape.dims[last]);
    NnGlExpr factors[2];
    factors[0] = nn_gl_value(code, node->inputs[0], &left);
    factors[1] = nn_gl_value(code, node->inputs[1], &right);
    nn_gl_total_add(&sum, nn_gl_apply(sh, NN_MUL, node->type, factors));
    nn_gl_close(sh);
    return nn_gl_total_end(&sum);
}
