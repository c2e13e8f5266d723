/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies a buffer's frame to another buffer, with a drawing on top. */
#pragma once

#include "../frames/gl-share.h"
#include "../frames/video-output.h"
#include "draw/gl/painter.h"

typedef struct NnCanvas {
    GstVideoInfo info;     /* of the input */
    GstGLContext *context; /* NULL for system memory */
    NnGlPainter *painter;
    NnFrameFormat format; /* that the painter was made for */
} NnCanvas;

/* Finds a context if the frames need one. */
bool nn_canvas_set_caps(NnCanvas *canvas, NnGlShare *gl, GstCaps *in, GstCaps *out, GError **error);

/* With a context, `out` is from a pool of RGBA textures; without, it has the input's format. */
bool nn_canvas_paint(NnCanvas *canvas, const NnDrawing *drawing, GstBuffer *in, GstBuffer *out,
                     GError **error);

/* Lets go of the context and all that lives in it. */
void nn_canvas_release(NnCanvas *canvas);
