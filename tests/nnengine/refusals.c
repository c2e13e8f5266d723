/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the builder and the reader of stored graphs refuse, and in which words. */
#include <math.h>

#include "support.h"

static const NneOptions *options;

static void assert_refused(NneBuilder *b, NneOperand *y, const char *words)
{
    GError *error = NULL;
    g_assert_null(nne_builder_build(b, &(NneOutput){"y", y}, 1, &error));
    assert_message(&error, words);
}

/* The expression may use `b`, and `x`, which is float32 [1,2,4,4]. */
#define REFUSED(words, ...)                                                                 \
    G_STMT_START                                                                            \
    {                                                                                       \
        g_autoptr(NneBuilder) b = nne_builder_new();                                        \
        G_GNUC_UNUSED NneOperand *x = nne_input(b, "x", NNE_FLOAT32, NNE_LIST(1, 2, 4, 4)); \
        assert_refused(b, __VA_ARGS__, words);                                              \
    }                                                                                       \
    G_STMT_END

static void test_descriptors(void)
{
    REFUSED("two inputs are named 'x'", nne_input(b, "x", NNE_INT32, NNE_EMPTY));
    REFUSED("name", nne_input(b, "", NNE_INT32, NNE_EMPTY));
    REFUSED("positive", nne_input(b, "z", NNE_INT32, NNE_LIST(2, 0)));
    REFUSED("positive", nne_input(b, "z", NNE_INT32, NNE_LIST(-1)));
    REFUSED("8 axes", nne_input(b, "z", NNE_INT32, NNE_LIST(1, 1, 1, 1, 1, 1, 1, 1, 1)));
    REFUSED("limit", nne_input(b, "z", NNE_INT32, NNE_LIST(1 << 20, 1 << 20)));
    REFUSED("float64", nne_input(b, "z", NNE_FLOAT64, NNE_EMPTY));
    REFUSED("not an element type", nne_input(b, "z", 99, NNE_EMPTY));
    REFUSED("takes 12 bytes, but 8", nne_constant(b, NNE_FLOAT32, NNE_LIST(3), FLOATS(1, 2)));
}

static void test_scalars(void)
{
    REFUSED("uint8", nne_scalar(b, NNE_UINT8, 256));
    REFUSED("uint32", nne_scalar(b, NNE_UINT32, -1));
    REFUSED("int8", nne_scalar(b, NNE_INT8, -129));
    REFUSED("int32", nne_scalar(b, NNE_INT32, 1.5));
    REFUSED("int32", nne_scalar(b, NNE_INT32, NAN));
    REFUSED("int64", nne_scalar(b, NNE_INT64, 0x1p63));
    REFUSED("float16", nne_scalar(b, NNE_FLOAT16, 70000));
    REFUSED("float32", nne_scalar(b, NNE_FLOAT32, 1e39));

    g_autoptr(NneBuilder) b = nne_builder_new();
    g_assert_nonnull(nne_scalar(b, NNE_UINT8, 255));
    g_assert_nonnull(nne_scalar(b, NNE_INT64, -0x1p63));
    g_assert_nonnull(nne_scalar(b, NNE_FLOAT16, -INFINITY));
}

static void test_operators(void)
{
    REFUSED("add: operands must have one type",
            nne_relu(b, nne_add(b, x, nne_scalar(b, NNE_INT32, 1))));
    REFUSED("one type", nne_mul(b, x, nne_scalar(b, NNE_FLOAT16, 1)));
    REFUSED("missing", nne_add(b, x, NULL));
    REFUSED("floating-point", nne_elu(b, nne_cast(b, x, NNE_INT32), 1));
    REFUSED("uint8", nne_logical_not(b, x));
    REFUSED("axis", nne_softmax(b, x, 4));
    REFUSED("axis", nne_gather(b, x, nne_scalar(b, NNE_INT32, 0), -1));
    REFUSED("once", nne_reduce(b, NNE_REDUCE_SUM, x, &NNE_LIST(1, 1), false));
    REFUSED("each axis", nne_transpose(b, x, &NNE_LIST(0, 1, 2)));
    REFUSED("reshaped", nne_reshape(b, x, NNE_LIST(33)));
    REFUSED("broadcast", nne_expand(b, x, NNE_LIST(4, 4)));
    REFUSED("outside", nne_slice(b, x, NNE_LIST(0, 0, 0, 2), NNE_LIST(1, 1, 1, 3), NULL));
    REFUSED("reflection",
            nne_pad(b, x, NNE_LIST(0, 2, 0, 0), NNE_LIST(0, 0, 0, 0), NNE_PAD_REFLECTION, 0));
    REFUSED("above", nne_clamp(b, x, 2, 1));
    REFUSED("do not fit", nne_conv2d(b, x, x, &(NneConvOptions){.groups = 2}));
    REFUSED("layout", nne_conv2d(b, x, x, &(NneConvOptions){.filter_layout = NNE_FILTER_IOHW}));
    REFUSED("output size", nne_max_pool2d(b, x, &(NnePoolOptions){{2, 2}, .output_sizes = {4, 4}}));
    REFUSED("axes", nne_resample2d(b, x, &(NneResampleOptions){.axes = {1, 1}}));
    REFUSED("must be float32 [2]", nne_batch_normalization(b, x, x, x, NULL, NULL, 1, 1e-5));
    REFUSED("3 axes", nne_gru(b, x, x, x, 1, 1, NULL, NULL));

    g_autoptr(NneBuilder) other = nne_builder_new();
    REFUSED("another builder", nne_add(b, x, nne_scalar(other, NNE_FLOAT32, 1)));
    NneOperand *parts[3];
    REFUSED("3 parts", (nne_split(b, x, 2, NULL, 3, parts), parts[2]));
}

