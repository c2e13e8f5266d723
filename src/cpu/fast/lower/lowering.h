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

typedef struct NnQuantizedLayer NnQuantizedLayer;
typedef struct NnAddition NnAddition;
typedef struct NnAttention NnAttention;
typedef struct NnDynamicRange NnDynamicRange;

typedef struct NnLoweredValue {
    NnArray array; /* has no buffer until it is placed */
    int uses;
    int unread;     /* of a tensor: the uses that are still to come */
    int wish;       /* the axis that its users would like innermost, or -1 */
    NnValue concat; /* one to write it into, or the reshape before one; or NN_NONE */
    bool absorbed;  /* the kernel of the layer that uses it stands for it too */
    bool apart;     /* it is not to be computed in the task that uses it */
    const NnQuantizedLayer *quantized; /* set if it is summed from bytes */
    const NnAddition *addition;        /* set if it is the sum of two tensors of bytes */
    const NnAttention *attention;      /* set for its last product */
    const NnDynamicRange *dynamic;     /* set for the scale of a quantisation that is one job */
    NnArray range; /* [2, slabs]: the least and greatest elements, once they have been found */
} NnLoweredValue;

typedef struct NnLowering {
    NnCode *code;
    const NnGraph *graph;
    NnLoweredValue *values;
    bool is_twin; /* the constant buffers are filled already, and others may be reading them */
    guint n_constants;
    GPtrArray *drafts; /* memory that is freed when the lowering ends */
    char *spare;       /* for further parts, in the latest page */
    size_t spare_size;
    int step;
    GString *by_reference; /* the step's nodes that have no fast kernel, in words */
    uint64_t fixed_bytes;  /* of the buffers that are allocated at once */
    uint64_t tensor_bytes, peak_tensor_bytes; /* of the wide values that are alive */
    GError *error;
} NnLowering;

/* Values of the other types are tensors. */
static inline bool nn_type_has_arrays(NnType type)
{
    return nn_types[type].size <= sizeof(float);
}

/* What an array has for a type. Bytes may also be held as floats, as in nn_wide_type(). */
static inline NnType nn_held_type(NnType type)
{
    return nn_type_is_byte(type) || nn_type_is_word(type) ? type : NN_FLOAT32;
}

static inline NnType nn_wide_type(NnType type)
{
    return nn_type_is_word(type) ? type : NN_FLOAT32;
}

static inline bool nn_fills_constants(const NnLowering *l)
{
    return !l->is_twin && !l->error;
}

/* --- memory.c --- */

/* Zeros that live as long as the code. Parts lie in the order of their making, as a run reads them.
 */
void *nn_new_part(NnLowering *l, size_t size);
/* A copy that lives as long as the lowering. */
void *nn_keep_draft(NnLowering *l, const void *data, size_t size);

NnArray nn_new_typed_array(NnLowering *l, NnBufferKind kind, NnType type, const NnShape *shape,
                           NnAxes inner);
NnArray nn_new_array(NnLowering *l, NnBufferKind kind, const NnShape *shape, NnAxes inner);

/* A value that is already computed, or constant. It is kept alive for the current step. */
NnArray nn_stored(NnLowering *l, NnValue value);
/* The same for a kernel that knows no bytes, which are widened by a copy. */
NnArray nn_operand(NnLowering *l, NnValue value);
/* A stored value for a copy to read, which spares a constant a buffer of its own. */
NnArray nn_copy_source(NnLowering *l, NnValue value);

void nn_plan_memory(NnLowering *l, NnExecutable *description);

/* --- layout.c --- */

void nn_find_wishes(NnLowering *l);

/* The inner axis for a node that could write in any order. */
NnAxes nn_choose_inner(NnLowering *l, NnValue value, const NnArray *operands, int count);

/* Places a value, inside a concat if it can. The `inner` axis, if one is given, has adjacent
 * elements, and the other axes together have one stride. */
NnArray nn_place_result(NnLowering *l, NnValue value, NnAxes inner);
/* The same for a kernel that writes no bytes. */
NnArray nn_place_wide_result(NnLowering *l, NnValue value, NnAxes inner);

/* Whether all axes but `columns` step through rows with one stride. */
bool nn_find_row_stride(const NnArray *array, int columns, int64_t *stride);

