/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The GL back end, as the rest of the project sees it. */
#pragma once

#include <gst/gl/gl.h>

#include "gpu/bridge.h"

/* Runs on `context`, which it holds a reference to: one hop to its thread a run. If `loader` is
 * given, it is a context that shares objects with the first, and all compiling happens there, so
 * that `context`'s thread stays free. For a wrapped context, which has no thread, every call
 * (waiting for outputs too) must come from the thread where it is current. */
NnBackend *nn_gl_backend_new(GstGLContext *context, GstGLContext *loader, GError **error);

/* For another driver's back end to read the context's textures; NULL if it imports no memory. */
NnGpuBridge *nn_gl_bridge_new(GstGLContext *context);

/* The system's display if there is one, else a headless EGL device, a GPU before a software one. */
GstGLDisplay *nn_gl_display_new(GError **error);

/* A context with a thread of its own. If `other` is given, it shares objects with that and has its
 * API. Else it is desktop GL, unless the driver's ES can do more. Both are within what the display
 * and GST_GL_API allow. */
GstGLContext *nn_gl_context_new(GstGLDisplay *display, GstGLContext *other, GError **error);

/* From now on, any element that asks the display for a new context gets one from the call above,
 * unless the application makes them itself. */
void nn_gl_display_choose_contexts(GstGLDisplay *display);

/* The context that a display's users have in common, made if need be. It then shares objects with
 * the optional `application`. */
GstGLContext *nn_gl_display_get_context(GstGLDisplay *display, GstGLContext *application,
                                        GError **error);

/* Whether the back end would run on a GPU there. Only the first call needs the context's thread. */
bool nn_gl_context_is_hardware(GstGLContext *context);
