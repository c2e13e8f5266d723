/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adds the products of the odd bytes that were taken out of the weights. They are scattered, so a
 * vector of columns would be mostly zeros; where there are many, the rows are turned to fill it. */
#pragma once

#include "cpu/fast/kernels/bytes/halves.h"

/* Rows that lie along the lanes, and the sums of one vector of columns in the same way. */
typedef struct Turned {
    float *sums, *words; /* [LANES, height], and [words, height] */
    int64_t height;
} Turned;

#ifdef NN_PAIRS
G_STATIC_ASSERT(NN_PAIR_LANES == LANES);

INLINE void transpose(Vec v[LANES])
{
    __m256 a[LANES], b[LANES];
    UNROLL
    for (int i = 0; i < LANES; i += 2) {
        a[i] = _mm256_unpacklo_ps(v[i], v[i + 1]);
        a[i + 1] = _mm256_unpackhi_ps(v[i], v[i + 1]);
    }
    UNROLL
    for (int i = 0; i < LANES; i += 2) {
        const int from = i / 4 * 4 + i / 2 % 2;
        b[i] = _mm256_shuffle_ps(a[from], a[from + 2], 0x44);
        b[i + 1] = _mm256_shuffle_ps(a[from], a[from + 2], 0xee);
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        v[i] = _mm256_permute2f128_ps(b[i], b[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(b[i], b[i + 4], 0x31);
    }
}

static Turned turn_rows(Rows rows, int64_t words, float *scratch)
{
    const int64_t height = nn_round_up(rows.count, LANES);
    const Turned turned = {scratch, scratch + LANES * height, height};
    memset(turned.sums, 0, LANES * height * sizeof(float));
    for (int64_t r = 0; r < height; r += LANES) {
        for (int64_t k = 0; k < words; k += LANES) {
            Vec v[LANES];
            UNROLL
            for (int i = 0; i < LANES; i++)
                v[i] = load((const float *) (rows.data + MIN(r + i, rows.count - 1) * rows.stride) +
                            k);
            transpose(v);
            UNROLL
            for (int i = 0; i < LANES; i++)
                store(turned.words + (k + i) * height + r, v[i]);
        }
    }
    return turned;
}

/* Adds the turned sums to `count` rows of `to`, and leaves zeros. */
static void turn_back(Turned turned, Block to, int64_t count)
{
    for (int64_t r = 0; r < count; r += LANES) {
        Vec v[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) {
            v[i] = load(turned.sums + i * turned.height + r);
            store(turned.sums + i * turned.height + r, (Vec){0});
        }
        transpose(v);
        UNROLL
        for (int i = 0; i < LANES; i++) {
            float *at = to.data + (r + i) * to.row;
            if (r + i < count)
                store(at, (Vec) ((Bits) load(at) + (Bits) v[i]));
        }
    }
}

INLINE void add_turned_half(Turned turned, NnWeightHalf half, int64_t lane)
{
    const float *words = turned.words + half.word * turned.height;
    float *sums = turned.sums + lane * turned.height;
    const Bits weights = half.odd + (Bits){0};
    for (int64_t r = 0; r < turned.height; r += LANES)
        store(sums + r, (Vec) ((Bits) load(sums + r) + dot_pairs((Bits) load(words + r), weights)));
}

INLINE void add_half(Block sums, Rows rows, NnWeightHalf half, int64_t lane)
{
    const Bits weights = (Bits) ((Ints){0, 1, 2, 3, 4, 5, 6, 7} == (int32_t) lane) & half.odd;
    const uint8_t *left = rows.data + (int64_t) half.word * 4;
    for (int64_t r = 0; r < rows.count; r++, left += rows.stride, sums.data += sums.row) {
        uint32_t word;
        memcpy(&word, left, sizeof(word));
        add_dot(sums.data, word, (Vec) weights);
    }
}

/* To sums that start at `column`, which is the first of `panel`. */
static void add_weight_halves(const NnByteProductJob *job, Block sums, Rows rows, Turned turned,
                              int64_t panel, int64_t column)
{
    const NnWeightHalf *halves = (const NnWeightHalf *) nn_place_data(job->halves);
    const int32_t *first = (const int32_t *) nn_place_data(job->first_halves) + panel;
    const NnWeightHalf *half = halves + *first, *end = halves + first[nn_div_up(sums.row, PANEL)];
    while (half < end) {
        const int64_t offset = (half->column - column) & -LANES, start = column + offset;
        const Block vector = {sums.data + offset, sums.row, 1};
        for (; half < end && half->column < start + LANES; half++) {
            if (turned.sums)
                add_turned_half(turned, *half, half->column - start);
            else
                add_half(vector, rows, *half, half->column - start);
        }
        if (turned.sums)
            turn_back(turned, vector, rows.count);
    }
}
#else
#define turn_rows(...) ((Turned){0})
#define add_weight_halves(...) (void) turned
#endif
