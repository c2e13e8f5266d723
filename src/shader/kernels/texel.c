/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "shader/kernels/kernels.h"

void nn_shader_texel_kernel(NnShaderCode *code)
{
    nn_shader_copy_kernel(code, code->result, &code->places[code->result]);
}

void nn_shader_copy_kernel(NnShaderCode *code, NnValue value, const NnShaderPlace *place)
{
    const NnShape *shape = &code->graph->nodes[value]->shape;
    NnShaderExpr texel =
        nn_shader_begin_items(code->sh, nn_shader_texel_count(shape, place->lanes));
    const NnShaderIndex index = nn_shader_index_of(code->sh, shape, place->lanes, texel);
    nn_shader_put(code->sh, place, texel, nn_shader_value(code, value, &index));
    nn_shader_end_items(code->sh);
}

void nn_shader_export_kernel(NnShaderCode *code, NnValue value, const NnShaderPlace *words)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[value];
    NnShaderExpr word = nn_shader_begin_items(sh, nn_shape_count(&node->shape));
    const NnShaderIndex index = nn_shader_index_of(sh, &node->shape, -1, word);
    NnShaderExpr bits = nn_shader_to_bits(sh, nn_shader_format_of(node->type),
                                          nn_shader_value(code, value, &index));
    nn_shader_put_word(sh, words, word, nn_shader_text(sh, "%s.x", bits));
    nn_shader_end_items(sh);
}

void nn_shader_picture_kernel(NnShaderCode *code, NnValue value, int channels,
                              const NnShaderStorage *picture)
{
    NnShader *sh = code->sh;
    const NnShape *shape = &code->graph->nodes[value]->shape;
    NnShaderExpr pixel = nn_shader_begin_items(sh, nn_shader_texel_count(shape, channels));
    const NnShaderIndex index = nn_shader_index_of(sh, shape, channels, pixel);
    NnShaderExpr color =
        nn_shader_let(sh, "vec4", "vec4(%s)", nn_shader_value(code, value, &index));
    NnShaderExpr inside = nn_shader_lanes_inside(sh, shape, &index);
    if (inside)
        color = nn_shader_text(sh, "nn_select(%s, %s, vec4(0))", inside, color);
    nn_shader_put_pixel(sh, picture, pixel, color);
    nn_shader_end_items(sh);
}
