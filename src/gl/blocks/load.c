/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "gl/blocks/blocks.h"

NnGlExpr nn_gl_fetch_block(NnGlShader *sh, const NnGlPlace *place, const NnShape *shape,
                           const NnGlIndex *index)
{
    NnShape grid = nn_gl_texel_shape(shape, NN_GL_BLOCKS);
    if (grid.rank > 0)
        grid.dims[grid.rank - 1] = nn_round_up(grid.dims[grid.rank - 1], 1 << place->layer_shift);
    return nn_gl_fetch(sh, place, nn_gl_flatten(sh, &grid, NN_AXES(0, grid.rank), index));
}

bool nn_gl_lies_in_two_blocks(const NnShape *shape, const NnGlIndex *index)
{
    return index->lanes >= shape->rank - 2 && index->shift == 0;
}

NnGlExpr nn_gl_load_from_blocks(NnGlShader *sh, const NnGlPlace *place, const NnShape *shape,
                                const NnGlIndex *index)
{
    const char *type = nn_gl_vector_type(place->format);
    const int columns = shape->rank - 1, rows = columns - 1, lanes = index->lanes;
    NnGlExpr row = rows < 0 ? "0" : index->at[rows],
             column = columns < 0 ? "0" : index->at[columns];
    NnGlIndex at = *index;
    for (int axis = MAX(rows, 0); axis <= columns; axis++)
        at.at[axis] = nn_gl_int(sh, axis == lanes ? "%s * 2" : "%s >> 1", index->at[axis]);

    NnGlExpr first = nn_gl_fetch_block(sh, place, shape, &at);
    if (lanes < 0)
        return nn_gl_let(sh, type, "nn_lane(%s, (%s & 1) * 2 + (%s & 1))", first, row, column);

    at.at[lanes] =
        nn_gl_int(sh, "min(%s + 1, %" PRId64 ")", at.at[lanes], (shape->dims[lanes] - 1) / 2);
    NnGlExpr second = nn_gl_fetch_block(sh, place, shape, &at);
    const char *even = lanes == rows ? "xz" : "xy", *odd = lanes == rows ? "yw" : "zw";
    return nn_gl_let(sh, type, "(%s & 1) == 0 ? %s(%s.%s, %s.%s) : %s(%s.%s, %s.%s)",
                     lanes == rows ? column : row, type, first, even, second, even, type, first,
                     odd, second, odd);
}
