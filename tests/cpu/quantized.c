/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quantised layers, in each form that importers write. Where scales are powers of two, floats make
 * no error either, so results must equal the reference's. */
#include <math.h>

#include "compare.h"
#include "engine/ops/layers/quantize.h"
#include "engine/ops/math/matrix.h"

#define ON_BYTES "int8: "

typedef struct Case {
    const char *name;
    void (*check)(Scene *s);
    int rounds;
} Case;

static NnType byte_type(Scene *s)
{
    return pick(s, 0, 1) ? NN_UINT8 : NN_INT8;
}

static NnValue integers(Scene *s, NnType type, NnShape shape, double low, double high)
{
    g_autoptr(NnTensor) tensor = random_tensor(s->rand, type, &shape, low, high);
    return nn_constant(s->b, tensor);
}

static NnValue bytes(Scene *s, NnType type, NnShape shape)
{
    return integers(s, type, shape, (double) nn_types[type].min - 1,
                    (double) nn_types[type].max + 1);
}

static NnValue byte_input(Scene *s, NnType type, NnShape shape)
{
    return typed_input(s, type, shape, (double) nn_types[type].min - 1,
                       (double) nn_types[type].max + 1);
}

static NnValue zero_point(Scene *s, NnType type)
{
    return pick(s, 0, 3) ? bytes(s, type, (NnShape){0}) : NN_NONE;
}

static NnValue real(Scene *s, double value)
{
    return nn_scalar(s->b, NN_FLOAT32, value);
}

static NnSliding sliding(Scene *s, int size)
{
    NnSliding w = {2};
    for (int i = 0; i < 2; i++) {
        const int dilation = pick(s, 0, 3) ? 1 : 2, span = (size - 1) * dilation;
        w.axes[i] = (NnSlide){.size = size,
                              .stride = pick(s, 0, 2) ? 1 : 2,
                              .dilation = dilation,
                              .before = pick(s, 0, span)};
        w.axes[i].after = span - w.axes[i].before;
    }
    return w;
}

/* QLinearConv: its scales may be any, since the kernel rounds as the graph does. */
static void check_linear_conv(Scene *s)
{
    NnBuilder *b = s->b;
    const NnType in = byte_type(s), kind = byte_type(s), out = byte_type(s);
    const bool depthwise = s->round % 4 == 3;
    const int groups = depthwise ? pick(s, 2, 90) : s->round % 4 == 2 ? pick(s, 2, 3) : 1;
    const int channels = depthwise ? 1 : pick(s, 1, 40), size = pick(s, 0, 2) ? pick(s, 2, 3) : 1;
    const int filters = groups * (depthwise ? 1 : pick(s, 1, 140 / groups));
    const NnSliding w = sliding(s, size);
    const NnValue x = byte_input(
        s, in, NN_SHAPE(pick(s, 1, 3), groups * channels, pick(s, 1, 11), pick(s, 1, 13)));
    const NnValue weights = bytes(s, kind, NN_SHAPE(filters, channels, size, size));
    const NnValue zeros = pick(s, 0, 1) ? bytes(s, kind, NN_SHAPE(filters, 1, 1, 1)) : NN_NONE;
    NnValue sums = nn_integer_convolve(b, x, zero_point(s, in), weights, zeros, &w, groups);
    sums = nn_add(b, sums, integers(s, NN_INT32, NN_SHAPE(filters, 1, 1), -9000, 9000));
    const NnValue scales = float_constant(s, NN_SHAPE(filters, 1, 1), 0.02 / size / sqrt(channels));
    output(s,
           nn_requantize(b, nn_dequantize(b, sums, scales, NN_NONE), zero_point(s, out), out, 0));
    assert_steps_like_reference(s, ON_BYTES, 1, 0, 0);
}

