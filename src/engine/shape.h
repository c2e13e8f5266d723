/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Models may use rank 8; the rest is room for the axes that lowering splits off. */
#define NN_MAX_RANK 10

typedef struct NnShape {
    int rank;
    int64_t dims[NN_MAX_RANK];
} NnShape;

/* NN_SHAPE(1, 3, h, w); a scalar's shape is (NnShape) {0}. */
#define NN_SHAPE(...) ((NnShape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

/* A set of axes, a bit each. */
typedef unsigned NnAxes;
#define NN_AXIS(axis) (1u << (axis))
/* The axes from `first` up to, but without, `end`. */
#define NN_AXES(first, end) (NN_AXIS(end) - NN_AXIS(first))

/* The product of the chosen dimensions. Only for shapes that a tensor or a builder accepted. */
int64_t nn_shape_product(const NnShape *shape, NnAxes axes);

static inline int64_t nn_shape_count(const NnShape *shape)
{
    return nn_shape_product(shape, ~0u);
}

/* The elements from one index on that axis to the next. */
static inline int64_t nn_shape_stride(const NnShape *shape, int axis)
{
    return nn_shape_product(shape, NN_AXES(axis + 1, shape->rank));
}

bool nn_shape_equal(const NnShape *a, const NnShape *b);

/* Widens `shape` so that `other` broadcasts to it by NumPy's rule. False if they conflict. */
bool nn_shape_broadcast(NnShape *shape, const NnShape *other);

/* Row-major strides, in elements. */
void nn_shape_strides(const NnShape *shape, int64_t strides[NN_MAX_RANK]);

/* Steps a row-major index; false once it has wrapped round to zeros. */
bool nn_shape_next(const NnShape *shape, int64_t index[NN_MAX_RANK]);

typedef struct NnShapeText {
    char text[NN_MAX_RANK * 21 + 3];
} NnShapeText;

NnShapeText nn_shape_text(const NnShape *shape);

/* "[1,3,?,?]", valid to the end of the statement. Negative dimensions are free ones. */
#define NN_SHAPE_TEXT(shape) (nn_shape_text(shape).text)

static inline int64_t nn_div_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t nn_round_up(int64_t a, int64_t multiple)
{
    return nn_div_up(a, multiple) * multiple;
}
