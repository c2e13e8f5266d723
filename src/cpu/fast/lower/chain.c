/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chains of elementwise nodes become formulas. A copy is the empty formula. */
#include <math.h>
#include <string.h>

#include "cpu/fast/lower/lowering.h"

/* A transposing task takes slabs about this wide, so that both sides use whole cache lines. */
#define CROSSWISE_COLUMNS 64

void nn_emit(NnLowering *l, const NnJob *job)
{
    l->code->scratch = MAX(l->code->scratch, job->scratch);
    const NnAction action = {.job = job, .step = l->step};
    g_array_append_val(l->code->actions, action);
}

NnPartition nn_cut_walk(const NnWalk *walk, const NnShape *shape, int64_t most_columns)
{
    const int64_t columns = walk->axes[0].size, width = MIN(most_columns, columns);
    return (NnPartition){nn_shape_count(shape) / columns, columns, NN_TASK_ELEMENTS / width, width};
}

static void finish_map(NnLowering *l, NnMapJob *job, const NnArray *arrays, int count)
{
    const NnWalk *walk = &job->formula.walk;
    nn_walk_freely(&job->formula.walk, arrays, count);
    int64_t width = NN_TASK_ELEMENTS;
    for (int i = 1; i < count; i++) {
        if (walk->axes[0].strides[i] > 1 && walk->axes[1].strides[i] == 1)
            width = MAX(CROSSWISE_COLUMNS, NN_BLOCK / walk->axes[1].size);
    }
    job->partition = nn_cut_walk(walk, &arrays[0].shape, width);
    job->formula.kernels = l->code->kernels->blocks;
    job->job = (NnJob){nn_map_kernel, nn_partition_count(&job->partition)};
}

const NnJob *nn_copy_job(NnLowering *l, const NnArray *to, const NnArray *from)
{
    NnMapJob *job = nn_new_part(l, sizeof(NnMapJob));
    finish_map(l, job, (NnArray[]){*to, nn_array_broadcast(from, &to->shape)}, 2);
    return &job->job;
}

void nn_emit_copy(NnLowering *l, const NnArray *to, const NnArray *from)
{
    if (nn_shape_count(&to->shape) == 0 || l->error)
        return;
    const NnJob *job = nn_copy_job(l, to, from);
    if (to->place.buffer->kind != NN_BUFFER_CONSTANT) {
        nn_emit(l, job);
        return;
    }
    for (int64_t task = 0; nn_fills_constants(l) && task < job->tasks; task++)
        job->kernel(job, task, NULL);
}

static void encode_cast(NnType from, NnType to, NnInstruction *instruction)
{
    const bool integers = !nn_type_is_float(from) && !nn_type_is_float(to) && to != NN_BOOL;
    const bool wraps =
        nn_types[from].min < nn_types[to].min || nn_types[from].max > nn_types[to].max;
    instruction->on_integers = nn_type_is_word(from) || nn_type_is_word(to) || (integers && wraps);
    instruction->op = instruction->on_integers ? NN_CAST
                      : to == NN_FLOAT32       ? NN_SAME
                      : to == NN_FLOAT16       ? NN_ROUND_TO_HALF
                      : to == NN_BOOL          ? NN_CAST_TO_BOOL
                                               : NN_CAST_TO_INTEGER;
}

/* These need no arithmetic of a type's own. */
static bool only_compares(NnPointwise op)
{
    return op == NN_RELU || op == NN_MIN || op == NN_MAX || op == NN_EQUAL || op == NN_LESS ||
           op == NN_LESS_EQUAL || op == NN_CLAMP || op == NN_SELECT;
}

static bool encode(const NnGraph *graph, const NnNode *node, NnInstruction *instruction)
{
    const NnType type = nn_graph_operand(graph, node, 0)->type;
    if (!nn_op_is_elementwise(node->op) || !nn_type_has_arrays(type) ||
        !nn_type_has_arrays(node->type))
        return false;
    instruction->from = type;
    instruction->type = node->type;
    if (node->op == NN_OP_CAST) {
        encode_cast(type, node->type, instruction);
        return true;
    }
    const NnPointwise op = node->pointwise;
    instruction->op = op;
    instruction->on_integers =
        nn_type_is_word(type) ? op != NN_SELECT : !nn_type_is_float(type) && !only_compares(op);
    return type != NN_FLOAT16 || only_compares(op);
}

/* A formula in the making. */
typedef struct Draft {
    NnFormula formula;
    int n_arrays;
    NnValue values[NN_MAX_SLOTS];
    int unread[NN_MAX_SLOTS]; /* for the head and results: the uses that are still to come */
    int open;                 /* how many of those have any */
} Draft;

static void hold(const NnLowering *l, Draft *draft, int slot, NnValue value)
{
    draft->values[slot] = value;
    draft->unread[slot] = l->values[value].uses;
    draft->open++;
}

