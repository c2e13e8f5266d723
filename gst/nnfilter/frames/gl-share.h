/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An element's part in GStreamer's sharing of GL displays and contexts. Unlike GstGLBaseFilter it
 * needs no allocation query, works with no GL at all, and finds a headless device. Thread-safe. */
#pragma once

#include <gst/gl/gl.h>
#include <stdbool.h>

typedef struct NnGlShare {
    GstElement *element;
    GMutex lock; /* never held across a call that leaves this file */
    GstGLDisplay *display;
    GstGLContext *application, *context;
    int searching; /* atomic; our own search for a display may come back as a query */
} NnGlShare;

/* From the element's init and finalize. */
void nn_gl_share_init(NnGlShare *share, GstElement *element);
void nn_gl_share_clear(NnGlShare *share);

/* From change_state, before chaining up. It finds a display on the way to READY, or makes one and
 * offers it to the pipeline, and lets go of everything on the way to NULL. */
void nn_gl_share_change_state(NnGlShare *share, GstStateChange transition);

/* From set_context. */
void nn_gl_share_set_context(NnGlShare *share, GstContext *context);

/* From the query function, for any query. True if that answered it. */
bool nn_gl_share_query(NnGlShare *share, GstQuery *query);

/* A reference to the pipeline's context: that of the optional `frame`, a neighbour's, or a new one.
 * After the first success it stays the same. */
GstGLContext *nn_gl_share_get_context(NnGlShare *share, GstBuffer *frame, GError **error);
