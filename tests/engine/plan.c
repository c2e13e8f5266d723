/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The builder's checks, the rewrites, the planner and the plan's contract. */
#include <math.h>
#include <string.h>

#include "cpu/reference/reference.h"
#include "engine/ops/layers/quantize.h"
#include "engine/rewrites/rewrites.h"
#include "engine/schedule/memory.h"
#include "engine/schedule/schedule.h"
#include "harness.h"

static NnGraph *finish(Scene *s)
{
    g_autoptr(GError) error = NULL;
    NnGraph *graph = nn_builder_finish(s->b, &error);
    g_assert_no_error(error);
    return graph;
}

static int count_nodes(const NnGraph *graph, NnOp op)
{
    int count = 0;
    for (NnValue v = 0; v < graph->n_nodes; v++)
        count += graph->nodes[v]->op == op;
    return count;
}

static void assert_says(const GError *error, NnError code, const char *words)
{
    g_assert_error(error, NN_ERROR, (int) code);
    if (!error || !strstr(error->message, words))
        g_error("the message lacks '%s': %s", words, error ? error->message : "");
}

static NnValue bad_node(Scene *s, int which)
{
    NnBuilder *b = s->b;
    const NnValue x = float_input(s, NN_SHAPE(1, 3, 4, 4));
    switch (which) {
    case 0:
        return nn_binary(b, NN_ADD, x, float_input(s, NN_SHAPE(3)));
    case 1:
        return nn_binary(b, NN_ADD, x, nn_scalar(b, NN_INT32, 1));
    case 2:
        return nn_reshape(b, x, &NN_SHAPE(47));
    case 3:
        return nn_slice(b, x, 2, 1, 3, 2);
    case 4:
        return nn_gather(b, x, nn_scalar(b, NN_INT64, 3), 1);
    case 5:
        return random_conv(s, x, 4, 5, (NnConv){NN_WINDOW_1X1, 1});
    case 6:
        return nn_transpose(b, x, (int[]){0, 1, 1, 2});
    default:
        return nn_input(b, "x0", NN_FLOAT32, &NN_SHAPE(1));
    }
}

static void test_builder_refuses(void)
{
    static const char *const causes[] = {"do not broadcast", "one type",  "cannot be reshaped",
                                         "outside axis 2",   "index 3",   "does not fit",
                                         "each axis",        "two inputs"};
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        g_auto(Scene) s = scene_new(0, 0);
        g_autoptr(GError) error = NULL;
        output(&s, nn_unary(s.b, NN_RELU, bad_node(&s, (int) i)));
        g_assert_null(nn_builder_finish(s.b, &error));
        assert_says(error, NN_ERROR_INVALID, causes[i]);
    }
}

static void test_huge_constant_meets_a_limit(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    nn_broadcast(s.b, nn_scalar(s.b, NN_FLOAT32, 1), &NN_SHAPE(1 << 15, 1 << 15));
    assert_says(nn_builder_error(s.b), NN_ERROR_LIMIT, "GST_NN_MAX_TENSOR_BYTES");
}

static void test_folding_is_exact(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    const int64_t large = (INT64_C(1) << 60) + 1;
    const NnValue sum =
        nn_binary_scalar(s.b, NN_ADD, nn_constant_from(s.b, NN_INT64, &NN_SHAPE(1), &large), 2);
    g_assert_cmpint(nn_tensor_integer(nn_constant_of(s.b, sum), 0), ==, large + 2);

    nn_unary(s.b, NN_EXP, float_input(&s, NN_SHAPE(2)));
    output(&s, sum);
    g_autoptr(NnGraph) graph = finish(&s);
    g_assert_cmpint(graph->n_nodes, ==, 2);
}

static void test_every_half_survives(void)
{
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        const float value = nn_half_to_float(bits);
        if (!isnan(value))
            g_assert_cmphex(nn_half_from_float(value), ==, bits);
    }
    g_assert_cmpfloat(nn_half_to_float(nn_half_from_float(2049)), ==, 2048);
    g_assert_cmpfloat(nn_half_to_float(nn_half_from_float(2051)), ==, 2052);
    g_assert_true(isinf(nn_half_to_float(nn_half_from_float(65520))));
}

