/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Small networks that mix everything, so that fusions meet in ways that no one thought of. */
#include "harness.h"

#define MOVES 12

typedef struct Net {
    Scene *s;
    NnValue values[MOVES + 1]; /* all of rank 4 */
    int count;
} Net;

static const int64_t *dims_of(const Net *net, NnValue x)
{
    return nn_shape_of(net->s->b, x)->dims;
}

/* The earliest of a few tries that matches x on `axes`, or else x. */
static NnValue partner(const Net *net, NnValue x, NnAxes axes)
{
    for (int tries = 0; tries < 6; tries++) {
        const NnValue other = net->values[pick(net->s, 0, net->count - 1)];
        bool fits = other != x;
        for (int i = 0; i < 4; i++)
            fits &= !(axes & NN_AXIS(i)) || dims_of(net, other)[i] == dims_of(net, x)[i];
        if (fits)
            return other;
    }
    return x;
}

static NnValue convolve(Net *net, NnValue x)
{
    const int size = pick(net->s, 0, 1) ? 3 : 1, channels = (int) dims_of(net, x)[1];
    const bool depthwise = size == 3 && pick(net->s, 0, 1);
    const NnWindow window = {
        {size, size}, {1, 1}, {1, 1}, {size / 2, size / 2}, {size / 2, size / 2}};
    return random_conv(net->s, x, depthwise ? channels : pick(net->s, 1, 14), size,
                       (NnConv){window, depthwise ? channels : 1});
}

static NnValue activate(Net *net, NnValue x)
{
    static const NnPointwise ops[] = {NN_RELU, NN_SIGMOID, NN_TANH, NN_NEG};
    const NnValue y = nn_unary(net->s->b, ops[pick(net->s, 0, 3)], x);
    return pick(net->s, 0, 2) ? y : nn_binary(net->s->b, NN_SUB, x, y);
}

static NnValue combine(Net *net, NnValue x)
{
    static const NnPointwise ops[] = {NN_ADD, NN_MUL, NN_SUB, NN_MAX};
    NnShape shape = *nn_shape_of(net->s->b, x);
    const bool per_channel = pick(net->s, 0, 1);
    for (int i = 0; i < 4; i++)
        shape.dims[i] = (per_channel ? i == 1 : pick(net->s, 0, 1)) ? shape.dims[i] : 1;
    const NnValue other = pick(net->s, 0, 1)
                              ? float_constant(net->s, shape, 1)
                              : nn_unary(net->s->b, NN_TANH, partner(net, x, NN_AXES(0, 4)));
    const NnPointwise op = ops[pick(net->s, 0, 3)];
    return pick(net->s, 0, 1) ? nn_binary(net->s->b, op, x, other)
                              : nn_binary(net->s->b, op, other, x);
}

static NnValue join(Net *net, NnValue x)
{
    const int axis = pick(net->s, 0, 2) ? 1 : pick(net->s, 0, 3);
    NnValue parts[3] = {x};
    for (int i = 1; i < 3; i++)
        parts[i] = partner(net, x, NN_AXES(0, 4) & ~NN_AXIS(axis));
    return nn_concat(net->s->b, parts, pick(net->s, 2, 3), axis);
}

static NnValue slice(Net *net, NnValue x)
{
    const int axis = pick(net->s, 0, 1) ? 1 : pick(net->s, 1, 3),
              size = (int) dims_of(net, x)[axis];
    const int step = pick(net->s, 0, 2) ? 1 : 2, first = pick(net->s, 0, size / 2);
    const int count = pick(net->s, 1, (size - first + step - 1) / step);
    const int last = first + (count - 1) * step;
    return pick(net->s, 0, 5) ? nn_slice(net->s->b, x, axis, first, count, step)
                              : nn_slice(net->s->b, x, axis, last, count, -step);
}

