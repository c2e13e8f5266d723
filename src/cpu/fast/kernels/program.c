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
    FORM(CAST_TO_BOOL, truth(a != 0))       \
    FORM(CAST_TO_INTEGER, to_integer(a, low, high))

/* Here a block's column stride is 1, or 0 for a vector of one value. */
#define SWEEP(result)                                                                             \
    for (int64_t r = 0; r < rows; r++) {                                                          \
        const float *pa = x.data + r * x.row, *pb = y.data + r * y.row, *pc = z.data + r * z.row; \
        float *to = out.data + r * out.row;                                                       \
        for (int64_t left = columns; left > 0; left -= LANES, to += LANES) {                      \
            G_GNUC_UNUSED const Vec a = load(pa), b = load(pb), c = load(pc);                     \
            store_some(to, result, left);                                                         \
            pa += x.column * LANES, pb += y.column * LANES, pc += z.column * LANES;               \
        }                                                                                         \
    }

#define FORM(name, result)                                                                       \
    static void sweep_##name(const NnInstruction *instruction, const Block *slots, int64_t rows, \
                             int64_t columns)                                                    \
    {                                                                                            \
        const Block out = slots[instruction->out], x = slots[instruction->in[0]],                \
                    y = slots[instruction->in[1]], z = slots[instruction->in[2]];                \
        G_GNUC_UNUSED const float low = (float) nn_types[instruction->type].min,                 \
                                  high = (float) nn_types[instruction->type].max;                \
        SWEEP(result)                                                                            \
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

static bool is_flat(const Block *block, int64_t columns)
{
    return block->row == block->column * columns;
}

static void execute(const NnInstruction *instruction, const Block *slots, int64_t rows,
                    int64_t columns)
{
    bool flat = is_flat(&slots[instruction->out], columns);
    for (int i = 0; i < 3; i++)
        flat &= is_flat(&slots[instruction->in[i]], columns);
    (sweeps[instruction->op] ? sweeps[instruction->op] : sweep_OTHER)(
        instruction, slots, flat ? 1 : rows, flat ? rows * columns : columns);
}

/* Whether a sweep can work on the block where it is, and fill its vectors. */
static bool suits_vectors(const Block *block, int64_t columns)
{
    return block->column == 1 && (columns >= LANES || block->row == columns);
}

static void run_block(const NnProgram *program, Block *slots, int64_t rows, int64_t columns,
                      float *scratch)
{
    for (int i = 1; i < program->walk.n_arrays; i++) {
        Block gathered = {scratch + i * NN_SLOT_SIZE, columns, 1};
        if (slots[i].row == 0 && slots[i].column == 0) {
            store(gathered.data, splat(*slots[i].data));
            slots[i].data = gathered.data;
        } else if (!suits_vectors(&slots[i], columns)) {
            nn_copy_block(&gathered, &slots[i], rows, columns);
            slots[i] = gathered;
        }
    }

    const Block out = slots[0];
    const bool direct = suits_vectors(&out, columns);
    for (const NnInstruction *i = program->code; i < program->code + program->length; i++) {
        if (i->out != 0 || !direct)
            slots[i->out] = (Block){scratch + i->out * NN_SLOT_SIZE, columns, 1};
        execute(i, slots, rows, columns);
    }
    if (!direct)
        nn_copy_block(&out, &slots[0], rows, columns);
}

/* The tile's rows lie along the walk's second axis alone. */
static void run_sheet(const NnProgram *program, float *const *starts, NnTile tile, float *scratch)
{
    const int64_t *across = program->walk.axes[0].strides, *down = program->walk.axes[1].strides;
    const int64_t width = program->length ? MIN(tile.columns, NN_BLOCK) : tile.columns;
    const int64_t height = program->length ? NN_BLOCK / width : tile.rows;
    Block slots[NN_MAX_SLOTS];
    for (int64_t r = 0; r < tile.rows; r += height) {
        for (int64_t c = 0; c < tile.columns; c += width) {
            const int64_t rows = MIN(height, tile.rows - r), columns = MIN(width, tile.columns - c);
            for (int i = 0; i < program->walk.n_arrays; i++)
                slots[i] = (Block){starts[i] + r * down[i] + (tile.column + c) * across[i], down[i],
                                   across[i]};
            if (program->length)
                run_block(program, slots, rows, columns, scratch);
            else
                nn_copy_block(&slots[0], &slots[1], rows, columns);
        }
    }
}

void nn_run_program(const NnProgram *program, NnTile tile, float *scratch)
{
    const int64_t end = tile.row + tile.rows, sheet = program->walk.axes[1].size;
    for (int64_t room = sheet - tile.row % sheet; tile.row < end; room = sheet) {
        float *starts[NN_MAX_ARRAYS];
        nn_walk_locate(&program->walk, tile.row, starts);
        tile.rows = MIN(room, end - tile.row);
        run_sheet(program, starts, tile, scratch);
        tile.row += tile.rows;
    }
}

void ISA(map)(const void *data, int64_t task, float *scratch)
{
    const NnMapJob *job = data;
    nn_run_program(&job->program, nn_tiling_tile(&job->tiling, task), scratch);
}
