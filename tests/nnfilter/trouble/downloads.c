/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models from a web server of the test's own. */
#include <fcntl.h>
#include <unistd.h>

#include "common/http-server.h"
#include "support/rig.h"

static HttpServer *serve_model(const char *path)
{
    g_autofree char *bytes = NULL;
    gsize size;
    fail_unless(g_file_get_contents(path, &bytes, &size, NULL));
    g_autoptr(GString) response = g_string_new(NULL);
    g_string_printf(response, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", size);
    g_string_append_len(response, bytes, (gssize) size);
    return http_server_new(response->str, (gssize) response->len, FALSE);
}

/* Before its answer, or in the middle of it. */
static HttpServer *stall(gboolean late)
{
    return http_server_new(late ? "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n012" : "", -1,
                           TRUE);
}

static GstElement *pipeline_for(const char *element, const char *model)
{
    return pipeline_new("videotestsrc num-buffers=3 ! video/x-raw,width=16,height=16 ! %s name=nn "
                        "backend=cpu family=none model=%s ! fakesink",
                        element, model);
}

GST_START_TEST(the_first_frame_waits_for_the_download)
{
    g_autoptr(HttpServer) server = serve_model(model_picture(8));
    g_autoptr(GstElement) pipeline =
        pipeline_for(__i__ ? "nnvideo" : "nnfilter", http_server_uri(server));
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    assert_equals_string(pipeline_run(pipeline), NULL);
    assert_equals_uint64(stats_count(filter, "frames-inferred"), 3);
}
GST_END_TEST

static void assert_works_with_a_file(GstElement *pipeline)
{
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    g_object_set(filter, "model", model_plain(8, 8), NULL);
    assert_equals_string(pipeline_run(pipeline), NULL);
}

GST_START_TEST(a_failed_download_names_its_uri)
{
    g_autoptr(HttpServer) server =
        http_server_new("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", -1, FALSE);
    g_autoptr(GstElement) pipeline = pipeline_for("nnfilter", http_server_uri(server));
    g_autofree char *error = pipeline_run(pipeline);
    assert_contains(error, http_server_uri(server));
    assert_contains(error, "download failed");
    assert_works_with_a_file(pipeline);
}
GST_END_TEST

GST_START_TEST(a_failed_download_ends_the_stream)
{
    g_autoptr(HttpServer) server = http_server_new("HTTP/1.1 500 No\r\n\r\n", -1, FALSE);
    g_autoptr(Rig) rig = rig_new("nnfilter name=nn backend=cpu model=%s", http_server_uri(server));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    assert_equals_int(gst_harness_push(rig->harness, frame), GST_FLOW_ERROR);
    g_autofree char *error = pop_text(rig->bus, GST_MESSAGE_ERROR);
    assert_contains(error, "500");
}
GST_END_TEST

GST_START_TEST(stops_while_the_server_stalls)
{
    g_autoptr(HttpServer) server = stall(__i__);
    g_autoptr(GstElement) pipeline = pipeline_for("nnfilter", http_server_uri(server));
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    assert_equals_int(gst_element_set_state(pipeline, GST_STATE_PLAYING), GST_STATE_CHANGE_ASYNC);
    http_server_await_response(server);
    gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0);
    assert_equals_int(gst_element_set_state(pipeline, GST_STATE_READY), GST_STATE_CHANGE_SUCCESS);
    assert_equals_string(pop_text(bus, GST_MESSAGE_ERROR), NULL);
    assert_works_with_a_file(pipeline);
}
GST_END_TEST

GST_START_TEST(another_model_ends_a_stalled_first_download)
{
    g_autoptr(HttpServer) server = stall(__i__);
    g_autoptr(GstElement) pipeline = pipeline_for("nnfilter", http_server_uri(server));
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    http_server_await_response(server);
    assert_works_with_a_file(pipeline);
}
GST_END_TEST

