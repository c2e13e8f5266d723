/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "feed.h"

#include "clip.h"

/* For frames whose packets no clip can take. */
#define ENCODER                                                                            \
    "tee name=tee ! queue ! videoconvert ! vp8enc deadline=1 cpu-used=8 max-quantizer=24 " \
    "keyframe-max-dist=30 "                                                                \
    "! fakesink name=packets async=false tee. ! identity"

/* The bin owns it. */
typedef struct Feed {
    GstElement *bin;
    Reel *reel;
    bool has_stream, has_frames;
    int has_packets; /* atomic */
} Feed;

static GstPadProbeReturn on_packet(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    Feed *feed = data;
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    if (!caps || !clip_takes(caps))
        return GST_PAD_PROBE_REMOVE;
    reel_add(feed->reel, caps, info->data);
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    GstCaps *caps;
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS)
        return GST_PAD_PROBE_OK;
    gst_event_parse_caps(info->data, &caps);
    g_atomic_int_set(&((Feed *) data)->has_packets, clip_takes(caps));
    return GST_PAD_PROBE_OK;
}

/* What goes into the decoder is what a clip is made of. A clip may begin at any key frame, so each
 * gets the stream's parameters. */
static void on_element_added(GstBin *decodebin, GstElement *element, Feed *feed)
{
    const char *kind = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
    if (g_regex_match_simple("^h26[45]parse$", GST_OBJECT_NAME(gst_element_get_factory(element)), 0,
                             0))
        g_object_set(element, "config-interval", -1, NULL);
    g_autoptr(GstPad) sink = gst_element_get_static_pad(element, "sink");
    if (sink && strstr(kind, "Decoder") && (strstr(kind, "Video") || strstr(kind, "Image"))) {
        gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, feed, NULL);
        gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_BUFFER, on_packet, feed, NULL);
    }
}

static GstPad *add_encoder(Feed *feed, GstPad *frames, GError **error)
{
    GstElement *encoder = program_append(GST_BIN(feed->bin), frames, ENCODER, error);
    if (!encoder)
        return NULL;
    program_probe(encoder, "packets", "sink", GST_PAD_PROBE_TYPE_BUFFER, on_packet, feed);
    gst_element_sync_state_with_parent(encoder);
    return gst_element_get_static_pad(encoder, "src");
}

static void on_frames(GstElement *decodebin, GstPad *pad, Feed *feed)
{
    g_autoptr(GstCaps) caps = gst_pad_query_caps(pad, NULL);
    if (!program_caps_are(caps, "video/x-raw"))
        return;
    g_autoptr(GError) error = NULL;
    if (feed->has_frames && !fail(&error, "it has several video streams")) {
        program_post(decodebin, error);
        return;
    }
    feed->has_frames = true;
    g_autoptr(GstPad) frames =
        g_atomic_int_get(&feed->has_packets) ? gst_object_ref(pad) : add_encoder(feed, pad, &error);
    g_autoptr(GstPad) ghost = gst_element_get_static_pad(feed->bin, "src");
    if (frames)
        gst_ghost_pad_set_target(GST_GHOST_PAD(ghost), frames);
    else
        program_post(decodebin, error);
}

static void on_no_more_pads(GstElement *decodebin, Feed *feed)
{
    g_autoptr(GError) error = NULL;
    if (!feed->has_frames && !fail(&error, "it has no video that the installed plugins can decode"))
        program_post(decodebin, error);
}

static gboolean should_decode(GstElement *decodebin, GstPad *pad, GstCaps *caps, void *data)
{
    return !program_caps_are(caps, "audio/");
}

static gboolean select_stream(GstElement *rtspsrc, guint index, GstCaps *caps, Feed *feed)
{
    const bool wanted =
        !feed->has_stream &&
        !g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps, 0), "media"), "video");
    feed->has_stream |= wanted;
    return wanted;
}

GstElement *feed_new(const Source *source, Reel *reel, GError **error)
{
    static const char *const lines[] = {
        [SOURCE_RTSP] = "rtspsrc name=source protocols=tcp latency=300 ! decodebin name=decoder",
        [SOURCE_DEVICE] = "v4l2src name=source ! decodebin name=decoder",
        [SOURCE_FILE] = "filesrc name=source ! decodebin name=decoder",
    };
    GstElement *bin = gst_parse_bin_from_description_full(lines[source->kind], FALSE, NULL,
                                                          GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!bin)
        return NULL;
    Feed *feed = g_memdup2(&(Feed){bin, reel}, sizeof *feed);
    g_object_set_data_full(G_OBJECT(bin), "feed", feed, g_free);
    g_object_set(bin, "async-handling", TRUE, NULL);
    gst_element_add_pad(bin, gst_ghost_pad_new_no_target("src", GST_PAD_SRC));

    g_autoptr(GstElement) first = gst_bin_get_by_name(GST_BIN(bin), "source");
    g_object_set(first, source->kind == SOURCE_DEVICE ? "device" : "location", source->location,
                 NULL);
    if (source->kind == SOURCE_RTSP) {
        g_object_set(first, "user-id", source->user, "user-pw", source->password, NULL);
        g_signal_connect(first, "select-stream", G_CALLBACK(select_stream), feed);
    }
    g_autoptr(GstElement) decoder = gst_bin_get_by_name(GST_BIN(bin), "decoder");
    g_signal_connect(decoder, "autoplug-continue", G_CALLBACK(should_decode), NULL);
    g_signal_connect(decoder, "element-added", G_CALLBACK(on_element_added), feed);
    g_signal_connect(decoder, "pad-added", G_CALLBACK(on_frames), feed);
    g_signal_connect(decoder, "no-more-pads", G_CALLBACK(on_no_more_pads), feed);
    return bin;
}
