/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two ends of a quantised layer, as engine/ops/layers/quantize.c writes them. */
#include "engine/graph/quantized.h"

#include <math.h>

static bool read_integer(const NnNode *node, NnType type, float *value)
{
    return nn_read_scalar(node, value) && *value == floorf(*value) &&
           *value >= (float) nn_types[type].min && *value <= (float) nn_types[type].max;
}

static bool is_zero_point(const NnGraph *graph, const NnNode *node, NnType type)
{
    float zero;
    return read_integer(node, type, &zero) ||
           (node->op == NN_OP_CAST && nn_shape_count(&node->shape) == 1 &&
            nn_graph_operand(graph, node, 0)->type == type);
}

NnDequantized nn_find_dequantized(const NnGraph *graph, NnValue value, const NnDequantized *forms)
{
    const NnDequantized none = {NN_NONE};
    const NnNode *node = graph->nodes[value];
    if (!nn_op_is_elementwise(node->op) || node->type != NN_FLOAT32)
        return none;
    const NnNode *x = nn_graph_operand(graph, node, 0);
    if (node->op == NN_OP_CAST)
        return nn_type_is_byte(x->type) ? (NnDequantized){node->inputs[0], x->type, NN_NONE, 1}
                                        : none;

    NnDequantized form = forms[node->inputs[0]];
    if (form.bytes == NN_NONE || form.scale != 1 || node->n_inputs != 2 ||
        !nn_shape_equal(&x->shape, &node->shape))
        return none;
    const NnNode *y = nn_graph_operand(graph, node, 1);
    if (nn_node_is(node, NN_SUB) && form.zero == NN_NONE && is_zero_point(graph, y, form.type)) {
        form.zero = node->inputs[1];
        return form;
    }
    const bool scales = nn_node_is(node, NN_MUL) && nn_read_scalar(y, &form.scale);
    return scales && isnormal(form.scale) && form.scale > 0 ? form : none;
}

NnDequantized *nn_find_all_dequantized(const NnGraph *graph)
{
    NnDequantized *forms = g_new0(NnDequantized, graph->n_nodes);
    for (NnValue v = 0; v < graph->n_nodes; v++)
        forms[v] = nn_find_dequantized(graph, v, forms);
    return forms;
}

bool nn_read_zero_point(const NnGraph *graph, const NnDequantized *form, float *zero)
{
    *zero = 0;
    return form->zero == NN_NONE || nn_read_scalar(graph->nodes[form->zero], zero);
}

bool nn_find_rounded(const NnGraph *graph, NnValue value, NnRounded *form)
{
    const NnNode *cast = graph->nodes[value];
    const NnType type = cast->type;
    if (cast->op != NN_OP_CAST || !nn_type_is_byte(type))
        return false;
    *form = (NnRounded){.low = (float) nn_types[type].min, .high = (float) nn_types[type].max};
    const NnNode *node = nn_graph_operand(graph, cast, 0);
    if (nn_node_is(node, NN_CLAMP)) {
        if (!read_integer(nn_graph_operand(graph, node, 1), type, &form->low) ||
            !read_integer(nn_graph_operand(graph, node, 2), type, &form->high))
            return false;
        node = nn_graph_operand(graph, node, 0);
    }
    if (nn_node_is(node, NN_ADD) &&
        read_integer(nn_graph_operand(graph, node, 1), type, &form->zero))
        node = nn_graph_operand(graph, node, 0);
    else
        form->zero = 0;
    form->steps = node->inputs[0];
    return nn_node_is(node, NN_ROUND) && node->type == NN_FLOAT32 &&
           nn_shape_equal(&node->shape, &cast->shape);
}
