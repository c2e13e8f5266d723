/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The colours in which depth is shown: dark blue far away, through red, to pale yellow close by. */
#pragma once

#include "engine/tensor.h"

/* As 0xRRGGBB. Colours between are a blend of the two nearest, which lie evenly from 0 to 255. */
static const uint32_t nn_depth_colors[] = {0x0b0830, 0x55187c, 0xb5367a, 0xfa8a3c, 0xfcf6b0};
#define NN_DEPTH_STEPS 4

/* How far a byte has come from colour `step - 1` to colour `step`, from 0 to 255. */
static inline int nn_depth_blend(int byte, int step)
{
    const int share = byte * NN_DEPTH_STEPS - 255 * (step - 1);
    return share < 0 ? 0 : share > 255 ? 255 : share;
}

/* A depth map of that size as RGB bytes, [1, height, width, 3]. It waits for the map. */
NnTensor *nn_depth_picture(NnTensor *depths, int width, int height, GError **error);
