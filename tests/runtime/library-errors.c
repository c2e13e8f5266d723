/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What nnengine's callers get when a model cannot be fetched: its released codes, and no secret. */
#include <gst/gst.h>
#include <nnengine/nnengine.h>

#include "common/http-server.h"

static void assert_fails(const char *location, GQuark domain, int code, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(nne_model_load(location, NULL, &error));
    g_assert_error(error, domain, code);
    g_assert_true(g_str_has_prefix(error->message, name));
    g_assert_null(strstr(error->message, "secret"));
}

static void test_files(void)
{
    assert_fails("/no/such.onnx", NNE_ERROR, NNE_ERROR_INVALID, "/no/such.onnx: ");
    assert_fails("resource:///no/such.onnx?token=secret", G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
                 "resource:///no/such.onnx: ");
    assert_fails("ftp://ann:secret@127.0.0.1/m.onnx", NNE_ERROR, NNE_ERROR_UNSUPPORTED,
                 "ftp://127.0.0.1/m.onnx: ");
}

static void test_download(void)
{
    g_autoptr(HttpServer) server =
        http_server_new("HTTP/1.1 404 No secret\r\nContent-Length: 0\r\n\r\n", -1, FALSE);
    g_autofree char *uri =
        g_strdup_printf("http://ann:secret@%s/m.onnx?token=secret", http_server_host(server));
    assert_fails(uri, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, http_server_uri(server));
}

int main(int argc, char **argv)
{
    http_server_bypass_proxies();
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/library-errors/files", test_files);
    g_test_add_func("/library-errors/download", test_download);
    return g_test_run();
}
