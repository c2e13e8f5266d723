/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/rewrites/rewriter.h"
#include "engine/rewrites/rewrites.h"

static NnValue widen(NnRewriter *rw, NnValue value, NnNode *node)
{
    NnBuilder *b = rw->b;
    for (int i = 0; i < node->n_inputs; i++) {
        if (nn_type_of(b, node->inputs[i]) == NN_FLOAT16)
            node->inputs[i] = nn_cast(b, node->inputs[i], NN_FLOAT32);
    }
    if (node->op == NN_OP_CAST && node->type == NN_FLOAT16)
        return nn_unary(b, NN_ROUND_TO_HALF, nn_cast(b, node->inputs[0], NN_FLOAT32));
    return nn_builder_add(b, node);
}

NnGraph *nn_rewrite_widen_halves(const NnGraph *graph, GError **error)
{
    return nn_rewrite(graph, widen, NULL, error);
}
