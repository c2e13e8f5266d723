/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The second pass. */
#include "pass.h"
#include "tags.h"

#define CHANGED "the input gave other frames the second time; is it still being written?"

/* An encoder may hold many frames back, and the sound must wait meanwhile. */
#define PATIENT_QUEUE "queue max-size-buffers=0 max-size-time=0 max-size-bytes=200000000"

static GstPadProbeReturn on_frame(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    Pass *pass = data;
    const int index = g_atomic_int_add(&pass->frames, 1);
    const PlanFrame *planned =
        index < pass->n_frames ? &g_array_index(pass->job->plan->frames, PlanFrame, index) : NULL;
    g_autoptr(GError) error = NULL;
    if (planned && planned->pts == GST_BUFFER_PTS(info->data))
        plan_attach(planned, info->data = gst_buffer_make_writable(info->data));
    else if (!fail(&error, CHANGED))
        program_post(pass->pipeline, error);
    return GST_PAD_PROBE_OK;
}

static GstElement *add_branch(Pass *pass, GstPad *pad, const char *line, const char *muxer_pad,
                              GError **error)
{
    tags_remove_at(pad);
    GstElement *branch = program_append(GST_BIN(pass->pipeline), pad, line, error);
    g_autoptr(GstElement) muxer = gst_bin_get_by_name(GST_BIN(pass->pipeline), "muxer");
    if (!branch ||
        gst_element_link_pads(branch, "src", muxer, pass->job->format->muxer ? muxer_pad : "sink"))
        return branch;
    (void) fail(error, "a stream does not fit a %s file", pass->job->format->suffix);
    return NULL;
}

static bool take_video(Pass *pass, GstPad *pad, GError **error)
{
    const Job *job = pass->job;
    const char *encoder = format_choose(job->format->video, error);
    if (!encoder)
        return false;
    g_autofree char *line = g_strdup_printf("nnoverlay name=overlay mode=blur-objects hold-time=0 "
                                            "hide-style=%s ! videoconvert ! %s ! queue",
                                            job->style, encoder);
    GstElement *branch = add_branch(pass, pad, line, "video_%u", error);
    if (!branch)
        return false;
    program_set(branch, "overlay", "object-margin", job->margin);
    program_probe(branch, "overlay", "sink", GST_PAD_PROBE_TYPE_BUFFER, on_frame, pass);
    return gst_element_sync_state_with_parent(branch) || fail(error, "cannot start the encoder");
}

static bool take_audio(Pass *pass, GstPad *pad, GError **error)
{
    g_autoptr(GstCaps) caps = gst_pad_query_caps(pad, NULL);
    const bool copied = format_can_copy(pass->job->format, caps);
    const char *encoder = copied ? "" : format_choose(pass->job->format->audio, error);
    if (!encoder)
        return false;
    g_autofree char *line = g_strconcat(
        PATIENT_QUEUE, copied ? "" : " ! audioconvert ! audioresample ! ", encoder, NULL);
    GstElement *branch = add_branch(pass, pad, line, "audio_%u", error);
    return branch &&
           (gst_element_sync_state_with_parent(branch) || fail(error, "cannot start the encoder"));
}

bool pass_hide(const Job *job, int output, GError **error)
{
    const char *muxer = job->format->muxer;
    const PlanFrame *first = &g_array_index(job->plan->frames, PlanFrame, 0);
    if (job->format->even && (first->width % 2 || first->height % 2))
        return fail(error, "H.264 cannot have a size of %dx%d; write .webm", first->width,
                    first->height);

    g_autofree char *line = g_strdup_printf("%s name=muxer ! fdsink fd=%d sync=false",
                                            muxer ? muxer : "identity", output);
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    Pass pass = {job,        "Hiding",
                 take_video, muxer ? take_audio : NULL,
                 pipeline,   .n_frames = (int) job->plan->frames->len};
    return pipeline && pass_run(&pass, error) &&
           (pass.frames == pass.n_frames || fail(error, CHANGED));
}
