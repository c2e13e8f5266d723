/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/activation.h"

#include <math.h>

static NnValue elu(NnBuilder *b, NnValue x, double alpha, double rate)
{
    const NnValue power = nn_unary(b, NN_EXP, nn_linear(b, x, rate, 0));
    return nn_select(b, nn_binary_scalar(b, NN_LESS, x, 0), nn_linear(b, power, alpha, -alpha), x);
}

static NnValue gelu(NnBuilder *b, NnValue x, bool by_tanh)
{
    NnValue step;
    if (by_tanh) {
        const double k = sqrt(2 / G_PI);
        step = nn_unary(b, NN_TANH, nn_mul(b, x, nn_linear(b, nn_mul(b, x, x), 0.044715 * k, k)));
    } else {
        step = nn_unary(b, NN_ERF, nn_linear(b, x, 1 / G_SQRT2, 0));
    }
    return nn_mul(b, x, nn_linear(b, step, 0.5, 0.5));
}

NnValue nn_activate(NnBuilder *b, NnValue x, const NnActivation *activation)
{
    const double alpha = activation->alpha, beta = activation->beta;
    switch (activation->kind) {
    case NN_ACTIVATION_NONE:
        break;
    case NN_ACTIVATION_RELU:
        return nn_unary(b, NN_RELU, x);
    case NN_ACTIVATION_SIGMOID:
        return nn_unary(b, NN_SIGMOID, x);
    case NN_ACTIVATION_TANH:
        return nn_unary(b, NN_TANH, x);
    case NN_ACTIVATION_SOFTPLUS:
        return nn_unary(b, NN_SOFTPLUS, x);
    case NN_ACTIVATION_SOFTSIGN:
        return nn_div(b, x, nn_linear(b, nn_unary(b, NN_ABS, x), 1, 1));
    case NN_ACTIVATION_MISH:
        return nn_mul(b, x, nn_unary(b, NN_TANH, nn_unary(b, NN_SOFTPLUS, x)));
    case NN_ACTIVATION_HARD_SWISH:
        return nn_mul(b, x, nn_clamp(b, nn_linear(b, x, 1.0 / 6, 0.5), 0, 1));
    case NN_ACTIVATION_GELU:
    case NN_ACTIVATION_GELU_TANH:
        return gelu(b, x, activation->kind == NN_ACTIVATION_GELU_TANH);
    case NN_ACTIVATION_LINEAR:
        return nn_linear(b, x, alpha, beta);
    case NN_ACTIVATION_CLAMP:
        return nn_clamp(b, x, alpha, beta);
    case NN_ACTIVATION_HARD_SIGMOID:
        return nn_clamp(b, nn_linear(b, x, alpha, beta), 0, 1);
    case NN_ACTIVATION_LEAKY_RELU:
        return nn_binary_scalar(b, NN_PRELU, x, alpha);
    case NN_ACTIVATION_ELU:
        return elu(b, x, alpha, 1);
    case NN_ACTIVATION_SELU:
        return nn_linear(b, elu(b, x, alpha, 1), beta, 0);
    case NN_ACTIVATION_CELU:
        return elu(b, x, alpha, 1 / alpha);
    case NN_ACTIVATION_THRESHOLD:
        return nn_where(b, nn_binary(b, NN_LESS, nn_scalar(b, nn_type_of(b, x), alpha), x), x, 0);
    case NN_ACTIVATION_SCALED_TANH:
        return nn_linear(b, nn_unary(b, NN_TANH, nn_linear(b, x, beta, 0)), alpha, 0);
    case NN_ACTIVATION_SWISH:
        return nn_mul(b, x, nn_unary(b, NN_SIGMOID, nn_linear(b, x, alpha, 0)));
    }
    return x;
}
