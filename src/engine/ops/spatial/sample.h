/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading pictures at places that the data decides. */
#pragma once

#include "engine/ops/spatial/resize.h"
#include "engine/ops/spatial/window.h"

typedef enum NnBorder {
    NN_BORDER_ZEROS,
    NN_BORDER_EDGE,
    NN_BORDER_REFLECT,
} NnBorder;

typedef struct NnSampler {
    NnResizeFilter filter;
    NnBorder border;
    bool align_corners; /* a picture ends at the centres of its outer pixels, not at their edges */
    bool largest;       /* take the largest of the weighted taps, not their sum */
} NnSampler;

/* x is [N,C,size...]. `places` has a coordinate in pixels for each of those sizes, and `picture`
 * picks among the N. They broadcast to some shape, and the result is [C, that shape]. */
NnValue nn_sample(NnBuilder *b, NnValue x, NnValue picture, const NnValue *places,
                  const NnSampler *sampler);

/* `grid` is [N, size..., coordinates], from -1 to 1, with the last axis of x first. */
NnValue nn_grid_sample(NnBuilder *b, NnValue x, NnValue grid, const NnSampler *sampler);

/* Each window's elements, moved by `offsets` [N, groups * elements * rank, windows...] and scaled
 * by `mask` unless that is NN_NONE, as [N, C * elements, windows...]. */
NnValue nn_deformed_windows(NnBuilder *b, NnValue x, NnValue offsets, NnValue mask,
                            const NnSliding *sliding, int64_t groups);
