/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From sums of quantised values to the next layer's bytes, or to floats. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* A vector's columns at a time, so that their terms stay in registers. */
INLINE void finish_slab(const NnFinish *f, const Block *sums, const NnSlab *slab,
                        bool from_integers, bool to_bytes)
{
    const int64_t rows = slab->rows, columns = slab->columns, first = slab->column;
    const int64_t stride = sums->row, out_stride = f->out_stride, factor_stride = f->factor_stride;
    const float *in = sums->data, *befores = nn_place_data(f->before) + first,
                *scales = nn_place_data(f->scale) + first,
                *afters = nn_place_data(f->after) + first;
    const float *factors =
        f->factor.buffer ? nn_place_data(f->factor) + first * factor_stride : NULL;
    const Vec low = splat(f->low), high = splat(f->high);
    const int32_t zero = f->zero;
    const NnPlace corner = {f->out.buffer, f->out.offset + slab->row * out_stride + first};
    uint8_t *bytes = to_bytes ? nn_place_bytes(corner) : NULL;
    float *floats = to_bytes ? NULL : nn_place_data(corner);

    for (int64_t c = 0; c < columns; c += LANES) {
        const Vec before = load(befores + c), after = load(afters + c);
        Vec scale = load(scales + c);
        if (factors)
            scale *= factor_stride ? load(factors + c) : load_splat(factors);
        for (int64_t r = 0; r < rows; r++) {
            const Vec held = load(in + r * stride + c);
            const Vec sum = from_integers ? __builtin_convertvector((Ints) held, Vec) : held;
            const Vec y = at_most(at_least((sum + before) * scale + after, low), high);
            if (to_bytes)
                store_bytes(bytes + r * out_stride + c, (Ints) ((Bits) (y + NN_ROUNDER) + zero),
                            columns - c);
            else
                store_some(floats + r * out_stride + c, y, columns - c);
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
        finish_slab(finish, sums, slab, type == NN_INT32, false);
    else if (type == NN_INT32)
        finish_slab(finish, sums, slab, true, true);
    else
        finish_slab(finish, sums, slab, false, true);
}
