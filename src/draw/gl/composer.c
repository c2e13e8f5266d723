/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/gl/composer.h"

#include <gst/gl/gstglfuncs.h>

enum {
    COLOR_UNIT = NN_SURFACE_FREE_UNIT,
    ALPHA_UNIT,
    UNITS
};

/* What a program is specialised for. */
typedef struct Variant {
    NnFrameFormat format;
    int color_channels, alpha_channels, reads_frame, scales_frame, blends, turn;
} Variant;

struct NnGlComposer {
    NnSurface surface;
    GstGLShader *program;
    Variant variant;
};

/* clang-format off */
static const char common_glsl[] =
    "uniform vec4 sizes;\n"
    "vec2 swapped(vec2 p) { return TRANSPOSES ? p.yx : p; }\n"
    "vec2 flipped(vec2 p, vec2 size) { return mix(p, swapped(size) - p, FLIPS); }\n"
    /* From and to an upright picture of that size. */
    "vec2 stored(vec2 p, vec2 size) { return flipped(swapped(p), size); }\n"
    "vec2 upright(vec2 p, vec2 size) { return swapped(flipped(p, size)); }\n";

static const char vertex_glsl[] =
    "uniform vec4 clip;\n"
    "void main() {\n"
    "    vec2 p = stored(clip.xy + corner() * clip.zw, sizes.zw);\n"
    "    gl_Position = vec4(p / swapped(sizes.zw) * 2.0 - 1.0, 0.0, 1.0);\n"
    "}\n";

static const char fragment_glsl[] =
    "uniform highp sampler2D color_picture, alpha_picture;\n"
    "uniform vec4 area, from_color[3], from_frame[3];\n"
    "uniform vec2 from_alpha, left, top, right;\n"

    /* By hand, since the picture's filters are the back end's business. */
    "vec4 picture_at(highp sampler2D picture, vec2 p) {\n"
    "    vec2 size = vec2(textureSize(picture, 0));\n"
    "    if (size == area.zw)\n"
    "        return texelFetch(picture, ivec2(p - area.xy), 0);\n"
    "    p = clamp((p - area.xy) * size / area.zw - 0.5, vec2(0.0), size - 1.0);\n"
    "    ivec2 a = ivec2(p), b = min(a + 1, ivec2(size) - 1);\n"
    "    vec2 t = fract(p);\n"
    "    return mix(mix(texelFetch(picture, a, 0), texelFetch(picture, ivec2(b.x, a.y), 0), t.x),\n"
    "               mix(texelFetch(picture, ivec2(a.x, b.y), 0), texelFetch(picture, b, 0), t.x),\n"
    "               t.y);\n"
    "}\n"

    "vec4 cubic(float t) {\n"
    "    float s = 1.0 - t;\n"
    "    return vec4(-t * s * s / 2.0, 1.0 + t * t * (1.5 * t - 2.5),\n"
    "                1.0 + s * s * (1.5 * s - 2.5), -s * t * t / 2.0);\n"
    "}\n"
    "vec3 scaled_frame_at(vec2 p) {\n"
    "#if SCALES_FRAME\n"
    "    p = p * sizes.xy / sizes.zw - 0.5;\n"
    "    vec4 across = cubic(fract(p.x)), down = cubic(fract(p.y));\n"
    "    vec3 sum = vec3(0.0);\n"
    "    for (int i = 0; i < 16; i++) {\n"
    "        ivec2 at = ivec2(floor(p)) - 1 + ivec2(i % 4, i / 4);\n"
    "        at = clamp(at, ivec2(0), ivec2(sizes.xy) - 1);\n"
    "        at = ivec2(stored(vec2(at) + 0.5, sizes.xy));\n"
    "        sum += across[i % 4] * down[i / 4] * frame_at(at).rgb;\n"
    "    }\n"
    "    return sum;\n"
    "#else\n"
    "    return frame_at(ivec2(stored(p, sizes.xy))).rgb;\n"
    "#endif\n"
    "}\n"

    "float ramp_at(vec2 ramp, float p) {\n"
    "    return clamp((p - ramp.x) / max(ramp.y, 0.25), 0.0, 1.0);\n"
    "}\n"

    "void main() {\n"
    "    vec2 p = upright(gl_FragCoord.xy, sizes.zw);\n"
    "    vec4 sum = vec4(0.0, 0.0, 0.0, from_alpha.y);\n"
    "#if COLOR_CHANNELS\n"
    "    vec4 values = picture_at(color_picture, p);\n"
    "    values = COLOR_CHANNELS == 1 ? vec4(values.x, 0.0, 0.0, 1.0) : vec4(values.xyz, 1.0);\n"
    "    sum.rgb += values * mat3x4(from_color[0], from_color[1], from_color[2]);\n"
    "#endif\n"
    "#if READS_FRAME\n"
    "    sum.rgb += vec4(scaled_frame_at(p) * 255.0, 1.0) *\n"
    "               mat3x4(from_frame[0], from_frame[1], from_frame[2]);\n"
    "#endif\n"
    "#if ALPHA_CHANNELS\n"
    "    sum.a += picture_at(alpha_picture, p)[ALPHA_CHANNELS - 1] * from_alpha.x;\n"
    "#endif\n"
    "    color = mix(sum / 255.0, vec4(0.0), isnan(sum));\n"
    "#if BLENDS\n"
    "    float down = ramp_at(top, p.y), kept = down * (1.0 - ramp_at(right, p.x));\n"
    "    color.a = ramp_at(left, p.x) * kept / (1.0 - down + kept);\n"
    "#endif\n"
    "}\n";
