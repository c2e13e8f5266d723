/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/reduction.h"
#include "engine/ops/data/index.h"
#include "import/tflite/operators/operators.h"

static NnValue reduce(TflCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const int rank = nn_rank_of(b, x);
    const TflList list = tfl_list(c, 1);
    NnAxes axes = 0, file_axes = 0;
    for (int i = 0; rank && i < list.count; i++) {
        axes |= NN_AXIS(tfl_axis(c, list.at[i], rank));
        file_axes |= NN_AXIS((list.at[i] % rank + rank) % rank);
    }
    x = nn_statistic(b, nn_type_of(b, x) == NN_BOOL ? nn_cast(b, x, NN_FLOAT32) : x, c->op->variant,
                     axes);
    return tfl_byte(c, 0) ? x : nn_squeeze(b, tfl_leave_planar(c, x), file_axes);
}

static NnValue arg_extreme(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0);
    const int64_t axis = tfl_list_of(c, 1, 1).at[0];
    const NnValue index = tfl_leave_planar(
        c, nn_arg_extreme(b, x, tfl_axis(c, axis, nn_rank_of(b, x)), c->op->variant, false));
    return nn_squeeze(b, index, NN_AXIS(tfl_axis(c, axis, nn_rank_of(b, x))));
}

static NnValue top_k(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0);
    const int axis = tfl_axis(c, -1, nn_rank_of(b, x));
    const NnValue indices = nn_top_k(b, x, &(NnTopK){axis, tfl_list_of(c, 1, 1).at[0]});
    tfl_set_output(c, 1, indices);
    return nn_gather_elements(b, x, indices, axis);
}

static NnValue cumsum(TflCall *c)
{
    enum {
        EXCLUSIVE,
        REVERSE
    };
    const NnValue x = tfl_input(c, 0);
    const int axis = tfl_axis(c, tfl_list_of(c, 1, 1).at[0], nn_rank_of(c->b, x));
    return nn_cumulate(c->b, x, NN_STATISTIC_SUM, axis, tfl_byte(c, EXCLUSIVE),
                       tfl_byte(c, REVERSE));
}

const TflOperator tfl_reduction_operators[] = {
    {40, "MEAN", reduce, TFL_ANY_ORDER, NN_STATISTIC_MEAN},
    {48, "TOPK_V2", top_k, TFL_MOVES},
    {56, "ARG_MAX", arg_extreme, TFL_ANY_ORDER | TFL_ON_STORED, false},
    {74, "SUM", reduce, TFL_ANY_ORDER, NN_STATISTIC_SUM},
    {79, "ARG_MIN", arg_extreme, TFL_ANY_ORDER | TFL_ON_STORED, true},
    {81, "REDUCE_PROD", reduce, TFL_ANY_ORDER, NN_STATISTIC_PRODUCT},
    {82, "REDUCE_MAX", reduce, TFL_ANY_ORDER, NN_STATISTIC_MAX},
    {89, "REDUCE_MIN", reduce, TFL_ANY_ORDER, NN_STATISTIC_MIN},
    {91, "REDUCE_ANY", reduce, TFL_ANY_ORDER, NN_STATISTIC_MAX},
    {128, "CUMSUM", cumsum, TFL_ANY_ORDER},
    {140, "REDUCE_ALL", reduce, TFL_ANY_ORDER, NN_STATISTIC_MIN},
    {0},
};
