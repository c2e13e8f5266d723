/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators on the bits of integers. */
#include "import/onnx/operators/operators.h"

static NnValue all_ones(NnBuilder *b, NnType type)
{
    return nn_cast(b, nn_scalar(b, NN_INT8, -1), type);
}

static NnValue bitwise_not(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    return nn_binary(c->b, NN_XOR, x, all_ones(c->b, nn_type_of(c->b, x)));
}

static NnValue bit_shift(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), amount = onnx_input(c, 1);
    if (onnx_choice(c, "direction", "LEFT", "RIGHT") == 0)
        return nn_binary(b, NN_SHIFT_LEFT, x, amount);
    if (nn_types[nn_type_of(b, x)].min == 0)
        return nn_binary(b, NN_SHIFT_RIGHT, x, amount);
    /* A negative number is shifted as its complement, which fills it with ones. */
    const NnValue sign =
        nn_where(b, nn_binary_scalar(b, NN_LESS, x, 0), all_ones(b, nn_type_of(b, x)), 0);
    return nn_binary(b, NN_XOR, nn_binary(b, NN_SHIFT_RIGHT, nn_binary(b, NN_XOR, x, sign), amount),
                     sign);
}

static NnValue bit_cast(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const OnnxType from = onnx_input_type(c, 0), to = onnx_type(c, "to", from);
    if (from.bits || to.bits)
        return onnx_refuse(c, "a type of 4 or 2 bits is not supported here");
    NN_REQUIRE(b, nn_types[from.type].size == nn_types[to.type].size, "%s and %s differ in size",
               nn_types[from.type].name, nn_types[to.type].name);
    if (nn_type_is_float(from.type) == nn_type_is_float(to.type))
        return nn_cast(b, x, to.type);
    const NnTensor *data = nn_constant_of(b, x);
    return data ? nn_constant_from(b, to.type, &data->shape, data->data)
                : onnx_need_data(c, NN_NONE);
}

/* Each group of digits is one number of `width` bits. Plain bit packing has groups of one. */
typedef struct Packing {
    int64_t group, width;
    NnType type;
    NnValue radix, powers;
} Packing;

static Packing read_packing(OnnxCall *c)
{
    const bool plain = onnx_has_attribute(c, "bits");
    const int64_t given = onnx_size(c, plain ? "bits" : "radix", 0),
                  radix = plain ? 1 << MIN(given, 9) : given;
    const int64_t group = plain ? 1 : onnx_size(c, "group_size", 0);
    int64_t powers[64] = {1}, count = 0;
    for (; radix > 1 && radix <= 256 && count < group && powers[count] <= INT64_MAX / radix;
         count++)
        powers[count + 1] = powers[count] * radix;
    if (count < group)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "the bits, radix or group size are out of range");

    const int width = 64 - __builtin_clzll((powers[count] - 1) | 1);
    const NnType type = width <= 32 ? NN_UINT32 : NN_UINT64;
    return (Packing){
        group, width, type, nn_scalar(c->b, type, (double) radix),
        nn_cast(c->b, nn_constant_from(c->b, NN_INT64, &NN_SHAPE(count), powers), type)};
}

/* Cuts or pads the last axis to `count` runs of `length`, which become a new last axis. */
static NnValue in_runs(NnBuilder *b, NnValue x, int64_t count, int64_t length)
{
    const int last = nn_rank_of(b, x) - 1;
    NnShape shape = *nn_shape_of(b, nn_unsqueeze(b, x, NN_AXIS(last + 1)));
    NN_CHECK(b);
    shape.dims[last] = count;
    shape.dims[last + 1] = length;
    return nn_reshape(b, nn_pad_axis(b, x, last, 0, count * length - nn_dim_of(b, x, last), 0),
                      &shape);
}

static NnValue sum_runs(NnBuilder *b, NnValue x)
{
    const NnAxes last = NN_AXIS(MAX(nn_rank_of(b, x) - 1, 0));
    return nn_squeeze(b, nn_reduce(b, x, NN_REDUCE_SUM, last), last);
}

/* Reads the last axis as a stream of `from` bits an element, and gives `count` numbers of `to`. */
static NnValue regroup(NnBuilder *b, NnValue x, int64_t from, int64_t to, int64_t count)
{
    const int rank = nn_rank_of(b, x);
    const NnType type = nn_type_of(b, x);
    x = nn_binary(b, NN_SHIFT_RIGHT, nn_unsqueeze(b, x, NN_AXIS(rank)),
                  nn_cast(b, nn_iota(b, from, 0, 1), type));
    x = in_runs(b, nn_merge_axes(b, nn_binary_scalar(b, NN_AND, x, 1), rank - 1, rank + 1), count,
                to);
    return sum_runs(b, nn_binary(b, NN_SHIFT_LEFT, x, nn_cast(b, nn_iota(b, to, 0, 1), type)));
}

static NnValue pack(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const int last = nn_rank_of(b, onnx_input(c, 0)) - 1, axis = onnx_axis(c, -1, last + 1);
    const Packing p = read_packing(c);
    const NnType word = onnx_type(c, "output_type", (OnnxType){NN_UINT8}).type;
    const int64_t bits = 8 * (int64_t) nn_types[word].size;
    NnValue x = nn_cast(b, nn_move_axis(b, onnx_input(c, 0), axis, last), p.type);
    const int64_t groups = nn_div_up(nn_dim_of(b, x, last), p.group);
    x = sum_runs(b, nn_mul(b, in_runs(b, x, groups, p.group), p.powers));
    return nn_move_axis(
        b, nn_cast(b, regroup(b, x, p.width, bits, nn_div_up(groups * p.width, bits)), word), last,
        axis);
}

static NnValue unpack(OnnxCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = onnx_input(c, 0);
    const int last = nn_rank_of(b, x) - 1, axis = onnx_axis(c, -1, last + 1);
    const Packing p = read_packing(c);
    const int64_t bits = 8 * (int64_t) nn_types[nn_type_of(b, x)].size,
                  count = onnx_known_int(c, 1, -1);
    NN_REQUIRE(b,
               count >= 0 && count <= INT32_MAX &&
                   nn_div_up(nn_div_up(count, p.group) * p.width, bits) == nn_dim_of(b, x, axis),
               "the count does not fit %s", NN_SHAPE_TEXT_OF(b, x));
    x = regroup(b, nn_cast(b, nn_move_axis(b, x, axis, last), p.type), bits, p.width,
                nn_div_up(count, p.group));
    x = nn_binary(b, NN_FMOD, nn_div(b, nn_unsqueeze(b, x, NN_AXIS(last + 1)), p.powers), p.radix);
    x = nn_slice(b, nn_merge_axes(b, x, last, last + 2), last, 0, count, 1);
    return nn_move_axis(b, nn_cast(b, x, NN_UINT8), last, axis);
}

const OnnxOperator onnx_bit_operators[] = {
    {"BitCast", 26, bit_cast, .note = "In the CPU tail between floats and integers"},
    {"BitShift", 11, bit_shift},
    {"BitwiseNot", 18, bitwise_not},
    {"Pack", 29, pack},
    {"Unpack", 29, unpack},
    {NULL},
};
