/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/shape.h"

#include <inttypes.h>
#include <string.h>

int64_t nn_shape_product(const NnShape *shape, NnAxes axes)
{
    int64_t product = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (axes & NN_AXIS(i))
            product *= shape->dims[i];
    }
    return product;
}

bool nn_shape_equal(const NnShape *a, const NnShape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, MAX(a->rank, 0) * sizeof(int64_t)) == 0;
}

bool nn_shape_broadcast(NnShape *shape, const NnShape *other)
{
    NnShape both = {.rank = MAX(shape->rank, other->rank)};
    for (int back = 1; back <= both.rank; back++) {
        const int64_t a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        const int64_t b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != b && a != 1 && b != 1)
            return false;
        both.dims[both.rank - back] = a == 1 ? b : a;
    }
    *shape = both;
    return true;
}

void nn_shape_strides(const NnShape *shape, int64_t strides[NN_MAX_RANK])
{
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape->dims[i];
    }
}

bool nn_shape_next(const NnShape *shape, int64_t index[NN_MAX_RANK])
{
    for (int i = shape->rank - 1; i >= 0; i--) {
        if (++index[i] < shape->dims[i])
            return true;
        index[i] = 0;
    }
    return false;
}

NnShapeText nn_shape_text(const NnShape *shape)
{
    NnShapeText out = {"["};
    for (int i = 0; i < shape->rank; i++) {
        char dim[22] = "?";
        if (shape->dims[i] >= 0)
            g_snprintf(dim, sizeof(dim), "%" PRId64, shape->dims[i]);
        g_strlcat(out.text, i ? "," : "", sizeof(out.text));
        g_strlcat(out.text, dim, sizeof(out.text));
    }
    g_strlcat(out.text, "]", sizeof(out.text));
    return out;
}
