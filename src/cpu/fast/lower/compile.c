/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the schedule's tasks into jobs, one after another. */
#include <stdlib.h>

#include "cpu/fast/lower/quantized/quantized.h"
#include "cpu/fast/lower/weights.h"
#include "engine/schedule/schedule.h"

static size_t bytes_of(const NnNode *node)
{
    return nn_shape_count(&node->shape) * nn_types[node->type].size;
}

/* Comes after the jobs that prepare its operands. */
static void emit_evaluation(NnLowering *l, const NnEvaluation *evaluation)
{
    const NnAction action = {.evaluation = evaluation, .step = l->step};
    g_array_append_val(l->code->actions, action);
}

static NnEvaluation *new_evaluation(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    NnEvaluation *evaluation = nn_new_part(l, sizeof(NnEvaluation));
    evaluation->value = value;
    if (nn_type_has_arrays(node->type)) {
        l->values[value].array =
            nn_new_typed_array(l, NN_BUFFER_PLANNED, nn_wide_type(node->type), &node->shape, 0);
        evaluation->result = l->values[value].array.place;
    } else {
        l->tensor_bytes += bytes_of(node);
        l->peak_tensor_bytes = MAX(l->peak_tensor_bytes, l->tensor_bytes);
    }
    return evaluation;
}

/* The type is mostly the cause, so it is that of the first operand with no fast kernels, if any. */
static void note_reference(NnLowering *l, const NnNode *node)
{
    const int n_data = node->op == NN_OP_SCATTER ? 1 : node->n_inputs;
    NnType type = node->type;
    for (int i = 0; i < n_data && nn_type_has_arrays(type); i++) {
        const NnType operand = nn_graph_operand(l->graph, node, i)->type;
        type = nn_type_has_arrays(operand) ? type : operand;
    }
    g_string_append_printf(l->by_reference, "%s%s %s", l->by_reference->len ? ", " : "",
                           nn_node_kind(node), nn_types[type].name);
}

static void lower_to_reference(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    note_reference(l, node);
    NnEvaluation *evaluation = new_evaluation(l, value);
    for (int i = 0; i < node->n_inputs; i++) {
        const NnNode *operand = nn_graph_operand(l->graph, node, i);
        if (operand->op != NN_OP_CONSTANT && nn_type_has_arrays(operand->type)) {
            const NnArray array = nn_operand(l, node->inputs[i]);
            evaluation->operands[i] = nn_make_dense(l, &array, 0).place;
        } else if (operand->n_inputs > 0 && --l->values[node->inputs[i]].unread == 0) {
            evaluation->is_last_use[i] = true;
            l->tensor_bytes -= bytes_of(operand);
        }
    }
    emit_evaluation(l, evaluation);
}

/* For a node that takes no epilogue, and that no formula computes. */
static NnLowerFunc *find_lowering(const NnGraph *graph, const NnNode *node)
{
    static NnLowerFunc *const movers[NN_OP_COUNT] = {
        [NN_OP_VIEW] = nn_lower_view,     [NN_OP_RESHAPE] = nn_lower_reshape,
        [NN_OP_CONCAT] = nn_lower_concat, [NN_OP_PAD] = nn_lower_pad,
        [NN_OP_GATHER] = nn_lower_gather,
    };
    static NnLowerFunc *const adders[NN_OP_COUNT] = {
        [NN_OP_RESAMPLE] = nn_lower_resample,
        [NN_OP_REDUCE] = nn_lower_reduce,
        [NN_OP_SOFTMAX] = nn_lower_rows,
        [NN_OP_NORMALIZE] = nn_lower_rows,
    };
    const NnType type = nn_graph_operand(graph, node, 0)->type;
    if (!nn_type_has_arrays(type))
        return lower_to_reference;
    if (nn_is_lookup(graph, node))
        return nn_lower_lookup;
    if (node->op == NN_OP_TOP_K)
        return nn_lower_rows;
    if (node->op == NN_OP_GATHER && nn_graph_operand(graph, node, 1)->op != NN_OP_CONSTANT)
        return nn_graph_operand(graph, node, 1)->type == NN_INT32 ? nn_lower_computed_gather
                                                                  : lower_to_reference;
    if (node->op == NN_OP_REDUCE &&
        (nn_type_is_word(type) || node->rows.reduction == NN_REDUCE_MAX ||
         node->rows.reduction == NN_REDUCE_MIN))
        return nn_lower_reduce;
    if (movers[node->op])
        return movers[node->op];
    return adders[node->op] && type == NN_FLOAT32 ? adders[node->op] : lower_to_reference;
}

