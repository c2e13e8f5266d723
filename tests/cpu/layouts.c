/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Seeded graphs that mix kernels with views, reshapes and concats. So each kernel meets operands in
 * every order of axes, and writes into the middle of other values. */
#include <math.h>

#include "compare.h"

#define GRAPHS 150
#define MOVES 14
#define MAX_ELEMENTS 40000

/* Now and then, weights depend on the input. */
static NnValue weights(Scene *s, NnValue x, const NnShape *shape, int64_t depth)
{
    const NnValue fixed = float_constant(s, *shape, 1 / sqrt((double) depth));
    if (pick(s, 0, 4))
        return fixed;
    const NnValue top = nn_reshape(s->b, nn_reduce(s->b, x, NN_REDUCE_MAX, 15), &(NnShape){0});
    return nn_binary(s->b, NN_MUL, fixed, nn_unary(s->b, NN_TANH, top));
}

static NnWindow window(Scene *s, const int64_t *dims)
{
    NnWindow w = NN_WINDOW_1X1;
    const bool usual = pick(s, 0, 1);
    for (int i = pick(s, 0, 3) ? 0 : 2; i < 2; i++) {
        w.size[i] = usual ? 3 : pick(s, 1, 5);
        w.stride[i] = usual || pick(s, 0, 1) ? 1 : pick(s, 2, 3);
        w.dilation[i] = usual || pick(s, 0, 2) ? 1 : pick(s, 2, 3);
        const int span = (w.size[i] - 1) * w.dilation[i] + 1;
        w.before[i] = pick(s, 0, span);
        w.after[i] = MAX(span - w.before[i] - (int) dims[2 + i], 0) + pick(s, 0, span / 2);
    }
    return w;
}

static NnValue convolve(Scene *s, NnValue x, const NnShape *in)
{
    int groups = pick(s, 0, 2) ? 1 : pick(s, 1, 4);
    groups = in->dims[1] % groups ? 1 : groups;
    const int64_t filters = groups * pick(s, 1, 70 / groups);
    const NnConv conv = {window(s, in->dims), groups};
    const NnShape shape =
        NN_SHAPE(filters, in->dims[1] / groups, conv.window.size[0], conv.window.size[1]);
    return nn_conv(s->b, x, weights(s, x, &shape, nn_shape_count(&shape) / filters),
                   pick(s, 0, 1) ? weights(s, x, &NN_SHAPE(filters), 1) : NN_NONE, &conv);
}

static NnValue filter(Scene *s, NnValue x, const NnShape *in)
{
    const NnConv conv = {window(s, in->dims), (int) in->dims[1]};
    const NnShape shape = NN_SHAPE(in->dims[1], 1, conv.window.size[0], conv.window.size[1]);
    return nn_conv(s->b, x, weights(s, x, &shape, 9), float_constant(s, NN_SHAPE(in->dims[1]), 1),
                   &conv);
}

static NnValue pool(Scene *s, NnValue x, const NnShape *in)
{
    const NnPool p = {window(s, in->dims), pick(s, 0, 1) ? NN_REDUCE_MAX : NN_REDUCE_SUM};
    return nn_ternary(s->b, NN_CLAMP, nn_pool(s->b, x, &p), nn_scalar(s->b, NN_FLOAT32, -2),
                      nn_scalar(s->b, NN_FLOAT32, 3));
}

static NnValue multiply(Scene *s, NnValue x, const NnShape *in)
{
    if (!pick(s, 0, 3))
        return nn_unary(s->b, NN_TANH,
                        nn_matmul(s->b, nn_binary_scalar(s->b, NN_DIV, x, (double) in->dims[3]),
                                  nn_transpose(s->b, x, (int[]){0, 1, 3, 2})));
    const NnShape shape = NN_SHAPE(pick(s, 0, 1) ? in->dims[0] : 1, pick(s, 0, 1) ? in->dims[1] : 1,
                                   in->dims[3], pick(s, 1, 40));
    return nn_matmul(s->b, x, weights(s, x, &shape, in->dims[3]));
}

