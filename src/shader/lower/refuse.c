/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shaders have 32-bit integers. A 64-bit value stays on the GPU if interval arithmetic shows that
 * it fits, which is so for the indices that make up nearly all of them. */
#include <math.h>

#include "shader/lower/lower.h"

/* Scatter and top-k compare all pairs. */
#define MAX_SCATTER_UPDATES 16384
#define MAX_SCATTER_PAIRS 0x1p32
#define MAX_TOP_K_PAIRS 0x1p27

typedef struct Range {
    double low, high;
} Range;

static const Range unknown = {-INFINITY, INFINITY};

static Range hull(Range a, Range b)
{
    return (Range){MIN(a.low, b.low), MAX(a.high, b.high)};
}

static Range around_zero(Range a)
{
    const double reach = MAX(-a.low, a.high);
    return (Range){a.low < 0 ? -reach : 0, reach};
}

static Range product(Range a, Range b)
{
    const double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    Range range = {INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++)
        range = hull(range, (Range){corners[i], corners[i]});
    return range;
}

static Range pointwise_range(NnPointwise op, Range a, Range b, Range c)
{
    switch (op) {
    case NN_ADD:
        return (Range){a.low + b.low, a.high + b.high};
    case NN_SUB:
        return (Range){a.low - b.high, a.high - b.low};
    case NN_NEG:
        return (Range){-a.high, -a.low};
    case NN_MUL:
        return product(a, b);
    case NN_SIGN:
        return (Range){-1, 1};
    case NN_ABS:
    case NN_RELU:
    case NN_FMOD:
        return around_zero(a);
    case NN_DIV:
        return around_zero(hull(a, (Range){MIN(b.low, 0) < 0 ? -1 : 0, 0}));
    case NN_MOD:
        return around_zero(b.low > 0 ? b : hull(a, b));
    case NN_MIN:
    case NN_MAX:
    case NN_SELECT:
        return hull(a, b);
    case NN_CLAMP:
        return hull(a, hull(b, c));
    default:
        return unknown;
    }
}

static Range node_range(const NnGraph *graph, const NnNode *node, const Range *ranges)
{
    Range in[NN_MAX_OPERANDS] = {{0}}, all = {INFINITY, -INFINITY};
    for (int i = 0; i < node->n_inputs; i++) {
        in[i] = ranges[node->inputs[i]];
        all = hull(all, in[i]);
    }
    const NnShape *operand = node->n_inputs ? &nn_graph_operand(graph, node, 0)->shape : NULL;

    switch (node->op) {
    case NN_OP_CONSTANT:
        for (int64_t i = 0, count = nn_tensor_count(node->constant); i < count; i++)
            all = hull(
                all, (Range){nn_tensor_real(node->constant, i), nn_tensor_real(node->constant, i)});
        return all;
    case NN_OP_POINTWISE:
        return pointwise_range(node->pointwise, in[0], in[1], in[2]);
    case NN_OP_CAST:
    case NN_OP_RESHAPE:
    case NN_OP_VIEW:
    case NN_OP_GATHER:
        return in[0];
    case NN_OP_PAD:
    case NN_OP_CONCAT:
        return all;
    case NN_OP_SCATTER:
        return node->scatter >= NN_REDUCE_MAX ? hull(in[0], in[2]) : unknown;
    case NN_OP_TOP_K:
        return operand ? (Range){0, (double) operand->dims[node->top_k.axis]} : unknown;
    case NN_OP_REDUCE:
        if (operand && node->rows.reduction == NN_REDUCE_SUM)
            return product(in[0], (Range){0, (double) nn_shape_product(operand, node->rows.axes)});
        return node->rows.reduction == NN_REDUCE_PRODUCT ? unknown : in[0];
    default:
        return unknown;
    }
}

static bool is_wide(const NnNode *node, Range range)
{
    return (node->type == NN_INT64 || node->type == NN_UINT64) &&
           (range.low < INT32_MIN || range.high > INT32_MAX);
}

/* An index that needs more than 32 bits is out of range anyway. */
static bool needs_only_low_bits(const NnNode *node, int operand)
{
    if (node->op == NN_OP_CAST)
        return !nn_type_is_float(node->type) && node->type != NN_BOOL &&
               nn_types[node->type].size <= 4;
    return operand == 1 && (node->op == NN_OP_GATHER || node->op == NN_OP_SCATTER);
}

static const char *too_many_pairs(const NnGraph *graph, const NnNode *node)
{
    const NnShape *x = &nn_graph_operand(graph, node, 0)->shape;
    if (node->op == NN_OP_TOP_K && node->top_k.k > 1 &&
        (double) nn_shape_count(x) *
                (double) nn_shader_top_k_chunk(x->dims[node->top_k.axis], node->top_k.k) >
            MAX_TOP_K_PAIRS)
        return "too many elements to sort in a shader";
    if (node->op != NN_OP_SCATTER)
        return NULL;

    const NnNode *indices = nn_graph_operand(graph, node, 1);
    const bool is_gather = indices->op == NN_OP_CONSTANT && node->scatter == NN_REDUCE_REPLACE;
    const int64_t updates = indices->shape.dims[0];
    if (!is_gather && (updates > MAX_SCATTER_UPDATES ||
                       (double) updates * (double) nn_shape_count(x) > MAX_SCATTER_PAIRS))
        return "too many updates to scatter in order in a shader";
    return NULL;
}

static const char *reason_for(const NnGraph *graph, NnValue value, const Range *ranges)
{
    const NnNode *node = graph->nodes[value];
    bool doubles = node->type == NN_FLOAT64, wide = is_wide(node, ranges[value]);
    for (int i = 0; i < node->n_inputs; i++) {
        const NnNode *operand = nn_graph_operand(graph, node, i);
        doubles |= operand->type == NN_FLOAT64;
        wide |= is_wide(operand, ranges[node->inputs[i]]) && !needs_only_low_bits(node, i);
    }
    if (doubles)
        return "shaders have no float64";
    return wide ? "64-bit integers that may not fit a shader's 32 bits"
                : too_many_pairs(graph, node);
}

void nn_shader_refuses(const NnGraph *graph, const char **reasons)
{
    g_autofree Range *ranges = g_new0(Range, graph->n_nodes + 1);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        const NnNode *node = graph->nodes[v];
        ranges[v] = unknown;
        if (!nn_type_is_float(node->type)) {
            /* What may overflow its type may be anything that the type holds. */
            const Range type = {(double) nn_types[node->type].min,
                                (double) nn_types[node->type].max};
            const Range range = node_range(graph, node, ranges);
            ranges[v] = range.low >= type.low && range.high <= type.high ? range : type;
        }
        if (node->n_inputs)
            reasons[v] = reason_for(graph, v, ranges);
    }
}
