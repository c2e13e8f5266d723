/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One GL context that outlives the tests' pipelines, as an application's would. */
#pragma once

#include <gst/gl/gl.h>

GstGLContext *shared_context(void);
void shared_context_release(void);
