/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cpu/fast/lower/quantized/quantized.h"

NnGrid *nn_find_grid(NnLowering *l, const NnNode *node)
{
    NnGridWeights found;
    if (!nn_read_grid(l->graph, node, &found))
        return NULL;
    g_ptr_array_add(l->drafts, found.columns);
    g_ptr_array_add(l->drafts, found.bytes);
    NnGrid grid = {found.count,   found.depth, node->op == NN_OP_CONV ? node->conv.groups : 1,
                   found.columns, found.bytes, found.stride};
    for (int64_t c = 0; c < grid.count; c++)
        grid.has_offsets |= grid.columns[c].offset != 0;
    return nn_keep_draft(l, &grid, sizeof(grid));
}
