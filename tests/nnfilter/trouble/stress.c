/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Restarts, and interference from other threads. Each test runs twice: once so that what is made
 * only once exists, and again to see that nothing grows. NN_STRESS_CYCLES makes them longer. */
#include "support/census.h"
#include "support/rig.h"

#define ASYNC (__i__ / 2 ? "async=true" : "")

typedef void (*Exercise)(const char *backend, const char *async, int cycles);

static void assert_leaves_nothing(Exercise exercise, int __i__, int cycles)
{
    exercise(BACKEND, ASYNC, 4);
    const Census before = take_census();
    exercise(BACKEND, ASYNC, cycles);
    assert_no_growth(before);
}

static int cycles(void)
{
    return rounds("NN_STRESS_CYCLES", 30);
}

static void restart_often(const char *backend, const char *async, int count)
{
    const char *const models[] = {model_plain(8, 8), scratch_file("text.onnx", "not a model", -1),
                                  model_plain(-1, -1), model_unsupported(false)};
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc num-buffers=3 ! video/x-raw,width=32,height=24 ! glupload ! "
                     "nnfilter name=nn backend=%s %s ! queue ! fakesink",
                     backend, async);
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    for (int i = 0; i < count; i++) {
        g_object_set(filter, "model", models[i % 4], NULL);
        g_autofree char *error = pipeline_run(pipeline);
        fail_unless((error != NULL) == i % 2, "cycle %d: %s", i, GST_STR_NULL(error));
    }
}

GST_START_TEST(restarts_over_good_and_bad_models)
{
    assert_leaves_nothing(restart_often, __i__, cycles());
}
GST_END_TEST

/* Compiling starts with the first frame. The pauses only vary where the stop lands. */
static void stop_early(const char *backend, const char *async, int count)
{
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc ! video/x-raw,width=32,height=24 ! glupload ! nnfilter "
                     "name=nn backend=%s %s model=%s ! fakesink",
                     backend, async, model_deep());
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    for (int i = 0; i < count; i++) {
        gst_element_set_state(pipeline, GST_STATE_PLAYING);
        while (stats_count(filter, "frames-seen") == 0)
            g_usleep(100);
        g_usleep(i % 8 * 2000);
        assert_equals_int(gst_element_set_state(pipeline, GST_STATE_READY),
                          GST_STATE_CHANGE_SUCCESS);
        assert_equals_string(pop_text(bus, GST_MESSAGE_ERROR), NULL);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

GST_START_TEST(stops_during_compilation)
{
    assert_leaves_nothing(stop_early, __i__, cycles() / 4);
}
GST_END_TEST

typedef struct Setting {
    const char *element, *property, *text;
    gulong pause;
} Setting;

/* A thread that keeps setting a property, through a harness that only borrows its element. */
typedef struct Setter {
    GstHarness *harness;
    GstHarnessThread *thread;
} Setter;

static void stop_setter(gpointer data)
{
    Setter *setter = data;
    gst_harness_stress_thread_stop(setter->thread);
    gst_clear_object(&setter->harness->element);
    gst_harness_teardown(setter->harness);
    g_free(setter);
}

static GPtrArray *keep_setting(GstElement *bin, const Setting *settings, size_t count)
{
    GPtrArray *setters = g_ptr_array_new_with_free_func(stop_setter);
    for (const Setting *setting = settings; setting < settings + count; setting++) {
        Setter *setter = g_new0(Setter, 1);
        setter->harness = gst_harness_new_empty();
        setter->harness->element = gst_bin_get_by_name(GST_BIN(bin), setting->element);
        GObjectClass *klass = G_OBJECT_GET_CLASS(setter->harness->element);
        g_auto(GValue) value = G_VALUE_INIT;
        g_value_init(&value, g_object_class_find_property(klass, setting->property)->value_type);
        fail_unless(gst_value_deserialize(&value, setting->text));
        setter->thread = gst_harness_stress_property_start_full(setter->harness, setting->property,
                                                                &value, setting->pause);
        g_ptr_array_add(setters, setter);
    }
    return setters;
}

static void assert_consistent(GstBuffer *out, guint8 level)
{
    const GstNnTensorMeta *meta = first_meta(out);
    if (meta->freshness != GST_NN_FRESHNESS_PENDING)
        assert_near(result_of(meta, "mean"), level, 1e-2);
}

static void change_everything(const char *backend, const char *async, int count)
{
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=%s %s model=%s pad-color=0x4d4d4d " RAW_PIXELS, backend,
                async, model_plain(8, 8));
    const Setting settings[] = {
        {"nn", "model", model_plain(-1, -1), 7000},
        {"nn", "model", model_plain(8, 8), 11000},
        {"nn", "model", scratch_file("missing.onnx", NULL, 0), 13000},
        {"nn", "resize-mode", "letterbox", 1700},
        {"nn", "resize-mode", "crop", 1900},
        {"nn", "inference-interval", "3", 500},
        {"nn", "inference-interval", "1", 700},
        {"nn", "roi", "0,0,16,16", 2300},
    };
    GPtrArray *setters = keep_setting(rig->harness->element, settings, G_N_ELEMENTS(settings));
    for (int i = 0; i < 10 * count; i++) {
        if (i % 25 == 0)
            rig_set_format(rig, i % 50 ? GST_VIDEO_FORMAT_RGB : GST_VIDEO_FORMAT_GRAY8,
                           i % 75 ? 16 : 12, 16);
        if (i % 17 == 16)
            rig_flush(rig);
        g_autoptr(GstBuffer) out = rig_process_flat(rig, 0x4d);
        assert_consistent(out, 0x4d);
        g_usleep(500);
    }
    g_ptr_array_unref(setters);
    assert_equals_string(pop_text(rig->bus, GST_MESSAGE_ERROR), NULL);
}

