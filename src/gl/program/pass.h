/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A program with all that it binds, and the replay of such passes. */
#pragma once

#include "gl/device/canvas.h"
#include "gl/program/program.h"

typedef enum NnGlAccess {
    NN_GL_SAMPLE, /* read a texture */
    NN_GL_IMAGE,  /* write a texture */
    NN_GL_BLOCK,  /* read or write a buffer */
    NN_GL_ACCESS_COUNT,
} NnGlAccess;

#define NN_GL_MAX_GROUPS_A_ROW 65535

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
    size_t offsets_text[2]; /* where their declaration starts and ends in the source */
    GLuint offsets_buffer;
    size_t offsets_start;
    int64_t groups;    /* or fragments */
    double group_work; /* the statements that one of them runs, at most */
    /* If set, it runs in parts of this many groups. A dispatch's last offset is its first group. */
    int64_t part;
    const NnGlStorage *target; /* of a fragment shader, */
    int target_width;          /* which fills rows this long */
    bool barrier;              /* the next pass reads what this or one before it wrote */
} NnGlPass;

/* Makes the offsets constants in each pass that would share its program with no other. That saves
 * a GL call, and a cache miss before the shader's first load. */
void nn_gl_passes_fix_offsets(NnGlPass *passes, int count);

/* Builds the programs, and puts all offsets in a new buffer, which the caller deletes. */
bool nn_gl_passes_build(NnGlDevice *device, NnGlPass *passes, int count, bool lasting,
                        const NnCompileOptions *options, GLuint *offsets_buffer, GError **error);
void nn_gl_pass_clear(NnGlDevice *device, NnGlPass *pass);

/* What is bound, so that a call that changes nothing is not made. Starts as {device}. */
typedef struct NnGlState {
    const NnGlDevice *device;
    NnGlCanvas *canvas; /* one that lasts, if it is set; else `own_canvas` serves until a reset */
    NnGlCanvas own_canvas;
    double max_work, work; /* of a submission: the limit if there is one, and what it has so far */
    GLuint program;
    struct {
        GLuint name;
        GLenum target;
        size_t start;
    } units[NN_GL_ACCESS_COUNT][NN_GL_MAX_UNITS];
} NnGlState;

void nn_gl_pass_run(NnGlState *state, const NnGlPass *pass);

/* Runs passes one after the other, and adds the nanoseconds of each to `ns`. */
void nn_gl_passes_time(NnGlState *state, const NnGlPass *passes, int count, double *ns);

/* Makes what shaders wrote so far visible to the host, and keeps its writes from passing them. */
void nn_gl_host_barrier(const NnGlDevice *device);

/* Unbinds all, which is how gst-gl expects to find the context. */
void nn_gl_state_reset(NnGlState *state);
