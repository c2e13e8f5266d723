/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps values as bytes for as long as it can: they are moved and joined as bytes, and are
 * dequantised anew for each use, where the user's kernel or formula does it on the way in. */
#include "cpu/fast/lower/quantized/quantized.h"

#define MAX_NESTED_CONCATS 4

static NnDequantized *forms_of(const NnRewriter *rw)
{
    return ((NnQuantizedRewrite *) rw->data)->forms;
}

static NnTabulated *tables_of(const NnRewriter *rw)
{
    return ((NnQuantizedRewrite *) rw->data)->tables;
}

static NnValue dequantize(NnRewriter *rw, const NnDequantized *form)
{
    NnBuilder *b = rw->b;
    NnValue x = nn_cast(b, form->bytes, NN_FLOAT32);
    float zero;
    if (!nn_read_zero_point(rw->from, form, &zero) || zero != 0)
        x = nn_binary(b, NN_SUB, x, nn_reshape(b, rw->map[form->zero], &(NnShape){0}));
    return form->scale == 1 ? x : nn_binary_scalar(b, NN_MUL, x, form->scale);
}

NnValue nn_rewrite_operand(NnRewriter *rw, NnValue value)
{
    const NnDequantized *form = &forms_of(rw)[value];
    return form->bytes == NN_NONE ? rw->map[value] : dequantize(rw, form);
}

/* The form of a node that only moves a dequantised value, or pads it with zeros. */
static NnDequantized move_bytes(NnRewriter *rw, const NnNode *old)
{
    const NnDequantized none = {NN_NONE};
    if (old->op != NN_OP_VIEW && old->op != NN_OP_RESHAPE && old->op != NN_OP_PAD)
        return none;
    NnDequantized form = forms_of(rw)[old->inputs[0]];
    if (form.bytes == NN_NONE)
        return none;
    NnNode node = *old;
    if (node.op == NN_OP_PAD) {
        float fill, zero;
        if (node.pad.mode != NN_PAD_CONSTANT || !nn_read_zero_point(rw->from, &form, &zero) ||
            !nn_read_scalar(nn_graph_operand(rw->from, old, 1), &fill) || fill != 0)
            return none;
        node.inputs[1] = nn_scalar(rw->b, form.type, zero);
    }
    node.inputs[0] = form.bytes;
    node.type = form.type;
    form.bytes = nn_builder_add(rw->b, &node);
    return form;
}

typedef struct Quantizer {
    NnRounded rounded;
    NnType type;
    float scale;
} Quantizer;

/* Quantises an old value. The parts of a concat are quantised apart, and most are so already. */
static NnValue quantize(NnRewriter *rw, NnValue value, const Quantizer *q, int depth)
{
    NnBuilder *b = rw->b;
    const NnNode *node = rw->from->nodes[value];
    if (node->op == NN_OP_CONCAT && rw->uses[value] == 1 && depth < MAX_NESTED_CONCATS) {
        NnValue parts[NN_MAX_OPERANDS];
        for (int i = 0; i < node->n_inputs; i++)
            parts[i] = quantize(rw, node->inputs[i], q, depth + 1);
        return nn_concat(b, parts, node->n_inputs, node->axis);
    }

    const NnRounded *r = &q->rounded;
    const NnDequantized *form = &forms_of(rw)[value];
    const bool clamps =
        r->low > (float) nn_types[q->type].min || r->high < (float) nn_types[q->type].max;
    float zero;
    if (form->bytes != NN_NONE && form->type == q->type && form->scale == q->scale && !clamps &&
        nn_read_zero_point(rw->from, form, &zero) && zero == r->zero)
        return form->bytes;

    const NnTabulated *tabulated = &tables_of(rw)[value];
    const bool looks_up = tabulated->bytes != NN_NONE;
    NnValue x = looks_up ? tabulated->table : nn_rewrite_operand(rw, value);
    x = nn_binary_scalar(b, NN_DIV, x, q->scale);
    x = nn_binary_scalar(b, NN_ADD, nn_unary(b, NN_ROUND, x), r->zero);
    if (clamps)
        x = nn_ternary(b, NN_CLAMP, x, nn_scalar(b, NN_FLOAT32, r->low),
                       nn_scalar(b, NN_FLOAT32, r->high));
    x = nn_cast(b, x, q->type);
    return looks_up ? nn_gather(b, x, rw->map[tabulated->bytes], 0) : x;
}

