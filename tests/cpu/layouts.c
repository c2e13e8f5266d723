/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Seeded graphs that mix kernels with views, reshapes and concats. So each kernel meets operands in
 * every order of axes, and writes into the middle of other values. */
#include <math.h>

#include "compare.h"
#include "cpu/reference/reference.h"

#define GRAPHS 150
#define MOVES 14
#define MAX_ELEMENTS 40000

typedef struct Maker {
    NnBuilder *b;
    GRand *rand;
} Maker;

static int between(Maker *m, int64_t low, int64_t high)
{
    return g_rand_int_range(m->rand, (int) low, (int) high + 1);
}

static NnValue constant(Maker *m, const NnShape *shape, double size)
{
    g_autoptr(NnTensor) tensor = random_tensor(m->rand, NN_FLOAT32, shape, -size, size);
    return nn_constant(m->b, tensor);
}

/* Now and then, weights depend on the input. */
static NnValue weights(Maker *m, NnValue x, const NnShape *shape, int64_t depth)
{
    const NnValue fixed = constant(m, shape, 1 / sqrt((double) depth));
    if (between(m, 0, 4))
        return fixed;
    const NnValue top = nn_reshape(m->b, nn_reduce(m->b, x, NN_REDUCE_MAX, 15), &(NnShape){0});
    return nn_binary(m->b, NN_MUL, fixed, nn_unary(m->b, NN_TANH, top));
}

static NnWindow window(Maker *m, const int64_t *dims)
{
    NnWindow w = NN_WINDOW_1X1;
    const bool usual = between(m, 0, 1);
    for (int i = between(m, 0, 3) ? 0 : 2; i < 2; i++) {
        w.size[i] = usual ? 3 : between(m, 1, 5);
        w.stride[i] = usual || between(m, 0, 1) ? 1 : between(m, 2, 3);
        w.dilation[i] = usual || between(m, 0, 2) ? 1 : between(m, 2, 3);
        const int span = (w.size[i] - 1) * w.dilation[i] + 1;
        w.before[i] = between(m, 0, span);
        w.after[i] = MAX(span - w.before[i] - (int) dims[2 + i], 0) + between(m, 0, span / 2);
    }
    return w;
}

static NnValue convolve(Maker *m, NnValue x, const NnShape *s)
{
    int groups = between(m, 0, 2) ? 1 : between(m, 1, 4);
    groups = s->dims[1] % groups ? 1 : groups;
    const int64_t filters = groups * between(m, 1, 70 / groups);
    const NnConv conv = {window(m, s->dims), groups};
    const NnShape shape =
        NN_SHAPE(filters, s->dims[1] / groups, conv.window.size[0], conv.window.size[1]);
    return nn_conv(m->b, x, weights(m, x, &shape, nn_shape_count(&shape) / filters),
                   between(m, 0, 1) ? weights(m, x, &NN_SHAPE(filters), 1) : NN_NONE, &conv);
}

static NnValue filter(Maker *m, NnValue x, const NnShape *s)
{
    const NnConv conv = {window(m, s->dims), (int) s->dims[1]};
    const NnShape shape = NN_SHAPE(s->dims[1], 1, conv.window.size[0], conv.window.size[1]);
    return nn_conv(m->b, x, weights(m, x, &shape, 9), constant(m, &NN_SHAPE(s->dims[1]), 1), &conv);
}

static NnValue pool(Maker *m, NnValue x, const NnShape *s)
{
    const NnPool p = {window(m, s->dims), between(m, 0, 1) ? NN_REDUCE_MAX : NN_REDUCE_SUM};
    return nn_ternary(m->b, NN_CLAMP, nn_pool(m->b, x, &p), nn_scalar(m->b, NN_FLOAT32, -2),
                      nn_scalar(m->b, NN_FLOAT32, 3));
}