static NnValue shuffle(Net *net, NnValue x)
{
    NnBuilder *b = net->s->b;
    const NnValue parts[] = {x, partner(net, x, NN_AXES(0, 4))};
    const int64_t *d = dims_of(net, x);
    const NnValue split =
        nn_reshape(b, nn_concat(b, parts, 2, 1), &NN_SHAPE(d[0], 2, d[1], d[2], d[3]));
    return nn_reshape(b, nn_transpose(b, split, (int[]){0, 2, 1, 3, 4}),
                      &NN_SHAPE(d[0], 2 * d[1], d[2], d[3]));
}

static NnValue rearrange(Net *net, NnValue x)
{
    static const int orders[][4] = {{0, 2, 3, 1}, {0, 3, 1, 2}, {0, 1, 3, 2}, {0, 2, 1, 3}};
    NnBuilder *b = net->s->b;
    const int64_t *d = dims_of(net, x);
    const int way = pick(net->s, 0, 5);
    if (way < 4)
        return nn_transpose(b, x, orders[way]);
    if (way == 4)
        return nn_reshape(b, x, &NN_SHAPE(d[0], d[3], d[1], d[2]));
    const NnValue repeated = nn_broadcast(b, nn_reshape(b, x, &NN_SHAPE(d[0], d[1], d[2], 1, d[3])),
                                          &NN_SHAPE(d[0], d[1], d[2], 2, d[3]));
    return nn_reshape(b, repeated, &NN_SHAPE(d[0], d[1], 2 * d[2], d[3]));
}

static NnValue pad(Net *net, NnValue x)
{
    NnPad params = {pick(net->s, 0, 1) ? NN_PAD_CONSTANT : pick(net->s, NN_PAD_EDGE, NN_PAD_WRAP)};
    for (int i = pick(net->s, 1, 2); i < 4; i++) {
        params.before[i] = pick(net->s, 0, i == 1 ? 6 : 2);
        params.after[i] = pick(net->s, 0, 2);
    }
    return nn_pad(net->s->b, x, &params,
                  nn_scalar(net->s->b, NN_FLOAT32, 0.5 * pick(net->s, 0, 1)));
}

static NnValue summarise(Net *net, NnValue x)
{
    NnBuilder *b = net->s->b;
    const NnAxes axes = pick(net->s, 1, 7) << 1;
    const double count = (double) nn_shape_product(nn_shape_of(b, x), axes);
    switch (pick(net->s, 0, 3)) {
    case 0:
        return nn_softmax(b, x, axes);
    case 1:
        return nn_pool(b, x, &(NnPool){{{2, 2}, {1, 1}, {1, 1}, {1, 0}, {0, 1}}, NN_REDUCE_MAX});
    case 2:
        return nn_binary(b, NN_SUB, x, nn_reduce(b, x, NN_REDUCE_MAX, axes));
    default:
        return nn_binary(
            b, NN_MUL, x,
            nn_unary(b, NN_SIGMOID,
                     nn_binary_scalar(b, NN_DIV, nn_reduce(b, x, NN_REDUCE_SUM, axes), count)));
    }
}

void build_random_graph(Scene *s)
{
    static NnValue (*const moves[])(Net *, NnValue) = {
        convolve, convolve, convolve, activate,  combine, combine,  join,
        slice,    slice,    shuffle,  rearrange, pad,     summarise};
    const int channels = pick(s, 1, 13), height = pick(s, 1, 7), width = pick(s, 2, 7);
    Net net = {s, {float_input(s, NN_SHAPE(1, channels, height, width))}, 1};
    while (net.count <= MOVES) {
        const NnValue x = net.values[pick(s, 0, 4) ? net.count - 1 : pick(s, 0, net.count - 1)];
        const bool is_large = nn_shape_count(nn_shape_of(s->b, x)) > 4000;
        const NnValue y = (is_large ? slice : moves[pick(s, 0, G_N_ELEMENTS(moves) - 1)])(&net, x);
        net.values[net.count++] = y;
    }
    output(s, net.values[MOVES]);
    output(s, net.values[pick(s, 0, MOVES)]);
}
