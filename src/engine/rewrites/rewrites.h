/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rewrites that serve every back end. Each gives a new graph with the same inputs and outputs.
 * Constant folding and the removal of dead code are the builder's, so every rewrite does both. */
#pragma once

#include "engine/graph/graph.h"

/* Computes in float32 whatever the graph has in float16, as ONNX Runtime does on a CPU. An explicit
 * cast to float16 still rounds. Afterwards, only inputs and the casts at outputs are float16. */
NnGraph *nn_rewrite_widen_halves(const NnGraph *graph, GError **error);

/* Folds what is linear into a convolution: a scale and shift after it (a batch norm, a bias), and
 * zero padding before it. */
NnGraph *nn_rewrite_fold_into_convs(const NnGraph *graph, GError **error);

/* Makes a softmax the first operand of its product. It may give `graph` again. */
NnGraph *nn_rewrite_turn_attention(NnGraph *graph, GError **error);

/* All the rewrites that only make a graph faster. */
NnGraph *nn_graph_optimise(const NnGraph *graph, GError **error);

/* The optimised graph without its tail, and with the result of every step as an output, in the
 * order of running and before the graph's own. Two back ends can then be compared step by step. */
NnGraph *nn_graph_expose_steps(const NnGraph *original, GError **error);

/* Unlike the others, this changes the edges: each input and output holds so many members, one after
 * another, and each member gets what it would get alone. With `apart`, an output is instead
 * repeated, once for each member. The graph has no tail and no bound input. */
NnGraph *nn_rewrite_batch(const NnGraph *graph, int members, bool apart, GError **error);

/* The other way: the input `picture`, whose first axis is a batch, takes one picture in that
 * layout, and each output gives that one's part of it, or all of a constant. It fails if that part
 * cannot be told. */
NnGraph *nn_rewrite_single(const NnGraph *graph, int picture, NnImageLayout layout, GError **error);
