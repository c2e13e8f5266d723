/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plans that share their weights, and run at once. */
#include <malloc.h>

#include "cpu/fast/fast.h"
#include "cpu/reference/reference.h"
#include "harness.h"

#define CALLERS 3

static NnPlan *new_plan(Scene *s, NnBackend *backend, const NnPlanParams *params)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnGraph) graph = nn_builder_finish(s->b, &error);
    g_assert_no_error(error);
    NnPlan *plan = nn_plan_new(graph, backend, params, &error);
    g_assert_no_error(error);
    return plan;
}

static NnPlan *new_twin(const NnPlan *plan)
{
    g_autoptr(GError) error = NULL;
    NnPlan *twin = nn_plan_twin(plan, &error);
    g_assert_no_error(error);
    return twin;
}

/* Inputs that the scene has no tensor for are left out. */
static GPtrArray *run(NnPlan *plan, const Scene *s)
{
    g_autoptr(GError) error = NULL;
    g_autofree NnNamedTensor *inputs = g_new(NnNamedTensor, s->inputs->len + 1);
    for (guint i = 0; i < s->inputs->len; i++)
        inputs[i] = (NnNamedTensor){nn_plan_info(plan)->graph->inputs[i].name, s->inputs->pdata[i]};
    GPtrArray *outputs = nn_plan_run_named(plan, inputs, (int) s->inputs->len, &error);
    g_assert_no_error(error);
    return outputs;
}

static void assert_gives(NnPlan *plan, const Scene *s, const GPtrArray *expected)
{
    g_autoptr(GPtrArray) got = run(plan, s);
    for (guint i = 0; i < expected->len; i++)
        g_assert_true(nn_tensor_equal(got->pdata[i], expected->pdata[i]));
}

typedef struct Trial {
    const Scene *scene;
    const NnPlan *plan;
    const GPtrArray *expected;
} Trial;

static void *try_a_twin(void *data)
{
    const Trial *trial = data;
    g_autoptr(NnPlan) twin = new_twin(trial->plan);
    assert_gives(twin, trial->scene, trial->expected);
    return g_steal_pointer(&twin);
}

/* Twins are made and run while the plan runs, and then outlive it. */
static void assert_twins_agree(Scene *s, NnBackend *backend)
{
    const NnPlanParams params = {.compile.unoptimised = s->round % 3 == 2};
    g_autoptr(NnPlan) plan = new_plan(s, backend, &params);
    g_autoptr(GPtrArray) expected = run(plan, s);
    Trial trial = {s, plan, expected};
    GThread *callers[CALLERS];
    NnPlan *twins[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        callers[i] = g_thread_new("caller", try_a_twin, &trial);
    assert_gives(plan, s, expected);
    for (int i = 0; i < CALLERS; i++)
        twins[i] = g_thread_join(callers[i]);

    g_clear_pointer(&plan, nn_plan_free);
    g_autoptr(NnPlan) last = new_twin(twins[0]);
    for (int i = 0; i < CALLERS; i++)
        nn_plan_free(twins[i]);
    assert_gives(last, s, expected);
}

static void test_every_kind_of_scene(void)
{
    g_autoptr(NnBackend) backend = nn_cpu_backend_new(2);
    for (const SceneKind *kind = scene_kinds; kind->name; kind++) {
        for (int round = 0; round < MIN(kind->rounds, 6); round++) {
            g_auto(Scene) s = scene_new(g_str_hash(kind->name) + round, round);
            kind->build(&s);
            assert_twins_agree(&s, backend);
        }
    }
}

static void assert_counts(NnPlan *plan, const Scene *s, double runs)
{
    g_autoptr(GPtrArray) outputs = run(plan, s);
    g_assert_cmpfloat(nn_tensor_real(outputs->pdata[0], 0), ==, runs);
}

static void assert_own_states(NnBackend *backend)
{
    g_auto(Scene) s = scene_new(0, 0);
    const NnValue count = nn_input(s.b, "count", NN_FLOAT32, &NN_SHAPE(1));
    nn_output(s.b, "next", nn_binary_scalar(s.b, NN_ADD, count, 1));
    const NnPlanParams params = {.states = &(NnStateLink){"next", "count"}, .n_states = 1};
    g_autoptr(NnPlan) plan = new_plan(&s, backend, &params);
    assert_counts(plan, &s, 1);
    assert_counts(plan, &s, 2);
    g_autoptr(NnPlan) twin = new_twin(plan);
    assert_counts(twin, &s, 1);
    assert_counts(plan, &s, 3);
    assert_counts(twin, &s, 2);
}

static void test_states_are_their_own(void)
{
    g_autoptr(NnBackend) backend = nn_cpu_backend_new(1);
    assert_own_states(backend);
    assert_own_states(nn_reference_backend());
}

static size_t allocated(void)
{
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* One layer has its weights transformed, and the other only packed. */
static void test_weights_are_shared(void)
{
    g_autoptr(NnBackend) backend = nn_cpu_backend_new(1);
    g_auto(Scene) s = scene_new(0, 0);
    const NnConv conv = {NN_WINDOW_1X1, 1};
    const NnValue x = random_conv(&s, float_input(&s, NN_SHAPE(1, 256, 10, 10)), 256, 3, conv);
    output(&s, random_conv(&s, x, 64, 8, conv));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);

    const size_t before = allocated();
    g_autoptr(NnBackend) wider = nn_cpu_backend_new(2);
    g_autoptr(NnPlan) twin = new_twin(plan), stranger = nn_plan_new(graph, wider, NULL, NULL);
    g_assert_cmpuint(allocated(), <, before + nn_plan_info(plan)->weight_bytes / 4);
    g_autoptr(GPtrArray) expected = run(plan, &s);
    g_clear_pointer(&plan, nn_plan_free);
    assert_gives(twin, &s, expected);
    assert_gives(stranger, &s, expected);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpu/twins/every-kind-of-scene", test_every_kind_of_scene);
    g_test_add_func("/cpu/twins/states-are-their-own", test_states_are_their_own);
    g_test_add_func("/cpu/twins/weights-are-shared", test_weights_are_shared);
    return g_test_run();
}
