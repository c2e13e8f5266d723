/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <float.h>

#include "import/onnx/operators/operators.h"

#define LARGEST_HALF 65504

static const struct {
    const char *name;
    NnActivation defaults;
    const char *alpha, *beta; /* the attributes */
} activations[] = {
    {"Relu", {NN_ACTIVATION_RELU}},
    {"Sigmoid", {NN_ACTIVATION_SIGMOID}},
    {"Tanh", {NN_ACTIVATION_TANH}},
    {"Softplus", {NN_ACTIVATION_SOFTPLUS}},
    {"Softsign", {NN_ACTIVATION_SOFTSIGN}},
    {"Mish", {NN_ACTIVATION_MISH}},
    {"HardSwish", {NN_ACTIVATION_HARD_SWISH}},
    {"Affine", {NN_ACTIVATION_LINEAR, 1, 0}, "alpha", "beta"},
    {"Clip", {NN_ACTIVATION_CLAMP, -FLT_MAX, FLT_MAX}, "min", "max"},
    {"HardSigmoid", {NN_ACTIVATION_HARD_SIGMOID, 0.2f, 0.5f}, "alpha", "beta"},
    {"LeakyRelu", {NN_ACTIVATION_LEAKY_RELU, 0.01f}, "alpha"},
    {"Elu", {NN_ACTIVATION_ELU, 1}, "alpha"},
    {"Selu", {NN_ACTIVATION_SELU, 1.6732632f, 1.050701f}, "alpha", "gamma"},
    {"Celu", {NN_ACTIVATION_CELU, 1}, "alpha"},
    {"ThresholdedRelu", {NN_ACTIVATION_THRESHOLD, 1}, "alpha"},
    {"ScaledTanh", {NN_ACTIVATION_SCALED_TANH, 1, 1}, "alpha", "beta"},
    {"Swish", {NN_ACTIVATION_SWISH, 1}, "alpha"},
};

static int find(OnnxCall *c, const char *name)
{
    for (int i = 0; i < (int) G_N_ELEMENTS(activations); i++) {
        if (g_ascii_strcasecmp(name, activations[i].name) == 0)
            return i;
    }
    onnx_refuse(c, "activation '%s' is not supported", name);
    return 0;
}

NnActivation onnx_named_activation(OnnxCall *c, const char *name, int *n_parameters)
{
    const int i = find(c, name);
    *n_parameters = (activations[i].alpha != NULL) + (activations[i].beta != NULL);
    return activations[i].defaults;
}

static NnValue activation(OnnxCall *c)
{
    const int i = find(c, c->op);
    NnActivation a = activations[i].defaults;
    if (activations[i].alpha)
        a.alpha = onnx_real(c, activations[i].alpha, (float) a.alpha);
    if (activations[i].beta)
        a.beta = onnx_real(c, activations[i].beta, (float) a.beta);
    return nn_activate(c->b, onnx_input(c, 0), &a);
}

static NnValue clip(OnnxCall *c)
{
    if (onnx_has_attribute(c, "min") || onnx_has_attribute(c, "max"))
        return activation(c);
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const NnType type = nn_type_of(b, x);
    /* A bound that is left out still keeps infinities out. */
    const double most = type == NN_FLOAT16 ? LARGEST_HALF : type == NN_FLOAT32 ? FLT_MAX : DBL_MAX;
    NnValue bounds[2];
    for (int i = 0; i < 2; i++)
        bounds[i] = onnx_has_input(c, 1 + i) ? nn_reshape(b, onnx_input(c, 1 + i), &(NnShape){0})
                                             : nn_scalar(b, type, i ? most : -most);
    /* An int64's own bounds would keep it off the GPU. */
    if (!nn_type_is_float(type) && onnx_has_input(c, 1) != onnx_has_input(c, 2))
        return onnx_has_input(c, 1) ? nn_binary(b, NN_MAX, x, bounds[0])
                                    : nn_binary(b, NN_MIN, x, bounds[1]);
    return nn_ternary(b, NN_CLAMP, x, bounds[0], bounds[1]);
}

static NnValue gelu(OnnxCall *c)
{
    const bool by_tanh = onnx_choice(c, "approximate", "none", "tanh");
    return nn_activate(c->b, onnx_input(c, 0),
                       &(NnActivation){by_tanh ? NN_ACTIVATION_GELU_TANH : NN_ACTIVATION_GELU});
}

static NnValue prelu(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    NnValue slope = onnx_input(c, 1);
    /* Before broadcasting came, a vector was a slope for each channel. */
    if (c->opset < 7 && nn_rank_of(b, slope) == 1 && nn_rank_of(b, x) > 2)
        slope = nn_along_axis(b, slope, 1, nn_rank_of(b, x));
    return nn_binary(b, NN_PRELU, x, slope);
}

static NnValue shrink(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnType type = onnx_input_type(c, 0).type;
    const NnValue x = nn_cast(b, onnx_input(c, 0), nn_type_is_float(type) ? type : NN_FLOAT64);
    const double bias = onnx_real(c, "bias", 0), limit = onnx_real(c, "lambd", 0.5f);
    const NnValue above = nn_binary_scalar(b, NN_LESS, nn_unary(b, NN_NEG, x), -limit);
    const NnValue below = nn_binary_scalar(b, NN_LESS, x, -limit);
    return nn_cast(b,
                   nn_select(b, below, nn_linear(b, x, 1, bias),
                             nn_where(b, above, nn_linear(b, x, 1, -bias), 0)),
                   type);
}

static NnValue scale(OnnxCall *c)
{
    return nn_linear(c->b, onnx_input(c, 0), onnx_real(c, "scale", 1), 0);
}

static NnValue image_scaler(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = scale(c);
    const OnnxAttribute *bias = onnx_attribute(c, "bias", ONNX_REALS);
    if (!bias || !bias->count)
        return x;
    const NnValue shift = nn_constant_from(b, NN_FLOAT32, &NN_SHAPE(bias->count), bias->reals);
    return nn_add(b, x, nn_along_axis(b, nn_cast(b, shift, nn_type_of(b, x)), 1, nn_rank_of(b, x)));
}

static NnValue scaled_softplus(OnnxCall *c)
{
    const NnValue x = nn_linear(c->b, onnx_input(c, 0), onnx_real(c, "beta", 1), 0);
    return nn_linear(c->b, nn_unary(c->b, NN_SOFTPLUS, x), onnx_real(c, "alpha", 1), 0);
}

const OnnxOperator onnx_activation_operators[] = {
    {"Affine", 1, activation, .note = "Retired"},
    {"Celu", 12, activation},
    {"Clip", 1, clip},
    {"Elu", 1, activation},
    {"Gelu", 20, gelu},
    {"HardSigmoid", 1, activation},
    {"HardSwish", 14, activation},
    {"ImageScaler", 1, image_scaler, .note = "Retired"},
    {"LeakyRelu", 1, activation},
    {"Mish", 18, activation},
    {"ParametricSoftplus", 1, scaled_softplus, .note = "Retired"},
    {"PRelu", 1, prelu},
    {"Relu", 1, activation},
    {"Scale", 1, scale, .note = "Retired"},
    {"ScaledTanh", 1, activation, .note = "Retired"},
    {"Selu", 1, activation},
    {"Shrink", 9, shrink},
    {"Sigmoid", 1, activation},
    {"Softplus", 1, activation},
    {"Softsign", 1, activation},
    {"Swish", 24, activation},
    {"Tanh", 1, activation},
    {"ThresholdedRelu", 1, activation},
    {NULL},
};
