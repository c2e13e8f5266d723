/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which values are stored as halves. They only go from one convolution or pool to the next, or to
 * matrix units, which round them anyway. So statistics, indices and the box arithmetic at the end
 * of a detector all see float32. */
#include "shader/plan/stages.h"
#include "shader/products/product.h"

/* The operator of a task's anchor, if its result may be rounded; or else NN_OP_COUNT. */
static NnOp roundable_op(const NnGraph *graph, const NnTask *task)
{
    if (task->anchor == NN_NONE || task->output >= 0)
        return NN_OP_COUNT;
    /* Rounding means a quantised model, whose values are whole numbers that must stay exact. */
    for (guint i = 0; i < task->nodes->len; i++) {
        const NnNode *node = graph->nodes[g_array_index(task->nodes, NnValue, i)];
        if (node->type != NN_FLOAT32 || nn_node_is(node, NN_ROUND))
            return NN_OP_COUNT;
    }
    return graph->nodes[task->anchor]->op;
}

static void halve_layers(NnShaderPlan *plan)
{
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        const NnTask *task = &plan->schedule->tasks[t];
        const NnOp op = roundable_op(plan->graph, task);
        if (op == NN_OP_CONV || op == NN_OP_POOL) {
            plan->places[task->result].format = NN_SHADER_HALF;
            continue;
        }
        for (guint i = 0; i < task->reads->len; i++) {
            NnShaderPlace *place = &plan->places[g_array_index(task->reads, NnValue, i)];
            place->format = place->format == NN_SHADER_HALF ? NN_SHADER_FLOAT : place->format;
        }
    }
}

/* Sets `rounds` for the matrix products whose operands go to matrix units. */
static void find_rounding_products(const NnShaderPlan *plan, bool *rounds)
{
    const NnGraph *graph = plan->graph;
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        const NnTask *task = &plan->schedule->tasks[t];
        if (roundable_op(graph, task) != NN_OP_MATMUL)
            continue;
        const NnNode *anchor = graph->nodes[task->anchor];
        rounds[task->anchor] = nn_shader_suits_matrices(graph, anchor);
        for (guint i = 0; i < task->nodes->len; i++) {
            const NnValue value = g_array_index(task->nodes, NnValue, i);
            if (value != task->anchor && graph->nodes[value]->op == NN_OP_MATMUL)
                rounds[value] = rounds[task->anchor] = true; /* attention */
        }
    }
}

/* Whether an operand may be rounded before this node as well as after it. Attention's scales are
 * mild enough; another may be what brings a value into the range of halves. */
static bool keeps_range(const NnGraph *graph, const NnNode *node)
{
    float scale;
    return node->op == NN_OP_VIEW || node->op == NN_OP_RESHAPE ||
           (nn_node_is(node, NN_MUL) && nn_read_scalar(nn_graph_operand(graph, node, 1), &scale) &&
            scale >= 1.0f / 16 && scale <= 1);
}

static void halve_operands(NnShaderPlan *plan)
{
    const NnGraph *graph = plan->graph;
    g_autofree bool *rounds = g_new0(bool, graph->n_nodes), *exact = g_new0(bool, graph->n_nodes);
    find_rounding_products(plan, rounds);
    for (int i = 0; i < graph->n_outputs; i++)
        exact[graph->outputs[i].value] = true;
    for (NnValue v = graph->n_nodes - 1; v >= 0; v--) {
        const NnNode *node = graph->nodes[v];
        for (int i = 0; i < node->n_inputs; i++)
            exact[node->inputs[i]] |= keeps_range(graph, node) ? exact[v] : !rounds[v];
    }
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        const NnTask *task = &plan->schedule->tasks[t];
        const NnOp op = roundable_op(graph, task);
        if ((op == NN_OP_MATMUL || op == NN_OP_NORMALIZE) && !exact[task->result])
            plan->places[task->result].format = NN_SHADER_HALF;
    }
}

void nn_shader_choose_formats(NnShaderPlan *plan)
{
    for (NnValue v = 0; v < plan->graph->n_nodes; v++)
        plan->places[v].format = nn_shader_format_of(plan->graph->nodes[v]->type);
    if (plan->halves && (plan->caps.compute || plan->caps.half_targets))
        halve_layers(plan);
    if (plan->halves && plan->caps.subgroup)
        halve_operands(plan);
}
