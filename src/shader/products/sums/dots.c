/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inner block on integer dot products, four channels at a time. See ../bytes.c. */
#include <inttypes.h>

#include "shader/products/tile.h"

typedef struct Dots {
    const NnShaderTile *tile;
    NnShaderExpr sums[NN_SHADER_MAX_TILE_SIDE][NN_SHADER_MAX_TILE_SIDE]; /* ivec4s, as the tile's */
    NnShaderExpr inputs[NN_SHADER_MAX_TILE_SIDE]; /* the sum of each pixel's bytes */
} Dots;

/* The window's padding is a real 0, but what lies past the depth must add nothing as a byte. */
static NnShaderExpr fetch_word(const NnShaderFetch *f, NnShaderExpr row, NnShaderExpr offset)
{
    NnShader *sh = f->tile->code->sh;
    const NnShaderBytes *bytes = f->tile->product.bytes;
    const NnShaderRound round = nn_shader_stage_round(f, offset);
    NnShaderExpr value =
        nn_shader_text(sh, "ivec4(roundEven(%s * %s)) - (%d)",
                       nn_shader_tile_input(f->tile, nn_shader_stage_pixel(f, row), &round),
                       nn_shader_float(sh, bytes->steps), bytes->shift);
    if (round.inside)
        value = nn_shader_text(sh, "nn_select(%s, %s, ivec4(0))", round.inside, value);
    return nn_shader_stage_mask(f, offset, nn_shader_text(sh, "nn_pack_bytes(%s)", value), "0u");
}

static NnShaderExpr fetch_cell(const void *data, NnShaderExpr row, NnShaderExpr column)
{
    const NnShaderFetch *f = data;
    NnShader *sh = f->tile->code->sh;
    NnShaderExpr words[4];
    for (int i = 0; i < 4; i++)
        words[i] = fetch_word(f, row, nn_shader_int(sh, "%s * 4 + %d", column, i));
    return nn_shader_text(sh, "uvec4(%s, %s, %s, %s)", words[0], words[1], words[2], words[3]);
}

static NnShaderExpr read_cell(NnShader *sh, const NnShaderPanel *panel, NnShaderExpr first, int row,
                              NnShaderExpr column)
{
    return nn_shader_var(
        sh, "uvec4", "%s",
        nn_shader_panel_cell(sh, panel, nn_shader_text(sh, "%s + %d", first, row), column));
}

static void multiply(const void *data, const NnShaderPanels *panels)
{
    const Dots *d = data;
    const NnShaderTile *tile = d->tile;
    const NnShaderTiling *t = &tile->tiling;
    NnShader *sh = tile->code->sh;
    const int steps = panels->inputs.width / t->split;
    NnShaderExpr first_filter = nn_shader_int(sh, "%s * %d", tile->y, 4 * t->slices);
    for (int step = 0; step < steps; step++) {
        NnShaderExpr column = nn_shader_int(sh, "%s * %d + %d", tile->part, steps, step);
        NnShaderExpr inputs[NN_SHADER_MAX_TILE_SIDE] = {NULL};
        for (int i = 0; i < t->pixels; i++) {
            inputs[i] = read_cell(sh, &panels->inputs, tile->x, i * t->row, column);
            if (tile->product.bytes->has_offsets)
                nn_shader_line(sh, "%s = nn_dot_bytes(%s, uvec4(0x01010101u), %s);", d->inputs[i],
                               inputs[i], d->inputs[i]);
        }
        for (int f = 0; f < 4 * t->slices; f++) {
            NnShaderExpr weights = read_cell(sh, &panels->weights, first_filter, f, column);
            for (int i = 0; i < t->pixels; i++)
                nn_shader_line(sh, "%s[%d] = nn_dot_bytes(%s, %s, %s[%d]);", d->sums[i][f / 4],
                               f % 4, inputs[i], weights, d->sums[i][f / 4], f % 4);
        }
    }
}

/* Each part of a split sum is exact as a float wherever the whole is. The first has the total. */
static void make_real(const Dots *d, const NnShaderPlace *table, int j)
{
    const NnShaderTile *tile = d->tile;
    NnShader *sh = tile->code->sh;
    NnShaderExpr slice =
        nn_shader_tile_slice(tile, nn_shader_int(sh, "%s + %d", tile->first_slice, j));
    NnShaderExpr terms[NN_SHADER_TERM_COUNT];
    for (int i = 0; i < NN_SHADER_TERM_COUNT; i++)
        terms[i] = nn_shader_fetch(
            sh, table,
            nn_shader_int(sh, "%" PRId64 " + %s",
                          tile->product.bytes->first_term + i * tile->product.slices, slice));
    for (int i = 0; i < tile->tiling.pixels; i++)
        nn_shader_line(
            sh, "%s = vec4(%s + ivec4(%s) * %s + ivec4(%s) * int(%s == 0)) * uintBitsToFloat(%s);",
            tile->sums[i][j], d->sums[i][j], terms[NN_SHADER_OFFSETS], d->inputs[i],
            terms[NN_SHADER_TOTALS], tile->part, terms[NN_SHADER_FACTORS]);
}

void nn_shader_sum_dots(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    Dots d = {tile};
    sh->has_dots = true;
    for (int i = 0; i < tile->tiling.pixels; i++) {
        d.inputs[i] = nn_shader_var(sh, "int", "0");
        for (int j = 0; j < tile->tiling.slices; j++)
            d.sums[i][j] = nn_shader_var(sh, "ivec4", "ivec4(0)");
    }
    const NnShaderBlock block = {nn_shader_constants_place(tile->code->constants, sh,
                                                           tile->product.bytes->table, 1,
                                                           NN_SHADER_BITS),
                                 .input_cell = fetch_cell, multiply, &d};
    nn_shader_sum_in_panels(tile, &block);
    for (int j = 0; j < tile->tiling.slices; j++)
        make_real(&d, &block.weights, j);
}
