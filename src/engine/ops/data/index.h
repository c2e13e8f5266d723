/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gathers and scatters by several indices. Negative indices count from the end. */
#pragma once

#include "engine/ops/basic.h"

/* Indices fit 32 bits, and shaders hold no more. Constants stay as they are, to be checked. */
NnValue nn_narrow_indices(NnBuilder *b, NnValue indices);

/* The result has the shape of `indices`, each of which replaces its own coordinate on `axis`. */
NnValue nn_gather_elements(NnBuilder *b, NnValue x, NnValue indices, int axis);
NnValue nn_scatter_elements(NnBuilder *b, NnValue x, NnValue indices, NnValue updates, int axis,
                            NnReduction reduction);

/* The last axis of `indices` holds coordinates, on the axes of x after `batch_axes` shared ones. */
NnValue nn_gather_nd(NnBuilder *b, NnValue x, NnValue indices, int batch_axes);
NnValue nn_scatter_nd(NnBuilder *b, NnValue x, NnValue indices, NnValue updates,
                      NnReduction reduction);

/* Keeps the triangle above or below a diagonal of the last two axes, and zeros the rest. */
NnValue nn_triangle(NnBuilder *b, NnValue x, NnValue diagonal, bool upper);

/* The coordinates of a mask's true elements, as int64: a row for each axis of `shape`, and a column
 * for each of them. */
NnValue nn_find_true(NnBuilder *b, const NnTensor *mask, const NnShape *shape);
