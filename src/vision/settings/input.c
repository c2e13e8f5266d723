/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a graph shows of the pixels that it expects. */
#include <math.h>

#include "vision/settings/private.h"

static bool only_moves(const NnNode *node)
{
    return node->op == NN_OP_RESHAPE || node->op == NN_OP_VIEW || node->op == NN_OP_CAST ||
           node->op == NN_OP_CONCAT || node->op == NN_OP_GATHER || node->op == NN_OP_RESAMPLE;
}

/* Whether it takes off a mean, or divides by a range, that only suits values up to 255. */
static bool scales_down(const NnNode *node, const NnNode *other)
{
    const int64_t count = nn_shape_count(&other->shape);
    if (other->op != NN_OP_CONSTANT || count < 1 || count > 3)
        return false;
    const double value = fabs(nn_tensor_real(other->constant, 0));
    if (nn_node_is(node, NN_MUL))
        return value > 1 / 300.0 && value < 1 / 40.0;
    return (nn_node_is(node, NN_DIV) || nn_node_is(node, NN_SUB) || nn_node_is(node, NN_ADD)) &&
           value > 40 && value < 300;
}

bool nn_graph_normalises(const NnGraph *graph, int input)
{
    g_autofree bool *pixels = g_new0(bool, graph->n_nodes + 1);
    pixels[graph->inputs[input].value] = true;
    bool found = false;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        for (int i = 0; i < node->n_inputs; i++) {
            if (!pixels[node->inputs[i]])
                continue;
            pixels[v] = only_moves(node);
            if (!pixels[v] &&
                !(node->n_inputs == 2 && scales_down(node, nn_graph_operand(graph, node, !i))))
                return false;
            found |= !pixels[v];
        }
    }
    return found;
}
