/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/plan/private.h"

static bool is_inside(const NnRect *rect, int64_t width, int64_t height)
{
    return rect->x >= 0 && rect->y >= 0 && rect->width > 0 && rect->height > 0 &&
           rect->width <= width - rect->x && rect->height <= height - rect->y;
}

static bool check_frame(const NnPlan *plan, const NnGraphInput *input, const NnFeed *feed,
                        GError **error)
{
    const NnShape *shape = &plan->graph->nodes[input->value]->shape;
    if (input->image == NN_IMAGE_NONE || nn_count_pictures(shape) > 1)
        return nn_fail(error, NN_ERROR_INPUT, "input '%s' was not compiled for frames",
                       input->name);
    if (feed->frame->format.memory != NN_FRAME_HOST && !plan->info.backend->reads_textures)
        return nn_fail(error, NN_ERROR_INPUT, "the %s back end cannot read textures",
                       plan->info.backend->name);

    const int64_t *size = &shape->dims[shape->rank - (input->image == NN_IMAGE_CHW ? 2 : 3)];
    if (!is_inside(&feed->packing->source, feed->frame->width, feed->frame->height) ||
        !is_inside(&feed->packing->target, size[1], size[0]))
        return nn_fail(error, NN_ERROR_INPUT, "the region for input '%s' is empty or out of bounds",
                       input->name);
    return true;
}

static bool check_feed(const NnPlan *plan, const NnGraphInput *input, const NnFeed *feed,
                       GError **error)
{
    const NnNode *node = plan->graph->nodes[input->value];
    NnTensor *tensor = feed->tensor;
    if (!tensor)
        return !feed->frame || check_frame(plan, input, feed, error);
    if (tensor->type != node->type || !nn_shape_equal(&tensor->shape, &node->shape))
        return nn_fail(error, NN_ERROR_INPUT, "input '%s' must be %s %s, but is %s %s", input->name,
                       nn_types[node->type].name, NN_SHAPE_TEXT(&node->shape),
                       nn_types[tensor->type].name, NN_SHAPE_TEXT(&tensor->shape));
    if (!nn_tensor_wait(tensor, error))
        return false;
    if (input->bound && !nn_tensor_equal(input->bound, tensor))
        return nn_fail(error, NN_ERROR_INPUT,
                       "input '%s' decides shapes, so a new value needs a new plan", input->name);
    return true;
}

/* `cells` has those of each run in turn, and owns their tensors. */
static NnFeed *cell(const NnPlan *plan, NnFeed *cells, ptrdiff_t run, NnValue value)
{
    return &cells[run * plan->n_cells + plan->cell_of[value]];
}

static bool run_stage(const NnPlan *plan, const NnStage *stage, const NnRun *whole, NnFeed *cells,
                      double *step_ns, GError **error)
{
    const int n_in = stage->graph->n_inputs, n_out = stage->graph->n_outputs;
    g_autofree NnFeed *feeds = g_new0(NnFeed, whole->count * n_in + 1);
    g_autofree NnTensor **outputs = g_new0(NnTensor *, whole->count * n_out + 1);
    for (int r = 0; r < whole->count; r++) {
        for (int i = 0; i < n_in; i++) {
            const NnFeed feed = *cell(plan, cells, r, stage->inputs[i]);
            if (feed.tensor && !nn_tensor_wait(feed.tensor, error))
                return false;
            feeds[r * n_in + i] = feed;
        }
    }

    const bool alone = plan->stages->len == 1;
    const NnRun run = {whole->count,    feeds,   outputs,
                       whole->blocking, step_ns, whole->borrowing && alone};
    const bool ok = stage->executable->run(stage->executable, &run, error);
    for (int i = 0; i < whole->count * n_out; i++) {
        NnFeed *value = cell(plan, cells, i / n_out, stage->outputs[i % n_out]);
        if (outputs[i]) {
            nn_tensor_unref(value->tensor);
            *value = (NnFeed){.tensor = outputs[i]};
        }
    }
    return ok;
}

/* Constants and inputs are results that no stage gives. */
static NnTensor *result_of(const NnPlan *plan, NnFeed *cells, int r, NnValue value, GError **error)
{
    const NnNode *node = plan->graph->nodes[value];
    NnTensor *given = cell(plan, cells, r, value)->tensor;
    if (given)
        return nn_tensor_ref(given);
    if (node->op == NN_OP_CONSTANT)
        return nn_tensor_ref(node->constant);
    NnTensor *last = plan->last_inputs[nn_graph_find_input(plan->graph, node->name)];
    return last ? nn_tensor_ref(last) : nn_tensor_new(node->type, &node->shape, error);
}

static NnBackend *find_evaluator(const NnPlan *plan)
{
    NnBackend *backend = plan->info.backend;
    return backend->funcs->evaluate ? backend
           : backend->host          ? backend->host
                                    : plan->graph->reference;
}

static bool run_tail(const NnPlan *plan, NnFeed *cells, int r, NnTensor **results, GError **error)
{
    const NnGraph *graph = plan->graph;
    g_autofree NnTensor **operands = g_new0(NnTensor *, graph->n_tail_operands + 1);
    bool ok = true;
    for (int i = 0; ok && i < graph->n_tail_operands; i++) {
        operands[i] = result_of(plan, cells, r, graph->tail_operands[i], error);
        ok = operands[i] && nn_tensor_wait(operands[i], error);
    }
    ok = ok && graph->tail->run(graph->tail, find_evaluator(plan), operands, results, error);
    nn_tensors_clear(operands, graph->n_tail_operands);
    return ok;
}

