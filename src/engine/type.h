/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Element types, and exact conversions between them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum NnType {
    NN_FLOAT32,
    NN_FLOAT16,
    NN_FLOAT64,
    NN_INT8,
    NN_UINT8,
    NN_INT16,
    NN_UINT16,
    NN_INT32,
    NN_UINT32,
    NN_INT64,
    NN_UINT64,
    NN_BOOL, /* a byte, 0 or 1 */
    NN_TYPE_COUNT,
} NnType;

typedef struct NnTypeInfo {
    const char *name;
    size_t size;
    int64_t min, max; /* of integers; uint64's is cut to INT64_MAX */
} NnTypeInfo;

extern const NnTypeInfo nn_types[NN_TYPE_COUNT];

static inline bool nn_type_is_byte(NnType type)
{
    return type == NN_INT8 || type == NN_UINT8;
}

static inline bool nn_type_is_float(NnType type)
{
    return type <= NN_FLOAT64;
}

float nn_half_to_float(uint16_t half);
uint16_t nn_half_from_float(float value); /* rounds to even */

/* Element access for any type. Integers wrap, as in C; a uint64 travels as its bits. Reals become
 * integers by truncation, and saturate, with NaN as 0. */
double nn_load_real(NnType type, const void *data, int64_t index);
int64_t nn_load_integer(NnType type, const void *data, int64_t index);
void nn_store_real(NnType type, void *data, int64_t index, double value);
void nn_store_integer(NnType type, void *data, int64_t index, int64_t value);

/* Converts `count` elements by those rules. */
void nn_convert(NnType to_type, void *to, NnType from_type, const void *from, int64_t count);
