/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Objects that are known by a key for as long as anybody uses them. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* It heads the object. */
typedef struct NnRegistered {
    char *key;
    int users;
} NnRegistered;

/* A static one starts as zeros, but for `fits`. */
typedef struct NnRegistry {
    /* Optional: a further condition on two entries with one key. Called under the lock. */
    bool (*fits)(const NnRegistered *known, const NnRegistered *fresh);
    GMutex lock;
    GList *entries;
} NnRegistry;

/* Gives the entry that is like `fresh`, with one more user. If there is none that is `fresh`, and
 * the optional `begin` has been called on it before anybody else can find it. */
NnRegistered *nn_registry_join(NnRegistry *registry, NnRegistered *fresh,
                               void (*begin)(NnRegistered *fresh));

/* True for the last user, who frees the object. Nobody can find it any more. */
bool nn_registry_leave(NnRegistry *registry, NnRegistered *entry);
