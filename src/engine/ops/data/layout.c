/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/data/layout.h"

#include <inttypes.h>

#define REQUIRE_AXIS(b, x, axis)                                                       \
    NN_REQUIRE(b, (axis) >= 0 && (axis) < nn_rank_of(b, x), "shape %s has no axis %d", \
               NN_SHAPE_TEXT_OF(b, x), axis)

NnValue nn_unsqueeze(NnBuilder *b, NnValue x, NnAxes axes)
{
    const NnShape *from = nn_shape_of(b, x);
    NnShape shape = {.rank = from->rank + __builtin_popcount(axes)};
    NN_REQUIRE(b, shape.rank <= NN_MAX_RANK && axes < NN_AXIS(shape.rank),
               "%s cannot take those axes within the rank limit", NN_SHAPE_TEXT(from));
    for (int k = 0, next = 0; k < shape.rank; k++)
        shape.dims[k] = axes & NN_AXIS(k) ? 1 : from->dims[next++];
    return nn_reshape(b, x, &shape);
}

NnValue nn_squeeze(NnBuilder *b, NnValue x, NnAxes axes)
{
    const NnShape *from = nn_shape_of(b, x);
    NnShape shape = {0};
    for (int k = 0; k < from->rank; k++) {
        if (axes & NN_AXIS(k))
            NN_REQUIRE(b, from->dims[k] == 1, "axis %d of %s is not 1", k, NN_SHAPE_TEXT(from));
        else
            shape.dims[shape.rank++] = from->dims[k];
    }
    return nn_reshape(b, x, &shape);
}

NnValue nn_with_rank(NnBuilder *b, NnValue x, int rank)
{
    return nn_unsqueeze(b, x, NN_AXES(0, MAX(rank - nn_rank_of(b, x), 0)));
}

NnValue nn_along_axis(NnBuilder *b, NnValue x, int axis, int rank)
{
    if (x == NN_NONE)
        return NN_NONE;
    NN_REQUIRE(b, axis >= 0 && axis < rank, "rank %d has no axis %d", rank, axis);
    return nn_unsqueeze(b, NN_RESHAPE(b, x, nn_count_of(b, x)), NN_AXES(0, rank) & ~NN_AXIS(axis));
}

NnValue nn_merge_axes(NnBuilder *b, NnValue x, int first, int end)
{
    const NnShape *from = nn_shape_of(b, x);
    NnShape shape = *from;
    shape.rank += 1 - (end - first);
    NN_REQUIRE(b, first >= 0 && first <= end && end <= from->rank && shape.rank <= NN_MAX_RANK,
               "shape %s lacks the axes to merge", NN_SHAPE_TEXT(from));
    shape.dims[first] = nn_shape_product(from, NN_AXES(first, end));
    for (int k = first + 1; k < shape.rank; k++)
        shape.dims[k] = from->dims[k - shape.rank + from->rank];
    return nn_reshape(b, x, &shape);
}

NnValue nn_split_axis(NnBuilder *b, NnValue x, int axis, int64_t outer)
{
    REQUIRE_AXIS(b, x, axis);
    const int64_t size = nn_dim_of(b, x, axis);
    NN_REQUIRE(b, outer > 0 ? size % outer == 0 : outer == 0 && size == 0,
               "axis %d of %s does not divide by %" PRId64, axis, NN_SHAPE_TEXT_OF(b, x), outer);
    NnShape shape = *nn_shape_of(b, nn_unsqueeze(b, x, NN_AXIS(axis)));
    NN_CHECK(b);
    shape.dims[axis] = outer;
    shape.dims[axis + 1] = outer ? size / outer : 1;
    return nn_reshape(b, x, &shape);
}

NnValue nn_move_axis(NnBuilder *b, NnValue x, int from, int to)
{
    REQUIRE_AXIS(b, x, from);
    REQUIRE_AXIS(b, x, to);
    int order[NN_MAX_RANK];
    for (int k = 0; k < NN_MAX_RANK; k++) {
        const int other = k - (k > to);
        order[k] = k == to ? from : other + (other >= from);
    }
    return nn_transpose(b, x, order);
}

NnValue nn_reverse(NnBuilder *b, NnValue x, int axis)
{
    const int64_t size = nn_dim_of(b, x, axis);
    return nn_slice(b, x, axis, size - 1, size, -1);
}

