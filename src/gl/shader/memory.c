/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one place that turns a texel's number into an access to a texture or a buffer. */
#include "gl/shader/shader.h"

static const char *const prefixes[] = {
    [NN_GL_FLOAT] = "", [NN_GL_HALF] = "", [NN_GL_INT] = "i", [NN_GL_BITS] = "u"};

const char *nn_gl_vector_type(NnGlFormat format)
{
    return format == NN_GL_INT ? "ivec4" : format == NN_GL_BITS ? "uvec4" : "vec4";
}

NnGlExpr nn_gl_to_bits(NnGlShader *sh, NnGlFormat format, NnGlExpr value)
{
    static const char *const functions[] = {"floatBitsToUint", "nn_pack_halves", "uvec4", ""};
    return nn_gl_text(sh, "%s(%s)", functions[format], value);
}

NnGlExpr nn_gl_from_bits(NnGlShader *sh, NnGlFormat format, NnGlExpr bits)
{
    static const char *const functions[] = {"uintBitsToFloat", "nn_unpack_halves", "ivec4", ""};
    return nn_gl_text(sh, "%s(%s)", functions[format], bits);
}

static int unit_of(NnGlShader *sh, const NnGlStorage *storage, NnGlAccess access)
{
    for (guint i = 0; i < sh->bindings->len; i++) {
        const NnGlBinding *binding = &g_array_index(sh->bindings, NnGlBinding, i);
        if (binding->storage == storage && binding->access == access)
            return binding->unit;
    }
    const int limits[] = {sh->caps->max_samplers, sh->caps->max_images, sh->caps->max_buffers};
    const NnGlBinding binding = {storage, access, sh->units[access]++};
    if (binding.unit >= MIN(limits[access], NN_GL_MAX_UNITS))
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED, "it binds more than this GPU's limit of %d objects",
                   binding.unit);
    g_array_append_val(sh->bindings, binding);
    return binding.unit;
}

static bool is_new(NnGlShader *sh, NnGlExpr name)
{
    return g_hash_table_add(sh->declared, (char *) name);
}

static NnGlExpr sampler(NnGlShader *sh, const NnGlStorage *storage)
{
    const int unit = unit_of(sh, storage, NN_GL_SAMPLE);
    NnGlExpr name = nn_gl_text(sh, "source%d", unit);
    const char *kind = storage->target == GL_TEXTURE_RECTANGLE ? "2DRect" : "2D";
    if (storage->target == GL_TEXTURE_EXTERNAL_OES) {
        kind = "ExternalOES";
        sh->extension = "GL_OES_EGL_image_external_essl3";
    }
    if (is_new(sh, name))
        g_string_append_printf(sh->header, "layout(binding = %d) uniform highp %ssampler%s %s;\n",
                               unit, prefixes[storage->format], kind, name);
    return name;
}

static NnGlExpr image(NnGlShader *sh, const NnGlStorage *storage)
{
    static const char *const layouts[] = {"rgba32f", "rgba16f", "rgba32i", "rgba32ui"};
    const int unit = unit_of(sh, storage, NN_GL_IMAGE);
    NnGlExpr name = nn_gl_text(sh, "target%d", unit);
    if (is_new(sh, name))
        g_string_append_printf(sh->header,
                               "layout(%s, binding = %d) uniform writeonly highp %simage2D %s;\n",
                               layouts[storage->format], unit, prefixes[storage->format], name);
    return name;
}

/* A buffer as an array of `type`. No pass reads an element that it writes, hence `restrict`. */
static NnGlExpr array(NnGlShader *sh, const NnGlStorage *storage, const char *qualifier,
                      const char *type)
{
    const int unit = unit_of(sh, storage, NN_GL_BLOCK);
    NnGlExpr name = nn_gl_text(sh, "%s%d_%s", qualifier, unit, type);
    if (!is_new(sh, name))
        return name;
    g_string_append_printf(
        sh->header, "layout(std430, binding = %d) restrict %s buffer Block%d { %s %s[]; };\n", unit,
        qualifier, sh->blocks, type, name);
    if (++sh->blocks > sh->caps->max_buffers)
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED, "it uses more than this GPU's limit of %d buffers",
                   sh->caps->max_buffers);
    return name;
}

