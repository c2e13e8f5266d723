/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models from a web server of the test's own. */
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

void add_download_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, the_first_frame_waits_for_the_download, 0, 2);
    tcase_add_test(tcase, a_failed_download_names_its_uri);
    tcase_add_loop_test(tcase, stops_while_the_server_stalls, 0, 2);
    tcase_add_loop_test(tcase, a_stalled_swap_ends_with_the_next_or_the_element, 0, 2);
}
