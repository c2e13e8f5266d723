/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Integer networks, with ONNX Runtime's rounding. Scales and zero points broadcast; a zero point
 * may be NN_NONE. */
#pragma once

#include "engine/ops/spatial/window.h"

NnValue nn_dequantize(NnBuilder *b, NnValue x, NnValue scale, NnValue zero);

/* Rounds `steps` to even, adds the zero point, and saturates to `type`, or to `bits` if not 0. */
NnValue nn_requantize(NnBuilder *b, NnValue steps, NnValue zero, NnType type, int bits);

typedef struct NnQuantized {
    NnValue values, scale, zero;
} NnQuantized;

/* To uint8, over the range of x and 0. */
NnQuantized nn_quantize_dynamically(NnBuilder *b, NnValue x);
/* Quantises x so, and gives the product as floats. */
NnValue nn_dynamic_matmul(NnBuilder *b, NnValue x, const NnQuantized *weights);

/* Weights less their zero point. Where a sum could grow too large for a float, they are split into
 * digits, the lowest first. */
typedef struct NnDigits {
    int count;
    int64_t base;
    NnValue digits[8];
} NnDigits;

/* nn_dynamic_matmul() in two parts, for weights that multiply many values. */
NnDigits nn_matrix_digits(NnBuilder *b, NnValue weights, NnValue zero);
NnValue nn_dynamic_matmul_by_digits(NnBuilder *b, NnValue x, const NnDigits *weights,
                                    NnValue scale);

/* Exact int32 results from 8-bit operands less their zero points, by the float kernels. */
NnValue nn_integer_matmul(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                          NnValue weights_zero);
NnValue nn_integer_convolve(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                            NnValue weights_zero, const NnSliding *sliding, int64_t groups);
