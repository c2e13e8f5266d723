/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Weighted sums of lines: resizing, and gathering at fixed indices. */
#include "cpu/fast/kernels/kernels.h"

/* `n_taps` is 0 to copy one tap. */
INLINE void mix_lines(const float *in, int64_t stride, const int32_t *taps, const float *weights,
                      int64_t n_taps, float *out, int64_t columns)
{
    if (columns == 1) {
        float sum = n_taps ? in[taps[0] * stride] * weights[0] : in[taps[0] * stride];
        for (int64_t t = 1; t < n_taps; t++)
            sum += in[taps[t] * stride] * weights[t];
        *out = sum;
        return;
    }
    for (int64_t c = 0; c < columns; c += LANES) {
        const int64_t at = MAX(MIN(c, columns - LANES), 0);
        Vec sum = load(in + taps[0] * stride + at);
        if (n_taps)
            sum *= weights[0];
        for (int64_t t = 1; t < n_taps; t++)
            sum += load(in + taps[t] * stride + at) * weights[t];
        store_some(out + at, sum, columns);
    }
}

INLINE void mix_slab(NnResampleJob job, NnSlab slab, int64_t n_taps)
{
    const int64_t in_size = job.in_length * job.inner;
    const float *in = nn_place_data(job.in) + slab.row / job.out_length * in_size + slab.column;
    float *out = nn_place_data(job.out) + slab.row * job.inner + slab.column;
    for (int64_t r = 0, i = slab.row % job.out_length; r < slab.rows; r++, out += job.inner) {
        mix_lines(in, job.inner, job.taps + i * job.n_taps,
                  n_taps ? job.weights + i * n_taps : NULL, n_taps, out, slab.columns);
        if (++i == job.out_length) {
            i = 0;
            in += in_size;
        }
    }
}

void ISA(resample)(const void *data, int64_t task, float *scratch)
{
    const NnResampleJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    if (!job->weights)
        mix_slab(*job, slab, 0);
    else if (job->n_taps == 2)
        mix_slab(*job, slab, 2);
    else
        mix_slab(*job, slab, job->n_taps);
}
