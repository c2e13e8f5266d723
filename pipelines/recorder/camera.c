/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "camera.h"

#include "analysis.h"
#include "feed.h"
#include "journal.h"

/* Seconds. */
#define LONGEST_SILENCE 15
#define LONGEST_DELAY 30
#define STEADY_TIME 10 /* of frames, after which the delay is short again */

/* Application messages. */
#define FEED_ENDED "feed-ended"
#define FEED_REMOVED "feed-removed"
#define ALL_WRITTEN "all-written"

typedef enum State {
    WAITING,   /* for the time to connect */
    RECORDING, /* it has a feed */
    CLOSING,   /* the feed is being stopped, and the stream's end is on its way */
    DONE,
} State;

struct Camera {
    char *name;
    Source source;
    Store *store;
    Journal *journal;
    Reel *reel;
    GstElement *pipeline, *feed;
    GstPad *entrance;

    State state;
    bool stopping, failed;
    bool broken;  /* an element after the feed has failed */
    bool written; /* the stream's end has come through */
    guint ticker;
    int frames, has_begun; /* since the last tick, and whether the feed has given any; atomic */
    int steady, silent, delay, countdown; /* seconds */
};

static void announce(GstElement *pipeline, const char *name)
{
    gst_element_post_message(pipeline,
                             gst_message_new_application(NULL, gst_structure_new_empty(name)));
}

/* The feed's own end stops here, since remove_feed() sends the one that counts. */
static GstPadProbeReturn on_entrance(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    Camera *camera = data;
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
        g_atomic_int_inc(&camera->frames);
        g_atomic_int_set(&camera->has_begun, true);
    } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) {
        announce(camera->pipeline, FEED_ENDED);
        return GST_PAD_PROBE_DROP;
    }
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn on_last_pad(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_EOS)
        return GST_PAD_PROBE_OK;
    announce(((Camera *) data)->pipeline, ALL_WRITTEN);
    return GST_PAD_PROBE_DROP;
}

/* On another thread, since a dead camera keeps rtspsrc waiting. The stream's end then makes the
 * tracks leave. */
static void remove_feed(GstElement *feed, void *data)
{
    Camera *camera = data;
    g_autoptr(GstElement) pipeline = gst_object_ref(camera->pipeline);
    g_autoptr(GstPad) entrance = gst_object_ref(camera->entrance);
    gst_element_set_state(feed, GST_STATE_NULL);
    gst_bin_remove(GST_BIN(pipeline), feed);
    if (g_atomic_int_get(&camera->has_begun))
        gst_pad_send_event(entrance, gst_event_new_eos());
    announce(pipeline, FEED_REMOVED);
}

static void close_feed(Camera *camera, const char *cause)
{
    if (camera->state != RECORDING)
        return;
    if (cause && camera->source.kind == SOURCE_FILE) {
        program_say("%s: %s", camera->name, cause);
        camera->failed = true;
    } else if (cause) {
        program_say("%s: trying again in %d s: %s", camera->name, camera->delay, cause);
    }
    camera->state = CLOSING;
    gst_element_call_async(camera->feed, remove_feed, camera, NULL);
}

static void open_feed(Camera *camera)
{
    g_autoptr(GError) error = NULL;
    GstElement *feed = feed_new(&camera->source, camera->reel, &error);
    if (!feed) {
        program_say("%s: %s", camera->name, error->message);
        camera->failed = true;
        camera->state = DONE;
        return;
    }
    camera->feed = gst_object_ref_sink(feed);
    camera->state = RECORDING;
    camera->steady = camera->silent = camera->frames = camera->has_begun = 0;
    camera->written = false;

    g_autoptr(GstPad) source = gst_element_get_static_pad(feed, "src");
    gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      on_entrance, camera, NULL);
    gst_pad_send_event(camera->entrance, gst_event_new_flush_start());
    gst_pad_send_event(camera->entrance, gst_event_new_flush_stop(FALSE));
    gst_bin_add(GST_BIN(camera->pipeline), feed);
    gst_pad_link(source, camera->entrance);
    gst_element_sync_state_with_parent(feed);
}

/* Goes on once the feed is gone and its stream has come through, if any can. */
static void settle(Camera *camera)
{
    if (camera->state != CLOSING || camera->feed ||
        (camera->has_begun && !camera->written && !camera->broken))
        return;
    reel_end(camera->reel);
    camera->state = camera->stopping || camera->source.kind == SOURCE_FILE ? DONE : WAITING;
    camera->countdown = camera->delay;
    camera->delay = MIN(2 * camera->delay, LONGEST_DELAY);
}

static gboolean on_tick(void *data)
{
    Camera *camera = data;
    if (camera->state == WAITING && camera->countdown-- <= 0)
        open_feed(camera);
    if (camera->state != RECORDING || camera->source.kind == SOURCE_FILE)
        return G_SOURCE_CONTINUE;

    const bool flowing = g_atomic_int_exchange(&camera->frames, 0) > 0;
    camera->silent = flowing ? 0 : camera->silent + 1;
    if (flowing && !camera->steady++)
        program_say("%s: connected", camera->name);
    if (camera->steady >= STEADY_TIME)
        camera->delay = 1;
    if (camera->silent >= LONGEST_SILENCE)
        close_feed(camera, "No frames come.");
    return G_SOURCE_CONTINUE;
}

