/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/download.h"

#include <gst/gst.h>

#include "engine/limit.h"
#include "runtime/soup.h"

#define MOST_REDIRECTS 20
#define SILENT_SECONDS 60
#define CHUNK_BYTES 65536

#define URI_FLAGS                                                                      \
    (G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_PATH | \
     G_URI_FLAGS_ENCODED_QUERY | G_URI_FLAGS_ENCODED_FRAGMENT | G_URI_FLAGS_SCHEME_NORMALIZE)

typedef struct Download {
    const NnSoup *soup;
    GUri *uri; /* it follows redirects */
    GCancellable *stop;
    GAsyncQueue *done;
    GBytes *bytes; /* the result, or else: */
    GError *error;
} Download;

GUri *nn_uri_parse(GUri *base, const char *text)
{
    return g_uri_parse_relative(base, text, URI_FLAGS, NULL);
}

/* With the user and password of `owner`. libsoup ignores a user that has no password. */
static GUri *signed_by(GUri *uri, GUri *owner)
{
    const char *user = g_uri_get_user(owner), *password = g_uri_get_password(owner);
    return g_uri_build_with_user(
        URI_FLAGS, g_uri_get_scheme(uri), user, user && !password ? "" : password, NULL,
        g_uri_get_host(uri), g_uri_get_port(uri), g_uri_get_path(uri), g_uri_get_query(uri), NULL);
}

static bool is_same_server(GUri *a, GUri *b)
{
    return g_str_equal(g_uri_get_scheme(a), g_uri_get_scheme(b)) &&
           g_ascii_strcasecmp(g_uri_get_host(a), g_uri_get_host(b)) == 0 &&
           g_uri_get_port(a) == g_uri_get_port(b);
}

static bool is_http(GUri *uri)
{
    const char *const schemes[] = {"http", "https", NULL};
    return g_strv_contains(schemes, g_uri_get_scheme(uri)) && g_uri_get_host(uri);
}

/* The password goes along only within the server that it was meant for. */
static bool redirect(Download *self, GObject *message)
{
    g_auto(GValue) headers = G_VALUE_INIT;
    g_object_get_property(message, "response-headers", &headers);
    const char *location =
        self->soup->message_headers_get_one(g_value_get_boxed(&headers), "Location");
    g_autoptr(GUri) next = location ? nn_uri_parse(self->uri, location) : NULL;
    if (!next || !is_http(next))
        return false;
    g_autoptr(GUri) last = self->uri;
    self->uri = signed_by(next, !g_uri_get_user(next) && is_same_server(next, last) ? last : next);
    return true;
}

static GstResourceError error_of_status(unsigned status)
{
    if (status == 404 || status == 410)
        return GST_RESOURCE_ERROR_NOT_FOUND;
    if (status == 401 || status == 402 || status == 403 || status == 407)
        return GST_RESOURCE_ERROR_NOT_AUTHORIZED;
    return GST_RESOURCE_ERROR_OPEN_READ;
}

/* Closing would otherwise read the rest, which may have no end. */
static void abandon(GInputStream *body)
{
    g_autoptr(GCancellable) cancelled = g_cancellable_new();
    g_cancellable_cancel(cancelled);
    g_input_stream_close(body, cancelled, NULL);
}

static GInputStream *request(Download *self, GObject *session)
{
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        g_autofree char *uri = g_uri_to_string(self->uri);
        g_autoptr(GObject) message = self->soup->message_new("GET", uri);
        if (!message)
            break;
        self->soup->message_set_flags(message, NN_SOUP_MESSAGE_NO_REDIRECT);
        g_autoptr(GInputStream) body =
            self->soup->session_send(session, message, self->stop, &self->error);
        unsigned status;
        g_object_get(message, "status-code", &status, NULL);
        if (!body || status / 100 == 2)
            return g_steal_pointer(&body);

        abandon(body);
        if (status / 100 != 3) {
            g_set_error(&self->error, GST_RESOURCE_ERROR, error_of_status(status), "%u %s", status,
                        self->soup->status_get_phrase(status));
            return NULL;
        }
        if (!redirect(self, message))
            break;
    }
    g_set_error(&self->error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ,
                "the URI or its redirects lead to no http: or https: file");
    return NULL;
}

