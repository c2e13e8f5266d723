/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention with a running softmax, so that its scores get no memory. A group takes its queries
 * through the keys, a stretch at a time. Each invocation scores four keys of the stretch, all agree
 * on the highest score so far, and the powers then pass through shared memory to meet the values.
 * Sums so far fade as that peak rises. A vec4 holds one figure for each of an invocation's queries.
 */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "engine/graph/attention.h"
#include "shader/products/tile.h"

typedef struct Attention {
    const NnShaderTile *tile;
    NnShader *sh;
    NnWeighing weighing;
    NnValue guest;            /* from find_scores() */
    NnShaderTile keys;        /* its tile, if there is one */
    const NnShaderHead *head; /* on matrix units */
    int team;                 /* the invocations that have the same queries */
    NnShaderExpr member;      /* this one's number among them */
    NnShaderExpr peak, total;
} Attention;

bool nn_shader_attends(const NnShaderCode *code, const NnNode *node)
{
    NnWeighing weighing;
    return nn_find_weighing(code->graph, node, &weighing) &&
           !code->places[node->inputs[0]].storage && !code->places[weighing.softmax].storage;
}

/* The product of queries and keys, or NN_NONE if the scores are stored. */
static NnValue find_scores(const NnShaderCode *code, const NnWeighing *weighing)
{
    return nn_shader_find_guest(code, code->graph->nodes[weighing->softmax]->inputs[0]);
}

int64_t nn_shader_key_depth(const NnShaderCode *code, const NnNode *node)
{
    NnWeighing weighing;
    nn_find_weighing(code->graph, node, &weighing);
    const NnValue guest = find_scores(code, &weighing);
    const NnNode *queries =
        guest == NN_NONE ? NULL : nn_graph_operand(code->graph, code->graph->nodes[guest], 0);
    return queries ? queries->shape.dims[queries->shape.rank - 1] : 0;
}

/* Of that product: the invocation's queries, and a slice of keys. It has no sums yet. */
static NnShaderTile tile_of_scores(const NnShaderTile *tile, NnValue guest)
{
    NnShaderTile keys = *tile;
    keys.node = tile->code->graph->nodes[guest];
    keys.product =
        nn_shader_measure_product(tile->code->sh->caps, tile->code, guest, keys.product.pixel_axes);
    keys.columns = keys.tiling.slices = 1;
    return keys;
}

/* Two rounds go together, so that their loads overlap. */
static void multiply_keys(const NnShaderTile *keys)
{
    NnShader *sh = keys->code->sh;
    const int together = keys->product.rounds % 2 || sh->caps->rolled_loops ? 1 : 2;
    NnShaderExpr step = nn_shader_for(sh, keys->product.rounds / together);
    for (int k = 0; k < together; k++) {
        const NnShaderRound round =
            nn_shader_tile_round(keys, nn_shader_int(sh, "%s * %d + %d", step, together, k));
        NnShaderExpr queries[NN_SHADER_MAX_QUERIES];
        for (int i = 0; i < keys->tiling.pixels; i++)
            queries[i] = nn_shader_tile_input(keys, nn_shader_tile_own_index(keys, i), &round);
        nn_shader_add_round(keys, queries, &round);
    }
    nn_shader_close(sh);
}

/* Sets the variables `scores`, for each query, to the softmax's operand at the invocation's slice
 * of the stretch from `first` on, if there is such a slice. */
