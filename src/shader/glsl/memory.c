/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one place that turns a texel's number into an access to a texture or a buffer. */
#include "shader/glsl/writer.h"

static const char *const prefixes[] = {[NN_SHADER_FLOAT] = "",
                                       [NN_SHADER_HALF] = "",
                                       [NN_SHADER_INT] = "i",
                                       [NN_SHADER_BITS] = "u",
                                       [NN_SHADER_WORD] = ""};

const char *nn_shader_vector_type(NnShaderFormat format)
{
    return format == NN_SHADER_INT ? "ivec4" : format == NN_SHADER_BITS ? "uvec4" : "vec4";
}

NnShaderExpr nn_shader_to_bits(NnShader *sh, NnShaderFormat format, NnShaderExpr value)
{
    static const char *const functions[] = {"floatBitsToUint", "nn_pack_halves", "uvec4", ""};
    return nn_shader_text(sh, "%s(%s)", functions[format], value);
}

NnShaderExpr nn_shader_from_bits(NnShader *sh, NnShaderFormat format, NnShaderExpr bits)
{
    static const char *const functions[] = {"uintBitsToFloat", "nn_unpack_halves", "ivec4", ""};
    return nn_shader_text(sh, "%s(%s)", functions[format], bits);
}

static const char *key_of_bits(NnShader *sh, NnShaderExpr value)
{
    return nn_shader_text(sh, "#bits %s", value);
}

NnShaderExpr nn_shader_half_bits(NnShader *sh, NnShaderExpr value)
{
    NnShaderExpr bits = nn_shader_recall(sh, key_of_bits(sh, value));
    return bits ? bits : nn_shader_to_bits(sh, NN_SHADER_HALF, value);
}

static int unit_of(NnShader *sh, const NnShaderStorage *storage, NnShaderAccess access)
{
    for (guint i = 0; i < sh->bindings->len; i++) {
        const NnShaderBinding *binding = &g_array_index(sh->bindings, NnShaderBinding, i);
        if (binding->storage == storage->id && binding->access == access)
            return binding->unit;
    }
    const int limits[] = {sh->caps->max_samplers, sh->caps->max_images, sh->caps->max_buffers};
    const NnShaderBinding binding = {storage->id, access, sh->units[access]++};
    if (binding.unit >= MIN(limits[access], NN_SHADER_MAX_UNITS))
        nn_shader_fail(sh, NN_ERROR_UNSUPPORTED,
                       "it binds more than this GPU's limit of %d objects", binding.unit);
    g_array_append_val(sh->bindings, binding);
    return binding.unit;
}

static bool is_new(NnShader *sh, NnShaderExpr name)
{
    return g_hash_table_add(sh->declared, (char *) name);
}

static void check_resources(NnShader *sh)
{
    if (sh->blocks > sh->caps->max_buffers ||
        sh->blocks + sh->units[NN_SHADER_IMAGE] > sh->caps->max_resources)
        nn_shader_fail(sh, NN_ERROR_UNSUPPORTED,
                       "it passes this GPU's limit of %d buffers, or %d with images",
                       sh->caps->max_buffers, sh->caps->max_resources);
}

static NnShaderExpr sampler(NnShader *sh, const NnShaderStorage *storage, const char *kind)
{
    const int unit = unit_of(sh, storage, NN_SHADER_SAMPLE);
    NnShaderExpr name = nn_shader_text(sh, NN_SHADER_SAMPLER_NAME, unit);
    NnShaderExpr layout =
        sh->caps->compute ? nn_shader_text(sh, "layout(binding = %d) ", unit) : "";
    if (is_new(sh, name))
        g_string_append_printf(sh->header, "%suniform highp %ssampler%s %s;\n", layout,
                               prefixes[storage->format], kind, name);
    return name;
}

static NnShaderExpr image(NnShader *sh, const NnShaderStorage *storage)
{
    static const char *const layouts[] = {"rgba32f", "rgba16f", "rgba32i", "rgba32ui"};
    const int unit = unit_of(sh, storage, NN_SHADER_IMAGE);
    NnShaderExpr name = nn_shader_text(sh, "target%d", unit);
    check_resources(sh);
    if (is_new(sh, name))
        g_string_append_printf(sh->header,
                               "layout(%s, binding = %d) uniform writeonly highp %simage2D %s;\n",
                               layouts[storage->format], unit, prefixes[storage->format], name);
    return name;
}

