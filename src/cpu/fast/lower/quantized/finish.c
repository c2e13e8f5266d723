/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gathers the scales, biases, clamps and rounding after a quantised layer into one NnFinish. */
#include <float.h>
#include <math.h>

#include "cpu/fast/lower/quantized/quantized.h"

/* From a rounding to its cast, with a zero point and a clamp between. */
#define MAX_ROUNDING_NODES 4

/* A cast to int32, an addition, and a cast back. */
#define BIAS_NODES 3

typedef struct Terms {
    double before, scale, after;
} Terms;

typedef struct Draft {
    NnValue head; /* what the nodes so far give */
    int axis;
    int64_t columns;
    Terms *terms;
    bool scaled, shifted, clamped;
    NnValue factor;
    double low, high;
} Draft;

static bool varies_only_by_column(const Draft *draft, const NnNode *node, const NnNode *operand)
{
    const int64_t count = nn_shape_count(&operand->shape);
    const int axis = draft->axis - (node->shape.rank - operand->shape.rank);
    return count == 1 || (axis >= 0 && operand->shape.dims[axis] == count);
}

static double term_at(const NnTensor *constant, int64_t column)
{
    return nn_tensor_real(constant, nn_tensor_count(constant) > 1 ? column : 0);
}

static Terms apply(const Draft *draft, Terms t, NnPointwise op, double x)
{
    if (op == NN_ADD)
        *(draft->scaled ? &t.after : &t.before) += x;
    else if (op == NN_MUL)
        t = (Terms){t.before, t.scale * x, t.after * x};
    else
        t = (Terms){t.before, t.scale / x, t.after / x};
    return t;
}

static bool take_constant(Draft *draft, NnPointwise op, const NnTensor *constant)
{
    const double first = term_at(constant, 0);
    if (draft->clamped &&
        (op == NN_ADD || nn_tensor_count(constant) > 1 || !isnormal(first) || first < 0))
        return false;
    for (int64_t c = 0; c < draft->columns; c++) {
        const Terms t = apply(draft, draft->terms[c], op, term_at(constant, c));
        if (!(fabs(t.before) + fabs(t.scale) + fabs(t.after) < FLT_MAX))
            return false;
    }
    for (int64_t c = 0; c < draft->columns; c++)
        draft->terms[c] = apply(draft, draft->terms[c], op, term_at(constant, c));
    if (draft->clamped) {
        draft->low = op == NN_MUL ? draft->low * first : draft->low / first;
        draft->high = op == NN_MUL ? draft->high * first : draft->high / first;
    }
    draft->shifted |= op == NN_ADD && draft->scaled;
    draft->scaled |= op != NN_ADD;
    return true;
}

static bool has_integer_sums(NnLowering *l, const Draft *draft)
{
    const NnNode *node = l->graph->nodes[draft->head];
    const NnGrid *grid = l->values[draft->head].quantized->grid;
    if (!grid && node->op == NN_OP_CONV)
        grid = nn_find_grid(l, node);
    bool whole = grid && !draft->scaled;
    for (int64_t c = 0; whole && c < grid->count; c++)
        whole = grid->columns[c].unit == 1;
    return whole;
}

/* Gives how many nodes add a bias to the sum as int32, where it may wrap. */
static int take_bias(NnLowering *l, Draft *draft, const NnValue *nodes, int count, NnFinish *finish)
{
    if (count < BIAS_NODES)
        return 0;
    const NnNode *chain[BIAS_NODES];
    for (NnValue i = 0, last = draft->head; i < BIAS_NODES; last = nodes[i++]) {
        chain[i] = l->graph->nodes[nodes[i]];
        if (chain[i]->inputs[0] != last || l->values[last].uses > 1)
            return 0;
    }
    if (chain[0]->op != NN_OP_CAST || chain[0]->type != NN_INT32 || !nn_node_is(chain[1], NN_ADD) ||
        chain[2]->op != NN_OP_CAST || chain[2]->type != NN_FLOAT32)
        return 0;
    const NnNode *bias = nn_graph_operand(l->graph, chain[1], 1);
    if (bias->op != NN_OP_CONSTANT || nn_shape_count(&bias->shape) != draft->columns ||
        !varies_only_by_column(draft, chain[1], bias) || !has_integer_sums(l, draft))
        return 0;
    finish->bias = nn_stored(l, chain[1]->inputs[1]).place;
    draft->head = nodes[BIAS_NODES - 1];
    return BIAS_NODES;
}

static void take_clamp(Draft *draft, double low, double high)
{
    draft->low = fmin(fmax(draft->low, low), high);
    draft->high = fmin(fmax(draft->high, low), high);
    draft->clamped = true;
}

