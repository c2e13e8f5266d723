/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "pass.h"

#include <unistd.h>

#include "exif.h"

#define PROGRESS_INTERVAL (200 * GST_MSECOND)

static bool is_video(const GstCaps *caps)
{
    return program_caps_are(caps, "video/") || program_caps_are(caps, "image/");
}

/* The first caps are the file's own. */
static gboolean should_decode(GstElement *decoder, GstPad *pad, GstCaps *caps, Pass *pass)
{
    const bool first = !pass->typed;
    pass->typed = true;
    if (first && !pass->job->format->muxer && !program_caps_are(caps, "image/")) {
        g_autoptr(GError) error = NULL;
        (void) fail(&error, "%s is no picture; give the output a video's name, such as .webm",
                    pass->job->input);
        program_post(decoder, error);
    }
    return first || !program_caps_are(caps, "audio/") ||
           (pass->take_audio && !format_can_copy(pass->job->format, caps));
}

static void on_unknown_type(GstElement *decoder, GstPad *pad, GstCaps *caps, Pass *pass)
{
    if (!is_video(caps) && !program_caps_are(caps, "audio/"))
        return;
    g_autoptr(GError) error = NULL;
    (void) fail(&error, "there is no decoder for %s; most are in gstreamer1.0-libav",
                gst_structure_get_name(gst_caps_get_structure(caps, 0)));
    program_post(decoder, error);
}

/* A phone's photo may have further pictures after the first, and imagefreeze takes only that. */
static bool take_video(Pass *pass, GstPad *pad, GError **error)
{
    if (pass->has_video)
        return fail(error, "%s has several video streams; take the one to publish out first",
                    pass->job->input);
    pass->has_video = true;
    g_autofree char *line =
        g_strdup_printf("%s ! videoconvert ! videoflip video-direction=%d",
                        pass->job->format->muxer ? "queue" : "imagefreeze num-buffers=1",
                        exif_direction(pass->job->input));
    GstElement *upright = program_append(GST_BIN(pass->pipeline), pad, line, error);
    g_autoptr(GstPad) source = upright ? gst_element_get_static_pad(upright, "src") : NULL;
    return source && pass->take_video(pass, source, error) &&
           (gst_element_sync_state_with_parent(upright) || fail(error, "cannot start"));
}

/* Any other stream is left out. A phone or an action camera records its route in one. */
static void on_pad_added(GstElement *decoder, GstPad *pad, Pass *pass)
{
    g_autoptr(GstCaps) caps = gst_pad_query_caps(pad, NULL);
    g_autoptr(GError) error = NULL;
    if (is_video(caps))
        take_video(pass, pad, &error);
    else if (program_caps_are(caps, "audio/") && pass->take_audio)
        pass->take_audio(pass, pad, &error);
    if (error)
        program_post(decoder, error);
}

static void on_no_more_pads(GstElement *decoder, Pass *pass)
{
    g_autoptr(GError) error = NULL;
    if (!pass->has_video && !fail(&error, "%s has no video", pass->job->input))
        program_post(decoder, error);
}

static void add_source(Pass *pass)
{
    GstElement *source =
        gst_element_factory_make_full("filesrc", "location", pass->job->input, NULL);
    GstElement *decoder = gst_element_factory_make("decodebin", NULL);
    gst_bin_add_many(GST_BIN(pass->pipeline), source, decoder, NULL);
    gst_element_link(source, decoder);
    g_signal_connect(decoder, "autoplug-continue", G_CALLBACK(should_decode), pass);
    g_signal_connect(decoder, "unknown-type", G_CALLBACK(on_unknown_type), pass);
    g_signal_connect(decoder, "pad-added", G_CALLBACK(on_pad_added), pass);
    g_signal_connect(decoder, "no-more-pads", G_CALLBACK(on_no_more_pads), pass);
}

static int percent_done(Pass *pass)
{
    gint64 done = g_atomic_int_get(&pass->frames), all = pass->n_frames;
    if (!all && !(gst_element_query_position(pass->pipeline, GST_FORMAT_TIME, &done) &&
                  gst_element_query_duration(pass->pipeline, GST_FORMAT_TIME, &all)))
        return 0;
    return all > 0 ? (int) CLAMP(100.0 * done / all, 0, 99) : 0;
}

/* A terminal gets one line that changes, and a log one for each tenth. */
static void show_progress(Pass *pass, int percent, int *shown)
{
    const bool terminal = isatty(STDERR_FILENO);
    if (terminal || percent / 10 > *shown / 10)
        g_printerr("%s: %3d%%, %d frames%c", pass->title, percent, g_atomic_int_get(&pass->frames),
                   terminal && percent < 100 ? '\r' : '\n');
    *shown = MAX(percent, *shown);
}

/* fdsink tells the cause only at the end of its debug text. */
static bool fail_by(GstMessage *message, GError **error)
{
    g_autoptr(GError) posted = NULL;
    g_autofree char *debug = NULL;
    gst_message_parse_error(message, &posted, &debug);
    const char *cause = debug ? strrchr(debug, ':') : NULL;
    if (cause && g_error_matches(posted, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE))
        return fail(error, "cannot write the output%s", cause);
    if (g_error_matches(posted, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED))
        return fail(error, "the input is damaged, or of a kind that GStreamer cannot decode");
    return fail(error, "%s", posted->message);
}

static bool await_end(Pass *pass, GError **error)
{
    for (int shown = 0; !*pass->job->interrupted;) {
        g_autoptr(GstMessage) message =
            gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pass->pipeline), PROGRESS_INTERVAL,
                                       GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
        if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
            return fail_by(message, error);
        show_progress(pass, message ? 100 : percent_done(pass), &shown);
        if (message)
            return true;
    }
    return fail(error, "interrupted");
}

bool pass_run(Pass *pass, GError **error)
{
    add_source(pass);
    gst_element_set_state(pass->pipeline, GST_STATE_PLAYING);
    const bool done = await_end(pass, error);
    gst_element_query_duration(pass->pipeline, GST_FORMAT_TIME, &pass->duration);
    gst_element_set_state(pass->pipeline, GST_STATE_NULL);
    return done;
}
