/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "clip.h"

#include <gst/app/app.h>

/* Shared by whoever writes and by the main loop. */
struct Clip {
    Store *store;
    char *draft;
    GstElement *pipeline, *source;
    GstClockTime origin;
};

static int unfinished; /* atomic */

/* What must come between such packets and the muxer, or NULL. */
static const char *parser_for(const GstCaps *caps)
{
    static const char *const parsers[][2] = {
        {"video/x-h264", "h264parse"}, {"video/x-h265", "h265parse"}, {"video/x-av1", "av1parse"},
        {"video/x-vp8", "identity"},   {"video/x-vp9", "identity"},   {"image/jpeg", "identity"},
    };
    const GstStructure *kind = gst_caps_get_structure(caps, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(parsers) && gst_structure_has_field(kind, "width"); i++) {
        if (gst_structure_has_name(kind, parsers[i][0]) &&
            gst_registry_check_feature_version(gst_registry_get(), parsers[i][1], 1, 0, 0))
            return parsers[i][1];
    }
    return NULL;
}

bool clip_takes(const GstCaps *caps)
{
    return parser_for(caps) != NULL;
}

static void clip_clear(Clip *clip)
{
    gst_object_unref(clip->source);
    gst_object_unref(clip->pipeline);
    g_free(clip->draft);
}

static void clip_unref(Clip *clip)
{
    g_atomic_rc_box_release_full(clip, (GDestroyNotify) clip_clear);
}

static gboolean on_message(GstBus *bus, GstMessage *message, void *data)
{
    Clip *clip = data;
    g_autoptr(GError) error = NULL;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    else if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_EOS)
        return G_SOURCE_CONTINUE;
    if (error)
        program_say("Cannot write %s: %s", clip->draft, error->message);
    gst_element_set_state(clip->pipeline, GST_STATE_NULL);
    store_finish(clip->store, clip->draft, !error);
    g_atomic_int_add(&unfinished, -1);
    return G_SOURCE_REMOVE;
}

Clip *clip_begin(Store *store, const char *folder, GstCaps *caps, GstBuffer *first, GError **error)
{
    g_autofree char *line = g_strdup_printf("appsrc name=source format=time ! %s ! matroskamux ! "
                                            "filesink name=sink buffer-mode=unbuffered async=false",
                                            parser_for(caps));
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    char *draft = pipeline ? store_begin(store, folder, ".mkv", error) : NULL;
    if (!draft)
        return NULL;

    Clip *clip = g_atomic_rc_box_new(Clip);
    *clip = (Clip){store, draft, gst_object_ref_sink(g_steal_pointer(&pipeline)),
                   .origin = MIN(GST_BUFFER_PTS(first), GST_BUFFER_DTS(first))};
    clip->source = gst_bin_get_by_name(GST_BIN(clip->pipeline), "source");
    gst_app_src_set_caps(GST_APP_SRC(clip->source), caps);
    program_set(clip->pipeline, "sink", "location", draft);
    g_atomic_int_inc(&unfinished);
    gst_element_set_state(clip->pipeline, GST_STATE_PLAYING);
    gst_bus_add_watch_full(GST_ELEMENT_BUS(clip->pipeline), G_PRIORITY_DEFAULT, on_message,
                           g_atomic_rc_box_acquire(clip), (GDestroyNotify) clip_unref);
    return clip;
}

static GstClockTime since(GstClockTime origin, GstClockTime time)
{
    return GST_CLOCK_TIME_IS_VALID(time) ? MAX(time, origin) - origin : time;
}

void clip_write(Clip *clip, GstBuffer *packet)
{
    GstBuffer *copy = gst_buffer_copy(packet);
    GST_BUFFER_PTS(copy) = since(clip->origin, GST_BUFFER_PTS(packet));
    GST_BUFFER_DTS(copy) = since(clip->origin, GST_BUFFER_DTS(packet));
    gst_app_src_push_buffer(GST_APP_SRC(clip->source), copy);
}

void clip_end(Clip *clip)
{
    gst_app_src_end_of_stream(GST_APP_SRC(clip->source));
    clip_unref(clip);
}

bool clip_any_unfinished(void)
{
    return g_atomic_int_get(&unfinished) > 0;
}
