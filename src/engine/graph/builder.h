/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one way to make a graph. Each node is checked and its shape inferred as it is added, and
 * whatever has only constant operands is folded at once, so shape arithmetic can be read back.
 *
 * The first failure sticks: from then on every call gives NN_NONE, and nn_builder_finish()
 * reports it. So callers chain calls freely and check once. Axes are never negative here.
 */
#pragma once

#include "engine/graph/graph.h"
#include "engine/limit.h"

typedef struct NnBuilder NnBuilder;

NnBuilder *nn_builder_new(NnBackend *reference);
void nn_builder_free(NnBuilder *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnBuilder, nn_builder_free)

/* The graph, without what no output needs. Afterwards the builder can only be freed. */
NnGraph *nn_builder_finish(NnBuilder *b, GError **error);

/* Names the nodes that follow. A very long name is cut. */
void nn_builder_set_name(NnBuilder *b, const char *name);

/* Both give NN_NONE. The second takes ownership of `error`. */
NnValue nn_builder_fail(NnBuilder *b, NnError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
NnValue nn_builder_take_error(NnBuilder *b, GError *error);
const GError *nn_builder_error(const NnBuilder *b);
/* Hands over the failure, if any, and lets the builder go on. */
GError *nn_builder_steal_error(NnBuilder *b);

/* Folding counts its operations against NN_LIMIT_FOLDING_WORK, or the limit set here. So must
 * whoever else computes on constants. Spending more than is left fails the builder. */
void nn_builder_set_work_limit(NnBuilder *b, NnLimit limit);
uint64_t nn_builder_work_left(const NnBuilder *b);
bool nn_builder_spend_work(NnBuilder *b, uint64_t work);

/* Valid as long as the value. For NN_NONE, a float scalar that is not constant. */
const NnNode *nn_builder_node(const NnBuilder *b, NnValue value);

static inline const NnShape *nn_shape_of(const NnBuilder *b, NnValue value)
{
    return &nn_builder_node(b, value)->shape;
}

static inline NnType nn_type_of(const NnBuilder *b, NnValue value)
{
    return nn_builder_node(b, value)->type;
}

/* NULL unless the value is constant. */
static inline NnTensor *nn_constant_of(const NnBuilder *b, NnValue value)
{
    const NnNode *node = nn_builder_node(b, value);
    return node->op == NN_OP_CONSTANT ? node->constant : NULL;
}

/* Adds any node but an input; its name is ignored. The functions below are shorthands for this. */
NnValue nn_builder_add(NnBuilder *b, const NnNode *description);

/* Weights are large, and each step of folding them leaves a copy. So if all of `values` are
 * constants, this frees every other node that was added since the mark, and renumbers them. */
NnValue nn_builder_mark(const NnBuilder *b);
void nn_builder_keep_only(NnBuilder *b, NnValue mark, NnValue *values, int count);

/* --- The graph's edges --- */

NnValue nn_input(NnBuilder *b, const char *name, NnType type, const NnShape *shape);
NnValue nn_image_input(NnBuilder *b, const char *name, NnType type, const NnShape *shape,
                       NnImageLayout layout);
/* An input that decides shapes: a constant here, and a plan accepts no other value for it. */
NnValue nn_bound_input(NnBuilder *b, const char *name, NnTensor *value);

void nn_output(NnBuilder *b, const char *name, NnValue value);
/* An output that becomes the input of that name at the next run, and is not handed out. */
void nn_state_output(NnBuilder *b, const char *input, NnValue value);

/* Takes a reference of its own to `tail`. */
void nn_builder_set_tail(NnBuilder *b, NnTail *tail, const NnValue *operands, int count);
void nn_tail_output(NnBuilder *b, const char *name, int tail_index);

/* --- Constants --- */

NnValue nn_constant(NnBuilder *b, NnTensor *tensor);
/* Zeros to fill in and hand to nn_constant(). NULL after a failure. */
NnTensor *nn_table_new(NnBuilder *b, NnType type, const NnShape *shape);
/* Copies `data`. */
NnValue nn_constant_from(NnBuilder *b, NnType type, const NnShape *shape, const void *data);
NnValue nn_scalar(NnBuilder *b, NnType type, double value);
/* 0, 1, 2 ... as int32, along `axis` of a shape of `rank` whose other dimensions are 1. */
NnValue nn_iota(NnBuilder *b, int64_t count, int axis, int rank);

/* --- Pointwise --- */

NnValue nn_unary(NnBuilder *b, NnPointwise op, NnValue x);
NnValue nn_binary(NnBuilder *b, NnPointwise op, NnValue x, NnValue y);
NnValue nn_ternary(NnBuilder *b, NnPointwise op, NnValue x, NnValue y, NnValue z);
/* With a scalar of x's type as the second operand. */
NnValue nn_binary_scalar(NnBuilder *b, NnPointwise op, NnValue x, double y);
NnValue nn_select(NnBuilder *b, NnValue condition, NnValue yes, NnValue no);
NnValue nn_cast(NnBuilder *b, NnValue x, NnType type);

/* --- Movement --- */

NnValue nn_reshape(NnBuilder *b, NnValue x, const NnShape *shape);
NnValue nn_view(NnBuilder *b, NnValue x, const NnShape *shape, const NnView *view);
/* Axis k of the result is axis order[k] of x. */
NnValue nn_transpose(NnBuilder *b, NnValue x, const int *order);
NnValue nn_slice(NnBuilder *b, NnValue x, int axis, int64_t start, int64_t count, int64_t step);
NnValue nn_broadcast(NnBuilder *b, NnValue x, const NnShape *shape);
/* `fill` is a scalar, or NN_NONE for zero. */
NnValue nn_pad(NnBuilder *b, NnValue x, const NnPad *pad, NnValue fill);
/* Of any number of parts. */
NnValue nn_concat(NnBuilder *b, const NnValue *parts, int count, int axis);
NnValue nn_gather(NnBuilder *b, NnValue x, NnValue indices, int axis);
NnValue nn_scatter(NnBuilder *b, NnValue x, NnValue indices, NnValue updates,
                   NnReduction reduction);
NnValue nn_resample(NnBuilder *b, NnValue x, NnValue taps, NnValue weights, int axis);

/* --- Kernels --- */

/* `bias` may be NN_NONE. */
NnValue nn_conv(NnBuilder *b, NnValue x, NnValue weights, NnValue bias, const NnConv *conv);
NnValue nn_matmul(NnBuilder *b, NnValue left, NnValue right);
NnValue nn_pool(NnBuilder *b, NnValue x, const NnPool *pool);
NnValue nn_reduce(NnBuilder *b, NnValue x, NnReduction reduction, NnAxes axes);
NnValue nn_softmax(NnBuilder *b, NnValue x, NnAxes axes);
NnValue nn_normalize(NnBuilder *b, NnValue x, NnAxes axes, float epsilon);
NnValue nn_top_k(NnBuilder *b, NnValue x, const NnTopK *top_k);
