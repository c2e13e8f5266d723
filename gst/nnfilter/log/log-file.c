/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each writer holds a shared lock on its log. So whoever gets the exclusive lock is alone, and only
 * they may move or empty the file. */
#include "log-file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_TRIES 100
#define LOCK_PAUSE (10 * G_TIME_SPAN_MILLISECOND)

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Only an element's first run replaces. What it finds later may hold its own lines. */
static NnExisting choose(NnExisting existing, const struct stat *found, const struct stat *own)
{
    if (!found->st_size || is_same(found, own))
        return NN_EXISTING_APPEND;
    return existing == NN_EXISTING_REPLACE && own->st_ino ? NN_EXISTING_KEEP : existing;
}

static bool may(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, AT_EACCESS) == 0;
}

bool nn_log_file_check(const char *path, NnExisting existing, const struct stat *own,
                       GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat found;
    if (stat(path, &found) != 0)
        return (errno == ENOENT && may(folder, W_OK | X_OK)) || nn_cannot("write to", path, error);
    if (!may(path, W_OK))
        return nn_cannot("write to", path, error);
    return choose(existing, &found, own) != NN_EXISTING_KEEP || may(folder, W_OK | X_OK) ||
           nn_cannot_keep(path, error);
}

/* Whether we are alone, as we are taken to be on a file system without locks. Another nnlog has the
 * exclusive lock only for a moment, but another program may keep it. */
static bool lock(int fd)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_SH | LOCK_NB) != 0; i++)
        g_usleep(LOCK_PAUSE);
    return false;
}

/* log.jsonl becomes log.20260101T120000Z.jsonl. */
static bool move_aside(const char *path, time_t time, GError **error)
{
    const char *name = strrchr(path, '/') + 1, *dot = strrchr(name + 1, '.');
    const char *suffix = dot ? dot : strchr(name, '\0');
    g_autofree char *prefix = g_strdup_printf("%.*s.", (int) (suffix - path), path);
    g_autofree char *aside = nn_reserve_name(prefix, time, suffix, false);
    if (aside && rename(path, aside) == 0)
        return true;
    nn_cannot_keep(path, error);
    if (aside)
        unlink(aside);
    return false;
}

/* A full disk or a power cut may have torn the last line. */
static bool end_line(int fd, const char *path, off_t size)
{
    char last = '\n';
    const int reader = size ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (reader < 0)
        return true;
    const bool whole = pread(reader, &last, 1, size - 1) == 1 && last == '\n';
    close(reader);
    return whole || write(fd, "\n", 1) == 1;
}

typedef enum Claim {
    CLAIM_FAILED,
    CLAIM_MOVED, /* by us or by another nnlog, so `path` must be opened again */
    CLAIM_DONE,
} Claim;

static Claim fail(const char *path, GError **error)
{
    nn_cannot("write to", path, error);
    return CLAIM_FAILED;
}

static Claim claim(int fd, const char *path, NnExisting existing, const struct stat *own,
                   struct stat *found, GError **error)
{
    const bool alone = lock(fd);
    struct stat named;
    if (fstat(fd, found) != 0)
        return fail(path, error);
    if (stat(path, &named) != 0 || !is_same(found, &named))
        return CLAIM_MOVED;
    if (!alone)
        return CLAIM_DONE;

    existing = choose(existing, found, own);
    if (existing == NN_EXISTING_KEEP)
        return move_aside(path, found->st_mtime, error) ? CLAIM_MOVED : CLAIM_FAILED;
    if (existing == NN_EXISTING_REPLACE ? ftruncate(fd, 0) != 0
                                        : !end_line(fd, path, found->st_size))
        return fail(path, error);
    flock(fd, LOCK_SH | LOCK_NB);
    return CLAIM_DONE;
}

int nn_log_file_open(const char *path, NnExisting existing, struct stat *own, GError **error)
{
    /* The new log is as private as the one that was moved. */
    struct stat found = {.st_mode = 0666};
    for (;;) {
        const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC,
                            found.st_mode & 0666);
        if (fd < 0) {
            nn_cannot("write to", path, error);
            return -1;
        }
        const Claim result = claim(fd, path, existing, own, &found, error);
        if (result == CLAIM_DONE) {
            *own = found;
            return fd;
        }
        close(fd);
        if (result == CLAIM_FAILED)
            return -1;
    }
}
