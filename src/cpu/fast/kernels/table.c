/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cpu/fast/kernels/bytes/bytes.h"

G_STATIC_ASSERT(LANES <= NN_SLACK);

const NnKernels DOT_ISA(kernels) = {
    .name = ISA_NAME DOT_NAME,
    .lanes = LANES,
    .panel = PANEL,
    .dot = DOT,
#if LANES == 8 && DOT == 2
    .pairs = &nn_kernels_avx2_pairs,
#endif
    .blocks = &ISA(block_kernels),
    .product = ISA(product),
    .attention = ISA(attention),
    .winograd = ISA(winograd),
    .window = ISA(window),
    .resample = ISA(resample),
    .rows = ISA(rows),
    .range = ISA(range),
    .pack = ISA(pack),
    .quantize = ISA(quantize),
    .byte_product = DOT_ISA(byte_product),
    .byte_window = ISA(byte_window),
    .byte_add = ISA(byte_add),
    .lookup = ISA(lookup),
};
