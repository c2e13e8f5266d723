/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "worker.h"

void nn_worker_init(NnWorker *worker, const char *name, NnWorkFunc work)
{
    *worker = (NnWorker){.name = name, .work = work};
    g_mutex_init(&worker->lock);
    g_cond_init(&worker->changed);
}

void nn_worker_clear(NnWorker *worker)
{
    g_mutex_clear(&worker->lock);
    g_cond_clear(&worker->changed);
}

static gpointer serve(gpointer data)
{
    NnWorker *worker = data;
    g_mutex_lock(&worker->lock);
    while (!worker->stopping) {
        void *task = worker->task;
        if (!task || worker->done) {
            g_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        g_mutex_unlock(&worker->lock);
        worker->work(task);
        g_mutex_lock(&worker->lock);
        worker->done = true;
        g_cond_broadcast(&worker->changed);
    }
    g_mutex_unlock(&worker->lock);
    return NULL;
}

static void set_flag(NnWorker *worker, bool *flag, bool value)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    *flag = value;
    g_cond_broadcast(&worker->changed);
}

void nn_worker_submit(NnWorker *worker, void *task)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    worker->task = task;
    worker->done = false;
    if (!worker->thread)
        worker->thread = g_thread_new(worker->name, serve, worker);
    g_cond_broadcast(&worker->changed);
}

void *nn_worker_collect(NnWorker *worker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    return worker->done ? g_steal_pointer(&worker->task) : NULL;
}

bool nn_worker_wait(NnWorker *worker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    while (!worker->done && !worker->interrupted)
        g_cond_wait(&worker->changed, &worker->lock);
    return !worker->interrupted;
}

void nn_worker_interrupt(NnWorker *worker, bool interrupted)
{
    set_flag(worker, &worker->interrupted, interrupted);
}

void *nn_worker_stop(NnWorker *worker)
{
    set_flag(worker, &worker->stopping, true);
    g_clear_pointer(&worker->thread, g_thread_join);
    set_flag(worker, &worker->stopping, false);
    return g_steal_pointer(&worker->task);
}
