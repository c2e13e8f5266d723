/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention as one job, whose scores get no memory. */
#include "engine/graph/attention.h"

#include "cpu/fast/lower/lowering.h"

#define SLAB_QUERIES 48
#define MAX_VISITS (4 * NN_MAX_INSTRUCTIONS)

struct NnAttention {
    NnValue product; /* of queries and keys */
    NnValue scoring[NN_MAX_INSTRUCTIONS];
    int n_scoring, visits;
    NnWeighing weighing;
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
    if (!nn_shape_equal(&node->shape, &graph->nodes[a->weighing.softmax]->shape) ||
        ++a->visits > MAX_VISITS)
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

static bool is_used_only_here(const NnLowering *l, const NnNode *node, const NnWeighing *w)
{
    return l->values[node->inputs[0]].uses == 1 &&
           l->values[w->softmax].uses == 1 + (w->is_nan != NN_NONE) &&
           (w->is_nan == NN_NONE || l->values[w->is_nan].uses == 1);
}

static bool match(NnLowering *l, const NnNode *node, NnAttention *a)
{
    *a = (NnAttention){NN_NONE};
    if (!nn_find_weighing(l->graph, node, &a->weighing) ||
        !is_used_only_here(l, node, &a->weighing))
        return false;
    const NnValue scores = l->graph->nodes[a->weighing.softmax]->inputs[0];
    if (l->values[scores].uses > 1 || !trace_scores(l->graph, scores, a))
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
        const NnValue parts[] = {a.product, a.weighing.softmax, node->inputs[0], a.weighing.is_nan};
        for (size_t i = 0; i < G_N_ELEMENTS(parts) && parts[i] != NN_NONE; i++)
            l->values[parts[i]].absorbed = true;
        for (int i = 0; i < a.n_scoring; i++)
            l->values[a.scoring[i]].absorbed = true;
    }
}

static NnArray lower_seeing(NnLowering *l, const NnAttention *a)
{
    if (a->weighing.seeing != NN_NONE)
        return nn_operand(l, a->weighing.seeing);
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
    job->hides_nan = a->weighing.is_nan != NN_NONE;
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