GST_START_TEST(the_old_model_follows_a_new_size_during_a_stalled_swap)
{
    g_autoptr(HttpServer) server = stall(TRUE);
    const char *model = model_plain(-1, -1);
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu async=%d model=%s " RAW_PIXELS, __i__, model);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    gst_buffer_unref(rig_await_model(rig, model, 0));
    g_object_set(rig->filter, "model", http_server_uri(server), NULL);
    gst_buffer_unref(rig_process_flat(rig, 0));
    http_server_await_response(server);

    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 24, 16);
    g_autoptr(GstBuffer) out = rig_await_model(rig, model, 9);
    assert_near(result_of(first_meta(out), "mean"), 9, 1e-3);
}
GST_END_TEST

GST_START_TEST(a_stalled_swap_ends_with_the_next_or_the_element)
{
    g_autoptr(HttpServer) first = stall(__i__), second = stall(__i__);
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu model=%s " RAW_PIXELS, model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    gst_buffer_unref(rig_process_flat(rig, 0));

    g_object_set(rig->filter, "model", http_server_uri(first), NULL);
    gst_buffer_unref(rig_process_flat(rig, 0));
    http_server_await_response(first);
    g_object_set(rig->filter, "model", model_plain(4, 4), NULL);
    gst_buffer_unref(rig_await_model(rig, model_plain(4, 4), 0));

    g_object_set(rig->filter, "model", http_server_uri(second), NULL);
    gst_buffer_unref(rig_process_flat(rig, 0));
    http_server_await_response(second);
}
GST_END_TEST

#define SECRETS "Annabel:Hunter2@"
#define TOKEN "?token=Sesame"

static void guard_model(const char *request, GOutputStream *response, void *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (g_str_has_prefix(request, "GET /old" TOKEN))
        http_respond(response, 307, "Location: /m.onnx" TOKEN "\r\n", "", 0);
    else if (!http_is_signed(request, "Annabel:Hunter2"))
        http_respond(response, 401, HTTP_CHALLENGE, "", 0);
    else if (!g_str_has_prefix(request, "GET /m.onnx" TOKEN " "))
        http_respond(response, 404, "", "", 0);
    else
        http_respond(response, 200, "", g_mapped_file_get_contents(file),
                     g_mapped_file_get_length(file));
}

static void assert_no_secret(const char *text)
{
    /* The last is the start of the Authorization header's value. */
    const char *const secrets[] = {"Annabel", "Hunter2", "Sesame", "Fragrant", "QW5uYWJlbDp"};
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++) {
        const char *found = strstr(text, secrets[i]);
        fail_if(found, "a secret shows: %.100s", found - MIN(found - text, 60));
    }
}

/* Sends all debug logs to a file, and gives the old stderr. Adding a log function would leak. */
static int start_log(void)
{
    const int old = dup(STDERR_FILENO);
    const int file = creat(scratch_file("debug.log", NULL, 0), 0600);
    fail_if(old < 0 || file < 0 || dup2(file, STDERR_FILENO) < 0 || close(file));
    gst_debug_set_threshold_from_string("9", TRUE);
    return old;
}

static char *end_log(int old)
{
    gst_debug_set_threshold_from_string("0", TRUE);
    fail_if(dup2(old, STDERR_FILENO) < 0 || close(old));
    char *log;
    fail_unless(g_file_get_contents(scratch_file("debug.log", NULL, 0), &log, NULL, NULL));
    return log;
}

static GstBusSyncReply log_message(GstBus *bus, GstMessage *message, void *unused)
{
    GST_INFO("%" GST_PTR_FORMAT, gst_message_get_structure(message));
    return GST_BUS_PASS;
}