static bool take_node(const NnLowering *l, Draft *draft, const NnNode *node)
{
    NnEpilogue clamp = {0};
    if (nn_find_clamp(l, draft->head, node, &clamp)) {
        take_clamp(draft, clamp.low, clamp.high);
        return true;
    }
    const int side = node->inputs[0] != draft->head;
    const bool commutes = nn_node_is(node, NN_ADD) || nn_node_is(node, NN_MUL);
    if (!(commutes || (nn_node_is(node, NN_DIV) && side == 0)) ||
        node->inputs[side] != draft->head || l->values[draft->head].uses > 1)
        return false;
    const NnNode *other = nn_graph_operand(l->graph, node, !side);
    if (!varies_only_by_column(draft, node, other))
        return false;
    if (other->op == NN_OP_CONSTANT)
        return take_constant(draft, node->pointwise, other->constant);
    if (node->pointwise != NN_MUL || draft->shifted || draft->clamped || draft->factor != NN_NONE)
        return false;
    draft->factor = node->inputs[!side];
    draft->scaled = true;
    return true;
}

/* Gives how many nodes round the head to bytes. A factor might be NaN, which a formula deals with.
 */
static int take_rounding(const NnLowering *l, Draft *draft, const NnValue *nodes, int count,
                         NnFinish *finish)
{
    NnValue last = draft->head;
    for (int i = 0; i < MIN(count, MAX_ROUNDING_NODES) && draft->factor == NN_NONE;
         last = nodes[i++]) {
        if (l->values[last].uses > 1 || l->graph->nodes[nodes[i]]->inputs[0] != last)
            break;
        NnRounded form;
        if (nn_find_rounded(l->graph, nodes[i], &form) && form.steps == draft->head) {
            take_clamp(draft, form.low - form.zero, form.high - form.zero);
            finish->zero = (int32_t) form.zero;
            draft->head = nodes[i];
            return i + 1;
        }
    }
    return 0;
}

static void write_terms(NnLowering *l, const Draft *draft, NnFinish *finish)
{
    const NnArray terms = nn_new_array(l, NN_BUFFER_CONSTANT, &NN_SHAPE(3, draft->columns), 0);
    finish->before = nn_array_slice(&terms, 0, 0, 1).place;
    finish->scale = nn_array_slice(&terms, 0, 1, 1).place;
    finish->after = nn_array_slice(&terms, 0, 2, 1).place;
    for (int64_t c = 0; nn_fills_constants(l) && c < draft->columns; c++) {
        nn_place_data(finish->before)[c] = (float) draft->terms[c].before;
        nn_place_data(finish->scale)[c] = (float) draft->terms[c].scale;
        nn_place_data(finish->after)[c] = (float) draft->terms[c].after;
    }
    finish->low = (float) draft->low;
    finish->high = (float) draft->high;
    if (draft->factor != NN_NONE) {
        const NnArray factor = nn_operand(l, draft->factor);
        finish->factor = nn_make_dense(l, &factor, 0).place;
        finish->factor_stride = nn_shape_count(&factor.shape) > 1;
    }
}

static Draft begin_draft(const NnLowering *l, NnValue value, Terms *terms)
{
    const NnNode *node = l->graph->nodes[value];
    const NnQuantizedLayer *layer = l->values[value].quantized;
    const NnTensor *bias =
        node->n_inputs > 2 ? nn_graph_operand(l->graph, node, 2)->constant : NULL;
    const int axis = nn_columns_of(node);
    Draft draft = {value,
                   axis,
                   node->shape.dims[axis],
                   terms,
                   .scaled = bias,
                   .shifted = bias,
                   .factor = NN_NONE,
                   .low = -INFINITY,
                   .high = INFINITY};
    for (int64_t c = 0; c < draft.columns; c++) {
        terms[c] = (Terms){0, layer->in.scale * (layer->grid ? layer->grid->columns[c].unit : 1),
                           bias ? nn_tensor_real(bias, c) : 0};
        draft.scaled |= terms[c].scale != 1;
    }
    return draft;
}

int nn_lower_finish(NnLowering *l, NnValue value, const NnValue *nodes, int count, NnFinish *finish,
                    NnArray *out)
{
    const NnNode *node = l->graph->nodes[value];
    g_autofree Terms *terms = g_new(Terms, node->shape.dims[nn_columns_of(node)]);
    Draft draft = begin_draft(l, value, terms);
    int taken = take_bias(l, &draft, nodes, count, finish);
    while (taken < count && take_node(l, &draft, l->graph->nodes[nodes[taken]]))
        draft.head = nodes[taken++];
    const int rounding = take_rounding(l, &draft, nodes + taken, count - taken, finish);
    write_terms(l, &draft, finish);

    if (rounding) {
        *out = nn_place_result(l, draft.head, NN_AXIS(draft.axis));
        taken += rounding;
    } else {
        const NnChain chain = nn_epilogue_find(l, draft.head, nodes + taken, count - taken);
        NnEpilogue epilogue;
        *out = nn_lower_epilogue(l, draft.head, chain, draft.axis, &epilogue);
        finish->formula = epilogue.formula;
        taken += chain.length;
    }
    finish->out = out->place;
    nn_find_row_stride(out, draft.axis, &finish->out_stride);
    return taken;
}
