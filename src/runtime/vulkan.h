/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Vulkan back end is a module, which is loaded when it is first wanted. */
#pragma once

#include <gst/gl/gl.h>

#include "engine/backend.h"

/* It reads the textures of the optional `context`, if the two drivers share memory. With
 * `hardware`, a software device is an error. */
NnBackend *nn_vulkan_backend_new(GstGLContext *context, bool hardware, GError **error);
