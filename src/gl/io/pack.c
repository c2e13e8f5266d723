/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/pack.h"

#include <string.h>

#include "gl/kernels/value.h"

/* The shader's uniform block, in std140. */
typedef struct Params {
    NnRect source, target;
    float scale[2], radius[2];
    float pad[4]; /* RGB, and whether to extend instead */
    NnColorMatrix to_rgb, to_tensor;
    int32_t starts[4], strides[4]; /* of each plane of a frame in memory, in bytes */
} Params;

#define PARAMS_MEMBERS              \
    "\n"                            \
    "  ivec4 source, target;\n"     \
    "  vec2 scale, radius;\n"       \
    "  vec4 pad;\n"                 \
    "  mat3x4 to_rgb, to_tensor;\n" \
    "  ivec4 starts, strides;\n"

typedef struct Variant {
    const NnGlPlace *place;
    NnFrameFormat format;
    int64_t taps; /* about how many pixels one element reads */
    NnGlPass pass;
    GLuint offsets;
} Variant;

struct NnGlPacker {
    NnGlDevice *device;
    const NnGlCaps *caps;
    GArray *variants;
    GLuint params_buffer;
    Params params; /* what that holds */

    const NnFrame *ready; /* the frame that the storages below stand for */
    NnGlStorage planes[NN_MAX_PLANES];
    NnGlStorage bytes;
    int32_t starts[NN_MAX_PLANES];
};

NnGlPacker *nn_gl_packer_new(NnGlDevice *device, const NnGlCaps *caps)
{
    NnGlPacker *packer = g_new0(NnGlPacker, 1);
    packer->device = device;
    packer->caps = caps;
    packer->variants = g_array_new(false, false, sizeof(Variant));
    packer->bytes =
        (NnGlStorage){.is_buffer = caps->buffer_weights, .format = NN_GL_BITS, .row_shift = 11};
    return packer;
}

static void clear_variant(NnGlDevice *device, Variant *variant)
{
    nn_gl_pass_clear(device, &variant->pass);
    nn_gl_delete(device, NN_GL_BUFFER, &variant->offsets);
}

void nn_gl_packer_free(NnGlPacker *packer)
{
    for (guint i = 0; i < packer->variants->len; i++)
        clear_variant(packer->device, &g_array_index(packer->variants, Variant, i));
    g_array_unref(packer->variants);
    nn_gl_delete(packer->device, NN_GL_BUFFER, &packer->params_buffer);
    nn_gl_storage_delete(packer->device, &packer->bytes);
    g_free(packer);
}

/* From 0 to 255. */
static NnGlExpr read_sample(NnGlPacker *packer, NnGlShader *sh, NnFrameMemory memory,
                            const NnComponent *c)
{
    NnGlExpr x = nn_gl_int(sh, "(source.x + x) >> %d", c->x_shift),
             y = nn_gl_int(sh, "(source.y + y) >> %d", c->y_shift);
    if (memory != NN_FRAME_HOST)
        return nn_gl_text(sh, "%s[%d] * 255.0",
                          nn_gl_fetch_pixel(sh, &packer->planes[c->plane], x, y), c->offset);

    NnGlExpr byte = nn_gl_int(sh, "starts[%d] + %s * strides[%d] + %s * %d + %d", c->plane, y,
                              c->plane, x, c->step, c->offset);
    NnGlExpr texel =
        nn_gl_fetch(sh, &(NnGlPlace){&packer->bytes, NN_GL_BITS}, nn_gl_int(sh, "%s >> 4", byte));
    return nn_gl_text(sh, "float((nn_lane(%s, %s >> 2).x >> (8 * (%s & 3))) & 255u)", texel, byte,
                      byte);
}

/* Both interpolations are the mean over a box: linear's is one pixel wide. */
static void write_mean(NnGlPacker *packer, NnGlShader *sh, const Variant *variant)
{
    const NnFrameFormat *format = &variant->format;
    nn_gl_line(sh, "vec2 centre = clamp((vec2(at) + 0.5) * scale, radius, max(vec2(source.zw) - "
                   "radius, radius));");
    nn_gl_line(sh, "vec2 low = centre - radius, high = min(centre + radius, vec2(source.zw));");
    nn_gl_line(sh, "rgb = vec3(0);");
    nn_gl_open(sh, "for (int y = int(low.y); float(y) < high.y; y++)");
    nn_gl_open(sh, "for (int x = int(low.x); float(x) < high.x; x++)");
    nn_gl_expect_repeats(sh, variant->taps);
    NnGlExpr samples[3];
    for (int i = 0; i < 3; i++)
        samples[i] = read_sample(packer, sh, format->memory, &format->components[i]);
    nn_gl_line(
        sh, "vec2 share = (min(high, vec2(x + 1, y + 1)) - max(low, vec2(x, y))) / (high - low);");
    nn_gl_line(sh, "rgb += share.x * share.y * clamp(vec4(%s, %s, %s, 1) * to_rgb, 0.0, 255.0);",
               samples[0], samples[1], samples[2]);
    nn_gl_close(sh);
    nn_gl_close(sh);
}

