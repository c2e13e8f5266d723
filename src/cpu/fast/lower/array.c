/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cpu/fast/lower/array.h"

#include <stdlib.h>
#include <string.h>

NnArray nn_array_dense(NnBuffer *buffer, const NnShape *shape, NnAxes inner)
{
    NnArray array = {{buffer}, *shape};
    int64_t inside = 1, outside = nn_shape_product(shape, inner);
    for (int i = shape->rank - 1; i >= 0; i--) {
        int64_t *stride = inner & NN_AXIS(i) ? &inside : &outside;
        array.strides[i] = *stride;
        *stride *= shape->dims[i];
    }
    return array;
}

bool nn_array_is_dense(const NnArray *array, NnAxes inner)
{
    const NnArray dense = nn_array_dense(NULL, &array->shape, inner);
    for (int i = 0; i < array->shape.rank; i++) {
        if (array->shape.dims[i] > 1 && array->strides[i] != dense.strides[i])
            return false;
    }
    return true;
}

NnAxes nn_array_inner(const NnArray *array)
{
    NnAxes inner = 0;
    int64_t shortest = INT64_MAX;
    for (int i = 0; i < array->shape.rank; i++) {
        const int64_t step = llabs(array->strides[i]);
        if (array->shape.dims[i] > 1 && step > 0 && step <= shortest) {
            shortest = step;
            inner = NN_AXIS(i);
        }
    }
    return inner;
}

NnArray nn_array_slice(const NnArray *array, int axis, int64_t start, int64_t count)
{
    NnArray slice = *array;
    slice.place.offset += start * array->strides[axis];
    slice.shape.dims[axis] = count;
    return slice;
}

NnArray nn_array_view(const NnArray *array, const NnShape *shape, const NnView *view)
{
    NnArray result = {array->place, *shape};
    for (int i = 0; i < array->shape.rank; i++)
        result.place.offset += view->start[i] * array->strides[i];
    for (int i = 0; i < shape->rank; i++)
        result.strides[i] = view->axis[i] < 0 ? 0 : view->step[i] * array->strides[view->axis[i]];
    return result;
}

NnArray nn_array_broadcast(const NnArray *array, const NnShape *shape)
{
    NnArray result = {array->place, *shape};
    for (int i = 0, missing = shape->rank - array->shape.rank; i < array->shape.rank; i++)
        result.strides[missing + i] = array->shape.dims[i] > 1 ? array->strides[i] : 0;
    return result;
}

bool nn_array_reshape(const NnArray *array, const NnShape *shape, NnArray *result)
{
    NnArray reshaped = {array->place, *shape};
    /* New axes are cut from a run of `length` evenly spaced elements, which old axes extend. */
    int64_t length = 1, stride = 1;
    for (int i = shape->rank - 1, old = array->shape.rank - 1; i >= 0; i--) {
        for (; length % shape->dims[i] != 0; length *= array->shape.dims[old--]) {
            if (length == 1)
                stride = array->strides[old];
            else if (array->shape.dims[old] > 1 && array->strides[old] != stride * length)
                return false;
        }
        reshaped.strides[i] = stride;
        stride *= shape->dims[i];
        length /= shape->dims[i];
    }
    *result = reshaped;
    return true;
}

static void begin_walk(NnWalk *walk, const NnArray *arrays, int count)
{
    *walk = (NnWalk){.n_arrays = count, .axes = {{.size = 1}, {.size = 1}}};
    for (int i = 0; i < count; i++) {
        walk->places[i] = arrays[i].place;
        walk->axes[0].strides[i] = 1;
    }
}

/* Adds an outer axis, or lengthens the last one if it continues that and `may_merge`. */
static void add_axis(NnWalk *walk, const NnArray *arrays, int index, bool may_merge)
{
    NnAxis axis = {.size = arrays[0].shape.dims[index]};
    if (axis.size == 1)
        return;
    NnAxis *last = &walk->axes[MAX(walk->rank - 1, 0)];
    for (int i = 0; i < walk->n_arrays; i++) {
        axis.strides[i] = arrays[i].strides[index];
        may_merge &= axis.strides[i] == last->strides[i] * last->size;
    }
    if (may_merge)
        last->size *= axis.size;
    else
        walk->axes[walk->rank++] = axis;
}

void nn_walk_rows(NnWalk *walk, const NnArray *arrays, int count, int columns)
{
    begin_walk(walk, arrays, count);
    add_axis(walk, arrays, columns, false);
    walk->rank = 1;
    for (int i = arrays[0].shape.rank - 1; i >= 0; i--) {
        if (i != columns)
            add_axis(walk, arrays, i, walk->rank > 1);
    }
}

/* If an array is to be transposed, its own adjacent elements should run down the rows. */
static int best_row_axis(const NnWalk *walk)
{
    for (int i = 1; i < walk->n_arrays; i++) {
        for (int axis = 1; walk->axes[0].strides[i] > 1 && axis < walk->rank; axis++) {
            if (walk->axes[axis].strides[i] == 1)
                return axis;
        }
    }
    return 1;
}

void nn_walk_freely(NnWalk *walk, const NnArray *arrays, int count)
{
    begin_walk(walk, arrays, count);
    NnArray rest = arrays[0];
    for (NnAxes next; (next = nn_array_inner(&rest));) {
        const int axis = g_bit_nth_lsf(next, -1);
        add_axis(walk, arrays, axis, walk->rank > 0);
        rest.shape.dims[axis] = 1;
    }
    const int best = best_row_axis(walk);
    const NnAxis rows = walk->axes[best];
    memmove(&walk->axes[2], &walk->axes[1], (best - 1) * sizeof(NnAxis));
    walk->axes[1] = rows;
}
