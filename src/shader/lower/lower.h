/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Graph work that is particular to shaders. */
#pragma once

#include "shader/shader.h"

/* Replaces the nodes that have no kernel, and stages those whose loops would be too long. */
NnGraph *nn_shader_lower(const NnGraph *graph, const NnShaderCaps *caps, GError **error);

/* The largest `k` elements of a row of `n` are found among chunks of this length. */
int64_t nn_shader_top_k_chunk(int64_t n, int64_t k);

/* Lets a 1x1 convolution read the tensors that a chain of splits, shuffles and concats starts
 * from, with its weights reordered to match. */
NnGraph *nn_shader_fold_channel_moves(const NnGraph *graph, GError **error);
