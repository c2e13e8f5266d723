/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl-share.h"

#include "gl/gl.h"

#define APPLICATION_CONTEXT_TYPE "gst.gl.app_context"

static gpointer get(NnGlShare *share, gpointer field)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&share->lock);
    GstObject *object = *(GstObject **) field;
    return object ? gst_object_ref(object) : NULL;
}

/* Takes `object`. What the field had is released outside the lock, as that may join a thread. */
static void put(NnGlShare *share, gpointer field, gpointer object)
{
    g_mutex_lock(&share->lock);
    g_autoptr(GstObject) old = *(GstObject **) field;
    *(GstObject **) field = object;
    g_mutex_unlock(&share->lock);
}

static void release(NnGlShare *share)
{
    put(share, &share->context, NULL);
    put(share, &share->application, NULL);
    put(share, &share->display, NULL);
}

void nn_gl_share_init(NnGlShare *share, GstElement *element)
{
    *share = (NnGlShare){.element = element};
    g_mutex_init(&share->lock);
}

void nn_gl_share_clear(NnGlShare *share)
{
    release(share);
    g_mutex_clear(&share->lock);
}

void nn_gl_share_set_context(NnGlShare *share, GstContext *context)
{
    GstGLDisplay *display = NULL;
    GstGLContext *application = NULL;
    gst_gl_handle_set_context(share->element, context, &display, &application);
    if (display) {
        nn_gl_display_choose_contexts(display);
        put(share, &share->display, display);
    }
    if (application)
        put(share, &share->application, application);
}

static bool ask_peer(GstElement *element, const char *pad_name, GstQuery *query)
{
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, pad_name);
    return gst_pad_peer_query(pad, query);
}

/* Asks in GStreamer's order: what the element was given, downstream, upstream, the application. */
static gpointer ask_for(NnGlShare *share, const char *type, gpointer field)
{
    gpointer known = get(share, field);
    if (known)
        return known;

    GstElement *element = share->element;
    g_autoptr(GstContext) given = gst_element_get_context(element, type);
    g_autoptr(GstQuery) query = gst_query_new_context(type);
    if (given) {
        nn_gl_share_set_context(share, given);
    } else if (ask_peer(element, "src", query) || ask_peer(element, "sink", query)) {
        GstContext *answer = NULL;
        gst_query_parse_context(query, &answer);
        if (answer)
            gst_element_set_context(element, answer);
    } else {
        gst_element_post_message(element, gst_message_new_need_context(GST_OBJECT(element), type));
    }
    return get(share, field);
}

static GstGLDisplay *find_display(NnGlShare *share, GError **error)
{
    g_atomic_int_inc(&share->searching);
    GstGLDisplay *display = ask_for(share, GST_GL_DISPLAY_CONTEXT_TYPE, &share->display);
    g_atomic_int_add(&share->searching, -1);
    if (display)
        return display;

    display = nn_gl_display_new(error);
    if (display)
        gst_gl_element_propagate_display_context(share->element, display);
    return display;
}

/* GL may well be absent: whoever needs it gets the error later. */
static void offer_display(NnGlShare *share)
{
    GstGLDisplay *display = find_display(share, NULL);
    gst_clear_object(&display);
}

void nn_gl_share_change_state(NnGlShare *share, GstStateChange transition)
{
    if (transition == GST_STATE_CHANGE_NULL_TO_READY)
        offer_display(share);
    else if (transition == GST_STATE_CHANGE_READY_TO_NULL)
        release(share);
}

bool nn_gl_share_query(NnGlShare *share, GstQuery *query)
{
    const char *type;
    if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type(query, &type))
        return false;

    /* GL elements downstream start before we do, and would settle on a display that cannot work. */
    if (g_str_equal(type, GST_GL_DISPLAY_CONTEXT_TYPE) && !g_atomic_int_get(&share->searching))
        offer_display(share);

    g_autoptr(GstGLDisplay) display = get(share, &share->display);
    g_autoptr(GstGLContext) context = get(share, &share->context);
    g_autoptr(GstGLContext) application = get(share, &share->application);
    return gst_gl_handle_context_query(share->element, query, display, context, application);
}

static GstGLContext *context_of(GstBuffer *frame)
{
    GstMemory *memory =
        frame && gst_buffer_n_memory(frame) ? gst_buffer_peek_memory(frame, 0) : NULL;
    if (!memory || !gst_is_gl_memory(memory))
        return NULL;

    /* An application's wrapped context has no window, and no thread that we could use. */
    GstGLContext *context = ((GstGLBaseMemory *) memory)->context;
    g_autoptr(GstGLWindow) window = gst_gl_context_get_window(context);
    return window ? gst_object_ref(context) : NULL;
}

static GstGLContext *context_of_display(NnGlShare *share, GError **error)
{
    g_autoptr(GstGLDisplay) display = find_display(share, error);
    if (!display)
        return NULL;
    g_autoptr(GstGLContext) application =
        ask_for(share, APPLICATION_CONTEXT_TYPE, &share->application);
    return nn_gl_display_get_context(display, application, error);
}

GstGLContext *nn_gl_share_get_context(NnGlShare *share, GstBuffer *frame, GError **error)
{
    GstGLContext *context = get(share, &share->context);
    if (context)
        return context;

    context = context_of(frame);
    if (!context && !gst_gl_query_local_gl_context(share->element, GST_PAD_SRC, &context) &&
        !gst_gl_query_local_gl_context(share->element, GST_PAD_SINK, &context))
        context = context_of_display(share, error);
    if (context)
        put(share, &share->context, gst_object_ref(context));
    return context;
}
