/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A group's product on cooperative matrices: from panels of halves in shared memory, to a panel of
 * floats there. How a matrix lies among its invocations is the driver's secret, so all else that a
 * kernel does happens in the panels. */
#pragma once

#include "shader/glsl/writer.h"

#define NN_SHADER_HALVES_A_CELL 8

/* Of a subgroup's matrices, along one side. */
#define NN_SHADER_MAX_MATRICES 8

/* Rows of cells in `scratch`. A spare cell follows each, so that the next lies in other banks. */
typedef struct NnShaderPanel {
    int first;
    int rows, width;
} NnShaderPanel;

static inline int nn_shader_panel_end(const NnShaderPanel *panel)
{
    return panel->first + panel->rows * (panel->width + 1);
}

/* The cells that one invocation fetches. */
static inline int nn_shader_panel_share(const NnShaderCaps *caps, const NnShaderPanel *panel)
{
    return (int) nn_div_up((int64_t) panel->rows * panel->width, caps->group_size);
}

NnShaderExpr nn_shader_panel_cell(NnShader *sh, const NnShaderPanel *panel, NnShaderExpr row,
                                  NnShaderExpr column);

/* The uvec2 of a panel's four halves number `quad` in a row. */
typedef NnShaderExpr (*NnShaderQuadFunc)(const void *data, NnShaderExpr row, NnShaderExpr quad);

/* The invocations load a panel's cells in turn, neighbours from neighbouring rows. Gives the line
 * that then stores them, so that other work can come in between. Without `quad`, `cell` gives each
 * whole uvec4. */
NnShaderExpr nn_shader_panel_fetch(NnShader *sh, const NnShaderPanel *panel, NnShaderQuadFunc quad,
                                   NnShaderQuadFunc cell, const void *data);

/* The group's subgroups lie `down` the pixels, in `parts` along the depth, and else across the
 * filters. */
typedef struct NnShaderSpread {
    int pixels, filters;
    int down, parts;
} NnShaderSpread;

/* The matrices of one subgroup, along the pixels and the filters; 0 if they do not come out even.
 */
int nn_shader_spread_rows(const NnShaderCaps *caps, const NnShaderSpread *spread);
int nn_shader_spread_columns(const NnShaderCaps *caps, const NnShaderSpread *spread);

typedef struct NnShaderMatrices {
    NnShader *sh;
    NnShaderSpread spread;
    int rows, columns;
    NnShaderExpr first_pixel, first_filter, part;
    NnShaderExpr sums[NN_SHADER_MAX_MATRICES][NN_SHADER_MAX_MATRICES];
} NnShaderMatrices;

/* With sums of zero. */
NnShaderMatrices nn_shader_matrices_begin(NnShader *sh, const NnShaderSpread *spread);

/* `inputs` has a row for each pixel. `weights` has one for each filter, or if `by_depth` one for
 * each element of the depth. */
void nn_shader_matrices_multiply(const NnShaderMatrices *m, const NnShaderPanel *inputs,
                                 const NnShaderPanel *weights, bool by_depth);

/* Where they go: a row for each part and pixel, and a cell for each slice. */
static inline NnShaderPanel nn_shader_sums_panel(const NnShaderSpread *spread, int first)
{
    return (NnShaderPanel){first, spread->parts * spread->pixels, spread->filters / 4};
}

/* Stores the sums from the cell `first` on, with a barrier after. */
NnShaderPanel nn_shader_matrices_store(const NnShaderMatrices *m, int first);
