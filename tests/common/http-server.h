/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A web server on loopback that answers one request with the bytes that it is given. */
#pragma once

#include <gio/gio.h>

typedef struct HttpServer HttpServer;

/* Before other threads start: keeps clients from asking a proxy. */
void http_server_bypass_proxies(void);

/* `size` may be -1 for text. With `stalls`, it then keeps silent until the client leaves. */
HttpServer *http_server_new(const char *response, gssize size, gboolean stalls);

/* Waits until a client has been served. */
void http_server_free(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_free)

const char *http_server_uri(const HttpServer *server);

/* Waits until the response is sent. */
void http_server_await_response(HttpServer *server);
