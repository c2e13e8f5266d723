/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quantising a tensor by its own range takes eight jobs, most of them on one number. For a tensor
 * that is too small to share among threads, one job does it all. */
#include "cpu/fast/lower/quantized/quantized.h"

/* The values of nn_quantize_dynamically(). Others may read the first three, and the last. */
enum {
    BYTES,
    ZERO,
    SCALE,
    SHIFTED,
    ROUNDED,
    STEPS,
    SHIFT,
    ZERO_ROUNDED,
    ZERO_STEPS,
    LOW_STEPS,
    VARIES,
    STEP,
    SPAN,
    LOW,
    HIGH,
    LEAST,
    MOST,
    MINIMUM,
    MAXIMUM,
    X,
    N_ROLES,
};

/* An operand that is this constant. */
#define NUMBER(x) (N_ROLES + (x))

static const struct {
    uint8_t op, kind; /* the operator, the type of a cast, or the reduction */
    uint16_t operands[3];
} roles[X] = {
    [BYTES] = {NN_OP_CAST, NN_UINT8, {SHIFTED}},
    [SHIFTED] = {NN_OP_POINTWISE, NN_ADD, {ROUNDED, SHIFT}},
    [ROUNDED] = {NN_OP_POINTWISE, NN_ROUND, {STEPS}},
    [STEPS] = {NN_OP_POINTWISE, NN_DIV, {X, SCALE}},
    [SHIFT] = {NN_OP_CAST, NN_FLOAT32, {ZERO}},
    [ZERO] = {NN_OP_CAST, NN_UINT8, {ZERO_ROUNDED}},
    [ZERO_ROUNDED] = {NN_OP_POINTWISE, NN_ROUND, {ZERO_STEPS}},
    [ZERO_STEPS] = {NN_OP_POINTWISE, NN_NEG, {LOW_STEPS}},
    [LOW_STEPS] = {NN_OP_POINTWISE, NN_DIV, {LOW, SCALE}},
    [SCALE] = {NN_OP_POINTWISE, NN_SELECT, {STEP, NUMBER(1), VARIES}},
    [VARIES] = {NN_OP_POINTWISE, NN_LESS, {LOW, HIGH}},
    [STEP] = {NN_OP_POINTWISE, NN_DIV, {SPAN, NUMBER(UINT8_MAX)}},
    [SPAN] = {NN_OP_POINTWISE, NN_SUB, {HIGH, LOW}},
    [LOW] = {NN_OP_POINTWISE, NN_MIN, {LEAST, NUMBER(0)}},
    [HIGH] = {NN_OP_POINTWISE, NN_MAX, {MOST, NUMBER(0)}},
    [LEAST] = {NN_OP_RESHAPE, 0, {MINIMUM}},
    [MOST] = {NN_OP_RESHAPE, 0, {MAXIMUM}},
    [MINIMUM] = {NN_OP_REDUCE, NN_REDUCE_MIN, {X}},
    [MAXIMUM] = {NN_OP_REDUCE, NN_REDUCE_MAX, {X}},
};

struct NnDynamicRange {
    NnValue values[N_ROLES];
    int uses[N_ROLES]; /* by each other */
};

static int kind_of(const NnNode *node)
{
    return node->op == NN_OP_POINTWISE ? (int) node->pointwise
           : node->op == NN_OP_CAST    ? (int) node->type
           : node->op == NN_OP_REDUCE  ? (int) node->rows.reduction
                                       : 0;
}

static bool match(const NnGraph *graph, NnValue value, int role, NnDynamicRange *range)
{
    const NnNode *node = graph->nodes[value];
    float number;
    if (role >= N_ROLES)
        return nn_read_scalar(node, &number) && number == (float) (role - N_ROLES);
    if (range->uses[role]++)
        return range->values[role] == value;
    range->values[role] = value;
    if (role == X)
        return node->type == NN_FLOAT32 && nn_shape_count(&node->shape) <= NN_TASK_ELEMENTS;
    bool same = node->op == roles[role].op && kind_of(node) == roles[role].kind;
    for (int i = 0; same && i < node->n_inputs; i++)
        same = match(graph, node->inputs[i], roles[role].operands[i], range);
    return same;
}

void nn_find_dynamic_ranges(NnLowering *l)
{
    const NnGraph *graph = l->graph;
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        NnDynamicRange range = {0};
        bool found =
            match(graph, v, BYTES, &range) && graph->nodes[range.values[SCALE]]->shape.rank == 0;
        for (int role = SCALE + 1; found && role < X; role++)
            found = l->values[range.values[role]].uses == range.uses[role];
        if (!found || l->values[range.values[SCALE]].dynamic)
            continue;
        l->values[range.values[SCALE]].dynamic = nn_keep_draft(l, &range, sizeof(range));
        for (int role = 0; role < X; role++)
            l->values[range.values[role]].absorbed = true;
    }
}

void nn_lower_dynamic_range(NnLowering *l, const NnDynamicRange *range)
{
    const NnValue *values = range->values;
    const NnArray x = nn_operand(l, values[X]);
    const NnAxes inner = nn_choose_inner(l, values[BYTES], &x, 1);
    const NnPlace in = nn_make_dense(l, &x, inner).place;

    NnQuantizeJob *job = nn_new_part(l, sizeof(NnQuantizeJob));
    const NnArray bytes = nn_new_typed_array(l, NN_BUFFER_PLANNED, NN_UINT8, &x.shape, inner);
    const NnPlace terms = nn_new_array(l, NN_BUFFER_PLANNED, &NN_SHAPE(2), 0).place;
    *job = (NnQuantizeJob){
        {l->code->kernels->quantize, 1}, in, bytes.place, terms, nn_shape_count(&x.shape)};
    l->values[values[BYTES]].array = bytes;
    l->values[values[SCALE]].array = (NnArray){terms};
    l->values[values[ZERO]].array = (NnArray){{terms.buffer, 1}};
    nn_emit(l, &job->job);
}
