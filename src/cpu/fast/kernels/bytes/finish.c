/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From sums of quantised values to the next layer's bytes, or to floats. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* A vector's columns at a time, so that their terms stay in registers. */
INLINE void finish_columns(const NnFinish *f, const float *sums, int64_t stride, NnSlab slab,
                           bool from_integers, bool to_bytes)
{
    const int64_t c = slab.column, out_stride = f->out_stride;
    const Vec before = load(nn_place_data(f->before) + c),
              after = load(nn_place_data(f->after) + c);
    const Vec low = splat(f->low), high = splat(f->high);
    const int32_t zero = f->zero;
    Vec scale = load(nn_place_data(f->scale) + c);
    if (f->factor.buffer)
        scale *= f->factor_stride ? load(nn_place_data(f->factor) + c)
                                  : load_splat(nn_place_data(f->factor));

    const NnPlace corner = {f->out.buffer, f->out.offset + slab.row * out_stride + c};
    uint8_t *bytes = to_bytes ? nn_place_bytes(corner) : NULL;
    float *floats = to_bytes ? NULL : nn_place_data(corner);
    for (int64_t r = 0; r < slab.rows; r++) {
        const Vec held = load(sums + r * stride);
        const Vec sum = from_integers ? __builtin_convertvector((Ints) held, Vec) : held;
        const Vec y = at_most(at_least((sum + before) * scale + after, low), high);
        if (to_bytes)
            store_bytes(bytes + r * out_stride, (Ints) ((Bits) (y + NN_ROUNDER) + zero),
                        slab.columns);
        else
            store_some(floats + r * out_stride, y, slab.columns);
    }
}

INLINE void finish_slab(const NnFinish *f, const Block *sums, NnSlab slab, bool from_integers,
                        bool to_bytes)
{
    for (int64_t c = 0; c < slab.columns; c += LANES)
        finish_columns(f, sums->data + c, sums->row,
                       (NnSlab){slab.row, slab.rows, slab.column + c, slab.columns - c},
                       from_integers, to_bytes);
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

void nn_finish(const NnFinish *finish, const Block *sums, NnType type, NnSlab slab)
{
    if (finish->bias.buffer) {
        add_bias(nn_place_data(finish->bias) + slab.column, sums, type, slab);
        type = NN_INT32;
    }
    const bool to_bytes = nn_place_has_bytes(finish->out);
    if (type == NN_INT32 && to_bytes)
        finish_slab(finish, sums, slab, true, true);
    else if (type == NN_INT32)
        finish_slab(finish, sums, slab, true, false);
    else if (to_bytes)
        finish_slab(finish, sums, slab, false, true);
    else
        finish_slab(finish, sums, slab, false, false);
}