static bool write_pass(NnGlPacker *packer, const NnGlPackTarget *target, Variant *variant,
                       GError **error)
{
    const NnShape *shape = &target->node->shape;
    const NnType type = target->node->type;
    const int x_axis = shape->rank - (target->layout == NN_IMAGE_CHW ? 1 : 2);
    NnGlShader *sh = nn_gl_shader_new(packer->caps);
    if (variant->format.memory == NN_FRAME_TEXTURE_EXTERNAL && !packer->caps->external_textures)
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED,
                   "this driver cannot read external textures in such shaders; put glcolorconvert "
                   "in front");
    if (nn_types[type].size > 4 && nn_type_is_float(type))
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED,
                   "shaders cannot fill a float64 input; use the CPU back end");
    nn_gl_declare_uniforms(sh, sh->header, NN_GL_PARAMS_BINDING, PARAMS_MEMBERS);

    NnGlExpr texel = nn_gl_begin_items(sh, nn_gl_texel_count(shape, target->place->lanes));
    const NnGlIndex index = nn_gl_index_of(sh, shape, target->place->lanes, texel);
    nn_gl_line(sh, "ivec2 at = ivec2(%s, %s) - target.xy;", index.at[x_axis], index.at[x_axis - 1]);
    nn_gl_line(sh, "if (pad.a > 0.0) at = clamp(at, ivec2(0), target.zw - 1);");
    nn_gl_line(sh, "vec3 rgb = pad.rgb;");
    nn_gl_open(sh, "if (all(lessThan(uvec2(at), uvec2(target.zw))))");
    write_mean(packer, sh, variant);
    nn_gl_close(sh);

    NnGlExpr value = nn_gl_let(sh, "vec4", "vec4(vec4(rgb, 1) * to_tensor, 0)");
    if (!nn_type_is_float(type))
        value = nn_gl_apply(sh, NN_ROUND, NN_FLOAT32, &value);
    nn_gl_put(sh, target->place, texel, nn_gl_cast(sh, type, NN_FLOAT32, value));
    nn_gl_end_items(sh);
    return nn_gl_shader_finish(sh, &variant->pass, error);
}

/* For the watchdog. It goes by the whole frame, in coarse steps, so that crops share a variant. */
static int64_t count_taps(const NnGlPacker *packer, const NnGlPackTarget *target,
                          const NnFeed *feed)
{
    int64_t taps = 4;
    if (packer->caps->max_work && feed->packing->interpolation == NN_INTERPOLATION_AREA)
        taps += (int64_t) feed->frame->width * feed->frame->height /
                nn_gl_texel_count(&target->node->shape, target->place->lanes);
    return INT64_C(1) << g_bit_storage(taps - 1);
}

static NnGlPass *find_pass(NnGlPacker *packer, const NnGlPackTarget *target, const NnFeed *feed,
                           GError **error)
{
    const NnFrameFormat *format = &feed->frame->format;
    const int64_t taps = count_taps(packer, target, feed);
    GArray *variants = packer->variants;
    for (guint i = 0; i < variants->len; i++) {
        Variant *variant = &g_array_index(variants, Variant, i);
        if (variant->place == target->place && variant->taps >= taps &&
            memcmp(&variant->format, format, sizeof(*format)) == 0)
            return &variant->pass;
    }
    Variant variant = {target->place, *format, taps};
    if (!write_pass(packer, target, &variant, error) ||
        !nn_gl_passes_build(packer->device, &variant.pass, 1, true, NULL, &variant.offsets,
                            error)) {
        clear_variant(packer->device, &variant);
        return NULL;
    }
    g_array_append_val(variants, variant);
    return &g_array_index(variants, Variant, variants->len - 1).pass;
}

