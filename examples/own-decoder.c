/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decodes a YOLOv8's [1, 4 + classes, anchors] by hand. nndecode maps, suppresses and attaches the
 * objects.
 *
 *     cc own-decoder.c -o own-decoder $(pkg-config --cflags --libs gstreamer-nn-1.0)
 *     ./own-decoder MODEL "filesrc location=clip.webm ! decodebin"
 */
#include <gst/nn/nn.h>

static gboolean decode(GstElement *decoder, GstNnReading *reading, gpointer data)
{
    GstNnTensor *tensor = gst_nn_reading_get_tensor(reading, 0);
    guint rank;
    const gint64 *dims = gst_nn_tensor_get_dims(tensor, &rank);
    const float *v = gst_nn_tensor_get_data(tensor, NULL);
    if (!v || rank != 3 || gst_nn_tensor_get_element_type(tensor) != GST_NN_TENSOR_TYPE_FLOAT32)
        return FALSE;

    const gint64 n = dims[2];
    for (int class = 0; class < dims[1] - 4; class ++) {
        for (const float *at = v; at < v + n; at++) {
            const float score = at[(4 + class) * n], x = at[0], y = at[n], w = at[2 * n],
                        h = at[3 * n];
            if (score > 0.25f)
                gst_nn_reading_add_object(reading, class, score, x - w / 2, y - h / 2, x + w / 2,
                                          y + h / 2);
        }
    }
    return TRUE;
}

static int fail(const GError *error)
{
    g_printerr("%s\n", error->message);
    return 1;
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    if (argc != 3) {
        g_printerr("Usage: own-decoder MODEL SOURCE\n");
        return 1;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *line =
        g_strconcat(argv[2],
                    " ! nnfilter name=filter family=none resize-mode=letterbox"
                    " ! nndecode name=decoder ! nntrack ! nnlog location=- ! fakesink",
                    NULL);
    g_autoptr(GstElement) pipeline = gst_parse_launch(line, &error);
    if (error)
        return fail(error);

    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "filter");
    g_autoptr(GstElement) decoder = gst_bin_get_by_name(GST_BIN(pipeline), "decoder");
    g_object_set(filter, "model", argv[1], NULL);
    g_signal_connect(decoder, "decode", G_CALLBACK(decode), NULL);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    return error ? fail(error) : 0;
}
