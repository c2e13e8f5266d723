/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The first pass. */
#include "pass.h"

#define LINE                                                                                       \
    "nnfilter name=filter video-direction=identity ! nndecode name=decode ! nntrack min-hits=1 ! " \
    "fakesink name=sink"

static GstPadProbeReturn on_frame(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    Pass *pass = data;
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(info->data);
    g_autoptr(GError) error = NULL;
    if (results && results->detections)
        plan_add(pass->job->plan, info->data, results);
    else if (!fail(&error, "the model gives no boxes; use a face detector, such as YuNet"))
        program_post(pass->pipeline, error);
    g_atomic_int_inc(&pass->frames);
    return GST_PAD_PROBE_OK;
}

static bool take_video(Pass *pass, GstPad *pad, GError **error)
{
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pass->pipeline), "filter");
    g_autoptr(GstPad) sink = gst_element_get_static_pad(filter, "sink");
    return gst_pad_link(pad, sink) == GST_PAD_LINK_OK ||
           fail(error, "the frames do not fit nnfilter");
}

bool pass_find(const Job *job, GError **error)
{
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(LINE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!pipeline)
        return false;
    Pass pass = {job, "Finding", take_video, .pipeline = pipeline};
    program_set(pipeline, "filter", "model", job->model);
    program_set(pipeline, "decode", "threshold", job->threshold);
    program_probe(pipeline, "sink", "sink", GST_PAD_PROBE_TYPE_BUFFER, on_frame, &pass);
    const bool done = pass_run(&pass, error);
    job->plan->duration = MAX(pass.duration, 0);
    return done && (pass.frames || fail(error, "%s has no frames", job->input));
}
