/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "redraw.h"

#include <gst/gl/gstglfuncs.h>

#include "draw/gl/surface.h"
#include "textures.h"

#ifndef GL_TEXTURE_EXTERNAL_OES
#define GL_TEXTURE_EXTERNAL_OES 0x8D65
#endif

/* For OpenGL ES 2.0, so that the CPU back end gets frames from any GPU. */
static const char vertex_glsl[] = "attribute vec2 corner;\n"
                                  "varying vec2 at;\n"
                                  "void main() {\n"
                                  "    at = corner;\n"
                                  "    gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0);\n"
                                  "}\n";

static const char fragment_glsl[] = "#extension GL_OES_EGL_image_external : require\n"
                                    "#ifdef GL_FRAGMENT_PRECISION_HIGH\n"
                                    "precision highp float;\n"
                                    "#else\n"
                                    "precision mediump float;\n"
                                    "#endif\n"
                                    "uniform mediump samplerExternalOES frame;\n"
                                    "varying vec2 at;\n"
                                    "void main() { gl_FragColor = texture2D(frame, at); }\n";

static void attach(const GstGLFuncs *gl, GLuint program, GLenum stage, const char *text)
{
    const GLuint shader = gl->CreateShader(stage);
    gl->ShaderSource(shader, 1, &text, NULL);
    gl->CompileShader(shader);
    gl->AttachShader(program, shader);
    gl->DeleteShader(shader);
}

/* It lasts as long as the context, which a GstGLShader would keep alive for ever. 0 on failure. */
static GLuint program_of(GstGLContext *context)
{
    static const char key[] = "nn-external-program";
    const GstGLFuncs *gl = context->gl_vtable;
    GLuint program = GPOINTER_TO_UINT(g_object_get_data(G_OBJECT(context), key));
    if (program)
        return program;

    GLint linked = GL_FALSE;
    program = gl->CreateProgram();
    attach(gl, program, GL_VERTEX_SHADER, vertex_glsl);
    attach(gl, program, GL_FRAGMENT_SHADER, fragment_glsl);
    gl->BindAttribLocation(program, 0, "corner");
    gl->LinkProgram(program);
    gl->GetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked) {
        gl->DeleteProgram(program);
        return 0;
    }
    g_object_set_data(G_OBJECT(context), key, GUINT_TO_POINTER(program));
    return program;
}

static void draw_triangle(const GstGLFuncs *gl, GLuint program, GLuint external)
{
    static const GLfloat corners[] = {0, 0, 2, 0, 0, 2};
    gl->UseProgram(program);
    gl->ActiveTexture(GL_TEXTURE0);
    gl->BindTexture(GL_TEXTURE_EXTERNAL_OES, external);
    gl->BindBuffer(GL_ARRAY_BUFFER, 0);
    gl->VertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    gl->EnableVertexAttribArray(0);
    gl->DrawArrays(GL_TRIANGLES, 0, 3);
    gl->DisableVertexAttribArray(0);
    gl->BindTexture(GL_TEXTURE_EXTERNAL_OES, 0);
    gl->UseProgram(0);
}

typedef struct Plane {
    GstGLMemory *from, *to;
} Plane;

static bool draw_plane(GstGLContext *context, unsigned texture, void *data, GError **error)
{
    const Plane *plane = data;
    const GstGLFuncs *gl = context->gl_vtable;
    const GLuint program = program_of(context);
    if (!program)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "this GL driver cannot read external-oes textures; take glupload out, or "
                       "ask upstream for texture-target=2D");

    GLuint framebuffer;
    gl->GenFramebuffers(1, &framebuffer);
    gl->BindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    gl->Viewport(0, 0, gst_gl_memory_get_texture_width(plane->to),
                 gst_gl_memory_get_texture_height(plane->to));
    draw_triangle(gl, program, plane->from->tex_id);
    gl->BindFramebuffer(GL_FRAMEBUFFER, 0);
    gl->DeleteFramebuffers(1, &framebuffer);
    return true;
}

