/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which axis of each tensor runs along the lanes. Any choice is right; a good one lets producers
 * and users both move whole texels. */
#include "shader/kernels/value.h"
#include "shader/plan/stages.h"

static int if_long(const NnNode *node, int axis)
{
    return axis >= 0 && node->shape.dims[axis] > 1 ? axis : -1;
}

static int default_lanes(const NnShape *shape)
{
    int best = shape->rank - 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        if (shape->dims[best] < 4 && shape->dims[i] > shape->dims[best])
            best = i;
    }
    return best;
}

/* The axis that a kernel insists on, or -1. */
static int kernel_lanes(const NnNode *node)
{
    if (node->op == NN_OP_CONV || node->op == NN_OP_POOL)
        return 1;
    return node->op == NN_OP_MATMUL || node->op == NN_OP_SCATTER ? node->shape.rank - 1 : -1;
}

static void find_wanted(const NnGraph *graph, int *wanted)
{
    for (NnValue v = 0; v < graph->n_nodes; v++)
        wanted[v] = -1;
    for (NnValue v = graph->n_nodes - 1; v >= 0; v--) {
        const NnNode *node = graph->nodes[v];
        for (int i = 0; i < node->n_inputs; i++) {
            int axis = wanted[v];
            /* Weights are read along either axis. */
            if (kernel_lanes(node) >= 0)
                axis = i == 0 ? kernel_lanes(node) : -1;
            else if (nn_op_is_light(node->op))
                axis = nn_shader_operand_lanes(graph, node, i, if_long(node, axis));
            if (if_long(nn_graph_operand(graph, node, i), axis) >= 0)
                wanted[node->inputs[i]] = axis;
        }
    }
}

/* The axis of a light node that continues an operand's lanes, or -1. */
static int inherited_lanes(const NnGraph *graph, const NnNode *node, const NnShaderPlace *places)
{
    int best = -1;
    int64_t best_count = 0;
    for (int i = 0; i < node->n_inputs; i++) {
        const NnNode *operand = nn_graph_operand(graph, node, i);
        const int lanes = if_long(operand, places[node->inputs[i]].lanes);
        const int64_t count = nn_shape_count(&operand->shape);
        for (int axis = 0; lanes >= 0 && count > best_count && axis < node->shape.rank; axis++) {
            if (if_long(node, axis) >= 0 &&
                nn_shader_operand_lanes(graph, node, i, axis) == lanes) {
                best = axis;
                best_count = count;
            }
        }
    }
    return best;
}

static int first_of(int a, int b, const NnShape *shape)
{
    return a >= 0 ? a : b >= 0 ? b : default_lanes(shape);
}

void nn_shader_choose_lanes(const NnGraph *graph, const NnSchedule *schedule, NnShaderPlace *places,
                            int *wanted)
{
    find_wanted(graph, wanted);
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnGraphInput *input = &graph->inputs[i];
        if (input->image != NN_IMAGE_NONE)
            wanted[input->value] =
                graph->nodes[input->value]->shape.rank - (input->image == NN_IMAGE_CHW ? 3 : 1);
    }

    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        const NnTask *task =
            schedule && schedule->producer[v] >= 0 ? &schedule->tasks[schedule->producer[v]] : NULL;
        int lanes = kernel_lanes(node);
        if (lanes < 0 && nn_op_is_heavy(node->op)) {
            const NnNode *operand = nn_graph_operand(graph, node, 0);
            lanes = first_of(if_long(operand, places[node->inputs[0]].lanes), wanted[v],
                             &operand->shape);
        } else if (task && task->anchor != NN_NONE && task->anchor != v) {
            lanes = places[task->anchor].lanes;
        } else if (lanes < 0) {
            lanes = inherited_lanes(graph, node, places);
            if (task || node->op == NN_OP_INPUT)
                lanes = first_of(wanted[v], lanes, &node->shape);
        }
        places[v].lanes = lanes;
    }
}
