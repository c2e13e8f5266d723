/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rewrites that serve every back end. Each gives a new graph with the same inputs and outputs.
 * Constant folding and the removal of dead code are the builder's, so every pass does both. */
#pragma once

#include "engine/graph/graph.h"

/* Computes in float32 whatever the graph has in float16, as ONNX Runtime does on a CPU. An explicit
 * cast to float16 still rounds. Afterwards, only inputs and the casts at outputs are float16. */
NnGraph *nn_pass_widen_halves(const NnGraph *graph, GError **error);

/* Folds what is linear into a convolution: a scale and shift after it (a batch norm, a bias), and
 * zero padding before it. */
NnGraph *nn_pass_fold_into_convs(const NnGraph *graph, GError **error);

/* All the passes that only make a graph faster. */
NnGraph *nn_graph_optimise(const NnGraph *graph, GError **error);

/* The optimised graph without its tail, and with the result of every step as an output, in the
 * order of running and before the graph's own. Two back ends can then be compared step by step. */
NnGraph *nn_graph_expose_steps(const NnGraph *original, GError **error);
