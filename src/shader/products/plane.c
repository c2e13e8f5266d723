/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A group that has computed whole planes of a convolution holds them in shared memory, and goes on
 * to what works on each plane alone: a depthwise convolution, a pool or a mean. */
#include <inttypes.h>

#include "shader/products/tile.h"

int64_t nn_shader_plane_cells(const NnShaderCaps *caps, const NnShaderProduct *product,
                              const NnShaderTiling *t)
{
    return nn_shader_split_cells(caps, t) +
           product->pixels * nn_shader_columns(caps, t) * t->slices;
}

NnShaderExpr nn_shader_plane_origin(const NnShaderTile *tile)
{
    return nn_shader_int(tile->code->sh, "%d - %s * %" PRId64,
                         nn_shader_split_cells(tile->code->sh->caps, &tile->tiling),
                         tile->group_slice, tile->product.pixels);
}

void nn_shader_finish_planes(const NnShaderTile *tile)
{
    NnShaderCode code = *tile->code;
    NnShader *sh = code.sh;
    const NnShape *shape = &code.graph->nodes[code.result]->shape;
    const NnShape own =
        NN_SHAPE(1, (int64_t) tile->columns * tile->tiling.slices, shape->dims[2], shape->dims[3]);
    nn_shader_use_scratch(sh, (int) nn_shader_plane_cells(sh->caps, &tile->product, &tile->tiling));
    code.held = tile->product.held;
    code.held_origin = nn_shader_plane_origin(tile);
    nn_shader_barrier(sh);

    NnShaderExpr step = nn_shader_for(sh, nn_div_up(nn_shape_count(&own), sh->caps->group_size));
    NnShaderExpr item = nn_shader_int(sh, "%s * %d + thread", step, sh->caps->group_size);
    NnShaderIndex index = tile->batch;
    nn_shader_unflatten(sh, &own, NN_AXES(1, 4), item, &index);
    index.at[1] = nn_shader_int(sh, "%s + %s", tile->group_slice, index.at[1]);
    nn_shader_open(sh, "if (%s < %" PRId64 " && %s < %" PRId64 ")", item, nn_shape_count(&own),
                   index.at[1], tile->product.slices);
    nn_shader_store_result(&code, &index, NN_NONE, NULL);
    nn_shader_close(sh);
    nn_shader_close(sh);
}
