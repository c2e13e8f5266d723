/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Work on a thread of GLib's pools, for an owner that asks now and then whether it is done. GTask
 * would tell only through a main loop, and streaming threads have none. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

typedef struct NnErrand NnErrand;
typedef void (*NnErrandFunc)(void *data);

/* So many threads, which take errands in order. Free it with g_thread_pool_free(), not at once. */
GThreadPool *nn_errand_pool_new(int threads);

/* With no `pool`, it begins at once. */
NnErrand *nn_errand_start(GThreadPool *pool, NnErrandFunc func, void *data);

/* Any number of threads may be in these two. Waiting is false if `cancellable` fired first. */
bool nn_errand_is_done(NnErrand *errand);
bool nn_errand_wait(NnErrand *errand, GCancellable *cancellable);

/* An errand that has not begun never will; one that has is waited for. Accepts NULL. */
void nn_errand_free(NnErrand *errand);

/* A condition whose waiters a cancellable can wake. */
typedef struct NnWake {
    GMutex *lock;
    GCond *changed;
    GCancellable *cancellable; /* may be NULL */
    gulong handler;
} NnWake;

/* Both without the lock. */
void nn_wake_connect(NnWake *wake);
void nn_wake_disconnect(NnWake *wake);