static void score(const Attention *a, NnShaderExpr first, const NnShaderExpr *scores)
{
    NnShaderCode *code = a->tile->code;
    const NnNode *softmax = code->graph->nodes[a->weighing.softmax];
    const NnValue guest = a->guest;
    NnShaderExpr slice = nn_shader_int(a->sh, "%s + %s", first, a->member);
    NnShaderTile keys = a->keys;
    keys.first_slice = slice;
    if (guest != NN_NONE)
        nn_shader_tile_zero(&keys);
    if (a->head)
        nn_shader_head_score(a->head, a->tile, &keys, first);
    nn_shader_open(a->sh, "if (%s < %" PRId64 ")", slice, a->tile->product.rounds);
    if (guest != NN_NONE && !a->head)
        multiply_keys(&keys);
    for (int i = 0; i < keys.tiling.pixels; i++) {
        NnShaderIndex index = nn_shader_tile_own_index(a->tile, i);
        index.at[index.lanes] = slice;
        if (guest != NN_NONE)
            nn_shader_assume(code, guest, &index, keys.sums[i][0]);
        NnShaderExpr value = nn_shader_value(code, softmax->inputs[0], &index);
        NnShaderExpr inside = nn_shader_lanes_inside(a->sh, &softmax->shape, &index);
        if (inside)
            value = nn_shader_text(a->sh, "nn_select(%s, %s, %s)", inside, value, scores[i]);
        nn_shader_line(a->sh, "%s = %s;", scores[i], value);
    }
    nn_shader_close(a->sh);
}

/* In shared memory, each of a team's members has a cell in each of several planes. */
static NnShaderExpr cell(const Attention *a, int plane, NnShaderExpr member)
{
    return nn_shader_text(a->sh, "scratch[%d + %s * %d + %s]", plane * a->sh->caps->group_size,
                          member, a->tile->tiling.row, a->tile->x);
}

/* Adds every member's `own` to the variable `all`, or raises that to the highest. */
static void join_team(const Attention *a, NnShaderExpr own, NnShaderExpr all, bool highest)
{
    nn_shader_line(a->sh, "%s = floatBitsToUint(%s);", cell(a, 0, a->member), own);
    nn_shader_barrier(a->sh);
    NnShaderExpr other = cell(a, 0, nn_shader_for(a->sh, a->team));
    nn_shader_line(a->sh, "%s = %s(%s%c uintBitsToFloat(%s));", all, highest ? "max" : "", all,
                   highest ? ',' : '+', other);
    nn_shader_close(a->sh);
}

static void scale_sums(const Attention *a, NnShaderExpr factors)
{
    const NnShaderTiling *t = &a->tile->tiling;
    for (int e = 0; e < t->pixels * t->slices; e++)
        nn_shader_line(a->sh, "%s *= %s[%d];", a->tile->sums[e % t->pixels][e / t->pixels], factors,
                       e % t->pixels);
}

static void share_powers(const Attention *a, const NnShaderExpr *scores)
{
    NnShader *sh = a->sh;
    const int queries = a->tile->tiling.pixels;
    NnShaderExpr before = nn_shader_var(sh, "vec4", "%s", a->peak);
    for (int i = 0; i < queries; i++)
        nn_shader_line(sh, "%s[%d] = max(max(max(%s.x, %s.y), max(%s.z, %s.w)), %s[%d]);", a->peak,
                       i, scores[i], scores[i], scores[i], scores[i], before, i);
    join_team(a, a->peak, a->peak, true);

    NnShaderExpr fade = nn_shader_var(sh, "vec4", "nn_exp(%s - %s)", before, a->peak);
    nn_shader_line(sh, "%s *= %s;", a->total, fade);
    scale_sums(a, fade);
    for (int i = 0; i < queries; i++) {
        NnShaderExpr powers =
            nn_shader_var(sh, "vec4", "nn_exp(%s - %s[%d])", scores[i], a->peak, i);
        nn_shader_line(sh, "%s[%d] += dot(%s, vec4(1));", a->total, i, powers);
        if (a->head)
            nn_shader_head_put_powers(a->head, a->tile, i, powers);
        else
            nn_shader_line(sh, "%s = floatBitsToUint(%s);", cell(a, 1 + i, a->member), powers);
    }
    nn_shader_barrier(sh);
}

/* Each part of the sum takes every so many of the stretch's slices. A few at a time are unrolled,
 * so that their loads overlap. */
