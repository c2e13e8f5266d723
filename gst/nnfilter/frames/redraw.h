/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Textures that cannot be read as they are, drawn to ones that can. Each function makes `info`
 * describe the buffer that it gives. */
#pragma once

#include <gst/gl/gl.h>

#include "engine/frame.h"

/* To 2D, from the external-oes textures that glupload makes of a camera's DMA-bufs. Those cannot be
 * downloaded, and a driver need turn their YUV into RGB only where a fragment shader filters them.
 */
GstBuffer *nn_redraw_external(GstBuffer *buffer, GstVideoInfo *info, GError **error);

/* To RGBA, the only format that OpenGL ES promises to download. */
GstBuffer *nn_redraw_as_rgba(const NnFrame *frame, GstGLContext *context, GstVideoInfo *info,
                             GError **error);
