/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiled programs: shared by source within a device, and kept on disk as binaries. */
#pragma once

#include "engine/backend.h"
#include "gl/device/device.h"

/* Of each kind of access, a program uses at most this many units. */
#define NN_GL_MAX_UNITS 16

/* Fragment shaders cannot say where things are bound, so names do: a sampler's ends in its unit. */
#define NN_GL_SAMPLER_NAME "source%d"

typedef enum NnGlUniforms {
    NN_GL_OFFSETS_BINDING,
    NN_GL_PARAMS_BINDING,
    NN_GL_UNIFORMS_COUNT,
} NnGlUniforms;

extern const char *const nn_gl_uniforms_names[NN_GL_UNIFORMS_COUNT];

typedef struct NnGlProgram {
    char *source;
    bool is_fragment; /* else compute */
    NnGlShared *object;
    bool unsaved;
} NnGlProgram;

/* Builds each program's `object`, side by side where the driver can. `lasting` ones may come from
 * disk. After a failure some objects may be set. */
bool nn_gl_programs_build(NnGlDevice *device, NnGlProgram *const *programs, int count, bool lasting,
                          const NnCompileOptions *options, GError **error);

/* Puts a lasting program on disk. After its first run, the binary may hold more of the final code.
 */
void nn_gl_program_save(const NnGlDevice *device, NnGlProgram *built);

void nn_gl_program_clear(NnGlDevice *device, NnGlProgram *program);
