/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A kind of scene for each primitive, on odd sizes. */
#include <math.h>

#include "harness.h"

static NnWindow random_window(Scene *s, int size)
{
    NnWindow w;
    for (int i = 0; i < 2; i++) {
        w.size[i] = size;
        w.stride[i] = pick(s, 1, 2);
        w.dilation[i] = size <= 3 ? pick(s, 1, 2) : 1;
        w.before[i] = pick(s, 0, size / 2);
        w.after[i] = pick(s, 0, size - 1);
    }
    return w;
}

static NnValue picture(Scene *s, int channels)
{
    const int batch = pick(s, 0, 3) ? 1 : 2, height = pick(s, 9, 14), width = pick(s, 9, 15);
    return float_input(s, NN_SHAPE(batch, channels, height, width));
}

static NnShape random_shape(Scene *s, int rank, int longest)
{
    NnShape shape = {rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = pick(s, 1, longest);
    return shape;
}

static NnValue with_epilogue(Scene *s, NnValue x)
{
    if (pick(s, 0, 1))
        x = nn_binary(s->b, NN_ADD, x, float_input(s, *nn_shape_of(s->b, x)));
    if (pick(s, 0, 1))
        x = nn_binary(s->b, NN_MUL, x, nn_unary(s->b, NN_SIGMOID, x));
    /* A second user makes it a stored value, rather than part of the output's formula. */
    output(s, nn_unary(s->b, NN_RELU, x));
    return x;
}

static void conv(Scene *s)
{
    static const int sizes[] = {1, 3, 1, 2, 1, 3, 5, 1, 9};
    const int size = sizes[s->round % G_N_ELEMENTS(sizes)];
    const NnValue x = picture(s, size == 1 ? pick(s, 1, 150) : pick(s, 1, 21));
    const NnWindow window = size == 1 && pick(s, 0, 2) ? NN_WINDOW_1X1 : random_window(s, size);
    output(s, with_epilogue(s, random_conv(s, x, pick(s, 1, 37), size, (NnConv){window, 1})));
}

static void grouped_conv(Scene *s)
{
    const int groups = pick(s, 2, 5), unit = s->round % 2 ? 4 : 1, size = pick(s, 1, 3);
    const NnValue x = picture(s, groups * unit * pick(s, 1, 3));
    const NnWindow window = random_window(s, size);
    output(s, random_conv(s, x, groups * unit * pick(s, 1, 3), size, (NnConv){window, groups}));
}

static void depthwise(Scene *s)
{
    const int channels = pick(s, 1, 23), size = 3 + 2 * (s->round % 3);
    NnValue x = picture(s, channels);
    x = random_conv(s, x, channels, size, (NnConv){random_window(s, size), channels});
    if (s->round % 2)
        x = random_conv(s, nn_unary(s->b, NN_RELU, x), pick(s, 1, 33), 1,
                        (NnConv){NN_WINDOW_1X1, 1});
    output(s, with_epilogue(s, x));
}

/* A 1x1 convolution, and then what works on each of its channels. */
static void planes(Scene *s)
{
    const int channels = pick(s, 4, 43), size = 3 + 2 * pick(s, 0, 1);
    NnValue x = random_conv(
        s, picture(s, pick(s, 1, 50)), channels, 1,
        (NnConv){pick(s, 0, 3) ? NN_WINDOW_1X1 : (NnWindow){{1, 1}, {2, 2}, {1, 1}}, 1});
    if (pick(s, 0, 1))
        x = nn_binary(s->b, NN_MUL, x, nn_unary(s->b, NN_SIGMOID, x));
    if (s->round % 3 == 0)
        x = random_conv(
            s, x, channels, size,
            (NnConv){{{size, size}, {1, pick(s, 1, 2)}, {1, 1}, {1, 2}, {2, 1}}, channels});
    else if (s->round % 3 == 1)
        x = nn_pool(s->b, x, &(NnPool){random_window(s, 2), NN_REDUCE_MAX});
    else
        x = nn_reduce(s->b, x, s->round % 2 ? NN_REDUCE_SUM : NN_REDUCE_MAX, NN_AXES(2, 4));
    output(s, with_epilogue(s, x));
}

static void conv_with_given_weights(Scene *s)
{
    const int channels = pick(s, 1, 9), filters = pick(s, 1, 9);
    const NnValue x = picture(s, channels),
                  weights = float_input(s, NN_SHAPE(filters, channels, 3, 3));
    const NnValue bias = float_input(s, NN_SHAPE(filters));
    output(s, nn_conv(s->b, x, weights, bias, &(NnConv){random_window(s, 3), 1}));
}

static void matmul(Scene *s)
{
    const int batch = pick(s, 1, 3), m = pick(s, 1, 19), k = pick(s, 1, 45), n = pick(s, 1, 21);
    const NnValue left = float_input(s, NN_SHAPE(pick(s, 0, 3) ? batch : 1, m, k));
    NnValue right;
    if (s->round % 3 == 0) {
        right = float_constant(s, NN_SHAPE(1, k, n), 0.3);
    } else if (s->round % 3 == 1) {
        right = float_input(s, NN_SHAPE(batch, k, n));
    } else {
        const NnValue tokens = float_input(s, NN_SHAPE(batch, n, 5));
        right =
            nn_transpose(s->b, nn_matmul(s->b, tokens, float_constant(s, NN_SHAPE(1, 5, k), 0.3)),
                         (int[]){0, 2, 1});
    }
    output(s, with_epilogue(s, nn_matmul(s->b, left, right)));
}

static void pool(Scene *s)
{
    const NnValue x = picture(s, pick(s, 1, 11));
    const NnPool params = {random_window(s, 2 + s->round % 6),
                           s->round % 2 ? NN_REDUCE_SUM : NN_REDUCE_MAX};
    output(s, nn_pool(s->b, x, &params));
}

static NnValue over_rows(Scene *s, NnValue x, int kind, NnAxes axes)
{
    if (kind <= NN_REDUCE_MIN)
        return nn_reduce(s->b, x, kind, axes);
    return kind % 2 ? nn_softmax(s->b, x, axes) : nn_normalize(s->b, x, axes, 0.01f);
}

static void rows(Scene *s)
{
    const int rank = pick(s, 1, 4);
    /* The reciprocal makes unused lanes infinite. */
    const NnValue x =
        nn_unary(s->b, NN_RECIPROCAL,
                 typed_input(s, NN_FLOAT32, random_shape(s, rank, rank > 2 ? 7 : 45), 0.8, 1.25));
    const NnAxes axes = pick(s, 1, (1 << rank) - 1);
    output(s, with_epilogue(s, over_rows(s, x, s->round % 6, axes)));
}

static void long_rows(Scene *s)
{
    static const int kinds[] = {NN_REDUCE_SUM, NN_REDUCE_MAX, 4, 5};
    const NnShape shape = s->round % 3 ? NN_SHAPE(2, 1, 70001) : NN_SHAPE(1, 301, 299);
    const NnValue x = typed_input(s, NN_FLOAT32, shape, 0, 1);
    output(s, over_rows(s, x, kinds[s->round % 4], NN_AXES(1, 3)));
}

static void nan_wins(Scene *s)
{
    NnTensor *x = random_tensor(s->rand, NN_FLOAT32, &NN_SHAPE(1, 6, 9, 40), -1, 1);
    for (int i = 0; i < 5; i++)
        nn_store_real(x->type, x->data, pick(s, 0, (int) nn_tensor_count(x) - 1),
                      i ? NAN : INFINITY);
    const NnValue value = given_input(s, x);
    output(s, nn_reduce(s->b, value, s->round % 2 ? NN_REDUCE_MIN : NN_REDUCE_MAX,
                        pick(s, 1, 5) << 1));
}

/* Each of these doubles a shader's text with every level, if it is fused without thought. */
static void deep_chains(Scene *s)
{
    NnValue x = float_input(s, NN_SHAPE(8));
    for (int i = 0; i < 24; i++)
        x = nn_slice(s->b, nn_concat(s->b, (NnValue[]){x, x}, 2, 0), 0, 1, 8, 1);
    output(s, x);

    x = float_input(s, NN_SHAPE(1 << 16));
    for (int64_t size = 1 << 14; size > 0; size /= 4) {
        const NnValue taps = nn_reshape(s->b, nn_iota(s->b, 4 * size, 0, 1), &NN_SHAPE(size, 4));
        x = nn_resample(s->b, x, taps, float_constant(s, NN_SHAPE(size, 4), 0.8), 0);
    }
    output(s, x);
}

static void computed_weights(Scene *s)
{
    const NnValue scale =
        random_conv(s, float_input(s, NN_SHAPE(1, 2, 1, 1)), 2, 1, (NnConv){NN_WINDOW_1X1, 2});
    const NnValue weights = nn_binary(s->b, NN_MUL, float_input(s, NN_SHAPE(8, 2, 1, 1)), scale);
    output(s, nn_conv(s->b, float_input(s, NN_SHAPE(1, 2, 1, 1)), weights, NN_NONE,
                      &(NnConv){NN_WINDOW_1X1, 1}));
}

static void argmin_of_no_numbers(Scene *s)
{
    static const float rows[] = {NAN, INFINITY, NAN, NAN};
    NnTensor *x = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(2, 2), NULL);
    nn_convert(x->type, x->data, NN_FLOAT32, rows, 4);
    output(s, nn_top_k(s->b, given_input(s, x), &(NnTopK){1, 1, true}));
}

