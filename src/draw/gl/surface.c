/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/gl/surface.h"

#include <gst/gl/gstglfuncs.h>

#include "shader/glsl/frame.h"

#ifndef GL_TEXTURE_RECTANGLE
#define GL_TEXTURE_RECTANGLE 0x84F5
#endif

static const struct {
    GLenum target;
    const char *sampler, *level;
} memories[] = {
    [NN_FRAME_HOST] = {GL_TEXTURE_2D, "sampler2D", NULL},
    [NN_FRAME_TEXTURE_2D] = {GL_TEXTURE_2D, "sampler2D", ", 0"},
    [NN_FRAME_TEXTURE_RECTANGLE] = {GL_TEXTURE_RECTANGLE, "sampler2DRect", ""},
};

static int bytes_width(const NnSurface *surface)
{
    return MIN(surface->max_size, 4096);
}

static bool is_es(GstGLContext *context)
{
    return gst_gl_context_get_gl_api(context) & GST_GL_API_GLES2;
}

static int count_planes(const NnFrameFormat *format)
{
    int planes = 0;
    for (int c = 0; c < nn_component_count(format); c++)
        planes = MAX(planes, format->components[c].plane + 1);
    return planes;
}

bool nn_surface_init(NnSurface *surface, GstGLContext *context, GError **error)
{
    if (!gst_gl_context_check_gl_version(context, GST_GL_API_ANY, 3, is_es(context) ? 0 : 3))
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "drawing on GL frames needs OpenGL ES 3.0 or OpenGL 3.3; put gldownload "
                       "in front of this element");
    surface->context = gst_object_ref(context);
    context->gl_vtable->GetIntegerv(GL_MAX_TEXTURE_SIZE, &surface->max_size);
    context->gl_vtable->GenFramebuffers(1, &surface->framebuffer);
    context->gl_vtable->GenVertexArrays(1, &surface->vertex_array);
    return true;
}

void nn_surface_clear(NnSurface *surface)
{
    if (!surface->context)
        return;
    surface->context->gl_vtable->DeleteFramebuffers(1, &surface->framebuffer);
    surface->context->gl_vtable->DeleteVertexArrays(1, &surface->vertex_array);
    for (int i = 0; i < NN_MAX_PLANES; i++)
        surface->context->gl_vtable->DeleteTextures(1, &surface->planes[i].texture);
    gst_clear_object(&surface->context);
}

bool nn_surface_upload(NnSurface *surface, NnSurfaceBytes *bytes, int unit, const uint8_t *data,
                       size_t size, GError **error)
{
    const GstGLFuncs *gl = surface->context->gl_vtable;
    const int width = bytes_width(surface);
    if (size / width >= (size_t) surface->max_size)
        return nn_fail(error, NN_ERROR_LIMIT,
                       "%zu bytes of pixels or masks are over this GPU's texture limit", size);
    const int rows = (int) (size / width), rest = (int) (size % width);

    gl->ActiveTexture(GL_TEXTURE0 + unit);
    if (rows >= bytes->rows) {
        bytes->rows = MIN(rows + rows / 2 + 16, surface->max_size);
        gl->DeleteTextures(1, &bytes->texture);
        bytes->texture = nn_surface_new_texture(surface, 1, width, bytes->rows);
    }
    gl->BindTexture(GL_TEXTURE_2D, bytes->texture);
    if (rows)
        gl->TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, rows, GST_GL_RED, GL_UNSIGNED_BYTE, data);
    if (rest)
        gl->TexSubImage2D(GL_TEXTURE_2D, 0, 0, rows, rest, 1, GST_GL_RED, GL_UNSIGNED_BYTE,
                          data + size - rest);
    return true;
}

