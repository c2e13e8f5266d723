/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/graph/pointwise.h"

#include <math.h>

static bool is_less(int64_t a, int64_t b, bool is_unsigned)
{
    return is_unsigned ? (uint64_t) a < (uint64_t) b : a < b;
}

#define LT(x, y) is_less(x, y, is_unsigned)

static uint64_t quotient(int64_t a, int64_t b, bool is_unsigned)
{
    if (b == 0)
        return 0;
    if (is_unsigned)
        return (uint64_t) a / (uint64_t) b;
    return b == -1 ? 0 - (uint64_t) a : (uint64_t) (a / b);
}

static int64_t modulo(int64_t a, int64_t b, bool is_unsigned)
{
    const int64_t rest = (int64_t) ((uint64_t) a - quotient(a, b, is_unsigned) * (uint64_t) b);
    return rest != 0 && LT(rest, 0) != LT(b, 0) ? rest + b : rest;
}

static uint64_t power(int64_t base, int64_t exponent, bool is_unsigned)
{
    if (LT(exponent, 0) && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, square = base;
    for (uint64_t bits = exponent; bits; bits >>= 1, square *= square)
        result *= bits & 1 ? square : 1;
    return result;
}

#define ROW(name, arity, result, on_reals, on_integers, ...)                         \
    static double real_##name(double a, double b, double c)                          \
    {                                                                                \
        return on_reals;                                                             \
    }                                                                                \
    static int64_t integer_##name(int64_t a, int64_t b, int64_t c, bool is_unsigned) \
    {                                                                                \
        __attribute__((unused)) const uint64_t ua = a, ub = b;                       \
        return (int64_t) (on_integers);                                              \
    }
#include "engine/graph/pointwise.def"
#undef ROW

enum {
    GIVES_SAME,
    GIVES_BOOL
};

const NnPointwiseInfo nn_pointwise_ops[NN_POINTWISE_COUNT] = {
#define ROW(name, arity, result, on_reals, on_integers, real_glsl, integer_glsl) \
    {#name, arity, GIVES_##result, real_##name, integer_##name, real_glsl, integer_glsl},
#include "engine/graph/pointwise.def"
#undef ROW
};