static void top_k(Scene *s)
{
    const int n = s->round % 4 == 3 ? 1300 : pick(s, 2, 40),
              k = s->round % 4 ? pick(s, 2, MIN(n, 9)) : 1;
    NnTensor *x = random_tensor(s->rand, NN_FLOAT32, &NN_SHAPE(2, n, 3), -20, 20);
    for (int64_t i = 0; i < nn_tensor_count(x); i++)
        nn_store_real(x->type, x->data, i, pick(s, 0, 2 * n) ? round(nn_tensor_real(x, i)) : NAN);
    const NnValue places = nn_top_k(s->b, given_input(s, x), &(NnTopK){1, k, pick(s, 0, 1)});
    output(s, nn_binary_scalar(s->b, NN_MOD, nn_cast(s->b, places, NN_INT64), 1000));
}

static void gather_and_scatter(Scene *s)
{
    const NnShape shape = random_shape(s, 3, 9);
    const int axis = pick(s, 0, 2), size = (int) shape.dims[axis], count = pick(s, 1, 12);
    const NnValue x = float_input(s, shape);
    output(s,
           nn_gather(s->b, x, typed_input(s, NN_INT64, NN_SHAPE(2, 3), -size - 2, size + 2), axis));

    g_autoptr(NnTensor) places = random_tensor(s->rand, NN_INT32, &NN_SHAPE(count), -7, 6);
    const NnValue indices =
        s->round % 2 ? given_input(s, nn_tensor_ref(places)) : nn_constant(s->b, places);
    const NnValue data = float_input(s, NN_SHAPE(7, size));
    output(s, nn_scatter(s->b, data, indices, float_input(s, NN_SHAPE(count, size)),
                         NN_REDUCE_REPLACE - s->round / 2 % 5));
}

