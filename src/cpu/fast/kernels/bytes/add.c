/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sum of two quantised tensors. */
#include "cpu/fast/kernels/bytes/bytes.h"

READS_AHEAD Vec load_unsigned(const uint8_t *from, int flip)
{
    return __builtin_convertvector(load_bytes(from) ^ flip, Vec);
}

void ISA(byte_add)(const void *data, int64_t task, float *scratch)
{
    const NnAddJob *job = data;
    const NnAddTerms t = job->terms;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const int flip_a = job->walk.places[1].buffer->type == NN_INT8 ? 0x80 : 0;
    const int flip_b = job->walk.places[2].buffer->type == NN_INT8 ? 0x80 : 0;
    for (int64_t row = slab.row; row < slab.row + slab.rows; row++) {
        uint8_t *at[3];
        for (int i = 0; i < 3; i++)
            at[i] = nn_place_bytes(nn_walk_place(&job->walk, i, row)) + slab.column;
        uint8_t *out = at[0];
        const uint8_t *a = at[1], *b = at[2];
        for (int64_t c = 0; c < slab.columns; c += LANES) {
            const Vec x = load_unsigned(a + c, flip_a) * t.gains[0] + t.shift;
            const Vec y = clamp(load_unsigned(b + c, flip_b) * t.gains[1] + x, t.low, t.high);
            store_bytes(out + c, (Ints) ((Bits) (y + NN_ROUNDER) + t.zero), slab.columns - c);
        }
    }
}