static void test_outputs(void)
{
    GError *error = NULL;
    g_autoptr(NneBuilder) twice = nne_builder_new();
    NneOperand *x = nne_abs(twice, nne_input(twice, "x", NNE_INT32, NNE_EMPTY));
    g_assert_null(nne_builder_build(twice, (NneOutput[]){{"y", x}, {"y", x}}, 2, &error));
    assert_message(&error, "two outputs are named 'y'");

    g_autoptr(NneBuilder) b = nne_builder_new();
    x = nne_abs(b, nne_input(b, "x", NNE_INT32, NNE_EMPTY));
    nne_model_unref(nne_builder_build(b, &(NneOutput){"y", x}, 1, &error));
    g_assert_no_error(error);
    assert_refused(b, nne_neg(b, x), "already built");
}

static NneModel *build_varied_graph(void)
{
    g_autoptr(NneBuilder) b = nne_builder_new();
    NneOperand *x = nne_input(b, "x", NNE_FLOAT32, NNE_LIST(1, 1, 3, 3));
    x = nne_conv2d(b, x, nne_constant(b, NNE_FLOAT32, NNE_LIST(1, 1, 1, 2), FLOATS(1, 2)), NULL);
    x = nne_pad(b, x, NNE_LIST(0, 0, 1, 0), NNE_LIST(0, 0, 0, 1), NNE_PAD_EDGE, 0);
    x = nne_max_pool2d(b, nne_concat(b, (NneOperand *[]){x, x}, 2, 1), &(NnePoolOptions){{2, 2}});
    x = nne_softmax(b, nne_transpose(b, nne_relu(b, x), NULL), 1);
    nne_builder_set_metadata(b, "key", "value");
    return nne_builder_build(b, &(NneOutput){"y", x}, 1, NULL);
}

/* Whatever word is wrong, it is an error or a valid graph. */
static void test_damaged_graphs(void)
{
    g_autoptr(NneModel) model = build_varied_graph();
    g_assert_cmpstr(nne_model_get_metadata(model, "key"), ==, "value");
    size_t size;
    const gint64 *words = g_bytes_get_data(nne_model_get_bytes(model), &size);
    static const gint64 wrong[] = {-1, 0, 1, 7, G_MAXINT32, G_MININT64};

    for (size_t at = 1; at < size / sizeof *words; at++) {
        g_autoptr(GBytes) cut = g_bytes_new(words, at * sizeof *words);
        g_assert_null(nne_model_new_from_bytes(cut, NULL));
        for (size_t k = 0; k < G_N_ELEMENTS(wrong); k++) {
            gint64 *copy = g_memdup2(words, size);
            copy[at] = wrong[k];
            g_autoptr(GBytes) bytes = g_bytes_new_take(copy, size);
            g_autoptr(GError) error = NULL;
            g_autoptr(NneModel) damaged = nne_model_new_from_bytes(bytes, &error);
            g_autoptr(NneSession) session =
                damaged ? nne_model_compile(damaged, options, &error) : NULL;
            g_assert_true(!session != !error);
        }
    }
}

static void test_missing_lists(void)
{
    REFUSED("nothing to join", nne_concat(b, NULL, 2, 0));
    REFUSED("no room", (nne_split(b, x, 1, NULL, 2, NULL), x));

    g_autoptr(NneBuilder) b = nne_builder_new();
    GError *error = NULL;
    g_assert_null(nne_builder_build(b, NULL, 1, &error));
    assert_message(&error, "no output");
}

/* Mostly `usual`, so that a call gets past its first checks. */
static int absurd(GRand *random, int usual)
{
    static const int numbers[] = {G_MININT, -2, -1, 0, 1, 2, 3, 4, 5, 11, 1 << 30, G_MAXINT};
    return g_rand_int_range(random, 0, 5)
               ? usual
               : numbers[g_rand_int_range(random, 0, G_N_ELEMENTS(numbers))];
}

#define N(usual) absurd(random, usual)
#define PAIR(usual)        \
    {                      \
        N(usual), N(usual) \
    }
#define FOUR(a, b, c, d) ((NneList){N(4) % 5, (gint64[]){N(a), N(b), N(c), N(d)}})

