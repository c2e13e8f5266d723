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

/* Words are moved as floats are, and must keep the bits that would be a NaN or lie beyond 2^24. */
static void test_words(void)
{
    static const double edges[] = {0x7f800001, 0xff800001, 0x1p31, -0x1p31,   0x1p32, 0x1p31 - 128,
                                   -1,         0x1p24 + 1, NAN,    -INFINITY, 65520,  0.5};
    const NnType types[] = {NN_INT32, NN_UINT32, NN_FLOAT32, NN_FLOAT16,
                            NN_INT8,  NN_UINT16, NN_BOOL};
    for (int t = 0; t < 3; t++) {
        g_auto(Scene) s = scene_new(t, 0);
        NnTensor *input = random_tensor(s.rand, types[t], &NN_SHAPE(21, 19), -3e9, 5e9);
        for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
            nn_store_real(input->type, input->data, (int64_t) i, edges[i]);
        const NnValue x = given_input(&s, input);
        for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
            output(&s, nn_cast(s.b, x, types[i]));
        const NnValue corner = nn_slice(s.b, nn_slice(s.b, x, 0, 0, 1, 1), 1, 0, 1, 1);
        output(&s, nn_broadcast(s.b, corner, &input->shape));
        output(&s, nn_binary(s.b, NN_MIN, nn_transpose(s.b, x, (int[]){1, 0}), corner));
        output(&s, nn_top_k(s.b, x, &(NnTopK){1, 5}));
        output(&s, nn_gather(s.b, x, typed_input(&s, NN_INT32, NN_SHAPE(3, 7), -30, 30), t % 2));
        for (NnReduction r = NN_REDUCE_SUM; t < 2 && r <= NN_REDUCE_MIN; r++)
            output(&s, nn_reduce(s.b, x, r, 1 + r % 3));
        assert_steps_like_reference(&s, "(reference", 0, 0, 0);
    }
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
    const NnValue long_rows = nn_reshape(b, scores, &NN_SHAPE(9, 133));
    const NnValue numbers =
        nn_select(b, nn_unary(b, NN_IS_NAN, long_rows), nn_scalar(b, NN_FLOAT32, 0), long_rows);
    nn_output(b, "least", nn_top_k(b, long_rows, &(NnTopK){1, 1, true}));
    nn_output(b, "first NaN", nn_top_k(b, long_rows, &(NnTopK){1, 1}));
    nn_output(b, "greatest", nn_top_k(b, numbers, &(NnTopK){1, 1}));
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
    g_test_add_func("/cpu/numbers/words", test_words);
    g_test_add_func("/cpu/numbers/top-k", test_top_k);
    g_test_add_func("/cpu/numbers/long-rows", test_long_rows);
    return g_test_run();
}
