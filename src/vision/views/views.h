/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a model looks at one frame more than once: in tiles for what is small, and from afar for
 * what is large. Each look is a view. */
#pragma once

#include "vision/geometry.h"

#define NN_MAX_TILES 1024

/* In pixels of its input, the largest object that a detector of free size can be trusted with. */
#define NN_REACH 640

typedef struct NnTiles {
    NnSize size;    /* in frame pixels */
    double overlap; /* the least, as a share of the size */
} NnTiles;

/* A tile's size in an upright frame, if the user names none. */
NnSize nn_views_tile_size(const NnSettings *settings);

/* An array of NnRect that cover `area` evenly. It is empty if one would do. */
GArray *nn_views_tile(NnRect area, const NnTiles *tiles, GError **error);

/* The input size of a reduced view, for a model that sees a frame at `input`; zeros if it needs
 * none. */
NnSize nn_views_reduced_size(const NnSettings *settings, NnSize input);
