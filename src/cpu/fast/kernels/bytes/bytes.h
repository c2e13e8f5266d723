/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Vectors of quantised values. An extension for dot products gets a build of product.c alone, with
 * the suffix NN_DOT_ISA, and shares all other kernels with the instruction set that it extends. */
#pragma once

#include "cpu/fast/byte_jobs.h"
#include "cpu/fast/kernels/kernels.h"

#define DOT_ISA(name) G_PASTE(nn_##name##_, NN_DOT_ISA)
#define nn_find_rows ISA(find_rows)
#define nn_finish ISA(finish)
#define nn_narrow_block ISA(narrow_block)
#define nn_widen_block ISA(widen_block)

NnKernel DOT_ISA(byte_product), ISA(byte_window), ISA(byte_add), ISA(lookup);

/* Flags such as -march=native may have widened the vectors. */
#if LANES != 8
#undef NN_PAIRS
#endif

/* An Operand is what dot() takes from the input. Without an instruction for bytes it is 16 bits
 * wide. AVX2 has a second build, on pmaddubsw, for what halves.h can keep from saturating. */
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#define DOT_NAME " VNNI"
#define DOT 4
typedef uint8_t Operand;
#elif defined(NN_PAIRS)
#define DOT_NAME " pairs"
#define DOT 4
typedef uint8_t Operand;
#elif defined(__ARM_FEATURE_DOTPROD)
#define DOT_NAME " sdot"
#define DOT 4
typedef int8_t Operand;
#else
#define DOT_NAME ""
#define DOT 2
typedef int16_t Operand;
#endif

#ifdef NN_PAIRS
INLINE Bits dot_pairs(Bits x, Bits weights)
{
    const __m256i pairs = _mm256_maddubs_epi16((__m256i) x, (__m256i) weights);
    return (Bits) _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}
#endif

/* Adds to each lane the products of the operands in `word` and that lane's signed weights. With
 * VNNI's intrinsics, GCC 12 copies each sum to another register and back. */
INLINE Bits dot(Bits sums, uint32_t word, Bits weights)
{
    const Bits x = word + (Bits){0};
#if defined(__AVX512VNNI__)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(weights));
    return sums;
#elif defined(__AVXVNNI__)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(x), "x"(weights));
    return sums;
#elif defined(NN_PAIRS)
    return sums + dot_pairs(x, weights);
#elif defined(__AVX512F__)
    return sums + (Bits) _mm512_madd_epi16((__m512i) x, (__m512i) weights);
#elif defined(__AVX2__)
    return sums + (Bits) _mm256_madd_epi16((__m256i) x, (__m256i) weights);
#elif defined(__SSE2__)
    return sums + (Bits) _mm_madd_epi16((__m128i) x, (__m128i) weights);
#elif defined(__ARM_FEATURE_DOTPROD)
    return (Bits) vdotq_s32((int32x4_t) sums, (int8x16_t) weights, (int8x16_t) x);
#elif defined(__aarch64__)
    const int32x4_t w = (int32x4_t) weights;
    return (Bits) vmlal_laneq_s16(vmlal_laneq_s16((int32x4_t) sums, vmovn_s32(w), (int16x8_t) x, 0),
                                  vshrn_n_s32(w, 16), (int16x8_t) x, 1);
#else
    return sums + (Bits) (((Ints) (x << 16) >> 16) * ((Ints) (weights << 16) >> 16) +
                          ((Ints) x >> 16) * ((Ints) weights >> 16));
#endif
}

/* NEON's widening products need registers for both halves of the weights, and pairs for ones. */
#if (defined(__aarch64__) && DOT == 2) || defined(NN_PAIRS)
#define DOT_ROWS 4
#else
#define DOT_ROWS NN_PRODUCT_ROWS
#endif

/* One for each lane, unsigned. */
INLINE Ints load_bytes(const uint8_t *from)
{
#if defined(__AVX512F__)
    return (Ints) _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i_u *) from));
#elif defined(__AVX2__)
    return (Ints) _mm256_cvtepu8_epi32(_mm_loadu_si64(from));
#else
    uint32_t word;
    memcpy(&word, from, sizeof(word));
#if defined(__SSE2__)
    const __m128i zero = _mm_setzero_si128();
    return (Ints) _mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128((int) word), zero), zero);
#elif defined(__aarch64__)
    return (Ints) vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t) vdup_n_u32(word))));
