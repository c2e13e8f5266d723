/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Waiting for a buffer's textures, and drawing to them. */
#pragma once

#include <gst/gl/gl.h>

#include "engine/error.h"

/* NULL if that plane is not in GL memory. */
GstGLMemory *nn_texture_of(GstBuffer *buffer, guint plane);

bool nn_texture_is_imported(const GstGLMemory *texture);

/* gst-gl forgets that a texture imported from a DMA-buf has to be downloaded when it is mapped, and
 * would give memory that was never written. */
void nn_mark_for_download(GstBuffer *buffer);

/* What `context` does from now on comes after the buffer's writer. */
void nn_wait_for_fence(GstBuffer *buffer, GstGLContext *context);

/* Returns once the GPU has done all that the context was given. */
void nn_finish_gl(GstGLContext *context);

/* On the context's thread: the first of GL's errors. It clears them. */
unsigned nn_take_gl_error(GstGLContext *context);

typedef bool (*NnRenderFunc)(GstGLContext *context, unsigned texture, void *data, GError **error);

/* Calls `render` on the GL thread to draw to a plane's 2D texture. */
bool nn_render_to_plane(GstGLContext *context, GstBuffer *buffer, guint plane, NnRenderFunc render,
                        void *data, GError **error);
