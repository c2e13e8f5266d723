/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A quantised sum of two tensors, as in a residual block, is one job from bytes to bytes. */
#include <math.h>

#include "cpu/fast/lower/quantized/quantized.h"

/* The zero points are taken off after scaling, which loses precision if that enlarges much. */
#define MAX_GAIN 16

struct NnAddition {
    NnValue sum, operands[2];
    NnAddTerms terms;
};

static bool read_operand(const NnLowering *l, const NnDequantized *form, int side, double step,
                         NnAddition *addition)
{
    float zero;
    if (form->bytes == NN_NONE || !nn_read_zero_point(l->graph, form, &zero))
        return false;
    NnAddTerms *terms = &addition->terms;
    addition->operands[side] = form->bytes;
    terms->gains[side] = (float) (form->scale / step);
    terms->shift -= (zero - (float) nn_types[form->type].min) * terms->gains[side];
    return terms->gains[side] <= MAX_GAIN;
}

/* Bytes that are rounded from a sum, after perhaps a clamp, and a division by their step. */
static bool match(const NnLowering *l, NnValue value, const NnDequantized *forms,
                  NnAddition *addition)
{
    const NnGraph *graph = l->graph;
    const NnShape *shape = &graph->nodes[value]->shape;
    NnRounded rounded;
    if (nn_shape_count(shape) < 2 || !nn_find_rounded(graph, value, &rounded))
        return false;
    NnValue sum = rounded.steps;
    float step = 1;
    if (nn_node_is(graph->nodes[sum], NN_DIV) &&
        nn_read_scalar(nn_graph_operand(graph, graph->nodes[sum], 1), &step))
        sum = graph->nodes[sum]->inputs[0];
    NnEpilogue clamp = {0};
    if (graph->nodes[sum]->n_inputs &&
        nn_find_clamp(l, graph->nodes[sum]->inputs[0], graph->nodes[sum], &clamp))
        sum = graph->nodes[sum]->inputs[0];
    else
        clamp = (NnEpilogue){.low = -INFINITY, .high = INFINITY};

    const float low = rounded.low - rounded.zero, high = rounded.high - rounded.zero;
    *addition = (NnAddition){sum, .terms = {.low = MIN(MAX(clamp.low / step, low), high),
                                            .high = MIN(MAX(clamp.high / step, low), high),
                                            .zero = (int32_t) rounded.zero}};
    const NnNode *add = graph->nodes[sum];
    bool found = nn_node_is(add, NN_ADD) && isnormal(step) && step > 0 && clamp.low <= clamp.high &&
                 low <= high && l->values[sum].uses == 1 &&
                 nn_is_only_use(l, graph->nodes[value]->inputs[0], sum);
    for (int i = 0; found && i < 2; i++)
        found = read_operand(l, &forms[add->inputs[i]], i, step, addition) &&
                nn_is_only_use(l, add->inputs[i], addition->operands[i]) &&
                nn_shape_equal(&graph->nodes[addition->operands[i]]->shape, shape);
    return found;
}

void nn_find_additions(NnLowering *l)
{
    const NnGraph *graph = l->graph;
    g_autofree NnDequantized *forms = nn_find_all_dequantized(graph);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        NnAddition addition;
        if (l->values[v].absorbed || !match(l, v, forms, &addition))
            continue;
        l->values[v].addition = nn_keep_draft(l, &addition, sizeof(addition));
        l->values[v].apart = l->values[addition.sum].absorbed = true;
        nn_absorb(l, graph->nodes[v]->inputs[0], addition.sum);
        for (int i = 0; i < 2; i++) {
            nn_absorb(l, graph->nodes[addition.sum]->inputs[i], addition.operands[i]);
            l->values[addition.operands[i]].apart = true;
        }
    }
}

void nn_lower_addition(NnLowering *l, NnValue value)
{
    const NnAddition *addition = l->values[value].addition;
    const NnArray first = nn_stored(l, addition->operands[0]);
    /* A walk's columns are never an axis of size 1. */
    int axis = g_bit_nth_lsf(nn_choose_inner(l, value, &first, 1), -1);
    while (axis < 0 || first.shape.dims[axis] == 1)
        axis = axis > 0 ? axis - 1 : first.shape.rank - 1;
    NnArray arrays[3] = {nn_place_result(l, value, NN_AXIS(axis))};
    for (int i = 0; i < 2; i++)
        arrays[1 + i] = nn_byte_operand(l, addition->operands[i], axis);

    NnAddJob *job = nn_new_part(l, sizeof(NnAddJob));
    nn_walk_freely(&job->walk, arrays, G_N_ELEMENTS(arrays));
    job->partition = nn_cut_walk(&job->walk, &first.shape, NN_TASK_ELEMENTS);
    job->terms = addition->terms;
    job->job = (NnJob){l->code->kernels->byte_add, nn_partition_count(&job->partition)};
    nn_emit(l, &job->job);
}
