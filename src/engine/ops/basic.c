/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/basic.h"

int64_t nn_dim_of(const NnBuilder *b, NnValue x, int axis)
{
    const NnShape *shape = nn_shape_of(b, x);
    if (axis < 0)
        axis += shape->rank;
    return axis >= 0 && axis < shape->rank ? shape->dims[axis] : 1;
}

NnValue nn_linear(NnBuilder *b, NnValue x, double scale, double shift)
{
    if (scale != 1)
        x = nn_binary_scalar(b, NN_MUL, x, scale);
    return shift != 0 ? nn_binary_scalar(b, NN_ADD, x, shift) : x;
}

NnValue nn_affine(NnBuilder *b, NnValue x, NnValue scale, NnValue shift)
{
    if (scale != NN_NONE)
        x = nn_mul(b, x, scale);
    return shift != NN_NONE ? nn_add(b, x, shift) : x;
}

NnValue nn_clamp(NnBuilder *b, NnValue x, double low, double high)
{
    const NnType type = nn_type_of(b, x);
    return nn_ternary(b, NN_CLAMP, x, nn_scalar(b, type, low), nn_scalar(b, type, high));
}

NnValue nn_where(NnBuilder *b, NnValue condition, NnValue x, double otherwise)
{
    return nn_select(b, condition, x, nn_scalar(b, nn_type_of(b, x), otherwise));
}

NnValue nn_widen(NnBuilder *b, NnValue x)
{
    return nn_type_of(b, x) == NN_FLOAT16 ? nn_cast(b, x, NN_FLOAT32) : x;
}

NnValue nn_full(NnBuilder *b, NnType type, const NnShape *shape, double value)
{
    return nn_broadcast(b, nn_scalar(b, type, value), shape);
}
