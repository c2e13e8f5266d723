/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Graphs are immutable: a rewrite copies one through a builder, and replaces nodes on the way. */
#pragma once

#include "engine/graph/builder.h"

typedef struct NnRewriter {
    const NnGraph *from;
    NnBuilder *b;
    NnValue *map; /* from old values to new ones, for the nodes passed so far */
    int *uses;    /* of old values */
    void *data;
} NnRewriter;

/* Gives the new value for the old `value`. `node` is a copy of its node with new operands, so
 * `nn_builder_add(rw->b, node)` keeps it as it is. */
typedef NnValue (*NnRewriteFunc)(NnRewriter *rw, NnValue value, NnNode *node);

NnGraph *nn_rewrite(const NnGraph *graph, NnRewriteFunc rule, void *data, GError **error);

/* The same in parts, for callers that choose the outputs themselves. `rule` may be NULL. */
NnRewriter nn_rewriter_begin(const NnGraph *graph, NnRewriteFunc rule, void *data);
void nn_rewriter_copy_output(NnRewriter *rw, int index);
NnGraph *nn_rewriter_end(NnRewriter *rw, bool with_tail, GError **error);
