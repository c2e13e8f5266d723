/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An invocation's tile of sums, and what all ways to fill it have in common. */
#pragma once

#include "shader/products/product.h"

#define NN_SHADER_MAX_TILE_SIDE 8

typedef struct NnShaderTile {
    NnShaderCode *code;
    const NnNode *node;
    NnShaderProduct product;
    NnShaderTiling tiling;
    int columns;
    int lanes; /* the result's axis of filters */
    NnShaderIndex batch;
    NnShaderExpr group_pixel, group_slice; /* the group's first */
    NnShaderExpr x, y, part;               /* the invocation's place in its group */
    NnShaderExpr first_pixel, first_slice;
    NnShaderExpr sums[NN_SHADER_MAX_TILE_SIDE][NN_SHADER_MAX_TILE_SIDE]; /* by pixel and slice */
} NnShaderTile;

/* Where a round of the sum is. */
typedef struct NnShaderRound {
    NnShaderExpr slice; /* of the depth */
    NnShaderExpr ky, kx;
    NnShaderExpr inside; /* a bvec4 of the lanes within the depth, or NULL for all */
} NnShaderRound;

/* --- tile.c --- */

/* Begins a kernel, with sums of zero. */
NnShaderTile nn_shader_tile_begin(NnShaderCode *code, const NnShaderProduct *product,
                                  const NnShaderTiling *tiling);
void nn_shader_tile_zero(NnShaderTile *tile);

/* `at`, which counts in steps of `step`, but for the last of `count` in place of any past it. So a
 * tile that hangs over an edge repeats what is there, and does not store it. */
NnShaderExpr nn_shader_within(NnShader *sh, NnShaderExpr at, int64_t count, int64_t step);

/* A tile's pixels lie a row apart, so that neighbouring invocations read neighbouring texels. */
NnShaderExpr nn_shader_tile_pixel(const NnShaderTile *tile, NnShaderExpr i);

/* Of any pixel of the group's, and of the invocation's own pixel `i`. */
NnShaderIndex nn_shader_tile_index(const NnShaderTile *tile, NnShaderExpr pixel);
NnShaderIndex nn_shader_tile_own_index(const NnShaderTile *tile, int i);
/* Any slice of the group's, kept within the filters. */
NnShaderExpr nn_shader_tile_slice(const NnShaderTile *tile, NnShaderExpr slice);

NnShaderRound nn_shader_tile_round(const NnShaderTile *tile, NnShaderExpr number);

/* A round's four channels of a pixel, with zeros past the depth. */
NnShaderExpr nn_shader_tile_input(const NnShaderTile *tile, NnShaderIndex index,
                                  const NnShaderRound *round);

/* The same as the uvec2 of four halves, for a product with one group. */
NnShaderExpr nn_shader_tile_halves(const NnShaderTile *tile, NnShaderIndex index,
                                   const NnShaderRound *round);

/* Adds `input` times the `weights` of its channels to `sum`. */
void nn_shader_tile_multiply(const NnShaderTile *tile, NnShaderExpr sum, NnShaderExpr input,
                             const NnShaderExpr weights[4]);

/* --- sums/direct.c: each invocation loads its own operands --- */

void nn_shader_sum_directly(const NnShaderTile *tile);
/* One round, with an input for each of the invocation's pixels. */
void nn_shader_add_round(const NnShaderTile *tile, const NnShaderExpr *inputs,
                         const NnShaderRound *round);

/* --- sums/staged.c: a group loads them once, into shared memory --- */

void nn_shader_sum_staged(const NnShaderTile *tile);

/* --- sums/panels.c: or as narrow numbers, for one of the inner blocks below --- */

/* One of the two that fetch the input is set. Its data is an NnShaderFetch. */
typedef struct NnShaderBlock {
    NnShaderPlace weights;
    NnShaderQuadFunc input_quad, input_cell;
    void (*multiply)(const void *data, const NnShaderPanels *panels);
    const void *data;
} NnShaderBlock;

typedef struct NnShaderFetch {
    const NnShaderTile *tile;
    const NnShaderBlock *block;
    NnShaderPanels panels;
    NnShaderExpr first; /* round of the stage */
} NnShaderFetch;

void nn_shader_sum_in_panels(const NnShaderTile *tile, const NnShaderBlock *block);

/* Of the stage that is being fetched: a row's pixel, and the round at an `offset`, kept within the
 * sum. The mask gives `zeros` for one that was past its end. */
NnShaderIndex nn_shader_stage_pixel(const NnShaderFetch *fetch, NnShaderExpr row);
NnShaderRound nn_shader_stage_round(const NnShaderFetch *fetch, NnShaderExpr offset);
NnShaderExpr nn_shader_stage_mask(const NnShaderFetch *fetch, NnShaderExpr offset,
                                  NnShaderExpr bits, const char *zeros);

/* --- sums/dots.c: bytes, on integer dot products --- */

void nn_shader_sum_dots(const NnShaderTile *tile);

/* --- sums/cooperative.c: halves, on matrix units --- */

void nn_shader_sum_cooperatively(const NnShaderTile *tile);
/* Adds the invocation's share of what nn_shader_matrices_store() left. */
void nn_shader_tile_add_panel(const NnShaderTile *tile, const NnShaderPanel *sums);

/* --- sums/attention.c: the input is a softmax, which is computed on the way --- */

void nn_shader_sum_attended(const NnShaderTile *tile);
bool nn_shader_attends(const NnShaderCode *code, const NnNode *node);
/* Of such a node: the depth of its scores' product, or 0 if it reads them. */
int64_t nn_shader_key_depth(const NnShaderCode *code, const NnNode *node);

/* --- sums/heads.c: its products on matrix units. `scores` is the tile of the first. --- */

void nn_shader_head_begin(const NnShaderHead *head, const NnShaderTile *scores);
/* For the stretch from a slice of keys on. */
void nn_shader_head_score(const NnShaderHead *head, const NnShaderTile *tile,
                          const NnShaderTile *scores, NnShaderExpr first_slice);
void nn_shader_head_put_powers(const NnShaderHead *head, const NnShaderTile *tile, int query,
                               NnShaderExpr powers);
void nn_shader_head_weigh(const NnShaderHead *head, const NnShaderTile *tile);

/* --- results.c --- */

/* Finishes the sums, and stores or holds the results. */
void nn_shader_tile_store(const NnShaderTile *tile);

/* --- plane.c: the results are held for another node --- */

/* The cell at which slice 0 would start. */
NnShaderExpr nn_shader_plane_origin(const NnShaderTile *tile);
void nn_shader_finish_planes(const NnShaderTile *tile);

/* --- product.c --- */

/* As nn_shader_product_of(), for a node that is a product, and whose `pixel_axes` are given. */
NnShaderProduct nn_shader_measure_product(const NnShaderCaps *caps, const NnShaderCode *code,
                                          NnValue value, NnAxes pixel_axes);
