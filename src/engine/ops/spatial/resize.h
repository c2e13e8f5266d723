/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/ops/basic.h"

typedef enum NnResizeFilter {
    NN_RESIZE_NEAREST,
    NN_RESIZE_LINEAR,
    NN_RESIZE_CUBIC,
} NnResizeFilter;

/* Where an output element lies in the input. */
typedef enum NnResizeMapping {
    NN_MAP_HALF_PIXEL,
    NN_MAP_HALF_PIXEL_SYMMETRIC,
    NN_MAP_HALF_PIXEL_OR_ZERO, /* 0 for an output of one element */
    NN_MAP_HALF_PIXEL_UNSHIFTED,
    NN_MAP_ALIGN_CORNERS,
    NN_MAP_ASYMMETRIC,
    NN_MAP_CROP,  /* from `start` to `end`, with `outside` beyond the input */
    NN_MAP_STEPS, /* (index + `start`) * `step`, which rounds as TensorFlow does */
} NnResizeMapping;

typedef enum NnResizeRounding {
    NN_ROUND_HALF_DOWN,
    NN_ROUND_HALF_UP,
    NN_ROUND_DOWN,
    NN_ROUND_UP,
    NN_ROUND_UP_IF_SHRINKING,
} NnResizeRounding;

typedef struct NnResize {
    NnResizeFilter filter;
    NnResizeMapping mapping;
    NnResizeRounding rounding;
    bool antialias, exclude_outside;
    float cubic_a, outside;
    NnAxes axes;
    struct NnResizeAxis {
        int64_t size;
        float scale; /* 0 for `size` over the input's */
        float start, end, step;
    } to[NN_MAX_RANK];
} NnResize;

NnValue nn_resize(NnBuilder *b, NnValue x, const NnResize *resize);
