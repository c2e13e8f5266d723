/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Paints in host memory, in the frame's own format and colour space. */
#pragma once

#include "draw/drawing.h"

/* `canvas` holds a copy of `frame`, which has the drawing's size, and its planes are written. Alpha
 * is left as it is. */
void nn_host_paint(const NnDrawing *drawing, const NnFrame *frame, const NnFrame *canvas);
