/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Any function from a byte to a byte, by its table. */
#include "cpu/fast/kernels/bytes/bytes.h"

void ISA(lookup)(const void *data, int64_t task, float *scratch)
{
    const NnLookupJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const int64_t out_step = job->walk.axes[0].strides[0], in_step = job->walk.axes[0].strides[1];
    /* No store can change a copy, so it may stay in registers. */
    uint8_t table[NN_BYTE_VALUES];
    memcpy(table, job->table, sizeof(table));
    for (int64_t row = slab.row; row < slab.row + slab.rows; row++) {
        uint8_t *out = nn_place_bytes(nn_walk_place(&job->walk, 0, row)) + slab.column * out_step;
        const uint8_t *in =
            nn_place_bytes(nn_walk_place(&job->walk, 1, row)) + slab.column * in_step;
        int64_t c = 0;
        for (; out_step == 1 && in_step == 1 && c + LOOKUP_BYTES <= slab.columns; c += LOOKUP_BYTES)
            look_up(out + c, in + c, table);
        for (; c < slab.columns; c++)
            out[c * out_step] = table[in[c * in_step]];
    }
}
