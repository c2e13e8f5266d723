/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What becomes of an earlier run's files. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <time.h>

typedef enum NnExisting {
    NN_EXISTING_KEEP,
    NN_EXISTING_APPEND,
    NN_EXISTING_REPLACE,
} NnExisting;

/* Makes an empty file or folder whose name has `time` between `prefix` and `suffix`, and was free.
 * Gives its path, or NULL and errno. */
char *nn_reserve_name(const char *prefix, time_t time, const char *suffix, bool folder);

/* Sets an error that says "Cannot `verb` `path`", and what errno says. Gives false. */
bool nn_cannot(const char *verb, const char *path, GError **error);

/* The same for files that could not be kept, with the cure. */
bool nn_cannot_keep(const char *path, GError **error);
