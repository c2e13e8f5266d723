/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The operators that WebNN's conformance set lacks, against values worked out from its formulas. */
#include <math.h>

#include "support.h"

static const NneOptions *options;

/* A graph of one input, which is fed at run time so that nothing folds. */
typedef struct Graph {
    NneBuilder *b;
    NneOperand *x;
    NneTensor *value;
} Graph;

static Graph graph_of(NneList shape, const float *values, size_t size)
{
    NneBuilder *b = nne_builder_new();
    return (Graph){b, nne_input(b, "x", NNE_FLOAT32, shape), new_floats(shape, values, size)};
}

static NneOperand *constant(Graph *g, NneList shape, const float *values, size_t size)
{
    return nne_constant(g->b, NNE_FLOAT32, shape, values, size);
}

/* Frees the graph. */
static void expect(Graph *g, NneOperand *y, NneList shape, const float *values, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NneModel) model = nne_builder_build(g->b, &(NneOutput){"y", y}, 1, &error);
    g_assert_no_error(error);
    g_autoptr(NneSession) session = nne_model_compile(model, options, &error);
    g_assert_no_error(error);
    g_autoptr(GPtrArray) outputs =
        nne_session_run(session, &(NneInput){"x", g->value}, 1, NULL, &error);
    g_assert_no_error(error);
    assert_floats(outputs->pdata[0], shape, values, size);
    check_where_it_runs(g_test_get_path(), session, &(NneInput){"x", g->value}, 1, &error);
    g_assert_no_error(error);
    nne_builder_free(g->b);
    nne_tensor_unref(g->value);
}

static Graph one_to_nine(void)
{
    return graph_of(NNE_LIST(1, 1, 3, 3), FLOATS(1, 2, 3, 4, 5, 6, 7, 8, 9));
}

static void test_pools(void)
{
    Graph g = one_to_nine();
    expect(&g, nne_average_pool2d(g.b, g.x, NULL), NNE_LIST(1, 1, 1, 1), FLOATS(5));

    /* Padding is not counted. */
    g = one_to_nine();
    expect(&g, nne_average_pool2d(g.b, g.x, &(NnePoolOptions){{2, 2}, {1, 0, 0, 1}, {2, 2}}),
           NNE_LIST(1, 1, 2, 2), FLOATS(1.5f, 3, 6, 7.5f));

    NnePoolOptions halve = {{2, 2}, .strides = {2, 2}};
    g = one_to_nine();
    expect(&g, nne_l2_pool2d(g.b, g.x, &halve), NNE_LIST(1, 1, 1, 1), FLOATS(sqrtf(46)));
    halve.round_up = true;
    g = one_to_nine();
    expect(&g, nne_max_pool2d(g.b, nne_neg(g.b, g.x), &halve), NNE_LIST(1, 1, 2, 2),
           FLOATS(-1, -3, -7, -9));
    halve.output_sizes[0] = 1;
    halve.output_sizes[1] = 2;
    g = one_to_nine();
    expect(&g, nne_average_pool2d(g.b, g.x, &halve), NNE_LIST(1, 1, 1, 2), FLOATS(3, 4.5f));

    g = one_to_nine();
    expect(&g, nne_average_pool2d(g.b, g.x, &(NnePoolOptions){{2, 1}, .dilations = {2, 1}}),
           NNE_LIST(1, 1, 1, 3), FLOATS(4, 5, 6));
    g = one_to_nine();
    expect(&g, nne_max_pool2d(g.b, g.x, &(NnePoolOptions){.layout = NNE_LAYOUT_NHWC}),
           NNE_LIST(1, 1, 1, 3), FLOATS(7, 8, 9));
}

