/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The bytes of a model, in a file or in memory, read once from front to back. A path may name
 * anything: a pipe, a folder, a file that is being overwritten. What the system refuses is a
 * G_FILE_ERROR. */
#pragma once

#include "engine/error.h"
#include "import/digest.h"

#define NN_WHOLE_FILE SIZE_MAX

/* Asked between reads of a file. If it is true, they fail with NN_ERROR_CANCELLED. */
typedef struct NnCancel {
    bool (*is_cancelled)(void *data);
    void *data;
} NnCancel;

typedef struct NnOrigin {
    char *path; /* NULL for bytes in memory */
    size_t size, position;
    NnCancel cancel; /* optional */
} NnOrigin;

/* `size` bytes from `offset` of a regular file, or with 0 and NN_WHOLE_FILE all of it. */
NnOrigin *nn_origin_open(const char *path, uint64_t offset, size_t size, GError **error);
NnOrigin *nn_origin_new(GBytes *bytes, GError **error);
void nn_origin_free(NnOrigin *origin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnOrigin, nn_origin_free)

/* These leave the position as it is. The head is the first 512 bytes, or all if there are fewer. */
GBytes *nn_origin_head(NnOrigin *origin, GError **error);
bool nn_origin_digest(NnOrigin *origin, NnDigest *digest, GError **error);

/* There must be `size` bytes left. */
bool nn_origin_read(NnOrigin *origin, void *data, size_t size, GError **error);

/* The same into a block of their own, which is aligned for any type. */
GBytes *nn_origin_read_block(NnOrigin *origin, size_t size, GError **error);

/* In place of any other read. Bytes that are in memory are not copied. */
GBytes *nn_origin_read_all(NnOrigin *origin, GError **error);

/* The digest of what the reads of a file gave, which ends them. It differs from an earlier
 * nn_origin_digest() if the file was written to meanwhile. */
NnDigest nn_origin_finish(NnOrigin *origin);

/* All of a regular file. */
GBytes *nn_read_file(const char *path, GError **error);
