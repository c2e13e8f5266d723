/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each invocation loads its own operands, and the caches do the sharing. With no barrier to wait
 * at, this wins on small layers, and it needs no shared memory. */
#include <inttypes.h>

#include "shader/products/tile.h"

/* For each of the round's four channels, its weights in the four filters of `slice`. */
static void load_weights(const NnShaderTile *tile, NnShaderExpr slice, const NnShaderRound *round,
                         NnShaderExpr weights[4])
{
    NnShader *sh = tile->code->sh;
    const NnValue value = tile->node->inputs[1];
    const NnNode *node = tile->code->graph->nodes[value];
    const bool conv = tile->node->op == NN_OP_CONV, constant = node->op == NN_OP_CONSTANT;
    const int filter_axis = conv ? 0 : tile->lanes, depth_axis = conv ? 1 : tile->lanes - 1;
    /* Keys in attention lie along the depth: read them so, and transpose in registers. */
    const bool transposed = !constant && tile->code->places[value].lanes == depth_axis;

    NnShaderIndex at = conv ? (NnShaderIndex){.at = {"0", "0", round->ky, round->kx}} : tile->batch;
    at.lanes = transposed ? depth_axis : filter_axis;
    at.at[at.lanes] = transposed ? round->slice : slice;
    const int across = transposed ? filter_axis : depth_axis;
    NnShaderExpr texels[4];
    for (int i = 0; i < 4; i++) {
        at.at[across] = nn_shader_within(
            sh, nn_shader_int(sh, "%s * 4 + %d", transposed ? slice : round->slice, i),
            node->shape.dims[across], 4);
        texels[i] = nn_shader_weights(tile->code, value, &at);
    }
    /* Past the depth, a row is repeated, or lanes hold anything. An infinite row times 0 is NaN,
     * which attention may give for it anyway. */
    const bool masks = transposed || !(constant || tile->product.attends);
    for (int c = 0; c < 4; c++) {
        weights[c] = !transposed
                         ? texels[c]
                         : nn_shader_let(sh, "vec4", "vec4(%s[%d], %s[%d], %s[%d], %s[%d])",
                                         texels[0], c, texels[1], c, texels[2], c, texels[3], c);
        if (round->inside && masks)
            weights[c] =
                nn_shader_let(sh, "vec4", "%s[%d] ? %s : vec4(0)", round->inside, c, weights[c]);
    }
}

void nn_shader_add_round(const NnShaderTile *tile, const NnShaderExpr *inputs,
                         const NnShaderRound *round)
{
    for (int j = 0; j < tile->tiling.slices; j++) {
        NnShaderExpr weights[4],
            slice = nn_shader_int(tile->code->sh, "%s + %d", tile->first_slice, j);
        load_weights(tile, nn_shader_tile_slice(tile, slice), round, weights);
        for (int i = 0; i < tile->tiling.pixels; i++)
            nn_shader_tile_multiply(tile, tile->sums[i][j], inputs[i], weights);
    }
}

void nn_shader_sum_directly(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    const NnShaderTiling *t = &tile->tiling;
    const int taps = tile->product.taps;
    const int64_t count = tile->product.rounds / taps;
    NnShaderIndex pixels[NN_SHADER_MAX_TILE_SIDE];
    for (int i = 0; i < t->pixels; i++)
        pixels[i] = nn_shader_tile_own_index(tile, i);

    NnShaderExpr step = nn_shader_for(sh, nn_div_up(count, t->split));
    NnShaderExpr mine = nn_shader_int(sh, "%s * %d + %s", step, t->split, tile->part);
    if (count % t->split)
        nn_shader_line(sh, "if (%s >= %" PRId64 ") break;", mine, count);
    NnShaderRound round = nn_shader_tile_round(tile, mine);
    for (int x = 0; x < taps; x++) {
        NnShaderExpr inputs[NN_SHADER_MAX_TILE_SIDE];
        if (taps > 1)
            round.kx = nn_shader_text(sh, "%d", x);
        for (int i = 0; i < t->pixels; i++)
            inputs[i] = nn_shader_tile_input(tile, pixels[i], &round);
        nn_shader_add_round(tile, inputs, &round);
    }
    nn_shader_close(sh);
}
