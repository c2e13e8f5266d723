/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A narrow recurrent layer's time goes with the number of its jobs. */
#include "engine/ops/layers/recurrent.h"
#include "compare.h"
#include "cpu/fast/fast.h"

#define FEATURES 5

typedef struct Case {
    const char *name;
    NnCell cell;
    bool quantized;
    int jobs; /* for each time step */
} Case;

static NnValue matrix(Scene *s, const Case *c, NnShape shape)
{
    if (!c->quantized)
        return float_constant(s, shape, 0.1);
    g_autoptr(NnTensor) bytes = random_tensor(s->rand, NN_INT8, &shape, -127, 127);
    return nn_constant(s->b, bytes);
}

static void build(Scene *s, const Case *c, int steps, int batch, int units)
{
    const int rows = (int) c->cell * units;
    const NnQuantized q = {NN_NONE, nn_scalar(s->b, NN_FLOAT32, 1e-3), NN_NONE};
    const NnQuantized matrices[] = {q, q};
    const NnActivation gate = {NN_ACTIVATION_SIGMOID}, candidate = {NN_ACTIVATION_TANH};
    const NnRecurrent layer = {
        .cell = c->cell,
        .weights = matrix(s, c, NN_SHAPE(rows, FEATURES)),
        .recurrence = matrix(s, c, NN_SHAPE(rows, units)),
        .bias = float_constant(s, NN_SHAPE(rows), 1),
        .recurrent_bias = float_constant(s, NN_SHAPE(rows), 1),
        .hidden = NN_NONE,
        .memory = NN_NONE,
        .peepholes = NN_NONE,
        .lengths = NN_NONE,
        .quantized = c->quantized ? matrices : NULL,
        .activations = {gate, candidate, candidate},
        .backward = s->round % 2,
        .reset_after = true,
    };
    const NnValue x = float_input(s, NN_SHAPE(steps, batch, FEATURES));
    const NnRecurrentResult result = nn_recurrent(s->b, x, &layer);
    output(s, result.sequence);
    output(s, result.hidden);
}

static int count_jobs(const Case *c, int steps)
{
    g_auto(Scene) s = scene_new(0, 0);
    build(&s, c, steps, 1, 32);
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnBackend) backend = nn_cpu_backend_new(1);
    NnExecutable *code = backend->funcs->compile(backend, graph, &(NnCompileOptions){0}, NULL);
    const int count = nn_cpu_count_jobs(code);
    code->free(code);
    return count;
}

static void run_case(const void *data)
{
    const Case *c = data;
    g_assert_cmpint(count_jobs(c, 64) - count_jobs(c, 32), ==, 32 * c->jobs);

    for (int round = 0; round < 12; round++) {
        g_auto(Scene) s = scene_new(g_str_hash(c->name) + round, round);
        const int steps = pick(&s, 1, 20);
        build(&s, c, steps, 1 + round % 3, pick(&s, 1, 70));
        /* A quantised state may land on the next step. */
        assert_steps_like_reference(&s, "(reference", 0, 1e-5, c->quantized ? 2e-3 : 1e-5);
    }
}

/* One row, picked from either end, by constant and by computed matrices. */
static void test_lone_row(void)
{
    for (int round = 0; round < 12; round++) {
        g_auto(Scene) s = scene_new(round, round);
        const NnShape shape = NN_SHAPE(pick(&s, 1, 40), pick(&s, 100, round % 3 ? 2000 : 300));
        const int32_t index = pick(&s, -3, 2);
        const NnValue row = nn_gather(s.b, float_input(&s, NN_SHAPE(3, shape.dims[0])),
                                      nn_constant_from(s.b, NN_INT32, &NN_SHAPE(1), &index), 0);
        const NnValue right = round % 2 ? float_input(&s, shape) : float_constant(&s, shape, 1);
        output(&s, nn_unary(s.b, NN_RELU, nn_matmul(s.b, row, right)));
        assert_steps_like_reference(&s, "matmul", 1, 1e-5, 1e-5);
    }
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        {"/cpu/recurrent/plain", NN_CELL_PLAIN, false, 2},
        {"/cpu/recurrent/gru", NN_CELL_GRU, false, 3},
        {"/cpu/recurrent/lstm", NN_CELL_LSTM, false, 4},
        {"/cpu/recurrent/quantized-lstm", NN_CELL_LSTM, true, 6},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], run_case);
    g_test_add_func("/cpu/recurrent/lone-row", test_lone_row);
    return g_test_run();
}
