/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Builds a graph that measures how sharp a picture is. It runs the graph on an array, and then
 * hands it to nnfilter.
 *
 *     cc build-graph.c -o build-graph \
 *         $(pkg-config --cflags --libs nnengine-1.0 gstreamer-nn-1.0 gstreamer-app-1.0)
 */
#include <gst/app/app.h>
#include <gst/nn/nn.h>
#include <nnengine/nnengine.h>

#define SIDE 64
#define PICTURE NNE_LIST(1, 1, SIDE, SIDE)

/* The mean magnitude of the Laplacian. */
static NneModel *build(GError **error)
{
    static const float laplacian[] = {0, 1, 0, 1, -4, 1, 0, 1, 0};

    g_autoptr(NneBuilder) b = nne_builder_new();
    NneOperand *picture = nne_input(b, "picture", NNE_FLOAT32, PICTURE);
    NneOperand *filter =
        nne_constant(b, NNE_FLOAT32, NNE_LIST(1, 1, 3, 3), laplacian, sizeof laplacian);
    NneOperand *edges = nne_abs(b, nne_conv2d(b, picture, filter, NULL));
    const NneOutput output = {"sharpness", nne_reduce(b, NNE_REDUCE_MEAN, edges, NULL, FALSE)};
    return nne_builder_build(b, &output, 1, error);
}

static gboolean run_on_array(NneModel *model, GError **error)
{
    float stripes[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        stripes[i] = (float) (i % 2);

    g_autoptr(NneTensor) tensor =
        nne_tensor_new(NNE_FLOAT32, PICTURE, stripes, sizeof stripes, error);
    g_autoptr(NneSession) session = tensor ? nne_model_compile(model, NULL, error) : NULL;
    g_autoptr(GPtrArray) outputs =
        session ? nne_session_run(session, &(NneInput){"picture", tensor}, 1, NULL, error) : NULL;
    if (!outputs)
        return FALSE;
    const float *sharpness = nne_tensor_get_data(g_ptr_array_index(outputs, 0), NULL);
    g_print("stripes: %.2f, on %s\n", *sharpness, nne_session_get_renderer(session));
    return TRUE;
}

static gboolean print_first_frame(GstElement *pipeline, GError **error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(message, error, NULL);
        return FALSE;
    }

    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstSample) sample = gst_app_sink_pull_preroll(GST_APP_SINK(sink));
    const GstNnTensorMeta *meta = gst_buffer_get_nn_tensor_meta(gst_sample_get_buffer(sample), 0);
    const float *sharpness =
        gst_nn_tensor_get_data(gst_nn_tensor_meta_find_tensor(meta, "sharpness"), error);
    if (sharpness)
        g_print("checkers: %.2f\n", *sharpness);
    return sharpness != NULL;
}

static gboolean run_on_video(NneModel *model, GError **error)
{
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full("videotestsrc pattern=checkers-1"
                              " ! video/x-raw,format=RGB,width=64,height=64"
                              " ! nnfilter name=filter family=none ! appsink name=sink",
                              NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    if (!pipeline)
        return FALSE;
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "filter::model-bytes",
                        nne_model_get_bytes(model), NULL);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    const gboolean ok = print_first_frame(pipeline, error);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return ok;
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(NneModel) model = build(&error);
    if (model && run_on_array(model, &error) && run_on_video(model, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 1;
}
