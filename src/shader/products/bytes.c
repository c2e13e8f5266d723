/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the bytes in a quantised product, which the graph spells out in floats.
 *
 * With an input of (b + shift) * scale, and a filter's weights of (w + offset) * unit, where b and
 * w are signed bytes, a sum is (b . w + offset * sum(b) + shift * sum(w + offset)) * scale * unit.
 */
#include <string.h>

#include "shader/products/product.h"

/* Views only move elements. */
static NnDequantized form_behind(const NnGraph *graph, const NnDequantized *forms, NnValue value)
{
    while (graph->nodes[value]->op == NN_OP_VIEW || graph->nodes[value]->op == NN_OP_RESHAPE)
        value = graph->nodes[value]->inputs[0];
    return forms[value];
}

static void fill_table(NnShaderBytes *bytes, const NnShaderProduct *p, const NnGridWeights *grid,
                       float scale)
{
    const int64_t filters = 4 * p->slices, depth = nn_round_up(p->depth, 4);
    int8_t *cells = bytes->table->data;
    int32_t *terms = (int32_t *) bytes->table->data + 4 * bytes->first_term;
    for (int64_t f = 0; f < grid->count; f++) {
        for (int64_t k = 0; k < grid->depth; k++) {
            const int64_t at = k / p->depth * depth + k % p->depth;
            cells[(at / 16 * filters + f) * 16 + at % 16] = grid->bytes[f * grid->stride + k];
        }
        const NnGridColumn *column = &grid->columns[f];
        const float factor = (float) (column->unit * scale);
        memcpy(&terms[NN_SHADER_FACTORS * filters + f], &factor, sizeof factor);
        terms[NN_SHADER_TOTALS * filters + f] = column->total * bytes->shift;
        terms[NN_SHADER_OFFSETS * filters + f] = column->offset;
        bytes->has_offsets |= column->offset != 0;
    }
}

NnShaderBytes nn_shader_find_bytes(const NnGraph *graph, const NnDequantized *forms,
                                   const NnShaderProduct *p)
{
    const NnNode *node = graph->nodes[p->value];
    const NnDequantized form = form_behind(graph, forms, node->inputs[0]);
    float zero;
    NnGridWeights grid;
    if (form.bytes == NN_NONE || p->group_slices != p->slices ||
        !nn_read_zero_point(graph, &form, &zero) ||
        nn_graph_operand(graph, node, 1)->op != NN_OP_CONSTANT || !nn_read_grid(graph, node, &grid))
        return (NnShaderBytes){0};

    NnShaderBytes bytes = {
        .first_term = nn_div_up(p->rounds, 4) * 4 * p->slices,
        .steps = 1 / form.scale,
        .shift = (form.type == NN_UINT8 ? 128 : 0) - (int) zero,
    };
    const int64_t texels = bytes.first_term + NN_SHADER_TERM_COUNT * p->slices;
    bytes.table = nn_tensor_new(NN_INT32, &NN_SHAPE(texels, 4), NULL);
    if (bytes.table)
        fill_table(&bytes, p, &grid, form.scale);
    g_free(grid.columns);
    g_free(grid.bytes);
    return bytes;
}
