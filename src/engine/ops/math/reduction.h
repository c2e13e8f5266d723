/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reduced axes stay, with size 1. */
#pragma once

#include "engine/ops/basic.h"

typedef enum NnStatistic {
    NN_STATISTIC_SUM,
    NN_STATISTIC_PRODUCT,
    NN_STATISTIC_MAX,
    NN_STATISTIC_MIN,
    NN_STATISTIC_MEAN,
    NN_STATISTIC_L1,
    NN_STATISTIC_L2,
    NN_STATISTIC_SUM_SQUARE,
    NN_STATISTIC_LOG_SUM,
    NN_STATISTIC_LOG_SUM_EXP,
} NnStatistic;

NnValue nn_statistic(NnBuilder *b, NnValue x, NnStatistic statistic, NnAxes axes);

/* The two ends of a p-norm: |x|^p before the sum, and the p-th root after it. */
NnValue nn_lp_power(NnBuilder *b, NnValue x, double p);
NnValue nn_lp_root(NnBuilder *b, NnValue sum, double p);

NnValue nn_log_softmax(NnBuilder *b, NnValue x, NnAxes axes);

/* The int32 index of the largest or smallest element: the first such, or the last. */
NnValue nn_arg_extreme(NnBuilder *b, NnValue x, int axis, bool smallest, bool last);

/* Running results of a sum, product or log-sum-exp along an axis. */
NnValue nn_cumulate(NnBuilder *b, NnValue x, NnStatistic statistic, int axis, bool exclusive,
                    bool reverse);
