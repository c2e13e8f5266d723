/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The GL back end, as the rest of the project sees it. */
#pragma once

#include <gst/gl/gl.h>

#include "engine/backend.h"

/* Runs on `context`, which it holds a reference to: one hop to its thread a run. If `loader` is
 * given, it is a context that shares objects with the first, and all compiling happens there, so
 * that `context`'s thread stays free. For a wrapped context, which has no thread, every call
 * (waiting for outputs too) must come from the thread where it is current. */
NnBackend *nn_gl_backend_new(GstGLContext *context, GstGLContext *loader, GError **error);

/* Whether a GL back end's shaders run on the CPU. */
bool nn_gl_backend_is_software(const NnBackend *backend);

/* The system's display if there is one, else a headless EGL device, a GPU before a software one. */
GstGLDisplay *nn_gl_display_new(GError **error);

/* A context with a thread of its own, which shares objects with `other` if that is not NULL. */
GstGLContext *nn_gl_context_new(GstGLDisplay *display, GstGLContext *other, GError **error);
