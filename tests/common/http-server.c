/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "http-server.h"

struct HttpServer {
    GSocketListener *listener;
    char *host, *uri;
    HttpAnswerFunc answer; /* or: */
    GString *response;
    void *data;
    gboolean stalls;
    GAsyncQueue *responded;
    GCancellable *closing;
    GThread *thread;
};

static void serve_client(HttpServer *server, GIOStream *connection)
{
    GInputStream *in = g_io_stream_get_input_stream(connection);
    GOutputStream *out = g_io_stream_get_output_stream(connection);
    g_autoptr(GString) request = g_string_new(NULL);
    char c;
    while (!g_str_has_suffix(request->str, "\r\n\r\n") &&
           g_input_stream_read(in, &c, 1, NULL, NULL) > 0)
        g_string_append_c(request, c);

    if (server->answer)
        server->answer(request->str, out, server->data);
    else
        g_output_stream_write_all(out, server->response->str, server->response->len, NULL, NULL,
                                  NULL);
    g_async_queue_push(server->responded, server);
    if (server->stalls)
        g_input_stream_read(in, &c, 1, NULL, NULL);
}

static void *serve(void *data)
{
    HttpServer *server = data;
    for (gboolean again = TRUE; again;) {
        g_autoptr(GSocketConnection) connection =
            g_socket_listener_accept(server->listener, NULL, server->closing, NULL);
        again = connection && server->answer;
        if (!again)
            g_socket_listener_close(server->listener);
        if (connection)
            serve_client(server, G_IO_STREAM(connection));
    }
    return NULL;
}

void http_server_bypass_proxies(void)
{
    g_unsetenv("http_proxy");
    g_setenv("GIO_USE_PROXY_RESOLVER", "dummy", TRUE);
}

static HttpServer *start(HttpServer parts)
{
    HttpServer *server = g_memdup2(&parts, sizeof parts);
    server->listener = g_socket_listener_new();
    server->responded = g_async_queue_new();
    server->closing = g_cancellable_new();
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GSocketAddress) address = NULL;
    g_assert_true(g_socket_listener_add_address(server->listener, any_port, G_SOCKET_TYPE_STREAM,
                                                G_SOCKET_PROTOCOL_TCP, NULL, &address, NULL));
    server->host = g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(address));
    server->uri = g_strdup_printf("http://%s/m.onnx", server->host);
    server->thread = g_thread_new("server", serve, server);
    return server;
}

HttpServer *http_server_new(const char *response, gssize size, gboolean stalls)
{
    return start((HttpServer){.response = g_string_new_len(response, size), .stalls = stalls});
}

HttpServer *http_server_new_answering(HttpAnswerFunc answer, void *data)
{
    return start((HttpServer){.answer = answer, .data = data});
}

void http_respond(GOutputStream *response, int status, const char *headers, const char *body,
                  gsize size)
{
    g_output_stream_printf(
        response, NULL, NULL, NULL,
        "HTTP/1.1 %d Words\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n", status, size,
        headers);
    g_output_stream_write_all(response, body, size, NULL, NULL, NULL);
}

gboolean http_is_signed(const char *request, const char *credentials)
{
    g_autofree char *encoded = g_base64_encode((const guchar *) credentials, strlen(credentials));
    g_autofree char *line = g_strdup_printf("\r\nAuthorization: Basic %s\r\n", encoded);
    return strstr(request, line) != NULL;
}

void http_server_free(HttpServer *server)
{
    g_cancellable_cancel(server->closing);
    g_thread_join(server->thread);
    g_object_unref(server->closing);
    g_object_unref(server->listener);
    g_async_queue_unref(server->responded);
    if (server->response)
        g_string_free(server->response, TRUE);
    g_free(server->host);
    g_free(server->uri);
    g_free(server);
}

const char *http_server_uri(const HttpServer *server)
{
    return server->uri;
}

const char *http_server_host(const HttpServer *server)
{
    return server->host;
}

void http_server_await_response(HttpServer *server)
{
    g_async_queue_pop(server->responded);
}
