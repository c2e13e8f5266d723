/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/graph/attention.h"

static bool is_zero(const NnNode *node)
{
    float value;
    return nn_read_scalar(node, &value) && value == 0;
}

static void see_through_select(const NnGraph *graph, const NnNode *select, NnWeighing *weighing)
{
    const NnNode *condition = nn_graph_operand(graph, select, 2);
    const int last = condition->shape.rank - 1;
    if (is_zero(nn_graph_operand(graph, select, 1)) &&
        (last < 0 || condition->shape.dims[last] == 1))
        *weighing = (NnWeighing){select->inputs[0], select->inputs[2], NN_NONE};
    else if (is_zero(nn_graph_operand(graph, select, 0)) && nn_node_is(condition, NN_IS_NAN) &&
             condition->inputs[0] == select->inputs[1])
        *weighing = (NnWeighing){select->inputs[1], NN_NONE, select->inputs[2]};
}

bool nn_find_weighing(const NnGraph *graph, const NnNode *node, NnWeighing *weighing)
{
    if (node->op != NN_OP_MATMUL || node->type != NN_FLOAT32)
        return false;
    const NnNode *weights = nn_graph_operand(graph, node, 0);
    *weighing = (NnWeighing){node->inputs[0], NN_NONE, NN_NONE};
    if (nn_node_is(weights, NN_SELECT))
        see_through_select(graph, weights, weighing);

    const NnNode *softmax = graph->nodes[weighing->softmax];
    const int last = node->shape.rank - 1;
    return softmax->op == NN_OP_SOFTMAX && softmax->rows.axes == NN_AXIS(last) &&
           nn_shape_equal(&softmax->shape, &weights->shape) &&
           nn_shape_product(&softmax->shape, NN_AXES(0, last)) ==
               nn_shape_product(&node->shape, NN_AXES(0, last));
}
