/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each fault gives one error that names its cause, and the element works afterwards. */
#include <unistd.h>

#include "gpu/testing.h"
#include "support/rig.h"

static void set_filter(GstElement *pipeline, const char *property, const char *value)
{
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    g_object_set(filter, property, value, NULL);
}

static void assert_refused(GstElement *pipeline, const char *subject, const char *cause)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    const GstStateChangeReturn change = gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autofree char *error = pop_text(bus, GST_MESSAGE_ERROR);
    g_autofree char *another = pop_text(bus, GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);

    assert_contains(error, subject);
    assert_contains(error, cause);
    assert_equals_string(another, NULL);
    assert_equals_int(change, GST_STATE_CHANGE_FAILURE);
}

static GstElement *short_pipeline(const char *backend, const char *properties, const char *tail)
{
    return pipeline_new(
        "videotestsrc num-buffers=2 ! glupload ! nnfilter name=nn backend=%s %s ! %s fakesink",
        backend, properties, tail);
}

GST_START_TEST(bad_models)
{
    g_autofree char *bytes = NULL;
    gsize size;
    fail_unless(g_file_get_contents(model_deep(), &bytes, &size, NULL));
    const char *const bad[][2] = {
        {scratch_file("missing.onnx", NULL, 0), "No such file"},
        {scratch_file("empty.onnx", "", 0), "empty"},
        {scratch_file("page.onnx", "<!DOCTYPE html><html></html>", -1), "HTML"},
        {scratch_file("half.onnx", bytes, (gssize) size / 2), "truncated"},
        {model_unsupported(false), "NoSuchOperator"},
        {model_unsupported(true), "NoSuchOperator"},
        {model_summary(NN_FLOAT32, NN_SHAPE(1, 100)), "image"},
        {model_with_inputs(), "inputs property"},
    };

    g_autoptr(GstElement) pipeline = short_pipeline(BACKEND, "", "");
    assert_refused(pipeline, "model", "none is set");
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        set_filter(pipeline, "model", bad[i][0]);
        assert_refused(pipeline, bad[i][0], bad[i][1]);
    }
    set_filter(pipeline, "model", model_plain(8, 8));
    assert_equals_string(pipeline_run(pipeline), NULL);
}
GST_END_TEST

GST_START_TEST(bad_properties)
{
    const char *plain = model_plain(8, 8), *fed = model_with_inputs();
    const char *const bad[][4] = {
        {plain, "outputs=nothing", "'nothing'", "'peak'"},
        {model_plain(-1, -1), "outputs=nothing", "'nothing'", "'peak'"},
        {plain, "family=nothing", "nothing", "family"},
        {plain, "mean=1,2", "mean", "1,2"},
        {plain, "roi=1,2,0,4", "roi", "x,y,width,height"},
        {plain, "state=mean", "state", "OUTPUT:INPUT"},
        {plain, "inputs=\"image=0\"", "'image'", "takes the frame"},
        {fed, "inputs=\"gian=1\"", "gian", "'gain'"},
        {fed, "inputs=\"gain=loud,bias=0\"", "'gain'", "not a number"},
        {fed, "inputs=\"gain=1,bias=1,2\"", "'bias'", "[3]"},
        {fed, "inputs=\"gain=1,bias=0.5\"", "'bias'", "0.5"},
        {model_plain(-1, -1), "inference-region=objects", "objects", "input-width"},
        {model_recurrent(),
         "inference-region=objects state=h:out:h:in input-width=8 input-height=8", "state",
         "inference-region=frame"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autofree char *properties = g_strdup_printf("model=%s %s", bad[i][0], bad[i][1]);
        g_autoptr(GstElement) pipeline = short_pipeline("cpu", properties, "");
        assert_refused(pipeline, bad[i][2], bad[i][3]);
    }
}
GST_END_TEST

GST_START_TEST(buffer_too_small_for_its_strides)
{
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=%s model=%s family=none", BACKEND, model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    gst_buffer_add_video_meta_full(frame, 0, GST_VIDEO_FORMAT_RGBA, 16, 16, 1, (gsize[4]){0},
                                   (gint[4]){128});
    assert_equals_int(gst_harness_push(rig->harness, frame), GST_FLOW_ERROR);
    g_autofree char *error = pop_text(rig->bus, GST_MESSAGE_ERROR);
    assert_contains(error, "does not fit its buffer");

    g_autoptr(GstBuffer) out = rig_process_flat(rig, 255);
    assert_near(result_of(first_meta(out), "mean"), 1, 1e-5);
}
GST_END_TEST

static char *run_with_log(const char *log)
{
    g_autofree char *model = g_strconcat("model=", model_plain(8, 8), NULL);
    g_autoptr(GstElement) pipeline = short_pipeline("cpu", model, log);
    return pipeline_run(pipeline);
}

GST_START_TEST(log_cannot_write)
{
    g_autofree char *under_a_file = g_strdup_printf("nnlog tensor-dir=%s/out !", model_plain(8, 8));
    g_autofree char *no_folder = run_with_log(under_a_file);
    assert_contains(no_folder, "Not a directory");

    const char *folder = scratch_file("full", NULL, 0);
    g_autofree char *second_frame = g_build_filename(folder, "000001-0.npy", NULL);
    g_autofree char *log = g_strdup_printf("nnlog tensor-dir=%s !", folder);
    fail_unless(g_mkdir_with_parents(folder, 0700) == 0 && symlink("/dev/full", second_frame) == 0);
    g_autofree char *full = run_with_log(log);
    assert_contains(full, "000001-0.npy");
    assert_contains(full, "No space left");

    g_autofree char *full_lines = run_with_log("nnlog location=/dev/full !");
    assert_contains(full_lines, "No space left");
}
GST_END_TEST

/* With `__i__`, the failure lasts, as in a lost context. nnlog reads the tensors. */
GST_START_TEST(one_pipeline_recovers_from_each_gpu_failure)
{
    g_autofree char *model = g_strconcat("family=none model=", model_plain(8, 8), NULL);
    g_autofree char *log =
        g_strdup_printf("nnlog tensor-dir=%s !", scratch_file("failing", NULL, 0));
    g_autoptr(GstElement) pipeline = short_pipeline(tested_gpu(), model, log);
    int n = 0;
    for (gboolean failed = TRUE; failed;) {
        nn_gpu_inject_failure(++n, __i__);
        g_autofree char *error = pipeline_run(pipeline);
        failed = nn_gpu_inject_failure(0, false);
        /* Vulkan's device is opened early, and if that fails, again by the first load. */
        const bool is_retried = on_vulkan() && n == 1 && !__i__;
        fail_unless((failed && !is_retried) == (error != NULL), "call %d: %s", n,
                    GST_STR_NULL(error));
        assert_equals_int(nn_gpu_objects_alive(), 0);
    }
    fail_unless(n > 4);
}
GST_END_TEST

void add_error_tests(TCase *tcase)
{
    add_test_on_backends(tcase, bad_models);
    tcase_add_test(tcase, bad_properties);
    add_test_on_backends(tcase, buffer_too_small_for_its_strides);
    tcase_add_test(tcase, log_cannot_write);
    tcase_add_loop_test(tcase, one_pipeline_recovers_from_each_gpu_failure, 0, 2);
}
