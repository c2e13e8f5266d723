/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds a display and makes contexts, also on a host with no screen. */
#include "gl/gl.h"

#if GST_GL_HAVE_PLATFORM_EGL
#include <gst/gl/egl/gstgldisplay_egl.h>
#include <gst/gl/egl/gstgldisplay_egl_device.h>
#endif

#include "gl/device/device.h"

typedef enum Merit {
    UNUSABLE,
    TOO_OLD,
    SOFTWARE,
    SOFTWARE_WITH_COMPUTE,
    HARDWARE,
    HARDWARE_WITH_COMPUTE,
} Merit;

static Merit merit_of(GstGLContext *context)
{
    NnGlDevice *device = context ? nn_gl_device_get(context, NULL) : NULL;
    if (!device)
        return context ? TOO_OLD : UNUSABLE;
    const Merit merit = (device->caps.software ? SOFTWARE : HARDWARE) + !!device->caps.compute;
    nn_gl_device_unref(device);
    return merit;
}

/* Of gst-gl's own choice: desktop GL of any age comes before ES, and GLX before EGL. */
static GstGLContext *usual_context(GstGLDisplay *display, GstGLContext *other, GError **error)
{
    g_autoptr(GstGLContext) context = gst_gl_context_new(display);
    g_autoptr(GError) cause = NULL;
    if (context && gst_gl_context_create(context, other, &cause))
        return g_steal_pointer(&context);
    g_set_error(error, NN_ERROR, NN_ERROR_DEVICE, "no GL context could be made: %s",
                cause ? cause->message : "no platform fits the display");
    return NULL;
}

#if GST_GL_HAVE_PLATFORM_EGL
/* The same EGL display, which this object leaves open when it goes. */
static GstGLDisplay *borrow(GstGLDisplay *display)
{
    const guintptr handle = gst_gl_display_get_handle(display);
    return GST_GL_DISPLAY(gst_gl_display_egl_new_with_egl_display((gpointer) handle));
}

/* A context takes its API and its platform from its display. That may be the application's, or
 * locked, and on X11 means GLX, which has no ES. So a stand-in serves until the context is made. */
static GstGLContext *es_context(GstGLDisplay *display, GstGLContext *other)
{
    const GstGLAPI allowed = gst_gl_api_from_string(g_getenv("GST_GL_API")) &
                             gst_gl_display_get_gl_api_unlocked(display);
    g_autoptr(GstGLDisplay) egl = allowed & GST_GL_API_GLES2
                                      ? (GstGLDisplay *) gst_gl_display_egl_from_gl_display(display)
                                      : NULL;
    g_autoptr(GstGLDisplay) stand_in = egl ? borrow(egl) : NULL;
    g_autoptr(GstGLContext) context = stand_in ? gst_gl_context_new(stand_in) : NULL;
    g_autoptr(GstGLWindow) window = context ? gst_gl_display_create_window(display) : NULL;
    if (!window)
        return NULL;

    gst_gl_display_filter_gl_api(stand_in, GST_GL_API_GLES2);
    gst_gl_context_set_window(context, window);
    const bool made = gst_gl_context_create(context, other, NULL);
    gst_object_replace((GstObject **) &context->display, GST_OBJECT(display));
    return made ? g_steal_pointer(&context) : NULL;
}
#else
static GstGLContext *es_context(GstGLDisplay *display, GstGLContext *other)
{
    return NULL;
}
#endif

static bool is_es(GstGLContext *context)
{
    return gst_gl_context_get_gl_api(context) & GST_GL_API_GLES2;
}

GstGLContext *nn_gl_context_new(GstGLDisplay *display, GstGLContext *other, GError **error)
{
    if (other) {
        GstGLContext *alike = is_es(other) ? es_context(display, other) : NULL;
        return alike ? alike : usual_context(display, other, error);
    }

    g_autoptr(GError) cause = NULL;
    g_autoptr(GstGLContext) usual = usual_context(display, NULL, &cause);
    if (usual && (is_es(usual) || gst_gl_context_check_gl_version(usual, GST_GL_API_ANY, 4, 3)))
        return g_steal_pointer(&usual);

    /* V3D and Panfrost stop at GL 3.1, but have ES 3.1. */
    g_autoptr(GstGLContext) es = es_context(display, NULL);
    if (merit_of(es) > merit_of(usual))
        return g_steal_pointer(&es);
    if (!usual)
        g_propagate_error(error, g_steal_pointer(&cause));
    return g_steal_pointer(&usual);
}