GST_START_TEST(properties_caps_and_flushes)
{
    assert_leaves_nothing(change_everything, __i__, cycles());
}
GST_END_TEST

static void keep_frame(GstElement *sink, GstBuffer *frame, GstPad *pad, GAsyncQueue *kept)
{
    GstBuffer *metas = gst_buffer_new();
    gst_buffer_add_nn_tensor_meta_copy(metas, first_meta(frame));
    g_async_queue_push(kept, metas);
    g_usleep(1000);
}

static void set_width(GstElement *capsfilter, int width)
{
    g_autoptr(GstCaps) caps =
        gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, "RGBA", "width", G_TYPE_INT,
                            width, "height", G_TYPE_INT, 16, NULL);
    g_object_set(capsfilter, "caps", caps, NULL);
}

/* One branch is slow, loses frames, and reads its tensors only after the pipeline has gone. */
static void seek_and_resize(const char *backend, const char *async, int count)
{
    g_autoptr(GAsyncQueue) kept = g_async_queue_new();
    GstElement *pipeline = pipeline_new(
        "videotestsrc pattern=white ! capsfilter name=size "
        "caps=video/x-raw,format=RGBA,width=16,height=16 ! glupload ! nnfilter backend=%s %s "
        "model=%s " RAW_PIXELS " ! tee name=t ! queue ! fakesink t. ! queue leaky=downstream "
        "max-size-buffers=2 ! fakesink name=slow signal-handoffs=true",
        backend, async, model_plain(-1, -1));
    g_autoptr(GstElement) size = gst_bin_get_by_name(GST_BIN(pipeline), "size");
    g_autoptr(GstElement) slow = gst_bin_get_by_name(GST_BIN(pipeline), "slow");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_signal_connect(slow, "handoff", G_CALLBACK(keep_frame), kept);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    for (int i = 0; i < count; i++) {
        gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
        g_usleep(i % 3 * 2000);
        set_width(size, 16 + 4 * (i % 2));
        g_usleep(i % 4 * 1000);
        fail_unless(gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                            i * GST_SECOND));
        assert_equals_string(pop_text(bus, GST_MESSAGE_ERROR), NULL);
    }
    g_async_queue_push(kept, g_async_queue_pop(kept));
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);

    for (GstBuffer *frame; (frame = g_async_queue_try_pop(kept)); gst_buffer_unref(frame))
        assert_consistent(frame, 255);
}

GST_START_TEST(seeks_caps_and_a_leaky_branch)
{
    assert_leaves_nothing(seek_and_resize, __i__, cycles() / 2);
}
GST_END_TEST

static void count_object(GstElement *sink, GstBuffer *frame, GstPad *pad, int *count)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    g_atomic_int_add(count, results && results->objects->len);
}

/* Every element, in a pipeline that is disturbed until an object has reached its end, and stopped.
 */
static void disturb_all_elements(const char *backend, const char *async, int count)
{
    g_autoptr(GstElement) pipeline = pipeline_new(
        "videotestsrc ! capsfilter name=size ! glupload ! glcolorconvert ! nnvideo name=video "
        "backend=%s model=%s family=none ! nnfilter name=nn backend=%s %s model=%s family=boxes "
        "mean=0 std=255 ! queue max-size-buffers=2 ! nndecode name=decode ! nntrack ! nnoverlay "
        "name=overlay ! "
        "nnlog location=/dev/null ! fakesink name=sink signal-handoffs=true",
        backend, model_picture(-1), backend, async, model_detector());
    const Setting settings[] = {
        {"video", "model", model_picture(16), 31000}, {"video", "model", model_picture(-1), 37000},
        {"video", "tile-margin", "1", 2900},          {"nn", "resize-mode", "letterbox", 1700},
        {"decode", "threshold", "0.3", 1300},         {"overlay", "mode", "draw", 1100},
        {"overlay", "mode", "blur-objects", 1900},
    };
    g_autoptr(GstElement) size = gst_bin_get_by_name(GST_BIN(pipeline), "size");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    int objects = 0;
    g_signal_connect(sink, "handoff", G_CALLBACK(count_object), &objects);

    g_autoptr(GPtrArray) setters = keep_setting(pipeline, settings, G_N_ELEMENTS(settings));
    for (int i = 0; i < 3 * count; i++) {
        set_width(size, 16 + 4 * (i % 2));
        if (i % 3 == 0)
            gst_element_set_state(pipeline, GST_STATE_PLAYING);
        else if (i % 3 == 1)
            fail_unless(gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
        for (g_atomic_int_set(&objects, 0); g_atomic_int_get(&objects) < 2; g_usleep(500))
            assert_equals_string(pop_text(bus, GST_MESSAGE_ERROR), NULL);
        if (i % 3 == 2)
            gst_element_set_state(pipeline, GST_STATE_NULL);
    }
}

GST_START_TEST(all_elements_together)
{
    assert_leaves_nothing(disturb_all_elements, __i__, cycles() / 10);
}
GST_END_TEST

void add_stress_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, restarts_over_good_and_bad_models, 0, 4);
    tcase_add_loop_test(tcase, stops_during_compilation, 0, 4);
    tcase_add_loop_test(tcase, properties_caps_and_flushes, 0, 4);
    tcase_add_loop_test(tcase, seeks_caps_and_a_leaky_branch, 0, 4);
    tcase_add_loop_test(tcase, all_elements_together, 0, 4);
}
