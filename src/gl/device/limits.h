/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Asks a context what it can do. */
#pragma once

#include "gl/device/functions.h"
#include "shader/caps.h"

/* On the context's thread. Fails if the context is too old. Adds the vendor's defaults, but leaves
 * out the targets. */
bool nn_gl_query_limits(NnShaderCaps *caps, GstGLContext *context, const NnGlFunctions *gl,
                        GError **error);