static bool collect(NnPlan *plan, const NnRun *run, NnFeed *cells, int r, GError **error)
{
    const NnGraph *graph = plan->graph;
    for (int i = 0; i < graph->n_inputs; i++) {
        NnTensor *given = run->feeds[r * graph->n_inputs + i].tensor;
        if (given) {
            nn_tensor_unref(plan->last_inputs[i]);
            plan->last_inputs[i] = nn_tensor_ref(given);
        }
    }

    const int n_results = graph->tail ? graph->tail->n_results : 0;
    g_autofree NnTensor **results = g_new0(NnTensor *, n_results + 1);
    const int64_t start = g_get_monotonic_time();
    bool ok = !graph->tail || run_tail(plan, cells, r, results, error);
    if (graph->tail && run->step_ns)
        run->step_ns[plan->info.n_steps - 1] += 1e3 * (double) (g_get_monotonic_time() - start);

    for (int i = 0; ok && i < plan->info.n_outputs; i++) {
        const NnGraphOutput *output = &graph->outputs[i];
        NnTensor *tensor = output->value == NN_NONE
                               ? nn_tensor_ref(results[output->tail_index])
                               : result_of(plan, cells, r, output->value, error);
        run->outputs[r * plan->info.n_outputs + i] = tensor;
        ok = tensor;
    }
    nn_tensors_clear(results, n_results);
    return ok;
}

static bool run_all(NnPlan *plan, const NnRun *run, NnFeed *cells, GError **error)
{
    const NnGraph *graph = plan->graph;
    for (int i = 0; i < run->count * graph->n_inputs; i++) {
        const NnGraphInput *input = &graph->inputs[i % graph->n_inputs];
        if (!check_feed(plan, input, &run->feeds[i], error))
            return false;
        *cell(plan, cells, i / graph->n_inputs, input->value) = run->feeds[i];
        if (run->feeds[i].tensor)
            nn_tensor_ref(run->feeds[i].tensor);
    }

    double *step_ns = run->step_ns;
    for (guint i = 0; i < plan->stages->len; i++) {
        const NnStage *stage = &g_array_index(plan->stages, NnStage, i);
        if (!run_stage(plan, stage, run, cells, step_ns, error))
            return false;
        if (step_ns)
            step_ns += stage->executable->steps->len;
    }
    for (int r = 0; r < run->count; r++) {
        if (!collect(plan, run, cells, r, error))
            return false;
    }
    return true;
}

bool nn_plan_run(NnPlan *plan, const NnRun *run, GError **error)
{
    const int n_outputs = run->count * plan->info.n_outputs;
    const size_t n_cells = (size_t) run->count * plan->n_cells;
    g_autofree NnFeed *cells = g_new0(NnFeed, n_cells);
    for (int i = 0; i < n_outputs; i++)
        run->outputs[i] = NULL;

    const bool ok = run_all(plan, run, cells, error);
    if (!ok)
        nn_tensors_clear(run->outputs, n_outputs);
    for (size_t i = 0; i < n_cells; i++)
        nn_tensor_unref(cells[i].tensor);
    return ok;
}

void nn_plan_await(NnPlan *plan, int spared)
{
    NnExecutable *first =
        plan->stages->len ? g_array_index(plan->stages, NnStage, 0).executable : NULL;
    if (first && first->await)
        first->await(first, spared);
}

static bool is_optional(const NnGraph *graph, int input)
{
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].feeds == input)
            return true;
    }
    return graph->inputs[input].bound;
}

static bool feed_by_name(const NnGraph *graph, const NnNamedTensor *inputs, int count,
                         NnFeed *feeds, GError **error)
{
    for (int i = 0; i < count; i++) {
        const int index = nn_graph_require_input(graph, inputs[i].name, error);
        if (index < 0)
            return false;
        if (feeds[index].tensor)
            return nn_fail(error, NN_ERROR_INPUT, "input '%s' is given twice", inputs[i].name);
        feeds[index].tensor = inputs[i].tensor;
    }
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnNode *node = graph->nodes[graph->inputs[i].value];
        if (!feeds[i].tensor && !is_optional(graph, i))
            return nn_fail(error, NN_ERROR_INPUT, "input '%s' (%s %s) is missing",
                           graph->inputs[i].name, nn_types[node->type].name,
                           NN_SHAPE_TEXT(&node->shape));
    }
    return true;
}

GPtrArray *nn_plan_run_named(NnPlan *plan, const NnNamedTensor *inputs, int count, GError **error)
{
    return nn_plan_time_named(plan, inputs, count, NULL, error);
}

GPtrArray *nn_plan_time_named(NnPlan *plan, const NnNamedTensor *inputs, int count, double *step_ns,
                              GError **error)
{
    g_autofree NnFeed *feeds = g_new0(NnFeed, plan->graph->n_inputs + 1);
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    g_ptr_array_set_size(outputs, plan->info.n_outputs);

    const NnRun run = {.count = 1,
                       .feeds = feeds,
                       .outputs = (NnTensor **) outputs->pdata,
                       .blocking = true,
                       .step_ns = step_ns};
    bool ok =
        feed_by_name(plan->graph, inputs, count, feeds, error) && nn_plan_run(plan, &run, error);
    for (guint i = 0; ok && i < outputs->len; i++)
        ok = nn_tensor_wait(outputs->pdata[i], error);
    return ok ? g_steal_pointer(&outputs) : NULL;
}
