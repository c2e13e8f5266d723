/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions and matrix products are one kernel: pixels times filters, summed over a depth. */
#pragma once

#include "gl/kernels/value.h"

typedef struct NnGlProduct {
    int64_t batches;      /* each has weights of its own */
    int64_t pixels;       /* in a batch */
    int64_t slices;       /* of four filters */
    int64_t group_slices; /* slices that read the same channels */
    int64_t depth;        /* channels under one tap */
    int64_t rounds; /* of the sum's loop: slices of the depth, times taps that are not unrolled */
    int taps;       /* unrolled in each round */
    int loads;      /* that an input texel costs; more than 1 if it is computed on the way */
} NnGlProduct;

/* How a work group shares the work out. It has `row` x (group size / row / split) x `split`
 * invocations, along the pixels, the filters and the sum. */
typedef struct NnGlTiling {
    int pixels, slices; /* an invocation's tile of sums, in registers */
    int row;
    int split;
} NnGlTiling;

/* False if the node needs another kernel. */
bool nn_gl_is_product(const NnGraph *graph, const NnNode *node);
bool nn_gl_product_of(const NnGlCode *code, const NnNode *node, NnGlProduct *product);

int64_t nn_gl_product_groups(const NnGlCaps *caps, const NnGlProduct *product,
                             const NnGlTiling *tiling);

void nn_gl_product_kernel(NnGlCode *code, NnValue anchor, const NnGlProduct *product,
                          const NnGlTiling *tiling);

/* tiling.c: every NnGlTiling that the device can run, the most promising first. Never empty. */
GArray *nn_gl_tilings(const NnGlCaps *caps, const NnGlProduct *product);
