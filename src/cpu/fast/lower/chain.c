/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chains of elementwise nodes become programs. A copy is the empty program. */
#include <math.h>

#include "cpu/fast/lower/lowering.h"

/* A transposing task takes tiles about this wide, so that both sides use whole cache lines. */
#define CROSSWISE_COLUMNS 64

void nn_emit(NnLowering *l, const NnJob *job)
{
    l->code->scratch = MAX(l->code->scratch, job->scratch);
    const NnAction action = {.job = job, .step = l->step};
    g_array_append_val(l->code->actions, action);
}

static void finish_map(NnLowering *l, NnMapJob *job, const NnArray *arrays, int count)
{
    const NnWalk *walk = &job->program.walk;
    nn_walk_freely(&job->program.walk, arrays, count);
    int64_t width = NN_TASK_ELEMENTS;
    for (int i = 1; i < count; i++) {
        if (walk->axes[0].strides[i] > 1 && walk->axes[1].strides[i] == 1)
            width = MAX(CROSSWISE_COLUMNS, NN_BLOCK / walk->axes[1].size);
    }
    const int64_t columns = walk->axes[0].size;
    width = MIN(width, columns);
    job->tiling = (NnTiling){nn_shape_count(&arrays[0].shape) / columns, columns,
                             NN_TASK_ELEMENTS / width, width};
    job->job = (NnJob){l->code->kernels->map, nn_tiling_count(&job->tiling)};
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
    for (int64_t task = 0; task < job->tasks; task++)
        job->kernel(job, task, NULL);
}

/* A cast to a wider type keeps every value, and so does one to the operand's own type. */
static bool encode_cast(NnType from, NnType to, NnInstruction *instruction)
{
    const bool integers = !nn_type_is_float(from) && !nn_type_is_float(to) && to != NN_BOOL;
    instruction->type = to == NN_FLOAT32 ? from : to;
    instruction->op = instruction->type == NN_FLOAT16 ? NN_ROUND_TO_HALF
                      : instruction->type == NN_BOOL  ? NN_CAST_TO_BOOL
                                                      : NN_CAST_TO_INTEGER;
    const bool wraps =
        nn_types[from].min < nn_types[to].min || nn_types[from].max > nn_types[to].max;
    return !(integers && wraps);
}

static bool encode(const NnGraph *graph, const NnNode *node, NnInstruction *instruction)
{
    const NnType type = nn_graph_operand(graph, node, 0)->type;
    if (!nn_op_is_elementwise(node->op) || !nn_type_fits_float(type) ||
        !nn_type_fits_float(node->type))
        return false;
    if (node->op == NN_OP_CAST)
        return encode_cast(type, node->type, instruction);

    instruction->op = node->pointwise;
    switch (node->pointwise) {
    case NN_AND:
    case NN_OR:
        instruction->op = node->pointwise == NN_AND ? NN_MIN : NN_MAX;
        return type == NN_BOOL;
    /* These only compare and choose, so integers do not need their own arithmetic. */
    case NN_RELU:
    case NN_MIN:
    case NN_MAX:
    case NN_EQUAL:
    case NN_LESS:
    case NN_LESS_EQUAL:
    case NN_CLAMP:
    case NN_SELECT:
        return true;
    default:
        return type == NN_FLOAT32;
    }
}

/* A program in the making. */
typedef struct Draft {
    NnProgram program;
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

static bool add_node(const NnLowering *l, Draft *draft, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    NnInstruction instruction = {.out = NN_MAX_ARRAYS};
    if (draft->program.length == NN_MAX_INSTRUCTIONS ||
        draft->n_arrays + node->n_inputs > NN_MAX_ARRAYS || !encode(l->graph, node, &instruction))
        return false;
    for (int i = 0; i < 3; i++)
        instruction.in[i] =
            i < node->n_inputs ? read_slot(draft, node->inputs[i]) : instruction.in[0];
    NnProgram *program = &draft->program;
    if (program->length > 0 &&
        completes_swish(l, draft, &program->code[program->length - 1], &instruction)) {
        instruction = program->code[--program->length];
        instruction.op = NN_SWISH;
    }
    while (draft->unread[instruction.out] > 0)
        instruction.out++;
    hold(l, draft, instruction.out, value);
    program->code[program->length++] = instruction;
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

/* Gives the number of arrays, and fills in all but the first. */
static int write_program(NnLowering *l, NnValue head, NnChain chain, NnProgram *program,
                         NnArray *arrays)
{
    Draft draft = begin_draft(l, head);
    for (int i = 0; i < chain.length; i++)
        add_node(l, &draft, chain.nodes[i]);
    *program = draft.program;
    program->code[program->length - 1].out = 0;
    for (int i = 1; i < draft.n_arrays; i++)
        arrays[i] = nn_operand(l, draft.values[i]);
    return draft.n_arrays;
}

static void broadcast_to_first(NnArray *arrays, int count)
{
    for (int i = 1; i < count; i++)
        arrays[i] = nn_array_broadcast(&arrays[i], &arrays[0].shape);
}

void nn_lower_chain(NnLowering *l, NnChain chain)
{
    const NnValue result = chain.nodes[chain.length - 1];
    NnMapJob *job = nn_new_part(l, sizeof(NnMapJob));
    NnArray arrays[NN_MAX_ARRAYS];
    const int count = write_program(l, NN_NONE, chain, &job->program, arrays);
    arrays[0] = nn_place_result(l, result, nn_choose_inner(l, result, arrays + 1, count - 1));
    broadcast_to_first(arrays, count);
    finish_map(l, job, arrays, count);
    nn_emit(l, &job->job);
}

static bool read_scalar(const NnNode *node, float *value)
{
    if (node->op != NN_OP_CONSTANT || nn_shape_count(&node->shape) != 1)
        return false;
    *value = (float) nn_tensor_real(node->constant, 0);
    return true;
}

static bool find_clamp(const NnLowering *l, NnValue head, const NnNode *node, NnEpilogue *epilogue)
{
    if (node->inputs[0] != head || l->values[head].uses > 1)
        return false;
    epilogue->high = INFINITY;
    return nn_node_is(node, NN_RELU) ||
           (nn_node_is(node, NN_CLAMP) &&
            read_scalar(nn_graph_operand(l->graph, node, 1), &epilogue->low) &&
            read_scalar(nn_graph_operand(l->graph, node, 2), &epilogue->high));
}

NnArray nn_lower_epilogue(NnLowering *l, NnValue head, NnChain chain, int columns,
                          NnEpilogue *epilogue)
{
    NnArray arrays[NN_MAX_ARRAYS];
    arrays[0] =
        nn_place_result(l, chain.length ? chain.nodes[chain.length - 1] : head, NN_AXIS(columns));
    *epilogue = (NnEpilogue){0};
    if (chain.length && find_clamp(l, head, l->graph->nodes[chain.nodes[0]], epilogue)) {
        epilogue->clamps = true;
        head = *chain.nodes++;
        chain.length--;
    }
    if (chain.length) {
        NnProgram *program = nn_new_part(l, sizeof(NnProgram));
        l->values[head].array = arrays[0];
        const int count = write_program(l, head, chain, program, arrays);
        broadcast_to_first(arrays, count);
        nn_walk_rows(&program->walk, arrays, count, columns);
        epilogue->program = program;
    }
    return arrays[0];
}
