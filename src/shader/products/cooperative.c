/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* As in staged.c, a group brings a stage of its operands to shared memory while it multiplies the
 * one before; but its subgroups do that on matrix units, and hand the sums back at the end.
 *
 * The rounds go through the depth within each tap, so a stage mostly has one tap. The weights are
 * kept as the cells that it takes. */
#include <inttypes.h>

#include "shader/products/tile.h"

NnShaderSpread nn_shader_spread_of(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    return (NnShaderSpread){t->row * t->pixels, 4 * nn_shader_columns(caps, t) * t->slices, t->down,
                            t->parts};
}

typedef struct Stage {
    const NnShaderTile *tile;
    NnShader *sh;
    NnShaderPanel inputs, weights;
    NnShaderExpr first; /* of the rounds that are being fetched */
} Stage;

static Stage stage_of(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    const NnShaderSpread spread = nn_shader_spread_of(caps, t);
    Stage s = {.inputs = {0, spread.pixels, t->staged / 2}};
    s.weights = (NnShaderPanel){nn_shader_panel_end(&s.inputs), spread.filters, t->staged / 2};
    return s;
}

int nn_shader_cooperative_cells(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    const Stage s = stage_of(caps, t);
    const NnShaderSpread spread = nn_shader_spread_of(caps, t);
    const NnShaderPanel sums = nn_shader_sums_panel(&spread, 0);
    return MAX(nn_shader_panel_end(&s.weights), nn_shader_panel_end(&sums));
}

static NnShaderRound round_at(const Stage *s, NnShaderExpr quad)
{
    const NnShaderProduct *p = &s->tile->product;
    const int rounds = s->tile->tiling.staged;
    if (p->depth % ((int64_t) 4 * rounds))
        return nn_shader_tile_round(s->tile, nn_shader_int(s->sh, "min(%s + %s, %" PRId64 ")",
                                                           s->first, quad, p->rounds - 1));
    NnShaderRound round = nn_shader_tile_round(s->tile, s->first);
    round.slice = nn_shader_int(s->sh, "%s + %s", round.slice, quad);
    return round;
}

/* Past the sum's end, zeros meet the last weights again. */
static NnShaderExpr fetch_input(const void *data, NnShaderExpr row, NnShaderExpr quad)
{
    const Stage *s = data;
    const NnShaderTile *tile = s->tile;
    const NnShaderRound round = round_at(s, quad);
    NnShaderExpr pixel = nn_shader_int(s->sh, "%s + %s", tile->group_pixel, row);
    NnShaderExpr bits = nn_shader_tile_halves(tile, nn_shader_tile_index(tile, pixel), &round);
    return tile->product.rounds % tile->tiling.staged
               ? nn_shader_text(s->sh, "%s + %s < %" PRId64 " ? (%s) : uvec2(0)", s->first, quad,
                                tile->product.rounds, bits)
               : bits;
}

static NnShaderExpr fetch_weights(const void *data, NnShaderExpr row, NnShaderExpr column)
{
    const Stage *s = data;
    NnShader *sh = s->sh;
    const NnShaderTile *tile = s->tile;
    const NnShaderProduct *p = &tile->product;
    const NnNode *weights = nn_graph_operand(tile->code->graph, tile->node, 1);
    const NnShaderPlace place = nn_shader_constants_place(
        tile->code->constants, sh, weights->constant,
        tile->node->op == NN_OP_CONV ? NN_SHADER_FILTER_CELLS : NN_SHADER_COLUMN_CELLS,
        NN_SHADER_BITS);
    NnShaderExpr filter =
        nn_shader_within(sh, nn_shader_int(sh, "%s * 4 + %s", tile->group_slice, row),
                         4 * p->slices, s->weights.rows);
    NnShaderExpr cell = nn_shader_within(sh, nn_shader_int(sh, "(%s >> 1) + %s", s->first, column),
                                         nn_div_up(p->rounds, 2), s->weights.width);
    return nn_shader_fetch(sh, &place,
                           nn_shader_int(sh, "%s * %" PRId64 " + %s", cell, 4 * p->slices, filter));
}

/* Gives the line that shares it. */
static NnShaderExpr fetch(Stage *s, NnShaderExpr number)
{
    s->first = nn_shader_int(s->sh, "(%s) * %d", number, s->tile->tiling.staged);
    NnShaderExpr weights = nn_shader_panel_fetch(s->sh, &s->weights, NULL, fetch_weights, s);
    return nn_shader_text(s->sh, "%s%s", weights,
                          nn_shader_panel_fetch(s->sh, &s->inputs, fetch_input, NULL, s));
}

static void share(const Stage *s, NnShaderExpr line)
{
    nn_shader_line(s->sh, "%s", line);
    nn_shader_barrier(s->sh);
}

static void multiply(const Stage *s, const NnShaderMatrices *matrices)
{
    nn_shader_matrices_multiply(matrices, &s->inputs, &s->weights, false);
    nn_shader_barrier(s->sh);
}

void nn_shader_tile_add_panel(const NnShaderTile *tile, const NnShaderPanel *sums)
{
    NnShader *sh = tile->code->sh;
    const NnShaderTiling *t = &tile->tiling;
    const int pixels = t->row * t->pixels;
    for (int first = 0; first < sums->rows; first += t->split * pixels) {
        for (int e = 0; e < t->pixels * t->slices; e++) {
            NnShaderExpr row = nn_shader_text(sh, "%s * %d + %s + %d", tile->part, pixels, tile->x,
                                              first + e % t->pixels * t->row);
            NnShaderExpr slice =
                nn_shader_text(sh, "%s * %d + %d", tile->y, t->slices, e / t->pixels);
            nn_shader_line(sh, "%s += uintBitsToFloat(%s);",
                           tile->sums[e % t->pixels][e / t->pixels],
                           nn_shader_panel_cell(sh, sums, row, slice));
        }
    }
}

void nn_shader_sum_cooperatively(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    const NnShaderSpread spread = nn_shader_spread_of(sh->caps, &tile->tiling);
    const NnShaderMatrices matrices = nn_shader_matrices_begin(sh, &spread);
    Stage s = stage_of(sh->caps, &tile->tiling);
    s.tile = tile;
    s.sh = sh;

    /* Fetching ahead takes its code twice, which a computed input feels. */
    const int64_t stages = nn_div_up(tile->product.rounds, tile->tiling.staged);
    if (stages > 1 && tile->product.loads == 1) {
        share(&s, fetch(&s, "0"));
        NnShaderExpr next =
            fetch(&s, nn_shader_text(sh, "%s + 1", nn_shader_for_rolled(sh, stages - 1)));
        multiply(&s, &matrices);
        share(&s, next);
        nn_shader_close(sh);
        multiply(&s, &matrices);
    } else {
        share(&s, fetch(&s, nn_shader_for_rolled(sh, stages)));
        multiply(&s, &matrices);
        nn_shader_close(sh);
    }

    const NnShaderPanel sums = nn_shader_matrices_store(&matrices, 0);
    nn_shader_tile_add_panel(tile, &sums);
    if (tile->tiling.split > 1 || tile->product.held != NN_NONE)
        nn_shader_barrier(sh);
}
