/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/reduction.h"

#include <math.h>

#include "engine/ops/data/layout.h"

NnValue nn_lp_power(NnBuilder *b, NnValue x, double p)
{
    if (p == 2)
        return nn_mul(b, x, x);
    x = nn_unary(b, NN_ABS, x);
    return p == 1 ? x : nn_binary_scalar(b, NN_POW, x, p);
}

NnValue nn_lp_root(NnBuilder *b, NnValue sum, double p)
{
    if (p == 2)
        return nn_unary(b, NN_SQRT, sum);
    return p == 1 ? sum : nn_binary_scalar(b, NN_POW, sum, 1 / p);
}

static NnValue sum(NnBuilder *b, NnValue x, NnAxes axes)
{
    return nn_reduce(b, x, NN_REDUCE_SUM, axes);
}

/* What to take off before exp(), so that it cannot overflow: the peak, unless that is infinite. */
static NnValue finite_peak(NnBuilder *b, NnValue peak)
{
    return nn_where(b, nn_unary(b, NN_NOT, nn_unary(b, NN_IS_INF, peak)), peak, 0);
}

static NnValue exp_less(NnBuilder *b, NnValue x, NnValue peak)
{
    return nn_unary(b, NN_EXP, nn_sub(b, x, peak));
}

static NnValue real_statistic(NnBuilder *b, NnValue x, NnStatistic statistic, NnAxes axes)
{
    if (statistic == NN_STATISTIC_L2)
        return nn_lp_root(b, sum(b, nn_lp_power(b, x, 2), axes), 2);
    if (statistic == NN_STATISTIC_LOG_SUM)
        return nn_unary(b, NN_LOG, sum(b, x, axes));
    const NnValue peak = finite_peak(b, nn_reduce(b, x, NN_REDUCE_MAX, axes));
    return nn_add(b, nn_unary(b, NN_LOG, sum(b, exp_less(b, x, peak), axes)), peak);
}

static NnValue mean(NnBuilder *b, NnValue x, NnAxes axes)
{
    const NnType type = nn_type_of(b, x);
    const double count = (double) MAX(nn_shape_product(nn_shape_of(b, x), axes), 1);
    if (nn_type_is_float(type))
        return nn_cast(b, nn_linear(b, sum(b, nn_widen(b, x), axes), 1 / count, 0), type);
    x = nn_types[type].size < 4 ? nn_cast(b, x, NN_INT32) : x;
    return nn_cast(b, nn_binary_scalar(b, NN_DIV, sum(b, x, axes), count), type);
}

NnValue nn_statistic(NnBuilder *b, NnValue x, NnStatistic statistic, NnAxes axes)
{
    const NnType type = nn_type_of(b, x);
    switch (statistic) {
    case NN_STATISTIC_SUM:
        return sum(b, x, axes);
    case NN_STATISTIC_PRODUCT:
        return nn_reduce(b, x, NN_REDUCE_PRODUCT, axes);
    case NN_STATISTIC_MAX:
        return nn_reduce(b, x, NN_REDUCE_MAX, axes);
    case NN_STATISTIC_MIN:
        return nn_reduce(b, x, NN_REDUCE_MIN, axes);
    case NN_STATISTIC_MEAN:
        return mean(b, x, axes);
    case NN_STATISTIC_L1:
        return sum(b, nn_lp_power(b, x, 1), axes);
    case NN_STATISTIC_SUM_SQUARE:
        return sum(b, nn_lp_power(b, x, 2), axes);
    default:
        x = nn_type_is_float(type) ? x : nn_cast(b, x, NN_FLOAT64);
        return nn_cast(b, real_statistic(b, x, statistic, axes), type);
    }
}

NnValue nn_log_softmax(NnBuilder *b, NnValue x, NnAxes axes)
{
    x = nn_sub(b, x, nn_reduce(b, x, NN_REDUCE_MAX, axes));
    return nn_sub(b, x, nn_unary(b, NN_LOG, sum(b, nn_unary(b, NN_EXP, x), axes)));
}

NnValue nn_arg_extreme(NnBuilder *b, NnValue x, int axis, bool smallest, bool last)
{
    const NnValue index =
        nn_top_k(b, last ? nn_reverse(b, x, axis) : x, &(NnTopK){axis, 1, smallest});
    return last ? nn_linear(b, index, -1, (double) nn_dim_of(b, x, axis) - 1) : index;
}

static NnValue combine(NnBuilder *b, NnStatistic statistic, NnValue x, NnValue y)
{
    if (statistic != NN_STATISTIC_LOG_SUM_EXP)
        return nn_binary(b, statistic == NN_STATISTIC_SUM ? NN_ADD : NN_MUL, x, y);
    const NnValue peak = finite_peak(b, nn_binary(b, NN_MAX, x, y));
    return nn_add(b, nn_unary(b, NN_LOG, nn_add(b, exp_less(b, x, peak), exp_less(b, y, peak))),
                  peak);
}

/* Each round doubles the stretch that an element has gathered. */
NnValue nn_cumulate(NnBuilder *b, NnValue x, NnStatistic statistic, int axis, bool exclusive,
                    bool reverse)
{
    const double identity =
        statistic == NN_STATISTIC_LOG_SUM_EXP ? -INFINITY : statistic == NN_STATISTIC_PRODUCT;
    const int64_t size = nn_dim_of(b, x, axis), way = reverse ? -1 : 1;
    if (exclusive)
        x = nn_pad_axis(b, x, axis, way, -way, identity);
    for (int64_t shift = 1; shift < size; shift *= 2)
        x = combine(b, statistic, x, nn_pad_axis(b, x, axis, way * shift, -way * shift, identity));
    return x;
}
