/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One walk from the outputs back to the inputs. By the time it reaches a node it has seen all of
 * the node's users, and so knows whether one task can take it. */
#include "engine/schedule/schedule.h"

/* These bound a task's code, and the recursion that generates it. */
#define MAX_DEPTH 48
#define MAX_NODES 160

typedef struct Need {
    NnUse use;
    bool seen;
    bool stored; /* decided already */
    int task;
    int operand; /* of `use.consumer` */
    int depth;
} Need;

typedef struct Draft {
    NnTask task;
    int n_reads, n_nodes;
} Draft;

typedef struct Scheduler {
    const NnGraph *graph;
    const NnSchedulePolicy *policy;
    Need *needs;
    GArray *drafts; /* of Draft, last task first */
} Scheduler;

static Draft *draft_of(const Scheduler *s, int task)
{
    return &g_array_index(s->drafts, Draft, task);
}

static Need open_task(Scheduler *s, NnValue result, int output)
{
    const Draft draft = {.task = {.result = result, .anchor = NN_NONE, .output = output}};
    g_array_append_val(s->drafts, draft);
    return (Need){
        .use =
            {.aligned = output < 0, .reuse = 1, .loads = 1, .consumer = NN_NONE, .kernel = NN_NONE},
        .task = (int) s->drafts->len - 1,
    };
}

static void add_need(Scheduler *s, NnValue value, Need need)
{
    Need *old = &s->needs[value];
    if (s->graph->nodes[value]->op == NN_OP_CONSTANT)
        return;
    if (!old->seen || old->task != need.task)
        draft_of(s, need.task)->n_reads += !need.use.shared;
    if (old->seen) {
        need.use.shared |= old->use.shared || old->task != need.task ||
                           old->use.consumer != need.use.consumer || old->operand != need.operand;
        need.use.aligned &= old->use.aligned && !need.use.shared;
        need.use.reuse = MAX(need.use.reuse, old->use.reuse);
        need.use.kernel = need.use.kernel == NN_NONE ? old->use.kernel : need.use.kernel;
        need.depth = MAX(need.depth, old->depth);
    }
    need.seen = true;
    need.stored = old->stored;
    *old = need;
}

/* How often a node reads each element of an operand. */
static double reads_per_element(const NnGraph *graph, NnValue value, const NnNode *operand)
{
    const NnNode *node = graph->nodes[value];
    const double count = (double) nn_shape_count(&operand->shape);
    switch (node->op) {
    case NN_OP_CONCAT:
        return 1;
    case NN_OP_CONV:
    case NN_OP_MATMUL:
    case NN_OP_RESAMPLE:
        return nn_graph_flops(graph, value) / 2 / count;
    case NN_OP_POOL:
        return nn_graph_flops(graph, value) / count;
    case NN_OP_SOFTMAX:
    case NN_OP_NORMALIZE:
        return 3;
    case NN_OP_SCATTER:
        return (double) node->shape.dims[0];
    default:
        return MAX((double) nn_shape_count(&node->shape) / count, 1);
    }
}

static void need_operands(Scheduler *s, NnValue value, const Need *own)
{
    const NnNode *node = s->graph->nodes[value];
    for (int i = 0; i < node->n_inputs; i++) {
        const NnNode *operand = nn_graph_operand(s->graph, node, i);
        Need need = *own;
        need.depth++;
        need.use.reuse *= reads_per_element(s->graph, value, operand);
        need.use.aligned &=
            nn_op_is_elementwise(node->op) && nn_shape_equal(&operand->shape, &node->shape);
        if (!nn_op_is_elementwise(node->op)) {
            need.use.consumer = value;
            need.operand = i;
        }
        if (node->op == NN_OP_RESAMPLE)
            need.use.loads *= (double) nn_graph_operand(s->graph, node, 1)->shape.dims[1];
        if (nn_op_is_heavy(node->op))
            need.use.kernel = value;
        add_need(s, node->inputs[i], need);
    }
}

static int count_variable_operands(const NnGraph *graph, const NnNode *node)
{
    int count = 0;
    for (int i = 0; i < node->n_inputs; i++)
        count += nn_graph_operand(graph, node, i)->op != NN_OP_CONSTANT;
    return count;
}

