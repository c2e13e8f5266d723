/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The recorder's files, under its size limit. It removes only what its own list names, and that
 * list outlasts a run. Any thread may call it. */
#pragma once

#include "../support/program.h"

typedef struct Store Store;

/* A `limit` of 0 is none. It fails if another recorder uses the folder. */
Store *store_new(const char *folder, guint64 limit, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

const char *store_folder(const Store *store);
guint64 store_limit(const Store *store);

/* All paths below are in the folder. */

/* Makes a new, empty file in `folder`, named by the time, `suffix` and STORE_DRAFT. It counts, but
 * is never removed in this run. Gives its path. */
#define STORE_DRAFT ".part"
char *store_begin(Store *store, const char *folder, const char *suffix, GError **error);

/* Takes STORE_DRAFT off its name if it is `whole`. From now on it may be removed. */
void store_finish(Store *store, const char *draft, bool whole);

/* For a finished file. */
void store_add(Store *store, const char *path);

/* Counts bytes that are in no listed file, as in a log that is still open. */
void store_count(Store *store, gint64 bytes);
