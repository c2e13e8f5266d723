/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cpu/fast/kernels/kernels.h"

G_STATIC_ASSERT(LANES <= NN_SLACK);

const NnKernels ISA(kernels) = {
    .name = ISA_NAME,
    .lanes = LANES,
    .panel = PANEL,
    .map = ISA(map),
    .product = ISA(product),
    .winograd = ISA(winograd),
    .window = ISA(window),
    .resample = ISA(resample),
    .rows = ISA(rows),
    .pack = ISA(pack),
};