/* A GPU may cut a half short instead, and that bias adds up from layer to layer. */
static NnShaderExpr rounded(NnShader *sh, const NnShaderStorage *storage, NnShaderExpr value)
{
    return storage->format == NN_SHADER_HALF ? nn_shader_text(sh, "nn_round_to_half(%s)", value)
                                             : value;
}

/* A fragment's next output: its texel in the next layer of the one texture that it fills. */
static void put_color(NnShader *sh, const NnShaderStorage *storage, int width, NnShaderExpr value)
{
    const int layer = sh->n_colors++;

    value = rounded(sh, storage, value);
    sh->target = storage->id;
    sh->target_width = width;
    g_string_append_printf(sh->header, "layout(location = %d) out %svec4 color%d;\n", layer,
                           prefixes[storage->format], layer);
    nn_shader_line(sh, "color%d = %s;", layer, value);
}

/* A buffer as an array of `type`. No dispatch reads an element that it writes, hence `restrict`. */
static NnShaderExpr array(NnShader *sh, const NnShaderStorage *storage, const char *qualifier,
                          const char *type)
{
    const int unit = unit_of(sh, storage, NN_SHADER_BLOCK);
    NnShaderExpr name = nn_shader_text(sh, "%s%d_%s", qualifier, unit, type);
    if (!is_new(sh, name))
        return name;
    g_string_append_printf(
        sh->header, "layout(std430, binding = %d) restrict %s buffer Block%d { %s %s[]; };\n",
        unit + (sh->caps->vulkan ? NN_SHADER_UNIFORMS_COUNT : 0), qualifier, sh->blocks++, type,
        name);
    check_resources(sh);
    return name;
}

static const char *element_type(NnShaderFormat format)
{
    return format == NN_SHADER_HALF ? "uvec2" : "uvec4";
}

NnShaderExpr nn_shader_offset(NnShader *sh, const NnShaderPlace *place)
{
    guint i = 0;
    for (; i < sh->offset_places->len; i++) {
        const NnShaderPlace *other = &g_array_index(sh->offset_places, NnShaderPlace, i);
        if (other->storage == place->storage && other->base == place->base)
            break;
    }
    if (i == sh->offset_places->len) {
        g_array_append_val(sh->offset_places, *place);
        g_array_append_val(sh->offsets, place->base);
    }
    return nn_shader_text(sh, "offsets[%u].%c", i / 4, "xyzw"[i % 4]);
}

NnShaderExpr nn_shader_address(NnShader *sh, const NnShaderPlace *place, NnShaderExpr texel)
{
    /* A typed texture holds one tensor at a time. */
    if (place->storage->format != NN_SHADER_BITS)
        return texel;
    /* Offsets may become literals. A zero that the compiler cannot see keeps the index variable:
     * NVIDIA's takes gigabytes and minutes over a large constant index into an unsized array. */
    const bool may_fold = place->storage->is_buffer && sh->caps->buffer_activations;
    return nn_shader_int(sh, "%s%s + %s", may_fold ? "int(gl_WorkGroupID.z) + " : "",
                         nn_shader_offset(sh, place), texel);
}

static NnShaderExpr position(NnShader *sh, const NnShaderStorage *storage, NnShaderExpr texel)
{
    const int layers = storage->layer_shift;
    if (layers)
        return nn_shader_text(sh, "ivec3((%s >> %d) & %d, %s >> %d, %s & %d)", texel, layers,
                              (1 << storage->row_shift) - 1, texel, storage->row_shift + layers,
                              texel, (1 << layers) - 1);
    return nn_shader_text(sh, "ivec2(%s & %d, %s >> %d)", texel, (1 << storage->row_shift) - 1,
                          texel, storage->row_shift);
}

static NnShaderExpr fetch_texel(NnShader *sh, const NnShaderStorage *storage, NnShaderExpr texel)
{
    return nn_shader_text(sh, "texelFetch(%s, %s, 0)",
                          sampler(sh, storage, storage->layer_shift ? "2DArray" : "2D"),
                          position(sh, storage, texel));
}

