/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "journal.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <glib/gstdio.h>

/* A log is put aside at this size, or at this share of the store's limit, so that it can be removed
 * in its turn. */
#define LARGEST_LOG (16 << 20)
#define LOGS_IN_A_LIMIT 50

struct Journal {
    Store *store;
    Broker *broker;
    char *camera, *folder, *path, *location;
    int pipe[2];
    guint watch;
    GString *unread;
    gint64 counted; /* the log's size, as the store knows it */
};

static void count(Journal *journal, gint64 size)
{
    store_count(journal->store, size - journal->counted);
    journal->counted = size;
}

static void put_aside(Journal *journal)
{
    g_autofree char *draft = store_begin(journal->store, journal->folder, "-events.jsonl", NULL);
    if (!draft)
        return;
    const bool moved = g_rename(journal->path, draft) == 0;
    if (moved)
        store_count(journal->store, -journal->counted);
    journal->counted = moved ? 0 : journal->counted;
    store_finish(journal->store, draft, moved);
}

/* One write, and a part of it is taken back, so the log has only whole lines. */
static bool append(Journal *journal, const char *line, gsize size, GError **error)
{
    g_mkdir_with_parents(journal->folder, 0777);
    const int file = open(journal->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    const off_t before = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    const gssize written = before < 0 ? -1 : write(file, line, size);
    const bool whole = written == (gssize) size || fail(error, "cannot write %s: %s", journal->path,
                                                        g_strerror(written < 0 ? errno : ENOSPC));
    if (whole || (written > 0 && ftruncate(file, before) != 0))
        count(journal, before + written);
    if (file >= 0)
        close(file);
    return whole;
}

static void take_line(Journal *journal, const char *line, gsize size)
{
    const guint64 limit = store_limit(journal->store);
    if ((guint64) journal->counted >
        (limit ? MIN(limit / LOGS_IN_A_LIMIT, LARGEST_LOG) : LARGEST_LOG))
        put_aside(journal);
    g_autoptr(GError) error = NULL;
    if (!append(journal, line, size, &error))
        program_say("%s: %s", journal->camera, error->message);
    if (journal->broker)
        broker_publish(journal->broker, journal->camera, line, size - 1);
}

/* False if nothing was there. */
static bool read_some(Journal *journal)
{
    char bytes[1 << 14];
    const gssize size = read(journal->pipe[0], bytes, sizeof bytes);
    GString *unread = g_string_append_len(journal->unread, bytes, MAX(size, 0));
    for (const char *end; (end = memchr(unread->str, '\n', unread->len));) {
        take_line(journal, unread->str, end + 1 - unread->str);
        g_string_erase(unread, 0, end + 1 - unread->str);
    }
    return size > 0;
}

static gboolean on_readable(int file, GIOCondition condition, void *data)
{
    read_some(data);
    return G_SOURCE_CONTINUE;
}

Journal *journal_new(Store *store, Broker *broker, const char *camera, GError **error)
{
    int ends[2];
    if (!g_unix_open_pipe(ends, FD_CLOEXEC, error))
        return NULL;
    g_unix_set_fd_nonblocking(ends[0], TRUE, NULL);
    char *folder = g_build_filename(store_folder(store), camera, NULL);
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){store,
                         broker,
                         g_strdup(camera),
                         folder,
                         g_build_filename(folder, "events.jsonl", NULL),
                         g_strdup_printf("/dev/fd/%d", ends[1]),
                         {ends[0], ends[1]},
                         g_unix_fd_add(ends[0], G_IO_IN, on_readable, journal),
                         g_string_new(NULL)};
    if (append(journal, "", 0, error))
        return journal;
    journal_free(journal);
    return NULL;
}

void journal_free(Journal *journal)
{
    while (read_some(journal))
        continue;
    g_source_remove(journal->watch);
    close(journal->pipe[0]);
    close(journal->pipe[1]);
    g_string_free(journal->unread, TRUE);
    g_free(journal->camera);
    g_free(journal->folder);
    g_free(journal->path);
    g_free(journal->location);
    g_free(journal);
}

const char *journal_location(const Journal *journal)
{
    return journal->location;
}
