/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A team of invocations walks each row, and its members meet in shared memory. */
#include <inttypes.h>

#include "gl/kernels/kernels.h"

/* Short rows are cheaper alone than through a barrier. */
#define TEXELS_A_MEMBER 2

typedef struct Rows {
    NnGlCode *code;
    const NnNode *node;
    const NnShape *shape; /* of the operand */
    NnShape texels;
    NnGlIndex row;
    int64_t length; /* in texels */
    int team;
    int spacing; /* between the threads of a team */
    NnGlExpr member;
} Rows;

typedef NnGlExpr (*Term)(NnGlShader *sh, NnGlExpr x, NnGlExpr centre);

static NnGlExpr itself(NnGlShader *sh, NnGlExpr x, NnGlExpr centre)
{
    return x;
}

static NnGlExpr power(NnGlShader *sh, NnGlExpr x, NnGlExpr centre)
{
    return nn_gl_let(sh, "vec4", "nn_exp(%s - %s)", x, centre);
}

static NnGlExpr square(NnGlShader *sh, NnGlExpr x, NnGlExpr centre)
{
    return nn_gl_let(sh, "vec4", "(%s - %s) * (%s - %s)", x, centre, x, centre);
}

/* Opens the loop over this member's texels of the row. */
static NnGlIndex walk(const Rows *r)
{
    NnGlShader *sh = r->code->sh;
    NnGlExpr step = nn_gl_for(sh, nn_div_up(r->length, r->team));
    NnGlExpr position = nn_gl_int(sh, "%s * %d + %s", step, r->team, r->member);
    if (r->length % r->team)
        nn_gl_line(sh, "if (%s >= %" PRId64 ") break;", position, r->length);
    NnGlIndex index = r->row;
    nn_gl_unflatten(sh, &r->texels, r->node->rows.axes, position, &index);
    return index;
}

/* Members add up in rounds of this many, with one barrier a round. */
#define FAN_IN 16

static NnGlExpr join_team(const Rows *r, NnReduction reduction, NnGlExpr own)
{
    NnGlShader *sh = r->code->sh;
    const NnType type = r->node->type;
    const NnGlFormat format = nn_gl_format_of(type);
    for (int apart = 1; apart < r->team; apart *= FAN_IN) {
        const int count = MIN(FAN_IN, r->team / apart), stride = apart * r->spacing;
        nn_gl_use_scratch(sh, sh->caps->group_size);
        nn_gl_line(sh, "scratch[thread] = %s;", nn_gl_to_bits(sh, format, own));
        nn_gl_barrier(sh);
        NnGlExpr first = nn_gl_int(sh, "thread & %d", ~((count - 1) * stride));
        const NnGlTotal total =
            nn_gl_total(sh, reduction, type, nn_gl_identity(sh, reduction, type));
        for (int i = 0; i < count; i++) {
            NnGlExpr bits = nn_gl_text(sh, "scratch[%s + %d]", first, i * stride);
            nn_gl_total_add(
                &total, nn_gl_var(sh, nn_gl_type(type), "%s", nn_gl_from_bits(sh, format, bits)));
        }
        own = nn_gl_total_end(&total);
        nn_gl_barrier(sh);
    }
    return own;
}

/* Every member gets the reduction of `term` over the row. */
static NnGlExpr reduce(const Rows *r, NnReduction reduction, Term term, NnGlExpr centre)
{
    NnGlShader *sh = r->code->sh;
    const NnType type = r->node->type;
    const bool across_lanes = r->row.lanes >= 0 && r->node->rows.axes & NN_AXIS(r->row.lanes);
    NnGlExpr identity = nn_gl_identity(sh, reduction, type);
    NnGlTotal total = nn_gl_total(sh, reduction, type, identity);

    const NnGlIndex index = walk(r);
    NnGlExpr value = term(sh, nn_gl_value(r->code, r->node->inputs[0], &index), centre);
    NnGlExpr inside = across_lanes ? nn_gl_lanes_inside(sh, r->shape, &index) : NULL;
    if (inside)
        value = nn_gl_let(sh, nn_gl_type(type), "nn_select(%s, %s, %s)", inside, value, identity);
    nn_gl_total_add(&total, value);
    nn_gl_close(sh);

    NnGlExpr own = nn_gl_total_end(&total);
    if (across_lanes) {
        total = nn_gl_total(sh, reduction, type, nn_gl_text(sh, "%s.xxxx", own));
        for (int lane = 1; lane < 4; lane++)
            nn_gl_total_add(&total, nn_gl_text(sh, "%s(%s[%d])", nn_gl_type(type), own, lane));
        own = nn_gl_total_end(&total);
    }
    return join_team(r, reduction, own);
}

