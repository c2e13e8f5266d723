/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A tensor's least and greatest element in one pass, as quantising it by its range needs. */
#include "cpu/fast/kernels/bytes/bytes.h"
#include "cpu/fast/kernels/functions.h"

typedef struct Range {
    Vec low, high;
    Ints nan;
} Range;

INLINE void include(Range *range, Vec x)
{
    range->low = at_most(range->low, x);
    range->high = at_least(range->high, x);
    range->nan |= is_nan(x);
}

/* Two ranges, so that neither waits for its last result. The last vector steps back. */
INLINE void include_row(Range *ranges, const float *in, int64_t count, int64_t step)
{
    if (step != 1 || count < LANES) {
        for (int64_t i = 0; i < count; i++)
            include(&ranges[0], splat(in[i * step]));
        return;
    }
    for (int64_t i = 0; i < count; i += 2 * LANES) {
        include(&ranges[0], load(in + MIN(i, count - LANES)));
        include(&ranges[1], load(in + MIN(i + LANES, count - LANES)));
    }
}

/* Of both ranges and all their lanes, in every lane. A NaN wins. */
INLINE Range join(const Range *ranges)
{
    const Ints nan = ranges[0].nan | ranges[1].nan;
    Range all = {at_most(ranges[0].low, ranges[1].low), at_least(ranges[0].high, ranges[1].high),
                 nan};
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        all.low = at_most(all.low, swap_lanes(all.low, distance));
        all.high = at_least(all.high, swap_lanes(all.high, distance));
        all.nan |= (Ints) swap_lanes((Vec) all.nan, distance);
    }
    return (Range){(Vec) ((Ints) all.low | all.nan), (Vec) ((Ints) all.high | all.nan)};
}

void ISA(range)(const void *data, int64_t task, float *scratch)
{
    const NnRangeJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const int64_t step = job->walk.axes[0].strides[0];
    const Range empty = {splat(INFINITY), splat(-INFINITY)};
    Range ranges[] = {empty, empty};
    for (int64_t row = slab.row; row < slab.row + slab.rows; row++)
        include_row(ranges, nn_walk_locate(&job->walk, 0, row) + slab.column * step, slab.columns,
                    step);

    const Range all = join(ranges);
    float *out = nn_place_data(job->out) + task;
    out[0] = all.low[0];
    out[job->job.tasks] = all.high[0];
}

void ISA(quantize)(const void *data, int64_t task, float *scratch)
{
    const NnQuantizeJob *job = data;
    const float *in = nn_place_data(job->in);
    const int64_t count = job->count;
    Range ranges[2] = {0};
    include_row(ranges, in, count, 1);
    const Range all = join(ranges);
    const Vec scale = choose(all.low < all.high, (all.high - all.low) / UINT8_MAX, splat(1));
    const Vec zero = to_integer(round_even(-(all.low / scale)), 0, UINT8_MAX);
    float *terms = nn_place_data(job->terms);
    terms[0] = scale[0];
    terms[1] = zero[0];

    uint8_t *out = nn_place_bytes(job->out);
    for (int64_t i = 0; i < count; i += LANES) {
        const Vec steps = saturate(round_even(load(in + i) / scale) + zero, 0, UINT8_MAX);
        store_bytes(out + i, __builtin_convertvector(steps, Ints), count - i);
    }
}
