/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Threads that share out the tasks of one job after another. */
#pragma once

#include "cpu/fast/jobs.h"

typedef struct NnThreadPool NnThreadPool;

/* `threads` counts the caller. The others start when they are first needed. */
NnThreadPool *nn_thread_pool_new(int threads);
void nn_thread_pool_free(NnThreadPool *pool);

/* Takes the pool for a series of jobs. Gives NULL, which stands for the caller alone, if another
 * thread has it. Until it is released, idle workers stay awake for a moment after each job. */
NnThreadPool *nn_thread_pool_acquire(NnThreadPool *pool);
void nn_thread_pool_release(NnThreadPool *pool);

/* Returns when all tasks are done. Thread i works in `scratch + i * scratch_stride`. */
void nn_thread_pool_run(NnThreadPool *pool, const NnJob *job, float *scratch,
                        int64_t scratch_stride);
