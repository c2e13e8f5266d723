/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An application with an EGL context of its own shares it with the pipeline. Frames stay on the
 * GPU, and arrive as textures that the application can draw, with their results attached.
 *
 *     cc own-context.c -o own-context \
 *         $(pkg-config --cflags --libs gstreamer-nn-1.0 gstreamer-app-1.0 gstreamer-gl-1.0 egl)
 *     ./own-context yolo11n.onnx ["filesrc location=clip.webm ! decodebin"]
 */
#include <gst/app/app.h>
#include <gst/gl/egl/gstgldisplay_egl.h>
#include <gst/gl/egl/gstgldisplay_egl_device.h>
#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>
#include <gst/nn/nn.h>

#include <EGL/egl.h>

/* Stands for what a toolkit or a game engine does: it makes a context current on this thread. */
static EGLContext start_egl(EGLDisplay display)
{
    static const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                    EGL_OPENGL_ES3_BIT, EGL_NONE};
    static const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    if (!eglInitialize(display, NULL, NULL) ||
        !eglChooseConfig(display, wanted, &config, 1, &count) || count == 0)
        return EGL_NO_CONTEXT;
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
    return eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) ? context
                                                                            : EGL_NO_CONTEXT;
}

static void share_with(GstElement *pipeline, GstGLContext *ours)
{
    g_autoptr(GstContext) display = gst_context_new(GST_GL_DISPLAY_CONTEXT_TYPE, TRUE);
    gst_context_set_gl_display(display, ours->display);
    gst_element_set_context(pipeline, display);

    g_autoptr(GstContext) context = gst_context_new("gst.gl.app_context", TRUE);
    gst_structure_set(gst_context_writable_structure(context), "context", GST_TYPE_GL_CONTEXT, ours,
                      NULL);
    gst_element_set_context(pipeline, context);
}

static void use_frame(GstBuffer *buffer, GstGLContext *ours)
{
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ | GST_MAP_GL))
        return;
    GstGLSyncMeta *sync = gst_buffer_get_gl_sync_meta(buffer);
    if (sync)
        gst_gl_sync_meta_wait(sync, ours);

    /* This is where an application draws the texture, and its own boxes over it. */
    const GLuint texture = *(const GLuint *) map.data;
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    g_print("texture %u is %s our context, with %u objects\n", texture,
            ours->gl_vtable->IsTexture(texture) ? "in" : "not in",
            results ? results->objects->len : 0);
    gst_buffer_unmap(buffer, &map);
}

static GError *play(GstElement *pipeline, GstGLContext *ours)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    GError *error = NULL;
    share_with(pipeline, ours);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    for (gboolean ended = FALSE; !ended && !error;) {
        g_autoptr(GstSample) sample =
            gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 100 * GST_MSECOND);
        if (sample)
            use_frame(gst_sample_get_buffer(sample), ours);
        else
            ended = gst_app_sink_is_eos(GST_APP_SINK(sink));

        g_autoptr(GstMessage) failure = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
        if (failure)
            gst_message_parse_error(failure, &error, NULL);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return error;
}

static GError *run(const char *model, const char *source, GstGLContext *ours)
{
    g_autofree char *description =
        g_strconcat(source,
                    " ! glupload ! glcolorconvert ! nnfilter name=filter backend=gl ! queue"
                    " ! nndecode ! video/x-raw(memory:GLMemory),format=RGBA,texture-target=2D"
                    " ! appsink name=sink sync=false max-buffers=2",
                    NULL);
    GError *error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launch(description, &error);
    if (error)
        return error;
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "filter::model", model, NULL);
    return play(pipeline, ours);
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    if (argc < 2 || argc > 3) {
        g_printerr("Usage: %s MODEL [SOURCE]\n", argv[0]);
        return 2;
    }

    g_autoptr(GstGLDisplay) display = (GstGLDisplay *) gst_gl_display_egl_device_new(0);
    g_autoptr(GstGLDisplay) egl =
        display ? (GstGLDisplay *) gst_gl_display_egl_from_gl_display(display) : NULL;
    EGLContext handle = egl ? start_egl((EGLDisplay) gst_gl_display_get_handle(egl)) : NULL;
    if (!handle) {
        g_printerr("There is no EGL device with OpenGL ES 3.\n");
        return 1;
    }

    gst_gl_display_filter_gl_api(display, GST_GL_API_GLES2);
    g_autoptr(GstGLContext) ours = gst_gl_context_new_wrapped(
        display, (guintptr) handle, GST_GL_PLATFORM_EGL, GST_GL_API_GLES2);
    g_autoptr(GError) error = NULL;
    gst_gl_context_activate(ours, TRUE);
    if (gst_gl_context_fill_info(ours, &error))
        error = run(argv[1], argc > 2 ? argv[2] : "v4l2src ! decodebin", ours);
    gst_gl_context_activate(ours, FALSE);
    if (error)
        g_printerr("%s\n", error->message);
    return error ? 1 : 0;
}