static GBytes *receive(GInputStream *body, GCancellable *stop, GError **error)
{
    g_autoptr(GOutputStream) all = g_memory_output_stream_new(NULL, 0, g_try_realloc, g_free);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    uint64_t total = 0;
    for (gssize got; (got = g_input_stream_read(body, chunk, CHUNK_BYTES, stop, error));) {
        if (got < 0 || !nn_limit_check(NN_LIMIT_FILE_BYTES, total += got, error) ||
            !g_output_stream_write_all(all, chunk, got, NULL, NULL, error))
            return NULL;
    }
    g_output_stream_close(all, NULL, NULL);
    return g_memory_output_stream_steal_as_bytes(G_MEMORY_OUTPUT_STREAM(all));
}

static void fetch(Download *self)
{
    g_autoptr(GObject) session = self->soup->session_new_with_options(
        "timeout", SILENT_SECONDS, "user-agent", "gst-nnfilter/" NN_VERSION, NULL);
    g_autoptr(GInputStream) body = request(self, session);
    if (!body)
        return;
    self->bytes = receive(body, self->stop, &self->error);
    abandon(body);
}

/* On a thread of its own, while the caller watches the clock. */
static void *work(void *data)
{
    Download *self = data;
    fetch(self);
    g_async_queue_push(self->done, self);
    return NULL;
}

static void stop(GCancellable *cancellable, void *inner)
{
    g_cancellable_cancel(inner);
}

/* False if it had to be stopped for taking longer. */
static bool run_within(Download *self, guint64 seconds, GCancellable *cancellable)
{
    const gulong handler =
        cancellable ? g_cancellable_connect(cancellable, G_CALLBACK(stop), self->stop, NULL) : 0;
    GThread *thread = g_thread_new("nn-http", work, self);
    const bool in_time = g_async_queue_timeout_pop(self->done, seconds * G_USEC_PER_SEC);
    if (!in_time)
        g_cancellable_cancel(self->stop);
    g_thread_join(thread);
    g_cancellable_disconnect(cancellable, handler);
    return in_time;
}

GBytes *nn_download(const char *uri, GCancellable *cancellable, GError **error)
{
    const NnSoup *soup = nn_soup_get(error);
    if (!soup)
        return NULL;
    g_autoptr(GUri) parsed = nn_uri_parse(NULL, uri);
    g_autoptr(GCancellable) inner = g_cancellable_new();
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    Download self = {soup, signed_by(parsed, parsed), inner, done};
    const guint64 seconds = MIN(nn_limit(NN_LIMIT_DOWNLOAD_SECONDS), G_MAXINT32);
    const bool in_time = run_within(&self, seconds, cancellable);
    g_uri_unref(self.uri);

    g_autoptr(GError) cause = self.error;
    if (!cause)
        return self.bytes;
    if (g_cancellable_is_cancelled(cancellable))
        g_set_error(error, NN_ERROR, NN_ERROR_CANCELLED, "the download was stopped");
    else if (!in_time)
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT,
                    "the download took over the limit of %" G_GUINT64_FORMAT " seconds; to raise "
                    "it, set GST_NN_MAX_DOWNLOAD_SECONDS to a larger whole number",
                    seconds);
    else if (cause->domain == NN_ERROR)
        g_propagate_error(error, g_steal_pointer(&cause));
    else
        g_set_error(error, GST_RESOURCE_ERROR,
                    cause->domain == GST_RESOURCE_ERROR ? cause->code : GST_RESOURCE_ERROR_READ,
                    "the download failed: %s", cause->message);
    return NULL;
}
