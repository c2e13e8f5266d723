/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "compare.h"

#include "cpu/fast/fast.h"
#include "cpu/reference/reference.h"

/* A second run, which keeps the inputs, finds memory that the first has dirtied. It is a twin that
 * runs, which has had to find its weights where the first plan put them. */
static GPtrArray *run(NnGraph *graph, NnBackend *backend, const NnFeed *feeds, int runs)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnPlan) first = nn_plan_new(graph, backend, NULL, &error);
    g_assert_no_error(error);
    g_autoptr(NnPlan) plan = nn_plan_twin(first, &error);
    g_assert_no_error(error);
    assert_no_fallback(plan);
    g_autofree NnFeed *all = g_new0(NnFeed, runs * graph->n_inputs);
    memcpy(all, feeds, graph->n_inputs * sizeof(NnFeed));
    GPtrArray *outputs = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    g_ptr_array_set_size(outputs, runs * graph->n_outputs);
    nn_plan_run(plan, &(NnRun){runs, all, (NnTensor **) outputs->pdata}, &error);
    g_assert_no_error(error);
    return outputs;
}

static NnGraph *finish(NnBuilder *b)
{
    g_autoptr(GError) error = NULL;
    NnGraph *graph = nn_builder_finish(b, &error);
    g_assert_no_error(error);
    return graph;
}

static void compare(NnGraph *graph, const NnFeed *feeds, double relative, double absolute)
{
    g_autoptr(GPtrArray) reference = run(graph, nn_reference_backend(), feeds, 1);

    for (int i = 0;; i++) {
        g_autoptr(NnBackend) backend = nn_cpu_backend_new_variant(i % 2 ? 3 : 1, i / 2);
        if (!backend)
            return;
        g_autoptr(GPtrArray) outputs = run(graph, backend, feeds, 2);
        for (guint k = 0; k < outputs->len; k++) {
            const NnTensor *got = outputs->pdata[k],
                           *expected = reference->pdata[k % reference->len];
            const int64_t at = find_difference(got, expected, relative, absolute);
            if (at >= 0)
                g_error("%s: element %d of '%s' %s is %.9g, not %.9g", backend->renderer, (int) at,
                        graph->outputs[k % reference->len].name, NN_SHAPE_TEXT(&got->shape),
                        nn_tensor_real(got, at), nn_tensor_real(expected, at));
        }
    }
}

void assert_like_reference(NnBuilder *b, const NnFeed *feeds, double relative, double absolute)
{
    g_autoptr(NnGraph) graph = finish(b);
    compare(graph, feeds, relative, absolute);
}

void assert_steps_like_reference(Scene *s, const char *kernel, int count, double relative,
                                 double absolute)
{
    g_autoptr(NnGraph) graph = finish(s->b);
    g_autofree NnFeed *feeds = g_new0(NnFeed, graph->n_inputs);
    for (int i = 0; i < graph->n_inputs; i++)
        feeds[i].tensor = s->inputs->pdata[i];
    compare(graph, feeds, relative, absolute);

    g_autoptr(NnBackend) backend = nn_cpu_backend_new(1);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);
    const NnPlanInfo *info = nn_plan_info(plan);
    int found = 0;
    for (int i = 0; i < info->n_steps; i++)
        found += strstr(info->steps[i].kernel, kernel) != NULL;
    g_assert_cmpint(found, ==, count);
}
