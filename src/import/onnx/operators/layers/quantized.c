/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/layers/quantize.h"
#include "engine/ops/math/matrix.h"
#include "import/onnx/operators/operators.h"

/* Input `index` as a scalar, or, if it is a vector, along an axis of `rank`. */
static NnValue parameter(OnnxCall *c, int index, int axis, int rank)
{
    const NnValue value = onnx_optional(c, index);
    if (value != NN_NONE && nn_count_of(c->b, value) == 1)
        return nn_reshape(c->b, value, &(NnShape){0});
    return nn_rank_of(c->b, value) == 1 ? nn_along_axis(c->b, value, axis, rank) : value;
}

static NnValue scalar(OnnxCall *c, int index)
{
    return onnx_has_input(c, index) ? nn_reshape(c->b, onnx_input(c, index), &(NnShape){0})
                                    : NN_NONE;
}

/* A scale or zero point for input 0: one in all, one a channel, or one a block. */
static NnValue spread(OnnxCall *c, int index)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), value = onnx_optional(c, index);
    const int64_t block = onnx_int(c, "block_size", 0);
    onnx_ignore(c, "axis");
    if (nn_count_of(b, value) == 1)
        return scalar(c, index);
    const int rank = nn_rank_of(b, x), axis = onnx_axis(c, 1, rank);
    if (block <= 0)
        return nn_along_axis(b, value, axis, rank);
    const int64_t size = nn_dim_of(b, x, axis);
    return nn_slice(b, nn_repeat(b, value, axis, MIN(block, size)), axis, 0, size, 1);
}

static NnValue quantize(OnnxCall *c)
{
    NnBuilder *b = c->b;
    onnx_ignore(c, "saturate");
    const OnnxType to = onnx_type(
        c, "output_dtype", onnx_has_input(c, 2) ? onnx_input_type(c, 2) : (OnnxType){NN_UINT8});
    const NnType precision = onnx_type(c, "precision", (OnnxType){NN_FLOAT32}).type;
    const NnValue steps =
        nn_div(b, nn_cast(b, onnx_input(c, 0), precision), nn_cast(b, spread(c, 1), precision));
    return onnx_set_narrow_output(c, nn_requantize(b, steps, spread(c, 2), to.type, to.bits),
                                  to.bits);
}

static NnValue dequantize(OnnxCall *c)
{
    return nn_cast(c->b, nn_dequantize(c->b, onnx_input(c, 0), spread(c, 1), spread(c, 2)),
                   onnx_type(c, "output_dtype", onnx_input_type(c, 1)).type);
}

static NnValue dynamic_quantize(OnnxCall *c)
{
    const NnQuantized q = nn_quantize_dynamically(c->b, onnx_input(c, 0));
    onnx_set_output(c, 1, q.scale);
    onnx_set_output(c, 2, q.zero);
    return q.values;
}

/* ONNX Runtime's own operators may have their channels last. */
static NnValue move_channels(OnnxCall *c, NnValue x, bool in)
{
    const int last = nn_rank_of(c->b, x) - 1;
    return onnx_flag(c, "channels_last", false)
               ? nn_move_axis(c->b, x, in ? last : 1, in ? 1 : last)
               : x;
}

/* The arguments are inputs' indices. */
static NnValue conv_sums(OnnxCall *c, int x_zero, int weights, int weights_zero)
{
    const NnValue x = move_channels(c, onnx_input(c, 0), true), w = onnx_input(c, weights);
    const NnSliding sliding = onnx_sliding(c, x, w);
    return nn_integer_convolve(c->b, x, scalar(c, x_zero), w,
                               parameter(c, weights_zero, 0, nn_rank_of(c->b, w)), &sliding,
                               onnx_size(c, "group", 1));
}

static NnValue matmul_sums(OnnxCall *c, int x_zero, int weights, int weights_zero)
{
    return nn_integer_matmul(c->b, onnx_input(c, 0), parameter(c, x_zero, 0, 2),
                             onnx_input(c, weights), onnx_optional(c, weights_zero));
}

static NnValue conv_integer(OnnxCall *c)
{
    return conv_sums(c, 2, 1, 3);
}

static NnValue matmul_integer(OnnxCall *c)
{
    return matmul_sums(c, 2, 1, 3);
}

