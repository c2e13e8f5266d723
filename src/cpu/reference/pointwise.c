/* SPDX-License-Identifier: LGPL-2.1-or-later */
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
        for (int i = 0; i < op->arity; i++)
            x[i] = nn_tensor_real(in[i], from[i]);
        nn_store_real(out->type, out->data, at, op->real(x[0], x[1], x[2]));
    } else {
        int64_t x[3] = {0};
        for (int i = 0; i < op->arity; i++)
            x[i] = nn_tensor_integer(in[i], from[i]);
        nn_store_integer(out->type, out->data, at,
                         op->integer(x[0], x[1], x[2], in[0]->type == NN_UINT64));
    }
}

void nn_accumulate(NnPointwise op, NnTensor *out, int64_t at, const NnTensor *x, int64_t from)
{
    apply(op, (const NnTensor *[]){out, x, x}, (int64_t[]){at, from, from}, out, at);
}

bool nn_reference_pointwise(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    int64_t strides[3][NN_MAX_RANK], from[3] = {0};
    for (int i = 0; i < node->n_inputs; i++)
        nn_broadcast_strides(&in[i]->shape, out->shape.rank, strides[i]);

    NN_FOR_EACH_INDEX (&out->shape, index, at) {
        for (int i = 0; i < node->n_inputs; i++)
            from[i] = nn_dot(index, strides[i], out->shape.rank);
        apply(node->pointwise, (const NnTensor *const *) in, from, out, at);
    }
    return true;
}

bool nn_reference_cast(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    nn_convert(out->type, out->data, in[0]->type, in[0]->data, nn_tensor_count(out));
    return true;
}
