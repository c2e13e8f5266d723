/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/reduction.h"
#include "engine/ops/data/index.h"
#include "import/onnx/operators/operators.h"

static NnValue keep_or_drop(OnnxCall *c, NnValue x, NnAxes axes)
{
    return onnx_flag(c, "keepdims", true) ? x : nn_squeeze(c->b, x, axes);
}

static NnValue reduce(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    OnnxList list = onnx_list(c, "axes", 1);
    list.given = onnx_flag(c, "noop_with_empty_axes", false) || list.count;
    const NnAxes axes = onnx_check_axes(c, &list, nn_rank_of(c->b, x));
    return keep_or_drop(c, nn_statistic(c->b, x, c->variant, axes), axes);
}

static NnValue arg_extreme(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const int axis = onnx_axis(c, 0, nn_rank_of(c->b, x));
    const NnValue index =
        nn_arg_extreme(c->b, x, axis, c->variant, onnx_flag(c, "select_last_index", false));
    return nn_cast(c->b, keep_or_drop(c, index, NN_AXIS(axis)), NN_INT64);
}

static NnValue top_k(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    onnx_ignore(c, "sorted");
    const NnTopK top = {onnx_axis(c, -1, nn_rank_of(b, x)),
                        onnx_known_int(c, 1, onnx_int(c, "k", -1)), !onnx_flag(c, "largest", true)};
    const NnValue indices = nn_top_k(b, x, &top);
    onnx_set_output(c, 1, nn_cast(b, indices, NN_INT64));
    return nn_gather_elements(b, x, indices, top.axis);
}

/* Before opset 13, all the axes from "axis" on made one row. */
static NnAxes row_axes(OnnxCall *c)
{
    const int rank = nn_rank_of(c->b, onnx_input(c, 0));
    return c->opset < 13 ? NN_AXES(onnx_axis(c, MIN(1, rank - 1), rank), rank)
                         : NN_AXIS(onnx_axis(c, -1, rank));
}

static NnValue softmax(OnnxCall *c)
{
    return (c->variant ? nn_log_softmax : nn_softmax)(c->b, onnx_input(c, 0), row_axes(c));
}

static NnValue hardmax(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const NnAxes axes = row_axes(c);
    const int axis = g_bit_nth_lsf(axes, -1);
    const NnValue rows = nn_merge_axes(b, x, axis, g_bit_nth_msf(axes, -1) + 1);
    const NnValue places = nn_iota(b, nn_dim_of(b, rows, axis), axis, nn_rank_of(b, rows));
    const NnValue hot = nn_binary(b, NN_EQUAL, places, nn_arg_extreme(b, rows, axis, false, false));
    return nn_reshape(b, nn_cast(b, hot, nn_type_of(b, x)), nn_shape_of(b, x));
}

static NnValue cumulate(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const int axis =
        onnx_check_axis(c, onnx_known_int(c, 1, onnx_int(c, "axis", -1)), nn_rank_of(c->b, x));
    return nn_cumulate(c->b, x, c->variant, axis, onnx_flag(c, "exclusive", false),
                       onnx_flag(c, "reverse", false));
}

const OnnxOperator onnx_reduction_operators[] = {
    {"ArgMax", 1, arg_extreme, false},
    {"ArgMin", 1, arg_extreme, true},
    {"CumProd", 26, cumulate, NN_STATISTIC_PRODUCT},
    {"CumSum", 11, cumulate, NN_STATISTIC_SUM},
    {"Hardmax", 1, hardmax},
    {"LogCumSumExp", 29, cumulate, NN_STATISTIC_LOG_SUM_EXP},
    {"LogSoftmax", 1, softmax, true},
    {"ReduceL1", 1, reduce, NN_STATISTIC_L1},
    {"ReduceL2", 1, reduce, NN_STATISTIC_L2},
    {"ReduceLogSum", 1, reduce, NN_STATISTIC_LOG_SUM},
    {"ReduceLogSumExp", 1, reduce, NN_STATISTIC_LOG_SUM_EXP},
    {"ReduceMax", 1, reduce, NN_STATISTIC_MAX},
    {"ReduceMean", 1, reduce, NN_STATISTIC_MEAN},
    {"ReduceMin", 1, reduce, NN_STATISTIC_MIN},
    {"ReduceProd", 1, reduce, NN_STATISTIC_PRODUCT},
    {"ReduceSum", 1, reduce, NN_STATISTIC_SUM},
    {"ReduceSumSquare", 1, reduce, NN_STATISTIC_SUM_SQUARE},
    {"Softmax", 1, softmax, false},
    {"TopK", 1, top_k},
    {NULL},
};
