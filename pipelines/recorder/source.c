/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A camera's address. */
#include "feed.h"

/* People type a password as it is, or escaped as URIs want it. */
static char *unescape(const char *start, const char *end)
{
    char *plain = g_uri_unescape_segment(start, end, NULL);
    return plain ? plain : g_strndup(start, end - start);
}

#define HOST "([\\w.-]+|\\[[\\w:.%]+\\])"
#define PORT ":\\d+"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

/* A password may have any character, so it ends at the last @. But some cameras take one in the
 * path, and a wrong guess would send a login to another host. `end` is NULL if there is none. */
static bool find_login_end(const char *start, const char **end, GError **error)
{
    const char *at = *end = strrchr(start, '@'), *slash = strchr(start, '/');
    if (!at || !slash || at < slash)
        return true;
    g_autofree char *before = g_strndup(start, slash - start);
    const char *early = strrchr(before, '@'), *host = early ? early + 1 : before;
    const bool host_before = matches("^" HOST PORT "$|^[\\w-]+(\\.[\\w-]+)+$", host);
    const bool host_after = strchr(before, ':') && matches("^" HOST "(" PORT ")?(/|$)", at + 1);
    if (!host_after)
        *end = early ? start + (early - before) : NULL;
    return !host_before || !host_after ||
           fail(error, "it is unclear where its source's login ends. Write / as %%2F in a "
                       "password, and @ as %%40 in a path");
}

static bool split_off_login(Source *source, const char *uri, GError **error)
{
    const char *start = strstr(uri, "://") + strlen("://"), *at;
    if (!find_login_end(start, &at, error))
        return false;
    if (!at) {
        source->location = g_strdup(uri);
        return true;
    }
    const char *colon = memchr(start, ':', at - start);
    source->location = g_strdup_printf("%.*s%s", (int) (start - uri), uri, at + 1);
    g_free(source->user);
    source->user = unescape(start, colon ? colon : at);
    if (colon) {
        g_free(source->password);
        source->password = unescape(colon + 1, at);
    }
    return true;
}

bool source_read(Source *source, const Config *config, const char *group, GError **error)
{
    g_autofree char *text = config_path(config, group, "source");
    if (!text)
        return fail(error, "it needs a source: an rtsp:// address, a device or a file");
    source->user = config_text(config, group, "user");
    source->password = config_text(config, group, "password");
    if (matches("(?i)^rtsps?://", text))
        return split_off_login(source, text, error);

    /* A device may be plugged in later. */
    source->location = strstr(text, "://") ? g_filename_from_uri(text, NULL, NULL) : g_strdup(text);
    const bool is_file = source->location && g_file_test(source->location, G_FILE_TEST_IS_REGULAR);
    source->kind = is_file ? SOURCE_FILE : SOURCE_DEVICE;
    return is_file || (source->location && g_str_has_prefix(source->location, "/dev/")) ||
           fail(error, "its source is no rtsp:// address, no device, and no file that exists");
}

void source_clear(Source *source)
{
    g_free(source->location);
    g_free(source->user);
    g_free(source->password);
}
