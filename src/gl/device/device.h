/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One GL context as the back end uses it: its functions, limits and objects. */
#pragma once

#include "gl/device/functions.h"
#include "gpu/gpu.h"
#include "shader/caps.h"

typedef struct NnGlDevice {
    NnGpu gpu;
    GstGLContext *context;
    bool is_es;
    NnGlFunctions gl;
    NnShaderCaps caps;
    char *renderer;
    GMutex compiling; /* loaders take turns */
} NnGlDevice;

/* The context's one device, made if need be. */
NnGlDevice *nn_gl_device_get(GstGLContext *context, GError **error);
NnGlDevice *nn_gl_device_ref(NnGlDevice *device);
void nn_gl_device_unref(NnGlDevice *device);

/* Calls `func` on the context's thread and waits for it. */
bool nn_gl_call(GstGLContext *context, NnGpuFunc func, void *data, GError **error);

/* The rest of this file is for a thread where the context, or one that shares with it, is current.
 */

/* Forgets errors that others left, so that nn_gl_check() sees only ours. */
void nn_gl_forget_errors(const NnGlDevice *device);
bool nn_gl_check(const NnGlDevice *device, const char *doing, GError **error);

/* Drivers compile under a lock that other contexts need. After a long stretch of such work, which
 * began at `since`, this sleeps so that they get it. */
void nn_gl_step_aside(int64_t *since);

typedef enum NnGlKind {
    NN_GL_TEXTURE,
    NN_GL_BUFFER,
    NN_GL_FRAMEBUFFER,
    NN_GL_VERTEX_ARRAY,
    NN_GL_PROGRAM,
} NnGlKind;

/* All lasting objects are made and deleted here, where tests count them. 0 is no object. */
GLuint nn_gl_create(const NnGlDevice *device, NnGlKind kind);
void nn_gl_delete(const NnGlDevice *device, NnGlKind kind, GLuint *name);

/* Lets the host see what shaders wrote so far, and keeps its writes from overtaking them. */
void nn_gl_host_barrier(const NnGlDevice *device);

/* gpu.c */
extern const NnGpuFuncs nn_gl_gpu_funcs;
