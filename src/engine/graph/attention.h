/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention, which operators and exporters all spell out alike: a product, elementwise nodes that
 * scale and mask it, a softmax, and another product. */
#pragma once

#include "engine/graph/graph.h"

/* What lies between the softmax and the last product. A query that may see no key has a softmax of
 * NaN, and some graphs select zeros for it: by a mask that has one value for each query, or by the
 * NaN. */
typedef struct NnWeighing {
    NnValue softmax;
    NnValue seeing, is_nan; /* that select's condition; at least one is NN_NONE */
} NnWeighing;

/* Whether `node` is a product of floats whose rows are those of a softmax. */
bool nn_find_weighing(const NnGraph *graph, const NnNode *node, NnWeighing *weighing);
