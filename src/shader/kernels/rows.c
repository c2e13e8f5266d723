/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A team of invocations walks each row, and its members meet in shared memory. */
#include <inttypes.h>

#include "shader/kernels/kernels.h"

/* Short rows are cheaper alone than through a barrier. */
#define TEXELS_A_MEMBER 2

typedef struct Rows {
    NnShaderCode *code;
    const NnNode *node;
    const NnShape *shape; /* of the operand */
    NnShape texels;
    NnShaderIndex row;
    int64_t length; /* in texels */
    int team;
    int spacing; /* between the threads of a team */
    NnShaderExpr member;
} Rows;

typedef NnShaderExpr (*Term)(NnShader *sh, NnShaderExpr x, NnShaderExpr centre);

static NnShaderExpr itself(NnShader *sh, NnShaderExpr x, NnShaderExpr centre)
{
    return x;
}

static NnShaderExpr power(NnShader *sh, NnShaderExpr x, NnShaderExpr centre)
{
    return nn_shader_let(sh, "vec4", "nn_exp(%s - %s)", x, centre);
}

static NnShaderExpr square(NnShader *sh, NnShaderExpr x, NnShaderExpr centre)
{
    return nn_shader_let(sh, "vec4", "(%s - %s) * (%s - %s)", x, centre, x, centre);
}

/* Opens the loop over this member's texels of the row. */
static NnShaderIndex walk(const Rows *r)
{
    NnShader *sh = r->code->sh;
    NnShaderExpr step = nn_shader_for(sh, nn_div_up(r->length, r->team));
    NnShaderExpr position = nn_shader_int(sh, "%s * %d + %s", step, r->team, r->member);
    if (r->length % r->team)
        nn_shader_line(sh, "if (%s >= %" PRId64 ") break;", position, r->length);
    NnShaderIndex index = r->row;
    nn_shader_unflatten(sh, &r->texels, r->node->rows.axes, position, &index);
    return index;
}

/* Members add up in rounds of this many, with one barrier a round. */
#define FAN_IN 16

static NnShaderExpr join_team(const Rows *r, NnReduction reduction, NnShaderExpr own)
{
    NnShader *sh = r->code->sh;
    const NnType type = r->node->type;
    const NnShaderFormat format = nn_shader_format_of(type);
    for (int apart = 1; apart < r->team; apart *= FAN_IN) {
        const int count = MIN(FAN_IN, r->team / apart), stride = apart * r->spacing;
        nn_shader_use_scratch(sh, sh->caps->group_size);
        nn_shader_line(sh, "scratch[thread] = %s;", nn_shader_to_bits(sh, format, own));
        nn_shader_barrier(sh);
        NnShaderExpr first = nn_shader_int(sh, "thread & %d", ~((count - 1) * stride));
        const NnShaderTotal total =
            nn_shader_total(sh, reduction, type, nn_shader_identity(sh, reduction, type));
        for (int i = 0; i < count; i++) {
            NnShaderExpr bits = nn_shader_text(sh, "scratch[%s + %d]", first, i * stride);
            nn_shader_total_add(&total, nn_shader_var(sh, nn_shader_type(type), "%s",
                                                      nn_shader_from_bits(sh, format, bits)));
        }
        own = nn_shader_total_end(&total);
        nn_shader_barrier(sh);
    }
    return own;
}

/* Every member gets the reduction of `term` over the row. */
static NnShaderExpr reduce(const Rows *r, NnReduction reduction, Term term, NnShaderExpr centre)
{
    NnShader *sh = r->code->sh;
    const NnType type = r->node->type;
    const bool across_lanes = r->row.lanes >= 0 && r->node->rows.axes & NN_AXIS(r->row.lanes);
    NnShaderExpr identity = nn_shader_identity(sh, reduction, type);
    NnShaderTotal total = nn_shader_total(sh, reduction, type, identity);

    const NnShaderIndex index = walk(r);
    NnShaderExpr value = term(sh, nn_shader_value(r->code, r->node->inputs[0], &index), centre);
    NnShaderExpr inside = across_lanes ? nn_shader_lanes_inside(sh, r->shape, &index) : NULL;
    if (inside)
        value = nn_shader_let(sh, nn_shader_type(type), "nn_select(%s, %s, %s)", inside, value,
                              identity);
    nn_shader_total_add(&total, value);
    nn_shader_close(sh);

    NnShaderExpr own = nn_shader_total_end(&total);
    if (across_lanes) {
        total = nn_shader_total(sh, reduction, type, nn_shader_text(sh, "%s.xxxx", own));
        for (int lane = 1; lane < 4; lane++)
            nn_shader_total_add(&total,
                                nn_shader_text(sh, "%s(%s[%d])", nn_shader_type(type), own, lane));
        own = nn_shader_total_end(&total);
    }
    return join_team(r, reduction, own);
}

