/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/plan/batch.h"
#include "engine/plan/private.h"
#include "engine/rewrites/rewriter.h"
#include "engine/rewrites/rewrites.h"

static void fail_unknown_output(NnRewriter *rw, const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < rw->from->n_outputs; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", rw->from->outputs[i].name);
    nn_builder_fail(rw->b, NN_ERROR_INPUT, "the model has no output '%s'; it has %s", name,
                    names->str);
}

/* Returns whether the tail gives it. */
static bool choose_output(NnRewriter *rw, const char *name)
{
    const int output = nn_graph_find_output(rw->from, name);
    const int input = nn_graph_find_input(rw->from, name);
    if (output >= 0)
        nn_rewriter_copy_output(rw, output);
    else if (input >= 0)
        nn_output(rw->b, name, rw->map[rw->from->inputs[input].value]);
    else
        fail_unknown_output(rw, name);
    return output >= 0 && rw->from->outputs[output].value == NN_NONE;
}

static void link_state(NnRewriter *rw, const NnStateLink *link)
{
    NnBuilder *b = rw->b;
    const int output = nn_graph_find_output(rw->from, link->output);
    if (output < 0) {
        fail_unknown_output(rw, link->output);
        return;
    }
    if (rw->from->outputs[output].value == NN_NONE) {
        nn_builder_fail(b, NN_ERROR_UNSUPPORTED,
                        "output '%s' has no fixed size, so it cannot be a state", link->output);
        return;
    }
    NnValue state = rw->map[rw->from->outputs[output].value];
    nn_builder_set_name(b, link->output);
    if (nn_type_is_float(nn_type_of(b, state))) {
        const NnAxes all = NN_AXES(0, nn_shape_of(b, state)->rank);
        const NnValue broken = nn_reduce(b, nn_unary(b, NN_IS_NAN, state), NN_REDUCE_MAX, all);
        state = nn_select(b, broken, nn_scalar(b, nn_type_of(b, state), 0), state);
    }
    nn_state_output(b, link->input, state);
}

static NnGraph *choose_edges(const NnGraph *graph, const NnPlanParams *params, GError **error)
{
    NnRewriter rw = nn_rewriter_begin(graph, NULL, NULL);
    bool with_tail = !params->outputs;
    for (int i = 0; !params->outputs && i < graph->n_outputs; i++)
        nn_rewriter_copy_output(&rw, i);
    for (int i = 0; params->outputs && params->outputs[i]; i++)
        with_tail |= choose_output(&rw, params->outputs[i]);
    for (int i = 0; i < params->n_states; i++)
        link_state(&rw, &params->states[i]);
    return nn_rewriter_end(&rw, with_tail, error);
}

static NnGraph *prepare(const NnGraph *graph, const NnPlanParams *params, GError **error)
{
    g_autoptr(NnGraph) chosen = choose_edges(graph, params, error);
    g_autoptr(NnGraph) wide = chosen ? nn_rewrite_widen_halves(chosen, error) : NULL;
    if (!wide || params->compile.unoptimised)
        return g_steal_pointer(&wide);
    return nn_graph_optimise(wide, error);
}

static void add_step(NnPlan *plan, NnStep step, int first_of_stage)
{
    GArray *after = g_array_new(false, false, sizeof(int));
    for (guint i = 0; step.after && i < step.after->len; i++) {
        const int index = g_array_index(step.after, int, i) + first_of_stage;
        g_array_append_val(after, index);
    }
    /* A stage starts once the one before it has ended. */
    const int previous = first_of_stage - 1;
    if (after->len == 0 && previous >= 0)
        g_array_append_val(after, previous);

    step.after = after;
    step.name = g_strdup(step.name);
    step.kernel = g_strdup(step.kernel);
    g_array_append_val(plan->steps, step);
    plan->info.passes += !step.cpu_reason;
}

static void describe(NnPlan *plan)
{
    NnPlanInfo *info = &plan->info;
    for (guint i = 0; i < plan->stages->len; i++) {
        const NnStage *stage = &g_array_index(plan->stages, NnStage, i);
        const NnExecutable *executable = stage->executable;
        const int first = (int) plan->steps->len;
        for (guint s = 0; s < executable->steps->len; s++) {
            NnStep step = g_array_index(executable->steps, NnStep, s);
            step.backend = stage->cpu_reason ? "cpu" : stage->backend->name;
            step.cpu_reason = stage->cpu_reason;
            add_step(plan, step, first);
        }
        info->weight_bytes += executable->weight_bytes;
        info->activation_bytes += executable->activation_bytes;
        info->live_bytes += executable->live_bytes;
    }
    for (int i = 0; plan->graph->tail && plan->graph->tail->steps[i]; i++) {
        const NnStep step = {
            .name = (char *) plan->graph->tail->steps[i],
            .kernel = "tail",
            .backend = "cpu",
            .cpu_reason = "sizes depend on the data",
        };
        add_step(plan, step, (int) plan->steps->len);
    }

    info->graph = plan->graph;
    info->n_steps = (int) plan->steps->len;
    info->steps = (const NnStep *) plan->steps->data;
    for (int i = 0; i < plan->graph->n_outputs; i++)
        info->n_outputs += plan->graph->outputs[i].feeds < 0;
}

