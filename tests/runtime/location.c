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

static void test_statuses(void)
{
    static const int codes[][2] = {
        {404, GST_RESOURCE_ERROR_NOT_FOUND},      {410, GST_RESOURCE_ERROR_NOT_FOUND},
        {401, GST_RESOURCE_ERROR_NOT_AUTHORIZED}, {403, GST_RESOURCE_ERROR_NOT_AUTHORIZED},
        {500, GST_RESOURCE_ERROR_OPEN_READ},      {302, GST_RESOURCE_ERROR_OPEN_READ},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        /* The rest of the page never comes, unless libsoup needs it to try again. */
        g_autofree char *response =
            g_strdup_printf("HTTP/1.1 %d No\r\nContent-Length: %d\r\n\r\nsorry", codes[i][0],
                            codes[i][0] == 401 ? 5 : 9);
        g_autoptr(HttpServer) server = http_server_new(response, -1, TRUE);
        g_autoptr(GError) error = NULL;
        g_assert_null(nn_location_read(http_server_uri(server), NULL, &error));
        g_assert_error(error, GST_RESOURCE_ERROR, codes[i][1]);
    }
}

typedef struct Guard {
    const char *credentials;
    const char *moved_to; /* for "/old" */
} Guard;

static void guard(const char *request, GOutputStream *response, void *data)
{
    const Guard *self = data;
    g_autofree char *location = g_strconcat("Location: ", self->moved_to, "\r\n", NULL);
    if (g_str_has_prefix(request, "GET /old"))
        http_respond(response, 302, location, "", 0);
    else if (!g_str_has_prefix(request, "GET /m.onnx?token=a%2Fb+c@d HTTP/"))
        http_respond(response, 404, "", "", 0);
    else if (!http_is_signed(request, self->credentials))
        http_respond(response, 401, HTTP_CHALLENGE, "", 0);
    else
        http_respond(response, 200, "", "model", 5);
}

#define GUARDED "/m.onnx?token=a%2Fb+c@d"

static bool gets_through(const char *start, HttpServer *server, const char *path, GError **error)
{
    g_autofree char *uri = g_strconcat(start, http_server_host(server), path, NULL);
    g_autoptr(GBytes) bytes = nn_location_read(uri, NULL, error);
    return bytes && g_bytes_get_size(bytes) == 5;
}

static void test_credentials(void)
{
    static const char *const cases[][2] = {
        {"http://ann:secret@", "ann:secret"},
        {"HTTP://ann:secret@", "ann:secret"},
        {"http://ann:p@ss:word@", "ann:p@ss:word"},
        {"http://a%40b:1%2F2%3F3%234%255@", "a@b:1/2?3#4%5"},
        {"http://key@", "key:"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(HttpServer) server = http_server_new_answering(guard, &(Guard){cases[i][1]});
        g_autoptr(GError) error = NULL;
        g_assert_true(gets_through(cases[i][0], server, GUARDED "#part", NULL));
        g_assert_false(gets_through("http://ann:wrong@", server, GUARDED, &error));
        g_assert_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED);
    }
}

static void test_redirects(void)
{
    Guard rules = {"ann:secret"};
    g_autoptr(HttpServer) server = http_server_new_answering(guard, &rules);
    g_autoptr(HttpServer) stranger = http_server_new_answering(guard, &rules);
    g_autofree char *here = g_strconcat("http://", http_server_host(server), GUARDED, NULL);
    g_autofree char *away = g_strconcat("http://", http_server_host(stranger), GUARDED, NULL);
    const char *const cases[][2] = {
        {GUARDED, NULL},
        {here, NULL},
        {away, "401"}, /* the password stays behind */
        {"/old?token=secret", "redirects"},
        {"file:///m.onnx?token=secret", "redirects"},
        {"http://[secret", "redirects"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_atomic_pointer_set(&rules.moved_to, cases[i][0]);
        const char *cause = cases[i][1];
        g_assert_cmpint(gets_through("http://ann:secret@", server, "/old", &error), ==, !cause);
        g_assert_true(!cause ||
                      (strstr(error->message, cause) && !strstr(error->message, "secret")));
    }
}

static void drip(const char *request, GOutputStream *response, void *start)
{
    g_output_stream_printf(response, NULL, NULL, NULL, "%s", (const char *) start);
    while (g_output_stream_write(response, "a", 1, NULL, NULL) > 0)
        g_usleep(G_USEC_PER_SEC / 20);
}

static void test_deadline(void)
{
    char *const starts[] = {"HTTP/1.1 200 OK\r\nEndless: ", "HTTP/1.1 200 OK\r\n\r\n"};
    g_setenv("GST_NN_MAX_DOWNLOAD_SECONDS", "1", true);
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(HttpServer) server = http_server_new_answering(drip, starts[i]);
        g_autoptr(GError) error = NULL;
        g_assert_null(nn_location_read(http_server_uri(server), NULL, &error));
        g_assert_error(error, NN_ERROR, NN_ERROR_LIMIT);
        g_assert_nonnull(strstr(error->message, "GST_NN_MAX_DOWNLOAD_SECONDS"));
    }
    g_unsetenv("GST_NN_MAX_DOWNLOAD_SECONDS");
}

static void test_names(void)
{
    static const char *const cases[][2] = {
        {"dir/a@b?c#d:3.onnx", "dir/a@b?c#d:3.onnx"},
        {"file:///a%20b/c@d.onnx", "file:///a%20b/c@d.onnx"},
        {"resource:/a/m.onnx?token=t", "resource:/a/m.onnx"},
        {"https://host/pkg@1.0/m.onnx", "https://host/pkg@1.0/m.onnx"},
        {"HTTP://u:p@host:80/m.onnx?token=t#f", "HTTP://host:80/m.onnx"},
        {"http://u:p@ss@[::1]/m.onnx#f", "http://[::1]/m.onnx"},
        {"http://host?mail=a@b&token=t", "http://host"},
        {"ftp://u:p@host/m.onnx", "ftp://host/m.onnx"},
        {"http://u:pa/ss@host/m.onnx", "http://..."},
        {"http://u:pa?ss@host/m.onnx", "http://..."},
        {"http:/u:p@host/m.onnx", "http://..."},
        {"http:///u:p@host/m.onnx", "http://..."},
        {" http://u:p@host/m.onnx", " http://..."},
        {"://u:p@host", "://..."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = nn_location_name(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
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
    g_test_add_func("/location/statuses", test_statuses);
    g_test_add_func("/location/credentials", test_credentials);
    g_test_add_func("/location/redirects", test_redirects);
    g_test_add_func("/location/deadline", test_deadline);
    g_test_add_func("/location/names", test_names);
    g_test_add_func("/location/files", test_files);
    g_test_add_func("/location/resources", test_resources);
    return g_test_run();
}
