/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds a display and makes contexts, also on a host with no screen. */
#include "gl/gl.h"

#if GST_GL_HAVE_PLATFORM_EGL
#include <gst/gl/egl/gstgldisplay_egl.h>
#include <gst/gl/egl/gstgldisplay_egl_device.h>
#endif

#include "gl/device/device.h"

GstGLContext *nn_gl_context_new(GstGLDisplay *display, GstGLContext *other, GError **error)
{
    g_autoptr(GstGLContext) context = gst_gl_context_new(display);
    g_autoptr(GError) cause = NULL;
    if (context && gst_gl_context_create(context, other, &cause))
        return g_steal_pointer(&context);
    g_set_error(error, NN_ERROR, NN_ERROR_DEVICE, "no GL context could be made: %s",
                cause ? cause->message : "no platform fits the display");
    return NULL;
}

typedef enum Merit {
    UNUSABLE,
    TOO_OLD,
    SOFTWARE,
    HARDWARE
} Merit;

static Merit try_display(GstGLDisplay *display)
{
    g_autoptr(GstGLContext) context = display ? nn_gl_context_new(display, NULL, NULL) : NULL;
    NnGlDevice *device = context ? nn_gl_device_get(context, NULL) : NULL;
    if (!device)
        return context ? TOO_OLD : UNUSABLE;
    const Merit merit = device->caps.software ? SOFTWARE : HARDWARE;
    nn_gl_device_unref(device);
    return merit;
}

#if GST_GL_HAVE_PLATFORM_EGL
static GstGLDisplay *best_device(void)
{
    GstGLDisplay *best = NULL;
    Merit best_merit = UNUSABLE;
    for (guint i = 0; best_merit < HARDWARE; i++) {
        g_autoptr(GstGLDisplay) display = (GstGLDisplay *) gst_gl_display_egl_device_new(i);
        if (!display)
            break;
        const Merit merit = try_display(display);
        if (merit > best_merit) {
            best_merit = merit;
            gst_object_replace((GstObject **) &best, GST_OBJECT(display));
        }
    }
    return best;
}

/* EGL has one display for a device, and terminating it ends every context in the process, those of
 * other pipelines too. So the device is opened once, for good, and each caller borrows it. */
static GstGLDisplay *best_headless_display(void)
{
    static GstGLDisplayEGL *opened;
    static gsize tried;
    if (g_once_init_enter(&tried)) {
        g_autoptr(GstGLDisplay) device = best_device();
        opened = device ? gst_gl_display_egl_from_gl_display(device) : NULL;
        if (opened)
            GST_OBJECT_FLAG_SET(opened, GST_OBJECT_FLAG_MAY_BE_LEAKED);
        g_once_init_leave(&tried, 1);
    }
    if (!opened)
        return NULL;
    const guintptr handle = gst_gl_display_get_handle(GST_GL_DISPLAY(opened));
    return GST_GL_DISPLAY(gst_gl_display_egl_new_with_egl_display((gpointer) handle));
}
#else
static GstGLDisplay *best_headless_display(void)
{
    return NULL;
}
#endif

GstGLDisplay *nn_gl_display_new(GError **error)
{
    const char *window = g_getenv("GST_GL_WINDOW");
    if (window && !g_str_equal(window, "egl-device"))
        return gst_gl_display_new();

    /* Without a window system gst-gl would take a DRM card, and with it the console. */
    if (!window && (g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY"))) {
        g_autoptr(GstGLDisplay) display = gst_gl_display_new();
        if (try_display(display) != UNUSABLE)
            return g_steal_pointer(&display);
    }
    GstGLDisplay *display = best_headless_display();
    if (!display)
        g_set_error(error, NN_ERROR, NN_ERROR_DEVICE,
                    "there is no display and no EGL device; install a GL driver (Mesa will do), or "
                    "use the CPU back end");
    return display;
}
