/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a frame is cut up for an image-to-image model, and where the model's pictures land. */
#pragma once

#include "draw/drawing.h"
#include "vision/geometry.h"

/* A weight that goes from 0 at `start` to 1 at `start + length`, in output pixels. */
typedef struct NnRamp {
    float start, length;
} NnRamp;

typedef struct NnTile {
    NnRect source; /* in the frame */
    NnRect target; /* in the model's input; the rest is padding */
    NnArea area;   /* where the model's whole picture lies in the output */
    NnRect clip;   /* the pixels that it gives */
    /* Where it takes over from the tiles to its left and above, and where the next takes over. */
    NnRamp left, top, right;
} NnTile;

/* The size of an upright picture as it is stored, and the other way round. */
static inline NnSize nn_turn_size(NnTurn turn, NnSize size)
{
    return turn & NN_TURN_TRANSPOSE ? (NnSize){size.height, size.width} : size;
}

typedef struct NnTiling {
    NnSize frame, output;
    GArray *tiles; /* of NnTile, row by row */
} NnTiling;

/* The frame's pixels go to the model unscaled. `picture` is what the model makes of an `input`.
 * Where tiles meet, `margin` pixels at the edge of each are dropped, and half as many cross-fade.
 */
bool nn_tiling_init(NnTiling *tiling, NnSize frame, NnSize input, NnSize picture, int margin,
                    GError **error);

/* The whole frame is stretched over the input, and the picture over the output. */
void nn_tiling_init_stretched(NnTiling *tiling, NnSize frame, NnSize input, NnSize output);

void nn_tiling_clear(NnTiling *tiling);

/* How much of what the earlier tiles left at a pixel this tile replaces. Painted in order, the
 * tiles end up mixed bilinearly, also where four meet. */
float nn_tile_opacity(const NnTile *tile, int x, int y);
