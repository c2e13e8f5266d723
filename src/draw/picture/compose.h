/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts a model's pictures together in host memory. */
#pragma once

#include "draw/picture/recipe.h"
#include "draw/picture/tiling.h"

/* One tile of one frame. */
typedef struct NnComposition {
    const NnRecipe *recipe;
    const NnTiling *tiling;
    const NnTile *tile;
    NnTensor *const *outputs;
    const NnFrame *frame;
    NnRect visible; /* the part of the frame that was tiled */
    NnTurn turn;    /* the tiling is upright; this is how it lies in the frame, and in the output */
} NnComposition;

/* The outputs have been waited for. The frame is in host memory, if the recipe reads it. */
void nn_compose(const NnComposition *composition, uint8_t *rgba, size_t stride);
