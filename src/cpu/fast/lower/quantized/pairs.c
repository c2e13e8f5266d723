/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decides whether a product runs on NnKernels.pairs, and which side has its large pairs halved. */
#include <stdlib.h>

#include "cpu/fast/lower/quantized/quantized.h"

#define LANES NN_PAIR_LANES

/* The share of a product's time that the weights' halves may take. Pairs save a quarter, and small
 * inputs have few halves of their own. */
#define MAX_SHARE 0.25
#define MAX_SHARE_WITH_SMALL_INPUTS 0.06

/* In the times of a vector of dot products: a half's, and that of turning one vector. */
#define HALF_COST 1.8
#define TURN_COST 2.5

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

/* Counts the halves, but not far beyond `most`. If there is a `job`, they are moved to it. */
static int32_t find_halves(NnGrid *grid, int64_t most, int panel, const NnByteProductJob *job)
{
    const int64_t filters = grid->count / grid->groups;
    int32_t count = 0;
    for (int32_t c = 0, panels = 0; c < grid->count && count <= most; c++) {
        uint32_t *words = (uint32_t *) (grid->bytes + c * grid->stride);
        for (int32_t k = 0; k < grid->stride / 4; k++) {
            if (!has_large_pair((const int8_t *) (words + k)))
                continue;
            if (job) {
                ((NnWeightHalf *) nn_place_data(job->halves))[count] =
                    (NnWeightHalf){c, k, words[k] & NN_ODD_BYTES};
                words[k] &= ~NN_ODD_BYTES;
            }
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
    float zero;
    if (!nn_read_zero_point(l->graph, in, &zero))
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

    const NnNode *node = l->graph->nodes[value];
    const int64_t rows = nn_shape_count(&node->shape) / grid->count, words = grid->stride / 4;
    const int64_t vectors = grid->groups * nn_div_up(filters, LANES);
    const int64_t most = MIN(vectors * words, INT32_MAX / 2);
    const int64_t count = find_halves(grid, most, pairs->panel, NULL);

    const double straight = HALF_COST * (double) (count * rows);
    const double turned = (double) nn_div_up(rows, LANES) *
                          (HALF_COST * (double) count +
                           TURN_COST * (double) (vectors * LANES + grid->groups * words));
    const bool small = filters >= MIN_FILTERS && has_small_inputs(l, node, &layer->in);
    const double share = small ? MAX_SHARE_WITH_SMALL_INPUTS : MAX_SHARE;
    if (count > most || MIN(straight, turned) > share * (double) (rows * vectors * words)) {
        job->halves_rows = small;
        return small;
    }
    job->turns_rows = turned < straight;
    if (count > 0) {
        job->halves = nn_new_words(l, count * (int64_t) (sizeof(NnWeightHalf) / sizeof(float)));
        job->first_halves = nn_new_words(l, grid->groups * nn_div_up(filters, pairs->panel) + 1);
        if (nn_fills_constants(l))
            find_halves(grid, most, pairs->panel, job);
    }
    return true;
}
