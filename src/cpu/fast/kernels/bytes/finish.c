/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From sums of quantised values to the next layer's bytes, or to floats. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* A slab's terms, from its first column on. */
typedef struct SlabTerms {
    const float *before, *scale, *after;
    Vec low, high;
} SlabTerms;

INLINE SlabTerms find_terms(const NnFinish *f, int64_t first)
{
    return (SlabTerms){nn_place_data(f->before) + first, nn_place_data(f->scale) + first,
                       nn_place_data(f->after) + first, splat(f->low), splat(f->high)};
}

INLINE Vec load_sum(const float *from, bool integers)
{
    return integers ? __builtin_convertvector((Ints) load(from), Vec) : load(from);
}

/* A vector's columns at a time, so that their terms stay in registers. There is no factor. */
INLINE void finish_bytes(const NnFinish *f, Block sums, NnSlab slab, bool integers)
{
    const SlabTerms t = find_terms(f, slab.column);
    const int64_t stride = f->out_stride;
    const int32_t zero = f->zero;
    uint8_t *out = nn_place_bytes(f->out) + slab.row * stride + slab.column;
    for (int64_t c = 0; c < slab.columns; c += LANES) {
        const Vec before = load(t.before + c), scale = load(t.scale + c), after = load(t.after + c);
        for (int64_t r = 0; r < slab.rows; r++) {
            const Vec sum = load_sum(sums.data + r * sums.row + c, integers);
            const Vec y = at_most(at_least((sum + before) * scale + after, t.low), t.high);
            store_bytes(out + r * stride + c, (Ints) ((Bits) (y + NN_ROUNDER) + zero),
                        slab.columns - c);
        }
    }
}

/* A row at a time: long rows of floats would evict each other before their lines were full. */
INLINE void finish_floats(const NnFinish *f, Block sums, NnSlab slab, bool integers)
{
    const SlabTerms t = find_terms(f, slab.column);
    const float *factors = f->factor.buffer ? nn_place_data(f->factor) : NULL;
    const Vec factor = factors ? load_splat(factors) : splat(1);
    factors = factors && f->factor_stride ? factors + slab.column : NULL;
    const int64_t stride = f->out_stride;
    float *out = nn_place_data(f->out) + slab.row * stride + slab.column;
    for (int64_t r = 0; r < slab.rows; r++, sums.data += sums.row, out += stride) {
        for (int64_t c = 0; c < slab.columns; c += LANES) {
            const Vec scale = load(t.scale + c) * (factors ? load(factors + c) : factor);
            const Vec sum = load_sum(sums.data + c, integers) + load(t.before + c);
            store_some(out + c, at_most(at_least(sum * scale + load(t.after + c), t.low), t.high),
                       slab.columns - c);
        }
    }
}

/* Leaves int32, which wraps. */
static void add_bias(const float *bias, const Block *sums, NnType type, NnSlab slab)
{
    for (int64_t r = 0; r < slab.rows; r++) {
        float *row = sums->data + r * sums->row;
        for (int64_t c = 0; c < slab.columns; c += LANES) {
            const Vec held = load(row + c);
            const Ints sum = type == NN_INT32 ? (Ints) held : __builtin_convertvector(held, Ints);
            store_some(row + c, (Vec) ((Bits) sum + (Bits) load(bias + c)), slab.columns - c);
        }
    }
}

void nn_finish(const NnFinish *finish, const Block *sums, NnType type, const NnSlab *slab)
{
    if (finish->bias.buffer) {
        add_bias(nn_place_data(finish->bias) + slab->column, sums, type, *slab);
        type = NN_INT32;
    }
    if (!nn_place_has_bytes(finish->out))
        finish_floats(finish, *sums, *slab, type == NN_INT32);
    else if (type == NN_INT32)
        finish_bytes(finish, *sums, *slab, true);
    else
        finish_bytes(finish, *sums, *slab, false);
}
