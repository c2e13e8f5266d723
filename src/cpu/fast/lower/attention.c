/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention, which operators and exporters all spell out alike: a product, elementwise nodes that
 * scale and mask it, a softmax, and another product. */
#include "cpu/fast/lower/lowering.h"

#define SLAB_QUERIES 48
#define MAX_VISITS (4 * NN_MAX_INSTRUCTIONS)

struct NnAttention {
    NnValue product; /* of queries and keys */
    NnValue scoring[NN_MAX_INSTRUCTIONS];
    int n_scoring, visits;
    NnValue softmax;
    NnValue seeing, is_nan; /* what a select between the softmax and 0 goes by, or NN_NONE */
};

/* Whether `value` is the product, or follows from it by elementwise nodes. Lists those, each after
 * its operands. */
static bool trace_scores(const NnGraph *graph, NnValue value, NnAttention *a)
{
    const NnNode *node = graph->nodes[value];
    for (int i = 0; i < a->n_scoring; i++) {
        if (a->scoring[i] == value)
            return true;
    }
    if (!nn_shape_equal(&node->shape, &graph->nodes[a->softmax]->shape) || ++a->visits > MAX_VISITS)
        return false;
    if (node->op == NN_OP_MATMUL && node->type == NN_FLOAT32 && a->product == NN_NONE)
        a->product = value;
    bool follows = false;
    for (int i = 0; nn_op_is_elementwise(node->op) && i < node->n_inputs; i++)
        follows |= trace_scores(graph, node->inputs[i], a);
    if (!follows || a->n_scoring == NN_MAX_INSTRUCTIONS)
        return value == a->product;
    a->scoring[a->n_scoring++] = value;
    return true;
}

static bool is_zero(const NnNode *node)
{
    float value;
    return nn_read_scalar(node, &value) && value == 0;
}

/* A query that may see no key has a softmax of NaN. Some graphs choose zeros for it, by the mask or
 * by the NaN. */
static bool find_softmax(const NnLowering *l, NnValue weights, NnAttention *a)
{
    const NnGraph *graph = l->graph;
    const NnNode *node = graph->nodes[weights];
    a->softmax = weights;
    if (nn_node_is(node, NN_SELECT)) {
        const NnNode *condition = nn_graph_operand(graph, node, 2);
        const int last = condition->shape.rank - 1;
        if (is_zero(nn_graph_operand(graph, node, 1)) &&
            (last < 0 || condition->shape.dims[last] == 1)) {
            a->softmax = node->inputs[0];
            a->seeing = node->inputs[2];
        } else if (is_zero(nn_graph_operand(graph, node, 0)) && nn_node_is(condition, NN_IS_NAN) &&
                   condition->inputs[0] == node->inputs[1] &&
                   l->values[node->inputs[2]].uses == 1) {
            a->softmax = node->inputs[1];
            a->is_nan = node->inputs[2];
        }
    }
    const NnNode *softmax = graph->nodes[a->softmax];
    return softmax->op == NN_OP_SOFTMAX && softmax->rows.axes == NN_AXIS(node->shape.rank - 1) &&
           nn_shape_equal(&softmax->shape, &node->shape) && l->values[weights].uses == 1 &&
           l->values[a->softmax].uses == 1 + (a->is_nan != NN_NONE);
}

static bool match(NnLowering *l, const NnNode *node, NnAttention *a)
{
    *a = (NnAttention){NN_NONE, .seeing = NN_NONE, .is_nan = NN_NONE};
    if (node->op != NN_OP_MATMUL || node->type != NN_FLOAT32 ||
        !find_softmax(l, node->inputs[0], a))
        return false;
    const NnNode *softmax = l->graph->nodes[a->softmax];
    const NnAxes rows = NN_AXES(0, node->shape.rank - 1);
    if (nn_shape_product(&softmax->shape, rows) != nn_shape_product(&node->shape, rows) ||
        l->values[softmax->inputs[0]].uses > 1 || !trace_scores(l->graph, softmax->inputs[0], a))
        return false;
    return !l->values[a->product].quantized && !l->values[a->product].attention &&
           nn_chain_find(l, a->product, a->scoring, a->n_scoring).length == a->n_scoring;
}

