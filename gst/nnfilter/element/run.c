/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How GstNnElement runs a frame, and times it. */
#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>

#include "../common/video-frame.h"
#include "private.h"

static double *begin_profile(GstNnElement *self, NnProgram *program)
{
    if (!self->profile)
        return NULL;
    if (self->profiled != program) {
        nn_program_unref(self->profiled);
        self->profiled = nn_program_ref(program);
        nn_profile_set_plan(self->profile, nn_plan_info(program->plan));
    }
    return nn_profile_begin(self->profile);
}

static void add_time(GstNnElement *self, GstClockTime time)
{
    if (!nn_stats_add_time(&self->stats, time) || self->asynchronous)
        return;
    GST_OBJECT_LOCK(self);
    const bool live = self->live;
    GST_OBJECT_UNLOCK(self);
    if (live)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

/* The runs from `first` on, handed to the device together. */
static bool run_together(GstNnElement *self, const NnInference *inference, const NnFrame *frame,
                         int first, int count, GError **error)
{
    const NnRun run = {
        .count = count,
        .outputs = inference->outputs,
        .step_ns = begin_profile(self, inference->program),
    };
    if (!nn_program_run(inference->program, inference->epoch, frame, inference->packings + first,
                        run, error))
        return false;
    if (self->profile)
        nn_profile_end(self->profile);
    return !inference->consume || inference->consume(inference->data, first, error);
}

static void finish_drawing(GstGLContext *context, gpointer unused)
{
    context->gl_vtable->Finish();
}

static bool await_outputs(const NnInference *inference, GError **error)
{
    const NnProgram *program = inference->program;
    if (inference->consume && program->choice.context)
        gst_gl_context_thread_add(program->choice.context, finish_drawing, NULL);
    for (int i = 0; !inference->consume && i < inference->count * program->n_outputs; i++) {
        if (!nn_tensor_wait(inference->outputs[i], error))
            return false;
    }
    return true;
}

bool gst_nn_element_run(GstNnElement *self, const NnInference *inference, GError **error)
{
    NnProgram *program = inference->program;
    const GstClockTime start = gst_util_get_timestamp();
    g_auto(NnMappedFrame) mapped = {0};
    if (!nn_mapped_frame_map(&mapped, &inference->info, inference->frame, program->choice.context,
                             error))
        return false;

    const bool timed =
        self->asynchronous || !program->choice.context || nn_stats_wants_time(&self->stats);
    const int together = inference->consume ? 1 : inference->count;
    for (int first = 0; first < inference->count; first += together) {
        if (!run_together(self, inference, &mapped.frame, first, together, error))
            return false;
    }
    nn_stats_count_inference(&self->stats, inference->count, mapped.copied);
    if (!timed)
        return true;

    if (!await_outputs(inference, error))
        return false;
    add_time(self, gst_util_get_timestamp() - start);
    return true;
}
