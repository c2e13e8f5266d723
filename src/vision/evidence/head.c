/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/evidence/head.h"

#include <math.h>

#include "cpu/fast/fast.h"
#include "engine/rewrites/rewriter.h"

/* These keep a load within a fraction of a second. */
#define MOST_ELEMENTS (24 << 20)
#define MOST_FLOPS 3e9

#define MOST_FIXED_WEIGHTS 64

/* A head also multiplies by matrices: to count up bins, and to turn centres into corners. */
static bool is_arithmetic(const NnNode *weights)
{
    const int64_t count = nn_shape_count(&weights->shape);
    if (weights->op != NN_OP_CONSTANT || count > MOST_FIXED_WEIGHTS)
        return false;
    bool halves = true, rising = count >= 8;
    for (int64_t i = 0; i < count; i++) {
        const double weight = nn_tensor_real(weights->constant, i);
        halves &= 2 * weight == floor(2 * weight);
        rising &= !i || weight > nn_tensor_real(weights->constant, i - 1);
    }
    return halves || rising;
}

static bool is_for_each_channel(const NnShape *operand, const NnShape *shape)
{
    const int64_t count = nn_shape_count(operand);
    const int axis = operand->rank - (shape->rank == 4 ? 3 : 1);
    return count == 1 || (axis >= 0 && operand->dims[axis] == count);
}

static bool continues_layer(const NnGraph *graph, const NnNode *node)
{
    if (node->op == NN_OP_CAST || nn_node_is(node, NN_ROUND) || nn_node_is(node, NN_ROUND_TO_HALF))
        return true;
    return (nn_node_is(node, NN_ADD) || nn_node_is(node, NN_SUB) || nn_node_is(node, NN_MUL) ||
            nn_node_is(node, NN_DIV) || nn_node_is(node, NN_CLAMP)) &&
           is_for_each_channel(&nn_graph_operand(graph, node, 1)->shape, &node->shape);
}

static void mark_layers(const NnGraph *graph, uint8_t *marks)
{
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        const int first = node->n_inputs ? marks[node->inputs[0]] : 0;
        for (int i = 0; i < node->n_inputs; i++)
            marks[v] |= marks[node->inputs[i]] & NN_MARK_LEARNED;

        if (node->op == NN_OP_CONV || node->op == NN_OP_MATMUL) {
            if (!is_arithmetic(nn_graph_operand(graph, node, 1)) &&
                !is_arithmetic(nn_graph_operand(graph, node, 0)))
                marks[v] |= NN_MARK_LAYER | NN_MARK_LEARNED;
        } else if (first & NN_MARK_LAYER && continues_layer(graph, node)) {
            marks[v] |= NN_MARK_LAYER | (nn_node_is(node, NN_MUL) ? 0 : first & NN_MARK_STEPS);
            if (nn_node_is(node, NN_ROUND) &&
                nn_node_is(nn_graph_operand(graph, node, 0), NN_DIV)) {
                marks[v] |= NN_MARK_STEPS;
                marks[node->inputs[0]] |= NN_MARK_STEPS;
            }
        }
    }
}

/* Walks back from the outputs, as far as a layer or what squashes it. Gives the head's size. */
static int64_t mark_cuts(NnHead *head)
{
    const NnGraph *graph = head->graph;
    uint8_t *marks = head->marks;
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].value != NN_NONE)
            marks[graph->outputs[i].value] |= NN_MARK_NEEDED;
    }
    for (int i = 0; i < graph->n_tail_operands; i++)
        marks[graph->tail_operands[i]] |= NN_MARK_NEEDED;

    int64_t largest = 0;
    for (NnValue v = graph->n_nodes; v-- > 0;) {
        const NnNode *node = graph->nodes[v];
        if (!(marks[v] & NN_MARK_NEEDED))
            continue;
        largest = MAX(largest, nn_shape_count(&node->shape));
        const bool squashes = node->op == NN_OP_SOFTMAX || nn_node_is(node, NN_SIGMOID);
        if (squashes ? marks[v] & NN_MARK_LEARNED
                     : (marks[v] & (NN_MARK_LAYER | NN_MARK_STEPS)) == NN_MARK_LAYER) {
            marks[v] |= NN_MARK_CUT;
            g_array_prepend_val(head->cuts, v);
            head->has_sides |= nn_sides_axis(node) >= 0;
            head->has_queries |= nn_is_query_box(node);
            continue;
        }
        for (int i = 0; i < node->n_inputs; i++)
            marks[node->inputs[i]] |= NN_MARK_NEEDED;
    }
    return largest;
}

