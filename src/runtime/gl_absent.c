/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands in for src/gl in a build without it. */
#include "gl/gl.h"

NnBackend *nn_gl_backend_new(GstGLContext *context, GstGLContext *loader, GError **error)
{
    g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED, "this build has no GL back end");
    return NULL;
}

bool nn_gl_backend_is_software(const NnBackend *backend)
{
    return true;
}

GstGLDisplay *nn_gl_display_new(GError **error)
{
    return gst_gl_display_new();
}

GstGLContext *nn_gl_context_new(GstGLDisplay *display, GstGLContext *other, GError **error)
{
    g_autoptr(GstGLContext) context = gst_gl_context_new(display);
    return gst_gl_context_create(context, other, error) ? g_steal_pointer(&context) : NULL;
}