/* Turns sums in units of `unit` into the output, whose scale and zero point are at `index`. */
static NnValue rescale(OnnxCall *c, NnValue sums, NnValue unit, int index)
{
    NnBuilder *b = c->b;
    const NnValue steps =
        nn_dequantize(b, sums, nn_div(b, unit, nn_widen(b, scalar(c, index))), NN_NONE);
    return nn_requantize(b, steps, scalar(c, index + 1),
                         onnx_input_type(c, onnx_has_input(c, index + 1) ? index + 1 : 0).type, 0);
}

static NnValue linear_conv(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const int rank = nn_rank_of(b, onnx_input(c, 0));
    const NnValue sums = nn_affine(b, conv_sums(c, 2, 3, 5), NN_NONE, parameter(c, 8, 1, rank));
    return move_channels(c, rescale(c, sums, nn_mul(b, scalar(c, 1), parameter(c, 4, 1, rank)), 6),
                         false);
}

static NnValue linear_matmul(OnnxCall *c)
{
    NnBuilder *b = c->b;
    return rescale(
        c, matmul_sums(c, 2, 3, 5),
        nn_mul(b, nn_widen(b, parameter(c, 1, 0, 2)), nn_widen(b, parameter(c, 4, 0, 1))), 6);
}

static NnValue linear_gemm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = onnx_input(c, 0), weights = onnx_input(c, 3);
    x = onnx_flag(c, "transA", false) ? nn_matrix_transpose(b, x) : x;
    weights = onnx_flag(c, "transB", false) ? nn_matrix_transpose(b, weights) : weights;
    const NnValue sums =
        nn_affine(b, nn_integer_matmul(b, x, scalar(c, 2), weights, onnx_optional(c, 5)), NN_NONE,
                  onnx_optional(c, 6));
    const NnValue unit =
        nn_mul(b, nn_linear(b, scalar(c, 1), onnx_real(c, "alpha", 1), 0), onnx_input(c, 4));
    return onnx_has_input(c, 7) ? rescale(c, sums, unit, 7) : nn_dequantize(b, sums, unit, NN_NONE);
}

static NnValue matmul_to_float(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue y = nn_dequantize(b, matmul_sums(c, 4, 1, 5),
                                    nn_mul(b, onnx_input(c, 2), onnx_input(c, 3)), NN_NONE);
    return nn_affine(b, nn_cast(b, y, onnx_input_type(c, 2).type), NN_NONE, onnx_optional(c, 6));
}

static NnValue dynamic_matmul(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnQuantized weights = {onnx_input(c, 1), onnx_input(c, 2), onnx_optional(c, 3)};
    return nn_affine(b, nn_dynamic_matmul(b, onnx_input(c, 0), &weights), NN_NONE,
                     onnx_optional(c, 4));
}

/* Input `index` as `rows` rows of `count` numbers. Bytes hold several each, the lowest first. */
static NnValue unpacked_rows(OnnxCall *c, int index, int64_t rows, int64_t count, int64_t bits)
{
    NnBuilder *b = c->b;
    NnValue x = nn_split_axis(b, nn_along_axis(b, onnx_input(c, index), 0, 1), 0, rows);
    if (nn_type_of(b, x) == NN_UINT8 && bits < 8) {
        const NnValue shifts =
            nn_cast(b, nn_linear(b, nn_iota(b, 8 / bits, 0, 1), (double) bits, 0), NN_UINT8);
        x = nn_binary(b, NN_SHIFT_RIGHT, nn_unsqueeze(b, x, NN_AXIS(2)), shifts);
        x = nn_merge_axes(b, nn_binary_scalar(b, NN_AND, x, (1 << bits) - 1), 1, 3);
    }
    return nn_slice(b, x, 1, 0, count, 1);
}

