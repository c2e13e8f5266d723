/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "http-server.h"

struct HttpServer {
    GSocketListener *listener;
    char *uri;
    GString *response;
    gboolean stalls;
    GAsyncQueue *responded;
    GThread *thread;
};

static void *serve_once(void *data)
{
    HttpServer *server = data;
    g_autoptr(GSocketConnection) connection =
        g_socket_listener_accept(server->listener, NULL, NULL, NULL);
    g_socket_listener_close(server->listener);

    GInputStream *in = g_io_stream_get_input_stream(G_IO_STREAM(connection));
    g_autoptr(GString) request = g_string_new(NULL);
    char c;
    while (!g_str_has_suffix(request->str, "\r\n\r\n") &&
           g_input_stream_read(in, &c, 1, NULL, NULL) > 0)
        g_string_append_c(request, c);

    g_output_stream_write_all(g_io_stream_get_output_stream(G_IO_STREAM(connection)),
                              server->response->str, server->response->len, NULL, NULL, NULL);
    g_async_queue_push(server->responded, server);
    if (server->stalls)
        g_input_stream_read(in, &c, 1, NULL, NULL);
    return NULL;
}

void http_server_bypass_proxies(void)
{
    g_unsetenv("http_proxy");
    g_setenv("GIO_USE_PROXY_RESOLVER", "dummy", TRUE);
}

HttpServer *http_server_new(const char *response, gssize size, gboolean stalls)
{
    HttpServer *server = g_new(HttpServer, 1);
    *server = (HttpServer){
        .listener = g_socket_listener_new(),
        .response = g_string_new_len(response, size),
        .stalls = stalls,
        .responded = g_async_queue_new(),
    };
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GSocketAddress) address = NULL;
    g_assert_true(g_socket_listener_add_address(server->listener, any_port, G_SOCKET_TYPE_STREAM,
                                                G_SOCKET_PROTOCOL_TCP, NULL, &address, NULL));
    server->uri = g_strdup_printf("http://127.0.0.1:%u/m.onnx",
                                  g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(address)));
    server->thread = g_thread_new("server", serve_once, server);
    return server;
}

void http_server_free(HttpServer *server)
{
    g_thread_join(server->thread);
    g_object_unref(server->listener);
    g_async_queue_unref(server->responded);
    g_string_free(server->response, TRUE);
    g_free(server->uri);
    g_free(server);
}

const char *http_server_uri(const HttpServer *server)
{
    return server->uri;
}

void http_server_await_response(HttpServer *server)
{
    g_async_queue_pop(server->responded);
}
