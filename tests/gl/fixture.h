/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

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

/* With memory poisoned, and `changes` made to its caps. */
NnBackend *fixture_backend(const char *changes);
