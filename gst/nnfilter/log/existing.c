/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "existing.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_new(const char *path, bool folder)
{
    if (folder)
        return mkdir(path, 0777) == 0;
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && close(fd) == 0;
}

char *nn_reserve_name(const char *prefix, time_t time, const char *suffix, bool folder)
{
    struct tm utc = {0};
    char stamp[32];
    gmtime_r(&time, &utc);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &utc);

    g_autofree char *path = g_strconcat(prefix, stamp, suffix, NULL);
    for (int n = 2; !make_new(path, folder); n++) {
        if (errno != EEXIST)
            return NULL;
        g_free(path);
        path = g_strdup_printf("%s%s_%d%s", prefix, stamp, n, suffix);
    }
    return g_steal_pointer(&path);
}

bool nn_cannot(const char *verb, const char *path, GError **error)
{
    const int cause = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "Cannot %s %s: %s", verb, path,
                g_strerror(cause));
    return false;
}

bool nn_cannot_keep(const char *path, GError **error)
{
    const int cause = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                "Cannot move the earlier %s aside: %s. Move it yourself, or set existing to append "
                "or replace",
                path, g_strerror(cause));
    return false;
}
