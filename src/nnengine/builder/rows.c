/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reductions, softmax and the normalisations. */
#include "engine/ops/data/layout.h"
#include "engine/ops/layers/norm.h"
#include "engine/ops/math/reduction.h"
#include "nnengine/builder/call.h"

static NnAxes set_of(NneBuilder *builder, NnValue x, const NnShape *list)
{
    NnAxes axes = 0;
    for (int i = 0; i < list->rank && nne_check_axis(builder, x, list->dims[i]); i++) {
        nne_require(builder, !(axes & NN_AXIS(list->dims[i])), "name each axis only once");
        axes |= NN_AXIS(list->dims[i]);
    }
    return axes;
}

/* The given axes, or those from `first` on. */
static NnShape list_axes(NneBuilder *builder, const NneList *given, int first, int rank)
{
    if (given)
        return nne_numbers(builder, "the axes", *given, -1, 0);
    NnShape list = {0};
    for (int axis = first; axis < rank; axis++)
        list.dims[list.rank++] = axis;
    return list;
}

NneOperand *nne_reduce(NneBuilder *builder, NneReduction reduction, NneOperand *input,
                       const NneList *axes, gboolean keep_dimensions)
{
    static const struct {
        const char *name;
        NnStatistic statistic;
        bool real;
    } table[] = {
        [NNE_REDUCE_L1] = {"reduceL1", NN_STATISTIC_L1},
        [NNE_REDUCE_L2] = {"reduceL2", NN_STATISTIC_L2, true},
        [NNE_REDUCE_LOG_SUM] = {"reduceLogSum", NN_STATISTIC_LOG_SUM, true},
        [NNE_REDUCE_LOG_SUM_EXP] = {"reduceLogSumExp", NN_STATISTIC_LOG_SUM_EXP, true},
        [NNE_REDUCE_MAX] = {"reduceMax", NN_STATISTIC_MAX},
        [NNE_REDUCE_MEAN] = {"reduceMean", NN_STATISTIC_MEAN, true},
        [NNE_REDUCE_MIN] = {"reduceMin", NN_STATISTIC_MIN},
        [NNE_REDUCE_PRODUCT] = {"reduceProduct", NN_STATISTIC_PRODUCT},
        [NNE_REDUCE_SUM] = {"reduceSum", NN_STATISTIC_SUM},
        [NNE_REDUCE_SUM_SQUARE] = {"reduceSumSquare", NN_STATISTIC_SUM_SQUARE},
    };
    const bool known = (unsigned) reduction < G_N_ELEMENTS(table);
    NnBuilder *b = nne_begin(builder, known ? table[reduction].name : "reduce");
    if (!nne_require(builder, known, "%d is not a reduction", reduction) || !known)
        return NULL;

    const NnValue x =
        table[reduction].real ? nne_real(builder, input, -1) : nne_wide(builder, input);
    const NnShape list = list_axes(builder, axes, 0, nn_rank_of(b, x));
    const NnAxes set = set_of(builder, x, &list);
    const NnValue y = nn_statistic(b, x, table[reduction].statistic, set);
    return nne_end(builder, keep_dimensions ? y : nn_squeeze(b, y, set));
}

NneOperand *nne_softmax(NneBuilder *builder, NneOperand *input, int axis)
{
    NnBuilder *b = nne_begin(builder, "softmax");
    const NnValue x = nne_value(builder, input);
    return nne_check_axis(builder, x, axis) ? nne_end(builder, nn_softmax(b, x, NN_AXIS(axis)))
                                            : NULL;
}

NneOperand *nne_batch_normalization(NneBuilder *builder, NneOperand *input, NneOperand *mean,
                                    NneOperand *variance, NneOperand *scale, NneOperand *bias,
                                    int axis, double epsilon)
{
    NnBuilder *b = nne_begin(builder, "batchNormalization");
    const NnValue x = nne_real(builder, input, -1);
    nne_check_axis(builder, x, axis);
    nne_require(builder, mean && variance, "the mean or the variance is missing");
    const NnShape vector = NN_SHAPE(nn_dim_of(b, x, axis));
    const NnBatchNorm norm = {
        nne_parameter(builder, "the mean", mean, &vector),
        nne_parameter(builder, "the variance", variance, &vector),
        nne_parameter(builder, "the scale", scale, &vector),
        nne_parameter(builder, "the bias", bias, &vector),
        axis,
        epsilon,
    };
    return nne_end(builder, nn_batch_norm(b, x, &norm));
}

/* A scale or bias whose axes are x's `axes`, in that order; laid out to broadcast against x. */
static NnValue spread(NneBuilder *builder, NnBuilder *b, const char *name, NneOperand *operand,
                      NnValue x, const NnShape *axes)
{
    NnShape own = {axes->rank}, wide = {nn_rank_of(b, x)};
    NnView view = {0};
    for (int k = 0; k < wide.rank; k++)
        wide.dims[k] = 1;
    for (int i = 0; i < axes->rank; i++) {
        const int k = (int) axes->dims[i];
        own.dims[i] = wide.dims[k] = nn_dim_of(b, x, k);
        view.axis[k] = i;
        view.step[k] = 1;
    }
    return operand ? nn_view(b, nne_parameter(builder, name, operand, &own), &wide, &view)
                   : NN_NONE;
}

static NneOperand *normalize(NneBuilder *builder, NnBuilder *b, NnValue x, NnAxes over,
                             NneOperand *scale, NneOperand *bias, const NnShape *their_axes,
                             double epsilon)
{
    if (nne_builder_get_error(builder))
        return NULL;
    const NnValue factor = spread(builder, b, "the scale", scale, x, their_axes);
    const NnValue shift = spread(builder, b, "the bias", bias, x, their_axes);
    return nne_end(builder, nn_affine(b, nn_normalize(b, x, over, (float) epsilon), factor, shift));
}

NneOperand *nne_instance_normalization(NneBuilder *builder, NneOperand *input, NneOperand *scale,
                                       NneOperand *bias, NneLayout layout, double epsilon)
{
    NnBuilder *b = nne_begin(builder, "instanceNormalization");
    const NnValue x = nne_real(builder, input, 4);
    nne_require(builder, (unsigned) layout <= NNE_LAYOUT_NHWC, "%d is not a layout", layout);
    const int channels = layout == NNE_LAYOUT_NCHW ? 1 : 3;
    return normalize(builder, b, x, NN_AXES(1, 4) & ~NN_AXIS(channels), scale, bias,
                     &NN_SHAPE(channels), epsilon);
}

NneOperand *nne_layer_normalization(NneBuilder *builder, NneOperand *input, NneOperand *scale,
                                    NneOperand *bias, const NneList *axes, double epsilon)
{
    NnBuilder *b = nne_begin(builder, "layerNormalization");
    const NnValue x = nne_real(builder, input, -1);
    const NnShape list = list_axes(builder, axes, 1, nn_rank_of(b, x));
    return normalize(builder, b, x, set_of(builder, x, &list), scale, bias, &list, epsilon);
}