static bool joins_consumer(Scheduler *s, NnValue value)
{
    const NnNode *node = s->graph->nodes[value];
    const NnSchedulePolicy *policy = s->policy;
    const Need *need = &s->needs[value];
    if (need->stored || policy->unfused || need->depth >= MAX_DEPTH)
        return false;

    const Draft *draft = draft_of(s, need->task);
    const int operands = count_variable_operands(s->graph, node);
    if (need->use.shared
            ? operands > 1
            : draft->n_reads - 1 + operands > policy->max_reads || draft->n_nodes >= MAX_NODES)
        return false;
    if (nn_op_is_heavy(node->op) && need->use.aligned)
        return draft->task.anchor == NN_NONE;
    if (!policy->inlines)
        return nn_op_is_elementwise(node->op) && need->use.aligned &&
               nn_op_is_elementwise(s->graph->nodes[draft->task.result]->op);
    return policy->inlines(policy->data, value, &need->use);
}

static void place(Scheduler *s, NnValue value)
{
    Need *need = &s->needs[value];
    if (!joins_consumer(s, value)) {
        *need = open_task(s, value, -1);
        need->stored = true;
    } else if (!need->use.shared) {
        draft_of(s, need->task)->n_reads--;
    }
    Draft *draft = draft_of(s, need->task);
    draft->n_nodes++;
    if (need->use.aligned && nn_op_is_heavy(s->graph->nodes[value]->op))
        draft->task.anchor = value;
    need_operands(s, value, need);
}

static void collect(const Scheduler *s, NnTask *task, int stamp, int *visited, NnValue value)
{
    const NnNode *node = s->graph->nodes[value];
    if (visited[value] == stamp)
        return;
    visited[value] = stamp;
    const bool own = value == task->result && task->output < 0;
    if (node->n_inputs == 0 || (s->needs[value].stored && !own)) {
        g_array_append_val(task->reads, value);
        return;
    }
    for (int i = 0; i < node->n_inputs; i++)
        collect(s, task, stamp, visited, node->inputs[i]);
    g_array_append_val(task->nodes, value);
}

static int compare_values(const void *a, const void *b)
{
    return *(const NnValue *) a - *(const NnValue *) b;
}

NnSchedule *nn_schedule_new(const NnGraph *graph, const NnSchedulePolicy *policy)
{
    g_autofree Need *needs = g_new0(Need, graph->n_nodes);
    g_autoptr(GArray) drafts = g_array_new(false, false, sizeof(Draft));
    Scheduler s = {graph, policy, needs, drafts};
    for (int i = graph->n_outputs - 1; i >= 0; i--) {
        const NnGraphOutput *output = &graph->outputs[i];
        /* A state is stored first, because its input must stay whole while anything reads it. */
        needs[output->value].stored |= !policy->output_tasks || output->feeds >= 0;
        if (policy->output_tasks)
            add_need(&s, output->value, open_task(&s, output->value, i));
    }
    for (NnValue v = graph->n_nodes - 1; v >= 0; v--) {
        if (graph->nodes[v]->n_inputs > 0)
            place(&s, v);
    }

    NnSchedule *schedule = g_new0(NnSchedule, 1);
    *schedule = (NnSchedule){graph, (int) drafts->len, g_new0(NnTask, drafts->len + 1),
                             g_new(int, graph->n_nodes)};
    for (NnValue v = 0; v < graph->n_nodes; v++)
        schedule->producer[v] = -1;

    g_autofree int *visited = g_new0(int, graph->n_nodes);
    for (int t = 0; t < schedule->n_tasks; t++) {
        NnTask *task = &schedule->tasks[t];
        *task = draft_of(&s, schedule->n_tasks - 1 - t)->task;
        task->nodes = g_array_new(false, false, sizeof(NnValue));
        task->reads = g_array_new(false, false, sizeof(NnValue));
        collect(&s, task, t + 1, visited, task->result);
        g_array_sort(task->nodes, compare_values);
        if (task->output < 0)
            schedule->producer[task->result] = t;
    }
    return schedule;
}

void nn_schedule_free(NnSchedule *schedule)
{
    for (int t = 0; t < schedule->n_tasks; t++) {
        g_array_unref(schedule->tasks[t].nodes);
        g_array_unref(schedule->tasks[t].reads);
    }
    g_free(schedule->tasks);
    g_free(schedule->producer);
    g_free(schedule);
}
