/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Paints on the GPU, from a frame's textures to an RGBA texture. Every call is made on the
 * context's thread. */
#pragma once

#include "draw/drawing.h"
#include "draw/gl/surface.h"

typedef struct NnGlPainter NnGlPainter;

/* For frames of one format. */
NnGlPainter *nn_gl_painter_new(GstGLContext *context, const NnFrameFormat *format, GError **error);
void nn_gl_painter_free(NnGlPainter *painter);

/* `texture` gets the part `visible` of the frame, and the marks. All three have the same size. */
bool nn_gl_paint(NnGlPainter *painter, const NnDrawing *drawing, const NnFrame *frame,
                 const NnRect *visible, unsigned texture, GError **error);
