/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/rewrites/rewrites.h"

NnGraph *nn_graph_optimise(const NnGraph *graph, GError **error)
{
    g_autoptr(NnGraph) folded = nn_rewrite_fold_into_convs(graph, error);
    return folded ? nn_rewrite_turn_attention(folded, error) : NULL;
}
