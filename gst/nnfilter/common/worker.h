/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A thread that does one task at a time for a streaming thread, which need not wait for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef void (*NnWorkFunc)(void *task);

typedef struct NnWorker {
    const char *name;
    NnWorkFunc work;
    GThread *thread; /* started by the first task */
    GMutex lock;
    GCond changed;
    void *task; /* from submitting to collecting; only the owner's thread changes it */
    bool done, interrupted, stopping;
} NnWorker;

void nn_worker_init(NnWorker *worker, const char *name, NnWorkFunc work);
void nn_worker_clear(NnWorker *worker); /* after nn_worker_stop() */

/* Only while `worker->task` is NULL. */
void nn_worker_submit(NnWorker *worker, void *task);

/* Gives the task back if it is done, else NULL. */
void *nn_worker_collect(NnWorker *worker);

/* Waits until the task is done. False if that was interrupted. */
bool nn_worker_wait(NnWorker *worker);

/* From any thread. It lasts until it is called with false. */
void nn_worker_interrupt(NnWorker *worker, bool interrupted);

/* Ends the thread, and gives back the task, if any. Submitting starts it again. */
void *nn_worker_stop(NnWorker *worker);
