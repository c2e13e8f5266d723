/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What nnvideo makes of frames of one size with one network. */
#pragma once

#include "draw/picture/recipe.h"
#include "draw/picture/tiling.h"
#include "runtime/network/network.h"

typedef struct NnLayoutOptions {
    NnPictureMode mode;
    const char *range; /* as the property has it, or NULL */
    bool tile;
    int margin;
} NnLayoutOptions;

typedef struct NnLayout {
    NnNetwork *network;
    NnRecipe recipe;
    bool paints_depth; /* the recipe's colour is to be painted from that output */
    NnTiling tiling;
    NnPacking packing; /* but for each tile's rectangles */
} NnLayout;

NnLayout *nn_layout_new(NnNetwork *network, NnSize frame, const NnLayoutOptions *options,
                        GError **error);
void nn_layout_free(NnLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnLayout, nn_layout_free)
