/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/data/index.h"
#include "import/tflite/operators/operators.h"

static NnValue indices_at(TflCall *c, int index)
{
    return nn_narrow_indices(c->b, tfl_stored(c, index));
}

static NnValue gather(TflCall *c)
{
    enum {
        AXIS,
        BATCH_AXES
    };
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const NnValue indices = indices_at(c, 1);
    const int axis = tfl_axis(c, tfl_int(c, AXIS), nn_rank_of(b, x)), rank = nn_rank_of(b, indices);
    const int batch = tfl_int(c, BATCH_AXES) + (tfl_int(c, BATCH_AXES) < 0 ? rank : 0);
    NN_REQUIRE(b, batch >= 0 && batch <= MIN(axis, rank), "it cannot have %d batch axes", batch);
    if (!batch)
        return nn_gather(b, x, indices, axis);

    /* The axis goes next to the batch, and those that it passed come back afterwards. */
    x = nn_gather_nd(b, nn_move_axis(b, x, axis, batch), nn_unsqueeze(b, indices, NN_AXIS(rank)),
                     batch);
    for (int k = 0; k < axis - batch; k++)
        x = nn_move_axis(b, x, rank + k, batch + k);
    return x;
}

static NnValue gather_nd(TflCall *c)
{
    const NnValue x = tfl_input(c, 0);
    return nn_gather_nd(c->b, x, indices_at(c, 1), 0);
}

static NnValue look_up(TflCall *c)
{
    const NnValue table = tfl_input(c, 1);
    return nn_gather(c->b, table, indices_at(c, 0), 0);
}

static NnValue scatter_nd(TflCall *c)
{
    NnBuilder *b = c->b;
    const TflList list = tfl_list(c, 2);
    const NnShape shape = tfl_shape(c, &list);
    const NnValue updates = tfl_input(c, 1), zeros = nn_full(b, nn_type_of(b, updates), &shape, 0);
    return nn_scatter_nd(b, zeros, indices_at(c, 0), updates, NN_REDUCE_SUM);
}

static NnValue where(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnTensor *mask =
        tfl_data(c, 0) ? nn_constant_of(b, nn_cast(b, tfl_stored(c, 0), NN_BOOL)) : NULL;
    return mask ? nn_move_axis(b, nn_find_true(b, mask, &mask->shape), 0, 1) : NN_NONE;
}

const TflOperator tfl_index_operators[] = {
    {7, "EMBEDDING_LOOKUP", look_up, TFL_MOVES},
    {36, "GATHER", gather, TFL_MOVES},
    {107, "GATHER_ND", gather_nd, TFL_MOVES},
    {109, "WHERE", where, .note = "In the CPU tail"},
    {122, "SCATTER_ND", scatter_nd},
    {0},
};
