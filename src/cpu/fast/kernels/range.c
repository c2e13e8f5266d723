/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A tensor's least and greatest element in one pass, as quantising it by its range needs. */
#include "cpu/fast/kernels/kernels.h"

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

    const Vec lows = at_most(ranges[0].low, ranges[1].low);
    const Vec highs = at_least(ranges[0].high, ranges[1].high);
    const Ints nans = ranges[0].nan | ranges[1].nan;
    float low = INFINITY, high = -INFINITY;
    bool nan = false;
    for (int i = 0; i < LANES; i++) {
        low = MIN(low, lows[i]);
        high = MAX(high, highs[i]);
        nan |= nans[i];
    }
    float *out = nn_place_data(job->out) + task;
    out[0] = nan ? NAN : low;
    out[job->job.tasks] = nan ? NAN : high;
}