/* A two-stage detector hands whole feature maps to its tail, which is then no head. */
static bool has_second_stage(const NnGraph *graph)
{
    for (int i = 0; i < graph->n_tail_operands; i++) {
        const NnShape *shape = &graph->nodes[graph->tail_operands[i]]->shape;
        if (shape->rank == 4 && shape->dims[1] >= 64 && MIN(shape->dims[2], shape->dims[3]) > 4)
            return true;
    }
    return false;
}

static NnValue cut(NnRewriter *rw, NnValue value, NnNode *node)
{
    const NnHead *head = rw->data;
    if (!(head->marks[value] & NN_MARK_CUT))
        return nn_builder_add(rw->b, node);
    g_autofree char *name = g_strdup_printf("made up for node %d", value);
    return nn_cast(rw->b, nn_input(rw->b, name, NN_FLOAT32, &node->shape), node->type);
}

static NnPlan *compile(NnGraph *graph, int threads)
{
    g_autoptr(NnBackend) cpu = nn_cpu_backend_new(threads);
    return graph ? nn_plan_new(graph, cpu, NULL, NULL) : NULL;
}

NnHead *nn_head_new(const NnGraph *graph)
{
    g_autoptr(NnHead) head = g_new(NnHead, 1);
    *head = (NnHead){graph, g_new0(uint8_t, graph->n_nodes + 1),
                     .cuts = g_array_new(FALSE, FALSE, sizeof(NnValue))};
    mark_layers(graph, head->marks);
    if (mark_cuts(head) > MOST_ELEMENTS || has_second_stage(graph))
        return NULL;
    g_autoptr(NnGraph) rest = nn_rewrite(graph, cut, head, NULL);
    head->plan = compile(rest, 1);
    return head->plan ? g_steal_pointer(&head) : NULL;
}

void nn_head_free(NnHead *head)
{
    g_clear_pointer(&head->plan, nn_plan_free);
    g_array_unref(head->cuts);
    g_free(head->marks);
    g_free(head);
}

/* The values are for the last inputs. The others stay zeros. */
static GPtrArray *run(NnPlan *plan, NnTensor **values, int count)
{
    const NnPlanInfo *info = nn_plan_info(plan);
    const int n_inputs = info->graph->n_inputs;
    g_autofree NnFeed *feeds = g_new0(NnFeed, n_inputs + 1);
    for (int i = 0; i < count; i++)
        feeds[n_inputs - count + i].tensor = values[i];

    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);
    g_ptr_array_set_size(outputs, info->n_outputs);
    bool good =
        nn_plan_run(plan, &(NnRun){1, feeds, (NnTensor **) outputs->pdata, .blocking = true}, NULL);
    for (guint i = 0; good && i < outputs->len; i++)
        good = outputs->pdata[i] && nn_tensor_wait(outputs->pdata[i], NULL);
    return good ? g_steal_pointer(&outputs) : NULL;
}

GPtrArray *nn_head_run(NnHead *head, NnTrial trial, NnVariant variant)
{
    const int count = (int) head->cuts->len;
    const NnValue *cuts = (const NnValue *) head->cuts->data;
    int64_t n_scores = 0;
    for (int i = 0; i < count; i++) {
        const NnNode *node = head->graph->nodes[cuts[i]];
        if (!(head->marks[cuts[i]] & NN_MARK_LAYER) && nn_sides_axis(node) < 0)
            n_scores += nn_shape_count(&node->shape);
    }

    g_autofree NnTensor **values = g_new0(NnTensor *, count + 1);
    bool good = true;
    for (int i = 0; good && i < count; i++) {
        values[i] = nn_trial_values(head->graph->nodes[cuts[i]], cuts[i], trial, variant, n_scores);
        good = values[i];
    }
    GPtrArray *outputs = good ? run(head->plan, values, count) : NULL;
    nn_tensors_clear(values, count);
    return outputs;
}

GPtrArray *nn_head_run_model(const NnHead *head)
{
    double flops = 0;
    for (NnValue v = 0; v < head->graph->n_nodes; v++)
        flops += nn_graph_flops(head->graph, v);
    g_autoptr(NnPlan) plan = flops < MOST_FLOPS ? compile((NnGraph *) head->graph, 0) : NULL;
    return plan ? run(plan, NULL, 0) : NULL;
}
