/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Weighted sums and sliding windows, accumulated in double. */
#include <math.h>
#include <string.h>

#include "cpu/reference/kernels.h"

bool nn_reference_resample(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    int64_t strides[NN_MAX_RANK];
    nn_shape_strides(&in[0]->shape, strides);
    const int64_t taps = in[1]->shape.dims[1], stride = strides[node->axis];

    NN_FOR_EACH_INDEX (&out->shape, index, at) {
        const int64_t i = index[node->axis];
        const int64_t line = nn_dot(index, strides, out->shape.rank) - i * stride;
        double sum = 0;
        for (int64_t t = i * taps; t < (i + 1) * taps; t++)
            sum += nn_tensor_real(in[2], t) *
                   nn_tensor_real(in[0], line + nn_tensor_integer(in[1], t) * stride);
        nn_store_real(out->type, out->data, at, sum);
    }
    return true;
}

/* The outputs, from `first` up to `end`, for which a tap of the window lies inside the input, at
 * `output * stride + offset`. */
typedef struct Span {
    int64_t first, end, stride, offset;
} Span;

static Span tap_span(const NnWindow *window, int axis, int64_t tap, const NnShape *in,
                     const NnShape *out)
{
    const int64_t stride = window->stride[axis];
    const int64_t offset = tap * window->dilation[axis] - window->before[axis];
    const int64_t end = nn_div_up(MAX(in->dims[2 + axis] - offset, 0), stride);
    return (Span){nn_div_up(MAX(-offset, 0), stride), MIN(end, out->dims[2 + axis]), stride,
                  offset};
}

/* Adds one input plane, filtered by one kernel, to an output plane. */
static void convolve_plane(const NnNode *node, const NnShape *in, const double *plane,
                           const double *kernel, double *sums)
{
    const NnWindow *window = &node->conv.window;
    for (int ky = 0; ky < window->size[0]; ky++) {
        const Span rows = tap_span(window, 0, ky, in, &node->shape);
        for (int kx = 0; kx < window->size[1]; kx++) {
            const Span columns = tap_span(window, 1, kx, in, &node->shape);
            const double weight = *kernel++;
            for (int64_t y = rows.first; y < rows.end; y++) {
                const double *row = plane + (y * rows.stride + rows.offset) * in->dims[3];
                for (int64_t x = columns.first; x < columns.end; x++)
                    sums[y * node->shape.dims[3] + x] +=
                        weight * row[x * columns.stride + columns.offset];
            }
        }
    }
}

bool nn_reference_conv(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    g_autoptr(NnTensor) x = nn_tensor_convert(in[0], NN_FLOAT64, error);
    g_autoptr(NnTensor) weights = x ? nn_tensor_convert(in[1], NN_FLOAT64, error) : NULL;
    g_autoptr(NnTensor) sums = weights ? nn_tensor_new(NN_FLOAT64, &out->shape, error) : NULL;
    if (!sums)
        return false;

    const int64_t filters = out->shape.dims[1], depth = weights->shape.dims[1];
    const int64_t in_area = nn_shape_product(&x->shape, NN_AXES(2, 4));
    const int64_t out_area = nn_shape_product(&out->shape, NN_AXES(2, 4));
    const int64_t kernel_area = nn_shape_product(&weights->shape, NN_AXES(2, 4));
    for (int64_t p = 0; p < out->shape.dims[0] * filters; p++) {
        const int64_t filter = p % filters, group = filter / (filters / node->conv.groups);
        const int64_t first_plane = p / filters * x->shape.dims[1] + group * depth;
        double *plane = (double *) sums->data + p * out_area;
        for (int64_t i = 0; node->n_inputs > 2 && i < out_area; i++)
            plane[i] = nn_tensor_real(in[2], filter);
        for (int64_t c = 0; c < depth; c++)
            convolve_plane(node, &x->shape, (double *) x->data + (first_plane + c) * in_area,
                           (double *) weights->data + (filter * depth + c) * kernel_area, plane);
    }
    nn_convert(out->type, out->data, NN_FLOAT64, sums->data, nn_tensor_count(out));
    return true;
}

bool nn_reference_pool(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const NnWindow *w = &node->pool.window;
    const NnPointwiseInfo *op = &nn_pointwise_ops[nn_reduction_op(node->pool.reduction)];
    const int64_t *size = in[0]->shape.dims;

    NN_FOR_EACH_INDEX (&out->shape, index, at) {
        const int64_t plane = index[0] * size[1] + index[1];
        double result = node->pool.reduction == NN_REDUCE_MAX ? -INFINITY : 0;
        for (int64_t tap = 0; tap < (int64_t) w->size[0] * w->size[1]; tap++) {
            const int64_t y =
                index[2] * w->stride[0] + tap / w->size[1] * w->dilation[0] - w->before[0];
            const int64_t x =
                index[3] * w->stride[1] + tap % w->size[1] * w->dilation[1] - w->before[1];
            if (y >= 0 && y < size[2] && x >= 0 && x < size[3])
                result =
                    op->real(result, nn_tensor_real(in[0], (plane * size[2] + y) * size[3] + x), 0);
        }
        nn_store_real(out->type, out->data, at, result);
    }
    return true;
}

/* c += a b, for [m,k] and [k,n]. Unsigned sums wrap as any integer type's do. */
#define MULTIPLY(Type, a, b, c)                                                               \
    for (int64_t i = 0; i < m * k; i++) {                                                     \
        for (int64_t j = 0; j < n; j++)                                                       \
            ((Type *) sums->data)[(c) + i / k * n + j] +=                                     \
                ((Type *) left->data)[(a) + i] * ((Type *) right->data)[(b) + i % k * n + j]; \
    }

bool nn_reference_matmul(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const NnType wide = nn_type_is_float(out->type) ? NN_FLOAT64 : NN_UINT64;
    g_autoptr(NnTensor) left = nn_tensor_convert(in[0], wide, error);
    g_autoptr(NnTensor) right = left ? nn_tensor_convert(in[1], wide, error) : NULL;
    g_autoptr(NnTensor) sums = right ? nn_tensor_new(wide, &out->shape, error) : NULL;
    if (!sums)
        return false;

    NnShape batch = out->shape;
    batch.rank -= 2;
    const int64_t m = batch.dims[batch.rank], n = batch.dims[batch.rank + 1],
                  k = left->shape.dims[batch.rank + 1];
    int64_t left_strides[NN_MAX_RANK], right_strides[NN_MAX_RANK];
    nn_broadcast_strides(&left->shape, out->shape.rank, left_strides);
    nn_broadcast_strides(&right->shape, out->shape.rank, right_strides);

    NN_FOR_EACH_INDEX (&batch, index, matrix) {
        const int64_t a = nn_dot(index, left_strides, batch.rank),
                      b = nn_dot(index, right_strides, batch.rank);
        if (wide == NN_FLOAT64) {
            MULTIPLY(double, a, b, matrix *m *n)
        } else {
            MULTIPLY(uint64_t, a, b, matrix * m * n)
        }
    }
    nn_convert(out->type, out->data, wide, sums->data, nn_tensor_count(out));
    return true;
}
