/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prints what a model sees, from an appsink.
 *
 *     cc camera.c -o camera $(pkg-config --cflags --libs gstreamer-nn-1.0 gstreamer-app-1.0)
 *     ./camera yolo11n.onnx ["filesrc location=clip.webm ! decodebin"]
 */
#include <gst/app/app.h>
#include <gst/nn/nn.h>

static void print_objects(GstBuffer *buffer)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    for (guint i = 0; results && i < results->objects->len; i++) {
        const GstNnObject *object = g_ptr_array_index(results->objects, i);
        g_print("%s (%.2f) at %.0f,%.0f\n", object->label ? object->label : "object", object->score,
                object->box.x, object->box.y);
    }
}

/* Reads frames until the stream ends, and gives the error that ended it, or NULL. */
static GError *read_frames(GstElement *pipeline)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    for (;;) {
        g_autoptr(GstSample) sample =
            gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 100 * GST_MSECOND);
        g_autoptr(GstMessage) failure = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
        GError *error = NULL;
        if (failure)
            gst_message_parse_error(failure, &error, NULL);
        if (failure || (!sample && gst_app_sink_is_eos(GST_APP_SINK(sink))))
            return error;
        if (sample)
            print_objects(gst_sample_get_buffer(sample));
    }
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    if (argc < 2 || argc > 3) {
        g_printerr("Usage: %s MODEL [SOURCE]\n", argv[0]);
        return 2;
    }

    g_autofree char *description =
        g_strconcat(argc > 2 ? argv[2] : "v4l2src ! decodebin",
                    " ! videoconvert ! nnfilter name=filter ! queue ! nndecode"
                    " ! appsink name=sink sync=false max-buffers=2",
                    NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launch(description, &error);
    if (!error) {
        gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "filter::model", argv[1], NULL);
        gst_element_set_state(pipeline, GST_STATE_PLAYING);
        error = read_frames(pipeline);
        gst_element_set_state(pipeline, GST_STATE_NULL);
    }
    if (error)
        g_printerr("%s\n", error->message);
    return error ? 1 : 0;
}
