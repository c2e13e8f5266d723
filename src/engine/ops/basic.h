/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compound operators know nothing of file formats: importers and applications share them. Like the
 * builder's own functions, they check their operands, and give NN_NONE after a failure.
 *
 * These are the small ones that the others are written in.
 */
#pragma once

#include "engine/graph/builder.h"

/* Sizes in parameters stay below this, so that their sums and products fit 64 bits. */
#define NN_MAX_EXTENT (INT64_C(1) << 28)

/* Returns NN_NONE unless the condition holds and nothing has failed before. */
#define NN_REQUIRE(b, condition, ...)                          \
    do {                                                       \
        if (nn_builder_error(b) || !(condition)) {             \
            nn_builder_fail(b, NN_ERROR_INVALID, __VA_ARGS__); \
            return NN_NONE;                                    \
        }                                                      \
    } while (0)

/* Returns NN_NONE if anything has failed. */
#define NN_CHECK(b)              \
    do {                         \
        if (nn_builder_error(b)) \
            return NN_NONE;      \
    } while (0)

#define NN_SHAPE_TEXT_OF(b, value) NN_SHAPE_TEXT(nn_shape_of(b, value))

static inline int nn_rank_of(const NnBuilder *b, NnValue x)
{
    return nn_shape_of(b, x)->rank;
}

static inline int64_t nn_count_of(const NnBuilder *b, NnValue x)
{
    return nn_shape_count(nn_shape_of(b, x));
}

/* A negative axis counts from the end. An axis that is not there has size 1. */
int64_t nn_dim_of(const NnBuilder *b, NnValue x, int axis);

static inline NnValue nn_add(NnBuilder *b, NnValue x, NnValue y)
{
    return nn_binary(b, NN_ADD, x, y);
}

static inline NnValue nn_sub(NnBuilder *b, NnValue x, NnValue y)
{
    return nn_binary(b, NN_SUB, x, y);
}

static inline NnValue nn_mul(NnBuilder *b, NnValue x, NnValue y)
{
    return nn_binary(b, NN_MUL, x, y);
}

static inline NnValue nn_div(NnBuilder *b, NnValue x, NnValue y)
{
    return nn_binary(b, NN_DIV, x, y);
}

/* x * scale + shift, without the parts that do nothing. */
NnValue nn_linear(NnBuilder *b, NnValue x, double scale, double shift);
/* The same with values, of which each may be NN_NONE. */
NnValue nn_affine(NnBuilder *b, NnValue x, NnValue scale, NnValue shift);
NnValue nn_clamp(NnBuilder *b, NnValue x, double low, double high);
/* x where the condition holds, else a number. */
NnValue nn_where(NnBuilder *b, NnValue condition, NnValue x, double otherwise);

/* float16 as float32, for formulas whose constants or sums would not fit; other types stay. */
NnValue nn_widen(NnBuilder *b, NnValue x);

NnValue nn_full(NnBuilder *b, NnType type, const NnShape *shape, double value);
