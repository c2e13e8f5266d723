/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A program that knows only the release's declarations, and runs with today's libraries. */
#include "released.h"

static NneModel *build_doubler(void)
{
    g_autoptr(NneBuilder) b = nne_builder_new();
    NneOperand *x = nne_input(b, "x", NNE_FLOAT32, NNE_LIST(1, 3, 8, 8));
    NneOperand *filter =
        nne_constant(b, NNE_FLOAT32, NNE_LIST(1, 3, 1, 1), (float[]){2, 0, 0}, 3 * sizeof(float));
    const NneConvOptions options = {.strides = {2, 2}, .activation = {NNE_ACTIVATION_RELU}};
    return nne_builder_build(b, &(NneOutput){"y", nne_conv2d(b, x, filter, &options)}, 1, NULL);
}

static void test_session(void)
{
    const float pixels[3 * 8 * 8] = {3, 0, -1};
    g_autoptr(NneModel) model = build_doubler();
    g_autoptr(NneSession) session =
        nne_model_compile(model, &(NneOptions){NNE_BACKEND_CPU, .threads = 1}, NULL);
    g_autoptr(NneTensor) x =
        nne_tensor_new(NNE_FLOAT32, NNE_LIST(1, 3, 8, 8), pixels, sizeof pixels, NULL);
    g_autoptr(GPtrArray) outputs = nne_session_run(session, &(NneInput){"x", x}, 1, NULL, NULL);
    gsize size;
    const float *y = nne_tensor_get_data(outputs->pdata[0], &size);
    g_assert_true(size == 16 * sizeof(float) && y[0] == 6 && y[1] == 0);
}

static void test_pipeline(void)
{
    g_autoptr(NneModel) model = build_doubler();
    g_autoptr(GstElement) pipeline = gst_parse_launch(
        "videotestsrc ! video/x-raw,format=RGBA,width=32,height=32 ! nnfilter name=filter "
        "backend=cpu ! fakesink name=sink",
        NULL);
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "filter");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_object_set(filter, "model-bytes", nne_model_get_bytes(model), NULL);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    g_assert_cmpint(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), ==,
                    GST_STATE_CHANGE_SUCCESS);

    g_autoptr(GstSample) sample = NULL;
    g_object_get(sink, "last-sample", &sample, NULL);
    const GstNnTensorMeta *meta = gst_buffer_get_nn_tensor_meta(gst_sample_get_buffer(sample), 0);
    g_assert_true(meta->frame_width == 32 && meta->mapping.scale_y == 4);
    g_assert_true(meta->parent_id == GST_NN_NO_PARENT && !meta->decoded);
    g_assert_cmpstr(gst_nn_tensor_get_name(meta->tensors->pdata[0]), ==, "y");
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/released/session", test_session);
    g_test_add_func("/released/pipeline", test_pipeline);
    return g_test_run();
}