/* clang-format on */

NnGlComposer *nn_gl_composer_new(GstGLContext *context, GError **error)
{
    g_autofree NnGlComposer *composer = g_new0(NnGlComposer, 1);
    return nn_surface_init(&composer->surface, context, error) ? g_steal_pointer(&composer) : NULL;
}

void nn_gl_composer_free(NnGlComposer *composer)
{
    gst_clear_object(&composer->program);
    nn_surface_clear(&composer->surface);
    g_free(composer);
}

static bool specialise(NnGlComposer *composer, const NnComposition *composition, GError **error)
{
    const NnRecipe *recipe = composition->recipe;
    const NnTiling *tiling = composition->tiling;
    const Variant variant = {
        .format = composition->frame->format,
        .color_channels = recipe->color < 0 ? 0 : recipe->color_shape.channels,
        .alpha_channels = recipe->alpha < 0 ? 0 : recipe->alpha_shape.channels,
        .reads_frame = recipe->reads_frame,
        .scales_frame = tiling->frame.width != tiling->output.width ||
                        tiling->frame.height != tiling->output.height,
        .blends = tiling->tiles->len > 1,
        .turn = composition->turn,
    };
    if (composer->program && memcmp(&variant, &composer->variant, sizeof variant) == 0)
        return true;

    g_autofree char *common = g_strdup_printf(
        "#define COLOR_CHANNELS %d\n#define ALPHA_CHANNELS %d\n#define READS_FRAME %d\n"
        "#define SCALES_FRAME %d\n#define BLENDS %d\n#define TRANSPOSES bool(%d)\n"
        "#define FLIPS bvec2(%d, %d)\n%s",
        variant.color_channels, variant.alpha_channels, variant.reads_frame, variant.scales_frame,
        variant.blends, variant.turn & NN_TURN_TRANSPOSE, variant.turn & NN_TURN_FLIP_X,
        variant.turn & NN_TURN_FLIP_Y, common_glsl);
    const NnSurfaceSources sources = {common, vertex_glsl, fragment_glsl};
    gst_clear_object(&composer->program);
    composer->variant = variant;
    composer->program =
        nn_surface_new_program(&composer->surface, &variant.format, &sources, error);
    return composer->program;
}

static void set_uniforms(GstGLShader *program, const NnComposition *composition)
{
    const NnRecipe *recipe = composition->recipe;
    const NnTiling *tiling = composition->tiling;
    const NnTile *tile = composition->tile;
    nn_surface_use_program(program, composition->frame, &composition->visible);
    gst_gl_shader_set_uniform_1i(program, "color_picture", COLOR_UNIT);
    gst_gl_shader_set_uniform_1i(program, "alpha_picture", ALPHA_UNIT);
    gst_gl_shader_set_uniform_4fv(program, "from_color", 3, &recipe->from_color.m[0][0]);
    gst_gl_shader_set_uniform_4fv(program, "from_frame", 3, &recipe->from_frame.m[0][0]);
    gst_gl_shader_set_uniform_2f(program, "from_alpha", recipe->alpha_scale, recipe->alpha_bias);
    gst_gl_shader_set_uniform_4f(program, "sizes", (float) tiling->frame.width,
                                 (float) tiling->frame.height, (float) tiling->output.width,
                                 (float) tiling->output.height);
    gst_gl_shader_set_uniform_4f(program, "clip", (float) tile->clip.x, (float) tile->clip.y,
                                 (float) tile->clip.width, (float) tile->clip.height);
    gst_gl_shader_set_uniform_4f(program, "area", tile->area.x, tile->area.y, tile->area.width,
                                 tile->area.height);
    gst_gl_shader_set_uniform_2f(program, "left", tile->left.start, tile->left.length);
    gst_gl_shader_set_uniform_2f(program, "top", tile->top.start, tile->top.length);
    gst_gl_shader_set_uniform_2f(program, "right", tile->right.start, tile->right.length);
}

static void draw(NnGlComposer *composer, const NnComposition *composition)
{
    GstGLContext *context = composer->surface.context;
    const NnRecipe *recipe = composition->recipe;
    if (recipe->color >= 0)
        nn_surface_bind(&composer->surface, COLOR_UNIT,
                        composition->outputs[recipe->color]->texture);
    if (recipe->alpha >= 0)
        nn_surface_bind(&composer->surface, ALPHA_UNIT,
                        composition->outputs[recipe->alpha]->texture);
    set_uniforms(composer->program, composition);

    /* Tiled pictures are opaque, so alpha is free to carry the cross-fade. */
    if (composer->variant.blends) {
        context->gl_vtable->Enable(GL_BLEND);
        context->gl_vtable->BlendFuncSeparate(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA, GL_ONE, GL_ONE);
    }
    nn_surface_draw(&composer->surface, 1);
}

bool nn_gl_compose(NnGlComposer *composer, const NnComposition *composition, unsigned texture,
                   GError **error)
{
    NnSurface *surface = &composer->surface;
    const NnTiling *tiling = composition->tiling;
    const bool first = composition->tile == &g_array_index(tiling->tiles, NnTile, 0);
    if (first && (!specialise(composer, composition, error) ||
                  (composition->recipe->reads_frame &&
                   !nn_surface_load(surface, composition->frame, error))))
        return false;

    const NnSize size = nn_turn_size(composition->turn, tiling->output);
    nn_surface_begin(surface, composition->frame);
    const bool ready = nn_surface_target(surface, texture, size.width, size.height, error);
    if (ready)
        draw(composer, composition);
    nn_surface_end(surface, composition->frame, UNITS);
    return ready;
}
