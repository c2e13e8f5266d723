/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/glsl/frame.h"

static void append_from_texture(GString *text, const NnFrameFormat *format, const NnComponent *c,
                                const NnFrameAccess *access)
{
    const NnTexelPlace place = nn_texel_place(format, c);
    g_autofree char *position = g_strdup_printf("ivec2((p.x >> %d) * %d + %d, p.y >> %d)",
                                                c->x_shift, place.step, place.offset, c->y_shift);
    access->texel(access->data, text, c->plane, position);
    g_string_append_printf(text, "[%d] * %d.0", place.channel,
                           format->word_bits ? G_MAXUINT16 : G_MAXUINT8);
}

static void append_from_memory(GString *text, const NnFrameFormat *format, const NnComponent *c,
                               const NnFrameAccess *access)
{
    for (int i = 0; i < nn_sample_size(format); i++) {
        g_autofree char *offset =
            g_strdup_printf("(p.y >> %d) * strides[%d] + (p.x >> %d) * %d + %d", c->y_shift,
                            c->plane, c->x_shift, c->step, c->offset + i);
        g_string_append(text, i ? " + 256.0 * " : "");
        access->byte(access->data, text, c->plane, offset);
    }
}

static void append_sample(GString *text, const NnFrameFormat *format, int component,
                          const NnFrameAccess *access)
{
    (format->memory == NN_FRAME_HOST ? append_from_memory : append_from_texture)(
        text, format, &format->components[component], access);
}

char *nn_shader_frame_pixel(const NnFrameFormat *format, const NnFrameAccess *access)
{
    GString *text = g_string_new("vec4(clamp(vec4(");
    for (int i = 0; i < 3; i++) {
        append_sample(text, format, i, access);
        g_string_append(text, ", ");
    }
    g_string_append(text, "1) * to_rgb, 0.0, 255.0), (");
    if (nn_component_count(format) > NN_ALPHA)
        append_sample(text, format, NN_ALPHA, access);
    else
        g_string_append_printf(text, "%d.0", nn_sample_max(format));
    g_string_append_printf(text, ") / %d.0)", nn_sample_max(format));
    return g_string_free(text, false);
}
