/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Primitives that move elements without looking at them. */
#include <string.h>

#include "cpu/reference/kernels.h"

static void copy(NnTensor *to, int64_t at, const NnTensor *x, int64_t from, int64_t count)
{
    const size_t size = nn_types[to->type].size;
    memcpy((char *) to->data + at * size, (const char *) x->data + from * size, count * size);
}

bool nn_reference_view(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const NnView *view = &node->view;
    int64_t from[NN_MAX_RANK], strides[NN_MAX_RANK];
    nn_shape_strides(&in[0]->shape, from);
    for (int k = 0; k < out->shape.rank; k++)
        strides[k] = view->axis[k] < 0 ? 0 : view->step[k] * from[view->axis[k]];

    const int64_t start = nn_dot(view->start, from, in[0]->shape.rank);
    NN_FOR_EACH_INDEX (&out->shape, index, at)
        copy(out, at, in[0], start + nn_dot(index, strides, out->shape.rank), 1);
    return true;
}

static int64_t wrap(int64_t i, int64_t period)
{
    return (i % period + period) % period;
}

/* Where position i of an axis of `size` reads from; outside the axis for the fill value. */
static int64_t pad_source(NnPadMode mode, int64_t i, int64_t size)
{
    const int64_t period = MAX(2 * size - 2, 1);
    switch (mode) {
    case NN_PAD_EDGE:
        return CLAMP(i, 0, size - 1);
    case NN_PAD_REFLECT:
        return MIN(wrap(i, period), period - wrap(i, period));
    case NN_PAD_WRAP:
        return wrap(i, size);
    default:
        return i;
    }
}

bool nn_reference_pad(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const NnShape *shape = &in[0]->shape;
    NN_FOR_EACH_INDEX (&out->shape, index, at) {
        int64_t from = 0;
        bool inside = true;
        for (int k = 0; k < shape->rank; k++) {
            const int64_t i =
                pad_source(node->pad.mode, index[k] - node->pad.before[k], shape->dims[k]);
            inside &= i >= 0 && i < shape->dims[k];
            from = from * shape->dims[k] + i;
        }
        copy(out, at, in[!inside], inside ? from : 0, 1);
    }
    return true;
}

bool nn_reference_concat(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const int64_t outer = nn_shape_product(&out->shape, NN_AXES(0, node->axis));
    for (int64_t o = 0, at = 0; o < outer; o++) {
        for (int i = 0; i < node->n_inputs; i++) {
            const int64_t run = nn_tensor_count(in[i]) / outer;
            copy(out, at, in[i], o * run, run);
            at += run;
        }
    }
    return true;
}

static int64_t resolve_index(const NnTensor *indices, int64_t i, int64_t size)
{
    int64_t index = nn_tensor_integer(indices, i);
    index += index < 0 ? size : 0;
    return CLAMP(index, 0, size - 1);
}

bool nn_reference_gather(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const NnShape *shape = &in[0]->shape;
    const int64_t outer = nn_shape_product(shape, NN_AXES(0, node->axis));
    const int64_t inner = nn_shape_stride(shape, node->axis);
    const int64_t size = shape->dims[node->axis], count = nn_tensor_count(in[1]);
    for (int64_t o = 0; o < outer; o++) {
        for (int64_t i = 0; i < count; i++)
            copy(out, (o * count + i) * inner, in[0],
                 (o * size + resolve_index(in[1], i, size)) * inner, inner);
    }
    return true;
}

bool nn_reference_scatter(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const int64_t rows = out->shape.dims[0], columns = out->shape.dims[1];
    copy(out, 0, in[0], 0, rows * columns);
    for (int64_t from = 0; from < nn_tensor_count(in[2]); from++) {
        const int64_t at = resolve_index(in[1], from / columns, rows) * columns + from % columns;
        if (node->scatter == NN_REDUCE_REPLACE)
            copy(out, at, in[2], from, 1);
        else
            nn_accumulate(nn_reduction_op(node->scatter), out, at, in[2], from);
    }
    return true;
}
