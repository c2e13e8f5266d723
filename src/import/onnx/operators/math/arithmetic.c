/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "import/onnx/operators/operators.h"

static NnValue unary(OnnxCall *c)
{
    return nn_unary(c->b, c->variant, onnx_input(c, 0));
}

/* Before opset 7, an attribute said where its axes start among the first operand's. */
static NnValue second_operand(OnnxCall *c)
{
    const NnValue y = onnx_input(c, 1);
    const int rank = nn_rank_of(c->b, onnx_input(c, 0)), own = nn_rank_of(c->b, y);
    if (c->opset >= 7 || !onnx_flag(c, "broadcast", false) || !onnx_has_attribute(c, "axis"))
        return y;
    return nn_unsqueeze(c->b, y, NN_AXES(own, MAX(rank - onnx_axis(c, 0, rank), own)));
}

static NnValue binary(OnnxCall *c)
{
    return nn_binary(c->b, c->variant, onnx_input(c, 0), second_operand(c));
}

static NnValue mirrored(OnnxCall *c)
{
    return nn_binary(c->b, c->variant, second_operand(c), onnx_input(c, 0));
}

static NnValue variadic(OnnxCall *c)
{
    NnValue x = onnx_input(c, 0);
    for (int i = 1; i < c->step->n_inputs; i++)
        x = nn_binary(c->b, c->variant, x, onnx_input(c, i));
    return x;
}

static NnValue mean(OnnxCall *c)
{
    return nn_binary_scalar(c->b, NN_DIV, variadic(c), c->step->n_inputs);
}

static NnValue power(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), y = second_operand(c);
    const NnType type = nn_type_of(b, x);
    NnType common = type;
    if (nn_type_is_float(nn_type_of(b, y)) && !nn_type_is_float(type))
        common = NN_FLOAT64;
    else if (type == NN_FLOAT16 && nn_type_of(b, y) != type)
        common = NN_FLOAT32;
    return nn_cast(b, nn_binary(b, NN_POW, nn_cast(b, x, common), nn_cast(b, y, common)), type);
}

static NnValue modulo(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), y = onnx_input(c, 1);
    if (onnx_flag(c, "fmod", false))
        return nn_binary(b, NN_FMOD, x, y);
    if (!nn_type_is_float(nn_type_of(b, x)))
        return nn_binary(b, NN_MOD, x, y);
    const NnValue rest = nn_binary(b, NN_FMOD, x, y);
    const NnValue signs = nn_mul(b, nn_unary(b, NN_SIGN, rest), nn_unary(b, NN_SIGN, y));
    return nn_select(b, nn_binary_scalar(b, NN_LESS, signs, 0), nn_add(b, rest, y), rest);
}

/* Near 0, the plain formulas cancel most of their digits, and the hyperbolic ones do not. */
static NnValue expm1_or_log1p(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = nn_widen(b, onnx_input(c, 0));
    NnValue near, far;
    if (c->variant == NN_EXP) {
        const NnValue half = nn_linear(b, x, 0.5, 0);
        near = nn_mul(b, nn_unary(b, NN_EXP, half), nn_unary(b, NN_SINH, half));
        far = nn_linear(b, nn_unary(b, NN_EXP, x), 1, -1);
    } else {
        near = nn_unary(b, NN_ATANH, nn_div(b, x, nn_linear(b, x, 1, 2)));
        far = nn_unary(b, NN_LOG, nn_linear(b, x, 1, 1));
    }
    const NnValue small = nn_binary_scalar(b, NN_LESS, nn_unary(b, NN_ABS, x), 0.5);
    return nn_cast(b, nn_select(b, small, nn_linear(b, near, 2, 0), far),
                   onnx_input_type(c, 0).type);
}

static NnValue is_inf(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), negative = nn_binary_scalar(b, NN_LESS, x, 0);
    const NnValue wanted =
        nn_select(b, negative, nn_scalar(b, NN_BOOL, onnx_flag(c, "detect_negative", true)),
                  nn_scalar(b, NN_BOOL, onnx_flag(c, "detect_positive", true)));
    return nn_binary(b, NN_AND, nn_unary(b, NN_IS_INF, x), wanted);
}

static NnValue where(OnnxCall *c)
{
    return nn_select(c->b, onnx_input(c, 0), onnx_input(c, 1), onnx_input(c, 2));
}

