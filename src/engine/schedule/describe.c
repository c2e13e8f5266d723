/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tasks in words and figures, for `inspect` and the profiler. */
#include "engine/schedule/schedule.h"

#define MAX_KINDS_SHOWN 6

static double bytes_of(const NnNode *node)
{
    return (double) nn_shape_count(&node->shape) * (double) nn_types[node->type].size;
}

static void append_kind(GString *text, const NnNode *node)
{
    if (node->op == NN_OP_CONV && node->conv.groups > 1)
        g_string_append(text, node->conv.groups == node->shape.dims[1] ? "depthwise " : "grouped ");
    g_string_append(text, nn_node_kind(node));
    if (node->op == NN_OP_CONV || node->op == NN_OP_POOL) {
        const NnWindow *window = node->op == NN_OP_CONV ? &node->conv.window : &node->pool.window;
        g_string_append_printf(text, " %dx%d", window->size[0], window->size[1]);
    }
}

static void append_kinds(GString *text, const NnGraph *graph, const NnTask *task)
{
    int shown = 0;
    for (guint i = 0; i < task->nodes->len; i++) {
        const NnNode *node = graph->nodes[g_array_index(task->nodes, NnValue, i)];
        if (node->op == NN_OP_RESHAPE && task->nodes->len > 1)
            continue;
        if (shown < MAX_KINDS_SHOWN || nn_op_is_heavy(node->op)) {
            g_string_append(text, shown ? " + " : "");
            append_kind(text, node);
        } else if (shown == MAX_KINDS_SHOWN) {
            g_string_append(text, " + ...");
        }
        shown++;
    }
    if (task->output >= 0)
        g_string_append(text, shown ? " + output" : "output");
}

static void add_once(GArray *set, int member)
{
    for (guint i = 0; i < set->len; i++) {
        if (g_array_index(set, int, i) == member)
            return;
    }
    g_array_append_val(set, member);
}

void nn_schedule_describe(const NnSchedule *schedule, int index, const int *step_of, NnStep *step)
{
    const NnGraph *graph = schedule->graph;
    const NnTask *task = &schedule->tasks[index];
    const NnNode *result = graph->nodes[task->result];
    GString *kernel = g_string_new(step->kernel);
    if (step->kernel) {
        g_string_append(kernel, " | ");
        g_free(step->kernel);
    } else {
        step->name =
            g_strdup((task->anchor == NN_NONE ? result : graph->nodes[task->anchor])->name);
        step->shape = result->shape;
        step->after = g_array_new(false, false, sizeof(int));
    }
    append_kinds(kernel, graph, task);
    step->kernel = g_string_free(kernel, false);

    step->bytes += bytes_of(result);
    for (guint i = 0; i < task->nodes->len; i++)
        step->flops += nn_graph_flops(graph, g_array_index(task->nodes, NnValue, i));
    for (guint i = 0; i < task->reads->len; i++) {
        const NnValue value = g_array_index(task->reads, NnValue, i);
        const int producer = schedule->producer[value];
        step->bytes += bytes_of(graph->nodes[value]);
        if (producer >= 0)
            add_once(step->after, step_of ? step_of[producer] : producer);
    }
}
