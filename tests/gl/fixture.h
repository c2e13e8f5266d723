/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/tested-gpu.h"
#include "gl/device/device.h"
#include "gl/gl.h"
#include "gpu/testing.h"
#include "harness.h"

/* Replaces g_test_init() and g_test_run(), around one context. No GL object may be left, and
 * every shader must be valid. */
void fixture_init(int *argc, char ***argv);
int fixture_run(void);

GstGLContext *fixture_context(void);
NnGlDevice *fixture_device(void);

/* The tested GPU's, with memory poisoned, and `changes` made to its caps. */
NnBackend *fixture_backend(const char *changes);

/* So many objects are alive, but for Vulkan's scratch memory: a buffer for each run that has been
 * queued at once. */
void assert_objects_alive(int expected);
