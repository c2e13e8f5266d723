/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The files that a model brings in: which it may reach, and the errors for those that are absent.
 */
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/http-server.h"
#include "common/onnx-text.h"
#include "runtime/npy.h"
#include "support/rig.h"

#define PATH(name) scratch_file(name, NULL, 0)
#define SCALER                                           \
    "input gain float32 1; input image float32 1,3,8,8;" \
    "ReduceMean image mean keepdims=0; Mul mean,gain out; output out"

static void save_gain(const char *name, double value)
{
    g_autoptr(NnTensor) gain = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(1), NULL);
    nn_store_real(NN_FLOAT32, gain->data, 0, value);
    fail_unless(nn_npy_write(PATH(name), gain, NULL));
}

static void make_folders(void)
{
    if (g_mkdir(PATH("model"), 0700) != 0)
        return;
    fail_if(g_mkdir(PATH("model/sub"), 0700) || g_mkdir(PATH("model-other"), 0700));
    save_gain("model/sub/gain.npy", 2);
    save_gain("model-other/gain.npy", 3);
    fail_if(symlink("sub/gain.npy", PATH("model/near.npy")) ||
            symlink("../model-other/gain.npy", PATH("model/far.npy")) ||
            symlink("../model-other", PATH("model/door")) || mkfifo(PATH("model/pipe.npy"), 0600));
}

static const char *model_naming(const char *file)
{
    make_folders();
    g_autofree char *text = g_strdup_printf("meta nnfilter.inputs \"gain=%s\"; " SCALER, file);
    onnx_text_save(text, PATH("model/m.onnx"));
    return PATH("model/m.onnx");
}

static void assert_gain(const char *model, const char *properties, double gain)
{
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu model=%s %s " RAW_PIXELS, model, properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 8, 8);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 10);
    assert_near(result_of(first_meta(out), "out"), 10 * gain, 1e-3);
}

static GstElement *pipeline_with(const char *model, const char *properties)
{
    return pipeline_new("videotestsrc num-buffers=1 ! nnfilter name=nn backend=cpu family=none "
                        "model=%s %s ! fakesink",
                        model, properties);
}

/* Takes the pipeline. */
static void assert_fails(GstElement *taken, GstResourceError code, const char *cause)
{
    g_autoptr(GstElement) pipeline = taken;
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    fail_unless(GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR, "no error about '%s'", cause);

    g_autoptr(GError) error = NULL;
    gst_message_parse_error(end, &error, NULL);
    assert_contains(error->message, cause);
    fail_unless(g_error_matches(error, GST_RESOURCE_ERROR, code), "code %d: %s", error->code,
                error->message);
}

GST_START_TEST(metadata_reaches_the_models_folder)
{
    assert_gain(model_naming("sub/gain.npy"), "", 2);
    assert_gain(model_naming("near.npy"), "", 2);
}
GST_END_TEST

GST_START_TEST(metadata_reaches_nothing_else)
{
    const char *const refused[][2] = {
        {PATH("model-other/gain.npy"), "outside the model's folder"},
        {PATH("model/sub/gain.npy"), "outside the model's folder"},
        {"../model-other/gain.npy", "outside the model's folder"},
        {"far.npy", "a link that leads outside"},
        {"door/gain.npy", "a link that leads outside"},
        {"pipe.npy", "not a regular file"},
    };
    assert_fails(pipeline_with(model_naming(refused[__i__][0]), ""), GST_RESOURCE_ERROR_FAILED,
                 refused[__i__][1]);
}
GST_END_TEST

GST_START_TEST(a_model_in_memory_reaches_no_file)
{
    g_autoptr(GMappedFile) file =
        g_mapped_file_new(model_naming(PATH("model/sub/gain.npy")), FALSE, NULL);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    GstElement *pipeline = pipeline_with("none", "");
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "nn::model-bytes", bytes, NULL);
    assert_fails(pipeline, GST_RESOURCE_ERROR_FAILED, "no folder");
}
GST_END_TEST

GST_START_TEST(the_user_names_any_file)
{
    const char *model = model_naming("../model-other/gain.npy");
    g_autofree char *inputs = g_strdup_printf("inputs=gain=%s", PATH("model-other/gain.npy"));
    g_autofree char *property = g_strdup_printf("inputs=\"gain=%s\"", PATH("model/far.npy"));
    assert_gain(model, property, 3);

    g_autofree char *sidecar = g_strconcat("[modelinfo]\n", inputs, NULL);
    scratch_file("model/m.modelinfo", sidecar, -1);
    assert_gain(model, "", 3);
    g_unlink(PATH("model/m.modelinfo"));
}
GST_END_TEST

static void assert_not_found(const char *model, const char *properties, const char *name)
{
    assert_fails(pipeline_with(model, properties), GST_RESOURCE_ERROR_NOT_FOUND, name);
}

GST_START_TEST(whatever_is_missing_is_not_found)
{
    g_autofree char *uri = g_filename_to_uri(PATH("absent.onnx"), NULL, NULL);
    g_autofree char *under_a_file = g_strconcat(model_plain(8, 8), "/absent.onnx", NULL);
    assert_not_found(PATH("absent.onnx"), "", "absent.onnx");
    assert_not_found(uri, "", "absent.onnx");
    assert_not_found(under_a_file, "", "absent.onnx");
    assert_not_found("resource:///absent.onnx", "", "absent.onnx");
    assert_not_found(model_naming("absent.npy"), "", "absent.npy");
    assert_not_found(model_naming("near.npy"), "inputs=\"gain=absent.npy\"", "absent.npy");

    onnx_text_save("weight w uint8 2 location=absent.data; output w", PATH("external.onnx"));
    assert_not_found(PATH("external.onnx"), "", "absent.data");

    onnx_text_save(SCALER, PATH("labelled.onnx"));
    scratch_file("labelled.modelinfo", "[modelinfo]\nlabels-file=absent.txt", -1);
    assert_not_found(PATH("labelled.onnx"), "", "absent.txt");
}
GST_END_TEST

GST_START_TEST(a_servers_refusal_keeps_its_meaning)
{
    static const int codes[][2] = {
        {404, GST_RESOURCE_ERROR_NOT_FOUND},
        {410, GST_RESOURCE_ERROR_NOT_FOUND},
        {401, GST_RESOURCE_ERROR_NOT_AUTHORIZED},
        {403, GST_RESOURCE_ERROR_NOT_AUTHORIZED},
    };
    g_autofree char *response =
        g_strdup_printf("HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n", codes[__i__][0]);
    g_autoptr(HttpServer) server = http_server_new(response, -1, FALSE);
    assert_fails(pipeline_with(http_server_uri(server), ""), codes[__i__][1], "download failed");
}
GST_END_TEST

void add_file_tests(TCase *tcase)
{
    tcase_add_test(tcase, metadata_reaches_the_models_folder);
    tcase_add_loop_test(tcase, metadata_reaches_nothing_else, 0, 6);
    tcase_add_test(tcase, a_model_in_memory_reaches_no_file);
    tcase_add_test(tcase, the_user_names_any_file);
    tcase_add_test(tcase, whatever_is_missing_is_not_found);
    tcase_add_loop_test(tcase, a_servers_refusal_keeps_its_meaning, 0, 4);
}
