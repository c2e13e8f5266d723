/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Failures in gst-gl's table of functions, through which nnoverlay and nnvideo draw. */
#pragma once

#include <stdbool.h>

/* As nn_gpu_inject_failure(), for the shared context's calls that allocate a texture, compile, link
 * or draw. The driver gets a call that it refuses, or none. */
bool sabotage_gl_call(int n, bool for_good);