/* The largest products, in sums that are too long for floats, and so come as digits. */
static void check_extremes(Scene *s)
{
    NnBuilder *b = s->b;
    const NnType in = s->round & 1 ? NN_INT8 : NN_UINT8, kind = s->round & 2 ? NN_INT8 : NN_UINT8;
    const double low = (double) nn_types[kind].min, high = (double) nn_types[kind].max;
    const double top = (double) nn_types[in].max, bottom = (double) nn_types[in].min;
    const int depth = s->round & 4 ? 9001 : 64;
    const NnValue columns[] = {nn_full(b, kind, &NN_SHAPE(depth, 2), low),
                               nn_full(b, kind, &NN_SHAPE(depth, 2), high),
                               bytes(s, kind, NN_SHAPE(depth, 3))};
    const NnValue rows[] = {typed_input(s, in, NN_SHAPE(1, depth), top, top + 1),
                            typed_input(s, in, NN_SHAPE(1, depth), bottom - 1, bottom)};
    const NnValue sums =
        nn_integer_matmul(b, nn_concat(b, rows, 2, 0), nn_scalar(b, in, bottom),
                          nn_concat(b, columns, 3, 1), nn_scalar(b, kind, s->round & 8 ? high : 0));
    output(s, nn_cast(b, sums, NN_FLOAT32));
    assert_steps_like_reference(s, ON_BYTES, 1, 0, 0);
}

/* Small numbers, and one pair of neighbours in about `rarity` that has two of the four `values`. */
static NnTensor *large_pairs(Scene *s, NnType type, NnShape shape, const int *values, int rarity)
{
    NnTensor *tensor = random_tensor(s->rand, type, &shape, 0, 2);
    for (int64_t i = 0; i + 1 < nn_shape_count(&shape); i += 2) {
        const bool large = pick(s, 1, rarity) == 1;
        for (int k = 0; large && k < 2; k++)
            nn_store_integer(type, tensor->data, i + k, values[pick(s, 0, 3)]);
    }
    return tensor;
}

/* Pairs of products that 16 bits do not hold, or only just. If such weights are rare, they are what
 * is halved, and else the inputs are, few or all. The rounds have 1 to 3 groups, and one pixel or
 * many. In the last, the rows are turned: the zero point is high, and the halves are not so rare.
 */
static void check_pairs(Scene *s)
{
    static const int inputs[][4] = {{255, 255, 255, 255}, {128, 129, 127, 255}, {-1, 0, 1, 127}};
    static const int weights[][4] = {{127, 127, 127, 127},
                                     {-128, -128, -128, -128},
                                     {64, 65, -64, -65},
                                     {127, -128, 1, -1},
                                     {255, 255, 0, 200}};
    NnBuilder *b = s->b;
    const int in = s->round % 3, kind = s->round % 5, groups = pick(s, 1, 3);
    const bool turned = s->round >= 60, rare = turned || s->round / 15 % 2;
    const int size = pick(s, turned ? 2 : 1, 3), rarity = turned ? 60 : rare ? 700 : 1;
    const bool lone = !turned && !pick(s, 0, 3);
    const int channels = pick(s, 16, 28), filters = pick(s, rare ? 1 : 64, lone ? 1100 : 100);
    const NnType type = in == 2 ? NN_INT8 : NN_UINT8;
    const NnShape pixels = NN_SHAPE(1, lone ? 1 : 9, lone ? 1 : pick(s, 1, 15), groups * channels);
    const NnValue x = given_input(
        s, large_pairs(s, type, pixels, inputs[in], pick(s, 0, 1) ? 1 : pick(s, 3, 12)));
    g_autoptr(NnTensor) taps =
        large_pairs(s, kind == 4 ? NN_UINT8 : NN_INT8,
                    NN_SHAPE(groups * filters, size, size, channels), weights[kind], rarity);
    const int order[] = {0, 3, 1, 2};
    const NnSliding w = sliding(s, size);
    const NnValue zero =
        nn_scalar(b, type, (double) nn_types[type].min + pick(s, 0, 9) + 100 * turned);
    const NnValue sums =
        nn_integer_convolve(b, nn_transpose(b, x, order), zero,
                            nn_transpose(b, nn_constant(b, taps), order), NN_NONE, &w, groups);
    output(s, nn_cast(b, sums, NN_FLOAT32));
    assert_steps_like_reference(s, ON_BYTES, 1, 0, 0);
}

