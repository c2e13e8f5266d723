/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/rewrites/rewriter.h"
#include "import/stored/stored.h"

static bool bind_input(NnGraph *graph, const NnBinding *binding, GError **error)
{
    const int index = nn_graph_require_input(graph, binding->name, error);
    if (index < 0)
        return false;

    NnGraphInput *input = &graph->inputs[index];
    const NnNode *node = graph->nodes[input->value];
    const NnType type = binding->value ? binding->value->type : node->type;
    const NnShape *shape = binding->value ? &binding->value->shape : binding->shape;
    if (shape && (type != node->type || !nn_shape_equal(shape, &node->shape)))
        return nn_fail(error, NN_ERROR_INPUT, "input '%s' must be %s %s, but is %s %s", input->name,
                       nn_types[node->type].name, NN_SHAPE_TEXT(&node->shape), nn_types[type].name,
                       NN_SHAPE_TEXT(shape));
    input->image = binding->image;
    input->bound = binding->fixed ? binding->value : NULL;
    return true;
}

NnGraph *nn_stored_graph_bind(const NnGraph *graph, const NnModelParams *params, GError **error)
{
    g_autofree NnGraphInput *inputs = g_memdup2(graph->inputs, graph->n_inputs * sizeof *inputs);
    NnGraph bound = *graph;
    bound.inputs = inputs;
    bound.reference = params->reference;
    for (int i = 0; i < params->n_bindings; i++) {
        if (!bind_input(&bound, &params->bindings[i], error))
            return NULL;
    }
    /* Every output stays: they cost nothing here, and the plan drops those that are not wanted. */
    return nn_rewrite(&bound, NULL, NULL, error);
}
