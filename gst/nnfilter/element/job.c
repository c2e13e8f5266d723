/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "job.h"

#include "gl/gl.h"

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
           (!job->accept || job->accept(job->gl->element, job->network, &job->extent, &job->error));
}

static bool is_software(GstGLContext *context)
{
    g_autoptr(NnBackend) backend = nn_gl_backend_new(context, NULL, NULL);
    return backend && nn_gl_backend_is_software(backend);
}

/* Leaves NULL where the pipeline's context will do. */
static bool choose_contexts(NnJob *job, GstGLContext **runner, GstGLContext **loader)
{
    if (!job->context || !job->compile_aside)
        return true;
    *loader = nn_gl_share_get_private(job->gl, job->context, NN_GL_FOR_COMPILING, &job->error);
    if (*loader && is_software(*loader)) {
        /* llvmpipe crashes or hangs now and then when a program is deleted that two contexts have
         * run. So there a model gets one new context, in which it both compiles and runs. */
        gst_clear_object(loader);
        *runner = nn_gl_context_new(job->context->display, job->context, &job->error);
    } else if (*loader && job->run_aside) {
        *runner = nn_gl_share_get_private(job->gl, job->context, NN_GL_FOR_RUNNING, &job->error);
    }
    return !job->error;
}

void nn_job_work(void *data)
{
    NnJob *job = data;
    g_autoptr(GstGLContext) loader = NULL;
    g_autoptr(GstGLContext) runner = NULL;
    if (job->error || !load(job) || !choose_contexts(job, &runner, &loader))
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
