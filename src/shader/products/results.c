/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a tile's sums to its results: the parts of a split sum meet, and the epilogue runs. */
#include <inttypes.h>

#include "shader/products/tile.h"

/* One of a tile's results on its way. */
typedef struct Result {
    NnShaderExpr pixel, slice;
    NnShaderIndex index; /* kept within the tensor */
    NnShaderExpr value;
} Result;

/* Elements count along the pixels first. */
static Result finish(const NnShaderTile *tile, NnShaderExpr element, NnShaderExpr sum)
{
    NnShader *sh = tile->code->sh;
    const int pixels = tile->tiling.pixels;
    Result r = {
        nn_shader_tile_pixel(tile, nn_shader_text(sh, "(%s & %d)", element, pixels - 1)),
        nn_shader_int(sh, "%s + int(uint(%s) / %du)", tile->first_slice, element, pixels),
    };
    r.index = nn_shader_tile_index(tile, r.pixel);
    r.index.at[tile->lanes] = nn_shader_tile_slice(tile, r.slice);
    NnShaderExpr bias = nn_shader_bias(tile->code, tile->node, r.index.at[tile->lanes]);
    nn_shader_assume(tile->code, tile->product.value, &r.index,
                     nn_shader_let(sh, "vec4", "%s + %s", sum, bias));
    const NnValue held = tile->product.held;
    r.value = nn_shader_value(tile->code, held != NN_NONE ? held : tile->code->result, &r.index);
    return r;
}

static void store(const NnShaderTile *tile, const Result *r)
{
    NnShaderCode *code = tile->code;
    NnShader *sh = code->sh;
    const NnShaderPlace *place = &code->places[code->result];
    const NnShaderTiling *t = &tile->tiling;
    /* A compiler moves the epilogue's loads into a branch, where each waits for the one before. */
    const bool is_inside = tile->product.pixels % ((int64_t) t->row * t->pixels) == 0 &&
                           sh->caps->staged_tile &&
                           tile->product.slices % ((int64_t) tile->columns * t->slices) == 0;
    if (is_inside)
        nn_shader_open(sh, "%s", "");
    else
        nn_shader_open(sh, "if (%s < %" PRId64 " && %s < %" PRId64 ")", r->pixel,
                       tile->product.pixels, r->slice, tile->product.slices);
    if (tile->product.held != NN_NONE)
        nn_shader_line(sh, "scratch[%s + %s * %" PRId64 " + %s] = floatBitsToUint(%s);",
                       nn_shader_plane_origin(tile), r->slice, tile->product.pixels, r->pixel,
                       r->value);
    else
        nn_shader_put(sh, place, nn_shader_texel_of(sh, place, &tile->node->shape, &r->index),
                      r->value);
    nn_shader_close(sh);
}

/* A few results are computed before the first is stored, so that their loads overlap. */
static void store_all(const NnShaderTile *tile, const NnShaderExpr *elements,
                      const NnShaderExpr *sums, int count)
{
    Result results[NN_SHADER_MAX_TILE_SIDE];
    for (int first = 0; first < count; first += NN_SHADER_MAX_TILE_SIDE) {
        const int together = MIN(count - first, NN_SHADER_MAX_TILE_SIDE);
        for (int i = 0; i < together; i++)
            results[i] = finish(tile, elements[first + i], sums[first + i]);
        for (int i = 0; i < together; i++)
            store(tile, &results[i]);
    }
}

int nn_shader_split_cells(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    return t->split > 1 ? caps->group_size * MIN(t->pixels * t->slices, t->split) : 0;
}

/* Each part finishes one element in each turn. Parts past the tile's end have none. */
static NnShaderExpr own_element(const NnShaderTile *tile, int first)
{
    const NnShaderTiling *t = &tile->tiling;
    return nn_shader_int(tile->code->sh, "%d + (%s & %d)", first, tile->part,
                         t->pixels * t->slices - 1);
}

/* The parts put a turn's elements in shared memory, from `first` on. */
static void share_turn(const NnShaderTile *tile, int first)
{
    NnShader *sh = tile->code->sh;
    const NnShaderTiling *t = &tile->tiling;
    if (first)
        nn_shader_barrier(sh);
    for (int e = first; e < MIN(first + t->split, t->pixels * t->slices); e++)
        nn_shader_line(sh, "scratch[%d + thread] = floatBitsToUint(%s);",
                       (e - first) * sh->caps->group_size,
                       tile->sums[e % t->pixels][e / t->pixels]);
    nn_shader_barrier(sh);
}

static NnShaderExpr add_parts(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    const int size = sh->caps->group_size, peers = size / tile->tiling.split;
    NnShaderExpr first = nn_shader_int(sh, "%s * %d + (thread & %d)", tile->part, size, peers - 1);
    NnShaderExpr sum = nn_shader_var(sh, "vec4", "vec4(0)");
    for (int part = 0; part < tile->tiling.split; part++)
        nn_shader_line(sh, "%s += uintBitsToFloat(scratch[%s + %d]);", sum, first, part * peers);
    return sum;
}

void nn_shader_tile_store(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    const NnShaderTiling *t = &tile->tiling;
    const int count = t->pixels * t->slices;
    NnShaderExpr elements[NN_SHADER_MAX_TILE_SIDE * NN_SHADER_MAX_TILE_SIDE],
        sums[G_N_ELEMENTS(elements)];
    nn_shader_use_scratch(sh, nn_shader_split_cells(sh->caps, t));
    int own = 0;
    for (int first = 0; first < count; first += t->split, own++) {
        if (t->split > 1)
            share_turn(tile, first);
        if (t->split > count)
            nn_shader_open(sh, "if (%s < %d)", tile->part, count);
        elements[own] = t->split > 1 ? own_element(tile, first) : nn_shader_text(sh, "%d", first);
        sums[own] =
            t->split > 1 ? add_parts(tile) : tile->sums[first % t->pixels][first / t->pixels];
    }
    store_all(tile, elements, sums, own);
    if (t->split > count)
        nn_shader_close(sh);
}
