/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/products/tile.h"

#include <inttypes.h>

/* Two neighbours share a slice, and two such pairs their pixels. A GPU that serves both from one
 * read of shared memory then needs half as many. */
static void place_in_quads(NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    const int row = tile->tiling.row;
    tile->x = nn_shader_int(sh, "(thread & 1) | ((thread >> 1) & %d)", row - 2);
    tile->y =
        nn_shader_int(sh, "((thread >> 1) & 1) | ((thread / %d) & %d)", row, tile->columns - 2);
}

NnShaderTile nn_shader_tile_begin(NnShaderCode *code, const NnShaderProduct *product,
                                  const NnShaderTiling *t)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[product->value];
    NnShaderTile tile = {code,
                         node,
                         *product,
                         *t,
                         .columns = nn_shader_columns(sh->caps, t),
                         .lanes = node->op == NN_OP_CONV ? 1 : node->shape.rank - 1};

    const NnShape grid = nn_shader_product_grid(sh->caps, product, t);
    NnShaderIndex group = nn_shader_index(-1), thread = nn_shader_index(-1);
    nn_shader_begin_kernel(sh, nn_shape_count(&grid));
    /* Fragments lie as the result's texels do, a slice after another. */
    if (!sh->caps->compute)
        group = nn_shader_index_of(sh, &NN_SHAPE(grid.dims[0], grid.dims[1], 4 * grid.dims[2]), 2,
                                   "group");
    else
        nn_shader_unflatten(sh, &grid, NN_AXES(0, 3), "group", &group);
    nn_shader_unflatten(sh, &NN_SHAPE(t->split, tile.columns, t->row), NN_AXES(0, 3), "thread",
                        &thread);
    tile.part = thread.at[0];
    tile.y = thread.at[1];
    tile.x = thread.at[2];
    if (t->staged && !t->down && MIN(t->row, tile.columns) > 1)
        place_in_quads(&tile);

    tile.group_pixel = nn_shader_int(sh, "%s * %d", group.at[1], t->row * t->pixels);
    tile.group_slice = nn_shader_int(sh, "%s * %d", group.at[2], tile.columns * t->slices);
    tile.first_pixel = nn_shader_int(sh, "%s + %s", tile.group_pixel, tile.x);
    tile.first_slice = nn_shader_int(sh, "%s + %s * %d", tile.group_slice, tile.y, t->slices);
    tile.batch = nn_shader_index(tile.lanes);
    nn_shader_unflatten(sh, &node->shape, ~product->pixel_axes & ~NN_AXIS(tile.lanes), group.at[0],
                        &tile.batch);
    nn_shader_tile_zero(&tile);
    return tile;
}

void nn_shader_tile_zero(NnShaderTile *tile)
{
    for (int j = 0; j < tile->tiling.slices; j++) {
        for (int i = 0; i < tile->tiling.pixels; i++)
            tile->sums[i][j] = nn_shader_var(tile->code->sh, "vec4", "vec4(0)");
    }
}

NnShaderExpr nn_shader_within(NnShader *sh, NnShaderExpr at, int64_t count, int64_t step)
{
    return count % step ? nn_shader_int(sh, "min(%s, %" PRId64 ")", at, count - 1) : at;
}

NnShaderExpr nn_shader_tile_pixel(const NnShaderTile *tile, NnShaderExpr i)
{
    return nn_shader_int(tile->code->sh, "%s + %s * %d", tile->first_pixel, i, tile->tiling.row);
}

NnShaderIndex nn_shader_tile_index(const NnShaderTile *tile, NnShaderExpr pixel)
{
    NnShader *sh = tile->code->sh;
    const NnShaderTiling *t = &tile->tiling;
    NnShaderIndex index = tile->batch;
    nn_shader_unflatten(
        sh, &tile->node->shape, tile->product.pixel_axes,
        nn_shader_within(sh, pixel, tile->product.pixels, (int64_t) t->row * t->pixels), &index);
    return index;
}

NnShaderIndex nn_shader_tile_own_index(const NnShaderTile *tile, int i)
{
    return nn_shader_tile_index(
        tile, nn_shader_tile_pixel(tile, nn_shader_text(tile->code->sh, "%d", i)));
}

