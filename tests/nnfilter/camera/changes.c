/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Settings change whole or not at all, and only setting the model reads its files. */
#include <glib/gstdio.h>

#include "common/http-server.h"
#include "runtime/npy.h"
#include "support/rig.h"

#define LEVEL 100
#define MISSING scratch_file("missing.onnx", NULL, 0)

static double next_result(Rig *rig, const char *output)
{
    g_autoptr(GstBuffer) out = rig_process_flat(rig, LEVEL);
    return result_of(first_meta(out), output);
}

static Rig *running(const char *model, const char *properties)
{
    Rig *rig = rig_new("nnfilter name=nn backend=cpu model=%s %s", model, properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    gst_buffer_unref(rig_process_flat(rig, LEVEL));
    gst_bus_set_flushing(rig->bus, TRUE);
    gst_bus_set_flushing(rig->bus, FALSE);
    return rig;
}

/* Plays until a change has compiled, or gives the warning that refused one. */
static char *await_outcome(Rig *rig)
{
    for (;; g_usleep(1000)) {
        gst_buffer_unref(rig_process_flat(rig, LEVEL));
        g_autoptr(GstMessage) message =
            gst_bus_pop_filtered(rig->bus, GST_MESSAGE_ELEMENT | GST_MESSAGE_WARNING);
        if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ELEMENT)
            return NULL;
        g_autoptr(GError) error = NULL;
        if (message) {
            gst_message_parse_warning(message, &error, NULL);
            return g_strdup(error->message);
        }
    }
}

#define assert_compiles(rig) assert_equals_string(await_outcome(rig), NULL)

static void assert_refused(Rig *rig, const char *cause)
{
    g_autofree char *warning = await_outcome(rig);
    assert_contains(warning, cause);
}

GST_START_TEST(what_came_with_a_bad_model_waits_for_a_good_one)
{
    g_autoptr(Rig) rig = running(model_plain(8, 8), RAW_PIXELS);
    g_object_set(rig->filter, "model", MISSING, "mean", "40", "outputs", "mean", NULL);
    assert_refused(rig, "missing.onnx");

    g_object_set(rig->filter, "pad-color", 0x102030, NULL);
    assert_near(next_result(rig, "mean"), LEVEL, 1e-3);
    g_object_set(rig->filter, "std", "2", NULL);
    assert_near(next_result(rig, "mean"), 50, 1e-3);
    g_object_set(rig->filter, "threads", 1, NULL);
    assert_compiles(rig);
    assert_near(next_result(rig, "peak"), 50, 1e-3);

    g_object_set(rig->filter, "model", model_plain(4, 4), NULL);
    assert_compiles(rig);
    assert_near(next_result(rig, "mean"), 30, 1e-3);
}
GST_END_TEST

GST_START_TEST(a_bad_value_takes_its_call_with_it_and_blocks_no_other)
{
    static const char *const bad[] = {"mean", "outputs", "family", "state", "inputs"};
    g_autoptr(Rig) rig = running(model_plain(8, 8), RAW_PIXELS);
    g_object_set(rig->filter, bad[__i__], "nonsense", "std", "2", NULL);
    assert_refused(rig, "nonsense");
    g_object_set(rig->filter, "threads", 1, NULL);
    assert_compiles(rig);
    assert_near(next_result(rig, "mean"), LEVEL, 1e-3);
    g_object_set(rig->filter, "std", "4", NULL);
    assert_near(next_result(rig, "mean"), 25, 1e-3);
}
GST_END_TEST

GST_START_TEST(calls_between_two_frames_fail_alone)
{
    const char *const bad[][2] = {
        {"model", MISSING}, {"model", model_unsupported(false)}, {"outputs", "x"}, {"mean", "x"}};
    g_autoptr(Rig) rig = running(model_plain(8, 8), RAW_PIXELS);
    g_object_set(rig->filter, "mean", "20", NULL);
    g_object_set(rig->filter, "mean", "60", "pad-color", 0, bad[__i__][0], bad[__i__][1], NULL);
    g_object_set(rig->filter, "std", "2", NULL);
    assert_refused(rig, "goes on");
    assert_near(next_result(rig, "mean"), 40, 1e-3);
}
GST_END_TEST

/* As in a language where each property is an assignment. */
GST_START_TEST(calls_between_two_frames_succeed_together)
{
    g_autoptr(Rig) rig = running(model_plain(8, 8), "outputs=peak " RAW_PIXELS);
    g_object_set(rig->filter, "model", model_with_inputs(), NULL);
    g_object_set(rig->filter, "inputs", "gain=2,bias=1", NULL);
    g_object_set(rig->filter, "outputs", "out", NULL);
    assert_compiles(rig);
    assert_near(next_result(rig, "out"), 201, 1e-3);
}
GST_END_TEST

