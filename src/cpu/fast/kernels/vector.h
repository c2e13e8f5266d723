/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The vector type. This folder is built once for each instruction set, and only this file and
 * bytes/bytes.h know which. */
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

/* GCC and Clang each have their own way to tell of a sanitizer. */
#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

/* For functions whose constant arguments must shape the code. */
#define INLINE static inline __attribute__((always_inline))
#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define UNROLL /* It would take minutes to instrument the unrolled loops. */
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

/* Keeps every bit, as an integer needs. */
INLINE Vec load_splat(const float *from)
{
    uint32_t bits;
    memcpy(&bits, from, sizeof(bits));
    return (Vec) (bits + (Bits){0});
}

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
/* Lanes past the end of a task's data may be another task's, and are never used. So only the first
 * counts as read. */
#define READS_AHEAD static __attribute__((no_sanitize_thread, noinline, unused))

READS_AHEAD Vec load_unseen(const float *from)
{
    typedef Vec Unaligned __attribute__((aligned(sizeof(float)), may_alias));
    return *(const Unaligned *) from;
}

INLINE Vec load(const float *from)
{
    (void) *(const volatile float *) from;
    return load_unseen(from);
}
#else
#define READS_AHEAD INLINE

INLINE Vec load(const float *from)
{
    Vec v;
    memcpy(&v, from, sizeof(v));
    return v;
}
#endif

INLINE void store(float *to, Vec v)
{
    memcpy(to, &v, sizeof(v));
}

#ifdef __AVX512F__
INLINE void store_part(float *to, Vec v, int64_t count)
{
    _mm512_mask_storeu_ps(to, (__mmask16) ((1u << count) - 1), v);
}
#else
/* Pieces are quicker than AVX's masked stores on some processors. */
static __attribute__((noinline, unused)) void store_part(float *to, Vec v, int64_t count)
{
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
#endif

/* Stores at most `count` lanes. */
INLINE void store_some(float *to, Vec v, int64_t count)
{
    if (__builtin_expect(count >= LANES, 1))
        store(to, v);
    else
        store_part(to, v, count);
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

/* Lane i gets lane i ^ distance. */
INLINE Vec swap_lanes(Vec x, int distance)
{
    Vec other = x;
    UNROLL
    for (int i = 0; i < LANES; i++)
        other[i] = x[i ^ distance];
    return other;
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

INLINE Vec round_even(Vec x)
{
#if defined(__AVX512F__)
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(__AVX2__)
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(__aarch64__)
    return vrndnq_f32(x);
#else
    const Vec size = (Vec) ((Bits) x & INT32_MAX);
    const Vec whole = choose(size < 0x1p23f, size + 0x1p23f - 0x1p23f, size);
    return (Vec) ((Bits) whole | ((Bits) x & 0x80000000u));
#endif
}