bool nn_gl_context_is_hardware(GstGLContext *context)
{
    const char *key = "nn-merit";
    Merit merit = GPOINTER_TO_INT(g_object_get_data(G_OBJECT(context), key));
    if (merit == UNUSABLE) {
        merit = merit_of(context);
        g_object_set_data(G_OBJECT(context), key, GINT_TO_POINTER(merit));
    }
    return merit >= HARDWARE;
}

/* The contexts that displays have made on a GPU, as GWeakRef. */
G_LOCK_DEFINE_STATIC(peers);
static GList *peers;

static GstGLContext *find_peer(GstGLDisplay *display)
{
    for (GList *link = peers, *next; link; link = next) {
        next = link->next;
        g_autoptr(GstGLContext) peer = g_weak_ref_get(link->data);
        if (peer && gst_gl_display_get_handle(peer->display) == gst_gl_display_get_handle(display))
            return g_steal_pointer(&peer);
        if (!peer) {
            g_free(link->data);
            peers = g_list_delete_link(peers, link);
        }
    }
    return NULL;
}

/* Pipelines on one GPU get contexts that share objects, so that they can share compiled models. */
static GstGLContext *context_among_peers(GstGLDisplay *display)
{
    G_LOCK(peers);
    g_autoptr(GstGLContext) peer = find_peer(display);
    const bool allowed =
        peer && gst_gl_context_get_gl_api(peer) & gst_gl_display_get_gl_api_unlocked(display);
    GstGLContext *context = allowed ? nn_gl_context_new(display, peer, NULL) : NULL;
    context = context ? context : nn_gl_context_new(display, NULL, NULL);
    if (context && nn_gl_context_is_hardware(context)) {
        peers = g_list_prepend(peers, g_new(GWeakRef, 1));
        g_weak_ref_init(peers->data, context);
    }
    G_UNLOCK(peers);
    return context;
}

/* After NULL gst-gl tries by itself, and so its caller gets the error. */
static GstGLContext *create_context(GstGLDisplay *display, GstGLContext *other, void *unused)
{
    return other ? nn_gl_context_new(display, other, NULL) : context_among_peers(display);
}

void nn_gl_display_choose_contexts(GstGLDisplay *display)
{
    G_LOCK_DEFINE_STATIC(choosing);
    const guint signal = g_signal_lookup("create-context", GST_TYPE_GL_DISPLAY);
    G_LOCK(choosing);
    if (!g_signal_has_handler_pending(display, signal, 0, TRUE))
        g_signal_connect(display, "create-context", G_CALLBACK(create_context), NULL);
    G_UNLOCK(choosing);
}

GstGLContext *nn_gl_display_get_context(GstGLDisplay *display, GstGLContext *application,
                                        GError **error)
{
    nn_gl_display_choose_contexts(display);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(display));
    GstGLContext *context = gst_gl_display_get_gl_context_for_thread(display, NULL);
    if (!context && gst_gl_display_create_context(display, application, &context, error))
        gst_gl_display_add_context(display, context);
    return context;
}

static Merit try_display(GstGLDisplay *display)
{
    g_autoptr(GstGLContext) context = display ? nn_gl_context_new(display, NULL, NULL) : NULL;
    return merit_of(context);
}

#if GST_GL_HAVE_PLATFORM_EGL
static GstGLDisplay *best_device(bool *hardware)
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
    *hardware = best_merit >= HARDWARE;
    return best;
}

/* llvmpipe reads what another of its contexts frees. With one display, pipelines find one context.
 */
static GstGLDisplay *borrow_for_all(GstGLDisplay *opened)
{
    G_LOCK_DEFINE_STATIC(common);
    static GWeakRef common;
    G_LOCK(common);
    GstGLDisplay *display = g_weak_ref_get(&common);
    if (!display) {
        display = borrow(opened);
        g_weak_ref_set(&common, display);
    }
    G_UNLOCK(common);
    return display;
}

/* EGL has one display for a device, and terminating it ends every context in the process, those of
 * other pipelines too. So the device is opened once, for good, and each caller borrows it. */
static GstGLDisplay *best_headless_display(void)
{
    static GstGLDisplayEGL *opened;
    static bool hardware;
    static gsize tried;
    if (g_once_init_enter(&tried)) {
        g_autoptr(GstGLDisplay) device = best_device(&hardware);
        opened = device ? gst_gl_display_egl_from_gl_display(device) : NULL;
        if (opened)
            GST_OBJECT_FLAG_SET(opened, GST_OBJECT_FLAG_MAY_BE_LEAKED);
        g_once_init_leave(&tried, 1);
    }
    return opened ? (hardware ? borrow : borrow_for_all)(GST_GL_DISPLAY(opened)) : NULL;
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
