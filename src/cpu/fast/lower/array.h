/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A value's place in a buffer. Strides make slices, transposes and most reshapes free, and let each
 * value have its own order of axes: channels come last wherever a convolution is near. */
#pragma once

#include "cpu/fast/jobs.h"

typedef struct NnArray {
    NnPlace place;
    NnShape shape;
    int64_t strides[NN_MAX_RANK]; /* arbitrary for an axis of size 1 */
} NnArray;

/* Row-major, once the `inner` axes are moved to the end. */
NnArray nn_array_dense(NnBuffer *buffer, const NnShape *shape, NnAxes inner);
bool nn_array_is_dense(const NnArray *array, NnAxes inner);

/* The axis with the shortest steps, as a set; empty if the array holds one value. */
NnAxes nn_array_inner(const NnArray *array);

NnArray nn_array_slice(const NnArray *array, int axis, int64_t start, int64_t count);
NnArray nn_array_view(const NnArray *array, const NnShape *shape, const NnView *view);
NnArray nn_array_broadcast(const NnArray *array, const NnShape *shape);

/* False if the strides do not allow it. */
bool nn_array_reshape(const NnArray *array, const NnShape *shape, NnArray *result);

/* Both take the first array's shape. In the first, `columns` is that axis, and rows count the
 * others in row-major order. The second is free to choose the quickest order. */
void nn_walk_rows(NnWalk *walk, const NnArray *arrays, int count, int columns);
void nn_walk_freely(NnWalk *walk, const NnArray *arrays, int count);
