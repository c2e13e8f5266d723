/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/operators/operators.h"

static NnValue unary(TflCall *c)
{
    return nn_unary(c->b, c->op->variant, tfl_input(c, 0));
}

static NnValue binary(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return nn_binary(c->b, c->op->variant, x, tfl_input(c, 1));
}

static NnValue activated(TflCall *c)
{
    return tfl_activate(c, binary(c), tfl_byte(c, 0));
}

static NnValue swapped(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return nn_binary(c->b, c->op->variant, tfl_input(c, 1), x);
}

static NnValue negated(TflCall *c)
{
    return nn_unary(c->b, NN_NOT, binary(c));
}

static NnValue reciprocal(TflCall *c)
{
    return nn_unary(c->b, NN_RECIPROCAL, unary(c));
}

static NnValue square(TflCall *c)
{
    return nn_binary_scalar(c->b, NN_POW, tfl_input(c, 0), 2);
}

static NnValue squared(TflCall *c)
{
    return nn_binary_scalar(c->b, NN_POW, binary(c), 2);
}

static NnValue sum_all(TflCall *c)
{
    NnValue sum = tfl_input(c, 0);
    for (int i = 1; i < (int) c->step->inputs.count; i++)
        sum = nn_add(c->b, sum, tfl_input(c, i));
    return sum;
}

static NnValue floor_mod(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0), y = tfl_input(c, 1);
    if (!nn_type_is_float(nn_type_of(b, x)))
        return nn_binary(b, NN_MOD, x, y);
    const NnValue rest = nn_binary(b, NN_FMOD, x, y);
    const NnValue opposed =
        nn_binary_scalar(b, NN_LESS, nn_mul(b, rest, nn_unary(b, NN_SIGN, y)), 0);
    return nn_select(b, opposed, nn_add(b, rest, y), rest);
}

static NnValue floor_div(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0), y = tfl_input(c, 1);
    return nn_type_is_float(nn_type_of(b, x)) ? nn_unary(b, NN_FLOOR, nn_div(b, x, y))
                                              : nn_div(b, nn_sub(b, x, floor_mod(c)), y);
}

/* In the first version, a vector of conditions chooses among rows. */
static NnValue choose(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue condition = tfl_input(c, 0), yes = tfl_input(c, 1), no = tfl_input(c, 2);
    const bool rows = c->op->variant && nn_rank_of(b, condition) == 1;
    return nn_select(
        b, rows ? nn_along_axis(b, condition, 0, MAX(nn_rank_of(b, yes), 1)) : condition, yes, no);
}

/* The output's type does the work. */
static NnValue convert(TflCall *c)
{
    return tfl_input(c, 0);
}

const TflOperator tfl_arithmetic_operators[] = {
    {0, "ADD", activated, TFL_ANY_ORDER, NN_ADD},
    {6, "DEQUANTIZE", convert, TFL_ANY_ORDER},
    {8, "FLOOR", unary, TFL_ANY_ORDER, NN_FLOOR},
    {18, "MUL", activated, TFL_ANY_ORDER, NN_MUL},
    {41, "SUB", activated, TFL_ANY_ORDER, NN_SUB},
    {42, "DIV", activated, TFL_ANY_ORDER, NN_DIV},
    {47, "EXP", unary, TFL_ANY_ORDER, NN_EXP},
    {53, "CAST", convert, TFL_ANY_ORDER | TFL_ON_STORED},
    {54, "PRELU", binary, TFL_ANY_ORDER, NN_PRELU},
    {55, "MAXIMUM", binary, TFL_ANY_ORDER, NN_MAX},
    {57, "MINIMUM", binary, TFL_ANY_ORDER, NN_MIN},
    {58, "LESS", binary, TFL_ANY_ORDER, NN_LESS},
    {59, "NEG", unary, TFL_ANY_ORDER, NN_NEG},
    {61, "GREATER", swapped, TFL_ANY_ORDER, NN_LESS},
    {62, "GREATER_EQUAL", swapped, TFL_ANY_ORDER, NN_LESS_EQUAL},
    {63, "LESS_EQUAL", binary, TFL_ANY_ORDER, NN_LESS_EQUAL},
    {64, "SELECT", choose, 0, true},
    {66, "SIN", unary, TFL_ANY_ORDER, NN_SIN},
    {71, "EQUAL", binary, TFL_ANY_ORDER, NN_EQUAL},
    {72, "NOT_EQUAL", negated, TFL_ANY_ORDER, NN_EQUAL},
    {73, "LOG", unary, TFL_ANY_ORDER, NN_LOG},
    {75, "SQRT", unary, TFL_ANY_ORDER, NN_SQRT},
    {76, "RSQRT", reciprocal, TFL_ANY_ORDER, NN_SQRT},
    {78, "POW", binary, TFL_ANY_ORDER, NN_POW},
    {84, "LOGICAL_OR", binary, TFL_ANY_ORDER, NN_OR},
    {86, "LOGICAL_AND", binary, TFL_ANY_ORDER, NN_AND},
    {87, "LOGICAL_NOT", unary, TFL_ANY_ORDER, NN_NOT},
    {90, "FLOOR_DIV", floor_div, TFL_ANY_ORDER},
    {92, "SQUARE", square, TFL_ANY_ORDER},
    {95, "FLOOR_MOD", floor_mod, TFL_ANY_ORDER},
    {99, "SQUARED_DIFFERENCE", squared, TFL_ANY_ORDER, NN_SUB},
    {101, "ABS", unary, TFL_ANY_ORDER, NN_ABS},
    {104, "CEIL", unary, TFL_ANY_ORDER, NN_CEIL},
    {106, "ADD_N", sum_all, TFL_ANY_ORDER},
    {108, "COS", unary, TFL_ANY_ORDER, NN_COS},
    {TFL_QUANTIZE, "QUANTIZE", convert, TFL_ANY_ORDER},
    {116, "ROUND", unary, TFL_ANY_ORDER, NN_ROUND},
    {123, "SELECT_V2", choose, TFL_ANY_ORDER},
    {TFL_DENSIFY, "DENSIFY", convert, TFL_ON_STORED},
    {158, "SIGN", unary, TFL_ANY_ORDER, NN_SIGN},
    {0},
};
