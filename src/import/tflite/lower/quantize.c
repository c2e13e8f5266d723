/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A quantised operator becomes the real one, between a dequantisation and a quantisation. That is
 * the form of ONNX's QDQ files, so back ends have only one to recognise. */
#include "engine/ops/layers/quantize.h"

#include <math.h>

#include "import/tflite/lower/call.h"

enum {
    FUSED_NONE,
    FUSED_RELU,
    FUSED_RELU_N1_TO_1,
    FUSED_RELU6
};

/* The scales and zero points, as scalars or along `axis` of `rank`. */
static NnQuantized parameters(TflCall *c, const TflTensor *tensor, int axis, int rank)
{
    NnBuilder *b = c->b;
    const int64_t count = (int64_t) tensor->scales.count;
    const NnShape shape = {count > 1, {count}};
    g_autoptr(NnTensor) scales = nn_table_new(b, NN_FLOAT32, &shape);
    g_autoptr(NnTensor) zeros = nn_table_new(b, tensor->type, &shape);
    if (!zeros || !nn_builder_spend_work(b, count))
        return (NnQuantized){NN_NONE, NN_NONE, NN_NONE};

    for (int64_t i = 0; i < count; i++) {
        const float scale = ((float *) scales->data)[i] = tfl_scale(c->import->file, tensor, i);
        const int64_t zero = tfl_zero(c->import->file, tensor, i);
        if (!(scale >= 0 && isfinite(scale)) || zero < nn_types[tensor->type].min ||
            zero > nn_types[tensor->type].max) {
            nn_builder_fail(b, NN_ERROR_INVALID, "a scale or zero point is out of range");
            break;
        }
        nn_store_integer(tensor->type, zeros->data, i, zero);
    }
    const NnQuantized q = {NN_NONE, nn_constant(b, scales), nn_constant(b, zeros)};
    return count > 1 ? (NnQuantized){NN_NONE, nn_along_axis(b, q.scale, axis, rank),
                                     nn_along_axis(b, q.zero, axis, rank)}
                     : q;
}

/* For x, which is the tensor in the call's order. */
static NnQuantized parameters_for(TflCall *c, const TflTensor *tensor, NnValue x)
{
    const int rank = nn_rank_of(c->b, x);
    const int64_t from_end = (int64_t) tensor->axis - tensor->shape.rank;
    return parameters(c, tensor, tensor->scales.count > 1 ? tfl_axis(c, from_end, rank) : 0, rank);
}

NnValue tfl_dequantize(TflCall *c, const TflTensor *tensor, NnValue x)
{
    if (!tfl_is_quantized(tensor))
        return nn_widen(c->b, x);
    const NnQuantized q = parameters_for(c, tensor, x);
    return nn_dequantize(c->b, x, q.scale, q.zero);
}

NnValue tfl_quantize(TflCall *c, const TflTensor *tensor, NnValue y)
{
    NnBuilder *b = c->b;
    if (!tfl_is_quantized(tensor) || !nn_type_is_float(nn_type_of(b, y)))
        return nn_cast(b, y, tensor->type);
    const NnQuantized q = parameters_for(c, tensor, y);
    return nn_requantize(b, nn_div(b, y, q.scale), q.zero, tensor->type, tensor->nibbles ? 4 : 0);
}

NnValue tfl_nothing(TflCall *c, NnValue x)
{
    const int64_t zero = c->stored ? tfl_zero(c->import->file, tfl_input_tensor(c, 0), 0) : 0;
    return nn_scalar(c->b, nn_type_of(c->b, x), (double) zero);
}

NnValue tfl_weights(TflCall *c, int index, const int *order)
{
    NnBuilder *b = c->b;
    const TflTensor *tensor = tfl_input_tensor(c, index);
    NnValue w = nn_transpose(b, tfl_stored(c, index), order);
    if (!tfl_is_quantized(tensor))
        return nn_widen(b, w);

    int axis = 0;
    while (axis < nn_rank_of(b, w) && order[axis] != tensor->axis)
        axis++;
    const NnQuantized q = parameters(c, tensor, axis, nn_rank_of(b, w));
    /* The first dynamic-range files called their signed weights uint8. */
    if (tensor->type == NN_UINT8 && nn_type_is_float(tfl_output_tensor(c, 0)->type) &&
        !tfl_zero(c->import->file, tensor, 0))
        w = nn_cast(b, w, NN_INT8);
    return nn_dequantize(b, w, q.scale, q.zero);
}

/* An integer bias joins the sums as it is, so its own scale is never read. */
NnValue tfl_bias(TflCall *c, int index, int input, int weights)
{
    NnBuilder *b = c->b;
    const NnValue bias =
        tfl_has_input(c, index) ? nn_along_axis(b, tfl_stored(c, index), 0, 1) : NN_NONE;
    if (nn_type_is_float(nn_type_of(b, bias)))
        return nn_widen(b, bias);
    const TflTensor *x = tfl_input_tensor(c, input), *w = tfl_input_tensor(c, weights);
    NN_REQUIRE(b, x->scales.count == 1 && tfl_is_quantized(w),
               "an integer bias needs quantised operands");
    return nn_dequantize(
        b, bias, nn_mul(b, parameters(c, x, 0, 1).scale, parameters(c, w, 0, 1).scale), NN_NONE);
}

/* Whether quantising the result clamps it to that range anyway, as it mostly does. */
static bool saturates_within(const TflCall *c, float low, float high)
{
    const TflTensor *y = tfl_output_tensor(c, 0);
    const float scale = tfl_scale(c->import->file, y, 0),
                zero = (float) tfl_zero(c->import->file, y, 0);
    return y->scales.count == 1 && zero + roundf(low / scale) <= (float) nn_types[y->type].min &&
           zero + roundf(high / scale) >= (float) nn_types[y->type].max;
}

NnValue tfl_activate(TflCall *c, NnValue y, int activation)
{
    switch (activation) {
    case FUSED_NONE:
        return y;
    case FUSED_RELU:
        return saturates_within(c, 0, INFINITY) ? y : nn_unary(c->b, NN_RELU, y);
    case FUSED_RELU_N1_TO_1:
        return saturates_within(c, -1, 1) ? y : nn_clamp(c->b, y, -1, 1);
    case FUSED_RELU6:
        return saturates_within(c, 0, 6) ? y : nn_clamp(c->b, y, 0, 6);
    default:
        return nn_builder_fail(c->b, NN_ERROR_UNSUPPORTED, "fused activation %d is not supported",
                               activation);
    }
}
