/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Layer and instance normalisation are nn_normalize() and then nn_affine(). */
#pragma once

#include "engine/ops/basic.h"

/* Vectors along `axis`. `scale` and `bias` may be NN_NONE. */
typedef struct NnBatchNorm {
    NnValue mean, variance, scale, bias;
    int axis;
    double epsilon;
} NnBatchNorm;

NnValue nn_batch_norm(NnBuilder *b, NnValue x, const NnBatchNorm *norm);

/* 1 / sqrt(mean(x * x) + epsilon), with the axes kept. */
NnValue nn_inverse_rms(NnBuilder *b, NnValue x, NnAxes axes, double epsilon);
