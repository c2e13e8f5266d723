/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/ops/basic.h"

/* NumPy's matmul: vectors become matrices for the while, and leading axes broadcast. */
NnValue nn_matrix_product(NnBuilder *b, NnValue left, NnValue right);

/* Swaps the last two axes. */
NnValue nn_matrix_transpose(NnBuilder *b, NnValue x);

typedef struct NnGemm {
    double alpha, beta;
    bool transpose_left, transpose_right;
} NnGemm;

/* alpha * left * right + beta * addend, which may be NN_NONE. `left` may have any rank. */
NnValue nn_gemm(NnBuilder *b, NnValue left, NnValue right, NnValue addend, const NnGemm *gemm);