/* Whether a cast to `type` would do the same to the clamp's operand. */
static bool is_saturation(const NnGraph *graph, const NnNode *node, NnType type)
{
    float low, high;
    return nn_node_is(node, NN_CLAMP) && node->type == NN_FLOAT32 &&
           nn_shape_equal(&node->shape, &nn_graph_operand(graph, node, 0)->shape) &&
           nn_read_scalar(nn_graph_operand(graph, node, 1), &low) &&
           nn_read_scalar(nn_graph_operand(graph, node, 2), &high) &&
           low <= (float) nn_types[type].min && high >= (float) nn_types[type].max;
}

/* NN_NONE to leave it as it is. */
static NnValue rewrite_cast(NnRewriter *rw, NnValue value)
{
    const NnGraph *graph = rw->from;
    const NnNode *cast = graph->nodes[value], *x = nn_graph_operand(graph, cast, 0);
    if (cast->type == NN_FLOAT32 && x->type == NN_INT32)
        return nn_rewrite_sum(rw, cast->inputs[0]);

    Quantizer q = {.type = cast->type};
    if (nn_find_rounded(graph, value, &q.rounded)) {
        const NnNode *steps = graph->nodes[q.rounded.steps];
        if (nn_node_is(steps, NN_DIV) &&
            nn_read_scalar(nn_graph_operand(graph, steps, 1), &q.scale) &&
            nn_shape_equal(&steps->shape, &nn_graph_operand(graph, steps, 0)->shape))
            return quantize(rw, steps->inputs[0], &q, 0);
    }
    if (nn_type_is_byte(cast->type) && is_saturation(graph, x, cast->type))
        return nn_cast(rw->b, rw->map[x->inputs[0]], cast->type);
    return NN_NONE;
}

static NnValue rewrite(NnRewriter *rw, NnValue value, NnNode *node)
{
    const NnNode *old = rw->from->nodes[value];
    tables_of(rw)[value] = nn_tabulate(rw, value);
    NnDequantized *form = &forms_of(rw)[value];
    *form = nn_find_dequantized(rw->from, value, forms_of(rw));
    if (form->bytes == NN_NONE)
        *form = move_bytes(rw, old);
    else if (old->op == NN_OP_CAST)
        form->bytes = rw->map[form->bytes];
    if (form->bytes != NN_NONE)
        return dequantize(rw, form);

    const NnValue cast = old->op == NN_OP_CAST ? rewrite_cast(rw, value) : NN_NONE;
    if (cast != NN_NONE)
        return cast;
    for (int i = 0; i < node->n_inputs; i++)
        node->inputs[i] = nn_rewrite_operand(rw, old->inputs[i]);
    return nn_builder_add(rw->b, node);
}

NnGraph *nn_rewrite_quantized(NnGraph *graph, GError **error)
{
    g_autofree NnDequantized *forms = g_new(NnDequantized, graph->n_nodes);
    g_autofree NnTabulated *tables = g_new(NnTabulated, graph->n_nodes);
    bool has_bytes = false;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        forms[v] = (NnDequantized){NN_NONE};
        tables[v] = (NnTabulated){NN_NONE};
        has_bytes |= nn_type_is_byte(graph->nodes[v]->type);
    }
    if (!has_bytes)
        return nn_graph_ref(graph);
    g_autoptr(GHashTable) weights = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return nn_rewrite(graph, rewrite, &(NnQuantizedRewrite){tables, forms, weights}, error);
}
