/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/ops/basic.h"

/* As NumPy's, by matrix products from left to right. */
NnValue nn_einsum(NnBuilder *b, const char *equation, const NnValue *operands, int count);
