/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Downloads come from a server of the test's own, on loopback. */
#include "runtime/location.h"

#include <glib/gstdio.h>
#include <gst/gst.h>

#include "common/http-server.h"

static GBytes *fetch(const char *response, GError **error)
{
    g_autoptr(HttpServer) server = http_server_new(response, -1, FALSE);
    return nn_location_read(http_server_uri(server), NULL, error);
}

#define TEN_BYTES "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n"

static void test_download(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = fetch(TEN_BYTES "0123456789", &error);
    g_assert_no_error(error);
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), "0123456789", 10);
}

static void test_failed_downloads(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(fetch("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", &error));
    g_assert_nonnull(strstr(error->message, "Not Found"));
    g_clear_error(&error);

    g_assert_null(fetch(TEN_BYTES "01234", &error));
    g_assert_nonnull(strstr(error->message, "download failed"));
}

static void test_limit(void)
{
    g_autoptr(GError) error = NULL;
    g_setenv("GST_NN_MAX_FILE_BYTES", "9", true);
    g_assert_null(fetch(TEN_BYTES "0123456789", &error));
    g_unsetenv("GST_NN_MAX_FILE_BYTES");
    g_assert_error(error, NN_ERROR, NN_ERROR_LIMIT);
}

static void test_files(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "a b:%.onnx", NULL);
    g_autofree char *uri = g_filename_to_uri(path, NULL, NULL);
    g_assert_true(g_file_set_contents(path, "abc", -1, NULL));
    g_autoptr(GBytes) by_path = nn_location_read(path, NULL, NULL);
    g_autoptr(GBytes) by_uri = nn_location_read(uri, NULL, NULL);
    g_assert_cmpuint(g_bytes_get_size(by_path), ==, 3);
    g_assert_true(g_bytes_equal(by_path, by_uri));
    g_unlink(path);
    g_rmdir(folder);

    g_autofree char *plain = nn_location_path("run:3.onnx");
    g_assert_cmpstr(plain, ==, "run:3.onnx");

    g_autoptr(GError) error = NULL;
    g_assert_null(nn_location_read("resource:///no/such.onnx", NULL, &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
    g_clear_error(&error);
    g_assert_null(nn_location_read("nothing:///m.onnx", NULL, &error));
    g_assert_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED);
}

static void test_resources(void)
{
    const char *const uris[] = {"resource:///test/plain.onnx", "resource:/test/compressed.onnx"};
    for (size_t i = 0; i < G_N_ELEMENTS(uris); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(NnModel) model = nn_location_load_model(uris[i], NULL, &error);
        g_assert_no_error(error);
        int count;
        g_assert_cmpint(nn_model_inputs(model, &count)->shape.rank, ==, 4);
    }
}

int main(int argc, char **argv)
{
    http_server_bypass_proxies();
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    g_test_add_func("/location/download", test_download);
    g_test_add_func("/location/failed-downloads", test_failed_downloads);
    g_test_add_func("/location/limit", test_limit);
    g_test_add_func("/location/files", test_files);
    g_test_add_func("/location/resources", test_resources);
    return g_test_run();
}
