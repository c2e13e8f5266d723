/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names and times say nothing sure about a file, so each load reads it through a small buffer for
 * its digest. The first to ask for a digest then parses the file, and the others wait for it. */
#include "runtime/parsed.h"

/* Models that differ only in their external data have the same digest, and an entry each. */
typedef struct Entry {
    NnDigest digest;
    uint64_t serial;
    NnModel *model; /* not held; NULL while it is parsed */
} Entry;

/* The lock is never held while anything is read, parsed or freed. */
static GMutex lock;
static GCond changed;
static GList *entries; /* by serial */
static uint64_t last_serial;

static void wake(GCancellable *cancellable, void *unused)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_cond_broadcast(&changed);
}

static gulong wake_on(GCancellable *cancellable)
{
    return cancellable ? g_cancellable_connect(cancellable, G_CALLBACK(wake), NULL, NULL) : 0;
}

/* With the lock held, after wake_on(). */
static bool await_change(GCancellable *cancellable, GError **error)
{
    if (g_cancellable_is_cancelled(cancellable))
        return nn_fail(error, NN_ERROR_CANCELLED, "cancelled while loading");
    g_cond_wait(&changed, &lock);
    return true;
}

static Entry *entry_after(const NnDigest *digest, uint64_t serial)
{
    for (const GList *link = entries; link; link = link->next) {
        Entry *entry = link->data;
        if (entry->serial > serial && nn_digest_equal(&entry->digest, digest))
            return entry;
    }
    return NULL;
}

/* The next entry of that digest, with a reference to its model. Where there is none, a new entry
 * without a model, which the caller must parse for. */
static Entry *take_next(const NnDigest *digest, uint64_t serial, GCancellable *cancellable,
                        GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Entry *entry;
    while ((entry = entry_after(digest, serial))) {
        if (entry->model && nn_model_try_ref(entry->model))
            return entry;
        if (entry->model)
            serial = entry->serial;
        else if (!await_change(cancellable, error))
            return NULL;
    }
    entry = g_new(Entry, 1);
    *entry = (Entry){*digest, ++last_serial};
    entries = g_list_append(entries, entry);
    return entry;
}

static void forget(void *entry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    entries = g_list_remove(entries, entry);
    g_free(entry);
    g_cond_broadcast(&changed);
}

static bool is_unchanged(NnOrigin *origin, const NnDigest *digest, GError **error)
{
    const NnDigest parsed = origin->path ? nn_origin_finish(origin) : *digest;
    return nn_digest_equal(&parsed, digest) ||
           nn_fail(error, NN_ERROR_INVALID,
                   "it changed while it was read; write the new file under another name, and "
                   "then rename it");
}

/* A failure is not handed on: the next one who waits parses its own origin. */
static NnModel *parse(Entry *entry, NnOrigin *origin, GError **error)
{
    g_autoptr(NnModel) model = nn_model_new(origin, error);
    if (!model || !is_unchanged(origin, &entry->digest, error)) {
        forget(entry);
        return NULL;
    }
    nn_model_watch(model, forget, entry);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    entry->model = model;
    g_cond_broadcast(&changed);
    return g_steal_pointer(&model);
}

static NnModel *find_or_parse(NnOrigin *origin, const NnDigest *digest, GCancellable *cancellable,
                              GError **error)
{
    uint64_t serial = 0;
    for (Entry *entry; (entry = take_next(digest, serial, cancellable, error));) {
        if (!entry->model)
            return parse(entry, origin, error);
        if (nn_model_externals_match(entry->model, origin))
            return entry->model;
        serial = entry->serial;
        nn_model_unref(entry->model);
    }
    return NULL;
}

static bool is_cancelled(void *cancellable)
{
    return g_cancellable_is_cancelled(cancellable);
}

NnModel *nn_parsed_get(NnOrigin *origin, GCancellable *cancellable, GError **error)
{
    NnDigest digest;
    origin->cancel = (NnCancel){is_cancelled, cancellable};
    if (!nn_origin_digest(origin, &digest, error))
        return NULL;
    const gulong handler = wake_on(cancellable);
    NnModel *model = find_or_parse(origin, &digest, cancellable, error);
    g_cancellable_disconnect(cancellable, handler);
    return model;
}
