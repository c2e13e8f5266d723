/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/ops/basic.h"

typedef enum NnActivationKind {
    NN_ACTIVATION_NONE,
    NN_ACTIVATION_RELU,
    NN_ACTIVATION_SIGMOID,
    NN_ACTIVATION_TANH,
    NN_ACTIVATION_SOFTPLUS,
    NN_ACTIVATION_SOFTSIGN,
    NN_ACTIVATION_MISH,
    NN_ACTIVATION_HARD_SWISH,
    NN_ACTIVATION_GELU,
    NN_ACTIVATION_GELU_TANH,
    NN_ACTIVATION_LINEAR,       /* alpha * x + beta */
    NN_ACTIVATION_CLAMP,        /* from alpha to beta */
    NN_ACTIVATION_HARD_SIGMOID, /* alpha * x + beta, from 0 to 1 */
    NN_ACTIVATION_LEAKY_RELU,   /* alpha * x below 0 */
    NN_ACTIVATION_ELU,          /* alpha * (exp(x) - 1) below 0 */
    NN_ACTIVATION_SELU,         /* beta * that */
    NN_ACTIVATION_CELU,         /* alpha * (exp(x / alpha) - 1) below 0 */
    NN_ACTIVATION_THRESHOLD,    /* 0 up to alpha */
    NN_ACTIVATION_SCALED_TANH,  /* alpha * tanh(beta * x) */
    NN_ACTIVATION_SWISH,        /* x * sigmoid(alpha * x) */
} NnActivationKind;

typedef struct NnActivation {
    NnActivationKind kind;
    double alpha, beta;
} NnActivation;

NnValue nn_activate(NnBuilder *b, NnValue x, const NnActivation *activation);
