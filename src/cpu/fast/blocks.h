/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrices in memory, and what an instruction set does with them for a formula. */
#pragma once

#include "cpu/fast/jobs.h"

/* `row` and `column` are strides. */
typedef struct Block {
    float *data;
    int64_t row, column;
} Block;

typedef struct ByteBlock {
    uint8_t *data;
    int64_t row, column;
    NnType type;
} ByteBlock;

/* `blocks` are the result and the operands, and are not empty. Their column stride is 1, or 0 for a
 * vector of one value. */
typedef void Sweep(const NnInstruction *instruction, const Block *const *blocks, int64_t rows,
                   int64_t columns);

/* These read nothing but the elements, and the blocks do not overlap. A byte becomes its value,
 * less `zero`. */
typedef void Copy(const Block *to, const Block *from, int64_t rows, int64_t columns);
typedef void Widen(const Block *to, const ByteBlock *from, int64_t rows, int64_t columns,
                   float zero);
typedef void Narrow(const ByteBlock *to, const Block *from, int64_t rows, int64_t columns);

struct NnBlockKernels {
    int lanes;
    Sweep *const *sweeps; /* by operator; NULL for those that are left to `sweep_other` */
    Sweep *sweep_other, *sweep_integers;
    void (*splat)(float *vector, const float *value);
    Copy *copy;
    Widen *widen;
    Narrow *narrow;
};

/* `scratch` holds NN_FORMULA_SCRATCH. */
void nn_run_formula(const NnFormula *formula, NnSlab slab, float *scratch);