static NnValue cast_to(OnnxCall *c, OnnxType to)
{
    NnBuilder *b = c->b;
    /* These concern 8-bit floats. */
    onnx_ignore(c, "saturate");
    onnx_ignore(c, "round_mode");
    NnValue x = onnx_input(c, 0);
    /* As in ONNX Runtime, a float wraps into a small integer. */
    const bool small =
        !nn_type_is_float(to.type) && to.type != NN_BOOL && nn_types[to.type].size < 4;
    if (small && nn_type_is_float(nn_type_of(b, x)))
        x = nn_cast(b, x, NN_INT32);
    if (to.bits) {
        const int sign = to.type == NN_INT8 ? 1 << (to.bits - 1) : 0;
        x = nn_linear(b, nn_cast(b, x, NN_INT32), 1, sign);
        x = nn_linear(b, nn_binary_scalar(b, NN_AND, x, (1 << to.bits) - 1), 1, -sign);
    }
    return onnx_set_narrow_output(c, nn_cast(b, x, to.type), to.bits);
}

static NnValue cast(OnnxCall *c)
{
    NN_REQUIRE(c->b, onnx_int(c, "to", 0) != 0, "attribute 'to' is missing");
    return cast_to(c, onnx_type(c, "to", (OnnxType){0}));
}

static NnValue cast_like(OnnxCall *c)
{
    return cast_to(c, onnx_input_type(c, 1));
}

const OnnxOperator onnx_arithmetic_operators[] = {
    {"Abs", 1, unary, NN_ABS},
    {"Acos", 7, unary, NN_ACOS},
    {"Acosh", 9, unary, NN_ACOSH},
    {"Add", 1, binary, NN_ADD},
    {"And", 1, binary, NN_AND},
    {"Asin", 7, unary, NN_ASIN},
    {"Asinh", 9, unary, NN_ASINH},
    {"Atan", 7, unary, NN_ATAN},
    {"Atanh", 9, unary, NN_ATANH},
    {"BitwiseAnd", 18, binary, NN_AND},
    {"BitwiseOr", 18, binary, NN_OR},
    {"BitwiseXor", 18, binary, NN_XOR},
    {"Cast", 6, cast},
    {"CastLike", 15, cast_like},
    {"Ceil", 1, unary, NN_CEIL},
    {"Cos", 7, unary, NN_COS},
    {"Cosh", 9, unary, NN_COSH},
    {"Div", 1, binary, NN_DIV},
    {"Equal", 1, binary, NN_EQUAL},
    {"Erf", 9, unary, NN_ERF},
    {"Exp", 1, unary, NN_EXP},
    {"Expm1", 29, expm1_or_log1p, NN_EXP},
    {"Floor", 1, unary, NN_FLOOR},
    {"Greater", 1, mirrored, NN_LESS},
    {"GreaterOrEqual", 12, mirrored, NN_LESS_EQUAL},
    {"IsInf", 10, is_inf},
    {"IsNaN", 9, unary, NN_IS_NAN},
    {"Less", 1, binary, NN_LESS},
    {"LessOrEqual", 12, binary, NN_LESS_EQUAL},
    {"Log", 1, unary, NN_LOG},
    {"Log1p", 29, expm1_or_log1p, NN_LOG},
    {"Max", 1, variadic, NN_MAX},
    {"Mean", 1, mean, NN_ADD},
    {"Min", 1, variadic, NN_MIN},
    {"Mod", 10, modulo},
    {"Mul", 1, binary, NN_MUL},
    {"Neg", 1, unary, NN_NEG},
    {"Not", 1, unary, NN_NOT},
    {"Or", 1, binary, NN_OR},
    {"Pow", 1, power},
    {"Reciprocal", 1, unary, NN_RECIPROCAL},
    {"Round", 11, unary, NN_ROUND},
    {"Sign", 9, unary, NN_SIGN},
    {"Sin", 7, unary, NN_SIN},
    {"Sinh", 9, unary, NN_SINH},
    {"Sqrt", 1, unary, NN_SQRT},
    {"Sub", 1, binary, NN_SUB},
    {"Sum", 1, variadic, NN_ADD},
    {"Tan", 7, unary, NN_TAN},
    {"Where", 9, where},
    {"Xor", 1, binary, NN_XOR},
    {NULL},
};
