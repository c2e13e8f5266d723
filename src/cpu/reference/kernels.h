/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/graph/node.h"

/* `out` has the node's type and shape, is not empty, and starts as zeros. */
typedef bool NnReferenceKernel(const NnNode *node, NnTensor *const *in, NnTensor *out,
                               GError **error);

NnReferenceKernel nn_reference_pointwise, nn_reference_cast;
NnReferenceKernel nn_reference_view, nn_reference_pad, nn_reference_concat, nn_reference_gather,
    nn_reference_scatter;
NnReferenceKernel nn_reference_resample, nn_reference_conv, nn_reference_matmul, nn_reference_pool;
NnReferenceKernel nn_reference_reduce, nn_reference_softmax, nn_reference_normalize,
    nn_reference_top_k;

/* Visits a shape that is not empty in row-major order; `flat` counts the elements. */
#define NN_FOR_EACH_INDEX(shape, index, flat)           \
    for (int64_t(index)[NN_MAX_RANK] = {0}, (flat) = 0; \
         (flat) == 0 || nn_shape_next(shape, index); (flat)++)

static inline int64_t nn_dot(const int64_t *index, const int64_t *strides, int rank)
{
    int64_t offset = 0;
    for (int i = 0; i < rank; i++)
        offset += index[i] * strides[i];
    return offset;
}

/* Strides that read `from` at an index of a broadcast shape of `rank`. */
void nn_broadcast_strides(const NnShape *from, int rank, int64_t strides[NN_MAX_RANK]);

/* out[at] = op(out[at], x[from]), in the tensors' own arithmetic. */
void nn_accumulate(NnPointwise op, NnTensor *out, int64_t at, const NnTensor *x, int64_t from);

/* The same for each element of x, in order. `out` has size 1 on the axes that it sums over. */
void nn_accumulate_all(NnPointwise op, NnTensor *out, const NnTensor *x);
