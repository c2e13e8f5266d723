/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/type.h"

#include <math.h>
#include <string.h>

const NnTypeInfo nn_types[NN_TYPE_COUNT] = {
    [NN_FLOAT32] = {"float32", 4, 0, 0},        [NN_FLOAT16] = {"float16", 2, 0, 0},
    [NN_FLOAT64] = {"float64", 8, 0, 0},        [NN_INT8] = {"int8", 1, INT8_MIN, INT8_MAX},
    [NN_UINT8] = {"uint8", 1, 0, UINT8_MAX},    [NN_INT16] = {"int16", 2, INT16_MIN, INT16_MAX},
    [NN_UINT16] = {"uint16", 2, 0, UINT16_MAX}, [NN_INT32] = {"int32", 4, INT32_MIN, INT32_MAX},
    [NN_UINT32] = {"uint32", 4, 0, UINT32_MAX}, [NN_INT64] = {"int64", 8, INT64_MIN, INT64_MAX},
    [NN_UINT64] = {"uint64", 8, 0, INT64_MAX},  [NN_BOOL] = {"bool", 1, 0, 1},
};

typedef union FloatBits {
    float value;
    uint32_t bits;
} FloatBits;

float nn_half_to_float(uint16_t half)
{
    const uint32_t magnitude = half & 0x7fffu;
    FloatBits out;
    if (magnitude < 0x400)
        out.value = (float) magnitude * 0x1p-24f;
    else
        out.bits = (magnitude << 13) + ((magnitude >= 0x7c00 ? 224u : 112u) << 23);
    out.bits |= (half & 0x8000u) << 16;
    return out.value;
}

uint16_t nn_half_from_float(float value)
{
    const FloatBits in = {.value = value};
    const uint32_t sign = (in.bits >> 16) & 0x8000, magnitude = in.bits & 0x7fffffff;
    if (isnan(value))
        return sign | 0x7e00;
    if (fabsf(value) >= 65520)
        return sign | 0x7c00;
    if (fabsf(value) < 0x1p-14f)
        return sign | (uint32_t) lrintf(fabsf(value) * 0x1p24f);
    const uint32_t odd = (magnitude >> 13) & 1;
    return sign | (magnitude - (112u << 23) + 0xfff + odd) >> 13;
}

static int64_t saturate(NnType type, double value)
{
    if (type == NN_BOOL)
        return value != 0;
    if (isnan(value))
        return 0;
    if (type == NN_UINT64 && value >= 0x1p63)
        return value >= 0x1p64 ? -1 : (int64_t) (uint64_t) value;
    if (value >= (double) nn_types[type].max)
        return nn_types[type].max;
    return value <= (double) nn_types[type].min ? nn_types[type].min : (int64_t) value;
}

double nn_load_real(NnType type, const void *data, int64_t index)
{
    switch (type) {
    case NN_FLOAT32:
        return ((const float *) data)[index];
    case NN_FLOAT16:
        return nn_half_to_float(((const uint16_t *) data)[index]);
    case NN_FLOAT64:
        return ((const double *) data)[index];
    case NN_UINT64:
        return (double) ((const uint64_t *) data)[index];
    default:
        return (double) nn_load_integer(type, data, index);
    }
}

int64_t nn_load_integer(NnType type, const void *data, int64_t index)
{
    switch (type) {
    case NN_INT8:
        return ((const int8_t *) data)[index];
    case NN_UINT8:
        return ((const uint8_t *) data)[index];
    case NN_INT16:
        return ((const int16_t *) data)[index];
    case NN_UINT16:
        return ((const uint16_t *) data)[index];
    case NN_INT32:
        return ((const int32_t *) data)[index];
    case NN_UINT32:
        return ((const uint32_t *) data)[index];
    case NN_INT64:
    case NN_UINT64:
        return ((const int64_t *) data)[index];
    case NN_BOOL:
        return ((const uint8_t *) data)[index] != 0;
    default:
        return saturate(NN_INT64, nn_load_real(type, data, index));
    }
}

void nn_store_real(NnType type, void *data, int64_t index, double value)
{
    if (type == NN_FLOAT32)
        ((float *) data)[index] = (float) value;
    else if (type == NN_FLOAT16)
        ((uint16_t *) data)[index] = nn_half_from_float((float) value);
    else if (type == NN_FLOAT64)
        ((double *) data)[index] = value;
    else
        nn_store_integer(type, data, index, saturate(type, value));
}

void nn_store_integer(NnType type, void *data, int64_t index, int64_t value)
{
    if (nn_type_is_float(type))
        nn_store_real(type, data, index, (double) value);
    else if (nn_types[type].size == 1)
        ((uint8_t *) data)[index] = type == NN_BOOL ? value != 0 : (uint8_t) value;
    else if (nn_types[type].size == 2)
        ((uint16_t *) data)[index] = (uint16_t) value;
    else if (nn_types[type].size == 4)
        ((uint32_t *) data)[index] = (uint32_t) value;
    else
        ((int64_t *) data)[index] = value;
}

#define WIDEN(To, From)                 \
    for (int64_t i = 0; i < count; i++) \
    ((To *) to)[i] = (To) ((const From *) from)[i]

/* The conversions that all of a quantised model's weights go through, and a picture's classes. */
static bool widen(NnType to_type, void *to, NnType from_type, const void *from, int64_t count)
{
    if (to_type == NN_FLOAT32 && from_type == NN_INT8)
        WIDEN(float, int8_t);
    else if (to_type == NN_FLOAT32 && from_type == NN_UINT8)
        WIDEN(float, uint8_t);
    else if (to_type == NN_FLOAT32 && from_type == NN_INT32)
        WIDEN(float, int32_t);
    else if (to_type == NN_INT32 && from_type == NN_INT8)
        WIDEN(int32_t, int8_t);
    else if (to_type == NN_INT32 && from_type == NN_UINT8)
        WIDEN(int32_t, uint8_t);
    else if (to_type == NN_INT64 && from_type == NN_INT32)
        WIDEN(int64_t, int32_t);
    else
        return false;
    return true;
}

void nn_convert(NnType to_type, void *to, NnType from_type, const void *from, int64_t count)
{
    if (widen(to_type, to, from_type, from, count))
        return;
    if (to_type == from_type) {
        if (count)
            memcpy(to, from, count * nn_types[to_type].size);
    } else if (nn_type_is_float(to_type) || nn_type_is_float(from_type)) {
        for (int64_t i = 0; i < count; i++)
            nn_store_real(to_type, to, i, nn_load_real(from_type, from, i));
    } else {
        for (int64_t i = 0; i < count; i++)
            nn_store_integer(to_type, to, i, nn_load_integer(from_type, from, i));
    }
}
