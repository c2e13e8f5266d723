/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One GL context as the back end uses it: its functions, and the objects that plans share. */
#pragma once

#include "gl/device/functions.h"
#include "shader/caps.h"

typedef struct NnGlDevice {
    GstGLContext *context;
    bool is_es;
    NnGlFunctions gl;
    NnShaderCaps caps;
    char *renderer;
    char *driver; /* changes whenever a program binary or a tuning could be stale */

    GMutex compiling; /* loaders take turns */
    GMutex waiting;   /* of the one thread that may keep the GL thread waiting for a fence */
    GMutex lock;
    GHashTable *shared; /* from key to NnGlShared */

    GQueue lockers; /* the GL thread's, for all its vaults; empty once those have ended */
} NnGlDevice;

/* The context's one device, made if need be. */
NnGlDevice *nn_gl_device_get(GstGLContext *context, GError **error);
NnGlDevice *nn_gl_device_ref(NnGlDevice *device);
void nn_gl_device_unref(NnGlDevice *device);

typedef bool (*NnGlFunc)(void *data, GError **error);

/* Calls `func` on the context's thread and waits for it. */
bool nn_gl_call(GstGLContext *context, NnGlFunc func, void *data, GError **error);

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

/* An immutable object that is known by a hash of its content. */
typedef struct NnGlShared {
    NnGlKind kind;
    GLuint name;
    char *key;
    int users;
} NnGlShared;

/* NULL if there is none. */
NnGlShared *nn_gl_shared_find(NnGlDevice *device, const char *key);
/* Takes `name`, and deletes it if another thread was first. */
NnGlShared *nn_gl_shared_add(NnGlDevice *device, const char *key, NnGlKind kind, GLuint name);
void nn_gl_shared_release(NnGlDevice *device, NnGlShared **pointer);

/* A path for disposable data, in a folder that exists if it could be made. */
char *nn_gl_cache_path(const char *folder, const char *file);
