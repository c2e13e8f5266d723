/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Primitives that look at whole rows. */
#include <math.h>
#include <stdlib.h>

#include "cpu/reference/kernels.h"

/* Reduces x over `axes`, in double if x is real. The reduced axes stay, with size 1. */
static NnTensor *reduce(const NnTensor *x, NnAxes axes, NnReduction reduction, GError **error)
{
    NnShape shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = axes & NN_AXIS(i) ? 1 : shape.dims[i];
    NnTensor *out = nn_tensor_new(nn_type_is_float(x->type) ? NN_FLOAT64 : x->type, &shape, error);
    if (!out)
        return NULL;
    for (int64_t i = 0; i < nn_tensor_count(out); i++)
        nn_reduction_store_identity(reduction, out->type, out->data, i);

    if (x->size)
        nn_accumulate_all(nn_reduction_op(reduction), out, x);
    return out;
}

bool nn_reference_reduce(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    g_autoptr(NnTensor) wide = reduce(in[0], node->rows.axes, node->rows.reduction, error);
    if (wide)
        nn_convert(out->type, out->data, wide->type, wide->data, nn_tensor_count(out));
    return wide;
}

typedef double (*RowFunc)(double x, double statistic, double length, double epsilon);

/* out = func(x, the reduction of `measured` over x's row). `out` may be x. */
static bool map_rows(const NnRows *rows, const NnTensor *x, const NnTensor *measured,
                     NnReduction reduction, RowFunc func, NnTensor *out, GError **error)
{
    g_autoptr(NnTensor) statistics = reduce(measured, rows->axes, reduction, error);
    if (!statistics)
        return false;
    int64_t strides[NN_MAX_RANK];
    nn_broadcast_strides(&statistics->shape, x->shape.rank, strides);
    const double length = (double) nn_shape_product(&x->shape, rows->axes);
    NN_FOR_EACH_INDEX (&x->shape, index, at) {
        const double statistic = nn_tensor_real(statistics, nn_dot(index, strides, x->shape.rank));
        nn_store_real(out->type, out->data, at,
                      func(nn_tensor_real(x, at), statistic, length, rows->epsilon));
    }
    return true;
}

static double exp_below_max(double x, double max, double length, double epsilon)
{
    return exp(x - max);
}

static double share_of_sum(double x, double sum, double length, double epsilon)
{
    return x / sum;
}

bool nn_reference_softmax(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    g_autoptr(NnTensor) powers = nn_tensor_new(NN_FLOAT64, &out->shape, error);
    return powers &&
           map_rows(&node->rows, in[0], in[0], NN_REDUCE_MAX, exp_below_max, powers, error) &&
           map_rows(&node->rows, powers, powers, NN_REDUCE_SUM, share_of_sum, out, error);
}

static double less_mean(double x, double sum, double length, double epsilon)
{
    return x - sum / length;
}

static double over_deviation(double x, double squares, double length, double epsilon)
{
    return x / sqrt(squares / length + epsilon);
}

bool nn_reference_normalize(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    g_autoptr(NnTensor) centred = nn_tensor_new(NN_FLOAT64, &out->shape, error);
    g_autoptr(NnTensor) squares = centred ? nn_tensor_new(NN_FLOAT64, &out->shape, error) : NULL;
    if (!squares || !map_rows(&node->rows, in[0], in[0], NN_REDUCE_SUM, less_mean, centred, error))
        return false;
    for (int64_t i = 0; i < nn_tensor_count(out); i++)
        ((double *) squares->data)[i] = nn_tensor_real(centred, i) * nn_tensor_real(centred, i);
    return map_rows(&node->rows, centred, squares, NN_REDUCE_SUM, over_deviation, out, error);
}

typedef struct Line {
    const NnTensor *x;
    int64_t start, stride;
    bool smallest;
} Line;

static bool is_less(const NnTensor *x, int64_t a, int64_t b)
{
    if (!nn_type_is_float(x->type))
        return nn_pointwise_ops[NN_LESS].integer(nn_tensor_integer(x, a), nn_tensor_integer(x, b),
                                                 0, x->type == NN_UINT64);
    return !isnan(nn_tensor_real(x, a)) && !(nn_tensor_real(x, a) >= nn_tensor_real(x, b));
}

static int compare_positions(const void *left, const void *right, void *data)
{
    const Line *line = data;
    const int32_t i = *(const int32_t *) left, j = *(const int32_t *) right;
    const int64_t a = line->start + i * line->stride, b = line->start + j * line->stride;
    const int ascending = is_less(line->x, b, a) - is_less(line->x, a, b);
    if (!ascending)
        return i - j;
    return line->smallest ? ascending : -ascending;
}

bool nn_reference_top_k(const NnNode *node, NnTensor *const *in, NnTensor *out, GError **error)
{
    const NnTopK *top = &node->top_k;
    const NnShape *shape = &in[0]->shape;
    const int64_t size = shape->dims[top->axis];
    const int64_t inner = nn_shape_stride(shape, top->axis);
    g_autoptr(NnTensor) scratch = nn_tensor_new(NN_INT32, &NN_SHAPE(size), error);
    if (!scratch)
        return false;

    int32_t *order = scratch->data;
    for (int64_t l = 0; l < nn_tensor_count(in[0]) / size; l++) {
        Line line = {in[0], l / inner * size * inner + l % inner, inner, top->smallest};
        for (int32_t i = 0; i < size; i++)
            order[i] = i;
        /* Unlike GLib's, this sort survives a lack of memory. */
        qsort_r(order, size, sizeof(*order), compare_positions, &line);
        for (int64_t i = 0; i < top->k; i++)
            ((int32_t *) out->data)[(l / inner * top->k + i) * inner + l % inner] = order[i];
    }
    return true;
}