static void weigh_values(const Attention *a, NnShaderExpr first)
{
    NnShader *sh = a->sh;
    const NnShaderTile *tile = a->tile;
    const int64_t slices = tile->product.rounds;
    const int split = tile->tiling.split,
              together = sh->caps->rolled_loops ? 1 : MIN(tile->columns, 4);
    NnShaderExpr step = nn_shader_for(sh, tile->columns / together);
    for (int k = 0; k < together; k++) {
        NnShaderExpr member =
            nn_shader_int(sh, "(%s * %d + %d) * %d + %s", step, together, k, split, tile->part);
        NnShaderExpr slice = nn_shader_int(sh, "%s + %s", first, member);
        if (k == 0 && slices % a->team)
            nn_shader_line(sh, "if (%s >= %" PRId64 ") break;", slice, slices);
        const NnShaderRound round =
            nn_shader_tile_round(tile, nn_shader_within(sh, slice, slices, a->team));
        NnShaderExpr powers[NN_SHADER_MAX_QUERIES];
        for (int i = 0; i < tile->tiling.pixels; i++)
            powers[i] = nn_shader_var(sh, "vec4", "uintBitsToFloat(%s)", cell(a, 1 + i, member));
        nn_shader_add_round(tile, powers, &round);
    }
    nn_shader_close(sh);
}

/* A query that sees no key has a total of 0, and so gives NaN, unless the graph chooses zeros. */
static void normalise(const Attention *a)
{
    NnShader *sh = a->sh;
    const NnShaderTile *tile = a->tile;
    NnShaderExpr total = nn_shader_var(sh, "vec4", "vec4(0)");
    join_team(a, a->total, total, false);
    nn_shader_barrier(sh);
    scale_sums(a, nn_shader_var(sh, "vec4", "1.0 / %s", total));

    for (int i = 0; i < tile->tiling.pixels; i++) {
        NnShaderExpr sees;
        if (a->weighing.seeing != NN_NONE) {
            NnShaderIndex index = nn_shader_tile_own_index(tile, i);
            index.lanes = -1;
            sees = nn_shader_text(sh, "%s.x != 0",
                                  nn_shader_broadcast(tile->code, a->weighing.seeing,
                                                      tile->node->shape.rank, &index));
        } else if (a->weighing.is_nan != NN_NONE) {
            sees = nn_shader_text(sh, "%s[%d] > 0.0", total, i);
        } else {
            return;
        }
        for (int j = 0; j < tile->tiling.slices; j++)
            nn_shader_line(sh, "if (!(%s)) %s = vec4(0);", sees, tile->sums[i][j]);
    }
}

void nn_shader_sum_attended(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    const int queries = tile->tiling.pixels;
    const int64_t slices = tile->product.rounds;
    Attention a = {tile, sh, .team = tile->columns * tile->tiling.split};
    nn_find_weighing(tile->code->graph, tile->node, &a.weighing);
    a.guest = find_scores(tile->code, &a.weighing);
    a.keys = a.guest != NN_NONE ? tile_of_scores(tile, a.guest) : *tile;
    NnShaderHead head;
    if (tile->tiling.down) {
        head = nn_shader_head_of(sh->caps, &tile->product, &tile->tiling);
        a.head = &head;
        nn_shader_head_begin(&head, &a.keys);
    }
    nn_shader_use_scratch(sh, (1 + queries) * sh->caps->group_size);
    a.member = nn_shader_int(sh, "%s * %d + %s", tile->part, tile->columns, tile->y);
    a.peak = nn_shader_var(sh, "vec4", "vec4(%s)", nn_shader_float(sh, -FLT_MAX));
    a.total = nn_shader_var(sh, "vec4", "vec4(0)");

    NnShaderExpr stretch =
        (a.head ? nn_shader_for_rolled : nn_shader_for)(sh, nn_div_up(slices, a.team));
    NnShaderExpr first = nn_shader_int(sh, "%s * %d", stretch, a.team);
    NnShaderExpr scores[NN_SHADER_MAX_QUERIES] = {NULL};
    for (int i = 0; i < queries; i++)
        scores[i] = nn_shader_var(sh, "vec4", "vec4(%s)", nn_shader_float(sh, -INFINITY));
    score(&a, first, scores);
    share_powers(&a, scores);
    if (a.head)
        nn_shader_head_weigh(a.head, tile);
    else
        weigh_values(&a, first);
    nn_shader_close(sh);
    normalise(&a);
}