static bool upload_frame(NnGlPacker *packer, const NnFrame *frame, GError **error)
{
    NnGlStorage *bytes = &packer->bytes;
    const int64_t capacity = bytes->is_buffer
                                 ? nn_gl_storage_capacity(packer->caps, true)
                                 : (int64_t) packer->caps->max_texture_size << bytes->row_shift;
    int64_t texels = 0;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        packer->starts[p] = (int32_t) (texels * NN_GL_TEXEL_BYTES);
        texels += nn_div_up((int64_t) nn_frame_plane_size(frame, p), NN_GL_TEXEL_BYTES);
        if (texels > MIN(capacity, G_MAXINT / NN_GL_TEXEL_BYTES))
            return nn_fail(error, NN_ERROR_UNSUPPORTED,
                           "a frame of %dx%d is over this GPU's limit; scale it down first",
                           frame->width, frame->height);
    }
    if (texels > bytes->texels) {
        nn_gl_storage_delete(packer->device, bytes);
        bytes->texels = texels;
        if (!nn_gl_storage_create(packer->device, bytes, error)) {
            bytes->texels = 0;
            return false;
        }
    }
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        if (nn_frame_plane_size(frame, p))
            nn_gl_storage_write(packer->device, bytes, packer->starts[p] / NN_GL_TEXEL_BYTES,
                                frame->planes[p].data, nn_frame_plane_size(frame, p));
    }
    return true;
}

static bool take_frame(NnGlPacker *packer, NnGlState *state, const NnFrame *frame, GError **error)
{
    static const GLenum targets[] = {[NN_FRAME_TEXTURE_RECTANGLE] = GL_TEXTURE_RECTANGLE,
                                     [NN_FRAME_TEXTURE_EXTERNAL] = GL_TEXTURE_EXTERNAL_OES};
    if (packer->ready == frame)
        return true;
    packer->ready = frame;
    nn_gl_state_reset(state);
    if (frame->format.memory == NN_FRAME_HOST)
        return upload_frame(packer, frame, error);

    if (frame->acquire)
        frame->acquire(frame->acquire_data);
    for (int p = 0; p < NN_MAX_PLANES; p++)
        packer->planes[p] = (NnGlStorage){.name = frame->planes[p].texture,
                                          .target = targets[frame->format.memory]};
    return true;
}

static bool set_params(NnGlPacker *packer, const NnFrame *frame, const NnPacking *packing,
                       GError **error)
{
    const NnRect *source = &packing->source, *target = &packing->target;
    Params params = {
        .source = *source,
        .target = *target,
        .scale = {(float) source->width / (float) target->width,
                  (float) source->height / (float) target->height},
        .pad = {packing->pad[0], packing->pad[1], packing->pad[2], packing->extend},
        .to_rgb = frame->to_rgb,
        .to_tensor = packing->to_tensor,
    };
    for (int i = 0; i < 2; i++)
        params.radius[i] =
            packing->interpolation == NN_INTERPOLATION_AREA ? MAX(params.scale[i], 1) / 2 : 0.5f;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        params.starts[p] = packer->starts[p];
        params.strides[p] = (int32_t) frame->planes[p].stride;
    }
    if ((2 * params.radius[0] + 3) * (2 * params.radius[1] + 3) > (float) packer->caps->max_loops)
        return nn_fail(
            error, NN_ERROR_UNSUPPORTED,
            "shrinking %dx%d to %dx%d by area is over this GPU's limit; use linear interpolation",
            source->width, source->height, target->width, target->height);

    const NnGlFunctions *gl = &packer->device->gl;
    const bool is_new = !packer->params_buffer;
    if (is_new)
        packer->params_buffer = nn_gl_create(packer->device, NN_GL_BUFFER);
    gl->BindBufferBase(GL_UNIFORM_BUFFER, NN_GL_PARAMS_BINDING, packer->params_buffer);
    if (is_new)
        gl->BufferData(GL_UNIFORM_BUFFER, sizeof(params), &params, GL_DYNAMIC_DRAW);
    else if (memcmp((const char *) &params, (const char *) &packer->params, sizeof(params)) != 0)
        gl->BufferSubData(GL_UNIFORM_BUFFER, 0, sizeof(params), &params);
    packer->params = params;
    return true;
}

bool nn_gl_pack(NnGlPacker *packer, NnGlState *state, const NnGlPackTarget *target,
                const NnFeed *feed, GError **error)
{
    NnGlPass *pass = take_frame(packer, state, feed->frame, error)
                         ? find_pass(packer, target, feed, error)
                         : NULL;
    if (!pass || !set_params(packer, feed->frame, feed->packing, error))
        return false;
    nn_gl_pass_run(state, pass);
    nn_gl_program_save(packer->device, &pass->program);
    return true;
}

void nn_gl_packer_end_run(NnGlPacker *packer)
{
    if (g_steal_pointer(&packer->ready))
        packer->device->gl.BindBufferBase(GL_UNIFORM_BUFFER, NN_GL_PARAMS_BINDING, 0);
}
