/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/passes/passes.h"

NnGraph *nn_graph_optimise(const NnGraph *graph, GError **error)
{
    return nn_pass_fold_into_convs(graph, error);
}
