/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/type.h"

typedef enum NnPointwise {
#define ROW(name, ...) NN_##name,
#include "engine/graph/pointwise.def"
#undef ROW
    NN_POINTWISE_COUNT,
} NnPointwise;

typedef struct NnPointwiseInfo {
    const char *name;
    int arity;
    bool gives_bool;
    double (*real)(double a, double b, double c);
    int64_t (*integer)(int64_t a, int64_t b, int64_t c, bool is_unsigned);
    const char *real_glsl; /* NULL if the operator takes no such operands */
    const char *integer_glsl;
} NnPointwiseInfo;

extern const NnPointwiseInfo nn_pointwise_ops[NN_POINTWISE_COUNT];