NnShaderExpr nn_shader_fetch(NnShader *sh, const NnShaderPlace *place, NnShaderExpr texel)
{
    return nn_shader_fetch_at(sh, place, nn_shader_address(sh, place, texel));
}

NnShaderExpr nn_shader_fetch_at(NnShader *sh, const NnShaderPlace *place, NnShaderExpr at)
{
    const NnShaderStorage *storage = place->storage;
    NnShaderExpr raw;
    if (storage->is_buffer)
        raw = nn_shader_text(sh, "%s[%s]",
                             array(sh, storage, "readonly", element_type(place->format)), at);
    else if (storage->format == NN_SHADER_BITS && place->format == NN_SHADER_HALF)
        raw = nn_shader_text(sh, "nn_half_of(%s, %s)",
                             fetch_texel(sh, storage, nn_shader_int(sh, "%s >> 1", at)), at);
    else
        raw = fetch_texel(sh, storage, at);

    const bool keeps_bits = sh->has_matrices && place->format == NN_SHADER_HALF;
    if (keeps_bits)
        raw = nn_shader_let(sh, "uvec2", "%s", raw);
    NnShaderExpr value = nn_shader_let(
        sh, nn_shader_vector_type(place->format), "%s",
        storage->format == NN_SHADER_BITS ? nn_shader_from_bits(sh, place->format, raw) : raw);
    if (keeps_bits)
        nn_shader_remember(sh, key_of_bits(sh, value), raw);
    return value;
}

void nn_shader_put(NnShader *sh, const NnShaderPlace *place, NnShaderExpr texel, NnShaderExpr value)
{
    const NnShaderStorage *storage = place->storage;
    if (!sh->caps->compute) {
        put_color(sh, storage, 1 << storage->row_shift,
                  storage->format == NN_SHADER_BITS ? nn_shader_to_bits(sh, place->format, value)
                                                    : value);
        return;
    }
    NnShaderExpr at = nn_shader_address(sh, place, texel);
    if (storage->is_buffer)
        nn_shader_line(sh, "%s[%s] = %s;",
                       array(sh, storage, "writeonly", element_type(place->format)), at,
                       nn_shader_to_bits(sh, place->format, value));
    else
        nn_shader_line(sh, "imageStore(%s, %s, %s);", image(sh, storage), position(sh, storage, at),
                       rounded(sh, storage, value));
}

void nn_shader_put_word(NnShader *sh, const NnShaderPlace *place, NnShaderExpr word,
                        NnShaderExpr value)
{
    if (!sh->caps->compute) {
        put_color(
            sh, place->storage, 1 << place->storage->row_shift,
            nn_shader_text(sh, "vec4((uvec4(%s) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0", value));
        return;
    }
    NnShaderExpr at = nn_shader_address(sh, place, word);
    nn_shader_line(sh, "%s[%s] = %s;", array(sh, place->storage, "writeonly", "uint"), at, value);
}

NnShaderExpr nn_shader_fetch_pixel(NnShader *sh, const NnShaderStorage *picture, bool is_rectangle,
                                   NnShaderExpr position)
{
    return nn_shader_let(sh, "vec4", "texelFetch(%s, %s%s)",
                         sampler(sh, picture, is_rectangle ? "2DRect" : "2D"), position,
                         is_rectangle ? "" : ", 0");
}

void nn_shader_put_pixel(NnShader *sh, const NnShaderStorage *picture, NnShaderExpr pixel,
                         NnShaderExpr value)
{
    if (!sh->caps->compute) {
        put_color(sh, picture, picture->width, value);
        return;
    }
    if (picture->is_buffer) {
        nn_shader_put(sh, &(NnShaderPlace){(NnShaderStorage *) picture, picture->format}, pixel,
                      value);
        return;
    }
    NnShaderExpr x = nn_shader_int(sh, "%s %% %d", pixel, picture->width),
                 y = nn_shader_int(sh, "%s / %d", pixel, picture->width);
    nn_shader_line(sh, "imageStore(%s, ivec2(%s, %s), %s);", image(sh, picture), x, y, value);
}
