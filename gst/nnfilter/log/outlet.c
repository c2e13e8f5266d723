/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "log-file.h"
#include "pipe.h"

#define MOST_LINKS 40

struct NnOutlet {
    char *location;
    struct stat own;

    /* From start to stop. */
    char *path; /* only of an ordinary file that is named as such */
    int fd;     /* of any ordinary file */
    NnPipe *pipe;
    guint64 position; /* in the pipe, after our last line */
};

NnOutlet *nn_outlet_new(const char *location)
{
    NnOutlet *outlet = g_new(NnOutlet, 1);
    *outlet = (NnOutlet){g_strdup(location), .fd = -1};
    return outlet;
}

void nn_outlet_free(NnOutlet *outlet)
{
    g_free(outlet->location);
    g_free(outlet);
}

const char *nn_outlet_location(const NnOutlet *outlet)
{
    return outlet->location;
}

static bool fail(const NnOutlet *outlet, GError **error)
{
    const bool is_stdout = g_str_equal(outlet->location, "-");
    return nn_cannot("write to", is_stdout ? "standard output" : outlet->location, error);
}

static bool names_descriptor(const char *path)
{
    return g_pattern_match_simple("/proc/*/fd/*", path);
}

/* The absolute path that links lead to, even if nothing is there yet; or NULL and errno. It stops
 * at a descriptor, such as /dev/stdout leads to. */
static char *follow_links(const char *location)
{
    g_autofree char *next = g_strdup(location);
    for (int i = 0; i < MOST_LINKS; i++) {
        g_autofree char *parent = g_path_get_dirname(next);
        g_autofree char *folder = realpath(parent, NULL);
        if (!folder)
            return NULL;
        const char *slash = strrchr(next, '/');
        g_autofree char *path = g_build_filename(folder, slash ? slash + 1 : next, NULL);
        g_autofree char *target = names_descriptor(path) ? NULL : g_file_read_link(path, NULL);
        if (!target)
            return g_steal_pointer(&path);
        g_free(next);
        next = g_build_filename(g_path_is_absolute(target) ? "/" : folder, target, NULL);
    }
    errno = ELOOP;
    return NULL;
}

/* The number of the descriptor of this process that `path` names, or -1. */
static int own_descriptor(const char *path)
{
    g_autofree char *process = realpath("/proc/self", NULL);
    gint64 number;
    if (!process || !names_descriptor(path) || !g_str_has_prefix(path, process) ||
        path[strlen(process)] != '/' ||
        !g_ascii_string_to_signed(strrchr(path, '/') + 1, 10, 0, G_MAXINT, &number, NULL))
        return -1;
    return (int) number;
}

/* A copy shares its position with whoever else writes there, and works for a socket too. */
static bool start_descriptor(NnOutlet *outlet, int number)
{
    struct stat status;
    if (fstat(number, &status) != 0)
        return false;
    if ((fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return false;
    }
    const int fd = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd >= 0 && !S_ISREG(status.st_mode))
        outlet->pipe = nn_pipe_open(NULL, fd, &status);
    else
        outlet->fd = fd;
    return fd >= 0;
}

/* For a pipe, a device, or another process's descriptor. */
static bool start_special(NnOutlet *outlet, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && !(errno == ENXIO && S_ISFIFO(status.st_mode)))
        return false;
    if (S_ISREG(status.st_mode))
        outlet->fd = fd;
    else
        outlet->pipe = nn_pipe_open(path, fd, &status);
    return true;
}

bool nn_outlet_start(NnOutlet *outlet, NnExisting existing, GError **error)
{
    if (g_str_equal(outlet->location, "-"))
        return start_descriptor(outlet, STDOUT_FILENO) || fail(outlet, error);

    g_autofree char *path = follow_links(outlet->location);
    if (!path)
        return fail(outlet, error);
    const int number = own_descriptor(path);
    if (number >= 0)
        return start_descriptor(outlet, number) || fail(outlet, error);

    struct stat status;
    if (names_descriptor(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return start_special(outlet, path) || fail(outlet, error);
    if (!nn_log_file_check(path, existing, &outlet->own, error))
        return false;
    outlet->path = g_steal_pointer(&path);
    return true;
}

bool nn_outlet_stop(NnOutlet *outlet, GError **error)
{
    g_clear_pointer(&outlet->pipe, nn_pipe_close);
    g_clear_pointer(&outlet->path, g_free);
    outlet->position = 0;
    const int fd = g_steal_fd(&outlet->fd);
    return fd < 0 || close(fd) == 0 || fail(outlet, error);
}

bool nn_outlet_claim(NnOutlet *outlet, NnExisting existing, GError **error)
{
    if (outlet->path) {
        outlet->fd = nn_log_file_open(outlet->path, existing, &outlet->own, error);
        return outlet->fd >= 0;
    }
    return outlet->pipe || lseek(outlet->fd, 0, SEEK_END) >= 0 || fail(outlet, error);
}

bool nn_outlet_touch(NnOutlet *outlet, GError **error)
{
    if (!outlet->path)
        return true;
    const int fd = open(outlet->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return (fd < 0 ? errno == EEXIST : close(fd) == 0) || fail(outlet, error);
}

bool nn_outlet_write(NnOutlet *outlet, GBytes *line, GError **error)
{
    if (outlet->pipe) {
        outlet->position = nn_pipe_push(outlet->pipe, line);
        return true;
    }
    const bool written = nn_write_all(outlet->fd, line) || fail(outlet, error);
    g_bytes_unref(line);
    return written;
}

gint64 nn_outlet_wait(NnOutlet *outlet, GError **error)
{
    const gint64 left = outlet->pipe ? nn_pipe_wait(outlet->pipe, outlet->position) : 0;
    if (left < 0)
        fail(outlet, error);
    return left;
}