NnValue nn_pick(NnBuilder *b, NnValue x, int axis, int64_t index)
{
    REQUIRE_AXIS(b, x, axis);
    return nn_squeeze(b, nn_slice(b, x, axis, index, 1, 1), NN_AXIS(axis));
}

/* Repeats along a new axis at `place`, and merges that with `axis`. */
static NnValue multiply(NnBuilder *b, NnValue x, int axis, int place, int64_t count)
{
    REQUIRE_AXIS(b, x, axis);
    if (count == 1)
        return x;
    x = nn_unsqueeze(b, x, NN_AXIS(place));
    NN_CHECK(b);
    NnShape shape = *nn_shape_of(b, x);
    shape.dims[place] = count;
    return nn_merge_axes(b, nn_broadcast(b, x, &shape), axis, axis + 2);
}

NnValue nn_tile(NnBuilder *b, NnValue x, int axis, int64_t count)
{
    return multiply(b, x, axis, axis, count);
}

NnValue nn_repeat(NnBuilder *b, NnValue x, int axis, int64_t count)
{
    return multiply(b, x, axis, axis + 1, count);
}

NnValue nn_pad_or_crop(NnBuilder *b, NnValue x, const NnPad *pad, NnValue fill)
{
    NnPad rest = *pad;
    for (int k = 0; k < nn_rank_of(b, x); k++) {
        const int64_t size = nn_dim_of(b, x, k), total = size + pad->before[k] + pad->after[k];
        const int64_t start = MAX(-pad->before[k], 0);
        const int64_t kept = MAX(size - start - MAX(-pad->after[k], 0), 0);
        NN_REQUIRE(b, total >= 0, "axis %d of %s is too short to crop", k, NN_SHAPE_TEXT_OF(b, x));
        if (kept < size)
            x = nn_slice(b, x, k, start, kept, 1);
        rest.before[k] = CLAMP(pad->before[k], 0, total);
        rest.after[k] = total - kept - rest.before[k];
    }
    return nn_pad(b, x, &rest, fill);
}

NnValue nn_pad_axis(NnBuilder *b, NnValue x, int axis, int64_t before, int64_t after, double fill)
{
    REQUIRE_AXIS(b, x, axis);
    NnPad pad = {NN_PAD_CONSTANT};
    pad.before[axis] = before;
    pad.after[axis] = after;
    return nn_pad_or_crop(b, x, &pad, nn_scalar(b, nn_type_of(b, x), fill));
}

NnValue nn_depth_to_space(NnBuilder *b, NnValue x, int64_t block, bool channels_first)
{
    const int64_t *d = nn_shape_of(b, x)->dims;
    NN_REQUIRE(b, nn_rank_of(b, x) == 4 && block > 0 && d[1] % (block * block) == 0,
               "the channels of %s do not form blocks of %" PRId64, NN_SHAPE_TEXT_OF(b, x), block);
    const int64_t c = d[1] / (block * block);
    if (channels_first)
        x = NN_TRANSPOSE(b, NN_RESHAPE(b, x, d[0], c, block, block, d[2], d[3]), 0, 1, 4, 2, 5, 3);
    else
        x = NN_TRANSPOSE(b, NN_RESHAPE(b, x, d[0], block, block, c, d[2], d[3]), 0, 3, 4, 1, 5, 2);
    return NN_RESHAPE(b, x, d[0], c, d[2] * block, d[3] * block);
}

NnValue nn_space_to_depth(NnBuilder *b, NnValue x, int64_t block, bool channels_first)
{
    const int64_t *d = nn_shape_of(b, x)->dims;
    NN_REQUIRE(b, nn_rank_of(b, x) == 4 && block > 0 && d[2] % block == 0 && d[3] % block == 0,
               "%s does not divide into blocks of %" PRId64, NN_SHAPE_TEXT_OF(b, x), block);
    x = NN_RESHAPE(b, x, d[0], d[1], d[2] / block, block, d[3] / block, block);
    x = channels_first ? NN_TRANSPOSE(b, x, 0, 1, 3, 5, 2, 4)
                       : NN_TRANSPOSE(b, x, 0, 3, 5, 1, 2, 4);
    return nn_merge_axes(b, x, 1, 4);
}
