/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/location.h"

#include "engine/limit.h"
#include "import/external.h"
#include "runtime/download.h"
#include "runtime/parsed.h"

static bool has_scheme(const char *location, const char *scheme)
{
    return g_strcmp0(g_uri_peek_scheme(location), scheme) == 0;
}

static bool is_uri(const char *location)
{
    /* A file may well be called "run:3.onnx". */
    return g_uri_peek_scheme(location) && strchr(location, ':')[1] == '/';
}

char *nn_location_path(const char *location)
{
    return is_uri(location) ? g_filename_from_uri(location, NULL, NULL) : g_strdup(location);
}

/* Where no parser can tell which part is the password, only the scheme is safe to show. */
static bool is_malformed(const char *location)
{
    g_autoptr(GUri) uri = nn_uri_parse(NULL, location);
    if (!uri || !is_uri(location))
        return true;
    const char *host = g_uri_get_host(uri);
    return !(host && *host) && !has_scheme(location, "file") && !has_scheme(location, "resource");
}

bool nn_location_is_remote(const char *location)
{
    return (has_scheme(location, "http") || has_scheme(location, "https")) &&
           !is_malformed(location);
}

char *nn_location_name(const char *location)
{
    const char *colon = is_uri(location) ? strchr(location, ':') : strstr(location, "://");
    if (!colon)
        return g_strdup(location);
    const int scheme = (int) (colon - location);
    if (is_malformed(location))
        return g_strdup_printf("%.*s://...", scheme, location);

    const char *authority = colon + (colon[2] == '/' ? 3 : 1);
    const char *at = memrchr(authority, '@', strcspn(authority, "/?#"));
    const char *host = at ? at + 1 : authority;
    return g_strdup_printf("%.*s%.*s", (int) (authority - location), location,
                           (int) strcspn(host, "?#"), host);
}

static GBytes *read_file(GFile *file, GCancellable *cancellable, GError **error)
{
    g_autoptr(GFileInfo) info =
        g_file_query_info(file, G_FILE_ATTRIBUTE_STANDARD_SIZE, 0, cancellable, error);
    if (!info || !nn_limit_check(NN_LIMIT_FILE_BYTES, g_file_info_get_size(info), error))
        return NULL;
    return g_file_load_bytes(file, cancellable, NULL, error);
}

GBytes *nn_location_read(const char *location, GCancellable *cancellable, GError **error)
{
    g_autofree char *path = nn_location_path(location);
    if (path || has_scheme(location, "resource")) {
        g_autofree char *name = nn_location_name(location); /* GIO's errors quote it */
        g_autoptr(GFile) file =
            path ? g_vfs_get_file_for_path(g_vfs_get_local(), path) : g_file_new_for_uri(name);
        return read_file(file, cancellable, error);
    }
    if (nn_location_is_remote(location))
        return nn_download(location, cancellable, error);
    g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED,
                "not a path, nor a valid file:, resource:, http: or https: URI; in a password, "
                "write / ? and # as %%2F, %%3F and %%23");
    return NULL;
}

NnModel *nn_location_load_model(const char *location, GCancellable *cancellable, GError **error)
{
    g_autofree char *path = nn_location_path(location);
    if (path) {
        g_autoptr(NnOrigin) origin = nn_origin_open(path, 0, NN_WHOLE_FILE, error);
        return origin ? nn_parsed_get(origin, cancellable, error) : NULL;
    }
    g_autoptr(GBytes) bytes = nn_location_read(location, cancellable, error);
    return bytes ? nn_bytes_load_model(bytes, cancellable, error) : NULL;
}

NnModel *nn_bytes_load_model(GBytes *bytes, GCancellable *cancellable, GError **error)
{
    g_autoptr(NnOrigin) origin = nn_origin_new(bytes, error);
    return origin ? nn_parsed_get(origin, cancellable, error) : NULL;
}

GBytes *nn_location_read_beside(const char *location, const char *name, GError **error)
{
    g_autofree char *path = location ? nn_location_path(location) : NULL;
    return nn_read_beside(path, name, error);
}

GstResourceError nn_resource_error_of(const GError *error)
{
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
        g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOTDIR) ||
        g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND))
        return GST_RESOURCE_ERROR_NOT_FOUND;
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES) ||
        g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_PERM))
        return GST_RESOURCE_ERROR_NOT_AUTHORIZED;
    return error->domain == GST_RESOURCE_ERROR ? error->code : GST_RESOURCE_ERROR_FAILED;
}
