/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pointwise programs. Each instruction sweeps a whole block, so dispatch costs next to nothing. */
#include "cpu/fast/kernels/functions.h"
#include "cpu/fast/kernels/kernels.h"

/* The operators that have a vector form. The others run their row's function on each lane. */
#define VECTOR_FORMS(FORM)                  \
    FORM(ABS, magnitude(a))                 \
    FORM(NEG, -a)                           \
    FORM(RELU, at_least(a, splat(0)))       \
    FORM(FLOOR, round_down(a))              \
    FORM(CEIL, -round_down(-a))             \
    FORM(ROUND, round_even(a))              \
    FORM(ROUND_TO_HALF, round_to_half(a))   \
    FORM(RECIPROCAL, 1 / a)                 \
    FORM(SQRT, square_root(a))              \
    FORM(EXP, exponential(a))               \
    FORM(TANH, hyperbolic_tangent(a))       \
    FORM(ERF, error_function(a))            \
    FORM(SIGMOID, sigmoid(a))               \
    FORM(SOFTPLUS, softplus(a))             \
    FORM(IS_NAN, truth(is_nan(a)))          \
    FORM(ADD, a + b)                        \
    FORM(SUB, a - b)                        \
    FORM(MUL, (a * b))                      \
    FORM(DIV, a / b)                        \
    FORM(MIN, smaller(a, b))                \
    FORM(MAX, larger(a, b))                 \
    FORM(PRELU, choose(a < 0, (a * b), a))  \
    FORM(EQUAL, truth(a == b))              \
    FORM(LESS, truth(a < b))                \
    FORM(LESS_EQUAL, truth(a <= b))         \
    FORM(CLAMP, at_most(at_least(a, b), c)) \
    FORM(SELECT, choose(c != 0, a, b))      \
    FORM(SWISH, a / (1 + exp_quick(-a)))    \
    FORM(CAST_TO_BOOL, truth(a != 0))       \
    FORM(CAST_TO_INTEGER, to_integer(a, low, high))

/* `blocks` are the result and the operands. Their column stride is 1, or 0 for a vector of one
 * value. */
#define FORM(name, result)                                                                        \
    static void sweep_##name(const NnInstruction *instruction, const Block *blocks, int64_t rows, \
                             int64_t columns)                                                     \
    {                                                                                             \
        const Block out = blocks[0], x = blocks[1], y = blocks[2], z = blocks[3];                 \
        G_GNUC_UNUSED const float low = (float) nn_types[instruction->type].min;                  \
        G_GNUC_UNUSED const float high = (float) nn_types[instruction->type].max;                 \
        for (int64_t r = 0; r < rows; r++) {                                                      \
            for (int64_t i = 0; i < columns; i += LANES) {                                        \
                G_GNUC_UNUSED const Vec a = load(x.data + r * x.row + i * x.column);              \
                G_GNUC_UNUSED const Vec b = load(y.data + r * y.row + i * y.column);              \
                G_GNUC_UNUSED const Vec c = load(z.data + r * z.row + i * z.column);              \
                store_some(out.data + r * out.row + i, result, columns - i);                      \
            }                                                                                     \
        }                                                                                         \
    }

static Vec lane_by_lane(int op, Vec a, Vec b, Vec c)
{
    for (int i = 0; i < LANES; i++)
        a[i] = (float) nn_pointwise_ops[op].real(a[i], b[i], c[i]);
    return a;
}

VECTOR_FORMS(FORM)
FORM(OTHER, lane_by_lane(instruction->op, a, b, c))
#undef FORM

static void (*const sweeps[])(const NnInstruction *, const Block *, int64_t, int64_t) = {
#define FORM(name, result) [NN_##name] = sweep_##name,
    VECTOR_FORMS(FORM)
#undef FORM
};

static void execute(const NnInstruction *instruction, const Block *slots, int64_t rows,
                    int64_t columns)
{
    const Block blocks[] = {slots[instruction->out], slots[instruction->in[0]],
                            slots[instruction->in[1]], slots[instruction->in[2]]};
    bool flat = true;
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        flat &= blocks[i].row == blocks[i].column * columns;
    (sweeps[instruction->op] ? sweeps[instruction->op] : sweep_OTHER)(
        instruction, blocks, flat ? 1 : rows, flat ? rows * columns : columns);
}

/* Whether a sweep can work on the block where it is, and fill its vectors. */
static bool suits_vectors(const Block *block, int64_t columns)
{
    return block->column == 1 && (columns >= LANES || block->row == columns);
}

/* Where a sweep finds an operand: in place, or else gathered into its slot's scratch memory. */
static Block prepare_operand(Block block, int64_t rows, int64_t columns, float *memory)
{
    if (block.row == 0 && block.column == 0) {
        store(memory, splat(*block.data));
        return (Block){memory};
    }
    if (suits_vectors(&block, columns))
        return block;
    const Block gathered = {memory, columns, 1};
    nn_copy_block(&gathered, &block, rows, columns);
    return gathered;
}

static Block locate(const NnWalk *walk, int array, NnTile tile)
{
    const int64_t across = walk->axes[0].strides[array];
    return (Block){nn_walk_locate(walk, array, tile.row) + tile.column * across,
                   walk->axes[1].strides[array], across};
}

/* The tile's rows lie along the walk's second axis alone. */
static void run_block(const NnProgram *program, NnTile tile, float *scratch)
{
    const NnWalk *walk = &program->walk;
    const Block out = locate(walk, 0, tile);
    if (program->length == 0) {
        const Block in = locate(walk, 1, tile);
        nn_copy_block(&out, &in, tile.rows, tile.columns);
        return;
    }

    Block slots[NN_MAX_SLOTS];
    const bool direct = suits_vectors(&out, tile.columns);
    slots[0] = direct ? out : (Block){scratch, tile.columns, 1};
    for (int i = 1; i < walk->n_arrays; i++)
        slots[i] = prepare_operand(locate(walk, i, tile), tile.rows, tile.columns,
                                   scratch + i * NN_SLOT_SIZE);
    for (const NnInstruction *i = program->code; i < program->code + program->length; i++) {
        if (i->out != 0)
            slots[i->out] = (Block){scratch + i->out * NN_SLOT_SIZE, tile.columns, 1};
        execute(i, slots, tile.rows, tile.columns);
    }
    if (!direct)
        nn_copy_block(&out, &slots[0], tile.rows, tile.columns);
}

void nn_run_program(const NnProgram *program, NnTile tile, float *scratch)
{
    const int64_t width = program->length ? MIN(tile.columns, NN_BLOCK) : tile.columns;
    const int64_t height = program->length ? NN_BLOCK / width : tile.rows;
    const int64_t sheet = program->walk.axes[1].size;
    const int64_t bottom = tile.row + tile.rows, right = tile.column + tile.columns;
    for (int64_t row = tile.row, rows; row < bottom; row += rows) {
        rows = MIN(MIN(height, bottom - row), sheet - row % sheet);
        for (int64_t c = tile.column; c < right; c += width)
            run_block(program, (NnTile){row, rows, c, MIN(width, right - c)}, scratch);
    }
}

void ISA(map)(const void *data, int64_t task, float *scratch)
{
    const NnMapJob *job = data;
    nn_run_program(&job->program, nn_tiling_tile(&job->tiling, task), scratch);
}
