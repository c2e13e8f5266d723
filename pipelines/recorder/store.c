/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define LIST ".files"
#define STALE_LINES 1000

typedef struct File {
    gint64 size;
    char name[]; /* in the folder */
} File;

struct Store {
    char *folder, *list;
    guint64 limit;
    int claim;

    GMutex lock;
    GQueue files;       /* the oldest first */
    GHashTable *drafts; /* their paths */
    gint64 bytes;       /* without the drafts */
    guint lines;        /* in the list */
};

static const char *name_of(const Store *store, const char *path)
{
    const char *name = path + strlen(store->folder);
    return name + (*name == '/');
}

static gint64 size_of(const char *path)
{
    GStatBuf status;
    return g_lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static void remember(Store *store, const char *name)
{
    g_autofree char *path = g_build_filename(store->folder, name, NULL);
    const gint64 size = size_of(path);
    if (size < 0)
        return;
    File *file = g_malloc(sizeof *file + strlen(name) + 1);
    file->size = size;
    memcpy(file->name, name, strlen(name) + 1);
    g_queue_push_tail(&store->files, file);
    store->bytes += size;
}

static bool rewrite_list(Store *store, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const GList *link = store->files.head; link; link = link->next)
        g_string_append_printf(text, "%s\n", ((File *) link->data)->name);
    g_autoptr(GList) drafts = g_hash_table_get_keys(store->drafts);
    for (const GList *link = drafts; link; link = link->next)
        g_string_append_printf(text, "%s\n", name_of(store, link->data));
    store->lines = store->files.length;
    return g_file_set_contents(store->list, text->str, (gssize) text->len, error);
}

static void append_to_list(Store *store, const char *path)
{
    FILE *list = fopen(store->list, "ae");
    const bool written = list && fprintf(list, "%s\n", name_of(store, path)) > 0;
    if (!list || fclose(list) != 0 || !written)
        program_say("Cannot write %s: %s", store->list, g_strerror(errno));
    store->lines++;
}

static void make_room(Store *store)
{
    gint64 growing = 0;
    g_autoptr(GList) drafts = g_hash_table_get_keys(store->drafts);
    for (const GList *link = drafts; link; link = link->next)
        growing += size_of(link->data);
    while (store->limit && store->files.length && store->bytes + growing > 0 &&
           (guint64) (store->bytes + growing) > store->limit) {
        g_autofree File *oldest = g_queue_pop_head(&store->files);
        g_autofree char *path = g_build_filename(store->folder, oldest->name, NULL);
        if (g_unlink(path) != 0 && errno != ENOENT)
            program_say("Cannot remove %s: %s", path, g_strerror(errno));
        store->bytes -= oldest->size;
    }
    if (store->lines > 2 * store->files.length + STALE_LINES)
        rewrite_list(store, NULL);
}

/* A last line without its end was cut short, and could name another file. */
static bool read_list(Store *store, GError **error)
{
    g_autofree char *text = NULL;
    if (g_file_test(store->list, G_FILE_TEST_EXISTS) &&
        !g_file_get_contents(store->list, &text, NULL, error))
        return false;
    g_auto(GStrv) names = g_strsplit(text ? text : "", "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = names; name[0] && name[1]; name++) {
        if (!g_str_has_prefix(*name, "../") && !strstr(*name, "/../") &&
            g_hash_table_add(seen, *name))
            remember(store, *name);
    }
    return rewrite_list(store, error);
}

static bool claim(Store *store, GError **error)
{
    if (g_mkdir_with_parents(store->folder, 0777) != 0 ||
        (store->claim = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail(error, "cannot write to %s: %s", store->folder, g_strerror(errno));
    return flock(store->claim, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           fail(error, "another recorder is using %s", store->folder);
}

Store *store_new(const char *folder, guint64 limit, GError **error)
{
    g_autoptr(Store) store = g_new(Store, 1);
    *store = (Store){g_canonicalize_filename(folder, NULL), .limit = limit, .claim = -1,
                     .drafts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    store->list = g_build_filename(store->folder, LIST, NULL);
    g_mutex_init(&store->lock);
    return claim(store, error) && read_list(store, error) ? g_steal_pointer(&store) : NULL;
}

void store_free(Store *store)
{
    if (store->claim >= 0)
        close(store->claim);
    g_queue_clear_full(&store->files, g_free);
    g_hash_table_unref(store->drafts);
    g_mutex_clear(&store->lock);
    g_free(store->folder);
    g_free(store->list);
    g_free(store);
}

const char *store_folder(const Store *store)
{
    return store->folder;
}

guint64 store_limit(const Store *store)
{
    return store->limit;
}

char *store_begin(Store *store, const char *folder, const char *suffix, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_mkdir_with_parents(folder, 0777);
    for (int n = 1;; n++) {
        g_autofree char *path = n > 1 ? g_strdup_printf("%s/%s_%d%s", folder, time, n, suffix)
                                      : g_strdup_printf("%s/%s%s", folder, time, suffix);
        g_autofree char *draft = g_strconcat(path, STORE_DRAFT, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file >= 0) {
            close(file);
            g_hash_table_add(store->drafts, g_strdup(draft));
            append_to_list(store, draft);
            return g_steal_pointer(&draft);
        }
        if (errno != EEXIST && !fail(error, "cannot write %s: %s", draft, g_strerror(errno)))
            return NULL;
    }
}

void store_finish(Store *store, const char *draft, bool whole)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    g_autofree char *path = g_strndup(draft, strlen(draft) - strlen(STORE_DRAFT));
    const bool renamed = whole && g_rename(draft, path) == 0;
    g_hash_table_remove(store->drafts, draft);
    if (renamed)
        append_to_list(store, path);
    remember(store, name_of(store, renamed ? path : draft));
    make_room(store);
}

void store_add(Store *store, const char *path)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    append_to_list(store, path);
    remember(store, name_of(store, path));
    make_room(store);
}

void store_count(Store *store, gint64 bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
    store->bytes += bytes;
    make_room(store);
}
