/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/operators/operators.h"

/* Older files have the shape among the options, where [0] is a scalar's. */
static NnValue reshape(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0);
    const bool operand = tfl_has_input(c, 1) && nn_rank_of(b, tfl_stored(c, 1)) == 1 &&
                         !nn_type_is_float(tfl_input_tensor(c, 1)->type);
    const TflList list = operand ? tfl_list(c, 1) : tfl_ints(c, 0);
    NnShape shape = tfl_shape(c, &list);
    if (!operand && shape.rank == 1 && shape.dims[0] == 0)
        shape.rank = 0;

    int64_t rest = nn_count_of(b, x), *free = NULL;
    for (int k = 0; k < shape.rank; k++) {
        if (shape.dims[k] == -1 && !free)
            free = &shape.dims[k];
        else
            rest /= MAX(shape.dims[k], 1);
    }
    if (free)
        *free = rest;
    return nn_reshape(b, x, &shape);
}

static NnValue squeeze(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    const TflList list = tfl_ints(c, 0);
    NnAxes axes = 0;
    for (int i = 0; i < list.count; i++)
        axes |= NN_AXIS(tfl_axis(c, list.at[i], rank));
    for (int k = 0; !list.count && k < rank; k++)
        axes |= nn_dim_of(c->b, x, k) == 1 ? NN_AXIS(k) : 0;
    return nn_squeeze(c->b, x, axes);
}

static NnValue with_axis(TflCall *c, NnValue x, int64_t axis)
{
    return nn_unsqueeze(c->b, x, NN_AXIS(tfl_axis(c, axis, nn_rank_of(c->b, x) + 1)));
}

static NnValue expand_dims(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return with_axis(c, x, tfl_list_of(c, 1, 1).at[0]);
}

static NnValue transpose(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    const TflList list = tfl_list_of(c, 1, rank);
    int order[NN_MAX_RANK];
    for (int k = 0; k < rank; k++)
        order[k] = tfl_axis(c, list.at[k], rank);
    return nn_transpose(c->b, x, order);
}

/* Packing gives each part the axis first. */
static NnValue join(TflCall *c, int axis, bool packs)
{
    const int count = MAX((int) c->step->inputs.count, 1);
    g_autofree NnValue *parts = g_new0(NnValue, count);
    for (int i = 0; i < count; i++)
        parts[i] = packs ? with_axis(c, tfl_input(c, i), axis) : tfl_input(c, i);
    return nn_concat(c->b, parts, count, tfl_axis(c, axis, nn_rank_of(c->b, parts[0])));
}

static NnValue concatenate(TflCall *c)
{
    enum {
        AXIS,
        ACTIVATION
    };
    c->stored &= !tfl_byte(c, ACTIVATION);
    return tfl_activate(c, join(c, tfl_int(c, AXIS), false), tfl_byte(c, ACTIVATION));
}

static NnValue pack(TflCall *c)
{
    return join(c, tfl_int(c, 1), true);
}

static NnValue tile(TflCall *c)
{
    NnValue x = tfl_input(c, 0);
    const TflList counts = tfl_list_of(c, 1, nn_rank_of(c->b, x));
    for (int k = 0; k < counts.count; k++)
        x = nn_tile(c->b, x, tfl_axis(c, k, counts.count), counts.at[k]);
    return x;
}

static NnPad read_pad(TflCall *c, NnValue x, NnPadMode mode)
{
    const int rank = nn_rank_of(c->b, x);
    const TflList list = tfl_list_of(c, 1, 2 * rank);
    NnPad pad = {mode};
    for (int k = 0; k < rank; k++) {
        pad.before[tfl_axis(c, k, rank)] = list.at[2 * k];
        pad.after[tfl_axis(c, k, rank)] = list.at[2 * k + 1];
    }
    return pad;
}

static NnValue pad_with_constant(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    const NnPad pad = read_pad(c, x, NN_PAD_CONSTANT);
    return nn_pad(c->b, x, &pad,
                  tfl_has_input(c, 2) ? nn_reshape(c->b, tfl_input(c, 2), &(NnShape){0})
                                      : tfl_nothing(c, x));
}

/* The symmetric mode repeats the edge, which the engine's reflection does not. */
static NnValue mirror_pad(TflCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const NnPad pad = read_pad(c, x, NN_PAD_REFLECT);
    if (!tfl_byte(c, 0))
        return nn_pad(b, x, &pad, NN_NONE);
    for (int k = 0; k < nn_rank_of(b, x); k++) {
        const NnValue parts[] = {nn_slice(b, x, k, pad.before[k] - 1, pad.before[k], -1), x,
                                 nn_slice(b, x, k, nn_dim_of(b, x, k) - 1, pad.after[k], -1)};
        x = nn_concat(b, parts, 3, k);
    }
    return x;
}

const TflOperator tfl_layout_operators[] = {
    {2, "CONCATENATION", concatenate, TFL_ANY_ORDER | TFL_MOVES},
    {22, "RESHAPE", reshape, TFL_MOVES},
    {34, "PAD", pad_with_constant, TFL_ANY_ORDER | TFL_MOVES},
    {39, "TRANSPOSE", transpose, TFL_MOVES},
    {43, "SQUEEZE", squeeze, TFL_MOVES},
    {60, "PADV2", pad_with_constant, TFL_ANY_ORDER | TFL_MOVES},
    {69, "TILE", tile, TFL_ANY_ORDER | TFL_MOVES},
    {70, "EXPAND_DIMS", expand_dims, TFL_MOVES},
    {83, "PACK", pack, TFL_MOVES},
    {100, "MIRROR_PAD", mirror_pad, TFL_ANY_ORDER | TFL_MOVES},
    {0},
};
