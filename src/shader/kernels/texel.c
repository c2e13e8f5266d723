/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "shader/kernels/kernels.h"

#define TALLEST_STRIP 4

/* Results that lie above each other share a window's weights, and most of its taps. That pays once
 * the device is full even so. */
static int strip_height(const NnShaderCode *code, NnValue anchor)
{
    const NnShaderCaps *caps = code->sh->caps;
    if (anchor == NN_NONE || !caps->staged_tile ||
        !nn_shader_is_depthwise(code->graph, code->graph->nodes[anchor]))
        return 1;
    const NnShape *shape = &code->graph->nodes[anchor]->shape;
    const int *size = code->graph->nodes[anchor]->conv.window.size;
    const int64_t groups = nn_shader_texel_count(shape, 1) / caps->group_size;
    int height =
        (int) CLAMP(groups / caps->cores / 3, 1, size[0] * size[1] > 9 ? 2 : TALLEST_STRIP);
    while (shape->dims[2] % height)
        height--;
    return height;
}

void nn_shader_texel_kernel(NnShaderCode *code, NnValue anchor)
{
    NnShader *sh = code->sh;
    const NnShaderPlace *place = &code->places[code->result];
    const int height = strip_height(code, anchor);
    if (height == 1) {
        nn_shader_copy_kernel(code, code->result, place);
        return;
    }
    const NnShape *shape = &code->graph->nodes[code->result]->shape;
    NnShape strips = *shape;
    strips.dims[2] /= height;
    const NnShaderIndex strip = nn_shader_index_of(
        sh, &strips, 1, nn_shader_begin_items(sh, nn_shader_texel_count(&strips, 1)));
    NnShaderExpr texels[TALLEST_STRIP], values[TALLEST_STRIP];
    for (int i = 0; i < height; i++) {
        NnShaderIndex index = strip;
        index.at[2] = nn_shader_int(sh, "%s * %d + %d", strip.at[2], height, i);
        texels[i] = nn_shader_texel_of(sh, place, shape, &index);
        values[i] = nn_shader_value(code, code->result, &index);
    }
    for (int i = 0; i < height; i++)
        nn_shader_put(sh, place, texels[i], values[i]);
    nn_shader_end_items(sh);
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