/* The default allocator would add a pixel buffer to each. */
static GstBuffer *new_textures(GstGLContext *context, GstVideoInfo *info, GError **error)
{
    g_autoptr(GstAllocator) allocator = gst_allocator_find(GST_GL_MEMORY_ALLOCATOR_NAME);
    g_autoptr(GstBuffer) buffer = gst_buffer_new();
    GstGLVideoAllocationParams *params = gst_gl_video_allocation_params_new(
        context, NULL, info, 0, NULL, GST_GL_TEXTURE_TARGET_2D, 0);
    const bool made = gst_gl_memory_setup_buffer(GST_GL_MEMORY_ALLOCATOR(allocator), buffer, params,
                                                 NULL, NULL, 0);
    gst_gl_allocation_params_free(&params->parent);
    if (!made)
        g_set_error(error, NN_ERROR, NN_ERROR_DEVICE, "no texture of %dx%d can be made",
                    info->width, info->height);
    return made ? g_steal_pointer(&buffer) : NULL;
}

GstBuffer *nn_redraw_external(GstBuffer *buffer, GstVideoInfo *info, GError **error)
{
    GstGLMemory *first = nn_texture_of(buffer, 0);
    GstGLContext *context = first->mem.context;
    const GstVideoInfo given = *info;

    /* Whatever the caps say, a frame in one texture comes out of the sampler as RGB. */
    const bool converts = GST_VIDEO_INFO_IS_YUV(info) && !nn_texture_of(buffer, 1);
    gst_video_info_set_format(
        info, converts ? GST_VIDEO_FORMAT_RGBA : GST_VIDEO_INFO_FORMAT(&given),
        MAX(first->info.width, given.width), MAX(first->info.height, given.height));
    if (!converts)
        info->colorimetry = given.colorimetry;

    g_autoptr(GstBuffer) drawn = new_textures(context, info, error);
    if (!drawn)
        return NULL;
    nn_wait_for_fence(buffer, context);
    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
        Plane plane = {nn_texture_of(buffer, i), nn_texture_of(drawn, i)};
        if (!plane.from) {
            g_set_error(error, NN_ERROR, NN_ERROR_DEVICE,
                        "there is no texture for plane %u of the frame", i);
            return NULL;
        }
        if (!nn_render_to_plane(context, drawn, i, draw_plane, &plane, error))
            return NULL;
    }
    return g_steal_pointer(&drawn);
}

static bool draw_frame(GstGLContext *context, unsigned texture, void *data, GError **error)
{
    static const NnSurfaceSources sources = {.common = "", .fragment = NN_SURFACE_COPY};
    const NnFrame *frame = data;
    NnSurface surface = {0};
    if (!nn_surface_init(&surface, context, error))
        return false;

    g_autoptr(GstGLShader) program =
        nn_surface_new_program(&surface, &frame->format, &sources, error);
    bool ok = program && nn_surface_load(&surface, frame, error);
    nn_surface_begin(&surface, frame);
    ok = ok && nn_surface_target(&surface, texture, frame->width, frame->height, error);
    if (ok) {
        nn_surface_use_program(program, frame, &(NnRect){0});
        nn_surface_draw(&surface, 1);
    }
    nn_surface_end(&surface, frame, 0);
    nn_surface_clear(&surface);
    return ok;
}

GstBuffer *nn_redraw_as_rgba(const NnFrame *frame, GstGLContext *context, GstVideoInfo *info,
                             GError **error)
{
    gst_video_info_set_format(info, GST_VIDEO_FORMAT_RGBA, frame->width, frame->height);
    g_autoptr(GstBuffer) drawn = new_textures(context, info, error);
    return drawn && nn_render_to_plane(context, drawn, 0, draw_frame, (void *) frame, error)
               ? g_steal_pointer(&drawn)
               : NULL;
}
