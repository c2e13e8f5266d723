/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Worker threads, lent to whoever is running a model. */
#pragma once

#include "cpu/fast/jobs.h"

typedef struct NnThreadPool NnThreadPool;

/* Workers start when they are first needed, and there are never more than its largest crew can
 * seat. Free the crews first. */
NnThreadPool *nn_thread_pool_new(int processors);
void nn_thread_pool_free(NnThreadPool *pool);

/* A caller, and the workers that help it for now. One caller may use it at a time. */
typedef struct NnCrew NnCrew;

/* `threads` counts the caller. */
NnCrew *nn_crew_new(NnThreadPool *pool, int threads);
void nn_crew_free(NnCrew *crew);

/* These go around a series of jobs. A crew that is alone gets all the workers that it can seat.
 * Several get equal parts of the workers that their callers leave processors for. */
void nn_crew_begin(NnCrew *crew);
void nn_crew_end(NnCrew *crew);

/* Returns when all tasks are done. The thread in seat i works in `scratch + i * scratch_stride`. */
void nn_crew_run(NnCrew *crew, const NnJob *job, float *scratch, int64_t scratch_stride);