static NnValue multiply(Maker *m, NnValue x, const NnShape *s)
{
    if (!between(m, 0, 3))
        return nn_unary(m->b, NN_TANH,
                        nn_matmul(m->b, nn_binary_scalar(m->b, NN_DIV, x, (double) s->dims[3]),
                                  nn_transpose(m->b, x, (int[]){0, 1, 3, 2})));
    const NnShape shape =
        NN_SHAPE(between(m, 0, 1) ? s->dims[0] : 1, between(m, 0, 1) ? s->dims[1] : 1, s->dims[3],
                 between(m, 1, 40));
    return nn_matmul(m->b, x, weights(m, x, &shape, s->dims[3]));
}

static NnValue transpose(Maker *m, NnValue x, const NnShape *s)
{
    int order[4] = {0};
    for (int i = 0; i < 4; i++) {
        const int other = between(m, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
    return nn_transpose(m->b, x, order);
}

static NnValue slice(Maker *m, NnValue x, const NnShape *s)
{
    const int axis = between(m, 0, 3), step = between(m, 1, 2);
    const int64_t skipped = between(m, 0, s->dims[axis] / 2);
    const int64_t count = nn_div_up(s->dims[axis] - skipped, step);
    return between(m, 0, 3) ? nn_slice(m->b, x, axis, skipped, count, step)
                            : nn_slice(m->b, x, axis, s->dims[axis] - 1 - skipped, count, -step);
}

static NnValue reshape(Maker *m, NnValue x, const NnShape *s)
{
    NnShape shape = *s;
    const int from = between(m, 0, 3), factor = between(m, 2, 3);
    if (shape.dims[from] % factor == 0) {
        shape.dims[from] /= factor;
        shape.dims[between(m, 0, 3)] *= factor;
    }
    return nn_reshape(m->b, x, &shape);
}

static NnValue shuffle(Maker *m, NnValue x, const NnShape *s)
{
    const int64_t groups = s->dims[1] % 2 == 0 ? 2 : s->dims[1] % 3 == 0 ? 3 : 1;
    x = nn_reshape(m->b, x,
                   &NN_SHAPE(s->dims[0], groups, s->dims[1] / groups, s->dims[2], s->dims[3]));
    return nn_reshape(m->b, nn_transpose(m->b, x, (int[]){0, 2, 1, 3, 4}), s);
}

static NnValue combine(Maker *m, NnValue x, const NnShape *s)
{
    static const NnPointwise ops[] = {NN_ADD, NN_MUL, NN_MAX, NN_PRELU};
    NnShape shape = *s;
    for (int i = 0; i < 4; i++)
        shape.dims[i] = between(m, 0, 1) ? 1 : s->dims[i];
    const NnValue other = between(m, 0, 1) ? constant(m, &shape, 1) : nn_unary(m->b, NN_SIGMOID, x);
    return nn_binary(m->b, ops[between(m, 0, 3)], between(m, 0, 1) ? nn_unary(m->b, NN_RELU, x) : x,
                     other);
}

/* More nodes and operands than one program takes. */
static NnValue long_chain(Maker *m, NnValue x, const NnShape *s)
{
    NnValue y = x;
    for (int i = between(m, 0, 30); i > 0; i--)
        y = nn_unary(m->b, NN_TANH, nn_binary(m->b, NN_ADD, y, constant(m, &NN_SHAPE(1), 1)));
    return nn_binary(m->b, NN_SUB, y, x);
}

static NnValue join(Maker *m, NnValue x, const NnShape *s)
{
    const NnConv conv = {NN_WINDOW_1X1, 1};
    const NnValue square = constant(m, &NN_SHAPE(s->dims[1], s->dims[1], 1, 1), 0.2);
    const NnValue choices[] = {x, combine(m, x, s), nn_conv(m->b, x, square, NN_NONE, &conv),
                               constant(m, s, 1)};
    const NnValue parts[] = {choices[between(m, 0, 2)], choices[between(m, 0, 3)], x};
    return nn_concat(m->b, parts, between(m, 2, 3), between(m, 0, 1) ? 1 : between(m, 0, 3));
}

static NnValue pad(Maker *m, NnValue x, const NnShape *s)
{
    NnPad p = {.mode = between(m, NN_PAD_CONSTANT, NN_PAD_WRAP)};
    p.before[between(m, 1, 3)] = between(m, 0, 3);
    p.after[between(m, 0, 3)] = between(m, 1, 3);
    return nn_pad(m->b, x, &p, nn_scalar(m->b, NN_FLOAT32, between(m, 0, 1)));
}

static NnValue resample(Maker *m, NnValue x, const NnShape *s)
{
    const int axis = between(m, 0, 3), n_taps = between(m, 0, 3);
    const double size = (double) s->dims[axis];
    const int64_t length = between(m, 1, 2 * s->dims[axis]);
    const NnShape shape = n_taps ? NN_SHAPE(length, n_taps) : NN_SHAPE(length);
    g_autoptr(NnTensor) taps = random_tensor(m->rand, NN_INT32, &shape, n_taps ? 0 : -size, size);
    return n_taps ? nn_resample(m->b, x, nn_constant(m->b, taps), constant(m, &shape, 1), axis)
                  : nn_gather(m->b, x, nn_constant(m->b, taps), axis);
}

static NnValue along_rows(Maker *m, NnValue x, const NnShape *s)
{
    const NnAxes axes = between(m, 1, 15);
    const double length = (double) nn_shape_product(s, axes);
    switch (between(m, 0, 3)) {
    case 0:
        return nn_binary_scalar(m->b, NN_MUL, nn_softmax(m->b, x, axes), sqrt(length));
    case 1:
        return nn_normalize(m->b, x, axes, 0.1f);
    case 2:
        return nn_binary(m->b, NN_SUB, x, nn_reduce(m->b, x, NN_REDUCE_MIN, axes));
    default:
        return nn_binary_scalar(m->b, NN_DIV, nn_reduce(m->b, x, NN_REDUCE_SUM, axes), length);
    }
}

static NnValue through_doubles(Maker *m, NnValue x, const NnShape *s)
{
    const NnValue wide = transpose(m, nn_cast(m->b, x, NN_FLOAT64), s);
    return nn_cast(m->b, nn_binary(m->b, NN_ADD, wide, wide), NN_FLOAT32);
}

static void test_graph(const void *seed)
{
    static NnValue (*const moves[])(Maker *, NnValue, const NnShape *) = {
        convolve, convolve,   filter,          filter,  pool,       multiply, transpose, slice,
        reshape,  shuffle,    combine,         combine, long_chain, join,     join,      pad,
        resample, along_rows, through_doubles,
    };
    g_autoptr(GRand) rand = g_rand_new_with_seed(GPOINTER_TO_UINT(seed));
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    Maker m = {b, rand};
    const NnShape shape =
        NN_SHAPE(between(&m, 1, 2), between(&m, 1, 40), between(&m, 1, 20), between(&m, 1, 20));
    g_autoptr(NnTensor) input = random_tensor(rand, NN_FLOAT32, &shape, -1, 1);
    NnValue x = nn_input(b, "x", NN_FLOAT32, &shape);

    for (int i = 1; i <= MOVES; i++) {
        const NnValue y = moves[between(&m, 0, G_N_ELEMENTS(moves) - 1)](&m, x, nn_shape_of(b, x));
        const NnShape *s = nn_shape_of(b, y);
        if (nn_shape_count(s) <= MAX_ELEMENTS && MAX(s->dims[1], s->dims[3]) < 200)
            x = y;
        g_autofree char *name = g_strdup_printf("%d: %s", i, nn_node_kind(nn_builder_node(b, x)));
        if (i == MOVES || !between(&m, 0, 4))
            nn_output(b, name, x);
    }
    assert_like_reference(b, &(NnFeed){input}, 1e-4, 1e-4);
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