bool nn_surface_load(NnSurface *surface, const NnFrame *frame, GError **error)
{
    if (frame->acquire)
        frame->acquire(frame->acquire_data);
    for (int i = 0; frame->format.memory == NN_FRAME_HOST && i < count_planes(&frame->format);
         i++) {
        if (!nn_surface_upload(surface, &surface->planes[i], 0, frame->planes[i].data,
                               nn_frame_plane_size(frame, i), error))
            return false;
    }
    return true;
}

static void bind_planes(const NnSurface *surface, const NnFrame *frame, bool bound)
{
    const GstGLFuncs *gl = surface->context->gl_vtable;
    const NnFrameMemory memory = frame->format.memory;
    for (int i = count_planes(&frame->format) - 1; i >= 0; i--) {
        const unsigned texture =
            memory == NN_FRAME_HOST ? surface->planes[i].texture : frame->planes[i].texture;
        gl->ActiveTexture(GL_TEXTURE0 + i);
        gl->BindTexture(memories[memory].target, bound ? texture : 0);
    }
}

void nn_surface_begin(NnSurface *surface, const NnFrame *frame)
{
    const GstGLFuncs *gl = surface->context->gl_vtable;
    bind_planes(surface, frame, true);
    gl->BindFramebuffer(GL_FRAMEBUFFER, surface->framebuffer);
    gl->BindVertexArray(surface->vertex_array);
}

bool nn_surface_target(NnSurface *surface, unsigned texture, int width, int height, GError **error)
{
    const GstGLFuncs *gl = surface->context->gl_vtable;
    gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    gl->Viewport(0, 0, width, height);
    return gl->CheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE ||
           nn_fail(error, NN_ERROR_DEVICE, "the GL driver cannot draw to a texture of %dx%d", width,
                   height);
}

void nn_surface_draw(NnSurface *surface, int count)
{
    surface->context->gl_vtable->DrawArrays(GL_TRIANGLES, 0, 6 * count);
}

void nn_surface_end(NnSurface *surface, const NnFrame *frame, int units)
{
    const GstGLFuncs *gl = surface->context->gl_vtable;
    gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 0, 0);
    gl->BindFramebuffer(GL_FRAMEBUFFER, 0);
    gl->BindVertexArray(0);
    gl->Disable(GL_BLEND);
    gl->BlendFunc(GL_ONE, GL_ZERO);
    for (int unit = NN_SURFACE_FREE_UNIT; unit < units; unit++)
        nn_surface_bind(surface, unit, 0);
    bind_planes(surface, frame, false);
    gst_gl_context_clear_shader(surface->context);
}

static void read_texel(void *format, GString *text, int plane, const char *position)
{
    g_string_append_printf(text, "texelFetch(plane%d, %s%s)", plane, position,
                           memories[((const NnFrameFormat *) format)->memory].level);
}

static void read_byte(void *format, GString *text, int plane, const char *offset)
{
    g_string_append_printf(text, "(255.0 * byte_at(plane%d, %s))", plane, offset);
}

static void append_frame_reader(GString *text, const NnFrameFormat *format)
{
    for (int plane = 0; plane < count_planes(format); plane++)
        g_string_append_printf(text, "uniform highp %s plane%d;\n",
                               memories[format->memory].sampler, plane);
    g_autofree char *pixel =
        nn_shader_frame_pixel(format, &(NnFrameAccess){read_texel, read_byte, (void *) format});
    g_string_append_printf(text,
                           "uniform vec4 rgb_rows[3];\n"
                           "uniform ivec2 origin;\n"
                           "uniform ivec4 strides;\n"
                           "vec4 frame_at(ivec2 p) {\n"
                           "    mat3x4 to_rgb = mat3x4(rgb_rows[0], rgb_rows[1], rgb_rows[2]);\n"
                           "    p += origin;\n"
                           "    return %s / vec4(255, 255, 255, 1);\n"
                           "}\n",
                           pixel);
}

static GString *start_text(GstGLContext *context, const char *common)
{
    GString *text = g_string_new(is_es(context) ? "#version 300 es\n" : "#version 330\n");
    g_string_append_printf(text, "precision highp float;\nprecision highp int;\n%s", common);
    return text;
}

