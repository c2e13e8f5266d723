/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells contents apart at the speed of memory, within one process. Two contents that differ get the
 * same digest with a chance of 2^-64, even if they were made to collide. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct NnDigest {
    uint8_t bytes[32];
} NnDigest;

static inline bool nn_digest_equal(const NnDigest *a, const NnDigest *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

typedef struct NnHasher NnHasher;

NnHasher *nn_hasher_new(void);
void nn_hasher_free(NnHasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnHasher, nn_hasher_free)

/* How the content is cut into pieces makes no difference. */
void nn_hasher_add(NnHasher *hasher, const void *data, size_t size);

/* Nothing can be added afterwards. */
NnDigest nn_hasher_finish(NnHasher *hasher);