static void store_rows(const Rows *r, NnValue anchor, NnShaderExpr valid)
{
    NnShader *sh = r->code->sh;
    const bool softmax = r->node->op == NN_OP_SOFTMAX;
    NnShaderExpr centre, scale;
    if (softmax) {
        centre = reduce(r, NN_REDUCE_MAX, itself, NULL);
        scale = nn_shader_let(sh, "vec4", "1.0 / %s", reduce(r, NN_REDUCE_SUM, power, centre));
    } else {
        /* Two sweeps, since the mean of squares loses a small variance under a large mean. */
        NnShaderExpr count =
            nn_shader_float(sh, (float) nn_shape_product(r->shape, r->node->rows.axes));
        centre = nn_shader_let(sh, "vec4", "nn_div(%s, vec4(%s))",
                               reduce(r, NN_REDUCE_SUM, itself, NULL), count);
        NnShaderExpr squares = reduce(r, NN_REDUCE_SUM, square, centre);
        scale = nn_shader_let(sh, "vec4", "inversesqrt(%s / %s + %s)", squares, count,
                              nn_shader_float(sh, r->node->rows.epsilon));
    }

    nn_shader_open(sh, "if (%s)", valid);
    const NnShaderIndex index = walk(r);
    NnShaderExpr x = nn_shader_value(r->code, r->node->inputs[0], &index);
    NnShaderExpr unscaled =
        softmax ? power(sh, x, centre) : nn_shader_let(sh, "vec4", "%s - %s", x, centre);
    nn_shader_store_result(r->code, &index, anchor,
                           nn_shader_let(sh, "vec4", "%s * %s", unscaled, scale));
    nn_shader_close(sh);
    nn_shader_close(sh);
}

/* Teams grow until the rows are short for each member, or the GPU is full. */
static int team_size(const NnShaderCaps *caps, int64_t rows, int64_t length)
{
    const int64_t full = (int64_t) caps->cores * caps->group_size * 2;
    int team = 1;
    while (team < caps->group_size) {
        const bool too_long = length / team > caps->max_loops / 16;
        const bool helps =
            caps->max_split > 1 && length > (int64_t) team * TEXELS_A_MEMBER && rows * team < full;
        if (!too_long && !helps)
            break;
        team *= 2;
    }
    return team;
}

void nn_shader_rows_kernel(NnShaderCode *code, NnValue anchor)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[anchor];
    const int lanes = code->places[code->result].lanes;
    Rows r = {code, node, &nn_graph_operand(code->graph, node, 0)->shape,
              .row = nn_shader_index(lanes)};
    r.texels = nn_shader_texel_shape(r.shape, lanes);
    r.length = nn_shape_product(&r.texels, node->rows.axes);
    const int64_t count = nn_shape_count(&r.texels) / r.length;
    r.team = team_size(sh->caps, count, r.length);

    /* Neighbouring invocations should read neighbouring texels, and slices lie far apart. */
    const int teams = sh->caps->group_size / r.team;
    const bool only_slices =
        lanes >= 0 && r.length == r.texels.dims[lanes] && node->rows.axes & NN_AXIS(lanes);
    r.spacing = only_slices ? teams : 1;

    nn_shader_begin_kernel(sh, nn_div_up(count, teams));
    r.member = nn_shader_int(sh, "(thread / %d) & %d", r.spacing, r.team - 1);
    NnShaderExpr row = nn_shader_int(sh, "group * %d + ((thread / %d) & %d)", teams,
                                     only_slices ? 1 : r.team, teams - 1);
    NnShaderExpr valid = nn_shader_let(sh, "bool", "%s < %" PRId64, row, count);
    /* A fragment has no choice of texel. */
    if (!sh->caps->compute)
        r.row = nn_shader_index_of(sh, &node->shape, lanes, row);
    else
        nn_shader_unflatten(sh, &r.texels, ~node->rows.axes,
                            nn_shader_int(sh, "min(%s, %" PRId64 ")", row, count - 1), &r.row);

    if (node->op == NN_OP_REDUCE) {
        NnShaderExpr total = reduce(&r, node->rows.reduction, itself, NULL);
        nn_shader_open(sh, "if (%s && %s == 0)", valid, r.member);
        nn_shader_store_result(code, &r.row, anchor, total);
        nn_shader_close(sh);
    } else {
        store_rows(&r, anchor, valid);
    }
    nn_shader_close(sh);
}
