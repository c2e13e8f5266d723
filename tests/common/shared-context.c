/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shared-context.h"

#include "gl/gl.h"

static GstGLContext *context;

GstGLContext *shared_context(void)
{
    if (context)
        return context;
    g_autoptr(GError) error = NULL;
    g_autoptr(GstGLDisplay) display = nn_gl_display_new(&error);
    context = display ? nn_gl_context_new(display, NULL, &error) : NULL;
    g_assert_no_error(error);
    GST_OBJECT_LOCK(display);
    gst_gl_display_add_context(display, context);
    GST_OBJECT_UNLOCK(display);
    return context;
}

void shared_context_release(void)
{
    gst_clear_object(&context);
}