static void resample(Scene *s)
{
    NnValue x = picture(s, pick(s, 1, 6));
    for (int axis = 1 + s->round % 2; axis < 4; axis++) {
        const int size = pick(s, 1, 17);
        const NnShape table = NN_SHAPE(size, pick(s, 1, 6));
        g_autoptr(NnTensor) taps =
            random_tensor(s->rand, NN_INT32, &table, 0, (double) nn_shape_of(s->b, x)->dims[axis]);
        const NnValue weights = float_constant(s, table, 0.7);
        x = nn_resample(s->b, x, nn_constant(s->b, taps), weights, axis);
    }
    output(s, x);
}

/* Each operand in turn is special, while the others are ordinary. */
static NnValue real_operand(Scene *s, int position)
{
    static const float special[] = {0,     1,      -1, 2,   -3,   0.5f, -2.5f,
                                    1e-3f, -1e-6f, 30, -30, 1000, -1000};
    NnTensor *x = random_tensor(s->rand, NN_FLOAT32, &NN_SHAPE(3, 31), -2, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        ((float *) x->data)[position * 31 + i] = special[i];
    return given_input(s, x);
}

static void real_pointwise(Scene *s)
{
    const NnValue a = real_operand(s, 0), b = real_operand(s, 1), c = real_operand(s, 2);
    for (NnPointwise op = s->round % 4; op < NN_POINTWISE_COUNT; op += 4) {
        NnNode node = {NN_OP_POINTWISE, .n_inputs = nn_pointwise_ops[op].arity, .inputs = {a, b, c},
                       .pointwise = op};
        if (op == NN_SELECT)
            node.inputs[2] = nn_binary(s->b, NN_LESS, a, c);
        /* These lose digits in proportion to their first operand. */
        if (op == NN_FMOD || op == NN_TAN)
            node.inputs[0] = typed_input(s, NN_FLOAT32, NN_SHAPE(3, 31), -1.4, 1.4);
        if (op == NN_FMOD)
            node.inputs[1] = typed_input(s, NN_FLOAT32, NN_SHAPE(31), -0.9, -0.1);
        if (nn_pointwise_ops[op].real_glsl)
            output(s, nn_builder_add(s->b, &node));
    }
}

static void integer_pointwise(Scene *s)
{
    const NnType type = NN_INT8 + s->round % (NN_TYPE_COUNT - NN_INT8);
    const double low = MAX((double) nn_types[type].min, -5e9),
                 high = MIN((double) nn_types[type].max, 5e9);
    const NnValue a = typed_input(s, type, NN_SHAPE(5, 7), low, high);
    const NnValue b = typed_input(s, type, NN_SHAPE(7), MAX(low, -9), MIN(high, 9));
    for (NnPointwise op = 0; op < NN_POINTWISE_COUNT; op++) {
        const NnValue c =
            op == NN_SELECT ? nn_binary(s->b, NN_LESS, a, b) : nn_scalar(s->b, type, 5);
        const NnNode node = {NN_OP_POINTWISE, .n_inputs = nn_pointwise_ops[op].arity,
                             .inputs = {a, b, c}, .pointwise = op};
        if (nn_pointwise_ops[op].integer_glsl &&
            (low == 0 || (op != NN_SHIFT_LEFT && op != NN_SHIFT_RIGHT)))
            output(s, nn_builder_add(s->b, &node));
    }
    output(s, nn_cast(s->b, typed_input(s, NN_FLOAT32, NN_SHAPE(9), -300, 300), type));
    output(s, nn_cast(s->b, a, NN_FLOAT32));
    output(s, nn_cast(s->b, a, NN_INT8));
    output(s, nn_reduce(s->b, a, s->round % 2 ? NN_REDUCE_SUM : NN_REDUCE_MAX, NN_AXIS(1)));
    if (type != NN_BOOL)
        output(s, nn_matmul(s->b, a, nn_transpose(s->b, a, (int[]){1, 0})));
}

static void halves(Scene *s)
{
    const NnValue x = typed_input(s, NN_FLOAT16, NN_SHAPE(3, 11), -9, 9);
    output(s, nn_binary(s->b, NN_MUL, x, x));
    const NnValue wide = typed_input(s, NN_FLOAT32, NN_SHAPE(37), -1, 1);
    output(s, nn_cast(s->b, nn_binary_scalar(s->b, NN_MUL, wide, s->round % 2 ? 0x1p17 : 0x1p-13),
                      NN_FLOAT16));
}

const SceneKind scene_kinds[] = {
    {"conv", conv, 36},
    {"grouped-conv", grouped_conv, 8},
    {"depthwise", depthwise, 12},
    {"planes", planes, 12},
    {"conv-with-given-weights", conv_with_given_weights, 4},
    {"matmul", matmul, 15},
    {"quantized", build_quantized_product, 12},
    {"attention", build_attention, ATTENTION_ROUNDS},
    {"pool", pool, 6},
    {"rows", rows, 24},
    {"long-rows", long_rows, 4},
    {"nan-wins", nan_wins, 3},
    {"deep-chains", deep_chains, 1},
    {"computed-weights", computed_weights, 1},
    {"argmin-of-no-numbers", argmin_of_no_numbers, 1},
    {"top-k", top_k, 8},
    {"gather-and-scatter", gather_and_scatter, 10},
    {"resample", resample, 4},
    {"real-pointwise", real_pointwise, 4},
    {"integer-pointwise", integer_pointwise, 9},
    {"halves", halves, 2},
    {"random-graph", build_random_graph, 40},
    {NULL},
};
