/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Downloads come from a server of the test's own, on loopback. */
#include "runtime/location.h"

#include <glib/gstdio.h>
#include <gst/gst.h>

typedef struct Server {
    GSocketListener *listener;
    const char *response;
    GCancellable *cancel_after; /* if set, the connection then stays open until the client leaves */
} Server;

static void *serve_once(void *data)
{
    Server *server = data;
    g_autoptr(GSocketConnection) connection =
        g_socket_listener_accept(server->listener, NULL, NULL, NULL);
    GInputStream *in = g_io_stream_get_input_stream(G_IO_STREAM(connection));
    g_autoptr(GString) request = g_string_new(NULL);
    char c;
    while (!g_str_has_suffix(request->str, "\r\n\r\n") &&
           g_input_stream_read(in, &c, 1, NULL, NULL) > 0)
        g_string_append_c(request, c);

    g_output_stream_write_all(g_io_stream_get_output_stream(G_IO_STREAM(connection)),
                              server->response, strlen(server->response), NULL, NULL, NULL);
    g_socket_listener_close(server->listener);
    if (server->cancel_after) {
        g_cancellable_cancel(server->cancel_after);
        g_input_stream_read(in, &c, 1, NULL, NULL);
    }
    return NULL;
}

static GBytes *fetch(const char *response, GCancellable *cancellable, GError **error)
{
    g_autoptr(GSocketListener) listener = g_socket_listener_new();
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GSocketAddress) address = NULL;
    g_assert_true(g_socket_listener_add_address(listener, any_port, G_SOCKET_TYPE_STREAM,
                                                G_SOCKET_PROTOCOL_TCP, NULL, &address, NULL));
    g_autofree char *uri =
        g_strdup_printf("http://127.0.0.1:%u/m.onnx",
                        g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(address)));

    Server server = {listener, response, cancellable};
    GThread *thread = g_thread_new("server", serve_once, &server);
    GBytes *bytes = nn_location_read(uri, cancellable, error);
    g_thread_join(thread);
    return bytes;
}

#define TEN_BYTES "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n"

static void test_download(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = fetch(TEN_BYTES "0123456789", NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), "0123456789", 10);
}

static void test_failed_downloads(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(fetch("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", NULL, &error));
    g_assert_nonnull(strstr(error->message, "Not Found"));
    g_clear_error(&error);

    g_assert_null(fetch(TEN_BYTES "01234", NULL, &error));
    g_assert_nonnull(strstr(error->message, "download failed"));
    g_clear_error(&error);

    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    g_assert_null(fetch(TEN_BYTES "01234", cancellable, &error));
    g_assert_error(error, NN_ERROR, NN_ERROR_CANCELLED);
}

static void test_limit(void)
{
    g_autoptr(GError) error = NULL;
    g_setenv("GST_NN_MAX_FILE_BYTES", "9", true);
    g_assert_null(fetch(TEN_BYTES "0123456789", NULL, &error));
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

int main(int argc, char **argv)
{
    g_unsetenv("http_proxy");
    g_setenv("GIO_USE_PROXY_RESOLVER", "dummy", true);
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    g_test_add_func("/location/download", test_download);
    g_test_add_func("/location/failed-downloads", test_failed_downloads);
    g_test_add_func("/location/limit", test_limit);
    g_test_add_func("/location/files", test_files);
    return g_test_run();
}
