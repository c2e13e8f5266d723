/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/glsl/matrices.h"

#define ROWS "gl_CooperativeMatrixLayoutRowMajor"
#define COLUMNS "gl_CooperativeMatrixLayoutColumnMajor"

static NnShaderExpr place_in(NnShader *sh, const NnShaderPanel *panel, NnShaderExpr row,
                             NnShaderExpr column)
{
    nn_shader_use_scratch(sh, nn_shader_panel_end(panel));
    return nn_shader_text(sh, "%d + (%s) * %d + %s", panel->first, row, panel->width + 1, column);
}

NnShaderExpr nn_shader_panel_cell(NnShader *sh, const NnShaderPanel *panel, NnShaderExpr row,
                                  NnShaderExpr column)
{
    return nn_shader_text(sh, "scratch[%s]", place_in(sh, panel, row, column));
}

/* Where the cells run out, invocations repeat the last of their row. */
NnShaderExpr nn_shader_panel_fetch(NnShader *sh, const NnShaderPanel *panel, NnShaderQuadFunc quad,
                                   NnShaderQuadFunc cell, const void *data)
{
    const int size = sh->caps->group_size, rows = panel->rows, total = rows * panel->width;
    NnShaderExpr stores = "";
    for (int taken = 0; taken < total; taken += size) {
        NnShaderExpr row = nn_shader_int(sh, "(thread & %d) + %d", rows - 1, taken % rows);
        NnShaderExpr column = nn_shader_int(sh, "int(uint(thread) / %du) + %d", rows, taken / rows);
        if (taken + size > total)
            column = nn_shader_int(sh, "min(%s, %d)", column, panel->width - 1);
        NnShaderExpr bits;
        if (quad) {
            NnShaderExpr low = quad(data, row, nn_shader_int(sh, "%s * 2", column));
            bits = nn_shader_text(sh, "uvec4(%s, %s)", low,
                                  quad(data, row, nn_shader_int(sh, "%s * 2 + 1", column)));
        } else {
            bits = cell(data, row, column);
        }
        stores = nn_shader_text(sh, "%s%s = %s; ", stores,
                                nn_shader_panel_cell(sh, panel, row, column), bits);
    }
    return stores;
}

static int count_across(const NnShaderCaps *caps, const NnShaderSpread *spread)
{
    return caps->group_size / caps->subgroup / spread->down / spread->parts;
}

int nn_shader_spread_rows(const NnShaderCaps *caps, const NnShaderSpread *spread)
{
    return spread->pixels / spread->down / caps->matrix_pixels;
}

int nn_shader_spread_columns(const NnShaderCaps *caps, const NnShaderSpread *spread)
{
    const int across = count_across(caps, spread);
    return across ? spread->filters / across / caps->matrix_filters : 0;
}

static const char *type_of(NnShader *sh, const char *element, int rows, int columns,
                           const char *use)
{
    return nn_shader_text(sh, "coopmat<%s, gl_ScopeSubgroup, %d, %d, gl_MatrixUse%s>", element,
                          rows, columns, use);
}

NnShaderMatrices nn_shader_matrices_begin(NnShader *sh, const NnShaderSpread *spread)
{
    const NnShaderCaps *caps = sh->caps;
    const int across = count_across(caps, spread);
    NnShaderMatrices m = {sh, *spread, nn_shader_spread_rows(caps, spread),
                          nn_shader_spread_columns(caps, spread)};
    sh->has_matrices = true;
    m.first_pixel = nn_shader_int(sh, "int(gl_SubgroupID %% %du) * %d", spread->down,
                                  spread->pixels / spread->down);
    m.first_filter = nn_shader_int(sh, "int(gl_SubgroupID / %du %% %du) * %d", spread->down, across,
                                   spread->filters / across);
    m.part =
        nn_shader_int(sh, "int(gl_SubgroupID / %du %% %du)", spread->down * across, spread->parts);
    const char *type =
        type_of(sh, "float", caps->matrix_pixels, caps->matrix_filters, "Accumulator");
    for (int i = 0; i < m.rows; i++) {
        for (int j = 0; j < m.columns; j++)
            m.sums[i][j] = nn_shader_var(sh, type, "%s(0.0)", type);
    }
    return m;
}

/* From the halves at `row` and `column` of a panel on. */
static NnShaderExpr load(NnShader *sh, const char *type, const NnShaderPanel *panel,
                         NnShaderExpr row, NnShaderExpr column, const char *layout)
{
    NnShaderExpr name = nn_shader_text(sh, "m%d", sh->n_names++);
    NnShaderExpr cell = nn_shader_text(sh, "((%s) >> 3)", column);
    nn_shader_line(sh, "%s %s;", type, name);
    nn_shader_line(sh, "coopMatLoad(%s, scratch, uint(%s), %du, %s);", name,
                   place_in(sh, panel, row, cell), panel->width + 1, layout);
    return name;
}

void nn_shader_matrices_multiply(const NnShaderMatrices *m, const NnShaderPanel *inputs,
                                 const NnShaderPanel *weights, bool by_depth)
{
    NnShader *sh = m->sh;
    const int height = sh->caps->matrix_pixels, width = sh->caps->matrix_filters,
              step = sh->caps->matrix_depth;
    const int depth = inputs->width * NN_SHADER_HALVES_A_CELL / m->spread.parts;
    const char *left_type = type_of(sh, "float16_t", height, step, "A"),
               *right_type = type_of(sh, "float16_t", step, width, "B");
    for (int done = 0; done < depth; done += step) {
        NnShaderExpr at = nn_shader_int(sh, "%s * %d + %d", m->part, depth, done),
                     left[NN_SHADER_MAX_MATRICES];
        for (int i = 0; i < m->rows; i++)
            left[i] = load(sh, left_type, inputs,
                           nn_shader_text(sh, "%s + %d", m->first_pixel, i * height), at, ROWS);
        for (int j = 0; j < m->columns; j++) {
            NnShaderExpr filter = nn_shader_text(sh, "%s + %d", m->first_filter, j * width);
            NnShaderExpr right = by_depth ? load(sh, right_type, weights, at, filter, ROWS)
                                          : load(sh, right_type, weights, filter, at, COLUMNS);
            for (int i = 0; i < m->rows; i++)
                nn_shader_line(sh, "%s = coopMatMulAdd(%s, %s, %s);", m->sums[i][j], left[i], right,
                               m->sums[i][j]);
        }
    }
}

NnShaderPanel nn_shader_matrices_store(const NnShaderMatrices *m, int first)
{
    NnShader *sh = m->sh;
    const NnShaderPanel panel = nn_shader_sums_panel(&m->spread, first);
    for (int i = 0; i < m->rows; i++) {
        NnShaderExpr row = nn_shader_text(sh, "%s * %d + %s + %d", m->part, m->spread.pixels,
                                          m->first_pixel, i * sh->caps->matrix_pixels);
        for (int j = 0; j < m->columns; j++) {
            NnShaderExpr slice = nn_shader_text(sh, "((%s + %d) >> 2)", m->first_filter,
                                                j * sh->caps->matrix_filters);
            nn_shader_line(sh, "coopMatStore(%s, scratch, uint(%s), %du, " ROWS ");", m->sums[i][j],
                           place_in(sh, &panel, row, slice), panel.width + 1);
        }
    }
    nn_shader_barrier(sh);
    return panel;
}
