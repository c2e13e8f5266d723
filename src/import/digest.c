/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256 alone would take longer than all the rest of a load. So each block is first reduced to 16
 * bytes by NH, the universal hash of UMAC (RFC 4418), under two random keys that never leave the
 * process. Each key lets a pair of blocks collide with a chance of 2^-32. */
#include "import/digest.h"

#define BLOCK 4096
#define WORDS (BLOCK / 4)
#define KEYS 2

struct NnHasher {
    GChecksum *outer;
    uint64_t size;
    uint8_t rest[BLOCK]; /* the last size % BLOCK bytes */
};

static uint32_t keys[KEYS][WORDS];

static void *draw_keys(void *unused)
{
    /* A generator of our own, since an application may seed the global one. */
    g_autoptr(GRand) random = g_rand_new();
    for (int k = 0; k < KEYS; k++) {
        for (int i = 0; i < WORDS; i++)
            keys[k][i] = g_rand_int(random);
    }
    return NULL;
}

NnHasher *nn_hasher_new(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, draw_keys, NULL);
    NnHasher *hasher = g_new0(NnHasher, 1);
    hasher->outer = g_checksum_new(G_CHECKSUM_SHA256);
    return hasher;
}

void nn_hasher_free(NnHasher *hasher)
{
    g_checksum_free(hasher->outer);
    g_free(hasher);
}

static uint32_t keyed_word(const uint8_t *block, const uint32_t *key, size_t i)
{
    uint32_t word;
    memcpy(&word, block + i * sizeof word, sizeof word);
    return word + key[i];
}

static void add_block(NnHasher *hasher, const uint8_t *block)
{
    for (int k = 0; k < KEYS; k++) {
        uint64_t sum = 0;
        for (size_t i = 0; i < WORDS / 2; i++)
            sum += (uint64_t) keyed_word(block, keys[k], i) *
                   keyed_word(block, keys[k], i + WORDS / 2);
        g_checksum_update(hasher->outer, (const guchar *) &sum, sizeof sum);
    }
}

void nn_hasher_add(NnHasher *hasher, const void *data, size_t size)
{
    for (const uint8_t *next = data; size;) {
        const size_t held = hasher->size % BLOCK, part = MIN(size, BLOCK - held);
        if (part < BLOCK)
            memcpy(hasher->rest + held, next, part);
        if (held + part == BLOCK)
            add_block(hasher, held ? hasher->rest : next);
        hasher->size += part;
        next += part;
        size -= part;
    }
}

NnDigest nn_hasher_finish(NnHasher *hasher)
{
    const size_t held = hasher->size % BLOCK;
    memset(hasher->rest + held, 0, BLOCK - held);
    add_block(hasher, hasher->rest);
    g_checksum_update(hasher->outer, (const guchar *) &hasher->size, sizeof hasher->size);

    NnDigest digest;
    g_checksum_get_digest(hasher->outer, digest.bytes, &(gsize){sizeof digest.bytes});
    return digest;
}
