/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GL contexts with a thread of their own, so that long work leaves a pipeline's GL thread free.
 * Making one stalls the video on some drivers, so the pipeline's context keeps those that are idle.
 */
#pragma once

#include <gst/gl/gl.h>

/* One that shares objects with `context`. */
GstGLContext *nn_aside_borrow(GstGLContext *context, GError **error);

/* Takes `aside`, which may be NULL. */
void nn_aside_return(GstGLContext *context, GstGLContext *aside);
