/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "cpu/reference/kernels.h"

void nn_broadcast_strides(const NnShape *from, int rank, int64_t strides[NN_MAX_RANK])
{
    int64_t stride = 1;
    for (int i = rank - 1, k = from->rank - 1; i >= 0; i--, k--) {
        const int64_t size = k >= 0 ? from->dims[k] : 1;
        strides[i] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

static void apply(NnPointwise pointwise, const NnTensor *const *in, const int64_t *from,
                  NnTensor *out, int64_t at)
{
    const NnPointwiseInfo *op = &nn_pointwise_ops[pointwise];
    if (nn_type_is_float(in[0]->type)) {
        double x[3] = {0};
        for (int i = 0; i < MIN(op->arity, 3); i++)
            x[i] = nn_tensor_real(in[i], from[i]);
        nn_store_real(out->type, out->data, at, op->real(x[0], x[1], x[2]));
    } else {
        int64_t x[3] = {0};
        for (int i = 0; i < MIN(op->arity, 3); i++)
            x[i] = nn_tensor_integer(in[i], from[i]);
        nn_store_integer(out->type, out->data, at,
                         op->integer(x[0], x[1], x[2], in[0]->type == NN_UINT64));
    }
}

void nn_accumulate(NnPointwise op, NnTensor *out, int64_t at, const NnTensor *x, int64_t from)
{
    apply(op, (const NnTensor *[]){out, x, x}, (int64_t[]){at, from, from}, out, at);
}

/* The result, and three operands. */
#define TENSORS 4

#define APPLY_AS(Type, formula)                                                    \
    for (int64_t i = 0; i < length; i++) {                                         \
        const Type a = ((Type *) in[0]->data)[at[1] + i * steps[1]];               \
        G_GNUC_UNUSED const Type b = ((Type *) in[1]->data)[at[2] + i * steps[2]]; \
        ((Type *) out->data)[at[0] + i * steps[0]] = (Type) (formula);             \
    }

/* Weights are folded here, so their two types are spared the conversions, and what all quantised
 * weights go through is spared the call. */
static void apply_line(NnPointwise pointwise, const NnTensor *const *in, NnTensor *out,
                       const int64_t *at, const int64_t *steps, int64_t length)
{
    const NnPointwiseInfo *op = &nn_pointwise_ops[pointwise];
    const bool alike = op->arity < 3 && in[0]->type == out->type && in[1]->type == out->type;
    const bool floats = alike && out->type == NN_FLOAT32, words = alike && out->type == NN_INT32;
    if (floats && pointwise == NN_SUB) {
        APPLY_AS(float, a - b)
    } else if (floats && pointwise == NN_MUL) {
        APPLY_AS(float, (a * b))
    } else if (floats) {
        APPLY_AS(float, op->real(a, b, 0))
    } else if (words && pointwise == NN_ADD) {
        APPLY_AS(uint32_t, a + b)
    } else if (words && pointwise == NN_SUB) {
        APPLY_AS(uint32_t, a - b)
    } else if (words && pointwise == NN_ABS) {
        APPLY_AS(int32_t, llabs(a))
    } else if (words) {
        APPLY_AS(int32_t, op->integer(a, b, 0, false))
    } else {
        for (int64_t i = 0; i < length; i++)
            apply(pointwise, in,
                  (int64_t[]){at[1] + i * steps[1], at[2] + i * steps[2], at[3] + i * steps[3]},
                  out, at[0] + i * steps[0]);
    }
}

/* In row-major order. A line takes as many of the last axes as all tensors cross in even steps. */
static void apply_all(NnPointwise pointwise, const NnTensor *const *in, NnTensor *out,
                      NnShape shape)
{
    int64_t strides[TENSORS][NN_MAX_RANK], steps[TENSORS] = {0}, at[TENSORS], length = 1;
    for (int t = 0; t < TENSORS; t++)
        nn_broadcast_strides(t ? &in[t - 1]->shape : &out->shape, shape.rank, strides[t]);
    for (; shape.rank > 0; shape.rank--) {
        const int axis = shape.rank - 1;
        bool even = true;
        for (int t = 0; t < TENSORS; t++) {
            steps[t] = length == 1 ? strides[t][axis] : steps[t];
            even &= strides[t][axis] == steps[t] * length;
        }
        if (!even && shape.dims[axis] > 1)
            break;
        length *= shape.dims[axis];
    }
    NN_FOR_EACH_INDEX (&shape, index, line) {
        for (int t = 0; t < TENSORS; t++)
            at[t] = nn_dot(index, strides[t], shape.rank);
        apply_line(pointwise, in, out, at, steps, length);
    }
}

void nn_accumulate_all(NnPointwise op, NnTensor *out, const NnTensor *x)
{
    apply_all(op, (const NnTensor *[]){out, x, x}, out, x->shape);
}

bool nn_reference_pointwise(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const int last = node->n_inputs - 1;
    apply_all(node->pointwise, (const NnTensor *[]){in[0], in[MIN(1, last)], in[last]}, out,
              out->shape);
    return true;
}

bool nn_reference_cast(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    nn_convert(out->type, out->data, in[0]->type, in[0]->data, nn_tensor_count(out));
    return true;
}