/* Biases near the ends of int32, as dead filters have, make sums wrap. In the last rounds the sums
 * are too large for floats as well, and the bias cancels them. */
static void check_large_bias(Scene *s)
{
    NnBuilder *b = s->b;
    const bool cancels = s->round >= 6;
    const int filters = pick(s, 2, 70), groups = s->round % 2 ? filters : 1;
    const int channels = groups > 1 ? 1 : cancels ? 999 : pick(s, 1, 20);
    const NnShape pixels = NN_SHAPE(1, groups * channels, 3, pick(s, 3, 9));
    const NnShape taps = NN_SHAPE(filters, channels, 3, 3), terms = NN_SHAPE(filters, 1, 1);
    const NnSliding w = sliding(s, 3);
    const NnValue sums = nn_integer_convolve(
        b, typed_input(s, NN_UINT8, pixels, cancels ? 250 : 0, 256), NN_NONE,
        integers(s, NN_INT8, taps, cancels ? 120 : -128, 128), NN_NONE, &w, groups);
    const NnValue bias = cancels        ? integers(s, NN_INT32, terms, -281e6, -280e6)
                         : s->round & 2 ? integers(s, NN_INT32, terms, INT32_MIN, INT32_MIN + 999)
                                        : integers(s, NN_INT32, terms, INT32_MAX - 999, INT32_MAX);
    const NnValue y = nn_dequantize(b, nn_add(b, sums, bias), real(s, 0x1p-25), NN_NONE);
    output(s, s->round >= 4 ? y : nn_requantize(b, y, NN_NONE, NN_INT8, 0));
    assert_steps_like_reference(s, ON_BYTES, 1, 0, 0);
}

/* Quantises and dequantises. Half of the time, all values share the parameters. */
static NnValue pass_through_bytes(Scene *s, NnValue x)
{
    const bool usual = pick(s, 0, 1);
    const NnType type = usual ? NN_UINT8 : byte_type(s);
    const NnValue scale = real(s, usual ? 1.0 / 32 : 1.0 / (16 << pick(s, 0, 2)));
    const NnValue zero =
        nn_scalar(s->b, type, (double) nn_types[type].min + (usual ? 121 : pick(s, 90, 160)));
    return nn_dequantize(s->b, nn_requantize(s->b, nn_div(s->b, x, scale), zero, type, 0), scale,
                         zero);
}

static NnValue dequantized_weights(Scene *s, NnShape shape, NnShape scales)
{
    const NnType type = byte_type(s);
    const NnValue units = nn_binary(
        s->b, NN_POW, real(s, 2), nn_cast(s->b, integers(s, NN_INT8, scales, -11, -8), NN_FLOAT32));
    return nn_dequantize(s->b, bytes(s, type, shape), units,
                         type == NN_UINT8 ? integers(s, type, scales, 100, 156) : NN_NONE);
}

static NnValue summing_layer(Scene *s, NnValue x)
{
    NnBuilder *b = s->b;
    const int kind = pick(s, 0, 4), size = pick(s, 1, 3), filters = pick(s, 1, 36);
    const int64_t channels = nn_dim_of(b, x, 1), width = nn_dim_of(b, x, 3);
    const NnSliding w = sliding(s, size);
    if (kind == 0)
        return nn_pool(b, x,
                       &(NnPool){{{2, 3}, {1, 1}, {1, 1}, {1, 1}, {0, 1}},
                                 pick(s, 0, 1) ? NN_REDUCE_MAX : NN_REDUCE_SUM});
    if (kind == 1)
        return nn_matmul(b, x,
                         dequantized_weights(s, NN_SHAPE(1, 1, width, filters), NN_SHAPE(filters)));
    const int64_t groups = kind == 2 ? channels : 1, outputs = kind == 2 ? channels : filters;
    const NnValue weights = dequantized_weights(s, NN_SHAPE(outputs, channels / groups, size, size),
                                                NN_SHAPE(outputs, 1, 1, 1));
    const NnValue bias = nn_dequantize(b, integers(s, NN_INT32, NN_SHAPE(outputs), -900, 900),
                                       real(s, 1.0 / 1024), NN_NONE);
    return nn_convolve(b, x, weights, pick(s, 0, 3) ? bias : NN_NONE, &w, groups);
}