static NneOperand *call_absurdly(NneBuilder *b, NneOperand *x, GRand *random)
{
    NneOperand *v = nne_input(b, "v", NNE_FLOAT32, NNE_LIST(2));
    NneOperand *w = nne_input(b, "w", NNE_FLOAT32, NNE_LIST(2, 2, 3, 3));
    NneOperand *gates = nne_input(b, "gates", NNE_FLOAT32, NNE_LIST(1, 12, 4));
    NneOperand *parts[12] = {x, x};
    const NneConvOptions conv = {
        {N(1), N(1), N(1), N(1)}, PAIR(1), PAIR(1), N(1), N(0), N(0), v, {N(0)}, PAIR(0), PAIR(0)};
    const NnePoolOptions pool = {PAIR(2), {N(0), N(0), N(0), N(0)}, PAIR(1), PAIR(1), N(0), N(0),
                                 PAIR(0)};
    switch (g_rand_int_range(random, 0, 16)) {
    case 0:
        return nne_conv2d(b, x, w, &conv);
    case 1:
        return nne_conv_transpose2d(b, x, w, &conv);
    case 2:
        return nne_average_pool2d(b, x, &pool);
    case 3:
        return nne_max_pool2d(b, x, &pool);
    case 4:
        return nne_resample2d(
            b, x, &(NneResampleOptions){N(1), {(float) N(2), 0.5f}, PAIR(0), {N(2), N(3)}});
    case 5:
        return nne_gru(b, nne_reshape(b, x, NNE_LIST(2, 4, 4)), gates, gates, N(2), N(4),
                       &(NneGruOptions){.layout = N(1), .direction = N(0)}, parts);
    case 6:
        return nne_batch_normalization(b, x, v, v, NULL, NULL, N(1), N(1));
    case 7:
        return nne_layer_normalization(b, x, x, NULL, &FOUR(0, 1, 2, 3), N(1));
    case 8:
        return nne_reduce(b, N(0), x, &FOUR(0, 1, 2, 3), N(0));
    case 9:
        return nne_concat(b, parts, 2, N(1));
    case 10:
        return nne_expand(b, x, FOUR(3, 2, 4, 4));
    case 11:
        return nne_gather(b, x, nne_scalar(b, N(NNE_INT32), N(1)), N(1));
    case 12:
        return nne_transpose(b, x, &FOUR(3, 2, 1, 0));
    case 13:
        return nne_slice(b, x, FOUR(0, 0, 1, 1), FOUR(1, 2, 3, 3), &FOUR(1, 1, 2, 2));
    case 14:
        nne_split(b, x, N(2), (gint64[]){N(1), N(3)}, 2, parts);
        return parts[1];
    default:
        return nne_pad(b, x, FOUR(0, 0, 1, 1), FOUR(0, 0, 1, 1), N(1), N(0));
    }
}

static void run_on_zeros(NneModel *model)
{
    static const float zeros[64];
    int count;
    const NnePort *ports = nne_model_get_inputs(model, &count);
    NneInput inputs[4];
    for (int i = 0; i < count; i++) {
        size_t size = sizeof *zeros;
        for (int k = 0; k < ports[i].shape.length; k++)
            size *= ports[i].shape.values[k];
        inputs[i] = (NneInput){NULL, new_floats(ports[i].shape, zeros, size)};
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(NneSession) session = nne_model_compile(model, options, &error);
    g_autoptr(GPtrArray) outputs =
        session ? nne_session_run(session, inputs, count, NULL, &error) : NULL;
    g_assert_no_error(error);
    for (int i = 0; i < count; i++)
        nne_tensor_unref(inputs[i].tensor);
}

/* Each call is refused, or gives a graph that runs. */
static void test_absurd_numbers(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_setenv("GST_NN_MAX_TENSOR_BYTES", "100000", TRUE);
    int ran = 0, rounds = g_test_thorough() ? 100000 : 3000;
    for (int i = 0; i < rounds; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(NneBuilder) b = nne_builder_new();
        NneOperand *y =
            call_absurdly(b, nne_input(b, "x", NNE_FLOAT32, NNE_LIST(1, 2, 4, 4)), random);
        g_autoptr(NneModel) model = nne_builder_build(b, &(NneOutput){"y", y}, 1, &error);
        g_assert_true(!model == !y && !model != !error);
        if (model)
            run_on_zeros(model);
        ran += model != NULL;
    }
    g_assert_cmpint(ran, >, rounds / 4);
    g_unsetenv("GST_NN_MAX_TENSOR_BYTES");
}

int main(int argc, char **argv)
{
    options = start_tests(&argc, &argv);
    g_test_add_func("/refusals/descriptors", test_descriptors);
    g_test_add_func("/refusals/scalars", test_scalars);
    g_test_add_func("/refusals/operators", test_operators);
    g_test_add_func("/refusals/outputs", test_outputs);
    g_test_add_func("/refusals/missing-lists", test_missing_lists);
    g_test_add_func("/refusals/absurd-numbers", test_absurd_numbers);
    g_test_add_func("/refusals/damaged-graphs", test_damaged_graphs);
    return g_test_run();
}