static void test_resample(void)
{
    for (int first = 0; first < 3; first++) {
        gint64 from[] = {1, 1, 1, 1}, to[] = {1, 1, 1, 1};
        from[first] = from[first + 1] = to[first] = 2;
        to[first + 1] = 4;
        Graph g = graph_of((NneList){4, from}, FLOATS(0, 4, 8, 16));
        const NneResampleOptions linear = {NNE_RESAMPLE_LINEAR, {1, 2}, .axes = {first, first + 1}};
        expect(&g, nne_resample2d(g.b, g.x, &linear), (NneList){4, to},
               FLOATS(0, 1, 3, 4, 8, 10, 14, 16));
    }
    Graph g = one_to_nine();
    expect(&g, nne_resample2d(g.b, g.x, &(NneResampleOptions){.scales = {9, 9}, .sizes = {1, 5}}),
           NNE_LIST(1, 1, 1, 5), FLOATS(4, 4, 5, 6, 6));
}

static void test_gemm(void)
{
    Graph g = graph_of(NNE_LIST(2, 3), FLOATS(1, 2, 3, 4, 5, 6));
    expect(&g, nne_gemm(g.b, g.x, constant(&g, NNE_LIST(3, 1), FLOATS(1, 0, -2)), NULL),
           NNE_LIST(2, 1), FLOATS(-5, -8));

    g = graph_of(NNE_LIST(2, 3), FLOATS(1, 2, 3, 4, 5, 6));
    const NneGemmOptions all = {constant(&g, NNE_LIST(2), FLOATS(10, 20)), 2, 0.5, true, true};
    expect(&g, nne_gemm(g.b, g.x, constant(&g, NNE_LIST(2, 2), FLOATS(1, 1, 0, -1)), &all),
           NNE_LIST(3, 2), FLOATS(15, 2, 19, 0, 23, -2));
}

static void test_pad(void)
{
    const NneList before = NNE_LIST(0, 2), after = NNE_LIST(0, 1), padded = NNE_LIST(1, 6);
    Graph g = graph_of(NNE_LIST(1, 3), FLOATS(1, 2, 3));
    expect(&g, nne_pad(g.b, g.x, before, after, NNE_PAD_CONSTANT, 7), padded,
           FLOATS(7, 7, 1, 2, 3, 7));
    g = graph_of(NNE_LIST(1, 3), FLOATS(1, 2, 3));
    expect(&g, nne_pad(g.b, g.x, before, after, NNE_PAD_EDGE, 0), padded, FLOATS(1, 1, 1, 2, 3, 3));
    g = graph_of(NNE_LIST(1, 3), FLOATS(1, 2, 3));
    expect(&g, nne_pad(g.b, g.x, before, after, NNE_PAD_REFLECTION, 0), padded,
           FLOATS(3, 2, 1, 2, 3, 2));
}

static void test_prelu_and_fused_activation(void)
{
    Graph g = graph_of(NNE_LIST(2, 2), FLOATS(-1, -2, 3, -4));
    expect(&g, nne_prelu(g.b, g.x, constant(&g, NNE_LIST(2), FLOATS(0.5f, -2))), NNE_LIST(2, 2),
           FLOATS(-0.5f, 4, 3, 8));

    g = one_to_nine();
    const NneConvOptions conv = {.strides = {2, 2},
                                 .bias = constant(&g, NNE_LIST(1), FLOATS(-4)),
                                 .activation = {NNE_ACTIVATION_CLAMP, 0, 12}};
    expect(&g, nne_conv2d(g.b, g.x, constant(&g, NNE_LIST(1, 1, 1, 1), FLOATS(2)), &conv),
           NNE_LIST(1, 1, 2, 2), FLOATS(0, 2, 10, 12));
}

static float gelu(float x)
{
    return x * (1 + erff(x / sqrtf(2))) / 2;
}

static float softplus(float x)
{
    return log1pf(expf(x));
}

static float softsign(float x)
{
    return x / (1 + fabsf(x));
}

static float reciprocal(float x)
{
    return 1 / x;
}

static float sign(float x)
{
    return copysignf(1, x);
}

