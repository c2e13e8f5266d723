/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of the compiler share. The first failure sticks, and is checked after each step.
 */
#pragma once

#include "cpu/fast/lower/code.h"

/* Enough to be worth handing to a thread: elements for a light task, and multiply-adds for a sum.
 */
#define NN_TASK_ELEMENTS 16384
#define NN_TASK_WORK 65536

/* What one operand may expect to keep in the second-level cache. */
#define NN_CACHED_FLOATS 65536

typedef struct NnLoweredValue {
    NnArray array; /* has no buffer until it is placed */
    int uses;
    int unread;     /* of a tensor: the uses that are still to come */
    int wish;       /* the axis that its users would like innermost, or -1 */
    NnValue concat; /* one that it could be written straight into, or NN_NONE */
} NnLoweredValue;

typedef struct NnLowering {
    NnCode *code;
    const NnGraph *graph;
    NnLoweredValue *values;
    int step;
    uint64_t fixed_bytes;                     /* of the buffers that are allocated at once */
    uint64_t tensor_bytes, peak_tensor_bytes; /* of the wide values that are alive */
    GError *error;
} NnLowering;

static inline bool nn_type_fits_float(NnType type)
{
    return type == NN_FLOAT32 || nn_types[type].size <= 2;
}

/* --- memory.c --- */

/* Zeros that live as long as the code. */
void *nn_new_part(NnLowering *l, size_t size);
NnArray nn_new_array(NnLowering *l, NnBufferKind kind, const NnShape *shape, NnAxes inner);

/* A value that is already computed, or constant. It is kept alive for the current step. */
NnArray nn_operand(NnLowering *l, NnValue value);
/* The same for a copy to read, which spares a constant a buffer of its own. */
NnArray nn_copy_source(NnLowering *l, NnValue value);

void nn_plan_memory(NnLowering *l, NnExecutable *description);

/* --- layout.c --- */

void nn_find_wishes(NnLowering *l);

/* The inner axis for a node that could write in any order. */
NnAxes nn_choose_inner(NnLowering *l, NnValue value, const NnArray *operands, int count);

/* Places a value, inside a concat if it can. The `inner` axis, if one is given, has adjacent
 * elements, and the other axes together have one stride. */
NnArray nn_place_result(NnLowering *l, NnValue value, NnAxes inner);

/* `array`, or else a dense copy of it. */
NnArray nn_make_dense(NnLowering *l, const NnArray *array, NnAxes inner);
/* An operand whose elements along `axis` are adjacent, by a copy if need be. */
NnArray nn_adjacent_operand(NnLowering *l, NnValue value, int axis);

/* --- chain.c --- */

void nn_emit(NnLowering *l, const NnJob *job);

const NnJob *nn_copy_job(NnLowering *l, const NnArray *to, const NnArray *from);
/* Into a constant buffer, the copy is made at once. */
void nn_emit_copy(NnLowering *l, const NnArray *to, const NnArray *from);

/* Elementwise nodes of one shape, of which only the last has users outside the chain. */
typedef struct NnChain {
    const NnValue *nodes;
    int length;
} NnChain;

/* The longest start of `nodes` that one program can compute. If there is a `head`, it too has no
 * users outside the chain. */
NnChain nn_chain_find(NnLowering *l, NnValue head, const NnValue *nodes, int count);

void nn_lower_chain(NnLowering *l, NnChain chain);

/* Places the result of a kernel that `chain` follows, with adjacent elements along `columns`. */
NnArray nn_lower_epilogue(NnLowering *l, NnValue head, NnChain chain, int columns,
                          NnEpilogue *epilogue);

/* --- products.c and windows.c --- */

typedef void NnLowerSumFunc(NnLowering *l, NnValue value, NnChain epilogue);
NnLowerSumFunc nn_lower_conv, nn_lower_matmul, nn_lower_depthwise, nn_lower_pool;

NnSlide nn_make_slide(NnLowering *l, const NnWindow *window, const NnArray *in, const NnArray *out);

/* Room to put `source` in order: once if it is constant, and else in each run. */
NnArray nn_new_weights(NnLowering *l, NnValue source, const NnShape *shape, NnAxes inner);

/* A convolution's bias, or else zeros. */
NnPlace nn_bias_of(NnLowering *l, const NnNode *node, int64_t count);

/* --- movement.c and lines.c --- */

typedef void NnLowerFunc(NnLowering *l, NnValue value);
NnLowerFunc nn_lower_view, nn_lower_reshape, nn_lower_concat, nn_lower_pad, nn_lower_gather;
NnLowerFunc nn_lower_resample, nn_lower_rows;

/* Along `axis`, line i of the result mixes the lines in row i of `taps`, which is int32. Without
 * `weights`, `taps` has any shape and integer type, and each is a line to copy. */
NnArray nn_emit_resample(NnLowering *l, const NnArray *array, int axis, const NnTensor *taps,
                         const NnTensor *weights);
