/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The input's words that pmaddubsw has to take in halves, lest it saturate. Other builds have none.
 */
#pragma once

#include "cpu/fast/kernels/bytes/bytes.h"

/* A listed half costs about this many words. */
#define WORDS_PER_HALF 3

/* A list; or if that would cost more, a second matrix, with room for a panel of its sums. */
typedef struct RowHalves {
    NnRowHalf *first, *end;
    Rows odd;
    float *sums;
} RowHalves;

#ifdef NN_PAIRS
#define HAS_HALVES true

/* A bit for each word that has too large a pair. */
INLINE unsigned find_large_pairs(Vec words)
{
    const __m256i pairs = _mm256_maddubs_epi16((__m256i) words, _mm256_set1_epi8(1));
    const Bits large = (Bits) _mm256_cmpgt_epi16(pairs, _mm256_set1_epi16(NN_MAX_INPUT_PAIR));
    return _mm256_movemask_ps((__m256) (large | large << 16));
}
#else
#define HAS_HALVES false
#define find_large_pairs(words) 0u
#endif

static void halve_all(Rows rows, int64_t words, uint32_t *odd, RowHalves *halves)
{
    float *even = (float *) rows.data;
    for (int64_t i = 0; i < rows.count * words; i += LANES) {
        const Bits both = (Bits) load(even + i);
        store(even + i, (Vec) (both & ~NN_ODD_BYTES));
        store((float *) odd + i, (Vec) (both & NN_ODD_BYTES));
    }
    while (halves->end > halves->first) {
        const NnRowHalf half = *--halves->end;
        odd[half.row * words + half.word] = half.odd;
    }
    halves->odd = (Rows){(uint8_t *) odd, rows.stride, rows.count};
}

/* Takes the odd bytes out of such words. It goes down the rows first, so that neighbours in the
 * list seldom wait for the same sums. */
static void halve_rows(Rows rows, int64_t words, float *scratch, RowHalves *halves)
{
    const int64_t all = rows.count * words;
    uint32_t *odd = (uint32_t *) scratch + rows.count * PANEL;
    halves->sums = scratch;
    NnRowHalf *end = halves->first = (NnRowHalf *) (odd + all + LANES);
    for (int64_t k = 0; k < words; k += LANES) {
        const unsigned inside = (1u << MIN(words - k, LANES)) - 1;
        uint32_t *at = (uint32_t *) rows.data + k;
        for (int64_t r = 0; r < rows.count; r++, at += words) {
            for (unsigned left = find_large_pairs(load((float *) at)) & inside; left;
                 left &= left - 1) {
                const int lane = __builtin_ctz(left);
                *end++ = (NnRowHalf){(uint16_t) r, (uint16_t) (k + lane), at[lane] & NN_ODD_BYTES};
                at[lane] &= ~NN_ODD_BYTES;
            }
        }
        halves->end = end;
        if ((end - halves->first) * WORDS_PER_HALF > all) {
            halve_all(rows, words, odd, halves);
            return;
        }
    }
}

INLINE void add_dot(float *sums, uint32_t word, Vec weights)
{
    store(sums, (Vec) dot((Bits) load(sums), word, (Bits) weights));
}

/* To dense sums of one panel. */
INLINE void add_row_halves(float *sums, int vectors, const RowHalves *halves, const float *weights,
                           int64_t width)
{
    for (const NnRowHalf *next = halves->first, *end = halves->end; next < end; next++) {
        const NnRowHalf half = *next;
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            add_dot(sums + ((int64_t) half.row * vectors + v) * LANES, half.odd,
                    load(weights + half.word * width + v * LANES));
    }
}