static NnValue other_layer(Scene *s, NnValue x)
{
    NnBuilder *b = s->b;
    const NnValue sibling = pass_through_bytes(s, nn_unary(b, NN_NEG, x));
    switch (pick(s, 0, 4)) {
    case 0:
        return nn_add(b, x, nn_mul(b, sibling, x));
    case 1:
        return nn_concat(b, (NnValue[]){x, sibling}, 2, nn_dim_of(b, x, 1) < 30 ? 1 : 2);
    case 2:
        return nn_transpose(b, x, (int[]){0, 3, 1, 2});
    case 3:
        return nn_pad(
            b, x, &(NnPad){pick(s, 0, 3) ? NN_PAD_CONSTANT : NN_PAD_EDGE, {0, 1, 0, 2}, {0, 0, 1}},
            NN_NONE);
    default:
        return nn_slice(b, x, 1, nn_dim_of(b, x, 1) / 3, nn_div_up(nn_dim_of(b, x, 1), 2), 1);
    }
}

static NnValue activate(Scene *s, NnValue x)
{
    switch (pick(s, 0, 5)) {
    case 0:
        return nn_unary(s->b, NN_RELU, x);
    case 1:
        return nn_clamp(s->b, x, -0.7, 1.3);
    case 2:
        return nn_binary_scalar(s->b, NN_PRELU, x, 0.25);
    default:
        return x;
    }
}

static void check_qdq(Scene *s)
{
    const int layers = 4;
    NnValue x =
        float_input(s, NN_SHAPE(pick(s, 1, 2), pick(s, 1, 20), pick(s, 1, 14), pick(s, 1, 14)));
    x = pass_through_bytes(s, x);
    for (int i = 0; i < layers; i++) {
        x = activate(s, summing_layer(s, x));
        if (!pick(s, 0, 5))
            output(s, x);
        x = pass_through_bytes(s, x);
        if (pick(s, 0, 1))
            x = pass_through_bytes(s, other_layer(s, x));
    }
    output(s, x);
    assert_steps_like_reference(s, ON_BYTES, layers, 0, 0);
}

static NnValue addend(Scene *s, NnShape shape)
{
    const NnType type = byte_type(s);
    const int step = pick(s, 1, 2), order[] = {0, 2, 1};
    const NnShape whole = NN_SHAPE(shape.dims[0], step * shape.dims[2] + 1, shape.dims[1]);
    const NnValue x = pick(s, 0, 1)
                          ? byte_input(s, type, shape)
                          : nn_slice(s->b, nn_transpose(s->b, byte_input(s, type, whole), order), 2,
                                     1, shape.dims[2], step);
    return nn_dequantize(s->b, x, real(s, 1.0 / (8 << pick(s, 0, 3))), zero_point(s, type));
}

/* Sums of two tensors in any order, and of any types. One that broadcasts, or that is also read as
 * floats, is left to a formula. */
static void check_addition(Scene *s)
{
    NnBuilder *b = s->b;
    const NnShape shape = NN_SHAPE(pick(s, 2, 3), pick(s, 1, s->round % 5 ? 3 : 200),
                                   pick(s, 0, 3) ? pick(s, 2, 70) : 1);
    const bool broadcasts = s->round % 8 == 6, shared = s->round % 8 == 7;
    const NnValue x = addend(s, shape);
    NnValue sum = nn_add(b, x, addend(s, broadcasts ? NN_SHAPE(1, 1, shape.dims[2]) : shape));
    if (shared)
        output(s, sum);
    if (s->round % 3)
        sum = s->round % 3 == 1 ? nn_unary(b, NN_RELU, sum) : nn_clamp(b, sum, -0.7, 1.3);
    sum = nn_add(b, pass_through_bytes(s, sum), x);
    if (pick(s, 0, 1))
        sum = nn_concat(b, (NnValue[]){x, sum}, 2, pick(s, 0, 2));
    output(s, pass_through_bytes(s, sum));
    assert_steps_like_reference(s, "int8 sum: ", broadcasts || shared ? 1 : 2, 0, 0);
}

