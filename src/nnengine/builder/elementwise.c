/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "nnengine/builder/call.h"

#define UNARY(function, name, expression)                              \
    NneOperand *nne_##function(NneBuilder *builder, NneOperand *input) \
    {                                                                  \
        NnBuilder *b = nne_begin(builder, name);                       \
        const NnValue x = nne_value(builder, input);                   \
        return nne_end(builder, expression);                           \
    }

#define BINARY(function, name, expression)                                        \
    NneOperand *nne_##function(NneBuilder *builder, NneOperand *a, NneOperand *b) \
    {                                                                             \
        NnBuilder *engine = nne_begin(builder, name);                             \
        const NnValue x = nne_value(builder, a), y = nne_value(builder, b);       \
        return nne_end(builder, expression);                                      \
    }

/* WebNN's truth values are uint8, and the engine's are bool. */
static NnValue to_truth(NneBuilder *builder, NnBuilder *b, NnValue x)
{
    nne_require(builder, nn_type_of(b, x) == NN_UINT8, "the operand must be uint8, but is %s",
                nn_types[nn_type_of(b, x)].name);
    return nn_cast(b, x, NN_BOOL);
}

#define ARITHMETIC(function, op) BINARY(function, #function, nn_binary(engine, op, x, y))
#define PREDICATE(function, name, truth) BINARY(function, name, nn_cast(engine, truth, NN_UINT8))
#define LOGIC(function, name, op) \
    PREDICATE(function, name,     \
              nn_binary(engine, op, to_truth(builder, engine, x), to_truth(builder, engine, y)))
#define POINTWISE(function, op) UNARY(function, #function, nn_unary(b, op, x))

ARITHMETIC(add, NN_ADD)
ARITHMETIC(sub, NN_SUB)
ARITHMETIC(mul, NN_MUL)
ARITHMETIC(div, NN_DIV)
ARITHMETIC(max, NN_MAX)
ARITHMETIC(min, NN_MIN)
ARITHMETIC(pow, NN_POW)

PREDICATE(equal, "equal", nn_binary(engine, NN_EQUAL, x, y))
PREDICATE(not_equal, "notEqual", nn_unary(engine, NN_NOT, nn_binary(engine, NN_EQUAL, x, y)))
PREDICATE(greater, "greater", nn_binary(engine, NN_LESS, y, x))
PREDICATE(greater_or_equal, "greaterOrEqual", nn_binary(engine, NN_LESS_EQUAL, y, x))
PREDICATE(lesser, "lesser", nn_binary(engine, NN_LESS, x, y))
PREDICATE(lesser_or_equal, "lesserOrEqual", nn_binary(engine, NN_LESS_EQUAL, x, y))
LOGIC(logical_and, "logicalAnd", NN_AND)
LOGIC(logical_or, "logicalOr", NN_OR)
LOGIC(logical_xor, "logicalXor", NN_XOR)
UNARY(logical_not, "logicalNot", nn_cast(b, nn_unary(b, NN_NOT, to_truth(builder, b, x)), NN_UINT8))

POINTWISE(abs, NN_ABS)
POINTWISE(ceil, NN_CEIL)
POINTWISE(cos, NN_COS)
POINTWISE(erf, NN_ERF)
POINTWISE(exp, NN_EXP)
POINTWISE(floor, NN_FLOOR)
POINTWISE(log, NN_LOG)
POINTWISE(neg, NN_NEG)
POINTWISE(reciprocal, NN_RECIPROCAL)
POINTWISE(relu, NN_RELU)
POINTWISE(sigmoid, NN_SIGMOID)
POINTWISE(sign, NN_SIGN)
POINTWISE(sin, NN_SIN)
POINTWISE(softplus, NN_SOFTPLUS)
POINTWISE(sqrt, NN_SQRT)
POINTWISE(tan, NN_TAN)
POINTWISE(tanh, NN_TANH)
UNARY(round_even, "roundEven", nn_unary(b, NN_ROUND, x))
UNARY(identity, "identity", nn_reshape(b, x, nn_shape_of(b, x)))

NneOperand *nne_prelu(NneBuilder *builder, NneOperand *input, NneOperand *slope)
{
    NnBuilder *b = nne_begin(builder, "prelu");
    return nne_end(builder,
                   nn_binary(b, NN_PRELU, nne_value(builder, input), nne_value(builder, slope)));
}

NneOperand *nne_where(NneBuilder *builder, NneOperand *condition, NneOperand *true_value,
                      NneOperand *false_value)
{
    NnBuilder *b = nne_begin(builder, "where");
    const NnValue truth = to_truth(builder, b, nne_value(builder, condition));
    return nne_end(builder, nn_select(b, truth, nne_value(builder, true_value),
                                      nne_value(builder, false_value)));
}

