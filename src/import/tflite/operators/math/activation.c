/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/activation.h"
#include "engine/ops/math/reduction.h"
#include "import/tflite/operators/operators.h"

#define L2_EPSILON 1e-6

static NnValue plain(TflCall *c)
{
    return nn_activate(c->b, tfl_input(c, 0), &(NnActivation){c->op->variant, 1});
}

static NnValue relu6(TflCall *c)
{
    return nn_clamp(c->b, tfl_input(c, 0), 0, 6);
}

static NnValue relu_to_1(TflCall *c)
{
    return nn_clamp(c->b, tfl_input(c, 0), c->op->variant, 1);
}

static NnValue leaky_relu(TflCall *c)
{
    return nn_activate(c->b, tfl_input(c, 0),
                       &(NnActivation){NN_ACTIVATION_LEAKY_RELU, tfl_real(c, 0)});
}

static NnValue gelu(TflCall *c)
{
    return nn_activate(
        c->b, tfl_input(c, 0),
        &(NnActivation){tfl_byte(c, 0) ? NN_ACTIVATION_GELU_TANH : NN_ACTIVATION_GELU});
}

static NnAxes last_axis(TflCall *c, NnValue x)
{
    return NN_AXIS(tfl_axis(c, -1, nn_rank_of(c->b, x)));
}

static NnValue softmax(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return nn_softmax(c->b, nn_linear(c->b, x, tfl_real(c, 0), 0), last_axis(c, x));
}

static NnValue log_softmax(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return nn_log_softmax(c->b, x, last_axis(c, x));
}

static NnValue l2_normalize(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0),
                  length = nn_statistic(b, x, NN_STATISTIC_L2, last_axis(c, x));
    return tfl_activate(c, nn_div(b, x, nn_binary_scalar(b, NN_MAX, length, L2_EPSILON)),
                        tfl_byte(c, 0));
}

/* In the file's order the channels are a window's last axis. */
static NnValue response_normalize(TflCall *c)
{
    enum {
        RADIUS,
        BIAS,
        ALPHA,
        BETA
    };
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0);
    const int64_t radius = MIN(tfl_int(c, RADIUS), nn_dim_of(b, x, -1));
    const NnSliding sliding = {2, {{1, 1, 1}, {2 * radius + 1, 1, 1, radius, radius}}};
    const NnValue sums = nn_lp_pool(b, nn_mul(b, x, x), &sliding, 1);
    const NnValue base = nn_linear(b, sums, tfl_real(c, ALPHA), tfl_real(c, BIAS));
    return nn_mul(b, x, nn_binary_scalar(b, NN_POW, base, -tfl_real(c, BETA)));
}

const TflOperator tfl_activation_operators[] = {
    {11, "L2_NORMALIZATION", l2_normalize, TFL_ANY_ORDER},
    {13, "LOCAL_RESPONSE_NORMALIZATION", response_normalize},
    {14, "LOGISTIC", plain, TFL_ANY_ORDER, NN_ACTIVATION_SIGMOID},
    {19, "RELU", plain, TFL_ANY_ORDER, NN_ACTIVATION_RELU},
    {20, "RELU_N1_TO_1", relu_to_1, TFL_ANY_ORDER, -1},
    {21, "RELU6", relu6, TFL_ANY_ORDER},
    {25, "SOFTMAX", softmax, TFL_ANY_ORDER},
    {28, "TANH", plain, TFL_ANY_ORDER, NN_ACTIVATION_TANH},
    {50, "LOG_SOFTMAX", log_softmax, TFL_ANY_ORDER},
    {98, "LEAKY_RELU", leaky_relu, TFL_ANY_ORDER},
    {111, "ELU", plain, TFL_ANY_ORDER, NN_ACTIVATION_ELU},
    {117, "HARD_SWISH", plain, TFL_ANY_ORDER, NN_ACTIVATION_HARD_SWISH},
    {150, "GELU", gelu, TFL_ANY_ORDER},
    {152, "RELU_0_TO_1", relu_to_1, TFL_ANY_ORDER, 0},
    {0},
};