static NnValue transpose(Scene *s, NnValue x, const NnShape *in)
{
    int order[4] = {0};
    for (int i = 0; i < 4; i++) {
        const int other = pick(s, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
    return nn_transpose(s->b, x, order);
}

static NnValue slice(Scene *s, NnValue x, const NnShape *in)
{
    const int axis = pick(s, 0, 3), step = pick(s, 1, 2);
    const int64_t skipped = pick(s, 0, in->dims[axis] / 2);
    const int64_t count = nn_div_up(in->dims[axis] - skipped, step);
    return pick(s, 0, 3) ? nn_slice(s->b, x, axis, skipped, count, step)
                         : nn_slice(s->b, x, axis, in->dims[axis] - 1 - skipped, count, -step);
}

static NnValue reshape(Scene *s, NnValue x, const NnShape *in)
{
    NnShape shape = *in;
    const int from = pick(s, 0, 3), factor = pick(s, 2, 3);
    if (shape.dims[from] % factor == 0) {
        shape.dims[from] /= factor;
        shape.dims[pick(s, 0, 3)] *= factor;
    }
    return nn_reshape(s->b, x, &shape);
}

static NnValue shuffle(Scene *s, NnValue x, const NnShape *in)
{
    const int64_t groups = in->dims[1] % 2 == 0 ? 2 : in->dims[1] % 3 == 0 ? 3 : 1;
    x = nn_reshape(s->b, x,
                   &NN_SHAPE(in->dims[0], groups, in->dims[1] / groups, in->dims[2], in->dims[3]));
    return nn_reshape(s->b, nn_transpose(s->b, x, (int[]){0, 2, 1, 3, 4}), in);
}

static NnValue combine(Scene *s, NnValue x, const NnShape *in)
{
    static const NnPointwise ops[] = {NN_ADD, NN_MUL, NN_MAX, NN_PRELU};
    NnShape shape = *in;
    for (int i = 0; i < 4; i++)
        shape.dims[i] = pick(s, 0, 1) ? 1 : in->dims[i];
    const NnValue other =
        pick(s, 0, 1) ? float_constant(s, shape, 1) : nn_unary(s->b, NN_SIGMOID, x);
    return nn_binary(s->b, ops[pick(s, 0, 3)], pick(s, 0, 1) ? nn_unary(s->b, NN_RELU, x) : x,
                     other);
}

/* More nodes and operands than one formula takes. */
static NnValue long_chain(Scene *s, NnValue x, const NnShape *in)
{
    NnValue y = x;
    for (int i = pick(s, 0, 30); i > 0; i--)
        y = nn_unary(s->b, NN_TANH, nn_binary(s->b, NN_ADD, y, float_constant(s, NN_SHAPE(1), 1)));
    return nn_binary(s->b, NN_SUB, y, x);
}

static NnValue join(Scene *s, NnValue x, const NnShape *in)
{
    const NnConv conv = {NN_WINDOW_1X1, 1};
    const NnValue square = float_constant(s, NN_SHAPE(in->dims[1], in->dims[1], 1, 1), 0.2);
    const NnValue choices[] = {x, combine(s, x, in), nn_conv(s->b, x, square, NN_NONE, &conv),
                               float_constant(s, *in, 1)};
    const NnValue parts[] = {choices[pick(s, 0, 2)], choices[pick(s, 0, 3)], x};
    return nn_concat(s->b, parts, pick(s, 2, 3), pick(s, 0, 1) ? 1 : pick(s, 0, 3));
}

static NnValue pad(Scene *s, NnValue x, const NnShape *in)
{
    NnPad p = {.mode = pick(s, NN_PAD_CONSTANT, NN_PAD_WRAP)};
    p.before[pick(s, 1, 3)] = pick(s, 0, 3);
    p.after[pick(s, 0, 3)] = pick(s, 1, 3);
    return nn_pad(s->b, x, &p, nn_scalar(s->b, NN_FLOAT32, pick(s, 0, 1)));
}

static NnValue resample(Scene *s, NnValue x, const NnShape *in)
{
    const int axis = pick(s, 0, 3), n_taps = pick(s, 0, 3);
    const double size = (double) in->dims[axis];
    const int64_t length = pick(s, 1, 2 * in->dims[axis]);
    const NnShape shape = n_taps ? NN_SHAPE(length, n_taps) : NN_SHAPE(length);
    g_autoptr(NnTensor) taps = random_tensor(s->rand, NN_INT32, &shape, n_taps ? 0 : -size, size);
    return n_taps ? nn_resample(s->b, x, nn_constant(s->b, taps), float_constant(s, shape, 1), axis)
                  : nn_gather(s->b, x, nn_constant(s->b, taps), axis);
}

static NnValue along_rows(Scene *s, NnValue x, const NnShape *in)
{
    const NnAxes axes = pick(s, 1, 15);
    const double length = (double) nn_shape_product(in, axes);
    switch (pick(s, 0, 3)) {
    case 0:
        return nn_binary_scalar(s->b, NN_MUL, nn_softmax(s->b, x, axes), sqrt(length));
    case 1:
        return nn_normalize(s->b, x, axes, 0.1f);
    case 2:
        return nn_binary(s->b, NN_SUB, x, nn_reduce(s->b, x, NN_REDUCE_MIN, axes));
    default:
        return nn_binary_scalar(s->b, NN_DIV, nn_reduce(s->b, x, NN_REDUCE_SUM, axes), length);
    }
}

static NnValue through_doubles(Scene *s, NnValue x, const NnShape *in)
{
    const NnValue wide = transpose(s, nn_cast(s->b, x, NN_FLOAT64), in);
    return nn_cast(s->b, nn_binary(s->b, NN_ADD, wide, wide), NN_FLOAT32);
}

static void test_graph(const void *seed)
{
    static NnValue (*const moves[])(Scene *, NnValue, const NnShape *) = {
        convolve, convolve,   filter,          filter,  pool,       multiply, transpose, slice,
        reshape,  shuffle,    combine,         combine, long_chain, join,     join,      pad,
        resample, along_rows, through_doubles,
    };
    g_auto(Scene) s = scene_new(GPOINTER_TO_UINT(seed), 0);
    NnBuilder *b = s.b;
    const NnShape shape =
        NN_SHAPE(pick(&s, 1, 2), pick(&s, 1, 40), pick(&s, 1, 20), pick(&s, 1, 20));
    NnValue x = float_input(&s, shape);

    for (int i = 1; i <= MOVES; i++) {
        const NnValue y = moves[pick(&s, 0, G_N_ELEMENTS(moves) - 1)](&s, x, nn_shape_of(b, x));
        const NnShape *in = nn_shape_of(b, y);
        if (nn_shape_count(in) <= MAX_ELEMENTS && MAX(in->dims[1], in->dims[3]) < 200)
            x = y;
        g_autofree char *name = g_strdup_printf("%d: %s", i, nn_node_kind(nn_builder_node(b, x)));
        if (i == MOVES || !pick(&s, 0, 4))
            nn_output(b, name, x);
    }
    assert_like_reference(b, &(NnFeed){s.inputs->pdata[0]}, 1e-4, 1e-4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (unsigned seed = 0; seed < (g_test_thorough() ? 30 * GRAPHS : GRAPHS); seed++) {
        g_autofree char *path = g_strdup_printf("/cpu/layouts/%u", seed);
        g_test_add_data_func(path, GUINT_TO_POINTER(seed), test_graph);
    }
    return g_test_run();
}
