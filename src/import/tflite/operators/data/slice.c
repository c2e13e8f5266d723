/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "import/tflite/operators/operators.h"

static NnValue slice(TflCall *c)
{
    NnValue x = tfl_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    const TflList starts = tfl_list_of(c, 1, rank), sizes = tfl_list_of(c, 2, rank);
    for (int k = 0; k < rank; k++)
        x = nn_slice(c->b, x, k, starts.at[k],
                     sizes.at[k] == -1 ? nn_dim_of(c->b, x, k) - starts.at[k] : sizes.at[k], 1);
    return x;
}

/* An end of a range, by Python's rules. */
static int64_t bound(int64_t index, int64_t size, int64_t step)
{
    index += index < 0 ? size : 0;
    return step > 0 ? CLAMP(index, 0, size) : CLAMP(index, -1, size - 1);
}

/* As NumPy's x[...]. Each entry has a bit in each mask. */
static NnValue strided_slice(TflCall *c)
{
    enum {
        FROM_START,
        TO_END,
        ELLIPSIS,
        NEW_AXIS,
        SHRINK,
        END_IS_LENGTH
    };
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const TflList starts = tfl_list(c, 1), ends = tfl_list_of(c, 2, starts.count),
                  steps = tfl_list_of(c, 3, starts.count);
    const unsigned ellipsis = tfl_int(c, ELLIPSIS), new_axes = tfl_int(c, NEW_AXIS) & ~ellipsis;
    for (int i = 0, axis = 0; i < starts.count; i++) {
        const int64_t size = nn_dim_of(b, x, axis), step = steps.at[i];
        NN_REQUIRE(b, axis >= 0 && axis <= nn_rank_of(b, x), "it has more entries than axes");
        if (ellipsis >> i & 1) {
            axis = nn_rank_of(b, x) - __builtin_popcount(NN_AXES(i + 1, starts.count) & ~new_axes);
        } else if (new_axes >> i & 1) {
            x = nn_unsqueeze(b, x, NN_AXIS(axis++));
        } else {
            NN_REQUIRE(b, step, "a step is 0");
            const int64_t far = step > 0 ? INT32_MAX : INT32_MIN;
            const int64_t start =
                bound(tfl_int(c, FROM_START) >> i & 1 ? -far : starts.at[i], size, step);
            const int64_t given = ends.at[i] + (tfl_byte(c, END_IS_LENGTH) ? start : 0);
            const int64_t end = bound(tfl_int(c, TO_END) >> i & 1 ? far : given, size, step);
            const int64_t count =
                nn_div_up(MAX(step > 0 ? end - start : start - end, 0), ABS(step));
            x = tfl_int(c, SHRINK) >> i & 1 ? nn_pick(b, x, axis, start)
                                            : nn_slice(b, x, axis++, start, count, step);
        }
    }
    return x;
}

static NnValue reverse(TflCall *c)
{
    NnValue x = tfl_input(c, 0);
    const TflList axes = tfl_list(c, 1);
    for (int i = 0; i < axes.count; i++)
        x = nn_reverse(c->b, x, tfl_axis(c, axes.at[i], nn_rank_of(c->b, x)));
    return x;
}

/* Into parts of `sizes`, where -1 takes the rest; or with NULL into equal ones. */
static NnValue cut(TflCall *c, NnValue x, int axis_operand, const NnTensor *sizes)
{
    NnBuilder *b = c->b;
    const int axis = tfl_axis(c, tfl_list_of(c, axis_operand, 1).at[0], nn_rank_of(b, x));
    const int count = (int) c->step->outputs.count;
    const int64_t total = nn_dim_of(b, x, axis);
    NN_REQUIRE(b, !sizes || nn_tensor_count(sizes) == count, "it needs a size for each output");
    int64_t rest = total, start = 0;
    for (int i = 0; sizes && i < count; i++)
        rest -= CLAMP(nn_tensor_integer(sizes, i), 0, total);
    for (int i = 0; i < count; i++) {
        int64_t size = sizes ? CLAMP(nn_tensor_integer(sizes, i), -2, total + 1) : total / count;
        size = size == -1 ? rest : size;
        tfl_set_output(c, i, nn_slice(b, x, axis, start, size, 1));
        start += size;
    }
    NN_REQUIRE(b, start == total, "its parts do not add up to %" PRId64, total);
    return NN_NONE;
}

static NnValue split(TflCall *c)
{
    return cut(c, tfl_input(c, 1), 0, NULL);
}

static NnValue split_by_sizes(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return cut(c, x, 2, tfl_data(c, 1));
}

static NnValue unpack(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    const int axis = tfl_axis(c, tfl_int(c, 1), nn_rank_of(c->b, x));
    for (int i = 0; i < (int) c->step->outputs.count; i++)
        tfl_set_output(c, i, nn_pick(c->b, x, axis, i));
    return NN_NONE;
}

const TflOperator tfl_slice_operators[] = {
    {45, "STRIDED_SLICE", strided_slice, TFL_SLICES | TFL_MOVES},
    {49, "SPLIT", split, TFL_SLICES | TFL_MOVES},
    {65, "SLICE", slice, TFL_SLICES | TFL_MOVES},
    {88, "UNPACK", unpack, TFL_MOVES},
    {102, "SPLIT_V", split_by_sizes, TFL_SLICES | TFL_MOVES},
    {105, "REVERSE_V2", reverse, TFL_SLICES | TFL_MOVES},
    {0},
};
