/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/data/index.h"

#include "engine/ops/data/layout.h"

NnValue nn_narrow_indices(NnBuilder *b, NnValue indices)
{
    return nn_type_of(b, indices) == NN_INT64 && !nn_constant_of(b, indices)
               ? nn_cast(b, indices, NN_INT32)
               : indices;
}

/* As int32 from 0 to size - 1. Constants are checked by a gather; others are clamped as it would.
 */
static NnValue coordinates(NnBuilder *b, NnValue indices, int64_t size)
{
    if (nn_constant_of(b, indices) || size == 0)
        return nn_gather(b, nn_iota(b, size, 0, 1), indices, 0);
    NN_REQUIRE(b, !nn_type_is_float(nn_type_of(b, indices)), "indices must be integers");
    indices = nn_cast(b, indices, NN_INT32);
    indices = nn_select(b, nn_binary_scalar(b, NN_LESS, indices, 0),
                        nn_linear(b, indices, 1, (double) size), indices);
    return nn_clamp(b, indices, 0, (double) size - 1);
}

/* For each index, the offset in x of the element that it names. */
static NnValue element_offsets(NnBuilder *b, NnValue x, NnValue indices, int axis)
{
    const NnShape *shape = nn_shape_of(b, x), *picks = nn_shape_of(b, indices);
    int64_t strides[NN_MAX_RANK];
    nn_shape_strides(shape, strides);
    NN_REQUIRE(b, picks->rank == shape->rank && axis >= 0 && axis < shape->rank,
               "indices %s do not fit %s", NN_SHAPE_TEXT(picks), NN_SHAPE_TEXT(shape));
    NnValue offsets =
        nn_linear(b, coordinates(b, indices, shape->dims[axis]), (double) strides[axis], 0);
    for (int k = 0; k < shape->rank; k++) {
        NN_REQUIRE(b, k == axis || picks->dims[k] <= shape->dims[k], "indices %s do not fit %s",
                   NN_SHAPE_TEXT(picks), NN_SHAPE_TEXT(shape));
        if (k != axis && picks->dims[k] > 1)
            offsets = nn_add(
                b, offsets,
                nn_linear(b, nn_iota(b, picks->dims[k], k, shape->rank), (double) strides[k], 0));
    }
    return offsets;
}

static NnValue flat(NnBuilder *b, NnValue x)
{
    return NN_RESHAPE(b, x, nn_count_of(b, x));
}

NnValue nn_gather_elements(NnBuilder *b, NnValue x, NnValue indices, int axis)
{
    return nn_gather(b, flat(b, x), element_offsets(b, x, indices, axis), 0);
}

/* Sees x as rows, numbered over its first `axes` axes. */
static NnValue scatter_rows(NnBuilder *b, NnValue x, int axes, NnValue rows, NnValue updates,
                            NnReduction reduction)
{
    NN_CHECK(b);
    const NnShape *shape = nn_shape_of(b, x);
    const int64_t width = nn_shape_product(shape, NN_AXES(axes, shape->rank));
    x = NN_RESHAPE(b, x, nn_shape_product(shape, NN_AXES(0, axes)), width);
    updates = NN_RESHAPE(b, updates, nn_count_of(b, rows), width);
    return nn_reshape(b, nn_scatter(b, x, flat(b, rows), updates, reduction), shape);
}

NnValue nn_scatter_elements(NnBuilder *b, NnValue x, NnValue indices, NnValue updates, int axis,
                            NnReduction reduction)
{
    NN_REQUIRE(b, nn_shape_equal(nn_shape_of(b, indices), nn_shape_of(b, updates)),
               "updates %s do not fit indices %s", NN_SHAPE_TEXT_OF(b, updates),
               NN_SHAPE_TEXT_OF(b, indices));
    return scatter_rows(b, x, nn_rank_of(b, x), element_offsets(b, x, indices, axis), updates,
                        reduction);
}

/* For each tuple, its row in x, numbered over the batch axes and the indexed ones. */
static NnValue row_numbers(NnBuilder *b, NnValue x, NnValue indices, int batch_axes)
{
    const NnShape *shape = nn_shape_of(b, x), *picks = nn_shape_of(b, indices);
    const int last = picks->rank - 1;
    NN_REQUIRE(
        b, batch_axes >= 0 && batch_axes <= last && batch_axes + picks->dims[last] <= shape->rank,
        "indices %s do not fit %s", NN_SHAPE_TEXT(picks), NN_SHAPE_TEXT(shape));
    indices = nn_narrow_indices(b, indices);
    NnShape tuples = *picks;
    tuples.rank = last;
    NnValue rows = nn_scalar(b, NN_INT32, 0);
    for (int k = 0; k < batch_axes + picks->dims[last]; k++) {
        NN_REQUIRE(b, k >= batch_axes || picks->dims[k] == shape->dims[k],
                   "indices %s do not fit %s", NN_SHAPE_TEXT(picks), NN_SHAPE_TEXT(shape));
        const NnValue at =
            k < batch_axes
                ? nn_iota(b, shape->dims[k], k, last)
                : coordinates(b, nn_pick(b, indices, last, k - batch_axes), shape->dims[k]);
        rows = k ? nn_add(b, nn_linear(b, rows, (double) shape->dims[k], 0), at) : at;
    }
    return nn_broadcast(b, rows, &tuples);
}

NnValue nn_gather_nd(NnBuilder *b, NnValue x, NnValue indices, int batch_axes)
{
    const NnValue rows = row_numbers(b, x, indices, batch_axes);
    NN_CHECK(b);
    return nn_gather(b, nn_merge_axes(b, x, 0, batch_axes + (int) nn_dim_of(b, indices, -1)), rows,
                     0);
}

NnValue nn_scatter_nd(NnBuilder *b, NnValue x, NnValue indices, NnValue updates,
                      NnReduction reduction)
{
    return scatter_rows(b, x, (int) nn_dim_of(b, indices, -1), row_numbers(b, x, indices, 0),
                        updates, reduction);
}

NnValue nn_triangle(NnBuilder *b, NnValue x, NnValue diagonal, bool upper)
{
    NN_REQUIRE(b, nn_rank_of(b, x) >= 2, "%s is not a matrix", NN_SHAPE_TEXT_OF(b, x));
    const NnValue offset =
        nn_sub(b, nn_iota(b, nn_dim_of(b, x, -1), 1, 2), nn_iota(b, nn_dim_of(b, x, -2), 0, 2));
    diagonal = nn_cast(
        b, nn_clamp(b, nn_reshape(b, diagonal, &(NnShape){0}), -INT32_MAX, INT32_MAX), NN_INT32);
    return nn_where(
        b, nn_binary(b, NN_LESS_EQUAL, upper ? diagonal : offset, upper ? offset : diagonal), x, 0);
}

NnValue nn_find_true(NnBuilder *b, const NnTensor *mask, const NnShape *shape)
{
    const uint8_t *set = mask->data;
    int64_t count = 0;
    for (size_t i = 0; i < mask->size; i++)
        count += set[i] != 0;
    g_autoptr(NnTensor) found = nn_table_new(b, NN_INT64, &NN_SHAPE(shape->rank, count));
    int64_t index[NN_MAX_RANK] = {0};
    for (int64_t i = 0, next = 0; found && next < count; next += set[i++] != 0) {
        for (int k = 0; set[i] && k < shape->rank; k++)
            ((int64_t *) found->data)[k * count + next] = index[k];
        nn_shape_next(shape, index);
    }
    return found ? nn_constant(b, found) : NN_NONE;
}
