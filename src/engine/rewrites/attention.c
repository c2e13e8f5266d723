/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutional models write attention as values times a transposed softmax. Back ends fuse
 * the other order, whose result is the transpose. */
#include "engine/rewrites/rewriter.h"
#include "engine/rewrites/rewrites.h"

static int swapped(int axis, int rank)
{
    return axis < rank - 2 ? axis : 2 * rank - 3 - axis;
}

static bool weighs_by_columns(const NnGraph *graph, const NnNode *node)
{
    if (node->op != NN_OP_MATMUL || nn_graph_operand(graph, node, 1)->op != NN_OP_VIEW)
        return false;
    const NnNode *view = nn_graph_operand(graph, node, 1),
                 *softmax = nn_graph_operand(graph, view, 0);
    const int rank = node->shape.rank;
    bool fits = softmax->op == NN_OP_SOFTMAX && softmax->shape.rank == rank &&
                softmax->rows.axes == NN_AXIS(rank - 1);
    for (int k = 0; fits && k < rank; k++)
        fits = view->shape.dims[k] == softmax->shape.dims[swapped(k, rank)] &&
               (view->shape.dims[k] == 1 ||
                (view->view.axis[k] == swapped(k, rank) && view->view.step[k] == 1));
    return fits;
}

static NnValue turn(NnRewriter *rw, NnValue value, NnNode *node)
{
    const NnNode *old = rw->from->nodes[value];
    if (!weighs_by_columns(rw->from, old))
        return nn_builder_add(rw->b, node);
    int order[NN_MAX_RANK];
    for (int k = 0; k < old->shape.rank; k++)
        order[k] = swapped(k, old->shape.rank);
    const NnValue softmax = rw->map[nn_graph_operand(rw->from, old, 1)->inputs[0]];
    const NnValue values = nn_transpose(rw->b, node->inputs[0], order);
    return nn_transpose(rw->b, nn_matmul(rw->b, softmax, values), order);
}

NnGraph *nn_rewrite_turn_attention(NnGraph *graph, GError **error)
{
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        if (weighs_by_columns(graph, graph->nodes[v]))
            return nn_rewrite(graph, turn, NULL, error);
    }
    return nn_graph_ref(graph);
}
