/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties that the other files do not cover. */
#include <json-glib/json-glib.h>

#include "runtime/npy.h"
#include "support/rig.h"

static Rig *small_rig(const char *backend, const char *model, const char *properties)
{
    Rig *rig = rig_new("nnfilter name=nn backend=%s model=%s %s", backend, model, properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    return rig;
}

static void assert_channels(Rig *rig, double a, double b, double c)
{
    guint32 pixels[16 * 16];
    for (size_t i = 0; i < G_N_ELEMENTS(pixels); i++)
        pixels[i] = GUINT32_TO_BE(200u << 24 | 100 << 16 | 50 << 8);
    g_autoptr(GstBuffer) out = rig_process(rig, gst_buffer_new_memdup(pixels, sizeof pixels));
    GstNnTensor *input = gst_nn_tensor_meta_find_tensor(first_meta(out), "image");
    assert_near(tensor_value(input, 0), a, 1e-4);
    assert_near(tensor_value(input, 64), b, 1e-4);
    assert_near(tensor_value(input, 128), c, 1e-4);
}

GST_START_TEST(normalisation_and_colour_order)
{
    g_autoptr(Rig) rig = small_rig(BACKEND, model_plain(8, 8), "attach-input=true family=none");
    assert_channels(rig, 200 / 255.0, 100 / 255.0, 50 / 255.0);
    g_object_set(rig->filter, "mean", "127.5", "std", "127.5", NULL);
    assert_channels(rig, 200 / 127.5 - 1, 100 / 127.5 - 1, 50 / 127.5 - 1);
    g_object_set(rig->filter, "mean", "10,20,30", "std", "2,4,5", NULL);
    assert_channels(rig, 95, 20, 4);
    gst_util_set_object_arg(G_OBJECT(rig->filter), "color-order", "bgr");
    assert_channels(rig, 20, 20, 34);

    g_object_set(rig->filter, "std", "0", NULL);
    assert_channels(rig, 20, 20, 34);
    g_autofree char *warning = pop_text(rig->bus, GST_MESSAGE_WARNING);
    assert_contains(warning, "std");
}
GST_END_TEST

GST_START_TEST(property_beats_sidecar)
{
    g_autofree char *bytes = NULL;
    gsize size;
    fail_unless(g_file_get_contents(model_plain(8, 8), &bytes, &size, NULL));
    scratch_file("described.onnx.modelinfo",
                 "[modelinfo]\nversion=1.0\nfamily=none\nmean=50\nstd=50\n", -1);
    g_autoptr(Rig) rig = small_rig(BACKEND, scratch_file("described.onnx", bytes, (gssize) size),
                                   "attach-input=true");
    assert_channels(rig, 3, 1, 0);
    g_object_set(rig->filter, "std", "25", NULL);
    assert_channels(rig, 6, 2, 0);
}
GST_END_TEST

GST_START_TEST(a_guess_is_warned_of_once)
{
    g_autoptr(Rig) rig = small_rig(BACKEND, model_plain(8, 8), "");
    for (int i = 0; i < 3; i++)
        gst_buffer_unref(rig_process_flat(rig, 0));
    g_autofree char *warning = pop_text(rig->bus, GST_MESSAGE_WARNING);
    assert_contains(warning, "mean");
}
GST_END_TEST

static void assert_tensor_names(const char *backend, const char *model, const char *properties,
                                const char *expected)
{
    g_autoptr(Rig) rig = small_rig(backend, model, properties);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 0);
    const GstNnTensorMeta *meta = first_meta(out);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < gst_nn_tensor_meta_get_n_tensors(meta); i++)
        g_string_append_printf(names, "%s ",
                               gst_nn_tensor_get_name(gst_nn_tensor_meta_get_tensor(meta, i)));
    assert_equals_string(names->str, expected);
}

GST_START_TEST(outputs_choose_and_order)
{
    const char *plain = model_plain(8, 8);
    assert_tensor_names(BACKEND, plain, "family=none", "mean peak ");
    assert_tensor_names(BACKEND, plain, "family=none outputs=peak,mean", "peak mean ");
    assert_tensor_names(BACKEND, plain, "family=none outputs=peak attach-input=true",
                        "peak image ");
    assert_tensor_names(BACKEND, model_unsupported(false), "family=none outputs=mean", "mean ");
}
GST_END_TEST

static void assert_out(const char *backend, const char *inputs, double first, double last)
{
    g_autofree char *properties = g_strdup_printf("inputs=\"%s\" " RAW_PIXELS, inputs);
    g_autoptr(Rig) rig = small_rig(backend, model_with_inputs(), properties);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 100);
    GstNnTensor *tensor = gst_nn_tensor_meta_get_tensor(first_meta(out), 0);
    assert_near(tensor_value(tensor, 0), first, 1e-3);
    assert_near(tensor_value(tensor, 2), last, 1e-3);
}

