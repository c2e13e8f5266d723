/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shared by the builder's files. */
#pragma once

#include "engine/graph/builder.h"

void nn_node_free(NnNode *node);
void nn_graph_drop_dead_nodes(NnGraph *graph);

/* A value that equals the valid `node` and is simpler, or NN_NONE. */
NnValue nn_simplify(NnBuilder *b, const NnNode *node);
