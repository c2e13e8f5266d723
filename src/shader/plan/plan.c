/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a graph to a plan that is ready to be written. */
#include "shader/glsl/constants.h"
#include "shader/lower/lower.h"
#include "shader/plan/stages.h"
#include "shader/products/product.h"

static void find_bytes(NnShaderPlan *plan)
{
    const NnGraph *graph = plan->graph;
    g_autofree NnDequantized *forms = nn_find_all_dequantized(graph);
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        NnShaderProduct product;
        if (nn_shader_task_product(plan, t, &product))
            plan->tasks[t].bytes = nn_shader_find_bytes(graph, forms, &product);
    }
}

static void choose_tilings(NnShaderPlan *plan)
{
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        NnShaderProduct product;
        if (!nn_shader_task_product(plan, t, &product))
            continue;
        if (!plan->caps.compute) {
            const int layers = 1 << plan->places[plan->schedule->tasks[t].result].layer_shift;
            plan->tasks[t].tiling =
                (NnShaderTiling){.pixels = layers, .slices = 1, .row = 1, .split = 1};
            continue;
        }
        g_autoptr(GArray) tilings = nn_shader_tilings(&plan->caps, &product);
        plan->tasks[t].tiling = g_array_index(tilings, NnShaderTiling, 0);
    }
}

static NnGraph *lower(const NnGraph *given, const NnShaderCaps *caps, bool unoptimised,
                      GError **error)
{
    g_autoptr(NnGraph) lowered = nn_shader_lower(given, caps, error);
    return !lowered || unoptimised ? g_steal_pointer(&lowered)
                                   : nn_shader_fold_channel_moves(lowered, error);
}

static bool lay_out(NnShaderPlan *plan, const NnCompileOptions *options, GError **error)
{
    const NnGraph *graph = plan->graph;
    if (options->unoptimised)
        plan->caps.max_merged = 1;
    plan->schedule = nn_shader_schedule(graph, &plan->caps, options->unoptimised);
    plan->tasks = g_new0(NnShaderTask, plan->schedule->n_tasks);
    plan->places = g_new0(NnShaderPlace, graph->n_nodes);
    plan->outputs = g_new0(NnShaderOutput, graph->n_outputs);
    g_autofree int *wanted = g_new(int, graph->n_nodes);
    nn_shader_choose_lanes(graph, plan->schedule, plan->places, wanted);
    nn_shader_assign_levels(plan);
    if (!nn_shader_plan_memory(plan, error) || !nn_shader_place_outputs(plan, options, error))
        return false;
    nn_shader_add_frame_storages(plan);
    if (plan->caps.dot_products)
        find_bytes(plan);
    choose_tilings(plan);
    return true;
}

NnShaderPlan *nn_shader_plan_new(const NnGraph *graph, const NnShaderCaps *caps,
                                 const NnCompileOptions *options, GError **error)
{
    NnGraph *lowered = lower(graph, caps, options->unoptimised, error);
    if (!lowered)
        return NULL;
    g_autoptr(NnShaderPlan) plan = g_new(NnShaderPlan, 1);
    *plan = (NnShaderPlan){
        .caps = *caps,
        .halves = options->precision == NN_PRECISION_FP16,
        .graph = lowered,
        .storages = g_ptr_array_new_with_free_func(g_free),
        .dispatches = g_ptr_array_new_with_free_func((GDestroyNotify) nn_shader_dispatch_free),
        .steps = nn_steps_new(),
    };
    plan->constants = nn_shader_constants_new(&plan->caps, plan->storages);
    return lay_out(plan, options, error) ? g_steal_pointer(&plan) : NULL;
}

void nn_shader_plan_free(NnShaderPlan *plan)
{
    g_array_unref(plan->steps);
    g_ptr_array_unref(plan->dispatches);
    nn_shader_constants_free(plan->constants);
    g_ptr_array_unref(plan->storages);
    g_free(plan->outputs);
    g_free(plan->places);
    for (int t = 0; t < plan->schedule->n_tasks; t++)
        nn_tensor_unref(plan->tasks[t].bytes.table);
    g_free(plan->tasks);
    nn_schedule_free(plan->schedule);
    nn_graph_unref(plan->graph);
    g_free(plan);
}
