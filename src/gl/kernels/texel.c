/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gl/kernels/kernels.h"

void nn_gl_texel_kernel(NnGlCode *code)
{
    nn_gl_copy_kernel(code, code->result, &code->places[code->result]);
}

void nn_gl_copy_kernel(NnGlCode *code, NnValue value, const NnGlPlace *place)
{
    const NnShape *shape = &code->graph->nodes[value]->shape;
    NnGlExpr texel = nn_gl_begin_items(code->sh, nn_gl_texel_count(shape, place->lanes));
    const NnGlIndex index = nn_gl_index_of(code->sh, shape, place->lanes, texel);
    nn_gl_put(code->sh, place, texel, nn_gl_value(code, value, &index));
    nn_gl_end_items(code->sh);
}

void nn_gl_export_kernel(NnGlCode *code, NnValue value, const NnGlPlace *words)
{
    NnGlShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[value];
    NnGlExpr word = nn_gl_begin_items(sh, nn_shape_count(&node->shape));
    const NnGlIndex index = nn_gl_index_of(sh, &node->shape, -1, word);
    NnGlExpr bits =
        nn_gl_to_bits(sh, nn_gl_format_of(node->type), nn_gl_value(code, value, &index));
    nn_gl_put_word(sh, words, word, nn_gl_text(sh, "%s.x", bits));
    nn_gl_end_items(sh);
}

void nn_gl_picture_kernel(NnGlCode *code, NnValue value, int channels, int64_t width,
                          const NnGlStorage *picture)
{
    NnGlShader *sh = code->sh;
    const NnShape *shape = &code->graph->nodes[value]->shape;
    NnGlExpr pixel = nn_gl_begin_items(sh, nn_gl_texel_count(shape, channels));
    const NnGlIndex index = nn_gl_index_of(sh, shape, channels, pixel);
    NnGlExpr color = nn_gl_let(sh, "vec4", "vec4(%s)", nn_gl_value(code, value, &index));
    NnGlExpr inside = nn_gl_lanes_inside(sh, shape, &index);
    if (inside)
        color = nn_gl_text(sh, "nn_select(%s, %s, vec4(0))", inside, color);
    nn_gl_put_pixel(sh, picture, (int) width, pixel, color);
    nn_gl_end_items(sh);
}