/* Attention keeps a quantised sum that lies between its products. */
static void check_masked_scores(Scene *s)
{
    NnBuilder *b = s->b;
    const NnValue queries =
        nn_cast(b, typed_input(s, NN_INT8, NN_SHAPE(2, 20, 4), -2, 2), NN_FLOAT32);
    const NnValue product =
        nn_matmul(b, nn_unary(b, NN_ABS, queries), nn_matrix_transpose(b, queries));
    const NnValue sum = nn_add(b, pass_through_bytes(s, product), addend(s, NN_SHAPE(2, 20, 20)));
    output(s, nn_matmul(b, nn_softmax(b, pass_through_bytes(s, sum), NN_AXIS(2)),
                        float_input(s, NN_SHAPE(2, 20, 9))));
    assert_steps_like_reference(s, "attention: ", 1, 1e-5, 1e-5);
}

/* Scales of any value are found again in the weights, and weights that have none stay floats. A
 * picture this large is cut into several slabs. */
static void check_grids(Scene *s)
{
    NnBuilder *b = s->b;
    const NnShape shape = NN_SHAPE(70, 5, 3, 3);
    const NnSliding w = sliding(s, 3);
    const NnValue x = nn_dequantize(b, byte_input(s, NN_UINT8, NN_SHAPE(2, 5, 40, 60)),
                                    real(s, 0.0123), zero_point(s, NN_UINT8));
    const NnValue weights =
        nn_dequantize(b, bytes(s, NN_UINT8, shape), float_constant(s, NN_SHAPE(70, 1, 1, 1), 1e-3),
                      zero_point(s, NN_UINT8));
    const NnValue y = nn_convolve(b, x, weights, NN_NONE, &w, 1);
    output(s, nn_binary_scalar(b, NN_DIV, y, 0.77));
    output(s, nn_convolve(b, x, float_constant(s, NN_SHAPE(3, 5, 3, 3), 0.1), NN_NONE, &w, 1));
    const NnValue wide = nn_cast(b, byte_input(s, NN_INT8, NN_SHAPE(2, 70, 30, 70)), NN_FLOAT32);
    output(s,
           nn_convolve(b, wide, float_constant(s, NN_SHAPE(70, 1, 3, 3), 0.01), NN_NONE, &w, 70));
    assert_steps_like_reference(s, ON_BYTES, 2, 1e-5, 1e-5);
}

/* Two products share their weights, as the steps of a recurrent layer do. */
static void check_dynamic(Scene *s)
{
    NnBuilder *b = s->b;
    const NnType type = byte_type(s);
    const int depth = pick(s, 1, 90), columns = pick(s, 1, s->round % 4 ? 150 : 2500);
    const NnShape terms = pick(s, 0, 1) ? NN_SHAPE(columns) : (NnShape){0};
    const NnQuantized weights = {bytes(s, type, NN_SHAPE(depth, columns)),
                                 float_constant(s, terms, 0.01), bytes(s, type, terms)};
    for (int i = 0; i < 2; i++) {
        const NnValue x = float_input(s, NN_SHAPE(pick(s, 1, 3), i ? 1 : pick(s, 1, 70), depth));
        const NnValue y =
            nn_add(b, nn_dynamic_matmul(b, x, &weights), float_constant(s, NN_SHAPE(columns), 1));
        output(s, i ? y : nn_unary(b, NN_TANH, y));
    }
    assert_steps_like_reference(s, ON_BYTES, 2, 1e-5, 1e-5);
}

