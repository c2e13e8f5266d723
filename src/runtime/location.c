/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/location.h"

#include <gst/gst.h>

#include "engine/limit.h"

typedef struct Download {
    GstBus *bus;
    GOutputStream *stream;
    GError *error; /* the streaming thread's, until the pipeline has stopped */
} Download;

static bool has_scheme(const char *location, const char *scheme)
{
    return g_strcmp0(g_uri_peek_scheme(location), scheme) == 0;
}

static bool is_uri(const char *location)
{
    /* A file may well be called "run:3.onnx". */
    return g_uri_peek_scheme(location) && strchr(location, ':')[1] == '/';
}

char *nn_location_path(const char *location)
{
    return is_uri(location) ? g_filename_from_uri(location, NULL, NULL) : g_strdup(location);
}

bool nn_location_is_remote(const char *location)
{
    return is_uri(location) && (has_scheme(location, "http") || has_scheme(location, "https"));
}

static void wake(GCancellable *cancellable, void *bus)
{
    gst_bus_post(bus, gst_message_new_application(NULL, gst_structure_new_empty("stop")));
}

static GstPadProbeReturn receive(GstPad *pad, GstPadProbeInfo *info, void *data)
{
    Download *self = data;
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    GstMapInfo map;
    if (self->error || !gst_buffer_map(buffer, &map, GST_MAP_READ))
        return GST_PAD_PROBE_DROP;

    const uint64_t total = g_seekable_tell(G_SEEKABLE(self->stream)) + map.size;
    if (!nn_limit_check(NN_LIMIT_FILE_BYTES, total, &self->error) ||
        !g_output_stream_write_all(self->stream, map.data, map.size, NULL, NULL, &self->error))
        wake(NULL, self->bus);
    gst_buffer_unmap(buffer, &map);
    return GST_PAD_PROBE_OK;
}

static GstElement *new_pipeline(const char *uri, Download *download, GError **error)
{
    g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
    GstElement *source = gst_element_make_from_uri(GST_URI_SRC, uri, NULL, error);
    if (!source) {
        g_prefix_error(error, "downloading needs souphttpsrc, from gst-plugins-good: ");
        return NULL;
    }
    gst_bin_add(GST_BIN(pipeline), source);
    GstElement *sink = gst_element_factory_make_full("fakesink", "sync", FALSE, NULL);
    if (!sink || !gst_bin_add(GST_BIN(pipeline), sink) || !gst_element_link(source, sink)) {
        g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED,
                    "downloading needs fakesink, from GStreamer's core elements");
        return NULL;
    }
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, receive, download, NULL);
    return g_steal_pointer(&pipeline);
}

/* Plays to the end, and gives the message that ended it. */
static GstMessage *play(GstElement *pipeline, GstBus *bus, GCancellable *cancellable)
{
    const gulong handler =
        cancellable ? g_cancellable_connect(cancellable, G_CALLBACK(wake), bus, NULL) : 0;
    if (gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
        wake(NULL, bus);
    GstMessage *message = gst_bus_timed_pop_filtered(
        bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_APPLICATION);
    g_cancellable_disconnect(cancellable, handler);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return message;
}

static GBytes *download(const char *uri, GCancellable *cancellable, GError **error)
{
    g_autoptr(GOutputStream) stream = g_memory_output_stream_new(NULL, 0, g_try_realloc, g_free);
    Download self = {.stream = stream};
    g_autoptr(GstElement) pipeline =
        gst_init_check(NULL, NULL, error) ? new_pipeline(uri, &self, error) : NULL;
    if (!pipeline)
        return NULL;

    g_autoptr(GstBus) bus = self.bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) message = play(pipeline, bus, cancellable);
    if (self.error) {
        g_propagate_error(error, self.error);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) {
        g_output_stream_close(stream, NULL, NULL);
        return g_memory_output_stream_steal_as_bytes(G_MEMORY_OUTPUT_STREAM(stream));
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(message, error, NULL);
        g_prefix_error(error, "the download failed: ");
    } else {
        g_set_error(error, NN_ERROR, NN_ERROR_CANCELLED, "the download was stopped");
    }
    return NULL;
}

static GBytes *read_file(GFile *file, GCancellable *cancellable, GError **error)
{
    g_autoptr(GFileInfo) info =
        g_file_query_info(file, G_FILE_ATTRIBUTE_STANDARD_SIZE, 0, cancellable, error);
    if (!info || !nn_limit_check(NN_LIMIT_FILE_BYTES, g_file_info_get_size(info), error))
        return NULL;
    return g_file_load_bytes(file, cancellable, NULL, error);
}

GBytes *nn_location_read(const char *location, GCancellable *cancellable, GError **error)
{
    g_autofree char *path = nn_location_path(location);
    if (path || has_scheme(location, "resource")) {
        g_autoptr(GFile) file =
            path ? g_vfs_get_file_for_path(g_vfs_get_local(), path) : g_file_new_for_uri(location);
        return read_file(file, cancellable, error);
    }
    if (nn_location_is_remote(location))
        return download(location, cancellable, error);
    g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED,
                "not a path, nor a valid file:, resource:, http: or https: URI");
    return NULL;
}

NnModel *nn_location_load_model(const char *location, GCancellable *cancellable, GError **error)
{
    g_autofree char *path = nn_location_path(location);
    if (path)
        return nn_model_new_from_file(path, error);
    g_autoptr(GBytes) bytes = nn_location_read(location, cancellable, error);
    return bytes ? nn_model_new_from_bytes(bytes, NULL, error) : NULL;
}
