/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Elementary functions on vectors, good to a few units in the last place. */
#pragma once

#include "cpu/fast/kernels/vector.h"

INLINE Vec magnitude(Vec x)
{
    return (Vec) ((Bits) x & INT32_MAX);
}

/* `x` is not negative. */
INLINE Vec with_sign_of(Vec x, Vec sign)
{
    return (Vec) ((Bits) x | ((Bits) sign & 0x80000000u));
}

/* Booleans are held as 0 and 1. */
INLINE Vec truth(Ints mask)
{
    return (Vec) (mask & (Ints) splat(1));
}

INLINE Vec round_down(Vec x)
{
    const Vec nearest = round_even(x);
    return nearest - truth(nearest > x);
}

/* Adding a number with the same exponent plus 13 drops the bits that a half lacks. */
INLINE Vec round_to_half(Vec x)
{
    const Vec size = magnitude(x);
    const Vec shifter = (Vec) ((Bits) clamp(size, 0x1p-14f, 0x1p15f) & 0x7f800000u) * 0x1p13f;
    return with_sign_of(choose(size >= 65520.0f, splat(INFINITY), size + shifter - shifter), x);
}

/* With NaN as 0. */
INLINE Vec saturate(Vec x, float low, float high)
{
    return choose(is_nan(x), splat(0), clamp(x, low, high));
}

/* Truncates and saturates. */
INLINE Vec to_integer(Vec x, float low, float high)
{
    return __builtin_convertvector(__builtin_convertvector(saturate(x, low, high), Ints), Vec);
}

/* Coefficients start with the highest power's. */
INLINE Vec polynomial(Vec x, const float *coefficients, int count)
{
    Vec sum = splat(coefficients[0]);
    UNROLL
    for (int i = 1; i < count; i++)
        sum = sum * x + coefficients[i];
    return sum;
}

#define POLYNOMIAL(x, ...) \
    polynomial(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

/* exp(x + extra * ln 2), while the result's exponent is in -127..128, where the ends give 0 and
 * infinity. */
INLINE Vec exp_near(Vec x, Vec extra)
{
    const float shifter = 0x1.8p23f + 127;
    const Vec shifted = x * (float) M_LOG2E + shifter, n = shifted - shifter;
    const Vec rest = x - n * 0.693145752f - n * 1.42860677e-6f;
    return POLYNOMIAL(rest, 0.00829031f, 0.0418979f, 0.166676f, 0.499991f, 0.9999997f, 1.0f) *
           (Vec) ((Bits) (shifted + extra) << 23);
}

/* For sums with 1, where results near the ends of the range may be 0 or infinite. */
INLINE Vec exp_quick(Vec x)
{
    return exp_near(clamp(x, -88.0f, 89.0f), -splat(0));
}

INLINE Vec exponential(Vec x)
{
    const Ints negative = x < 0;
    return exp_near(clamp(x, -105.0f, 89.0f), choose(negative, splat(32), splat(-1))) *
           choose(negative, splat(0x1p-32f), splat(2));
}

INLINE Vec sigmoid(Vec x)
{
    return 1 / (1 + exp_quick(-x));
}

INLINE Vec hyperbolic_tangent(Vec x)
{
    const Vec size = magnitude(x);
    const Vec series =
        size * POLYNOMIAL(x * x, 62.0f / 2835, -17.0f / 315, 2.0f / 15, -1.0f / 3, 1.0f);
    return with_sign_of(choose(size < 0.3f, series, 1 - 2 / (1 + exp_quick(2 * size))), x);
}

/* Taylor's series near 0, and beyond it formula 7.1.26 of Abramowitz and Stegun. */
INLINE Vec error_function(Vec x)
{
    const Vec size = magnitude(x), t = 1 / (1 + 0.3275911f * size);
    const Vec series =
        size * (float) M_2_SQRTPI *
        POLYNOMIAL(x * x, -1.0f / 1320, 1.0f / 216, -1.0f / 42, 1.0f / 10, -1.0f / 3, 1.0f);
    const Vec tail =
        t * POLYNOMIAL(t, 1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f, 0.254829592f);
    return with_sign_of(choose(size < 0.5f, series, 1 - tail * exp_quick(-x * x)), x);
}

/* ln(1 + u) is 2 artanh(u / (2 + u)), whose series is short for u up to 1. */
INLINE Vec softplus(Vec x)
{
    const Vec u = exp_quick(-magnitude(x)), s = u / (2 + u);
    return at_least(x, splat(0)) + s * POLYNOMIAL(s * s, 2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7,
                                                  2.0f / 5, 2.0f / 3, 2.0f);
}
