/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a file format provides. Each has a folder here, and a row in importers.c. */
#pragma once

#include "import/model.h"

/* What a file says. All is freed with the model, also after a failure. */
typedef struct NnContent {
    void *data;               /* the importer's own */
    GHashTable *metadata;     /* from UTF-8 to UTF-8; the importer makes it */
    GArray *inputs, *outputs; /* of NnPort, whose names belong to `data` */
    GArray *externals;        /* for nn_externals_read() */
    bool low_precision;       /* see nn_model_is_low_precision() */
} NnContent;

typedef struct NnImporter {
    /* Reads all of `origin`, which is untrusted. */
    bool (*read)(NnOrigin *origin, NnContent *content, GError **error);
    /* As nn_model_build() and nn_model_unsupported(). Any number of threads may be in them at once.
     * A format that can hold nothing unsupported leaves the second out. */
    NnGraph *(*build)(void *data, const NnModelParams *params, GError **error);
    char **(*list_unsupported)(const void *data);
    GDestroyNotify free;
} NnImporter;

/* The importer for a file that starts with `head`. Never NULL. */
const NnImporter *nn_importer_for(GBytes *head);

static inline bool nn_has_magic(GBytes *head, size_t offset, const char *magic)
{
    const void *found = g_bytes_get_region(head, 1, offset, strlen(magic));
    return found && memcmp(found, magic, strlen(magic)) == 0;
}