static Draft begin_draft(const NnLowering *l, NnValue head)
{
    Draft draft = {.n_arrays = 1};
    for (int slot = 0; slot < NN_MAX_SLOTS; slot++)
        draft.values[slot] = NN_NONE;
    if (head != NN_NONE)
        hold(l, &draft, draft.n_arrays++, head);
    return draft;
}

static int read_slot(Draft *draft, NnValue value)
{
    for (int slot = 1; slot < NN_MAX_SLOTS; slot++) {
        if (draft->values[slot] == value) {
            draft->open -= draft->unread[slot] > 0 && --draft->unread[slot] == 0;
            return slot;
        }
    }
    draft->values[draft->n_arrays] = value;
    return draft->n_arrays++;
}

/* Whether `next` multiplies the sigmoid that `last` gave by its operand, as its only use. */
static bool completes_swish(const NnLowering *l, const Draft *draft, const NnInstruction *last,
                            const NnInstruction *next)
{
    const int other = next->in[next->in[0] == last->out];
    return last->op == NN_SIGMOID && next->op == NN_MUL && other == last->in[0] &&
           other != last->out && next->in[next->in[0] != last->out] == last->out &&
           l->values[draft->values[last->out]].uses == 1;
}

/* Makes one instruction of two, if `next` takes the last one's result first, as its only use. */
static bool fuse(const NnLowering *l, const Draft *draft, const NnInstruction *last,
                 NnInstruction *next)
{
    static const struct {
        uint8_t first, operands, second, both;
    } pairs[] = {
        {NN_SAME, 1, NN_SUB, NN_SUB},         {NN_SAME, 1, NN_MUL, NN_MUL},
        {NN_SUB, 2, NN_MUL, NN_DEQUANTIZE},   {NN_DIV, 2, NN_ROUND, NN_STEPS},
        {NN_STEPS, 2, NN_ADD, NN_STEPS_FROM}, {NN_STEPS_FROM, 3, NN_CAST_TO_INTEGER, NN_QUANTIZE},
    };
    if (completes_swish(l, draft, last, next)) {
        *next = *last;
        next->op = NN_SWISH;
        return true;
    }
    if (next->on_integers || next->in[0] != last->out ||
        l->values[draft->values[last->out]].uses > 1)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (pairs[i].first != last->op || pairs[i].second != next->op)
            continue;
        const uint8_t other = next->in[1] == last->out ? last->in[0] : next->in[1];
        for (int k = 0; k < 3; k++)
            next->in[k] = k < pairs[i].operands ? last->in[k] : other;
        next->op = pairs[i].both;
        return true;
    }
    return false;
}

static bool add_node(const NnLowering *l, Draft *draft, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    NnInstruction instruction = {.out = NN_MAX_ARRAYS};
    if (draft->formula.length == NN_MAX_INSTRUCTIONS ||
        draft->n_arrays + node->n_inputs > NN_MAX_ARRAYS || !encode(l->graph, node, &instruction))
        return false;
    for (int i = 0; i < 3; i++)
        instruction.in[i] =
            i < node->n_inputs ? read_slot(draft, node->inputs[i]) : instruction.in[0];
    NnFormula *formula = &draft->formula;
    if (formula->length > 0 && fuse(l, draft, &formula->code[formula->length - 1], &instruction))
        formula->length--;
    while (draft->unread[instruction.out] > 0)
        instruction.out++;
    hold(l, draft, instruction.out, value);
    formula->code[formula->length++] = instruction;
    return true;
}

NnChain nn_chain_find(NnLowering *l, NnValue head, const NnValue *nodes, int count)
{
    NnChain chain = {nodes, 0};
    Draft draft = begin_draft(l, head);
    for (int i = 0; i < count && add_node(l, &draft, nodes[i]); i++) {
        if (draft.open == 1)
            chain.length = i + 1;
    }
    return chain;
}

NnChain nn_epilogue_find(NnLowering *l, NnValue head, const NnValue *nodes, int count)
{
    const NnShape *shape = &l->graph->nodes[head]->shape;
    const int64_t size = nn_shape_count(shape);
    const bool short_row = size <= NN_BLOCK && size == shape->dims[shape->rank - 1];
    return nn_chain_find(l, head, nodes, short_row ? 0 : count);
}

/* Gives the number of arrays, and fills in all but the first. */
static int write_formula(NnLowering *l, NnValue head, NnChain chain, NnFormula *formula,
                         NnArray *arrays)
{
    Draft draft = begin_draft(l, head);
    for (int i = 0; i < chain.length; i++)
        add_node(l, &draft, chain.nodes[i]);
    *formula = draft.formula;
    formula->code[formula->length - 1].out = 0;
    for (int i = 1; i < draft.n_arrays; i++)
        arrays[i] = nn_stored(l, draft.values[i]);
    return draft.n_arrays;
}