/* Convolution, batch norm, SiLU and a residual. */
static void test_a_layer_is_one_task(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    const NnValue x = float_input(&s, NN_SHAPE(1, 5, 4, 4));
    NnValue y = random_conv(&s, x, 5, 1, (NnConv){NN_WINDOW_1X1, 1});
    y = nn_binary(s.b, NN_MUL, y, float_constant(&s, NN_SHAPE(5, 1, 1), 1));
    y = nn_binary(s.b, NN_ADD, y, float_constant(&s, NN_SHAPE(5, 1, 1), 1));
    output(&s, nn_binary(s.b, NN_ADD, x, nn_binary(s.b, NN_MUL, y, nn_unary(s.b, NN_SIGMOID, y))));

    g_autoptr(NnGraph) graph = finish(&s);
    g_autoptr(NnGraph) optimised = nn_graph_optimise(graph, NULL);
    g_assert_cmpint(count_nodes(optimised, NN_OP_POINTWISE), ==, 3);
    g_autoptr(NnSchedule) schedule =
        nn_schedule_new(optimised, &(NnSchedulePolicy){.max_reads = NN_MAX_OPERANDS});
    g_assert_cmpint(schedule->n_tasks, ==, 1);
    g_assert_cmpint(optimised->nodes[schedule->tasks[0].anchor]->op, ==, NN_OP_CONV);
}

static void test_blocks_are_shared_but_never_at_once(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    NnLifetime lives[300];
    for (int i = 0; i < (int) G_N_ELEMENTS(lives); i++)
        lives[i] = (NnLifetime){.first = i, .last = i + pick(&s, 1, 4), .size = pick(&s, 1, 1000)};
    uint64_t total = 0;
    g_autoptr(GArray) blocks = nn_memory_plan(lives, G_N_ELEMENTS(lives));

    for (size_t i = 0; i < G_N_ELEMENTS(lives); i++) {
        g_assert_cmpuint(g_array_index(blocks, NnBlock, lives[i].block).size, >=, lives[i].size);
        for (size_t k = 0; k < i; k++)
            g_assert_true(lives[k].block != lives[i].block || lives[k].last < lives[i].first);
    }
    for (guint i = 0; i < blocks->len; i++)
        total += g_array_index(blocks, NnBlock, i).size;
    g_assert_cmpuint(total, <=, nn_memory_peak(lives, G_N_ELEMENTS(lives)) * 3 / 2);

    uint64_t starts[G_N_ELEMENTS(lives)];
    g_assert_cmpuint(nn_memory_pack(lives, G_N_ELEMENTS(lives), starts), <=, total);
    for (size_t i = 0; i < G_N_ELEMENTS(lives); i++) {
        for (size_t k = 0; k < i; k++)
            g_assert_true(lives[k].last < lives[i].first ||
                          starts[k] + lives[k].size <= starts[i] ||
                          starts[i] + lives[i].size <= starts[k]);
    }
}

static NnGraph *two_outputs(Scene *s)
{
    const NnValue x = float_input(s, NN_SHAPE(2, 3));
    nn_output(s->b, "powers", nn_unary(s->b, NN_EXP, x));
    nn_output(s->b, "negated", nn_unary(s->b, NN_NEG, x));
    return finish(s);
}

static void test_inputs_are_checked(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    g_autoptr(NnGraph) graph = two_outputs(&s);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, nn_reference_backend(), NULL, NULL);
    g_autoptr(NnTensor) integers = nn_tensor_new(NN_INT32, &NN_SHAPE(2, 3), NULL);
    g_autoptr(NnTensor) turned = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(3, 2), NULL);
    const struct {
        NnNamedTensor input;
        int count;
        const char *words;
    } calls[] = {
        {{"y", s.inputs->pdata[0]}, 1, "it has 'x0'"},
        {{"x0", integers}, 1, "must be float32 [2,3], but is int32"},
        {{"x0", turned}, 1, "but is float32 [3,2]"},
        {{NULL}, 0, "is missing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(nn_plan_run_named(plan, &calls[i].input, calls[i].count, &error));
        assert_says(error, NN_ERROR_INPUT, calls[i].words);
    }
}