GST_START_TEST(inputs_as_numbers_and_files)
{
    assert_out(BACKEND, "gain=0.5,bias=1,2,3", 51, 53);
    assert_out(BACKEND, "bias=-7; gain=2", 193, 193);

    g_autoptr(NnTensor) gain = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(1), NULL);
    nn_store_real(NN_FLOAT32, gain->data, 0, 0.25);
    const char *path = scratch_file("gain.npy", NULL, 0);
    fail_unless(nn_npy_write(path, gain, NULL));
    g_autofree char *inputs = g_strdup_printf("gain=%s,bias=0", path);
    assert_out(BACKEND, inputs, 25, 25);
}
GST_END_TEST

static void assert_mean_of_flat(Rig *rig, double tolerance)
{
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 77);
    assert_near(result_of(first_meta(out), "mean"), 77, tolerance);
}

GST_START_TEST(model_from_uri_and_from_bytes)
{
    g_autofree char *uri = g_filename_to_uri(model_plain(8, 8), NULL, NULL);
    g_autoptr(Rig) rig = small_rig(BACKEND, uri, RAW_PIXELS);
    assert_mean_of_flat(rig, 1e-3);

    g_autoptr(GMappedFile) file = g_mapped_file_new(model_plain(4, 4), FALSE, NULL);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_object_set(rig->filter, "model-bytes", bytes, NULL);
    g_autoptr(GstBuffer) out = rig_await_model(rig, "model-bytes", 77);
    assert_equals_int(first_meta(out)->mapping.input_width, 4);

    g_autofree char *location = NULL;
    g_object_get(rig->filter, "model", &location, NULL);
    fail_if(location);
}
GST_END_TEST

GST_START_TEST(precision_threads_and_tuning_keep_the_answer)
{
    g_autoptr(Rig) half = small_rig(BACKEND, model_plain(8, 8), "precision=fp16 " RAW_PIXELS);
    assert_mean_of_flat(half, 0.1);
    g_autoptr(Rig) tuned = small_rig(BACKEND, model_plain(8, 8), "threads=3 tune=true " RAW_PIXELS);
    assert_mean_of_flat(tuned, 1e-3);
}
GST_END_TEST

GST_START_TEST(stats_and_the_ready_message_name_the_device)
{
    g_autoptr(Rig) rig = small_rig(BACKEND, model_plain(8, 8), "inference-interval=2 " RAW_PIXELS);
    for (int i = 0; i < 5; i++)
        assert_mean_of_flat(rig, 1e-3);
    assert_equals_uint64(stats_count(rig->filter, "frames-seen"), 5);
    assert_equals_uint64(stats_count(rig->filter, "frames-inferred"), 3);
    assert_equals_uint64(stats_count(rig->filter, "frames-skipped"), 2);

    g_autoptr(GstStructure) stats = NULL;
    double p50, p99;
    g_object_get(rig->filter, "stats", &stats, NULL);
    fail_unless(gst_structure_get(stats, "p50-ms", G_TYPE_DOUBLE, &p50, "p99-ms", G_TYPE_DOUBLE,
                                  &p99, NULL));
    fail_unless(0 < p50 && p50 <= p99);
    assert_equals_string(gst_structure_get_string(stats, "backend"), BACKEND);

    g_autoptr(GstMessage) ready = gst_bus_pop_filtered(rig->bus, GST_MESSAGE_ELEMENT);
    fail_unless(gst_message_has_name(ready, "nn-model-ready"));
    const GstStructure *news = gst_message_get_structure(ready);
    assert_equals_string(gst_structure_get_string(news, "model"), model_plain(8, 8));
    assert_equals_string(gst_structure_get_string(news, "renderer"),
                         gst_structure_get_string(stats, "renderer"));
}
GST_END_TEST

GST_START_TEST(profile_file_is_a_trace)
{
    const char *path = scratch_file(BACKEND, NULL, 0);
    g_autoptr(GstElement) pipeline = pipeline_new(
        "videotestsrc num-buffers=3 ! nnfilter backend=%s model=%s profile-file=%s ! fakesink",
        BACKEND, model_plain(8, 8), path);
    assert_equals_string(pipeline_run(pipeline), NULL);

    g_autoptr(JsonParser) parser = json_parser_new();
    fail_unless(json_parser_load_from_file(parser, path, NULL));
    JsonObject *trace = json_node_get_object(json_parser_get_root(parser));
    fail_unless(json_array_get_length(json_object_get_array_member(trace, "traceEvents")) >= 3);
}
GST_END_TEST

void add_property_tests(TCase *tcase)
{
    add_test_on_backends(tcase, normalisation_and_colour_order);
    add_test_on_backends(tcase, property_beats_sidecar);
    add_test_on_backends(tcase, a_guess_is_warned_of_once);
    add_test_on_backends(tcase, outputs_choose_and_order);
    add_test_on_backends(tcase, inputs_as_numbers_and_files);
    add_test_on_backends(tcase, model_from_uri_and_from_bytes);
    add_test_on_backends(tcase, precision_threads_and_tuning_keep_the_answer);
    add_test_on_backends(tcase, stats_and_the_ready_message_name_the_device);
    add_test_on_backends(tcase, profile_file_is_a_trace);
}
