/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that only move elements. */
#pragma once

#include "engine/ops/basic.h"

#define NN_RESHAPE(b, x, ...) nn_reshape(b, x, &NN_SHAPE(__VA_ARGS__))
#define NN_TRANSPOSE(b, x, ...) nn_transpose(b, x, (const int[NN_MAX_RANK]){__VA_ARGS__})

/* `axes` are those of the result. */
NnValue nn_unsqueeze(NnBuilder *b, NnValue x, NnAxes axes);
NnValue nn_squeeze(NnBuilder *b, NnValue x, NnAxes axes);
/* Puts axes of 1 in front. */
NnValue nn_with_rank(NnBuilder *b, NnValue x, int rank);
/* All elements along one axis of `rank`, for broadcasting. NN_NONE stays. */
NnValue nn_along_axis(NnBuilder *b, NnValue x, int axis, int rank);
/* Makes one axis of those from `first` up to `end`. */
NnValue nn_merge_axes(NnBuilder *b, NnValue x, int first, int end);
/* Makes two axes of one, the first of size `outer`. */
NnValue nn_split_axis(NnBuilder *b, NnValue x, int axis, int64_t outer);

NnValue nn_move_axis(NnBuilder *b, NnValue x, int from, int to);
NnValue nn_reverse(NnBuilder *b, NnValue x, int axis);
/* Element `index` of an axis, without that axis. */
NnValue nn_pick(NnBuilder *b, NnValue x, int axis, int64_t index);
/* The whole axis, `count` times over; and each of its elements, `count` times in a row. */
NnValue nn_tile(NnBuilder *b, NnValue x, int axis, int64_t count);
NnValue nn_repeat(NnBuilder *b, NnValue x, int axis, int64_t count);

/* As nn_pad(), but a negative amount crops. */
NnValue nn_pad_or_crop(NnBuilder *b, NnValue x, const NnPad *pad, NnValue fill);
/* The same on one axis, with a number. */
NnValue nn_pad_axis(NnBuilder *b, NnValue x, int axis, int64_t before, int64_t after, double fill);

/* [N,C,H,W]. With `channels_first`, a channel's blocks are neighbours, as in a pixel shuffle. */
NnValue nn_depth_to_space(NnBuilder *b, NnValue x, int64_t block, bool channels_first);
NnValue nn_space_to_depth(NnBuilder *b, NnValue x, int64_t block, bool channels_first);
