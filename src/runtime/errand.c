/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/errand.h"

typedef enum Phase {
    WAITING,
    RUNNING,
    DONE,
} Phase;

/* The owner and the pool each hold a reference. */
struct NnErrand {
    NnErrandFunc func;
    void *data;
    GMutex lock;
    GCond changed;
    Phase phase;
};

static void wake_all(GCancellable *cancellable, void *data)
{
    const NnWake *wake = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(wake->lock);
    g_cond_broadcast(wake->changed);
}

void nn_wake_connect(NnWake *wake)
{
    if (wake->cancellable)
        wake->handler = g_cancellable_connect(wake->cancellable, G_CALLBACK(wake_all), wake, NULL);
}

void nn_wake_disconnect(NnWake *wake)
{
    g_cancellable_disconnect(wake->cancellable, wake->handler);
}

static void clear(void *data)
{
    NnErrand *errand = data;
    g_mutex_clear(&errand->lock);
    g_cond_clear(&errand->changed);
}

static bool advance(NnErrand *errand, Phase from, Phase to)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&errand->lock);
    if (errand->phase != from)
        return false;
    errand->phase = to;
    g_cond_broadcast(&errand->changed);
    return true;
}

static void serve(void *data, void *unused)
{
    NnErrand *errand = data;
    if (advance(errand, WAITING, RUNNING)) {
        errand->func(errand->data);
        advance(errand, RUNNING, DONE);
    }
    g_atomic_rc_box_release_full(errand, clear);
}

GThreadPool *nn_errand_pool_new(int threads)
{
    return g_thread_pool_new(serve, NULL, threads, threads > 0, NULL);
}

static GThreadPool *unbounded_pool(void)
{
    static GThreadPool *pool;
    if (g_once_init_enter(&pool))
        g_once_init_leave(&pool, nn_errand_pool_new(-1));
    return pool;
}

NnErrand *nn_errand_start(GThreadPool *pool, NnErrandFunc func, void *data)
{
    NnErrand *errand = g_atomic_rc_box_new(NnErrand);
    *errand = (NnErrand){func, data};
    g_mutex_init(&errand->lock);
    g_cond_init(&errand->changed);
    g_thread_pool_push(pool ? pool : unbounded_pool(), g_atomic_rc_box_acquire(errand), NULL);
    return errand;
}

bool nn_errand_is_done(NnErrand *errand)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&errand->lock);
    return errand->phase == DONE;
}

bool nn_errand_wait(NnErrand *errand, GCancellable *cancellable)
{
    NnWake wake = {&errand->lock, &errand->changed, cancellable};
    nn_wake_connect(&wake);
    g_mutex_lock(&errand->lock);
    while (errand->phase != DONE && !g_cancellable_is_cancelled(cancellable))
        g_cond_wait(&errand->changed, &errand->lock);
    const bool done = errand->phase == DONE;
    g_mutex_unlock(&errand->lock);
    nn_wake_disconnect(&wake);
    return done;
}

void nn_errand_free(NnErrand *errand)
{
    if (!errand)
        return;
    if (!advance(errand, WAITING, DONE))
        nn_errand_wait(errand, NULL);
    g_atomic_rc_box_release_full(errand, clear);
}