static void test_chosen_outputs(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    g_autoptr(NnGraph) graph = two_outputs(&s);
    NnPlanParams params = {.outputs = (const char *[]){"negated", "x0", NULL}};
    g_autoptr(NnPlan) plan = nn_plan_new(graph, nn_reference_backend(), &params, NULL);
    g_assert_cmpint(nn_plan_info(plan)->n_steps, ==, 1);

    NnTensor *x = s.inputs->pdata[0];
    g_autoptr(GPtrArray) outputs = nn_plan_run_named(plan, &(NnNamedTensor){"x0", x}, 1, NULL);
    g_assert_cmpfloat(nn_tensor_real(outputs->pdata[0], 4), ==, -nn_tensor_real(x, 4));
    g_assert_true(nn_tensor_equal(outputs->pdata[1], x));

    g_autoptr(GError) error = NULL;
    params.outputs = (const char *[]){"other", NULL};
    g_assert_null(nn_plan_new(graph, nn_reference_backend(), &params, &error));
    assert_says(error, NN_ERROR_INPUT, "'powers', 'negated'");
}

static void test_long_names_are_cut_but_ports_are_not(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    g_autoptr(GString) name = g_string_new("x");
    for (int i = 0; i < 1000; i++)
        g_string_append(name, "é");
    const NnValue x = nn_input(s.b, name->str, NN_FLOAT32, &NN_SHAPE(2));
    nn_builder_set_name(s.b, name->str);
    nn_output(s.b, name->str, nn_unary(s.b, NN_NEG, x));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, nn_reference_backend(), NULL, NULL);

    const NnPlanInfo *info = nn_plan_info(plan);
    g_assert_cmpuint(strlen(info->steps[0].name), ==, 511);
    g_assert_cmpint(nn_graph_find_input(info->graph, name->str), ==, 0);
    g_assert_cmpint(nn_graph_find_output(info->graph, name->str), ==, 0);
}

static void test_folding_leaves_no_copies(void)
{
    g_auto(Scene) s = scene_new(1, 0);
    const NnValue weights = nn_full(s.b, NN_INT8, &NN_SHAPE(9000, 2), 100);
    const NnValue zero = nn_scalar(s.b, NN_INT8, -27), scale = nn_scalar(s.b, NN_FLOAT32, 0.5);
    const NnValue mark = nn_builder_mark(s.b);
    const NnValue real = nn_dequantize(s.b, weights, scale, zero);
    const NnDigits split = nn_matrix_digits(s.b, weights, zero);
    g_assert_cmpint(split.count, ==, 3);
    g_assert_cmpint(nn_builder_mark(s.b), ==, mark + 1 + split.count);

    double whole = 0;
    for (int i = split.count - 1; i >= 0; i--)
        whole =
            whole * (double) split.base + nn_tensor_real(nn_constant_of(s.b, split.digits[i]), 0);
    g_assert_cmpfloat(whole, ==, 127);
    g_assert_cmpfloat(nn_tensor_real(nn_constant_of(s.b, real), 0), ==, 63.5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/builder/refuses", test_builder_refuses);
    g_test_add_func("/builder/huge-constant", test_huge_constant_meets_a_limit);
    g_test_add_func("/builder/folding", test_folding_is_exact);
    g_test_add_func("/builder/no-copies", test_folding_leaves_no_copies);
    g_test_add_func("/type/halves", test_every_half_survives);
    g_test_add_func("/schedule/layer", test_a_layer_is_one_task);
    g_test_add_func("/schedule/memory", test_blocks_are_shared_but_never_at_once);
    g_test_add_func("/plan/inputs", test_inputs_are_checked);
    g_test_add_func("/plan/outputs", test_chosen_outputs);
    g_test_add_func("/plan/long-names", test_long_names_are_cut_but_ports_are_not);
    return g_test_run();
}
