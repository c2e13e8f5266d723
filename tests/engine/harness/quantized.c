/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quantised products. Their scales are powers of two, so floats and integers give the same. */
#include "engine/ops/layers/quantize.h"
#include "harness.h"

static NnValue bytes(Scene *s, NnType type, NnShape shape, bool given)
{
    const double low = (double) nn_types[type].min - 1, high = (double) nn_types[type].max + 1;
    if (given)
        return typed_input(s, type, shape, low, high);
    g_autoptr(NnTensor) tensor = random_tensor(s->rand, type, &shape, low, high);
    return nn_constant(s->b, tensor);
}

static NnValue dequantized(Scene *s, NnShape shape, bool given)
{
    const NnType type = pick(s, 0, 1) ? NN_UINT8 : NN_INT8;
    return nn_dequantize(s->b, bytes(s, type, shape, given),
                         nn_scalar(s->b, NN_FLOAT32, given ? 0x1p-7 : 0x1p-11),
                         pick(s, 0, 2) ? bytes(s, type, (NnShape){0}, false) : NN_NONE);
}

void build_quantized_product(Scene *s)
{
    const int depth = s->round % 3 ? pick(s, 1, 26) : 16 * pick(s, 1, 2), filters = pick(s, 2, 70);
    if (s->round % 4 == 3) {
        const NnValue x = dequantized(s, NN_SHAPE(pick(s, 1, 50), 7 * depth), true);
        output(s, nn_matmul(s->b, x, dequantized(s, NN_SHAPE(7 * depth, filters), false)));
        return;
    }
    const int size = pick(s, 0, 2) ? 3 : 1;
    const NnValue x =
        dequantized(s, NN_SHAPE(pick(s, 1, 2), pick(s, 3, 9), pick(s, 3, 11), depth), true);
    const NnValue weights = dequantized(s, NN_SHAPE(filters, depth, size, size), false);
    const NnConv conv = {{{size, size}, {1, pick(s, 1, 2)}, {1, 1}, {size / 2, 0}, {0, size / 2}},
                         1};
    output(s, nn_conv(s->b, nn_transpose(s->b, x, (int[]){0, 3, 1, 2}), weights,
                      float_constant(s, NN_SHAPE(filters), 1), &conv));
}
