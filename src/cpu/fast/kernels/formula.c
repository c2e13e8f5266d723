/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pointwise formulas. Each instruction sweeps a whole block, so dispatch costs next to nothing. */
#include "cpu/fast/kernels/bytes/bytes.h"
#include "cpu/fast/kernels/functions.h"

/* The operators that have a vector form. The others run their row's function on each lane. */
#define VECTOR_FORMS(FORM)                                       \
    FORM(ABS, magnitude(a))                                      \
    FORM(NEG, -a)                                                \
    FORM(RELU, at_least(a, splat(0)))                            \
    FORM(FLOOR, round_down(a))                                   \
    FORM(CEIL, -round_down(-a))                                  \
    FORM(ROUND, round_even(a))                                   \
    FORM(ROUND_TO_HALF, round_to_half(a))                        \
    FORM(RECIPROCAL, 1 / a)                                      \
    FORM(SQRT, square_root(a))                                   \
    FORM(EXP, exponential(a))                                    \
    FORM(TANH, hyperbolic_tangent(a))                            \
    FORM(ERF, error_function(a))                                 \
    FORM(SIGMOID, sigmoid(a))                                    \
    FORM(SOFTPLUS, softplus(a))                                  \
    FORM(IS_NAN, truth(is_nan(a)))                               \
    FORM(ADD, a + b)                                             \
    FORM(SUB, a - b)                                             \
    FORM(MUL, (a * b))                                           \
    FORM(DIV, a / b)                                             \
    FORM(MIN, smaller(a, b))                                     \
    FORM(MAX, larger(a, b))                                      \
    FORM(PRELU, choose(a < 0, (a * b), a))                       \
    FORM(EQUAL, truth(a == b))                                   \
    FORM(LESS, truth(a < b))                                     \
    FORM(LESS_EQUAL, truth(a <= b))                              \
    FORM(CLAMP, at_most(at_least(a, b), c))                      \
    FORM(SELECT, choose(c != 0, a, b))                           \
    FORM(SWISH, a / (1 + exp_quick(-a)))                         \
    FORM(SAME, a)                                                \
    FORM(DEQUANTIZE, (a - b) * c)                                \
    FORM(STEPS, round_even(a / b))                               \
    FORM(STEPS_FROM, round_even(a / b) + c)                      \
    FORM(QUANTIZE, to_integer(round_even(a / b) + c, low, high)) \
    FORM(CAST_TO_BOOL, truth(a != 0))                            \
    FORM(CAST_TO_INTEGER, to_integer(a, low, high))

