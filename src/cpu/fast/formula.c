/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pointwise formulas. Each instruction sweeps a whole block, so dispatch costs next to nothing, and
 * one build of it serves all instruction sets. */
#include <string.h>

#include "cpu/fast/blocks.h"

/* A call would pass slabs and blocks through memory, which is slow for small ones. */
#define INLINE static inline __attribute__((always_inline))

INLINE Sweep *find_sweep(const NnBlockKernels *k, const NnInstruction *instruction)
{
    Sweep *sweep = instruction->on_integers ? k->sweep_integers : k->sweeps[instruction->op];
    return sweep ? sweep : k->sweep_other;
}

INLINE void execute(const NnBlockKernels *k, const NnInstruction *instruction, const Block *slots,
                    int64_t rows, int64_t columns)
{
    const Block *blocks[] = {&slots[instruction->out], &slots[instruction->in[0]],
                             &slots[instruction->in[1]], &slots[instruction->in[2]]};
    bool flat = true;
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        flat &= blocks[i]->row == blocks[i]->column * columns;
    find_sweep(k, instruction)(instruction, blocks, flat ? 1 : rows,
                               flat ? rows * columns : columns);
}

/* Whether a sweep can work on the block where it is, and fill its vectors. */
static bool suits_vectors(const NnBlockKernels *k, const Block *block, int64_t columns)
{
    return block->column == 1 && (columns >= k->lanes || block->row == columns);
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

INLINE void read_array(const NnBlockKernels *k, const NnWalk *walk, int array, NnSlab slab,
                       const Block *to)
{
    if (nn_place_has_bytes(walk->places[array])) {
        const ByteBlock from = locate_bytes(walk, array, slab);
        k->widen(to, &from, slab.rows, slab.columns, 0);
    } else {
        const Block from = locate(walk, array, slab);
        k->copy(to, &from, slab.rows, slab.columns);
    }
}

INLINE void write_result(const NnBlockKernels *k, const NnWalk *walk, NnSlab slab,
                         const Block *from)
{
    if (nn_place_has_bytes(walk->places[0])) {
        const ByteBlock to = locate_bytes(walk, 0, slab);
        k->narrow(&to, from, slab.rows, slab.columns);
    } else {
        const Block to = locate(walk, 0, slab);
        k->copy(&to, from, slab.rows, slab.columns);
    }
}

static void copy_bytes(const ByteBlock *to, const ByteBlock *from, int64_t rows, int64_t columns)
{
    const ByteBlock out = *to, in = *from;
    for (int64_t r = 0; r < rows; r++) {
        if (out.column == 1 && in.column == 1) {
            memcpy(out.data + r * out.row, in.data + r * in.row, columns);
            continue;
        }
        for (int64_t c = 0; c < columns; c++)
            out.data[r * out.row + c * out.column] = in.data[r * in.row + c * in.column];
    }
}

INLINE void copy_array(const NnBlockKernels *k, const NnWalk *walk, NnSlab slab)
{
    if (!nn_place_has_bytes(walk->places[0])) {
        const Block to = locate(walk, 0, slab);
        read_array(k, walk, 1, slab, &to);
    } else if (!nn_place_has_bytes(walk->places[1])) {
        const Block from = locate(walk, 1, slab);
        write_result(k, walk, slab, &from);
    } else {
        const ByteBlock to = locate_bytes(walk, 0, slab), from = locate_bytes(walk, 1, slab);
        copy_bytes(&to, &from, slab.rows, slab.columns);
    }
}

/* Where a sweep finds an operand: in place, or else gathered into its slot's scratch memory. */
INLINE Block prepare_operand(const NnBlockKernels *k, const NnWalk *walk, int array, NnSlab slab,
                             float *memory)
{
    if (!nn_place_has_bytes(walk->places[array])) {
        const Block block = locate(walk, array, slab);
        if (block.row == 0 && block.column == 0) {
            k->splat(memory, block.data);
            return (Block){memory};
        }
        if (suits_vectors(k, &block, slab.columns))
            return block;
    }
    const Block gathered = {memory, slab.columns, 1};
    read_array(k, walk, array, slab, &gathered);
    return gathered;
}

/* The slab's rows lie along the walk's second axis alone. */
INLINE void run_block(const NnFormula *formula, NnSlab slab, float *scratch)
{
    const NnBlockKernels *k = formula->kernels;
    const NnWalk *walk = &formula->walk;
    if (formula->length == 0) {
        copy_array(k, walk, slab);
        return;
    }

    Block slots[NN_MAX_SLOTS];
    const Block out = nn_place_has_bytes(walk->places[0]) ? (Block){0} : locate(walk, 0, slab);
    const bool direct = suits_vectors(k, &out, slab.columns);
    slots[0] = direct ? out : (Block){scratch, slab.columns, 1};
    for (int i = 1; i < walk->n_arrays; i++)
        slots[i] = prepare_operand(k, walk, i, slab, scratch + i * NN_SLOT_SIZE);
    for (const NnInstruction *i = formula->code; i < formula->code + formula->length; i++) {
        if (i->out != 0)
            slots[i->out] = (Block){scratch + i->out * NN_SLOT_SIZE, slab.columns, 1};
        execute(k, i, slots, slab.rows, slab.columns);
    }
    if (!direct)
        write_result(k, walk, slab, &slots[0]);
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

void nn_map_kernel(const void *data, int64_t task, float *scratch)
{
    const NnMapJob *job = data;
    nn_run_formula(&job->formula, nn_partition_slab(&job->partition, task), scratch);
}

void nn_block_kernel(const void *data, int64_t task, float *scratch)
{
    const NnBlockJob *job = data;
    const NnBlockKernels *k = job->kernels;
    Block slots[NN_MAX_SLOTS];
    for (int i = 0; i < job->n_arrays; i++) {
        const NnBlockPlace *array = &job->arrays[i];
        slots[i] = (Block){nn_place_data(array->place), array->row, array->column};
        if (array->column == 0) {
            k->splat(scratch + i * NN_SLOT_SIZE, slots[i].data);
            slots[i].data = scratch + i * NN_SLOT_SIZE;
        }
    }
    const NnInstruction *code = (const NnInstruction *) (job->arrays + job->n_arrays);
    for (const NnInstruction *i = code; i < code + job->length; i++) {
        if (i->out != 0)
            slots[i->out] = (Block){scratch + i->out * NN_SLOT_SIZE, job->columns, 1};
        const Block *blocks[] = {&slots[i->out], &slots[i->in[0]], &slots[i->in[1]],
                                 &slots[i->in[2]]};
        find_sweep(k, i)(i, blocks, job->rows, job->columns);
    }
}
