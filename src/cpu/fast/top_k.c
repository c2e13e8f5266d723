/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Top-k, with a heap of the best so far. It has no use for vectors. */
#include <math.h>
#include <string.h>

#include "cpu/fast/jobs.h"

/* Larger for a better element: the value's rank above, and the index, reversed, below. */
static uint64_t key_of(const float *element, NnType type, int64_t index, bool smallest)
{
    uint32_t bits;
    memcpy(&bits, element, sizeof(bits));
    uint32_t rank = type == NN_INT32 ? bits ^ 1u << 31 : bits;
    if (type == NN_FLOAT32)
        rank = isnan(*element) ? UINT32_MAX : bits >> 31 ? 0 - bits : bits | 1u << 31;
    return (uint64_t) (smallest ? ~rank : rank) << 32 | (uint32_t) ~index;
}

/* Replaces the worst key, which is the first. */
static void sift(uint64_t *heap, int64_t size, uint64_t key)
{
    int64_t at = 0;
    for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (key <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

static void pick(const NnTopK *top, NnType type, const float *in, int64_t length, int64_t step,
                 int32_t *out, uint64_t *heap)
{
    memset(heap, 0, top->k * sizeof(*heap));
    for (int64_t i = 0; i < length; i++) {
        const uint64_t key = key_of(in + i * step, type, i, top->smallest);
        if (key > heap[0])
            sift(heap, top->k, key);
    }
    for (int64_t last = top->k - 1; last >= 0; last--) {
        out[last * step] = (int32_t) ~heap[0];
        sift(heap, last, heap[last]);
    }
}

void nn_top_k_kernel(const void *data, int64_t task, float *scratch)
{
    const NnRowsJob *job = data;
    const NnTopK *top = &job->node->top_k;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const int64_t inner = job->partition.columns;
    for (int64_t r = slab.row; r < slab.row + slab.rows; r++) {
        for (int64_t c = slab.column; c < slab.column + slab.columns; c++)
            pick(top, job->in.buffer->type, nn_place_data(job->in) + r * job->length * inner + c,
                 job->length, inner, (int32_t *) nn_place_data(job->out) + r * top->k * inner + c,
                 (uint64_t *) scratch);
    }
}