static const char *element_type(NnGlFormat format)
{
    return format == NN_GL_HALF ? "uvec2" : "uvec4";
}

static NnGlExpr add_base(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel)
{
    /* A typed texture holds one tensor at a time. */
    if (place->storage->format != NN_GL_BITS)
        return texel;

    guint i = 0;
    for (; i < sh->offset_places->len; i++) {
        const NnGlPlace *other = &g_array_index(sh->offset_places, NnGlPlace, i);
        if (other->storage == place->storage && other->base == place->base)
            break;
    }
    if (i == sh->offset_places->len) {
        g_array_append_val(sh->offset_places, *place);
        g_array_append_val(sh->offsets, place->base);
    }
    return nn_gl_int(sh, "offsets[%u].%c + %s", i / 4, "xyzw"[i % 4], texel);
}

static NnGlExpr position(NnGlShader *sh, const NnGlStorage *storage, NnGlExpr texel)
{
    return nn_gl_text(sh, "ivec2(%s & %d, %s >> %d)", texel, (1 << storage->row_shift) - 1, texel,
                      storage->row_shift);
}

static NnGlExpr fetch_texel(NnGlShader *sh, const NnGlStorage *storage, NnGlExpr texel)
{
    return nn_gl_text(sh, "texelFetch(%s, %s, 0)", sampler(sh, storage),
                      position(sh, storage, texel));
}

NnGlExpr nn_gl_fetch(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel)
{
    const NnGlStorage *storage = place->storage;
    NnGlExpr at = add_base(sh, place, texel), raw;
    if (storage->is_buffer)
        raw = nn_gl_text(sh, "%s[%s]", array(sh, storage, "readonly", element_type(place->format)),
                         at);
    else if (storage->format == NN_GL_BITS && place->format == NN_GL_HALF)
        raw = nn_gl_text(sh, "nn_half_of(%s, %s)",
                         fetch_texel(sh, storage, nn_gl_int(sh, "%s >> 1", at)), at);
    else
        raw = fetch_texel(sh, storage, at);
    return nn_gl_let(sh, nn_gl_vector_type(place->format), "%s",
                     storage->format == NN_GL_BITS ? nn_gl_from_bits(sh, place->format, raw) : raw);
}

void nn_gl_put(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel, NnGlExpr value)
{
    const NnGlStorage *storage = place->storage;
    NnGlExpr at = add_base(sh, place, texel);
    if (storage->is_buffer)
        nn_gl_line(sh, "%s[%s] = %s;", array(sh, storage, "writeonly", element_type(place->format)),
                   at, nn_gl_to_bits(sh, place->format, value));
    else
        nn_gl_line(sh, "imageStore(%s, %s, %s);", image(sh, storage), position(sh, storage, at),
                   value);
}

void nn_gl_put_word(NnGlShader *sh, const NnGlPlace *place, NnGlExpr word, NnGlExpr value)
{
    NnGlExpr at = add_base(sh, place, word);
    nn_gl_line(sh, "%s[%s] = %s;", array(sh, place->storage, "writeonly", "uint"), at, value);
}

NnGlExpr nn_gl_fetch_pixel(NnGlShader *sh, const NnGlStorage *picture, NnGlExpr x, NnGlExpr y)
{
    return nn_gl_let(sh, "vec4", "texelFetch(%s, ivec2(%s, %s)%s)", sampler(sh, picture), x, y,
                     picture->target == GL_TEXTURE_RECTANGLE ? "" : ", 0");
}

void nn_gl_put_pixel(NnGlShader *sh, const NnGlStorage *picture, NnGlExpr x, NnGlExpr y,
                     NnGlExpr value)
{
    nn_gl_line(sh, "imageStore(%s, ivec2(%s, %s), %s);", image(sh, picture), x, y, value);
}