/* `array`, or else a dense copy of it. */
NnArray nn_make_dense(NnLowering *l, const NnArray *array, NnAxes inner);
/* An operand whose elements along `axis` are adjacent, by a copy if need be. */
NnArray nn_adjacent_operand(NnLowering *l, NnValue value, int axis);
/* The same, as bytes. */
NnArray nn_byte_operand(NnLowering *l, NnValue value, int axis);

/* --- chain.c --- */

void nn_emit(NnLowering *l, const NnJob *job);

/* Slabs for a light job on each element. */
NnPartition nn_cut_walk(const NnWalk *walk, const NnShape *shape, int64_t most_columns);

const NnJob *nn_copy_job(NnLowering *l, const NnArray *to, const NnArray *from);
/* Into a constant buffer, the copy is made at once. */
void nn_emit_copy(NnLowering *l, const NnArray *to, const NnArray *from);

/* Elementwise nodes of one shape, of which only the last has users outside the chain. */
typedef struct NnChain {
    const NnValue *nodes;
    int length;
} NnChain;

/* The longest start of `nodes` that one formula can compute. If there is a `head`, it too has no
 * users outside the chain. */
NnChain nn_chain_find(NnLowering *l, NnValue head, const NnValue *nodes, int count);

/* The same after a sum. One short row stays in the cache anyway, and is left to a block job. */
NnChain nn_epilogue_find(NnLowering *l, NnValue head, const NnValue *nodes, int count);

void nn_lower_chain(NnLowering *l, NnChain chain);

/* A formula that turns `head` into the chain's result, both in `array`. Its rows are those of
 * nn_walk_rows(). NULL for an empty chain. */
const NnFormula *nn_formula_in_place(NnLowering *l, NnValue head, NnChain chain,
                                     const NnArray *array, int columns);

/* Whether `node` is the only use of `head`, and clamps it to constants. */
bool nn_find_clamp(const NnLowering *l, NnValue head, const NnNode *node, NnEpilogue *epilogue);

/* Places the result of a kernel that `chain` follows, with adjacent elements along `columns`. */
NnArray nn_lower_epilogue(NnLowering *l, NnValue head, NnChain chain, int columns,
                          NnEpilogue *epilogue);

/* --- products.c and windows.c --- */

typedef void NnLowerSumFunc(NnLowering *l, NnValue value, NnChain epilogue);
NnLowerSumFunc nn_lower_conv, nn_lower_matmul, nn_lower_depthwise, nn_lower_pool;

static inline bool nn_is_depthwise(const NnGraph *graph, const NnNode *conv)
{
    const int64_t *dims = nn_graph_operand(graph, conv, 1)->shape.dims;
    return dims[0] == conv->conv.groups && dims[1] == 1;
}

bool nn_is_single_tap(const NnWindow *window);

/* Slabs of `items` results, of at most about `most_rows`. */
NnPartition nn_cut_product(const NnLowering *l, int64_t items, int64_t rows, int64_t columns,
                           int64_t depth, int64_t most_rows);

/* The right operand of a product as panels. Of the result's strides, only the leading axes' are of
 * use. */
NnArray nn_pack_matrices(NnLowering *l, NnValue value, NnPanels *layout);

/* A depthwise convolution's, as [taps, channels]. */
NnPlace nn_depthwise_weights(NnLowering *l, const NnNode *node);

NnScan nn_make_scan(NnLowering *l, const NnWindow *window, const NnArray *in, const NnArray *out);

/* Room to put `source` in order: once if it is constant, and else in each run. */
NnArray nn_new_weights(NnLowering *l, NnValue source, const NnShape *shape, NnAxes inner);

/* A convolution's bias, or else zeros. */
NnPlace nn_bias_of(NnLowering *l, const NnNode *node, int64_t count);

/* --- attention.c --- */

/* Sets the values' `attention` and `absorbed`. */
void nn_find_attention(NnLowering *l);
NnLowerSumFunc nn_lower_attention;

/* --- movement.c and lines.c --- */

typedef void NnLowerFunc(NnLowering *l, NnValue value);
NnLowerFunc nn_lower_view, nn_lower_reshape, nn_lower_concat, nn_lower_pad, nn_lower_gather;
NnLowerFunc nn_lower_resample, nn_lower_rows, nn_lower_reduce, nn_lower_computed_gather;

/* Along `axis`, line i of the result mixes the lines in row i of `taps`, which is int32. Without
 * `weights`, `taps` has any shape and integer type, and each is a line to copy. */
NnArray nn_emit_resample(NnLowering *l, const NnArray *array, int axis, const NnTensor *taps,
                         const NnTensor *weights);