static void test_unary(void)
{
    static const struct {
        NneOperand *(*ours)(NneBuilder *, NneOperand *);
        float (*libm)(float);
    } cases[] = {
        {nne_sin, sinf},          {nne_cos, cosf},          {nne_tan, tanf},
        {nne_erf, erff},          {nne_gelu, gelu},         {nne_round_even, nearbyintf},
        {nne_softplus, softplus}, {nne_softsign, softsign}, {nne_reciprocal, reciprocal},
        {nne_sign, sign},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Graph g = graph_of(NNE_LIST(2), FLOATS(-0.75f, 2.5f));
        expect(&g, cases[i].ours(g.b, nne_identity(g.b, g.x)), NNE_LIST(2),
               FLOATS(cases[i].libm(-0.75f), cases[i].libm(2.5f)));
    }
}

static void test_logic(void)
{
    NneOperand *(*const operators[])(NneBuilder *, NneOperand *, NneOperand *) = {
        nne_logical_and, nne_logical_or, nne_logical_xor, nne_not_equal};
    static const float expected[][4] = {{9, 9, 9, 4}, {9, 0, 4, 4}, {9, 0, 4, 9}, {9, 0, 4, 4}};
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        Graph g = graph_of(NNE_LIST(4), FLOATS(0, 0, 4, 4));
        NneOperand *other = nne_constant(g.b, NNE_UINT8, NNE_LIST(4), (guint8[]){0, 2, 0, 2}, 4);
        NneOperand *truth = operators[i](g.b, nne_cast(g.b, g.x, NNE_UINT8), other);
        expect(&g, nne_where(g.b, truth, g.x, nne_scalar(g.b, NNE_FLOAT32, 9)), NNE_LIST(4),
               expected[i], sizeof expected[i]);
    }
}

enum {
    STEPS = 3,
    BATCH = 2,
    FEATURES = 5,
    HIDDEN = 3,
    GATES = 3 * HIDDEN
};

typedef struct Gru {
    float x[STEPS][BATCH][FEATURES], h[2][BATCH][HIDDEN];
    float w[2][GATES][FEATURES], r[2][GATES][HIDDEN], bias[2][GATES], recurrent_bias[2][GATES];
} Gru;

static float affine(const float *weights, const float *values, int count, float bias)
{
    for (int i = 0; i < count; i++)
        bias += weights[i] * values[i];
    return bias;
}

static void gru_step(const Gru *p, int d, const NneGruOptions *o, const float *x, float h[HIDDEN])
{
    const int z0 = o->layout == NNE_GRU_ZRN ? 0 : HIDDEN, r0 = HIDDEN - z0, n0 = 2 * HIDDEN;
    float gate[2 * HIDDEN], seen[HIDDEN];
    for (int k = 0; k < 2 * HIDDEN; k++)
        gate[k] = 1 / (1 + expf(-affine(p->w[d][k], x, FEATURES, p->bias[d][k]) -
                                affine(p->r[d][k], h, HIDDEN, p->recurrent_bias[d][k])));
    for (int k = 0; k < HIDDEN; k++)
        seen[k] = o->reset_before ? gate[r0 + k] * h[k] : h[k];
    for (int k = 0; k < HIDDEN; k++) {
        const float past = affine(p->r[d][n0 + k], seen, HIDDEN, p->recurrent_bias[d][n0 + k]);
        const float sum = affine(p->w[d][n0 + k], x, FEATURES, p->bias[d][n0 + k]) +
                          (o->reset_before ? past : gate[r0 + k] * past);
        const float fresh =
            o->activations[1].kind == NNE_ACTIVATION_RELU ? fmaxf(sum, 0) : tanhf(sum);
        h[k] = gate[z0 + k] * h[k] + (1 - gate[z0 + k]) * fresh;
    }
}

static Gru random_gru(void)
{
    float values[sizeof(Gru) / sizeof(float)];
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = (float) g_rand_double_range(random, -1, 1);
    Gru p;
    memcpy(&p, values, sizeof p);
    return p;
}