/* Connecting again mends only the feed. Any other error ends this camera, and leaves the others. */
static void on_error(GstBus *bus, GstMessage *message, Camera *camera)
{
    g_autoptr(GError) error = NULL;
    gst_message_parse_error(message, &error, NULL);
    if (GST_OBJECT_PARENT(GST_MESSAGE_SRC(message)) != GST_OBJECT(camera->pipeline) ||
        GST_MESSAGE_SRC(message) == GST_OBJECT(camera->feed)) {
        close_feed(camera, error->message);
    } else if (!camera->broken) {
        program_say("%s: stopped: %s", camera->name, error->message);
        camera->failed = camera->broken = true;
        camera_stop(camera);
        settle(camera);
    }
}

/* A network camera's warnings are about single packets. */
static void on_warning(GstBus *bus, GstMessage *message, Camera *camera)
{
    g_autoptr(GError) error = NULL;
    gst_message_parse_warning(message, &error, NULL);
    if (GST_OBJECT_PARENT(GST_MESSAGE_SRC(message)) == GST_OBJECT(camera->pipeline))
        program_say("%s: %s", camera->name, error->message);
}

static void on_announcement(GstBus *bus, GstMessage *message, Camera *camera)
{
    if (gst_message_has_name(message, FEED_ENDED))
        close_feed(camera, camera->source.kind == SOURCE_FILE ? NULL : "The stream has ended.");
    else if (gst_message_has_name(message, FEED_REMOVED))
        gst_clear_object(&camera->feed);
    else if (gst_message_has_name(message, ALL_WRITTEN))
        camera->written = true;
    settle(camera);
}

/* On the thread that posts it, since a file is read faster than the main loop might follow. */
static void on_element_message(GstBus *bus, GstMessage *message, Camera *camera)
{
    const GstStructure *fields = gst_message_get_structure(message);
    GstClockTime pts;
    if (gst_message_has_name(message, "nn-event") && gst_structure_get_uint64(fields, "pts", &pts))
        reel_mark(camera->reel, pts);
    else if (gst_message_has_name(message, "nn-snapshot"))
        store_add(camera->store, gst_structure_get_string(fields, "location"));
}

static void follow_bus(Camera *camera)
{
    GstBus *bus = GST_ELEMENT_BUS(camera->pipeline);
    g_signal_connect(bus, "message::error", G_CALLBACK(on_error), camera);
    g_signal_connect(bus, "message::warning", G_CALLBACK(on_warning), camera);
    g_signal_connect(bus, "message::application", G_CALLBACK(on_announcement), camera);
    g_signal_connect(bus, "sync-message::element", G_CALLBACK(on_element_message), camera);
    gst_bus_enable_sync_message_emission(bus);
    gst_bus_add_signal_watch(bus);
    program_probe(camera->pipeline, "sink", "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                  on_last_pad, camera);
    camera->ticker = g_timeout_add(1000, on_tick, camera);
}

static bool prepare(Camera *camera, const Config *config, const char *group, Broker *broker,
                    GError **error)
{
    GstClockTime before = 3 * GST_SECOND, after = 3 * GST_SECOND;
    if (!source_read(&camera->source, config, group, error) ||
        !config_seconds(config, group, "seconds-before", 60, &before, error) ||
        !config_seconds(config, group, "seconds-after", 3600, &after, error) ||
        !(camera->journal = journal_new(camera->store, broker, camera->name, error)))
        return false;

    g_autofree char *clips =
        g_build_filename(store_folder(camera->store), camera->name, "clips", NULL);
    g_autofree char *snapshots =
        g_build_filename(store_folder(camera->store), camera->name, "snapshots", NULL);
    const Outlets outlets = {camera->name, journal_location(camera->journal), snapshots};
    camera->reel = reel_new(camera->store, clips, before, after);
    camera->pipeline =
        analysis_start(config, group, &outlets, camera->source.kind != SOURCE_FILE, error);
    return camera->pipeline != NULL;
}

Camera *camera_new(const Config *config, const char *group, Store *store, Broker *broker,
                   GError **error)
{
    Camera *camera = g_new(Camera, 1);
    *camera = (Camera){g_strdup(group + strlen(CONFIG_CAMERA)), .store = store, .delay = 1};
    if (!prepare(camera, config, group, broker, error)) {
        camera_free(camera);
        return NULL;
    }
    g_autoptr(GstElement) queue = gst_bin_get_by_name(GST_BIN(camera->pipeline), "queue");
    camera->entrance = gst_element_get_static_pad(queue, "sink");
    follow_bus(camera);
    return camera;
}

void camera_free(Camera *camera)
{
    if (camera->pipeline) {
        gst_element_set_state(camera->pipeline, GST_STATE_NULL);
        gst_bus_remove_signal_watch(GST_ELEMENT_BUS(camera->pipeline));
        g_source_remove(camera->ticker);
        gst_object_unref(camera->entrance);
        gst_object_unref(camera->pipeline);
    }
    g_clear_pointer(&camera->journal, journal_free);
    g_clear_pointer(&camera->reel, reel_free);
    source_clear(&camera->source);
    g_free(camera->name);
    g_free(camera);
}

void camera_start(Camera *camera)
{
    open_feed(camera);
}

void camera_stop(Camera *camera)
{
    camera->stopping = true;
    camera->state = camera->state == WAITING ? DONE : camera->state;
    close_feed(camera, NULL);
}

bool camera_is_done(const Camera *camera)
{
    return camera->state == DONE;
}

bool camera_has_failed(const Camera *camera)
{
    return camera->failed;
}