void nn_find_attention(NnLowering *l)
{
    for (NnValue v = 0; v < l->graph->n_nodes; v++) {
        const NnNode *node = l->graph->nodes[v];
        NnAttention a;
        if (!match(l, node, &a))
            continue;
        l->values[v].attention = nn_keep_draft(l, &a, sizeof(a));
        const NnValue parts[] = {a.product, a.softmax, node->inputs[0], a.is_nan};
        for (size_t i = 0; i < G_N_ELEMENTS(parts) && parts[i] != NN_NONE; i++)
            l->values[parts[i]].absorbed = true;
        for (int i = 0; i < a.n_scoring; i++)
            l->values[a.scoring[i]].absorbed = true;
    }
}

static NnArray lower_seeing(NnLowering *l, const NnAttention *a)
{
    if (a->seeing != NN_NONE)
        return nn_operand(l, a->seeing);
    const NnArray one = nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(1), 0);
    if (nn_fills_constants(l))
        *nn_place_data(one.place) = 1;
    return one;
}

/* The scores as if each query had a row of a tally to itself. They have no memory. */
static const NnFormula *lower_scoring(NnLowering *l, const NnAttention *a)
{
    NnShape shape = l->graph->nodes[a->product]->shape;
    shape.dims[shape.rank - 1] = NN_SCORES_STRIDE;
    NnArray scores = nn_array_dense(nn_new_part(l, sizeof(NnBuffer)), &shape, 0);
    scores.shape = l->graph->nodes[a->product]->shape;
    return nn_formula_in_place(l, a->product, (NnChain){a->scoring, a->n_scoring}, &scores,
                               shape.rank - 1);
}

void nn_lower_attention(NnLowering *l, NnValue value, NnChain epilogue)
{
    const NnAttention *a = l->values[value].attention;
    const NnNode *node = l->graph->nodes[value], *product = l->graph->nodes[a->product];
    const int last = node->shape.rank - 1;
    NnAttentionJob *job = nn_new_part(l, sizeof(NnAttentionJob));
    NnArray arrays[NN_ATTENTION_ARRAYS];
    arrays[NN_ATTENTION_QUERIES] = nn_adjacent_operand(l, product->inputs[0], last);
    arrays[NN_ATTENTION_KEYS] = nn_pack_matrices(l, product->inputs[1], &job->keys);
    arrays[NN_ATTENTION_VALUES] = nn_pack_matrices(l, node->inputs[1], &job->values);
    arrays[NN_ATTENTION_SEEING] = lower_seeing(l, a);
    arrays[NN_ATTENTION_OUT] = nn_lower_epilogue(l, value, epilogue, last, &job->epilogue);
    job->scoring = lower_scoring(l, a);
    job->hides_nan = a->is_nan != NN_NONE;
    job->depth = arrays[NN_ATTENTION_QUERIES].shape.dims[last];
    job->n_keys = product->shape.dims[last];

    for (int i = 0; i < NN_ATTENTION_ARRAYS; i++)
        arrays[i] = nn_array_broadcast(&arrays[i], &node->shape);
    job->out_stride = arrays[NN_ATTENTION_OUT].strides[last - 1];
    job->query_stride = arrays[NN_ATTENTION_QUERIES].strides[last - 1];
    job->seeing_stride = arrays[NN_ATTENTION_SEEING].strides[last - 1];
    arrays[NN_ATTENTION_OUT].shape.dims[last - 1] = 1;
    nn_walk_rows(&job->batch, arrays, NN_ATTENTION_ARRAYS, last);

    const int64_t queries = node->shape.dims[last - 1], size = node->shape.dims[last];
    const int64_t rows = nn_div_up(queries, nn_div_up(queries, SLAB_QUERIES));
    job->partition = (NnPartition){queries, size, nn_round_up(rows, NN_PRODUCT_ROWS), size};
    job->job = (NnJob){l->code->kernels->attention,
                       nn_shape_product(&node->shape, NN_AXES(0, last - 1)) *
                           nn_partition_count(&job->partition),
                       nn_attention_scratch(&job->partition)};
    nn_emit(l, &job->job);
}