NneOperand *nne_cast(NneBuilder *builder, NneOperand *input, NneType type)
{
    NnBuilder *b = nne_begin(builder, "cast");
    if (!nne_check_operand_type(builder, type))
        return NULL;
    return nne_end(builder, nn_cast(b, nne_value(builder, input), (NnType) type));
}

static void check_bounds(NneBuilder *builder, double low, double high)
{
    nne_require(builder, !(low > high), "the minimum, %g, is above the maximum, %g", low, high);
}

NneOperand *nne_clamp(NneBuilder *builder, NneOperand *input, double min_value, double max_value)
{
    NnBuilder *b = nne_begin(builder, "clamp");
    const NnValue x = nne_value(builder, input);
    const NnType type = nn_type_of(b, x);
    check_bounds(builder, min_value, max_value);
    const NnValue low = nne_nearest_scalar(b, type, isnan(min_value) ? -INFINITY : min_value);
    const NnValue high = nne_nearest_scalar(b, type, isnan(max_value) ? INFINITY : max_value);
    return nne_end(builder, nn_ternary(b, NN_CLAMP, x, low, high));
}

NnActivation nne_activation(NneBuilder *builder, const NneActivation *activation,
                            NnActivationKind fallback)
{
    const NnActivationKind kinds[] = {
        [NNE_ACTIVATION_DEFAULT] = fallback,
        [NNE_ACTIVATION_RELU] = NN_ACTIVATION_RELU,
        [NNE_ACTIVATION_SIGMOID] = NN_ACTIVATION_SIGMOID,
        [NNE_ACTIVATION_TANH] = NN_ACTIVATION_TANH,
        [NNE_ACTIVATION_GELU] = NN_ACTIVATION_GELU,
        [NNE_ACTIVATION_HARD_SWISH] = NN_ACTIVATION_HARD_SWISH,
        [NNE_ACTIVATION_SOFTPLUS] = NN_ACTIVATION_SOFTPLUS,
        [NNE_ACTIVATION_SOFTSIGN] = NN_ACTIVATION_SOFTSIGN,
        [NNE_ACTIVATION_ELU] = NN_ACTIVATION_ELU,
        [NNE_ACTIVATION_LEAKY_RELU] = NN_ACTIVATION_LEAKY_RELU,
        [NNE_ACTIVATION_HARD_SIGMOID] = NN_ACTIVATION_HARD_SIGMOID,
        [NNE_ACTIVATION_LINEAR] = NN_ACTIVATION_LINEAR,
        [NNE_ACTIVATION_CLAMP] = NN_ACTIVATION_CLAMP,
    };
    const unsigned kind = activation->kind;
    if (kind == NNE_ACTIVATION_CLAMP)
        check_bounds(builder, activation->alpha, activation->beta);
    if (!nne_require(builder, kind < G_N_ELEMENTS(kinds), "%u is not an activation", kind))
        return (NnActivation){fallback};
    return (NnActivation){kinds[kind], activation->alpha, activation->beta};
}

static NneOperand *activate(NneBuilder *builder, const char *name, NneOperand *input,
                            NnActivation activation)
{
    NnBuilder *b = nne_begin(builder, name);
    return nne_end(builder, nn_activate(b, nne_real(builder, input, -1), &activation));
}

NneOperand *nne_gelu(NneBuilder *builder, NneOperand *input)
{
    return activate(builder, "gelu", input, (NnActivation){NN_ACTIVATION_GELU});
}

NneOperand *nne_hard_swish(NneBuilder *builder, NneOperand *input)
{
    return activate(builder, "hardSwish", input, (NnActivation){NN_ACTIVATION_HARD_SWISH});
}

NneOperand *nne_softsign(NneBuilder *builder, NneOperand *input)
{
    return activate(builder, "softsign", input, (NnActivation){NN_ACTIVATION_SOFTSIGN});
}

NneOperand *nne_elu(NneBuilder *builder, NneOperand *input, double alpha)
{
    return activate(builder, "elu", input, (NnActivation){NN_ACTIVATION_ELU, alpha});
}

NneOperand *nne_leaky_relu(NneBuilder *builder, NneOperand *input, double alpha)
{
    return activate(builder, "leakyRelu", input, (NnActivation){NN_ACTIVATION_LEAKY_RELU, alpha});
}

NneOperand *nne_hard_sigmoid(NneBuilder *builder, NneOperand *input, double alpha, double beta)
{
    return activate(builder, "hardSigmoid", input,
                    (NnActivation){NN_ACTIVATION_HARD_SIGMOID, alpha, beta});
}

NneOperand *nne_linear(NneBuilder *builder, NneOperand *input, double alpha, double beta)
{
    return activate(builder, "linear", input, (NnActivation){NN_ACTIVATION_LINEAR, alpha, beta});
}