/* Gives how many of the elementwise `nodes` went into its epilogue. */
static int lower_anchor(NnLowering *l, NnValue anchor, const NnValue *nodes, int count)
{
    static NnLowerSumFunc *const sums[NN_OP_COUNT] = {
        [NN_OP_CONV] = nn_lower_conv,
        [NN_OP_POOL] = nn_lower_pool,
        [NN_OP_MATMUL] = nn_lower_matmul,
    };
    const NnNode *node = l->graph->nodes[anchor];
    if (l->values[anchor].absorbed)
        return 0;
    if (l->values[anchor].quantized)
        return nn_lower_quantized(l, anchor, nodes, count);
    if (!sums[node->op] || node->type != NN_FLOAT32) {
        find_lowering(l->graph, node)(l, anchor);
        return 0;
    }
    const NnChain epilogue = nn_epilogue_find(l, anchor, nodes, count);
    (l->values[anchor].attention ? nn_lower_attention : sums[node->op])(l, anchor, epilogue);
    return epilogue.length;
}

static void lower_task(NnLowering *l, const NnTask *task)
{
    NnValue *nodes = g_new(NnValue, task->nodes->len);
    int count = 0;
    for (guint i = 0; i < task->nodes->len; i++) {
        nodes[count] = g_array_index(task->nodes, NnValue, i);
        if (l->values[nodes[count]].dynamic)
            nn_lower_dynamic_range(l, l->values[nodes[count]].dynamic);
        const NnLoweredValue *lowered = &l->values[nodes[count]];
        count += nodes[count] != task->anchor && !lowered->absorbed && !lowered->addition;
    }

    int done = task->anchor == NN_NONE ? 0 : lower_anchor(l, task->anchor, nodes, count);
    while (done < count) {
        const NnChain chain = nn_chain_find(l, NN_NONE, nodes + done, count - done);
        if (chain.length)
            nn_lower_chain(l, chain);
        else
            find_lowering(l->graph, l->graph->nodes[nodes[done]])(l, nodes[done]);
        done += MAX(chain.length, 1);
    }
    if (l->values[task->result].addition)
        nn_lower_addition(l, task->result);
    g_free(nodes);
}

static void lower_input(NnLowering *l, NnValue value, NnCodeInput *input)
{
    const NnNode *node = l->graph->nodes[value];
    if (!nn_type_has_arrays(node->type))
        return;
    const NnArray source =
        nn_new_typed_array(l, NN_BUFFER_BORROWED, nn_held_type(node->type), &node->shape, 0);
    input->array = nn_new_typed_array(l, NN_BUFFER_INPUT, nn_wide_type(node->type), &node->shape,
                                      nn_choose_inner(l, value, NULL, 0));
    input->source = source.place.buffer;
    input->copy = nn_copy_job(l, &input->array, &source);
    l->values[value].array = input->array;
}

/* A result that fills its buffer in the right order is computed in the caller's tensor. */
static NnBuffer *lower_output(NnLowering *l, NnValue value)
{
    if (!nn_type_has_arrays(l->graph->nodes[value]->type))
        return NULL;
    const NnType type = nn_held_type(l->graph->nodes[value]->type);
    const NnArray array = nn_stored(l, value);
    NnBuffer *buffer = array.place.buffer;
    if (buffer->kind == NN_BUFFER_PLANNED && buffer->type == type &&
        buffer->count == nn_shape_count(&array.shape) && nn_array_is_dense(&array, 0)) {
        buffer->kind = NN_BUFFER_OUTPUT;
        return buffer;
    }
    const NnArray copy = nn_new_typed_array(l, NN_BUFFER_OUTPUT, type, &array.shape, 0);
    nn_emit_copy(l, &copy, &array);
    return copy.place.buffer;
}

