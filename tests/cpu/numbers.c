/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The vector forms of functions and casts, element by element, and the accuracy of long sums. */
#include <float.h>
#include <math.h>

#include "compare.h"
#include "cpu/reference/reference.h"

static const float specials[] = {
    0,       0.3f,   0.5f,       1,       1.5f,  2.5f,    3,        87,    88.5f, 89,
    104,     127.5f, 255.9f,     256,     32768, 65504,   65519,    65520, 65536, 3e-8f,
    6.1e-5f, 1e-20f, 8388607.5f, 8388609, 3e9f,  FLT_MAX, INFINITY, NAN,
};
#define N_SPECIALS (2 * (int64_t) G_N_ELEMENTS(specials))

/* The special values with both signs, and then `extra` others of all magnitudes. */
static NnTensor *samples(int64_t extra)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    NnTensor *tensor = random_tensor(rand, NN_FLOAT32, &NN_SHAPE(N_SPECIALS + extra), -12, 7);
    float *x = tensor->data;
    for (int64_t i = 0; i < N_SPECIALS + extra; i++)
        x[i] = (i % 2 ? -1.0f : 1.0f) * (i < N_SPECIALS ? specials[i / 2] : exp2f(x[i]));
    return tensor;
}

static void test_operator(const void *data)
{
    const NnPointwise op = GPOINTER_TO_INT(data);
    const NnPointwiseInfo *info = &nn_pointwise_ops[op];
    g_autoptr(NnTensor) input = samples(info->arity == 1 ? 20000 : 0);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_input(b, "x", NN_FLOAT32, &input->shape);

    /* Each operand has its own axis, which gives every combination. */
    NnNode node = {NN_OP_POINTWISE, .n_inputs = info->arity, .inputs = {x}, .pointwise = op};
    if (info->arity > 1)
        node.inputs[1] = nn_reshape(b, x, &NN_SHAPE(N_SPECIALS, 1));
    if (info->arity > 2)
        node.inputs[2] = nn_cast(b, nn_reshape(b, x, &NN_SHAPE(N_SPECIALS, 1, 1)),
                                 op == NN_SELECT ? NN_BOOL : NN_FLOAT32);
    nn_output(b, info->name, nn_builder_add(b, &node));
    assert_like_reference(b, &(NnFeed){input}, 1e-6, FLT_MIN);
}

static void test_casts(void)
{
    g_autoptr(NnTensor) input = samples(200);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_input(b, "x", NN_FLOAT32, &input->shape);
    for (NnType from = 0; from < NN_TYPE_COUNT; from++) {
        for (NnType to = 0; to < NN_TYPE_COUNT; to++) {
            g_autofree char *name = g_strjoin(" to ", nn_types[from].name, nn_types[to].name, NULL);
            nn_output(b, name, nn_cast(b, nn_cast(b, x, from), to));
        }
    }
    assert_like_reference(b, &(NnFeed){input}, 0, 0);
}

/* Small integers are held as floats, but must still wrap. */
static void test_integers(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(NnTensor) input = random_tensor(rand, NN_UINT8, &NN_SHAPE(37), 0, 256);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_input(b, "x", NN_UINT8, &input->shape);
    const NnValue y = nn_reshape(b, x, &NN_SHAPE(37, 1));
    for (NnPointwise op = 0; op < NN_POINTWISE_COUNT; op++) {
        if (nn_pointwise_ops[op].arity == 2 && nn_pointwise_ops[op].integer_glsl)
            nn_output(b, nn_pointwise_ops[op].name, nn_binary(b, op, x, y));
    }
    const NnValue less = nn_binary(b, NN_LESS, x, y), low = nn_binary_scalar(b, NN_LESS, x, 99);
    nn_output(b, "both", nn_binary(b, NN_AND, less, low));
    nn_output(b, "either", nn_binary(b, NN_OR, less, low));
    assert_like_reference(b, &(NnFeed){input}, 0, 0);
}

/* With many ties, zeros of both signs, and some NaNs. */
static void test_top_k(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(NnTensor) input = random_tensor(rand, NN_FLOAT32, &NN_SHAPE(3, 21, 19), -1, 30);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_input(b, "x", NN_FLOAT32, &input->shape);
    const NnValue scores =
        nn_unary(b, NN_ROUND, nn_binary_scalar(b, NN_SUB, nn_unary(b, NN_SQRT, x), 3));
    for (int i = 0; i < 12; i++) {
        const char name[] = {(char) ('a' + i), 0};
        nn_output(
            b, name,
            nn_top_k(b, scores, &(NnTopK){i / 4, i % 4 < 2 ? 1 : input->shape.dims[i / 4], i % 2}));
    }
    assert_like_reference(b, &(NnFeed){input}, 0, 0);
}

static void test_long_rows(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(NnTensor) input = random_tensor(rand, NN_FLOAT32, &NN_SHAPE(20011, 17), 999, 1001);
    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    const NnValue x = nn_input(b, "x", NN_FLOAT32, &input->shape);
    nn_output(b, "sum", nn_reduce(b, x, NN_REDUCE_SUM, NN_AXES(0, 2)));
    nn_output(b, "sums", nn_reduce(b, x, NN_REDUCE_SUM, NN_AXIS(0)));
    nn_output(b, "normalized", nn_normalize(b, x, NN_AXIS(0), 1e-5f));
    assert_like_reference(b, &(NnFeed){input}, 1e-6, 1e-6);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (int op = 0; op < NN_POINTWISE_COUNT; op++) {
        g_autofree char *path = g_strconcat("/cpu/numbers/", nn_pointwise_ops[op].name, NULL);
        if (nn_pointwise_ops[op].real_glsl)
            g_test_add_data_func(path, GINT_TO_POINTER(op), test_operator);
    }
    g_test_add_func("/cpu/numbers/casts", test_casts);
    g_test_add_func("/cpu/numbers/integers", test_integers);
    g_test_add_func("/cpu/numbers/top-k", test_top_k);
    g_test_add_func("/cpu/numbers/long-rows", test_long_rows);
    return g_test_run();
}
