/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A program with all that it binds, and the replay of such passes. */
#pragma once

#include "gl/device/program.h"
#include "gl/device/storage.h"

typedef enum NnGlAccess {
    NN_GL_SAMPLE, /* read a texture */
    NN_GL_IMAGE,  /* write a texture */
    NN_GL_BLOCK,  /* read or write a buffer */
    NN_GL_ACCESS_COUNT,
} NnGlAccess;

/* Of each kind of access, a pass uses at most this many units. */
#define NN_GL_MAX_UNITS 16

/* Uniform blocks. */
enum {
    NN_GL_OFFSETS_BINDING,
    NN_GL_PARAMS_BINDING
};

typedef struct NnGlBinding {
    const NnGlStorage *storage;
    NnGlAccess access;
    int unit;
} NnGlBinding;

typedef struct NnGlPass {
    NnGlProgram program;
    GArray *bindings; /* of NnGlBinding */
    /* Of int32: where its tensors start. They are uniforms, so that equal layers share a program.
     */
    GArray *offsets;
    GLuint offsets_buffer;
    size_t offsets_start;
    int64_t groups;
    bool barrier; /* the next pass reads what this or one before it wrote */
} NnGlPass;

/* Builds the programs, and puts all offsets in a new buffer, which the caller deletes. */
bool nn_gl_passes_build(NnGlDevice *device, NnGlPass *passes, int count, bool lasting,
                        const NnCompileOptions *options, GLuint *offsets_buffer, GError **error);
void nn_gl_pass_clear(NnGlDevice *device, NnGlPass *pass);

/* What is bound, so that a call that changes nothing is not made. Starts as {device}. */
typedef struct NnGlState {
    const NnGlDevice *device;
    GLuint program;
    struct {
        GLuint name;
        GLenum target;
        size_t start;
    } units[NN_GL_ACCESS_COUNT][NN_GL_MAX_UNITS];
} NnGlState;

void nn_gl_pass_run(NnGlState *state, const NnGlPass *pass);

/* Runs a pass `repeats` times, alone on the GPU, and gives the nanoseconds that one run took. */
double nn_gl_pass_time(NnGlState *state, const NnGlPass *pass, int repeats);

/* Unbinds all, which is how gst-gl expects to find the context. */
void nn_gl_state_reset(NnGlState *state);