static bool add_stage(GstGLShader *program, GLenum type, const GString *text, GError **error)
{
    const bool es = is_es(program->context);
    g_autoptr(GstGLSLStage) stage = gst_object_ref_sink(gst_glsl_stage_new_with_string(
        program->context, type, es ? GST_GLSL_VERSION_300 : GST_GLSL_VERSION_330,
        es ? GST_GLSL_PROFILE_ES : GST_GLSL_PROFILE_CORE, text->str));
    return gst_gl_shader_compile_attach_stage(program, stage, error);
}

GstGLShader *nn_surface_new_program(const NnSurface *surface, const NnFrameFormat *format,
                                    const NnSurfaceSources *sources, GError **error)
{
    GstGLContext *context = surface->context;
    g_autoptr(GString) vertex = start_text(context, sources->common);
    g_string_append(vertex, "vec2 corner() {\n"
                            "    return vec2((ivec2(0x32, 0x2c) >> (gl_VertexID % 6)) & 1);\n"
                            "}\n");
    g_string_append(vertex,
                    sources->vertex
                        ? sources->vertex
                        : "void main() { gl_Position = vec4(corner() * 2.0 - 1.0, 0.0, 1.0); }\n");

    g_autoptr(GString) fragment = start_text(context, sources->common);
    g_string_append_printf(fragment,
                           "float byte_at(highp sampler2D bytes, int i) {\n"
                           "    return texelFetch(bytes, ivec2(i %% %d, i / %d), 0).r;\n"
                           "}\n",
                           bytes_width(surface), bytes_width(surface));
    append_frame_reader(fragment, format);
    g_string_append_printf(fragment, "out vec4 color;\n%s", sources->fragment);

    g_autoptr(GstGLShader) program = gst_gl_shader_new(context);
    if (!add_stage(program, GL_VERTEX_SHADER, vertex, error) ||
        !add_stage(program, GL_FRAGMENT_SHADER, fragment, error) ||
        !gst_gl_shader_link(program, error))
        return NULL;

    gst_gl_shader_use(program);
    for (int plane = 0; plane < count_planes(format); plane++) {
        g_autofree char *name = g_strdup_printf("plane%d", plane);
        gst_gl_shader_set_uniform_1i(program, name, plane);
    }
    gst_gl_context_clear_shader(context);
    return g_steal_pointer(&program);
}

void nn_surface_use_program(GstGLShader *program, const NnFrame *frame, const NnRect *origin)
{
    gst_gl_shader_use(program);
    gst_gl_shader_set_uniform_4fv(program, "rgb_rows", 3, &frame->to_rgb.m[0][0]);
    gst_gl_shader_set_uniform_2i(program, "origin", origin->x, origin->y);
    gst_gl_shader_set_uniform_4i(program, "strides", (int) frame->planes[0].stride,
                                 (int) frame->planes[1].stride, (int) frame->planes[2].stride,
                                 (int) frame->planes[3].stride);
}

unsigned nn_surface_new_texture(const NnSurface *surface, int channels, int width, int height)
{
    const GstGLFuncs *gl = surface->context->gl_vtable;
    GLuint texture;
    gl->GenTextures(1, &texture);
    gl->BindTexture(GL_TEXTURE_2D, texture);
    gl->TexImage2D(GL_TEXTURE_2D, 0, channels == 1 ? GST_GL_R8 : GST_GL_RGBA8, width, height, 0,
                   channels == 1 ? GST_GL_RED : GST_GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    gl->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    gl->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    gl->TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    gl->BindTexture(GL_TEXTURE_2D, 0);
    return texture;
}

void nn_surface_bind(const NnSurface *surface, int unit, unsigned texture)
{
    surface->context->gl_vtable->ActiveTexture(GL_TEXTURE0 + unit);
    surface->context->gl_vtable->BindTexture(GL_TEXTURE_2D, texture);
}
