/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inner block on matrix units. Subgroups hold the sums, and hand them back at the end. */
#include "shader/products/tile.h"

NnShaderSpread nn_shader_spread_of(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    return (NnShaderSpread){t->row * t->pixels, 4 * nn_shader_columns(caps, t) * t->slices, t->down,
                            t->parts};
}

int nn_shader_cooperative_cells(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    const NnShaderPanels panels = nn_shader_panels_of(caps, t);
    const NnShaderSpread spread = nn_shader_spread_of(caps, t);
    const NnShaderPanel sums = nn_shader_sums_panel(&spread, 0);
    return MAX(nn_shader_panel_end(&panels.weights), nn_shader_panel_end(&sums));
}

static NnShaderExpr fetch_quad(const void *data, NnShaderExpr row, NnShaderExpr quad)
{
    const NnShaderFetch *f = data;
    const NnShaderRound round = nn_shader_stage_round(f, quad);
    return nn_shader_stage_mask(
        f, quad, nn_shader_tile_halves(f->tile, nn_shader_stage_pixel(f, row), &round), "uvec2(0)");
}

static void multiply(const void *matrices, const NnShaderPanels *panels)
{
    nn_shader_matrices_multiply(matrices, &panels->inputs, &panels->weights, false);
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
    const NnShaderPlace weights = nn_shader_constants_place(
        tile->code->constants, sh, nn_graph_operand(tile->code->graph, tile->node, 1)->constant,
        tile->node->op == NN_OP_CONV ? NN_SHADER_FILTER_CELLS : NN_SHADER_COLUMN_CELLS,
        NN_SHADER_BITS);
    nn_shader_sum_in_panels(tile, &(NnShaderBlock){weights, fetch_quad, NULL, multiply, &matrices});

    const NnShaderPanel sums = nn_shader_matrices_store(&matrices, 0);
    nn_shader_tile_add_panel(tile, &sums);
    if (tile->tiling.split > 1 || tile->product.held != NN_NONE)
        nn_shader_barrier(sh);
}
