/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions and matrix products of bytes: their weights' order, and their slabs. */
#include <string.h>

#include "cpu/fast/lower/quantized/quantized.h"

/* A slab: about the words of its operand and sums, and the fewest rows. */
#define SLAB_WORDS 6144
#define MIN_SLAB_ROWS 48

/* Bytes go as they are. 16 bits have room for the offset. */
static void pack_column(const NnGrid *grid, int64_t column, int dot, float *words, int64_t width)
{
    const int8_t *bytes = grid->bytes + column * grid->stride;
    const int offset = grid->columns[column].offset;
    for (int64_t k = 0, depth = grid->depth; k < depth; k += dot, words += width) {
        if (dot == 4) {
            memcpy(words, bytes + k, sizeof(*words));
            continue;
        }
        const int16_t pair[] = {(int16_t) (bytes[k] + offset),
                                (int16_t) (k + 1 < depth ? bytes[k + 1] + offset : 0)};
        memcpy(words, pair, sizeof(*words));
    }
}

NnPlace nn_new_words(NnLowering *l, int64_t count)
{
    return nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(count), 0).place;
}

static void pack_weights(NnLowering *l, const NnKernels *kernels, NnGrid *grid)
{
    NnByteProductJob *job = &grid->packed;
    const int dot = kernels->dot;
    const int64_t filters = grid->count / grid->groups;
    job->job.kernel = kernels->byte_product;
    job->depth = grid->depth;
    job->words = nn_div_up(grid->depth, dot);
    job->width = MIN(kernels->panel, nn_round_up(filters, kernels->lanes));
    const int64_t panels = nn_div_up(filters, job->width), panel_size = job->words * job->width;
    job->weights = nn_new_words(l, grid->groups * panels * panel_size);
    job->totals = nn_new_words(l, grid->count);
    if (dot == 4 && grid->has_offsets) {
        job->offsets = nn_new_words(l, grid->count);
        job->ones = nn_new_words(l, job->words * kernels->lanes);
    }
    if (!nn_fills_constants(l))
        return;

    for (int64_t c = 0; c < grid->count; c++) {
        const int64_t panel = c / filters * panels + c % filters / job->width;
        float *words = nn_place_data(job->weights) + panel * panel_size + c % filters % job->width;
        pack_column(grid, c, dot, words, job->width);
        ((int32_t *) nn_place_data(job->totals))[c] = grid->columns[c].total;
        if (job->offsets.buffer)
            ((int32_t *) nn_place_data(job->offsets))[c] = grid->columns[c].offset;
    }
    for (int64_t k = 0; job->ones.buffer && k < grid->depth; k++) {
        float *words = nn_place_data(job->ones) + k / 4 * kernels->lanes;
        for (int lane = 0; lane < kernels->lanes; lane++)
            ((int8_t *) (words + lane))[k % 4] = 1;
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
        pack_weights(l, nn_prepare_pairs(l, value) ? kernels->pairs : kernels, grid);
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

    const int64_t rows = nn_shape_count(&out.shape) / grid->count;
    job->partition = nn_cut_product(l, grid->groups, rows, grid->count / grid->groups, job->words,
                                    MAX(SLAB_WORDS / (job->words + job->width), MIN_SLAB_ROWS));
    job->job.tasks = grid->groups * nn_partition_count(&job->partition);
    job->job.scratch = nn_byte_product_scratch(job, kernels->panel);
    nn_emit(l, &job->job);
    return taken;
}
