/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/data/index.h"
#include "import/onnx/operators/operators.h"

static int data_axis(OnnxCall *c)
{
    return onnx_axis(c, 0, nn_rank_of(c->b, onnx_input(c, 0)));
}

static NnValue gather(OnnxCall *c)
{
    return nn_gather(c->b, onnx_input(c, 0), nn_narrow_indices(c->b, onnx_input(c, 1)),
                     data_axis(c));
}

static NnValue gather_elements(OnnxCall *c)
{
    return nn_gather_elements(c->b, onnx_input(c, 0), onnx_input(c, 1), data_axis(c));
}

static NnValue gather_nd(OnnxCall *c)
{
    const int64_t batch_axes = onnx_int(c, "batch_dims", 0);
    return nn_gather_nd(c->b, onnx_input(c, 0), onnx_input(c, 1),
                        (int) CLAMP(batch_axes, -1, NN_MAX_RANK));
}

static NnValue scatter_into(OnnxCall *c, NnValue x, NnValue updates, NnReduction reduction)
{
    const NnValue indices = onnx_input(c, 1);
    return c->variant ? nn_scatter_nd(c->b, x, indices, updates, reduction)
                      : nn_scatter_elements(c->b, x, indices, updates, data_axis(c), reduction);
}

static NnValue scatter(OnnxCall *c)
{
    static const NnReduction kinds[] = {NN_REDUCE_REPLACE, NN_REDUCE_SUM, NN_REDUCE_PRODUCT,
                                        NN_REDUCE_MAX, NN_REDUCE_MIN};
    NnBuilder *b = c->b;
    const size_t kind = onnx_choice(c, "reduction", "none", "add", "mul", "max", "min", "mean");
    const NnValue x = onnx_input(c, 0), updates = onnx_input(c, 2);
    if (kind < G_N_ELEMENTS(kinds))
        return scatter_into(c, x, updates, kinds[kind]);

    const NnType type = nn_type_of(b, x);
    const NnType wide = nn_types[type].size >= 4 ? type
                        : nn_type_is_float(type) ? NN_FLOAT32
                                                 : NN_INT32;
    const NnValue sums =
        scatter_into(c, nn_cast(b, x, wide), nn_cast(b, updates, wide), NN_REDUCE_SUM);
    const NnValue counts =
        scatter_into(c, nn_full(b, wide, nn_shape_of(b, x), 1),
                     nn_full(b, wide, nn_shape_of(b, updates), 1), NN_REDUCE_SUM);
    /* Integers round down. */
    const NnValue whole =
        nn_type_is_float(type) ? sums : nn_sub(b, sums, nn_binary(b, NN_MOD, sums, counts));
    return nn_cast(b, nn_div(b, whole, counts), type);
}

static NnValue one_hot(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const int rank = nn_rank_of(b, onnx_input(c, 0)) + 1, axis = onnx_axis(c, -1, rank);
    const int64_t depth = onnx_known_int(c, 1, 0);
    const NnValue values = onnx_input(c, 2);
    NN_REQUIRE(b, depth > 0 && nn_count_of(b, values) == 2,
               "it takes a positive depth and two values");
    NnValue x = nn_cast(b, nn_clamp(b, onnx_input(c, 0), -INT32_MAX, INT32_MAX), NN_INT32);
    x = nn_select(b, nn_binary_scalar(b, NN_LESS, x, 0), nn_linear(b, x, 1, (double) depth), x);
    const NnValue hot =
        nn_binary(b, NN_EQUAL, nn_unsqueeze(b, x, NN_AXIS(axis)), nn_iota(b, depth, axis, rank));
    return nn_select(b, hot, nn_pick(b, values, 0, 1), nn_pick(b, values, 0, 0));
}

static NnValue trilu(OnnxCall *c)
{
    const NnValue diagonal = onnx_has_input(c, 1) ? onnx_input(c, 1) : nn_scalar(c->b, NN_INT32, 0);
    return nn_triangle(c->b, onnx_input(c, 0), diagonal, onnx_flag(c, "upper", true));
}

static NnValue reverse_sequence(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const int rank = nn_rank_of(b, x), axis = onnx_check_axis(c, onnx_int(c, "time_axis", 0), rank);
    const int batch = onnx_check_axis(c, onnx_int(c, "batch_axis", 1), rank);
    const NnValue lengths = nn_along_axis(b, nn_cast(b, onnx_input(c, 1), NN_INT32), batch, rank);
    const NnValue times = nn_iota(b, nn_dim_of(b, x, axis), axis, rank);
    const NnValue sources = nn_select(b, nn_binary(b, NN_LESS, times, lengths),
                                      nn_linear(b, nn_sub(b, lengths, times), 1, -1), times);
    return nn_gather_elements(b, x, nn_broadcast(b, sources, nn_shape_of(b, x)), axis);
}

const OnnxOperator onnx_index_operators[] = {
    {"Gather", 1, gather},
    {"GatherElements", 11, gather_elements},
    {"GatherND", 11, gather_nd},
    {"OneHot", 9, one_hot},
    {"ReverseSequence", 10, reverse_sequence},
    {"Scatter", 9, scatter, false, .note = "Retired"},
    {"ScatterElements", 11, scatter, false},
    {"ScatterND", 11, scatter, true},
    {"Trilu", 14, trilu},
    {"com.microsoft.Trilu", 1, trilu},
    {NULL},
};