/* SiLU as quantisers write it, with a quantised sigmoid. Its table is the reference's own work. */
static void check_lookup(Scene *s)
{
    NnBuilder *b = s->b;
    const NnType type = s->round % 2 ? NN_INT8 : NN_UINT8, out = byte_type(s);
    NnValue x = byte_input(s, type, NN_SHAPE(2, pick(s, 9, 50), pick(s, 30, 400)));
    if (s->round / 2 % 2)
        x = nn_slice(b, x, 2, 1, 15, pick(s, 1, 2));
    x = nn_dequantize(b, x, real(s, 0.037), zero_point(s, type));
    const NnValue y = nn_mul(b, x, pass_through_bytes(s, nn_unary(b, NN_SIGMOID, x)));
    output(s, nn_requantize(b, nn_div(b, y, real(s, 0.021)), zero_point(s, out), out, 0));
    assert_steps_like_reference(s, "gather", 1, 0, 0);
}

static void check_range(Scene *s)
{
    NnBuilder *b = s->b;
    const NnShape shape = NN_SHAPE(pick(s, 2, s->round % 2 ? 900 : 9), pick(s, 4, 90));
    NnTensor *tensor = random_tensor(s->rand, NN_FLOAT32, &shape, 3, 4);
    const double odd[] = {-5, 9, NAN, INFINITY};
    nn_store_real(NN_FLOAT32, tensor->data, nn_shape_count(&shape) - 1, odd[s->round / 2 % 4]);
    const NnValue x = given_input(s, tensor);
    const NnValue parts[] = {x, nn_slice(b, x, 1, 0, shape.dims[1] - 1, 1),
                             nn_slice(b, x, 1, shape.dims[1] - 1, 2, -2)};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        output(s, nn_reduce(b, parts[i], NN_REDUCE_MIN, 3));
        output(s, nn_reduce(b, parts[i], NN_REDUCE_MAX, 3));
    }
    output(s, nn_quantize_dynamically(b, x).values);
    assert_steps_like_reference(s, ON_BYTES, 0, 0, 0);
}

/* One job must give what the nodes would, whatever the range, the order and the other readers. */
static void check_dynamic_range(Scene *s)
{
    static const double ranges[][2] = {{-1, 2}, {3, 4}, {-4, -3}, {0, 0}, {-3e38, 3e38}};
    const double *range = ranges[s->round % 5], odd[] = {NAN, INFINITY, -INFINITY};
    const NnShape shape = NN_SHAPE(pick(s, 1, 3), pick(s, 2, 40));
    NnTensor *tensor = random_tensor(s->rand, NN_FLOAT32, &shape, range[0], range[1]);
    if (s->round / 5 < 3)
        nn_store_real(NN_FLOAT32, tensor->data, pick(s, 0, 1), odd[s->round / 5]);
    const NnValue x = given_input(s, tensor);
    const NnValue parts[] = {x, nn_matrix_transpose(s->b, x), nn_slice(s->b, x, 1, 1, 2, -1)};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const NnQuantized q = nn_quantize_dynamically(s->b, parts[i]);
        output(s, q.values);
        output(s, q.scale);
        output(s, i ? q.zero : nn_cast(s->b, q.zero, NN_FLOAT32));
    }
    assert_steps_like_reference(s, ON_BYTES, 0, 0, 0);
}

static void run_case(const void *data)
{
    const Case *c = data;
    for (int round = 0; round < c->rounds * (g_test_thorough() ? 20 : 1); round++) {
        g_auto(Scene) s = scene_new(g_str_hash(c->name) + round, round);
        c->check(&s);
    }
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        {"/cpu/quantized/linear-conv", check_linear_conv, 40},
        {"/cpu/quantized/extremes", check_extremes, 16},
        {"/cpu/quantized/pairs", check_pairs, 90},
        {"/cpu/quantized/large-bias", check_large_bias, 8},
        {"/cpu/quantized/qdq", check_qdq, 40},
        {"/cpu/quantized/addition", check_addition, 40},
        {"/cpu/quantized/masked-scores", check_masked_scores, 2},
        {"/cpu/quantized/grids", check_grids, 2},
        {"/cpu/quantized/dynamic", check_dynamic, 12},
        {"/cpu/quantized/lookup", check_lookup, 8},
        {"/cpu/quantized/range", check_range, 8},
        {"/cpu/quantized/dynamic-range", check_dynamic_range, 40},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], run_case);
    return g_test_run();
}
