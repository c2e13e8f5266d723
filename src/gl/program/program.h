/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiled programs: shared by source within a device, and kept on disk as binaries. */
#pragma once

#include "gl/device/device.h"
#include "shader/shader.h"

typedef struct NnGlProgram {
    const char *source;
    bool is_fragment; /* else compute */
    NnGpuShared *object;
    bool unsaved;
} NnGlProgram;

/* Builds each program's `object`, side by side where the driver can, with a hop to `context` for
 * each batch. `lasting` ones may come from disk. After a failure some objects may be set. */
bool nn_gl_programs_build(NnGlDevice *device, GstGLContext *context, NnGlProgram *const *programs,
                          int count, bool lasting, const NnCompileOptions *options, GError **error);

/* Puts a lasting program on disk. After its first run, the binary may hold more of the final code.
 */
void nn_gl_program_save(const NnGlDevice *device, NnGlProgram *built);

void nn_gl_program_clear(NnGlDevice *device, NnGlProgram *program);