NnShaderExpr nn_shader_tile_slice(const NnShaderTile *tile, NnShaderExpr slice)
{
    return nn_shader_within(tile->code->sh, slice, tile->product.slices,
                            (int64_t) tile->columns * tile->tiling.slices);
}

NnShaderRound nn_shader_tile_round(const NnShaderTile *tile, NnShaderExpr number)
{
    NnShader *sh = tile->code->sh;
    const NnShaderProduct *p = &tile->product;
    const NnWindow window = tile->node->op == NN_OP_CONV ? tile->node->conv.window : NN_WINDOW_1X1;
    const int together = tile->tiling.staged ? 1 : p->taps;
    NnShaderIndex at = nn_shader_index(0);
    if (tile->tiling.down || tile->tiling.dots) {
        at.lanes = 2;
        const NnShape order = NN_SHAPE(window.size[0], window.size[1], p->depth),
                      rounds = nn_shader_texel_shape(&order, at.lanes);
        nn_shader_unflatten(sh, &rounds, NN_AXES(0, 3), number, &at);
        return (NnShaderRound){at.at[2], at.at[0], at.at[1],
                               nn_shader_lanes_inside(sh, &order, &at)};
    }
    nn_shader_unflatten(
        sh, &NN_SHAPE(nn_div_up(p->depth, 4), window.size[0], window.size[1] / together),
        NN_AXES(0, 3), number, &at);
    return (NnShaderRound){at.at[0], at.at[1], at.at[2],
                           p->depth > 4 ? nn_shader_lanes_inside(sh, &NN_SHAPE(p->depth), &at)
                                        : NULL};
}

NnShaderExpr nn_shader_tile_input(const NnShaderTile *tile, NnShaderIndex index,
                                  const NnShaderRound *round)
{
    NnShaderCode *code = tile->code;
    const NnShaderProduct *p = &tile->product;
    index.at[tile->lanes] = round->slice;
    if (p->group_slices < p->slices)
        index.at[tile->lanes] = nn_shader_int(code->sh, "%s / %" PRId64 " * %" PRId64 " + %s",
                                              nn_shader_tile_slice(tile, tile->first_slice),
                                              p->group_slices, p->depth / 4, round->slice);
    NnShaderExpr input =
        tile->node->op == NN_OP_CONV
            ? nn_shader_window_tap(code, tile->node, &index, round->ky, round->kx, "vec4(0)")
            : nn_shader_value(code, tile->node->inputs[0], &index);
    return round->inside
               ? nn_shader_let(code->sh, "vec4", "nn_select(%s, %s, vec4(0))", round->inside, input)
               : input;
}

/* It selects among bits, so that halves from memory need no arithmetic until they are shared. */
NnShaderExpr nn_shader_tile_halves(const NnShaderTile *tile, NnShaderIndex index,
                                   const NnShaderRound *round)
{
    NnShaderCode *code = tile->code;
    if (round->inside)
        return nn_shader_half_bits(code->sh, nn_shader_tile_input(tile, index, round));
    index.at[tile->lanes] = round->slice;
    NnShaderExpr inside =
        tile->node->op == NN_OP_CONV
            ? nn_shader_move_to_tap(code, tile->node, &index, round->ky, round->kx)
            : NULL;
    NnShaderExpr bits =
        nn_shader_half_bits(code->sh, nn_shader_value(code, tile->node->inputs[0], &index));
    return inside ? nn_shader_text(code->sh, "%s ? %s : uvec2(0)", inside, bits) : bits;
}

void nn_shader_tile_multiply(const NnShaderTile *tile, NnShaderExpr sum, NnShaderExpr input,
                             const NnShaderExpr weights[4])
{
    NnShader *sh = tile->code->sh;
    NnShaderExpr more = sum;
    for (int c = 0; c < MIN(tile->product.depth, 4); c++)
        more = nn_shader_text(sh, "%s + %s * %s.%c", more, weights[c], input, "xyzw"[c]);
    nn_shader_line(sh, "%s = %s;", sum, more);
}
