/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tail, whose nodes are evaluated one at a time. */
#include "compare.h"
#include "cpu/fast/fast.h"
#include "cpu/reference/reference.h"

/* Each of a graph's nodes, from the reference's values for its operands. */
static void assert_nodes_like_reference(Scene *s, NnBackend *backend)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnGraph) graph = nn_builder_finish(s->b, &error);
    g_assert_no_error(error);
    g_autofree NnTensor **values = g_new0(NnTensor *, graph->n_nodes);
    for (int i = 0; i < graph->n_inputs; i++)
        values[graph->inputs[i].value] = nn_tensor_ref(s->inputs->pdata[i]);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        NnTensor *operands[NN_MAX_OPERANDS] = {NULL};
        for (int i = 0; i < node->n_inputs; i++)
            operands[i] = values[node->inputs[i]];
        if (!values[v])
            values[v] = nn_reference_evaluate(node, operands, NULL);
        if (node->n_inputs == 0)
            continue;
        g_autoptr(NnTensor) got = backend->funcs->evaluate(backend, node, operands, &error);
        g_assert_no_error(error);
        g_assert_cmpint(find_difference(got, values[v], 1e-4, 1e-4), ==, -1);
    }
    nn_tensors_clear(values, graph->n_nodes);
}

/* Like a detector's second stage, and large enough for each node to be compiled. */
static void test_nodes(void)
{
    g_autoptr(NnBackend) backend = nn_cpu_backend_new(3);
    g_auto(Scene) s = scene_new(1, 0);
    NnBuilder *b = s.b;
    const NnValue rows = typed_input(&s, NN_INT64, NN_SHAPE(23), -9, 9);
    NnValue x = nn_gather(b, float_input(&s, NN_SHAPE(9, 12, 9, 11)), rows, 0);
    x = random_conv(&s, x, 19, 3, (NnConv){NN_WINDOW_1X1, 1});
    x = nn_pad(b, nn_unary(b, NN_RELU, x), &(NnPad){NN_PAD_CONSTANT, {0, 0, 1, 1}}, NN_NONE);
    x = nn_pool(b, x, &(NnPool){{{2, 2}, {1, 1}, {1, 1}}, NN_REDUCE_MAX});
    x = nn_transpose(b, nn_concat(b, (NnValue[]){x, x}, 2, 1), (int[]){0, 2, 3, 1});
    x = nn_softmax(b, nn_matmul(b, x, float_constant(&s, NN_SHAPE(1, 1, 38, 21), 1)), NN_AXIS(3));
    output(&s, nn_top_k(b, x, &(NnTopK){3, 9}));
    output(&s, nn_reduce(b, nn_binary_scalar(b, NN_LESS, x, 0.5), NN_REDUCE_MIN, NN_AXIS(3)));
    output(&s, nn_cast(b, nn_cast(b, x, NN_FLOAT16), NN_UINT8));
    assert_nodes_like_reference(&s, backend);
}

static NnBackend *last_evaluator;

static bool run_tail(const NnTail *tail, NnBackend *evaluator, NnTensor *const *operands,
                     NnTensor **results, GError **error)
{
    last_evaluator = evaluator;
    results[0] = nn_tensor_ref(operands[0]);
    return true;
}

static void clear_nothing(void *data)
{
}

static NnBackend *evaluator_under(NnBackend *backend)
{
    static const NnType types[] = {NN_FLOAT32};
    static const char *const steps[] = {"copy", NULL};
    g_auto(Scene) s = scene_new(1, 0);
    NnTail *tail = g_atomic_rc_box_new0(NnTail);
    *tail = (NnTail){1, types, steps, run_tail, clear_nothing};
    nn_builder_set_tail(s.b, tail, (NnValue[]){float_input(&s, NN_SHAPE(3))}, 1);
    g_atomic_rc_box_release(tail);
    nn_tail_output(s.b, "y", 0);
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);
    g_autoptr(GPtrArray) outputs =
        nn_plan_run_named(plan, &(NnNamedTensor){"x0", s.inputs->pdata[0]}, 1, NULL);
    g_assert_nonnull(outputs);
    return last_evaluator;
}

static void test_evaluator(void)
{
    g_autoptr(NnBackend) cpu = nn_cpu_backend_new(1);
    const NnBackendFuncs funcs = {.compile = nn_reference_backend()->funcs->compile};
    NnBackend device = {.funcs = &funcs, .name = "device"};
    g_assert_true(evaluator_under(cpu) == cpu);
    g_assert_true(evaluator_under(&device) == nn_reference_backend());
    device.host = cpu;
    g_assert_true(evaluator_under(&device) == cpu);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpu/tail/nodes", test_nodes);
    g_test_add_func("/cpu/tail/evaluator", test_evaluator);
    return g_test_run();
}
