/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/backend.h"

bool nn_compile_progress(const NnCompileOptions *options, const char *stage, int done, int total,
                         GError **error)
{
    return !options->progress || options->progress(options->progress_data, stage, done, total) ||
           nn_fail(error, NN_ERROR_CANCELLED, "cancelled while %s", stage);
}

static void clear_step(void *data)
{
    NnStep *step = data;
    g_free(step->name);
    g_free(step->kernel);
    g_clear_pointer(&step->after, g_array_unref);
}

GArray *nn_steps_new(void)
{
    GArray *steps = g_array_new(false, true, sizeof(NnStep));
    g_array_set_clear_func(steps, clear_step);
    return steps;
}

NnBackend *nn_backend_ref(NnBackend *backend)
{
    return backend->funcs->clear ? g_atomic_rc_box_acquire(backend) : backend;
}

static void clear_backend(void *data)
{
    NnBackend *backend = data;
    nn_backend_unref(backend->host);
    backend->funcs->clear(backend);
}

void nn_backend_unref(NnBackend *backend)
{
    if (backend && backend->funcs->clear)
        g_atomic_rc_box_release_full(backend, clear_backend);
}
