/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The vector type. This folder is built once for each instruction set, and only this file knows
 * which. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* PANEL_VECTORS is as many as leave NN_PRODUCT_ROWS rows of sums in registers. */
#if defined(__AVX512F__)
#define ISA_NAME "AVX-512"
#define LANES 16
#define PANEL_VECTORS 4
#define X86(name) _mm512_##name##_ps
#elif defined(__AVX2__)
#define ISA_NAME "AVX2"
#define LANES 8
#define PANEL_VECTORS 2
#define X86(name) _mm256_##name##_ps
#elif defined(__SSE2__)
#define ISA_NAME "SSE2"
#define LANES 4
#define PANEL_VECTORS 2
#define X86(name) _mm_##name##_ps
#elif defined(__aarch64__)
#define ISA_NAME "NEON"
#define LANES 4
#define PANEL_VECTORS 4
#else
#define ISA_NAME "portable vectors"
#define LANES 4
#define PANEL_VECTORS 2
#endif

/* For functions whose constant arguments must shape the code. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__
#define UNROLL /* GCC would take minutes to instrument the unrolled loops. */
#else
#define UNROLL _Pragma("GCC unroll 64")
#endif

typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));

INLINE Vec splat(float x)
{
    return x - (Vec){0};
}

INLINE Vec load(const float *from)
{
    Vec v;
    memcpy(&v, from, sizeof(v));
    return v;
}

INLINE void store(float *to, Vec v)
{
    memcpy(to, &v, sizeof(v));
}

/* Stores at most `count` lanes. Pieces are quicker than the masked stores of some processors. */
INLINE void store_some(float *to, Vec v, int64_t count)
{
    if (__builtin_expect(count >= LANES, 1)) {
        store(to, v);
        return;
    }
    float lanes[LANES];
    store(lanes, v);
    int done = 0;
    UNROLL
    for (int piece = LANES / 2; piece > 0; piece /= 2) {
        if (count & piece) {
            memcpy(to + done, lanes + done, piece * sizeof(float));
            done += piece;
        }
    }
}

INLINE Vec choose(Ints mask, Vec yes, Vec no)
{
    return (Vec) ((mask & (Ints) yes) | (~mask & (Ints) no));
}

/* These two keep a NaN in `x`, and ignore one in `bound`. */
INLINE Vec at_least(Vec x, Vec bound)
{
#ifdef X86
    return X86(max)(bound, x);
#else
    return choose(x < bound, bound, x);
#endif
}

INLINE Vec at_most(Vec x, Vec bound)
{
#ifdef X86
    return X86(min)(bound, x);
#else
    return choose(x > bound, bound, x);
#endif
}

INLINE Vec clamp(Vec x, float low, float high)
{
    return at_most(at_least(x, splat(low)), splat(high));
}

INLINE Ints is_nan(Vec x)
{
    const Vec same = x;
    return x != same;
}

/* In these two, a NaN wins. */
INLINE Vec larger(Vec a, Vec b)
{
    return (Vec) ((Ints) at_least(a, b) | is_nan(b));
}

INLINE Vec smaller(Vec a, Vec b)
{
    return (Vec) ((Ints) at_most(a, b) | is_nan(b));
}

INLINE Vec square_root(Vec x)
{
#ifdef X86
    return X86(sqrt)(x);
#elif defined(__aarch64__)
    return vsqrtq_f32(x);
#else
    for (int i = 0; i < LANES; i++)
        x[i] = sqrtf(x[i]);
    return x;
#endif
}
