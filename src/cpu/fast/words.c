/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Kernels with 32-bit integers that gain little from vectors. */
#include <string.h>

#include "cpu/fast/jobs.h"

/* With the top bit flipped, signed numbers compare as unsigned ones. */
static inline uint32_t combine(NnReduction reduction, uint32_t sign, uint32_t a, uint32_t b)
{
    if (reduction == NN_REDUCE_SUM)
        return a + b;
    if (reduction == NN_REDUCE_PRODUCT)
        return a * b;
    return ((a ^ sign) < (b ^ sign)) == (reduction == NN_REDUCE_MIN) ? a : b;
}

void nn_reduce_words_kernel(const void *data, int64_t task, float *scratch)
{
    const NnRowsJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const NnReduction reduction = job->node->rows.reduction;
    const uint32_t sign = job->node->type == NN_INT32 ? 1u << 31 : 0;
    const int64_t inner = job->partition.columns, length = job->length;
    for (int64_t r = slab.row; r < slab.row + slab.rows; r++) {
        const uint32_t *in = (uint32_t *) nn_place_data(job->in) + r * length * inner;
        uint32_t *out = (uint32_t *) nn_place_data(job->out) + r * inner;
        for (int64_t c = slab.column; c < slab.column + slab.columns; c++) {
            uint32_t result = in[c];
            for (int64_t i = 1; i < length; i++)
                result = combine(reduction, sign, result, in[i * inner + c]);
            out[c] = result;
        }
    }
}

void nn_gather_kernel(const void *data, int64_t task, float *scratch)
{
    const NnGatherJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const int64_t inner = job->partition.columns, length = job->in_length;
    const int32_t *indices = (int32_t *) nn_place_data(job->indices);
    const float *in =
        nn_place_data(job->in) + slab.row / job->out_length * length * inner + slab.column;
    float *out = nn_place_data(job->out) + slab.row * inner + slab.column;
    for (int64_t r = 0, i = slab.row % job->out_length; r < slab.rows; r++, out += inner) {
        const int64_t index = indices[i] < 0 ? indices[i] + length : indices[i];
        const float *line = in + CLAMP(index, 0, length - 1) * inner;
        if (inner == 1)
            memcpy(out, line, sizeof(float));
        else
            memcpy(out, line, slab.columns * sizeof(float));
        if (++i == job->out_length) {
            i = 0;
            in += length * inner;
        }
    }
}