#else
    return (Ints){from[0], from[1], from[2], from[3]};
#endif
#endif
}

/* The lowest byte of at most `count` lanes. */
INLINE void store_bytes(uint8_t *to, Ints v, int64_t count)
{
#if defined(__AVX512F__)
    if (count < LANES) {
        _mm512_mask_cvtepi32_storeu_epi8(to, (__mmask16) ((1u << count) - 1), (__m512i) v);
        return;
    }
    const __m128i bytes = _mm512_cvtepi32_epi8((__m512i) v);
#elif defined(__AVX2__)
    const __m256i words = _mm256_shuffle_epi8((__m256i) v, _mm256_set1_epi32(0x0c080400));
    const __m128i bytes =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
#elif defined(__SSE2__)
    const __m128i shorts = _mm_packs_epi32((__m128i) (v & 0xff), (__m128i) v);
    const __m128i bytes = _mm_packus_epi16(shorts, shorts);
#elif defined(__aarch64__)
    const int16x4_t shorts = vmovn_s32((int32x4_t) v);
    const int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
#else
    const uint8_t bytes[] = {(uint8_t) v[0], (uint8_t) v[1], (uint8_t) v[2], (uint8_t) v[3]};
#endif
    if (__builtin_expect(count >= LANES, 1)) {
        memcpy(to, &bytes, LANES);
        return;
    }
    uint8_t lanes[LANES];
    memcpy(lanes, &bytes, LANES);
    int done = 0;
    UNROLL
    for (int piece = LANES / 2; piece > 0; piece /= 2) {
        if (count & piece) {
            memcpy(to + done, lanes + done, piece);
            done += piece;
        }
    }
}

/* Looks up LOOKUP_BYTES at once. */
#if defined(__AVX512F__)
#define LOOKUP_BYTES 32
INLINE void look_up(uint8_t *to, const uint8_t *from, const uint8_t *table)
{
    const __m512i index = _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i_u *) from));
    const __m512i pair = _mm512_srli_epi16(index, 1);
    __m512i halves[2];
    UNROLL
    for (int i = 0; i < 2; i++)
        halves[i] = _mm512_permutex2var_epi16(_mm512_loadu_si512(table + 128 * i), pair,
                                              _mm512_loadu_si512(table + 128 * i + 64));
    const __m512i pairs = _mm512_mask_blend_epi16(
        _mm512_test_epi16_mask(index, _mm512_set1_epi16(0x80)), halves[0], halves[1]);
    const __m512i entries = _mm512_mask_srli_epi16(
        pairs, _mm512_test_epi16_mask(index, _mm512_set1_epi16(1)), pairs, 8);
    _mm256_storeu_si256((__m256i_u *) to, _mm512_cvtepi16_epi8(entries));
}
#elif defined(__aarch64__)
#define LOOKUP_BYTES 16
INLINE void look_up(uint8_t *to, const uint8_t *from, const uint8_t *table)
{
    const uint8x16_t index = vld1q_u8(from);
    uint8x16_t entries = index;
    UNROLL
    for (int i = 0; i < NN_BYTE_VALUES; i += 64)
        entries = vqtbx4q_u8(entries, vld1q_u8_x4(table + i), index - (uint8_t) i);
    vst1q_u8(to, entries);
}
#else
#define LOOKUP_BYTES 8
INLINE void look_up(uint8_t *to, const uint8_t *from, const uint8_t *table)
{
    UNROLL
    for (int i = 0; i < LOOKUP_BYTES; i++)
        to[i] = table[from[i]];
}
#endif

/* How a byte becomes an operand. */
typedef struct OperandForm {
    uint8_t flip; /* these bits */
    bool wide;    /* to 16 bits */
} OperandForm;

/* Rows of words. */
typedef struct Rows {
    uint8_t *data;
    int64_t stride, count;
} Rows;

/* The input itself if it has the right form, or else a copy in `scratch`. */
Rows nn_find_rows(const NnByteProductJob *job, OperandForm form, int64_t group, const NnSlab *slab,
                  float *scratch);

Widen nn_widen_block;
Narrow nn_narrow_block;

/* Writes a slab of the result, but does not run the formula. `type` is float32 or int32. The
 * sums may be overwritten. */
void nn_finish(const NnFinish *finish, const Block *sums, NnType type, const NnSlab *slab);