static void broadcast_to_first(NnArray *arrays, int count)
{
    for (int i = 1; i < count; i++)
        arrays[i] = nn_array_broadcast(&arrays[i], &arrays[0].shape);
}

static bool is_one_block(const NnWalk *walk, int lanes)
{
    const NnAxis *across = &walk->axes[0], *down = &walk->axes[1];
    bool fits = walk->rank <= 2 && down->size * across->size <= NN_BLOCK &&
                (down->size == 1 || across->size >= lanes);
    for (int i = 0; fits && i < walk->n_arrays; i++)
        fits = !nn_place_has_bytes(walk->places[i]) &&
               (across->strides[i] == 1 || (across->strides[i] == 0 && down->strides[i] == 0));
    return fits;
}

static const NnJob *keep_map(NnLowering *l, const NnMapJob *map)
{
    const NnFormula *formula = &map->formula;
    const NnWalk *walk = &formula->walk;
    if (!is_one_block(walk, l->code->kernels->lanes))
        return memcpy(nn_new_part(l, sizeof(NnMapJob)), map, sizeof(NnMapJob));

    const NnAxis *across = &walk->axes[0], *down = &walk->axes[1];
    const size_t code_size = formula->length * sizeof(NnInstruction);
    NnBlockJob *job =
        nn_new_part(l, sizeof(NnBlockJob) + walk->n_arrays * sizeof(NnBlockPlace) + code_size);
    *job = (NnBlockJob){{nn_block_kernel, 1}, formula->kernels, (int) down->size,
                        (int) across->size,   formula->length,  walk->n_arrays};
    for (int i = 0; i < walk->n_arrays; i++) {
        /* A vector's load would wait for the store of a lone float. */
        const bool lone = i > 0 && across->size == 1;
        job->arrays[i] =
            (NnBlockPlace){walk->places[i], down->strides[i], lone ? 0 : across->strides[i]};
    }
    memcpy(job->arrays + walk->n_arrays, formula->code, code_size);
    return &job->job;
}

void nn_lower_chain(NnLowering *l, NnChain chain)
{
    const NnValue result = chain.nodes[chain.length - 1];
    NnMapJob map = {0};
    NnArray arrays[NN_MAX_ARRAYS];
    const int count = write_formula(l, NN_NONE, chain, &map.formula, arrays);
    if (chain.length == 1 && map.formula.code[0].op == NN_SAME &&
        !nn_place_has_bytes(arrays[1].place)) {
        l->values[result].array = arrays[1];
        return;
    }
    arrays[0] = nn_place_result(l, result, nn_choose_inner(l, result, arrays + 1, count - 1));
    broadcast_to_first(arrays, count);
    finish_map(l, &map, arrays, count);
    nn_emit(l, keep_map(l, &map));
}

bool nn_find_clamp(const NnLowering *l, NnValue head, const NnNode *node, NnEpilogue *epilogue)
{
    if (node->inputs[0] != head || l->values[head].uses > 1)
        return false;
    epilogue->high = INFINITY;
    return nn_node_is(node, NN_RELU) ||
           (nn_node_is(node, NN_CLAMP) &&
            nn_read_scalar(nn_graph_operand(l->graph, node, 1), &epilogue->low) &&
            nn_read_scalar(nn_graph_operand(l->graph, node, 2), &epilogue->high));
}

const NnFormula *nn_formula_in_place(NnLowering *l, NnValue head, NnChain chain,
                                     const NnArray *array, int columns)
{
    if (chain.length == 0)
        return NULL;
    NnFormula *formula = nn_new_part(l, sizeof(NnFormula));
    NnArray arrays[NN_MAX_ARRAYS];
    arrays[0] = l->values[head].array = *array;
    const int count = write_formula(l, head, chain, formula, arrays);
    broadcast_to_first(arrays, count);
    formula->kernels = l->code->kernels->blocks;
    nn_walk_rows(&formula->walk, arrays, count, columns);
    return formula;
}

NnArray nn_lower_epilogue(NnLowering *l, NnValue head, NnChain chain, int columns,
                          NnEpilogue *epilogue)
{
    const NnArray out = nn_place_wide_result(l, chain.length ? chain.nodes[chain.length - 1] : head,
                                             NN_AXIS(columns));
    *epilogue = (NnEpilogue){0};
    if (chain.length && nn_find_clamp(l, head, l->graph->nodes[chain.nodes[0]], epilogue)) {
        epilogue->clamps = true;
        head = *chain.nodes++;
        chain.length--;
    }
    epilogue->formula = nn_formula_in_place(l, head, chain, &out, columns);
    return out;
}