/* Each URI is the first model, and then one to swap to. All debug logs are on. */
GST_START_TEST(secrets_reach_only_the_server)
{
    static const char *const cases[][3] = {
        {"http://" SECRETS, "/m.onnx" TOKEN "#Fragrant", NULL},
        {"HTTP://" SECRETS, "/old" TOKEN, NULL},
        {"http://" SECRETS, "/other.onnx" TOKEN, "/other.onnx: the download failed: 404"},
        {"http://Annabel:x@Hunter2@", "/m.onnx" TOKEN, "/m.onnx: the download failed: 401"},
        {"http://Annabel:x/Hunter2@", "/m.onnx" TOKEN, "%2F"},
        {"ftp://" SECRETS, "/m.onnx" TOKEN, "/m.onnx: not a path"},
        {"file://" SECRETS, "/m.onnx" TOKEN, "/m.onnx: "},
        {"resource:///", "/m.onnx" TOKEN, "/m.onnx: "},
    };
    const char *const *words = cases[__i__];
    g_autoptr(HttpServer) server =
        http_server_new_answering(guard_model, (void *) model_plain(4, 4));
    g_autofree char *uri = g_strconcat(words[0], http_server_host(server), words[1], NULL);
    g_autoptr(GstElement) pipeline = pipeline_for("nnfilter", "none");
    g_autoptr(GstElement) filter = gst_bin_get_by_name(GST_BIN(pipeline), "nn");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu model=%s " RAW_PIXELS, model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    gst_bus_set_sync_handler(bus, log_message, NULL, NULL);
    gst_bus_set_sync_handler(rig->bus, log_message, NULL, NULL);

    const int old_stderr = start_log();
    g_object_set(filter, "model", uri, NULL);
    g_autofree char *error = pipeline_run(pipeline);
    g_autofree char *warning = NULL;
    g_object_set(rig->filter, "model", uri, NULL);
    for (bool swapped = false; !swapped && !warning; g_usleep(1000)) {
        g_autoptr(GstBuffer) out = rig_process_flat(rig, 0);
        GST_INFO("the meta is of %s", gst_nn_model_info_get_name(first_meta(out)->model));
        swapped = first_meta(out)->mapping.input_width == 4;
        warning = pop_text(rig->bus, GST_MESSAGE_WARNING);
    }

    g_autofree char *log = end_log(old_stderr);
    assert_contains(log, "the meta is of");
    assert_no_secret(log);
    fail_unless(!error == !words[2] && !warning == !words[2], "%s", GST_STR_NULL(error));
    if (words[2]) {
        assert_contains(error, words[2]);
        assert_contains(warning, words[2]);
        assert_no_secret(error);
        assert_no_secret(warning);
    }
}
GST_END_TEST

/* The server answers once. */
GST_START_TEST(other_properties_do_not_download_again)
{
    g_autoptr(HttpServer) server = serve_model(model_plain(8, 8));
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn backend=cpu model=%s " RAW_PIXELS, model_plain(4, 4));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    g_object_set(rig->filter, "model", http_server_uri(server), NULL);
    gst_buffer_unref(rig_process_flat(rig, 0));
    http_server_await_response(server);

    g_object_set(rig->filter, "outputs", "peak", NULL);
    for (bool changed = false; !changed; g_usleep(1000)) {
        g_autoptr(GstBuffer) out = rig_process_flat(rig, 0);
        assert_equals_string(pop_text(rig->bus, GST_MESSAGE_WARNING), NULL);
        changed = !gst_nn_tensor_meta_find_tensor(first_meta(out), "mean");
        fail_unless(!changed || first_meta(out)->mapping.input_width == 8);
    }
}
GST_END_TEST

void add_download_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, the_first_frame_waits_for_the_download, 0, 2);
    tcase_add_test(tcase, a_failed_download_names_its_uri);
    tcase_add_test(tcase, a_failed_download_ends_the_stream);
    tcase_add_loop_test(tcase, stops_while_the_server_stalls, 0, 2);
    tcase_add_loop_test(tcase, another_model_ends_a_stalled_first_download, 0, 2);
    tcase_add_loop_test(tcase, the_old_model_follows_a_new_size_during_a_stalled_swap, 0, 2);
    tcase_add_loop_test(tcase, a_stalled_swap_ends_with_the_next_or_the_element, 0, 2);
    tcase_add_test(tcase, other_properties_do_not_download_again);
    tcase_add_loop_test(tcase, secrets_reach_only_the_server, 0, 8);
}
