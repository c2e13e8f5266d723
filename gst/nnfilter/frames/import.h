/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* DMA-bufs as textures, with no copy. Each plane becomes a plain 2D texture of its samples, so the
 * colours are ours to convert, and compute shaders can read it. */
#pragma once

#include <gst/gl/gl.h>

/* Textures that `context` can read, or NULL if the frame is not in DMA-bufs or the driver does not
 * take them. The planes are linear. An import, or its failure, stays with its memory. */
GstBuffer *nn_import_frame(GstBuffer *buffer, const GstVideoInfo *info, GstGLContext *context);
