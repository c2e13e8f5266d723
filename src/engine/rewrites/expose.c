/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/rewrites/rewriter.h"
#include "engine/rewrites/rewrites.h"
#include "engine/schedule/schedule.h"

NnGraph *nn_graph_expose_steps(const NnGraph *original, GError **error)
{
    g_autoptr(NnGraph) wide = nn_rewrite_widen_halves(original, error);
    g_autoptr(NnGraph) graph = wide ? nn_graph_optimise(wide, error) : NULL;
    if (!graph)
        return NULL;

    /* The schedule knows no tail, so it sees what the tail takes as outputs. */
    NnRewriter head = nn_rewriter_begin(graph, NULL, NULL);
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].value != NN_NONE)
            nn_rewriter_copy_output(&head, i);
    }
    for (int i = 0; i < graph->n_tail_operands; i++)
        nn_output(head.b, graph->nodes[graph->tail_operands[i]]->name,
                  head.map[graph->tail_operands[i]]);
    g_autoptr(NnGraph) fixed = nn_rewriter_end(&head, false, error);
    if (!fixed)
        return NULL;

    g_autoptr(NnSchedule) schedule =
        nn_schedule_new(fixed, &(NnSchedulePolicy){.max_reads = NN_MAX_OPERANDS});
    NnRewriter rw = nn_rewriter_begin(fixed, NULL, NULL);
    for (int t = 0; t < schedule->n_tasks; t++) {
        g_autoptr(GArray) steps = nn_steps_new();
        NnStep *step = &g_array_index(g_array_set_size(steps, 1), NnStep, 0);
        nn_schedule_describe(schedule, t, NULL, step);
        g_autofree char *name = g_strdup_printf("%s (%s)", step->name, step->kernel);
        nn_output(rw.b, name, rw.map[schedule->tasks[t].result]);
    }
    for (int i = 0; i < fixed->n_outputs; i++)
        nn_rewriter_copy_output(&rw, i);
    return nn_rewriter_end(&rw, false, error);
}