#define FORM(name, result)                                                                 \
    static void sweep_##name(const NnInstruction *instruction, const Block *const *blocks, \
                             int64_t rows, int64_t columns)                                \
    {                                                                                      \
        const Block out = *blocks[0], x = *blocks[1], y = *blocks[2], z = *blocks[3];      \
        G_GNUC_UNUSED const float low = (float) nn_types[instruction->type].min;           \
        G_GNUC_UNUSED const float high = (float) nn_types[instruction->type].max;          \
        for (int64_t r = 0; r < rows; r++) {                                               \
            for (int64_t i = 0; i < columns; i += LANES) {                                 \
                G_GNUC_UNUSED const Vec a = load(x.data + r * x.row + i * x.column);       \
                G_GNUC_UNUSED const Vec b = load(y.data + r * y.row + i * y.column);       \
                G_GNUC_UNUSED const Vec c = load(z.data + r * z.row + i * z.column);       \
                store_some(out.data + r * out.row + i, result, columns - i);               \
            }                                                                              \
        }                                                                                  \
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

static Sweep *const sweeps[] = {
#define FORM(name, result) [NN_##name] = sweep_##name,
    VECTOR_FORMS(FORM)
#undef FORM
};

INLINE void execute(const NnInstruction *instruction, const Block *slots, int64_t rows,
                    int64_t columns)
{
    const Block *blocks[] = {&slots[instruction->out], &slots[instruction->in[0]],
                             &slots[instruction->in[1]], &slots[instruction->in[2]]};
    bool flat = true;
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        flat &= blocks[i]->row == blocks[i]->column * columns;
    Sweep *sweep = instruction->on_integers ? nn_sweep_integers : sweeps[instruction->op];
    (sweep ? sweep : sweep_OTHER)(instruction, blocks, flat ? 1 : rows,
                                  flat ? rows * columns : columns);
}

/* Whether a sweep can work on the block where it is, and fill its vectors. */
static bool suits_vectors(const Block *block, int64_t columns)
{
    return block->column == 1 && (columns >= LANES || block->row == columns);
}

INLINE Block locate(const NnWalk *walk, int array, NnSlab slab)
{
    const int64_t across = walk->axes[0].strides[array];
    return (Block){nn_walk_locate(walk, array, slab.row) + slab.column * across,
                   walk->axes[1].strides[array], across};
}

INLINE ByteBlock locate_bytes(const NnWalk *walk, int array, NnSlab slab)
{
    const int64_t across = walk->axes[0].strides[array];
    const NnPlace place = nn_walk_place(walk, array, slab.row);
    return (ByteBlock){nn_place_bytes(place) + slab.column * across, walk->axes[1].strides[array],
                       across, place.buffer->type};
}

INLINE void read_array(const NnWalk *walk, int array, NnSlab slab, const Block *to)
{
    if (nn_place_has_bytes(walk->places[array])) {
        const ByteBlock from = locate_bytes(walk, array, slab);
        nn_widen_block(to, &from, slab.rows, slab.columns, 0);
    } else {
        const Block from = locate(walk, array, slab);
        nn_copy_block(to, &from, slab.rows, slab.columns);
    }
}

INLINE void write_result(const NnWalk *walk, NnSlab slab, const Block *from)
{
    if (nn_place_has_bytes(walk->places[0])) {
        const ByteBlock to = locate_bytes(walk, 0, slab);
        nn_narrow_block(&to, from, slab.rows, slab.columns);
    } else {
        const Block to = locate(walk, 0, slab);
        nn_copy_block(&to, from, slab.rows, slab.columns);
    }
}

INLINE void copy_array(const NnWalk *walk, NnSlab slab)
{
    if (!nn_place_has_bytes(walk->places[0])) {
        const Block to = locate(walk, 0, slab);
        read_array(walk, 1, slab, &to);
    } else if (!nn_place_has_bytes(walk->places[1])) {
        const Block from = locate(walk, 1, slab);
        write_result(walk, slab, &from);
    } else {
        const ByteBlock to = locate_bytes(walk, 0, slab), from = locate_bytes(walk, 1, slab);
        nn_copy_bytes(&to, &from, slab.rows, slab.columns);
    }
}

/* Where a sweep finds an operand: in place, or else gathered into its slot's scratch memory. */
INLINE Block prepare_operand(const NnWalk *walk, int array, NnSlab slab, float *memory)
{
    if (!nn_place_has_bytes(walk->places[array])) {
        const Block block = locate(walk, array, slab);
        if (block.row == 0 && block.column == 0) {
            store(memory, load_splat(block.data));
            return (Block){memory};
        }
        if (suits_vectors(&block, slab.columns))
            return block;
    }
    const Block gathered = {memory, slab.columns, 1};
    read_array(walk, array, slab, &gathered);
    return gathered;
}

/* The slab's rows lie along the walk's second axis alone. */
INLINE void run_block(const NnFormula *formula, NnSlab slab, float *scratch)
{
    const NnWalk *walk = &formula->walk;
    if (formula->length == 0) {
        copy_array(walk, slab);
        return;
    }

    Block slots[NN_MAX_SLOTS];
    const Block out = nn_place_has_bytes(walk->places[0]) ? (Block){0} : locate(walk, 0, slab);
    const bool direct = suits_vectors(&out, slab.columns);
    slots[0] = direct ? out : (Block){scratch, slab.columns, 1};
    for (int i = 1; i < walk->n_arrays; i++)
        slots[i] = prepare_operand(walk, i, slab, scratch + i * NN_SLOT_SIZE);
    for (const NnInstruction *i = formula->code; i < formula->code + formula->length; i++) {
        if (i->out != 0)
            slots[i->out] = (Block){scratch + i->out * NN_SLOT_SIZE, slab.columns, 1};
        execute(i, slots, slab.rows, slab.columns);
    }
    if (!direct)
        write_result(walk, slab, &slots[0]);
}

void nn_run_formula(const NnFormula *formula, NnSlab slab, float *scratch)
{
    const int64_t width = formula->length ? MIN(slab.columns, NN_BLOCK) : slab.columns;
    const int64_t height = formula->length ? NN_BLOCK / width : slab.rows;
    const int64_t sheet = formula->walk.axes[1].size;
    const int64_t bottom = slab.row + slab.rows, right = slab.column + slab.columns;
    for (int64_t row = slab.row, rows; row < bottom; row += rows) {
        rows = MIN(MIN(height, bottom - row), sheet - row % sheet);
        for (int64_t c = slab.column; c < right; c += width)
            run_block(formula, (NnSlab){row, rows, c, MIN(width, right - c)}, scratch);
    }
}

void ISA(map)(const void *data, int64_t task, float *scratch)
{
    const NnMapJob *job = data;
    nn_run_formula(&job->formula, nn_partition_slab(&job->partition, task), scratch);
}
