/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cpu/fast/lower/weights.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define HASHED_WORDS 64

typedef struct Weights {
    float *data;
    int64_t count;
    int users;
} Weights;

static GMutex lock;
static GHashTable *by_content, *by_address; /* while there are any */

static guint hash(const void *key)
{
    const Weights *weights = key;
    guint sum = (guint) weights->count;
    for (int64_t i = 0; i < weights->count; i += weights->count / HASHED_WORDS + 1) {
        guint32 word;
        memcpy(&word, &weights->data[i], sizeof word);
        sum = 31 * sum + word;
    }
    return sum;
}

static gboolean equal(const void *first, const void *second)
{
    const Weights *a = first, *b = second;
    return a == b || (a->count == b->count && memcmp((const char *) a->data, (const char *) b->data,
                                                     a->count * sizeof(float)) == 0);
}

float *nn_weights_share(float *data, int64_t count)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!by_content) {
        by_content = g_hash_table_new(hash, equal);
        by_address = g_hash_table_new_full(NULL, NULL, free, g_free);
    }
    const Weights fresh = {data, count};
    Weights *weights = g_hash_table_lookup(by_content, &fresh);
    if (weights) {
        free(data);
    } else {
        weights = g_memdup2(&fresh, sizeof fresh);
        g_hash_table_add(by_content, weights);
        g_hash_table_insert(by_address, data, weights);
    }
    weights->users++;
    return weights->data;
}

void nn_weights_release(void *data)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Weights *weights = by_address ? g_hash_table_lookup(by_address, data) : NULL;
    if (!weights)
        free(data);
    if (!weights || --weights->users)
        return;
    g_hash_table_remove(by_content, weights);
    g_hash_table_remove(by_address, data);
    if (g_hash_table_size(by_address) == 0) {
        g_clear_pointer(&by_content, g_hash_table_unref);
        g_clear_pointer(&by_address, g_hash_table_unref);
    }
}
