/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "shader/blocks/blocks.h"

NnShaderExpr nn_shader_fetch_block(NnShader *sh, const NnShaderPlace *place, const NnShape *shape,
                                   const NnShaderIndex *index)
{
    NnShape grid = nn_shader_texel_shape(shape, NN_SHADER_BLOCKS);
    if (grid.rank > 0)
        grid.dims[grid.rank - 1] = nn_round_up(grid.dims[grid.rank - 1], 1 << place->layer_shift);
    return nn_shader_fetch(sh, place, nn_shader_flatten(sh, &grid, NN_AXES(0, grid.rank), index));
}

bool nn_shader_lies_in_two_blocks(const NnShape *shape, const NnShaderIndex *index)
{
    return index->lanes >= shape->rank - 2 && index->shift == 0;
}

NnShaderExpr nn_shader_load_from_blocks(NnShader *sh, const NnShaderPlace *place,
                                        const NnShape *shape, const NnShaderIndex *index)
{
    const char *type = nn_shader_vector_type(place->format);
    const int columns = shape->rank - 1, rows = columns - 1, lanes = index->lanes;
    NnShaderExpr row = rows < 0 ? "0" : index->at[rows],
                 column = columns < 0 ? "0" : index->at[columns];
    NnShaderIndex at = *index;
    for (int axis = MAX(rows, 0); axis <= columns; axis++)
        at.at[axis] = nn_shader_int(sh, axis == lanes ? "%s * 2" : "%s >> 1", index->at[axis]);

    NnShaderExpr first = nn_shader_fetch_block(sh, place, shape, &at);
    if (lanes < 0)
        return nn_shader_let(sh, type, "nn_lane(%s, (%s & 1) * 2 + (%s & 1))", first, row, column);

    at.at[lanes] =
        nn_shader_int(sh, "min(%s + 1, %" PRId64 ")", at.at[lanes], (shape->dims[lanes] - 1) / 2);
    NnShaderExpr second = nn_shader_fetch_block(sh, place, shape, &at);
    const char *even = lanes == rows ? "xz" : "xy", *odd = lanes == rows ? "yw" : "zw";
    return nn_shader_let(sh, type, "(%s & 1) == 0 ? %s(%s.%s, %s.%s) : %s(%s.%s, %s.%s)",
                         lanes == rows ? column : row, type, first, even, second, even, type, first,
                         odd, second, odd);
}
