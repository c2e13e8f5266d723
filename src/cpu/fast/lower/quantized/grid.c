/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the integers in weights. The builder has folded their scales into them, and perhaps the
 * next layer's too, so each column is searched for the unit that it is a multiple of. */
#include <math.h>

#include "cpu/fast/lower/quantized/quantized.h"

/* What a few roundings to float may have done to a weight. */
#define TOLERANCE 1e-6f

static bool fits_unit(const float *weights, int64_t count, double unit, float tolerance,
                      int16_t *steps)
{
    const float inverse = (float) (1 / unit);
    int low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        const float exact = weights[i] * inverse;
        if (!(fabsf(exact) < NN_MAX_CENTRED + 0.5f))
            return false;
        const int step = (int) (exact + copysignf(0.5f, exact));
        if (fabsf(exact - (float) step) > tolerance * fabsf(exact))
            return false;
        low = MIN(low, step);
        high = MAX(high, step);
        steps[i] = (int16_t) step;
    }
    return high - low <= NN_MAX_CENTRED;
}

/* 0 if there is none. Integers keep the unit 1, so that their sums stay exact. */
static double find_unit(const float *weights, int64_t count, int16_t *steps)
{
    if (fits_unit(weights, count, 1, 0, steps))
        return 1;
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, fabsf(weights[i]));
    for (int top = 1; isnormal(largest) && top <= NN_MAX_CENTRED; top++) {
        if (fits_unit(weights, count, (double) largest / top, TOLERANCE, steps))
            return (double) largest / top;
    }
    return 0;
}

/* In the order of a patch, which has its channels innermost. */
static void read_column(const NnNode *node, const NnTensor *weights, const NnGrid *grid,
                        int64_t column, float *out)
{
    const float *data = weights->data;
    if (node->op == NN_OP_MATMUL) {
        for (int64_t k = 0; k < grid->depth; k++)
            out[k] = data[k * grid->columns + column];
        return;
    }
    const int64_t channels = weights->shape.dims[1], taps = grid->depth / channels;
    for (int64_t tap = 0; tap < taps; tap++) {
        for (int64_t c = 0; c < channels; c++)
            *out++ = data[column * grid->depth + c * taps + tap];
    }
}

NnGrid *nn_find_grid(NnLowering *l, const NnNode *node)
{
    const NnTensor *weights = nn_graph_operand(l->graph, node, 1)->constant;
    const int64_t columns = node->shape.dims[nn_columns_of(node)], count = nn_tensor_count(weights);
    const int64_t depth = count / columns;
    if (count == 0 || depth > NN_MAX_BYTE_DEPTH ||
        (node->op == NN_OP_MATMUL && weights->shape.dims[weights->shape.rank - 2] != depth))
        return NULL;

    NnGrid grid = {columns, depth, node->op == NN_OP_CONV ? node->conv.groups : 1};
    g_autofree double *units = g_try_new(double, columns);
    g_autofree int16_t *steps = g_try_new(int16_t, count);
    g_autofree float *column = g_new0(float, depth);
    if (!units || !steps)
        return NULL;
    for (int64_t c = 0; c < columns; c++) {
        read_column(node, weights, &grid, c, column);
        units[c] = find_unit(column, depth, steps + c * depth);
        if (units[c] == 0)
            return NULL;
    }
    g_ptr_array_add(l->drafts, grid.units = g_steal_pointer(&units));
    g_ptr_array_add(l->drafts, grid.steps = g_steal_pointer(&steps));
    return nn_keep_draft(l, &grid, sizeof(grid));
}
