/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows a fixed batch through a graph, wherever its nodes move it. A value's *batch stride* is
 * the number of elements from one picture's to the next one's, or 0 if that is not known. Unlike
 * an axis, it holds through a reshape. */
#pragma once

#include "engine/graph/graph.h"

/* The axis that holds all of a batch with that stride, or -1. */
int nn_batch_axis(const NnShape *shape, int64_t batch, int64_t stride);

/* A node's batch stride, from those of the values before it. */
int64_t nn_batch_stride(const NnGraph *graph, const NnNode *node, int64_t batch,
                        const int64_t *strides);
