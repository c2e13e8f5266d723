/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiled programs: shared by source within a device, and kept on disk as binaries. */
#pragma once

#include "engine/backend.h"
#include "gl/device/device.h"

typedef struct NnGlProgram {
    char *source;
    NnGlShared *object;
} NnGlProgram;

/* Builds each program's `object`, side by side where the driver can. `lasting` ones go to disk.
 * After a failure some objects may be set. */
bool nn_gl_programs_build(NnGlDevice *device, NnGlProgram *const *programs, int count, bool lasting,
                          const NnCompileOptions *options, GError **error);

void nn_gl_program_clear(NnGlDevice *device, NnGlProgram *program);
