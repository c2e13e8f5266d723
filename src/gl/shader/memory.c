/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one place that turns a texel's number into an access to a texture or a buffer. */
#include "gl/shader/shader.h"

static const char *const prefixes[] = {[NN_GL_FLOAT] = "",
                                       [NN_GL_HALF] = "",
                                       [NN_GL_INT] = "i",
                                       [NN_GL_BITS] = "u",
                                       [NN_GL_WORD] = ""};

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

static void check_resources(NnGlShader *sh)
{
    if (sh->blocks > sh->caps->max_buffers ||
        sh->blocks + sh->units[NN_GL_IMAGE] > sh->caps->max_resources)
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED,
                   "it passes this GPU's limit of %d buffers, or %d with images",
                   sh->caps->max_buffers, sh->caps->max_resources);
}

static NnGlExpr sampler(NnGlShader *sh, const NnGlStorage *storage)
{
    const int unit = unit_of(sh, storage, NN_GL_SAMPLE);
    NnGlExpr name = nn_gl_text(sh, NN_GL_SAMPLER_NAME, unit);
    const char *kind = storage->target == GL_TEXTURE_RECTANGLE ? "2DRect"
                       : storage->layer_shift                  ? "2DArray"
                                                               : "2D";
    NnGlExpr layout = sh->caps->compute ? nn_gl_text(sh, "layout(binding = %d) ", unit) : "";
    if (storage->target == GL_TEXTURE_EXTERNAL_OES) {
        kind = "ExternalOES";
        sh->extension = "GL_OES_EGL_image_external_essl3";
    }
    if (is_new(sh, name))
        g_string_append_printf(sh->header, "%suniform highp %ssampler%s %s;\n", layout,
                               prefixes[storage->format], kind, name);
    return name;
}

static NnGlExpr image(NnGlShader *sh, const NnGlStorage *storage)
{
    static const char *const layouts[] = {"rgba32f", "rgba16f", "rgba32i", "rgba32ui"};
    const int unit = unit_of(sh, storage, NN_GL_IMAGE);
    NnGlExpr name = nn_gl_text(sh, "target%d", unit);
    check_resources(sh);
    if (is_new(sh, name))
        g_string_append_printf(sh->header,
                               "layout(%s, binding = %d) uniform writeonly highp %simage2D %s;\n",
                               layouts[storage->format], unit, prefixes[storage->format], name);
    return name;
}

/* A GPU may cut a half short instead, and that bias adds up from layer to layer. */
static NnGlExpr rounded(NnGlShader *sh, const NnGlStorage *storage, NnGlExpr value)
{
    return storage->format == NN_GL_HALF ? nn_gl_text(sh, "nn_round_to_half(%s)", value) : value;
}

/* A fragment's next output: its texel in the next layer of the one texture that it fills. */
static void put_color(NnGlShader *sh, const NnGlStorage *storage, int width, NnGlExpr value)
{
    const int layer = sh->n_colors++;

    value = rounded(sh, storage, value);
    sh->target = storage;
    sh->target_width = width;
    g_string_append_printf(sh->header, "layout(location = %d) out %svec4 color%d;\n", layer,
                           prefixes[storage->format], layer);
    nn_gl_line(sh, "color%d = %s;", layer, value);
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
        qualifier, sh->blocks++, type, name);
    check_resources(sh);
    return name;
}

static const char *element_type(NnGlFormat format)
{
    return format == NN_GL_HALF ? "uvec2" : "uvec4";
}

NnGlExpr nn_gl_offset(NnGlShader *sh, const NnGlPlace *place)
{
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
    return nn_gl_text(sh, "offsets[%u].%c", i / 4, "xyzw"[i % 4]);
}

NnGlExpr nn_gl_address(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel)
{
    /* A typed texture holds one tensor at a time. */
    if (place->storage->format != NN_GL_BITS)
        return texel;
    /* Offsets may become literals. A zero that the compiler cannot see keeps the index variable:
     * NVIDIA's takes gigabytes and minutes over a large constant index into an unsized array. */
    const bool may_fold = place->storage->is_buffer && sh->caps->buffer_activations;
    return nn_gl_int(sh, "%s%s + %s", may_fold ? "int(gl_WorkGroupID.z) + " : "",
                     nn_gl_offset(sh, place), texel);
}

static NnGlExpr position(NnGlShader *sh, const NnGlStorage *storage, NnGlExpr texel)
{
    const int layers = storage->layer_shift;
    if (layers)
        return nn_gl_text(sh, "ivec3((%s >> %d) & %d, %s >> %d, %s & %d)", texel, layers,
                          (1 << storage->row_shift) - 1, texel, storage->row_shift + layers, texel,
                          (1 << layers) - 1);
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
    return nn_gl_fetch_at(sh, place, nn_gl_address(sh, place, texel));
}

NnGlExpr nn_gl_fetch_at(NnGlShader *sh, const NnGlPlace *place, NnGlExpr at)
{
    const NnGlStorage *storage = place->storage;
    NnGlExpr raw;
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
    if (!sh->caps->compute) {
        put_color(sh, storage, 1 << storage->row_shift,
                  storage->format == NN_GL_BITS ? nn_gl_to_bits(sh, place->format, value) : value);
        return;
    }
    NnGlExpr at = nn_gl_address(sh, place, texel);
    if (storage->is_buffer)
        nn_gl_line(sh, "%s[%s] = %s;", array(sh, storage, "writeonly", element_type(place->format)),
                   at, nn_gl_to_bits(sh, place->format, value));
    else
        nn_gl_line(sh, "imageStore(%s, %s, %s);", image(sh, storage), position(sh, storage, at),
                   rounded(sh, storage, value));
}

void nn_gl_put_word(NnGlShader *sh, const NnGlPlace *place, NnGlExpr word, NnGlExpr value)
{
    if (!sh->caps->compute) {
        put_color(sh, place->storage, 1 << place->storage->row_shift,
                  nn_gl_text(sh, "vec4((uvec4(%s) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0", value));
        return;
    }
    NnGlExpr at = nn_gl_address(sh, place, word);
    nn_gl_line(sh, "%s[%s] = %s;", array(sh, place->storage, "writeonly", "uint"), at, value);
}

NnGlExpr nn_gl_fetch_pixel(NnGlShader *sh, const NnGlStorage *picture, NnGlExpr x, NnGlExpr y)
{
    return nn_gl_let(sh, "vec4", "texelFetch(%s, ivec2(%s, %s)%s)", sampler(sh, picture), x, y,
                     picture->target == GL_TEXTURE_RECTANGLE ? "" : ", 0");
}

void nn_gl_put_pixel(NnGlShader *sh, const NnGlStorage *picture, int width, NnGlExpr pixel,
                     NnGlExpr value)
{
    if (!sh->caps->compute) {
        put_color(sh, picture, width, value);
        return;
    }
    NnGlExpr x = nn_gl_int(sh, "%s %% %d", pixel, width),
             y = nn_gl_int(sh, "%s / %d", pixel, width);
    nn_gl_line(sh, "imageStore(%s, ivec2(%s, %s), %s);", image(sh, picture), x, y, value);
}
