/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/compiled/aside.h"

#include "gl/gl.h"

#define KEY "nn-idle-contexts"

/* Enough for a swap under `async`: the loader's, and the old model's. */
#define MOST_IDLE 2

static GAsyncQueue *idle_of(GstGLContext *context)
{
    G_LOCK_DEFINE_STATIC(idle);
    G_LOCK(idle);
    GAsyncQueue *idle = g_object_get_data(G_OBJECT(context), KEY);
    if (!idle) {
        idle = g_async_queue_new_full(gst_object_unref);
        g_object_set_data_full(G_OBJECT(context), KEY, idle, (GDestroyNotify) g_async_queue_unref);
    }
    G_UNLOCK(idle);
    return idle;
}

GstGLContext *nn_aside_borrow(GstGLContext *context, GError **error)
{
    GstGLContext *aside = g_async_queue_try_pop(idle_of(context));
    return aside ? aside : nn_gl_context_new(context->display, context, error);
}

void nn_aside_return(GstGLContext *context, GstGLContext *aside)
{
    if (aside && g_async_queue_length(idle_of(context)) < MOST_IDLE)
        g_async_queue_push(idle_of(context), aside);
    else if (aside)
        gst_object_unref(aside);
}
