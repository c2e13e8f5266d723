/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the integers in weights. The builder has folded their scales into them, and perhaps the
 * next layer's too, so each column is searched for the unit that it is a multiple of. */
#include <math.h>

#include "engine/graph/quantized.h"

/* What a few roundings to float may have done to a weight. */
#define TOLERANCE 1e-6f

/* Columns that are read at a time, so that a matrix gives up whole cache lines. */
#define READ_COLUMNS 8

static bool fits_unit(const float *weights, int64_t count, double unit, float tolerance,
                      NnGridColumn *column, int8_t *bytes)
{
    const float inverse = (float) (1 / unit);
    int low = 0, high = 0, total = 0;
    for (int64_t i = 0; i < count; i++) {
        const float exact = weights[i] * inverse, nearest = NN_NEAREST(exact);
        if (!(fabsf(nearest) <= NN_MAX_CENTRED) ||
            fabsf(exact - nearest) > tolerance * fabsf(exact))
            return false;
        const int step = (int) nearest;
        low = MIN(low, step);
        high = MAX(high, step);
        total += step;
        bytes[i] = (int8_t) step;
    }
    const int offset = high > INT8_MAX ? high - INT8_MAX : MIN(low - INT8_MIN, 0);
    for (int64_t i = 0; offset && i < count; i++)
        bytes[i] = (int8_t) (bytes[i] - offset);
    *column = (NnGridColumn){unit, offset, total};
    return high - low <= NN_MAX_CENTRED;
}

/* Integers keep the unit 1, so that their sums stay exact. */
static bool find_unit(const float *weights, int64_t count, NnGridColumn *column, int8_t *bytes)
{
    if (fits_unit(weights, count, 1, 0, column, bytes))
        return true;
    float largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, fabsf(weights[i]));
    for (int top = 1; isnormal(largest) && top <= NN_MAX_CENTRED; top++) {
        if (fits_unit(weights, count, (double) largest / top, TOLERANCE, column, bytes))
            return true;
    }
    return false;
}

/* Each in the order of a patch, which has its channels innermost. */
static void read_columns(const NnNode *node, const NnTensor *weights, const NnGridWeights *grid,
                         int64_t first, float *out)
{
    const float *data = weights->data;
    const int64_t count = MIN(READ_COLUMNS, grid->count - first), depth = grid->depth;
    if (node->op == NN_OP_MATMUL) {
        for (int64_t k = 0; k < depth; k++) {
            for (int64_t i = 0; i < count; i++)
                out[i * depth + k] = data[k * grid->count + first + i];
        }
        return;
    }
    const int64_t channels = weights->shape.dims[1], taps = depth / channels;
    for (int64_t i = first; i < first + count; i++) {
        for (int64_t tap = 0; tap < taps; tap++) {
            for (int64_t c = 0; c < channels; c++)
                *out++ = data[i * depth + c * taps + tap];
        }
    }
}

bool nn_read_grid(const NnGraph *graph, const NnNode *node, NnGridWeights *found)
{
    const NnTensor *weights = nn_graph_operand(graph, node, 1)->constant;
    const int64_t count = node->shape.dims[nn_columns_of(node)];
    const int64_t depth = nn_tensor_count(weights) / count;
    if (depth == 0 || depth > NN_MAX_BYTE_DEPTH ||
        (node->op == NN_OP_MATMUL && weights->shape.dims[weights->shape.rank - 2] != depth))
        return false;

    const NnGridWeights grid = {count, depth, nn_round_up(depth, 4)};
    g_autofree NnGridColumn *columns = g_try_new(NnGridColumn, count);
    g_autofree int8_t *bytes = g_try_malloc0_n(count, grid.stride);
    g_autofree float *floats = g_try_new0(float, depth *READ_COLUMNS);
    if (!columns || !bytes || !floats)
        return false;
    for (int64_t c = 0; c < count; c++) {
        if (c % READ_COLUMNS == 0)
            read_columns(node, weights, &grid, c, floats);
        if (!find_unit(floats + c % READ_COLUMNS * depth, depth, &columns[c],
                       bytes + c * grid.stride))
            return false;
    }
    *found = grid;
    found->columns = g_steal_pointer(&columns);
    found->bytes = g_steal_pointer(&bytes);
    return true;
}
