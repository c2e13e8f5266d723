/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/graph/graph.h"

#include "engine/graph/private.h"

void nn_node_free(NnNode *node)
{
    if (node->op == NN_OP_CONSTANT)
        nn_tensor_unref(node->constant);
    g_ref_string_release(node->name);
    g_free(node);
}

NnGraph *nn_graph_ref(NnGraph *graph)
{
    return g_atomic_rc_box_acquire(graph);
}

static void clear(void *data)
{
    NnGraph *graph = data;
    for (int i = 0; i < graph->n_nodes; i++)
        nn_node_free(graph->nodes[i]);
    for (int i = 0; i < graph->n_inputs; i++) {
        g_free(graph->inputs[i].name);
        nn_tensor_unref(graph->inputs[i].bound);
    }
    for (int i = 0; i < graph->n_outputs; i++)
        g_free(graph->outputs[i].name);
    if (graph->tail)
        g_atomic_rc_box_release_full(graph->tail, graph->tail->clear);
    g_hash_table_unref(graph->input_names);
    g_hash_table_unref(graph->output_names);
    g_free(graph->nodes);
    g_free(graph->inputs);
    g_free(graph->outputs);
    g_free(graph->tail_operands);
}

void nn_graph_unref(NnGraph *graph)
{
    if (graph)
        g_atomic_rc_box_release_full(graph, clear);
}

int nn_graph_find_input(const NnGraph *graph, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(graph->input_names, name)) - 1;
}

int nn_graph_require_input(const NnGraph *graph, const char *name, GError **error)
{
    const int index = nn_graph_find_input(graph, name);
    if (index >= 0)
        return index;
    g_autoptr(GString) names = g_string_new(graph->n_inputs ? "" : "none");
    for (int i = 0; i < graph->n_inputs; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", graph->inputs[i].name);
    g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "the model has no input '%s'; it has %s", name,
                names->str);
    return -1;
}

int nn_graph_find_output(const NnGraph *graph, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(graph->output_names, name)) - 1;
}

void nn_graph_operands(const NnGraph *graph, const NnNode *node,
                       const NnNode *operands[NN_MAX_OPERANDS])
{
    for (int i = 0; i < node->n_inputs; i++)
        operands[i] = nn_graph_operand(graph, node, i);
}

double nn_graph_flops(const NnGraph *graph, NnValue value)
{
    const NnNode *operands[NN_MAX_OPERANDS];
    nn_graph_operands(graph, graph->nodes[value], operands);
    return nn_node_flops(graph->nodes[value], operands);
}

int *nn_graph_count_uses(const NnGraph *graph)
{
    int *uses = g_new0(int, graph->n_nodes + 1);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        for (int i = 0; i < graph->nodes[v]->n_inputs; i++)
            uses[graph->nodes[v]->inputs[i]]++;
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].value != NN_NONE)
            uses[graph->outputs[i].value]++;
    }
    for (int i = 0; i < graph->n_tail_operands; i++)
        uses[graph->tail_operands[i]]++;
    return uses;
}

void nn_graph_drop_dead_nodes(NnGraph *graph)
{
    g_autofree int *uses = nn_graph_count_uses(graph);
    for (int i = 0; i < graph->n_inputs; i++)
        uses[graph->inputs[i].value]++;
    for (NnValue v = graph->n_nodes - 1; v >= 0; v--) {
        for (int i = 0; !uses[v] && i < graph->nodes[v]->n_inputs; i++)
            uses[graph->nodes[v]->inputs[i]]--;
    }

    g_autofree NnValue *moved = g_new0(NnValue, graph->n_nodes + 1);
    int kept = 0;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        NnNode *node = graph->nodes[v];
        if (!uses[v]) {
            nn_node_free(node);
            continue;
        }
        for (int i = 0; i < node->n_inputs; i++)
            node->inputs[i] = moved[node->inputs[i]];
        moved[v] = kept;
        graph->nodes[kept++] = node;
    }
    graph->n_nodes = kept;

    for (int i = 0; i < graph->n_inputs; i++)
        graph->inputs[i].value = moved[graph->inputs[i].value];
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].value != NN_NONE)
            graph->outputs[i].value = moved[graph->outputs[i].value];
    }
    for (int i = 0; i < graph->n_tail_operands; i++)
        graph->tail_operands[i] = moved[graph->tail_operands[i]];
}
