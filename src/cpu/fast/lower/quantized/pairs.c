/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decides whether a product runs on NnKernels.pairs, and which side has its large pairs halved. */
#include <stdlib.h>

#include "cpu/fast/lower/quantized/quantized.h"

#define LANES ((int64_t) G_N_ELEMENTS(((NnWeightHalf *) NULL)->odd))

/* Pairs save a quarter, and a half costs nearly two words. Small inputs have still fewer halves. */
#define MIN_WORDS_PER_HALF 8
#define WORDS_PER_INPUT_HALF 32

/* Inputs crowd around their zero point, so few pairs are large if that is low. Pictures, which have
 * few channels, fill their range. */
#define MAX_LOW_ZERO 48
#define MIN_CHANNELS 16

/* Fewer do not repay a pass over each row, to halve it or to sum it for the offsets. */
#define MIN_FILTERS 64

static bool has_large_pair(const int8_t *word)
{
    return abs(word[0] + word[1]) > NN_MAX_WEIGHT_PAIR ||
           abs(word[2] + word[3]) > NN_MAX_WEIGHT_PAIR;
}

/* The same for a word of each of the `lanes` columns from `column` on. */
static bool needs_halving(const NnGrid *grid, int64_t column, int64_t lanes, int64_t word)
{
    bool large = false;
    for (int64_t c = column; c < column + lanes; c++)
        large |= has_large_pair(grid->bytes + c * grid->stride + word * 4);
    return large;
}

static NnWeightHalf take_half(NnGrid *grid, int64_t column, int64_t lanes, int64_t word)
{
    NnWeightHalf half = {(int32_t) column, (int32_t) word};
    for (int64_t i = 0; i < lanes; i++) {
        uint32_t *bytes = (uint32_t *) (grid->bytes + (column + i) * grid->stride) + word;
        half.odd[i] = *bytes & NN_ODD_BYTES;
        *bytes &= ~NN_ODD_BYTES;
    }
    return half;
}

/* Counts the halves, but not far beyond `most`. If there is a `job`, they are moved to it. */
static int32_t find_halves(NnGrid *grid, int64_t most, int panel, const NnByteProductJob *job)
{
    const int64_t filters = grid->count / grid->groups;
    int32_t count = 0;
    for (int64_t c = 0, lanes, panels = 0; c < grid->count && count <= most; c += lanes) {
        lanes = MIN(LANES, filters - c % filters);
        for (int64_t k = 0; k < grid->stride / 4; k++) {
            if (!needs_halving(grid, c, lanes, k))
                continue;
            if (job)
                ((NnWeightHalf *) nn_place_data(job->halves))[count] = take_half(grid, c, lanes, k);
            count++;
        }
        panels += c % filters % panel == 0;
        if (job)
            ((int32_t *) nn_place_data(job->first_halves))[panels] = count;
    }
    return count;
}

static bool has_small_inputs(const NnLowering *l, const NnNode *node, const NnDequantized *in)
{
    float zero = 0;
    if (in->zero != NN_NONE && !nn_read_scalar(l->graph->nodes[in->zero], &zero))
        return false;
    return zero - (float) nn_types[in->type].min <= MAX_LOW_ZERO &&
           nn_graph_operand(l->graph, node, 0)->shape.dims[nn_columns_of(node)] >= MIN_CHANNELS;
}

bool nn_prepare_pairs(NnLowering *l, NnValue value)
{
    const NnQuantizedLayer *layer = l->values[value].quantized;
    const NnKernels *pairs = l->code->kernels->pairs;
    NnGrid *grid = layer->grid;
    NnByteProductJob *job = &grid->packed;
    const int64_t filters = grid->count / grid->groups;
    if (!pairs || (grid->has_offsets && filters < MIN_FILTERS))
        return false;

    const int64_t words = grid->groups * nn_div_up(filters, LANES) * (grid->stride / 4);
    const bool small =
        filters >= MIN_FILTERS && has_small_inputs(l, l->graph->nodes[value], &layer->in);
    const int64_t most =
        MIN(words, INT32_MAX) / (small ? WORDS_PER_INPUT_HALF : MIN_WORDS_PER_HALF);
    const int64_t count = find_halves(grid, most, pairs->panel, NULL);
    if (count > most)
        return job->halves_rows = small;
    if (count > 0) {
        job->halves = nn_new_words(l, count * (int64_t) (sizeof(NnWeightHalf) / sizeof(float)));
        job->first_halves = nn_new_words(l, grid->groups * nn_div_up(filters, pairs->panel) + 1);
        if (nn_fills_constants(l))
            find_halves(grid, most, pairs->panel, job);
    }
    return true;
}