static NnPlan *new_plan(NnBackend *backend)
{
    NnPlan *plan = g_new0(NnPlan, 1);
    plan->info.backend = nn_backend_ref(backend);
    plan->steps = nn_steps_new();
    return plan;
}

static void give_cell(NnPlan *plan, NnValue value)
{
    if (!plan->cell_of[value])
        plan->cell_of[value] = plan->n_cells++;
}

static void assign_cells(NnPlan *plan)
{
    plan->cell_of = g_new0(int, plan->graph->n_nodes + 1);
    plan->n_cells = 1;
    for (int i = 0; i < plan->graph->n_inputs; i++)
        give_cell(plan, plan->graph->inputs[i].value);
    for (guint s = 0; s < plan->stages->len; s++) {
        const NnStage *stage = &g_array_index(plan->stages, NnStage, s);
        for (int i = 0; i < stage->graph->n_outputs; i++)
            give_cell(plan, stage->outputs[i]);
    }
}

/* A stage numbers its outputs in its own way. */
static NnCompileOptions options_for(const NnPlan *plan, const NnStage *stage,
                                    NnCompileOptions whole)
{
    for (int i = 0; whole.gate.rows && i < stage->graph->n_outputs; i++) {
        if (stage->outputs[i] == plan->graph->outputs[whole.gated].value) {
            whole.gated = i;
            return whole;
        }
    }
    whole.gate = (NnGate){0};
    return whole;
}

/* `original` is NULL, or the plan that this one is a twin of. */
static bool compile(NnPlan *plan, const NnPlan *original, const NnCompileOptions *options,
                    GError **error)
{
    for (guint i = 0; i < plan->stages->len; i++) {
        NnStage *stage = &g_array_index(plan->stages, NnStage, i);
        const NnExecutable *first =
            original ? g_array_index(original->stages, NnStage, i).executable : NULL;
        const NnCompileOptions own = options_for(plan, stage, *options);
        if (first && first->twin)
            stage->executable = first->twin(first, error);
        else if (options->members > 1 && !stage->cpu_reason)
            stage->executable = nn_batch_compile(stage->backend, stage->graph, &own, error);
        else
            stage->executable =
                stage->backend->funcs->compile(stage->backend, stage->graph, &own, error);
        if (!stage->executable)
            return false;
    }
    plan->info.members = MAX(options->members, 1);
    plan->twin_options = *options;
    plan->twin_options.tune = false;
    plan->twin_options.progress = NULL;
    plan->last_inputs = g_new0(NnTensor *, plan->graph->n_inputs + 1);
    assign_cells(plan);
    describe(plan);
    return true;
}

NnPlan *nn_plan_new(NnGraph *graph, NnBackend *backend, const NnPlanParams *params, GError **error)
{
    static const NnPlanParams defaults;
    params = params ? params : &defaults;

    g_autoptr(NnPlan) plan = new_plan(backend);
    plan->graph = prepare(graph, params, error);
    plan->stages = plan->graph ? nn_stages_cut(plan->graph, backend, error) : NULL;
    if (!plan->stages)
        return NULL;

    NnCompileOptions options = params->compile;
    if (plan->stages->len > 1 || plan->graph->tail)
        options.pictures = NN_IMAGE_NONE;
    return compile(plan, NULL, &options, error) ? g_steal_pointer(&plan) : NULL;
}

NnPlan *nn_plan_batch(const NnPlan *plan, NnBackend *backend, const NnCompileOptions *options,
                      GError **error)
{
    NnCompileOptions same = *options;
    same.pictures = plan->twin_options.pictures;
    same.gate = plan->twin_options.gate;
    same.gated = plan->twin_options.gated;
    g_autoptr(NnPlan) batch = new_plan(backend);
    batch->graph = nn_graph_ref(plan->graph);
    batch->stages = nn_stages_cut(plan->graph, backend, error);
    return batch->stages && compile(batch, NULL, &same, error) ? g_steal_pointer(&batch) : NULL;
}

NnPlan *nn_plan_twin(const NnPlan *plan, GError **error)
{
    g_autoptr(NnPlan) twin = new_plan(plan->info.backend);
    twin->graph = nn_graph_ref(plan->graph);
    twin->stages = nn_stages_copy(plan->stages);
    return compile(twin, plan, &plan->twin_options, error) ? g_steal_pointer(&twin) : NULL;
}

void nn_plan_free(NnPlan *plan)
{
    if (plan->last_inputs)
        nn_tensors_clear(plan->last_inputs, plan->graph->n_inputs);
    g_free(plan->last_inputs);
    g_free(plan->cell_of);
    g_clear_pointer(&plan->stages, g_array_unref);
    g_array_unref(plan->steps);
    nn_graph_unref(plan->graph);
    nn_backend_unref(plan->info.backend);
    g_free(plan);
}

const NnPlanInfo *nn_plan_info(const NnPlan *plan)
{
    return &plan->info;
}