/* Only the weights are quantised, in blocks down each column. They fold into a plain matrix. */
static NnValue block_matmul(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const int64_t depth = onnx_size(c, "K", 0), columns = onnx_size(c, "N", 0),
                  bits = onnx_size(c, "bits", 4);
    const int64_t block = onnx_size(c, "block_size", 0), blocks = nn_div_up(depth, block);
    if (8 % bits)
        return onnx_refuse(c, "weights that are not of 2, 4 or 8 bits are not supported");
    /* It allows coarser sums, and does not ask for them. */
    onnx_ignore(c, "accuracy_level");
    const NnValue x = onnx_input(c, 0);
    const NnValue zero =
        onnx_has_input(c, 3)
            ? nn_unsqueeze(b, unpacked_rows(c, 3, columns, blocks, bits), NN_AXIS(2))
            : nn_scalar(b, NN_UINT8, 1 << (bits - 1));
    NnValue weights =
        nn_split_axis(b, unpacked_rows(c, 1, columns, blocks * block, bits), 1, blocks);
    weights = nn_dequantize(b, weights, NN_RESHAPE(b, onnx_input(c, 2), columns, blocks, 1), zero);
    weights =
        nn_slice(b, nn_merge_axes(b, nn_cast(b, weights, nn_type_of(b, x)), 1, 3), 1, 0, depth, 1);
    return nn_gemm(b, x, weights, onnx_optional(c, 5), &(NnGemm){1, 1, .transpose_right = true});
}

/* The value, scale and zero point from input `index` on, as floats. */
static NnValue real_input(OnnxCall *c, int index)
{
    return nn_dequantize(c->b, onnx_input(c, index), scalar(c, index + 1), scalar(c, index + 2));
}

/* Quantises by the scale and zero point from input `index` on, to the type of input `like`. */
static NnValue quantized_output(OnnxCall *c, NnValue y, int index, int like)
{
    return nn_requantize(c->b, nn_div(c->b, y, scalar(c, index)), scalar(c, index + 1),
                         onnx_input_type(c, like).type, 0);
}

/* QLinearX is X on the real values. */
static NnValue linear_unary(OnnxCall *c)
{
    c->opset = onnx_int(c, "opset", ONNX_OPSET);
    const char *plain = c->op + sizeof("com.microsoft.QLinear") - 1;
    const NnValue y = onnx_lower_as(c, plain, move_channels(c, real_input(c, 0), true));
    return quantized_output(c, move_channels(c, y, false), 3, 0);
}

static NnValue linear_binary(OnnxCall *c)
{
    return quantized_output(c, nn_binary(c->b, c->variant, real_input(c, 0), real_input(c, 3)), 6,
                            0);
}

static NnValue linear_where(OnnxCall *c)
{
    return quantized_output(
        c, nn_select(c->b, onnx_input(c, 0), real_input(c, 1), real_input(c, 4)), 7, 1);
}

static NnValue linear_concat(OnnxCall *c)
{
    const int count = MAX(c->step->n_inputs / 3, 1);
    g_autofree NnValue *parts = g_new(NnValue, count);
    for (int i = 0; i < count; i++)
        parts[i] = real_input(c, 2 + 3 * i);
    return quantized_output(
        c, nn_concat(c->b, parts, count, onnx_axis(c, 0, nn_rank_of(c->b, parts[0]))), 0, 2);
}

const OnnxOperator onnx_quantized_operators[] = {
    {"ConvInteger", 10, conv_integer},
    {"DequantizeLinear", 10, dequantize},
    {"DynamicQuantizeLinear", 11, dynamic_quantize},
    {"MatMulInteger", 10, matmul_integer},
    {"QLinearConv", 10, linear_conv},
    {"QLinearMatMul", 10, linear_matmul},
    {"QuantizeLinear", 10, quantize},
    {"com.microsoft.DequantizeLinear", 1, dequantize},
    {"com.microsoft.DynamicQuantizeMatMul", 1, dynamic_matmul},
    {"com.microsoft.MatMulIntegerToFloat", 1, matmul_to_float},
    {"com.microsoft.MatMulNBits", 1, block_matmul, .note = "The weights become floats at load"},
    {"com.microsoft.QGemm", 1, linear_gemm},
    {"com.microsoft.QLinearAdd", 1, linear_binary, NN_ADD},
    {"com.microsoft.QLinearAveragePool", 1, linear_unary},
    {"com.microsoft.QLinearConcat", 1, linear_concat},
    {"com.microsoft.QLinearConv", 1, linear_conv},
    {"com.microsoft.QLinearGlobalAveragePool", 1, linear_unary},
    {"com.microsoft.QLinearLeakyRelu", 1, linear_unary},
    {"com.microsoft.QLinearMul", 1, linear_binary, NN_MUL},
    {"com.microsoft.QLinearSigmoid", 1, linear_unary},
    {"com.microsoft.QLinearSoftmax", 1, linear_unary},
    {"com.microsoft.QLinearWhere", 1, linear_where},
    {"com.microsoft.QuantizeLinear", 1, quantize},
    {NULL},
};