/* Any copies come last, and count for the step that computed the value. */
static void lower_outputs(NnLowering *l, const NnSchedule *schedule)
{
    GArray *actions = l->code->actions;
    for (int i = 0; i < l->graph->n_outputs; i++) {
        const NnValue value = l->graph->outputs[i].value;
        const guint before = actions->len;
        l->code->outputs[i] = lower_output(l, value);
        if (actions->len > before)
            g_array_index(actions, NnAction, before).step = schedule->producer[value];
    }
}

static void describe_step(NnLowering *l, const NnSchedule *schedule, GArray *steps)
{
    NnStep step = {0};
    nn_schedule_describe(schedule, l->step, NULL, &step);
    const NnTask *task = &schedule->tasks[l->step];
    const NnLoweredValue *core = &l->values[task->anchor == NN_NONE ? task->result : task->anchor];
    if (core->quantized || core->addition || core->attention) {
        g_autofree char *kinds = step.kernel;
        step.kernel = g_strconcat(core->quantized  ? "int8: "
                                  : core->addition ? "int8 sum: "
                                                   : "attention: ",
                                  kinds, NULL);
    }
    if (l->by_reference->len) {
        g_autofree char *kinds = step.kernel;
        step.kernel = g_strdup_printf("%s (reference: %s)", kinds, l->by_reference->str);
        g_string_truncate(l->by_reference, 0);
    }
    g_array_append_val(steps, step);
}

static bool inlines(void *data, NnValue value, const NnUse *use)
{
    const NnLowering *l = data;
    return l->values[value].absorbed || (use->aligned && !l->values[value].apart &&
                                         nn_op_is_elementwise(l->graph->nodes[value]->op));
}

static void lower_graph(NnLowering *l, const NnCompileOptions *options, NnExecutable *description)
{
    const NnGraph *graph = l->graph;
    if (!options->unoptimised) {
        nn_find_quantized_layers(l);
        nn_find_dynamic_ranges(l);
        nn_find_attention(l);
        nn_find_additions(l);
    }
    const NnSchedulePolicy policy = {inlines, l, NN_MAX_OPERANDS, .unfused = options->unoptimised};
    g_autoptr(NnSchedule) schedule = nn_schedule_new(graph, &policy);
    nn_find_wishes(l);
    for (int i = 0; i < graph->n_inputs; i++)
        lower_input(l, graph->inputs[i].value, &l->code->inputs[i]);

    for (; l->step < schedule->n_tasks; l->step++) {
        if (l->error || !nn_compile_progress(options, "preparing weights", l->step,
                                             schedule->n_tasks, &l->error))
            return;
        lower_task(l, &schedule->tasks[l->step]);
        describe_step(l, schedule, description->steps);
    }
    if (!l->error)
        lower_outputs(l, schedule);
    if (!l->error)
        nn_plan_memory(l, description);
}

bool nn_code_compile(NnCode *code, const NnGraph *graph, const NnCompileOptions *options,
                     NnExecutable *description, GError **error)
{
    g_autofree NnLoweredValue *values = g_new0(NnLoweredValue, graph->n_nodes + 1);
    g_autofree int *uses = nn_graph_count_uses(graph);
    for (NnValue v = 0; v < graph->n_nodes; v++)
        values[v].uses = values[v].unread = uses[v];

    g_autoptr(GString) by_reference = g_string_new(NULL);
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(g_free);
    NnLowering l = {code,
                    graph,
                    values,
                    .is_twin = code->constants,
                    .drafts = drafts,
                    .by_reference = by_reference};
    if (!l.is_twin)
        code->constants = g_ptr_array_new_with_free_func(nn_weights_release);
    code->actions = g_array_new(false, false, sizeof(NnAction));
    code->buffers = g_ptr_array_new();
    code->parts = g_ptr_array_new_with_free_func(g_free);
    code->inputs = nn_new_part(&l, graph->n_inputs * sizeof(NnCodeInput));
    code->outputs = nn_new_part(&l, graph->n_outputs * sizeof(NnBuffer *));
    code->scratch = NN_FORMULA_SCRATCH;
    lower_graph(&l, options, description);
    if (l.error)
        g_propagate_error(error, l.error);
    return !l.error;
}
