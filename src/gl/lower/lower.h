/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Graph work that is particular to shaders. */
#pragma once

#include "engine/graph/graph.h"
#include "gl/device/caps.h"

/* Names the nodes that shaders cannot do exactly, or not in reasonable time. */
void nn_gl_refuses(const NnGraph *graph, const char **reasons);

/* Replaces the nodes that have no kernel, and stages those whose loops would be too long. */
NnGraph *nn_gl_lower(const NnGraph *graph, const NnGlCaps *caps, GError **error);

/* The largest `k` elements of a row of `n` are found among chunks of this length. */
int64_t nn_gl_top_k_chunk(int64_t n, int64_t k);

/* Lets a 1x1 convolution read the tensors that a chain of splits, shuffles and concats starts
 * from, with its weights reordered to match. */
NnGraph *nn_gl_fold_channel_moves(const NnGraph *graph, GError **error);