static void store_rows(const Rows *r, NnValue anchor, NnGlExpr valid)
{
    NnGlShader *sh = r->code->sh;
    const bool softmax = r->node->op == NN_OP_SOFTMAX;
    NnGlExpr centre, scale;
    if (softmax) {
        centre = reduce(r, NN_REDUCE_MAX, itself, NULL);
        scale = nn_gl_let(sh, "vec4", "1.0 / %s", reduce(r, NN_REDUCE_SUM, power, centre));
    } else {
        /* Two passes, since the mean of squares loses a small variance under a large mean. */
        NnGlExpr count = nn_gl_float(sh, (float) nn_shape_product(r->shape, r->node->rows.axes));
        centre = nn_gl_let(sh, "vec4", "nn_div(%s, vec4(%s))",
                           reduce(r, NN_REDUCE_SUM, itself, NULL), count);
        NnGlExpr squares = reduce(r, NN_REDUCE_SUM, square, centre);
        scale = nn_gl_let(sh, "vec4", "inversesqrt(%s / %s + %s)", squares, count,
                          nn_gl_float(sh, r->node->rows.epsilon));
    }

    nn_gl_open(sh, "if (%s)", valid);
    const NnGlIndex index = walk(r);
    NnGlExpr x = nn_gl_value(r->code, r->node->inputs[0], &index);
    NnGlExpr unscaled =
        softmax ? power(sh, x, centre) : nn_gl_let(sh, "vec4", "%s - %s", x, centre);
    nn_gl_store_result(r->code, &index, anchor, nn_gl_let(sh, "vec4", "%s * %s", unscaled, scale));
    nn_gl_close(sh);
    nn_gl_close(sh);
}

/* Teams grow until the rows are short for each member, or the GPU is full. */
static int team_size(const NnGlCaps *caps, int64_t rows, int64_t length)
{
    const int64_t full = (int64_t) caps->cores * caps->group_size * 4;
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

void nn_gl_rows_kernel(NnGlCode *code, NnValue anchor)
{
    NnGlShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[anchor];
    const int lanes = code->places[code->result].lanes;
    Rows r = {code, node, &nn_graph_operand(code->graph, node, 0)->shape,
              .row = nn_gl_index(lanes)};
    r.texels = nn_gl_texel_shape(r.shape, lanes);
    r.length = nn_shape_product(&r.texels, node->rows.axes);
    const int64_t count = nn_shape_count(&r.texels) / r.length;
    r.team = team_size(sh->caps, count, r.length);

    /* Neighbouring invocations should read neighbouring texels, and slices lie far apart. */
    const int teams = sh->caps->group_size / r.team;
    const bool only_slices =
        lanes >= 0 && r.length == r.texels.dims[lanes] && node->rows.axes & NN_AXIS(lanes);
    r.spacing = only_slices ? teams : 1;

    nn_gl_begin_kernel(sh, nn_div_up(count, teams));
    r.member = nn_gl_int(sh, "(thread / %d) & %d", r.spacing, r.team - 1);
    NnGlExpr row = nn_gl_int(sh, "group * %d + ((thread / %d) & %d)", teams,
                             only_slices ? 1 : r.team, teams - 1);
    NnGlExpr valid = nn_gl_let(sh, "bool", "%s < %" PRId64, row, count);
    /* A fragment has no choice of texel. */
    if (!sh->caps->compute)
        r.row = nn_gl_index_of(sh, &node->shape, lanes, row);
    else
        nn_gl_unflatten(sh, &r.texels, ~node->rows.axes,
                        nn_gl_int(sh, "min(%s, %" PRId64 ")", row, count - 1), &r.row);

    if (node->op == NN_OP_REDUCE) {
        NnGlExpr total = reduce(&r, node->rows.reduction, itself, NULL);
        nn_gl_open(sh, "if (%s && %s == 0)", valid, r.member);
        nn_gl_store_result(code, &r.row, anchor, total);
        nn_gl_close(sh);
    } else {
        store_rows(&r, anchor, valid);
    }
    nn_gl_close(sh);
}
