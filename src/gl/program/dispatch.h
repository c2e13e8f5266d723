/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Dispatches with their programs, and their replay. */
#pragma once

#include "gl/device/canvas.h"
#include "gl/program/program.h"

typedef struct NnGlDispatch {
    const NnShaderDispatch *shader;
    NnGlProgram program;
    GLuint offsets_buffer;
    size_t offsets_start;
} NnGlDispatch;

typedef struct NnGlDispatches {
    NnGlDispatch *items;
    int count;
    GLuint offsets_buffer; /* of them all */
} NnGlDispatches;

/* On any thread; the work is done in `context`. The shaders must outlive what is built, which needs
 * clearing even after a failure. */
bool nn_gl_dispatches_build(NnGlDevice *device, GstGLContext *context, NnGlDispatches *built,
                            NnShaderDispatch *const *shaders, int count, bool lasting,
                            const NnCompileOptions *options, GError **error);
void nn_gl_dispatches_clear(NnGlDevice *device, NnGlDispatches *built);

/* What is bound, so that a call that changes nothing is not made. Starts as {device, storages}. */
typedef struct NnGlState {
    const NnGlDevice *device;
    const NnGlStorage *storages; /* by id */
    NnGlCanvas *canvas; /* one that lasts, if it is set; else `own_canvas` serves until a reset */
    NnGlCanvas own_canvas;
    double max_work, work; /* of a submission: the limit if there is one, and what it has so far */
    GLuint program;
    struct {
        GLuint name;
        GLenum target;
        size_t start;
    } units[NN_SHADER_ACCESS_COUNT][NN_SHADER_MAX_UNITS];
} NnGlState;

void nn_gl_dispatch_run(NnGlState *state, const NnGlDispatch *dispatch);

/* Only some of its groups. A compute shader's start at 0. */
void nn_gl_dispatch_run_range(NnGlState *state, const NnGlDispatch *dispatch, NnShaderRange range,
                              bool barrier);

/* Runs dispatches one after the other, and adds the nanoseconds of each to `ns`. */
void nn_gl_dispatches_time(NnGlState *state, const NnGlDispatch *dispatches, int count, double *ns);

/* Unbinds all, which is how gst-gl expects to find the context. */
void nn_gl_state_reset(NnGlState *state);