#define ALL_OF(array) (const float *) (array), sizeof(array)

static void check_gru(NneGruOptions o, bool whole_sequence)
{
    const Gru p = random_gru();
    float h[2][BATCH][HIDDEN], all[STEPS][2][BATCH][HIDDEN];
    memcpy(h, p.h, sizeof h);
    for (int i = 0; i < STEPS * 2 * BATCH; i++) {
        const int n = i % BATCH, d = i / BATCH % 2, step = i / BATCH / 2;
        const int t = d ? STEPS - 1 - step : step;
        gru_step(&p, d, &o, p.x[t][n], h[d][n]);
        memcpy(all[t][d][n], h[d][n], sizeof h[d][n]);
    }

    Graph g = graph_of(NNE_LIST(STEPS, BATCH, FEATURES), ALL_OF(p.x));
    o.direction = NNE_DIRECTION_BOTH;
    o.bias = constant(&g, NNE_LIST(2, GATES), ALL_OF(p.bias));
    o.recurrent_bias = constant(&g, NNE_LIST(2, GATES), ALL_OF(p.recurrent_bias));
    o.initial_hidden_state = constant(&g, NNE_LIST(2, BATCH, HIDDEN), ALL_OF(p.h));
    NneOperand *sequence;
    NneOperand *last = nne_gru(g.b, g.x, constant(&g, NNE_LIST(2, GATES, FEATURES), ALL_OF(p.w)),
                               constant(&g, NNE_LIST(2, GATES, HIDDEN), ALL_OF(p.r)), STEPS, HIDDEN,
                               &o, &sequence);
    if (whole_sequence)
        expect(&g, sequence, NNE_LIST(STEPS, 2, BATCH, HIDDEN), ALL_OF(all));
    else
        expect(&g, last, NNE_LIST(2, BATCH, HIDDEN), ALL_OF(h));
}

static void test_gru(void)
{
    check_gru((NneGruOptions){0}, true);
    check_gru((NneGruOptions){.reset_before = true, .layout = NNE_GRU_RZN}, false);
    check_gru((NneGruOptions){.activations[1] = {NNE_ACTIVATION_RELU}}, false);
}

static void test_gru_cell(void)
{
    Gru p = random_gru();
    memset(p.recurrent_bias, 0, sizeof p.recurrent_bias);
    Graph g = graph_of(NNE_LIST(BATCH, FEATURES), ALL_OF(p.x[0]));
    const NneGruOptions o = {.bias = constant(&g, NNE_LIST(GATES), ALL_OF(p.bias[0]))};
    NneOperand *next =
        nne_gru_cell(g.b, g.x, constant(&g, NNE_LIST(GATES, FEATURES), ALL_OF(p.w[0])),
                     constant(&g, NNE_LIST(GATES, HIDDEN), ALL_OF(p.r[0])),
                     constant(&g, NNE_LIST(BATCH, HIDDEN), ALL_OF(p.h[0])), HIDDEN, &o);
    for (int n = 0; n < BATCH; n++)
        gru_step(&p, 0, &o, p.x[0][n], p.h[0][n]);
    expect(&g, next, NNE_LIST(BATCH, HIDDEN), ALL_OF(p.h[0]));
}

int main(int argc, char **argv)
{
    options = start_tests(&argc, &argv);
    g_test_add_func("/operators/pools", test_pools);
    g_test_add_func("/operators/resample", test_resample);
    g_test_add_func("/operators/gemm", test_gemm);
    g_test_add_func("/operators/pad", test_pad);
    g_test_add_func("/operators/prelu-and-fused-activation", test_prelu_and_fused_activation);
    g_test_add_func("/operators/unary", test_unary);
    g_test_add_func("/operators/logic", test_logic);
    g_test_add_func("/operators/gru", test_gru);
    g_test_add_func("/operators/gru-cell", test_gru_cell);
    return g_test_run();
}
