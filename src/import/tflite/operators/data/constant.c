/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that read shapes, or make tensors from a few numbers. */
#include <math.h>

#include "import/tflite/operators/operators.h"

static NnValue dims(NnBuilder *b, const NnShape *shape)
{
    return nn_constant_from(b, NN_INT64, &NN_SHAPE(shape->rank), shape->dims);
}

static NnValue shape_of(TflCall *c)
{
    return dims(c->b, nn_shape_of(c->b, tfl_stored(c, 0)));
}

static NnValue rank_of(TflCall *c)
{
    return nn_scalar(c->b, NN_INT32, nn_rank_of(c->b, tfl_stored(c, 0)));
}

static NnValue broadcast_shapes(TflCall *c)
{
    const TflList first = tfl_list(c, 0), second = tfl_list(c, 1);
    NnShape shape = tfl_shape(c, &first);
    const NnShape other = tfl_shape(c, &second);
    NN_REQUIRE(c->b, nn_shape_broadcast(&shape, &other), "the shapes do not broadcast");
    return dims(c->b, &shape);
}

/* The variant is the operand that gives the shape. */
static NnValue broadcast(TflCall *c)
{
    const TflList list = tfl_list(c, c->op->variant);
    const NnShape shape = tfl_shape(c, &list);
    return nn_broadcast(c->b, tfl_input(c, !c->op->variant), &shape);
}

static NnValue zeros_like(TflCall *c)
{
    return nn_full(c->b, NN_FLOAT32, nn_shape_of(c->b, tfl_stored(c, 0)), 0);
}

static NnValue range(TflCall *c)
{
    NnBuilder *b = c->b;
    double numbers[3];
    for (int i = 0; i < 3; i++) {
        const NnTensor *number = tfl_data(c, i);
        NN_REQUIRE(b, number && nn_tensor_count(number) == 1, "input %d must be one number", i);
        numbers[i] = nn_tensor_real(number, 0);
    }
    const double start = numbers[0], length = numbers[1] - start, step = numbers[2];
    const double count =
        ceil(tfl_output_tensor(c, 0)->type == NN_FLOAT32 ? (float) length / (float) step
                                                         : length / step);
    NN_REQUIRE(b, count >= 0 && count <= INT32_MAX, "its step does not lead to its limit");
    return nn_linear(b, nn_cast(b, nn_iota(b, (int64_t) count, 0, 1), NN_FLOAT64), step, start);
}

static NnValue one_hot(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue indices = nn_cast(b, tfl_stored(c, 0), NN_INT32);
    const int rank = nn_rank_of(b, indices) + 1, axis = tfl_axis(c, tfl_int(c, 0), rank);
    const NnValue places = nn_iota(b, tfl_list_of(c, 1, 1).at[0], axis, rank);
    const NnValue hot = nn_binary(b, NN_EQUAL, nn_unsqueeze(b, indices, NN_AXIS(axis)), places);
    const NnValue on = tfl_input(c, 2);
    return nn_select(b, hot, on, tfl_input(c, 3));
}

const TflOperator tfl_constant_operators[] = {
    {77, "SHAPE", shape_of},
    {85, "ONE_HOT", one_hot},
    {93, "ZEROS_LIKE", zeros_like},
    {94, "FILL", broadcast, TFL_MOVES, 0},
    {96, "RANGE", range},
    {110, "RANK", rank_of},
    {130, "BROADCAST_TO", broadcast, TFL_MOVES, 1},
    {145, "BROADCAST_ARGS", broadcast_shapes},
    {0},
};
