/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <nnengine/model.h>

G_BEGIN_DECLS

/**
 * NneSession:
 *
 * A model on a device. It compiles the model again when the inputs' shapes change, or values that
 * decide shapes, or the choice of outputs; it keeps the last four results of that. It is reference
 * counted. Any thread may use it, and runs take turns.
 */
typedef struct NneSession NneSession;

/**
 * NneBackend:
 * @NNE_BACKEND_AUTO: a hardware GPU, unless there is none or the CPU proves much faster. A session
 *   with a `gl_context` stays on GL
 * @NNE_BACKEND_GL: GL shaders, or an error
 * @NNE_BACKEND_CPU: the CPU; GL is never started
 * @NNE_BACKEND_VULKAN: the same shaders in Vulkan, or an error
 */
typedef enum {
    NNE_BACKEND_AUTO,
    NNE_BACKEND_GL,
    NNE_BACKEND_CPU,
    NNE_BACKEND_VULKAN,
} NneBackend;

/**
 * NnePrecision:
 * @NNE_PRECISION_FP32: single precision
 * @NNE_PRECISION_FP16: weights and activations may be kept and multiplied in half precision
 */
typedef enum {
    NNE_PRECISION_FP32,
    NNE_PRECISION_FP16,
} NnePrecision;

/**
 * NneOptions:
 * @backend: where to run
 * @precision: how exactly
 * @threads: how many the CPU back end uses; 0 is one a core, up to 8
 * @tune: time kernel variants on this GPU once, and remember the best
 * @gl_context: the application's `GstGLContext`, or %NULL for one of the session's own. With one
 *   from gst_gl_context_new_wrapped(), use and free the session only where that context is current
 *
 * Zeros are the defaults.
 */
typedef struct {
    NneBackend backend;
    NnePrecision precision;
    int threads;
    gboolean tune;
    struct _GstGLContext *gl_context;

    /*< private >*/
    gpointer reserved[8];
} NneOptions;

/**
 * NneInput:
 * @name: the model's input, or %NULL for the one at this position
 * @tensor: its value
 */
typedef struct {
    const char *name;
    NneTensor *tensor;
} NneInput;

/* `options` may be NULL. Where sizes depend on the inputs, compiling waits for the first run. */
NNE_API NneSession *nne_model_compile(NneModel *model, const NneOptions *options, GError **error);

NNE_API NneSession *nne_session_ref(NneSession *session);
NNE_API void nne_session_unref(NneSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneSession, nne_session_unref)

/* The back end that was chosen, its device in words, and why it was chosen. Under NNE_BACKEND_AUTO
 * a run may change them; strings that were given earlier stay valid. */
NNE_API NneBackend nne_session_get_backend(const NneSession *session);
NNE_API const char *nne_session_get_renderer(const NneSession *session);
NNE_API const char *nne_session_get_backend_reason(const NneSession *session);

/* Gives an array of NneTensor, to be freed with g_ptr_array_unref(): the `outputs` that a
 * NULL-terminated list names, in that order, or all of the model's if it is NULL. */
NNE_API GPtrArray *nne_session_run(NneSession *session, const NneInput *inputs, int n_inputs,
                                   const char *const *outputs, GError **error);

/* The same on another thread, with the arguments copied. `callback` comes in the thread-default
 * main context, with no source object. With a wrapped GL context the work is done in this call. */
NNE_API void nne_session_run_async(NneSession *session, const NneInput *inputs, int n_inputs,
                                   const char *const *outputs, GCancellable *cancellable,
                                   GAsyncReadyCallback callback, gpointer user_data);
NNE_API GPtrArray *nne_session_run_finish(NneSession *session, GAsyncResult *result,
                                          GError **error);

/* Times each step of the runs in between, which slows them. Stopping gives a trace that Perfetto
 * opens, as JSON to be freed with g_free(), or NULL if profiling was not started. */
NNE_API void nne_session_start_profiling(NneSession *session);
NNE_API char *nne_session_stop_profiling(NneSession *session);

G_END_DECLS