GST_START_TEST(an_overtaken_swap_leaves_nothing_behind)
{
    g_autoptr(HttpServer) stalling = http_server_new("", -1, TRUE);
    g_autoptr(Rig) rig = running(model_plain(8, 8), RAW_PIXELS);
    g_object_set(rig->filter, "model", http_server_uri(stalling), "mean", "40", NULL);
    assert_near(next_result(rig, "mean"), LEVEL, 1e-3);
    http_server_await_response(stalling);

    g_object_set(rig->filter, "std", "2", NULL);
    g_object_set(rig->filter, "model", MISSING, NULL);
    assert_refused(rig, "missing.onnx");
    assert_near(next_result(rig, "mean"), 50, 1e-3);
}
GST_END_TEST

static void save_gain(const char *name, double value)
{
    g_autoptr(NnTensor) gain = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(1), NULL);
    nn_store_real(NN_FLOAT32, gain->data, 0, value);
    fail_unless(nn_npy_write(scratch_file(name, NULL, 0), gain, NULL));
}

/* Its result is (LEVEL - mean) * gain. */
static const char *save_files(int mean, double gain)
{
    g_autoptr(GMappedFile) model = g_mapped_file_new(model_with_inputs(), FALSE, NULL);
    g_autofree char *sidecar = g_strdup_printf(
        "[modelinfo]\nfamily=none\nmean=%d\nstd=1\nlabels-file=own.txt\ninputs=gain=%s,bias=0",
        mean, scratch_file("own.npy", NULL, 0));
    scratch_file("own.modelinfo", sidecar, -1);
    scratch_file("own.txt", "cat\n", -1);
    save_gain("own.npy", gain);
    return scratch_file("own.onnx", g_mapped_file_get_contents(model),
                        (gssize) g_mapped_file_get_length(model));
}

static void assert_changes_keep(Rig *rig, double result)
{
    const char *const compiling[][2] = {{"backend", tested_gpu()}, {"backend", "cpu"},
                                        {"outputs", "out"},        {"precision", "fp32"},
                                        {"threads", "1"},          {"input-width", "8"}};
    g_object_set(rig->filter, "pad-color", 0x102030, NULL);
    assert_near(next_result(rig, "out"), result, 1e-3);
    for (size_t i = 0; i < G_N_ELEMENTS(compiling); i++) {
        gst_util_set_object_arg(G_OBJECT(rig->filter), compiling[i][0], compiling[i][1]);
        assert_compiles(rig);
        assert_near(next_result(rig, "out"), result, 1e-3);
    }
}

GST_START_TEST(only_setting_the_model_reads_its_files)
{
    const char *model = save_files(10, 2);
    g_autoptr(Rig) rig = running(model, "");
    save_files(50, 3);
    assert_changes_keep(rig, 180);

    g_object_set(rig->filter, "model", model, NULL);
    assert_compiles(rig);
    const char *const names[] = {"own.onnx", "own.modelinfo", "own.txt", "own.npy"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        fail_if(g_unlink(scratch_file(names[i], NULL, 0)));
    assert_changes_keep(rig, 150);
}
GST_END_TEST

GST_START_TEST(a_sidecar_that_comes_later_is_not_read)
{
    const char *model = save_files(10, 2);
    fail_if(g_unlink(scratch_file("own.modelinfo", NULL, 0)));
    g_autoptr(Rig) rig = running(model, "family=none std=1 inputs=\"gain=1,bias=0\"");
    save_files(10, 2);
    assert_changes_keep(rig, LEVEL);
}
GST_END_TEST

GST_START_TEST(setting_inputs_reads_only_what_it_names)
{
    g_autoptr(Rig) rig = running(save_files(10, 2), "");
    g_autofree char *inputs = g_strconcat("bias=1,gain=", scratch_file("own.npy", NULL, 0), NULL);
    save_files(50, 3);
    g_object_set(rig->filter, "inputs", inputs, NULL);
    assert_compiles(rig);
    assert_near(next_result(rig, "out"), 271, 1e-3);
}
GST_END_TEST

void add_change_tests(TCase *tcase)
{
    tcase_add_test(tcase, what_came_with_a_bad_model_waits_for_a_good_one);
    tcase_add_loop_test(tcase, a_bad_value_takes_its_call_with_it_and_blocks_no_other, 0, 5);
    tcase_add_loop_test(tcase, calls_between_two_frames_fail_alone, 0, 4);
    tcase_add_test(tcase, calls_between_two_frames_succeed_together);
    tcase_add_test(tcase, an_overtaken_swap_leaves_nothing_behind);
    tcase_add_test(tcase, only_setting_the_model_reads_its_files);
    tcase_add_test(tcase, a_sidecar_that_comes_later_is_not_read);
    tcase_add_test(tcase, setting_inputs_reads_only_what_it_names);
}
