/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/stored/stored.h"

static void add_port(GArray *ports, const char *name, const NnNode *node)
{
    const NnPort port = {name, node->type, node->shape};
    g_array_append_val(ports, port);
}

static bool read_stored(NnOrigin *origin, NnContent *content, GError **error)
{
    g_autoptr(GBytes) bytes = nn_origin_read_all(origin, error);
    if (!bytes)
        return false;
    content->metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const NnGraph *graph = content->data = nn_graph_restore(bytes, content->metadata, error);
    if (!graph)
        return false;

    for (int i = 0; i < graph->n_inputs; i++)
        add_port(content->inputs, graph->inputs[i].name, graph->nodes[graph->inputs[i].value]);
    for (int i = 0; i < graph->n_outputs; i++)
        add_port(content->outputs, graph->outputs[i].name, graph->nodes[graph->outputs[i].value]);
    for (int i = 0; i < graph->n_nodes; i++)
        content->low_precision |= graph->nodes[i]->type == NN_FLOAT16;
    return true;
}

static NnGraph *build(void *graph, const NnModelParams *params, GError **error)
{
    return nn_stored_graph_bind(graph, params, error);
}

const NnImporter nn_stored_importer = {
    .read = read_stored,
    .build = build,
    .free = (GDestroyNotify) nn_graph_unref,
};
