/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions and matrix products of bytes: their weights' order, and their slabs. */
#include "cpu/fast/lower/quantized/quantized.h"

/* A slab: about the words of its operand and sums, and the fewest rows. */
#define SLAB_WORDS 6144
#define MIN_SLAB_ROWS 48

/* What to take from a column's weights, to leave signed bytes. */
static int find_offset(const NnGrid *grid, int64_t column, int dot)
{
    int low = 0, high = 0;
    for (int64_t k = 0; dot == 4 && k < grid->depth; k++) {
        low = MIN(low, grid->steps[column * grid->depth + k]);
        high = MAX(high, grid->steps[column * grid->depth + k]);
    }
    return high > INT8_MAX ? high - INT8_MAX : MIN(low - INT8_MIN, 0);
}

/* Weight `k` of the column whose first word is at `words`. */
static void put_weight(float *words, int64_t width, int dot, int64_t k, int weight)
{
    if (dot == 4)
        ((int8_t *) (words + k / 4 * width))[k % 4] = (int8_t) weight;
    else
        ((int16_t *) (words + k / 2 * width))[k % 2] = (int16_t) weight;
}

static NnPlace new_words(NnLowering *l, int64_t count)
{
    return nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(count), 0).place;
}

static void pack_weights(NnLowering *l, const NnGrid *grid, NnByteProductJob *job)
{
    const NnKernels *kernels = l->code->kernels;
    const int dot = kernels->dot;
    const int64_t filters = grid->columns / grid->groups;
    job->depth = grid->depth;
    job->words = nn_div_up(grid->depth, dot);
    job->width = MIN(kernels->panel, nn_round_up(filters, kernels->lanes));
    const int64_t panels = nn_div_up(filters, job->width), panel_size = job->words * job->width;
    job->weights = new_words(l, grid->groups * panels * panel_size);
    job->totals = new_words(l, grid->columns);
    for (int64_t c = 0; c < grid->columns && !job->offsets.buffer; c++) {
        if (find_offset(grid, c, dot) != 0) {
            job->offsets = new_words(l, grid->columns);
            job->ones = new_words(l, job->words * kernels->lanes);
        }
    }
    if (!nn_fills_constants(l))
        return;

    for (int64_t c = 0; c < grid->columns; c++) {
        const int64_t panel = c / filters * panels + c % filters / job->width;
        float *words = nn_place_data(job->weights) + panel * panel_size + c % filters % job->width;
        const int16_t *steps = grid->steps + c * grid->depth;
        const int offset = job->offsets.buffer ? find_offset(grid, c, dot) : 0;
        int32_t total = 0;
        for (int64_t k = 0; k < grid->depth; k++) {
            put_weight(words, job->width, dot, k, steps[k] - offset);
            total += steps[k];
        }
        ((int32_t *) nn_place_data(job->totals))[c] = total;
        if (offset)
            ((int32_t *) nn_place_data(job->offsets))[c] = offset;
    }
    for (int lane = 0; job->ones.buffer && lane < kernels->lanes; lane++) {
        for (int64_t k = 0; k < grid->depth; k++)
            put_weight(nn_place_data(job->ones) + lane, kernels->lanes, dot, k, 1);
    }
}

int nn_lower_byte_product(NnLowering *l, NnValue value, const NnValue *nodes, int count)
{
    const NnNode *node = l->graph->nodes[value];
    const NnKernels *kernels = l->code->kernels;
    const NnQuantizedLayer *layer = l->values[value].quantized;
    const int axis = nn_columns_of(node);
    NnGrid *grid = layer->grid;
    if (!grid->packed.weights.buffer)
        pack_weights(l, grid, &grid->packed);
    NnByteProductJob *job = nn_new_part(l, sizeof(NnByteProductJob));
    *job = grid->packed;

    NnArray in = nn_byte_operand(l, layer->in.bytes, axis), out;
    if (node->op == NN_OP_MATMUL && !nn_find_row_stride(&in, axis, &job->in_stride))
        in = nn_make_dense(l, &in, 0);
    const int taken = nn_lower_finish(l, value, nodes, count, &job->finish, &out);
    job->in = in.place;
    job->zero = nn_zero_point_of(l, &layer->in);
    if (!nn_find_row_stride(&in, axis, &job->in_stride) ||
        (node->op == NN_OP_CONV && !nn_is_single_tap(&node->conv.window))) {
        NnScan *patches = nn_new_part(l, sizeof(NnScan));
        *patches = nn_make_scan(l, &node->conv.window, &in, &out);
        patches->in.channels /= grid->groups;
        job->patches = patches;
    }

    const int64_t rows = nn_shape_count(&out.shape) / grid->columns;
    job->partition = nn_cut_product(l, grid->groups, rows, grid->columns / grid->groups, job->words,
                                    MAX(SLAB_WORDS / (job->words + job->width), MIN_SLAB_ROWS));
    job->job = (NnJob){kernels->byte_product, grid->groups * nn_partition_count(&job->partition),
                       nn_byte_product_scratch(job, kernels->panel)};
    nn_emit(l, &job->job);
    return taken;
}
