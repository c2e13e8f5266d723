/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "job.h"

NnJob *nn_job_new(const NnProperties *properties, NnGlShare *gl, GstBuffer *frame)
{
    NnJob *job = g_new0(NnJob, 1);
    nn_properties_copy(&job->properties, properties);
    job->gl = gl;
    job->cancellable = g_cancellable_new();

    const NnBackendKind kind = g_value_get_enum(&properties->values[NN_PROP_BACKEND]);
    if (kind != NN_BACKEND_CPU)
        job->context =
            nn_gl_share_get_context(gl, frame, kind == NN_BACKEND_GL ? &job->error : NULL);
    g_prefix_error(&job->error, "there is no GL context (backend=cpu needs none): ");
    return job;
}

static bool load(NnJob *job)
{
    if (job->network)
        return true;
    job->network = nn_network_load(&job->properties, job->cancellable, &job->error);
    return job->network &&
           (!job->accept || job->accept(job->gl->element, job->network, &job->error));
}

static bool get_private(NnJob *job, bool wanted, NnGlPrivate purpose, GstGLContext **context)
{
    if (wanted && job->context)
        *context = nn_gl_share_get_private(job->gl, job->context, purpose, &job->error);
    return !job->error;
}

void nn_job_work(void *data)
{
    NnJob *job = data;
    g_autoptr(GstGLContext) loader = NULL;
    g_autoptr(GstGLContext) runner = NULL;
    if (job->error || !load(job) ||
        !get_private(job, job->compile_aside, NN_GL_FOR_COMPILING, &loader) ||
        !get_private(job, job->run_aside, NN_GL_FOR_RUNNING, &runner))
        return;

    const NnSize size =
        nn_geometry_input_size(job->network->settings, job->extent.size, job->extent.pixel_aspect);
    job->program =
        nn_program_compile(job->network, size, job->pictures, runner ? runner : job->context,
                           loader, job->cancellable, &job->error);
}

void nn_job_free(NnJob *job)
{
    if (!job)
        return;
    nn_program_unref(job->program);
    nn_network_unref(job->network);
    nn_properties_clear(&job->properties);
    gst_clear_object(&job->context);
    g_object_unref(job->cancellable);
    g_clear_error(&job->error);
    g_free(job);
}
