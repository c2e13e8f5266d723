/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions, matrix products and attention are one kernel. */
#pragma once

#include "engine/graph/quantized.h"
#include "shader/glsl/matrices.h"
#include "shader/kernels/value.h"

/* False if the node needs another kernel. */
bool nn_shader_is_product(const NnGraph *graph, const NnNode *node);
/* Whether matrix units could take it, as far as its weights go. */
bool nn_shader_suits_matrices(const NnGraph *graph, const NnNode *node);
/* As nn_shader_is_product(), for a task, whose product may be its anchor or a guest of that. */
bool nn_shader_product_of(const NnShaderCaps *caps, const NnShaderCode *code, NnValue anchor,
                          NnShaderProduct *product);

/* The invocations of a group that lie along the filters. */
static inline int nn_shader_columns(const NnShaderCaps *caps, const NnShaderTiling *tiling)
{
    return caps->group_size / tiling->row / tiling->split;
}

/* Its work groups: along the batches, the pixels and the filters. */
NnShape nn_shader_product_grid(const NnShaderCaps *caps, const NnShaderProduct *product,
                               const NnShaderTiling *tiling);

/* The invocations that costs take to run in step. */
#define NN_SHADER_WARP 32

/* In cycles, roughly. */
double nn_shader_tiling_cost(const NnShaderCaps *caps, const NnShaderProduct *product,
                             const NnShaderTiling *tiling);

/* Of one invocation that attends: the lanes of a vec4. */
#define NN_SHADER_MAX_QUERIES 4

/* The most cells of a stage that one invocation fetches. */
#define NN_SHADER_MAX_CELLS 16

/* What a group keeps in shared memory at a time, in cells of 16 bytes. */
typedef struct NnShaderStage {
    int rounds;
    int packing;         /* the texels in a cell */
    int pixels, slices;  /* of the group's tile */
    int inputs, weights; /* cells of each */
} NnShaderStage;

NnShaderStage nn_shader_stage_of(const NnShaderCaps *caps, const NnShaderProduct *product,
                                 const NnShaderTiling *tiling);

/* A stage for matrix units or dot products. */
typedef struct NnShaderPanels {
    NnShaderPanel inputs, weights;
} NnShaderPanels;

NnShaderPanels nn_shader_panels_of(const NnShaderCaps *caps, const NnShaderTiling *tiling);

/* What NnShaderBytes has for each filter. */
enum {
    NN_SHADER_FACTORS,
    NN_SHADER_TOTALS,
    NN_SHADER_OFFSETS,
    NN_SHADER_TERM_COUNT
};

/* `forms` has one for each value. The caller frees the table. */
NnShaderBytes nn_shader_find_bytes(const NnGraph *graph, const NnDequantized *forms,
                                   const NnShaderProduct *product);

/* On matrix units: how a group's subgroups share its tile, and its cells of shared memory. */
NnShaderSpread nn_shader_spread_of(const NnShaderCaps *caps, const NnShaderTiling *tiling);
int nn_shader_cooperative_cells(const NnShaderCaps *caps, const NnShaderTiling *tiling);

/* The same for attention. */
typedef struct NnShaderHead {
    NnShaderSpread scoring, weighing;
    NnShaderPanel queries, keys, powers, values;
    int sums; /* the first cell of either product's */
    int cells;
} NnShaderHead;

NnShaderHead nn_shader_head_of(const NnShaderCaps *caps, const NnShaderProduct *product,
                               const NnShaderTiling *tiling);

/* The cells in which the parts of a split sum meet. */
int nn_shader_split_cells(const NnShaderCaps *caps, const NnShaderTiling *tiling);
/* Those, and after them a group's planes. */
int64_t nn_shader_plane_cells(const NnShaderCaps *caps, const NnShaderProduct *product,
                              const NnShaderTiling *tiling);

void nn_shader_product_kernel(NnShaderCode *code, const NnShaderProduct *product,
                              const NnShaderTiling *tiling);
