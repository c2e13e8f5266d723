/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that give a picture another size. */
#include "engine/ops/spatial/resize.h"
#include "import/tflite/operators/operators.h"

/* The variant is the filter. The two flags have other fields for each. */
static NnValue resize(TflCall *c)
{
    const bool nearest = c->op->variant == NN_RESIZE_NEAREST;
    const bool corners = tfl_byte(c, nearest ? 0 : 2), centres = tfl_byte(c, nearest ? 1 : 3);
    const NnValue x = tfl_input(c, 0);
    const TflList sizes = tfl_list_of(c, 1, 2);
    NnResize how = {c->op->variant, centres && !nearest ? NN_MAP_HALF_PIXEL : NN_MAP_STEPS,
                    corners ? NN_ROUND_HALF_UP : NN_ROUND_DOWN, .axes = NN_AXES(2, 4)};
    for (int k = 0; k < 2; k++) {
        const int64_t from = nn_dim_of(c->b, x, 2 + k), size = sizes.at[k],
                      ends = corners && size > 1;
        NN_REQUIRE(c->b, size > 0, "a size is not positive");
        how.to[2 + k] =
            (struct NnResizeAxis){size, .start = centres ? 0.5f : 0,
                                  .step = (float) (from - ends) / (float) (size - ends)};
    }
    return nn_resize(c->b, x, &how);
}

static NnValue depth_to_space(TflCall *c)
{
    return nn_depth_to_space(c->b, tfl_input(c, 0), tfl_int(c, 0), false);
}

static NnValue space_to_depth(TflCall *c)
{
    return nn_space_to_depth(c->b, tfl_input(c, 0), tfl_int(c, 0), false);
}

/* Both go an axis at a time. The first axis's blocks are the outermost in the batch. */
static NnValue space_to_batch(TflCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const TflList blocks = tfl_list(c, 1), pads = tfl_list_of(c, 2, 2 * blocks.count);
    NN_REQUIRE(b, blocks.count < nn_rank_of(b, x), "it has more blocks than axes");
    for (int k = blocks.count; k > 0; k--) {
        NnPad pad = {NN_PAD_CONSTANT};
        pad.before[k] = pads.at[2 * k - 2];
        pad.after[k] = pads.at[2 * k - 1];
        x = nn_pad(b, x, &pad, tfl_nothing(c, x));
        const int64_t block = blocks.at[k - 1], size = nn_dim_of(b, x, k);
        NN_REQUIRE(b, block > 0 && size % block == 0, "%s does not divide into its blocks",
                   NN_SHAPE_TEXT_OF(b, x));
        x = nn_merge_axes(b, nn_move_axis(b, nn_split_axis(b, x, k, size / block), k + 1, 0), 0, 2);
    }
    return x;
}

static NnValue batch_to_space(TflCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const TflList blocks = tfl_list(c, 1), crops = tfl_list_of(c, 2, 2 * blocks.count);
    NN_REQUIRE(b, blocks.count < nn_rank_of(b, x), "it has more blocks than axes");
    for (int k = 1; k <= blocks.count; k++) {
        x = nn_merge_axes(b, nn_move_axis(b, nn_split_axis(b, x, 0, blocks.at[k - 1]), 0, k + 1), k,
                          k + 2);
        const int64_t before = crops.at[2 * k - 2], after = crops.at[2 * k - 1];
        x = nn_slice(b, x, k, before, nn_dim_of(b, x, k) - before - after, 1);
    }
    return x;
}

const TflOperator tfl_resize_operators[] = {
    {5, "DEPTH_TO_SPACE", depth_to_space, TFL_PLANAR | TFL_MOVES},
    {23, "RESIZE_BILINEAR", resize, TFL_PLANAR, NN_RESIZE_LINEAR},
    {26, "SPACE_TO_DEPTH", space_to_depth, TFL_PLANAR | TFL_MOVES},
    {37, "BATCH_TO_SPACE_ND", batch_to_space, TFL_MOVES},
    {38, "SPACE_TO_BATCH_ND", space_to_batch, TFL_MOVES},
    {97, "RESIZE_NEAREST_NEIGHBOR", resize, TFL_PLANAR | TFL_MOVES, NN_RESIZE_NEAREST},
    {0},
};
