/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/rewrites/rewriter.h"

NnRewriter nn_rewriter_begin(const NnGraph *graph, NnRewriteFunc rule, void *data)
{
    NnRewriter rw = {
        .from = graph,
        .b = nn_builder_new(graph->reference),
        .map = g_new0(NnValue, graph->n_nodes + 1),
        .uses = nn_graph_count_uses(graph),
        .data = data,
    };
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnGraphInput *input = &graph->inputs[i];
        const NnNode *node = graph->nodes[input->value];
        rw.map[input->value] = input->bound ? nn_bound_input(rw.b, input->name, input->bound)
                                            : nn_image_input(rw.b, input->name, node->type,
                                                             &node->shape, input->image);
    }
    for (NnValue v = 0; v < graph->n_nodes && !nn_builder_error(rw.b); v++) {
        NnNode node = *graph->nodes[v];
        if (node.op == NN_OP_INPUT)
            continue;
        for (int i = 0; i < node.n_inputs; i++)
            node.inputs[i] = rw.map[node.inputs[i]];
        nn_builder_set_name(rw.b, node.name);
        rw.map[v] = rule ? rule(&rw, v, &node) : nn_builder_add(rw.b, &node);
    }
    return rw;
}

void nn_rewriter_copy_output(NnRewriter *rw, int index)
{
    const NnGraphOutput *output = &rw->from->outputs[index];
    if (output->value == NN_NONE) {
        nn_tail_output(rw->b, output->name, output->tail_index);
        return;
    }
    /* A pass may compute in another type, but the graph's edges keep theirs. */
    const NnValue value =
        nn_cast(rw->b, rw->map[output->value], rw->from->nodes[output->value]->type);
    if (output->feeds >= 0)
        nn_state_output(rw->b, rw->from->inputs[output->feeds].name, value);
    else
        nn_output(rw->b, output->name, value);
}

NnGraph *nn_rewriter_end(NnRewriter *rw, bool with_tail, GError **error)
{
    const NnGraph *from = rw->from;
    if (with_tail && from->tail) {
        g_autofree NnValue *operands = g_new(NnValue, from->n_tail_operands);
        for (int i = 0; i < from->n_tail_operands; i++) {
            const NnValue old = from->tail_operands[i];
            operands[i] = nn_cast(rw->b, rw->map[old], from->nodes[old]->type);
        }
        nn_builder_set_tail(rw->b, from->tail, operands, from->n_tail_operands);
    }
    NnGraph *graph = nn_builder_finish(rw->b, error);
    nn_builder_free(rw->b);
    g_free(rw->map);
    g_free(rw->uses);
    return graph;
}

NnGraph *nn_rewrite(const NnGraph *graph, NnRewriteFunc rule, void *data, GError **error)
{
    NnRewriter rw = nn_rewriter_begin(graph, rule, data);
    for (int i = 0; i < graph->n_outputs; i++)
        nn_rewriter_copy_output(&rw, i);
    return nn_rewriter_end(&rw, true, error);
}
