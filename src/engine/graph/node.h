/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The primitives. Each node gives one value, so a value is the index of its node. */
#pragma once

#include "engine/graph/pointwise.h"
#include "engine/tensor.h"

typedef int NnValue;
#define NN_NONE (-1)

#define NN_MAX_OPERANDS 8

typedef enum NnOp {
    NN_OP_INPUT,
    NN_OP_CONSTANT,

    /* Light: an element costs a few reads, so a consumer can compute it where it needs it. */
    NN_OP_POINTWISE, /* operands broadcast by NumPy's rule */
    NN_OP_CAST,      /* as nn_convert() */
    NN_OP_RESHAPE,
    NN_OP_VIEW,
    NN_OP_PAD,    /* x, and a scalar to fill with */
    NN_OP_CONCAT, /* along `axis` */
    NN_OP_GATHER, /* x, indices, whose axes replace `axis`; they count from the end if negative, and
                     are then clamped */
    NN_OP_RESAMPLE, /* x, constant int32 taps [n,t], constant weights [n,t]: along `axis`, out[i] =
                       sum over t of weights[i,t] * x[taps[i,t]] */

    /* Heavy: each has a kernel. */
    NN_OP_CONV,      /* x [N,C,H,W], weights [M,C/groups,kH,kW], and perhaps a bias [M] */
    NN_OP_MATMUL,    /* [...,M,K] and [...,K,N] of equal rank; leading axes broadcast */
    NN_OP_POOL,      /* x [N,C,H,W]; padding takes no part */
    NN_OP_REDUCE,    /* reduced axes stay, with size 1 */
    NN_OP_SOFTMAX,   /* over `rows.axes` together */
    NN_OP_NORMALIZE, /* (x - mean) / sqrt(variance + epsilon) over `rows.axes` */
    NN_OP_TOP_K,     /* int32 indices, best first; the lower index wins a tie, and NaN is largest */
    NN_OP_SCATTER,   /* x [R,C], row indices [U] as a gather's, updates [U,C], applied in order */
    NN_OP_COUNT,
} NnOp;

/* Transposes, slices and broadcasts: index i on axis k moves `step[k] * i` along the operand's
 * axis `axis[k]`, from the element at `start`. A step of 0 repeats, and its axis is -1. Several
 * axes may walk the same one, which gives sliding windows. */
typedef struct NnView {
    int axis[NN_MAX_RANK];
    int64_t step[NN_MAX_RANK];
    int64_t start[NN_MAX_RANK];
} NnView;

typedef enum NnPadMode {
    NN_PAD_CONSTANT,
    NN_PAD_EDGE,
    NN_PAD_REFLECT,
    NN_PAD_WRAP,
} NnPadMode;

typedef struct NnPad {
    NnPadMode mode;
    int64_t before[NN_MAX_RANK], after[NN_MAX_RANK]; /* not negative */
} NnPad;

/* A window that slides over y and x. It stops at the last place where it fits the padded input. */
typedef struct NnWindow {
    int size[2], stride[2], dilation[2], before[2], after[2];
} NnWindow;

#define NN_WINDOW_1X1 ((NnWindow){.size = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}})

typedef struct NnConv {
    NnWindow window; /* its size is taken from the weights */
    int groups;
} NnConv;

typedef enum NnReduction {
    NN_REDUCE_SUM,
    NN_REDUCE_PRODUCT,
    NN_REDUCE_MAX, /* NaN wins */
    NN_REDUCE_MIN,
    NN_REDUCE_REPLACE, /* for a scatter only */
} NnReduction;

typedef struct NnPool {
    NnWindow window;
    NnReduction reduction; /* sum or max */
} NnPool;

/* For primitives that work on rows: the elements that differ only on `axes`. */
typedef struct NnRows {
    NnAxes axes;
    NnReduction reduction;
    float epsilon;
} NnRows;

typedef struct NnTopK {
    int axis;
    int64_t k;
    bool smallest;
} NnTopK;

typedef struct NnNode {
    NnOp op;
    NnType type;
    NnShape shape;
    char *name; /* a GRefString from the model, for messages only; never NULL */
    int n_inputs;
    NnValue inputs[NN_MAX_OPERANDS];
    union {
        NnTensor *constant;
        NnPointwise pointwise;
        NnView view;
        NnPad pad;
        int axis;
        NnConv conv;
        NnPool pool;
        NnRows rows;
        NnTopK top_k;
        NnReduction scatter;
    };
} NnNode;

static inline bool nn_op_is_light(NnOp op)
{
    return op >= NN_OP_POINTWISE && op < NN_OP_CONV;
}

static inline bool nn_op_is_heavy(NnOp op)
{
    return op >= NN_OP_CONV;
}

/* Whether each element depends only on the operands' elements at its own, broadcast, index. */
static inline bool nn_op_is_elementwise(NnOp op)
{
    return op == NN_OP_POINTWISE || op == NN_OP_CAST;
}

static inline bool nn_node_is(const NnNode *node, NnPointwise pointwise)
{
    return node->op == NN_OP_POINTWISE && node->pointwise == pointwise;
}

/* Whether a node is a constant of one element, which it then gives. */
static inline bool nn_read_scalar(const NnNode *node, float *value)
{
    if (node->op != NN_OP_CONSTANT || nn_shape_count(&node->shape) != 1)
        return false;
    *value = (float) nn_tensor_real(node->constant, 0);
    return true;
}

/* "conv", "ADD" and so on. */
const char *nn_node_kind(const NnNode *node);

/* Checks a node against its operands, and sets its type and shape where they follow from them. */
bool nn_node_infer(NnNode *node, const NnNode *const *inputs, GError **error);

/* Arithmetic operations, with a multiply-add as two. */
double nn_node_flops(const NnNode *node, const NnNode *const *inputs);

/* The pointwise operator that a reduction repeats, and the value that it starts from. */
NnPointwise nn_reduction_op(NnReduction reduction);
void nn_reduction_store_identity(NnReduction reduction, NnType type, void *data, int64_t index);
