/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A web server on loopback that answers requests one after the other. */
#pragma once

#include <gio/gio.h>

typedef struct HttpServer HttpServer;

/* Before other threads start: keeps clients from asking a proxy. */
void http_server_bypass_proxies(void);

/* It answers one request. `size` may be -1 for text. With `stalls`, it then keeps silent until the
 * client leaves. */
HttpServer *http_server_new(const char *response, gssize size, gboolean stalls);

/* Gets a request's line and headers, on the server's thread. The connection closes after it. */
typedef void (*HttpAnswerFunc)(const char *request, GOutputStream *response, void *data);

/* It answers any number. */
HttpServer *http_server_new_answering(HttpAnswerFunc answer, void *data);

/* For such a function. `headers` is empty, or lines that end in "\r\n". */
void http_respond(GOutputStream *response, int status, const char *headers, const char *body,
                  gsize size);

/* Whether the request has Basic authentication by "user:password". */
gboolean http_is_signed(const char *request, const char *credentials);
#define HTTP_CHALLENGE "WWW-Authenticate: Basic realm=\"models\"\r\n"

/* Waits for a client that is being served. */
void http_server_free(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_free)

const char *http_server_uri(const HttpServer *server);
const char *http_server_host(const HttpServer *server); /* with its port */

/* Waits until the response is sent. */
void http_server_await_response(HttpServer *server);
