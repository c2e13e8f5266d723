/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The vectorised, threaded CPU back end. */
#pragma once

#include "engine/backend.h"

/* `threads` counts the calling thread; 0 is one for each processor, up to 8. The back end's plans
 * share its threads: a plan that finds them busy runs on its caller's thread alone. */
NnBackend *nn_cpu_backend_new(int threads);

/* For tests: 0 is the widest instruction set that this processor has, as above, and each further
 * `variant` is a narrower one. NULL once there are no more. */
NnBackend *nn_cpu_backend_new_variant(int threads, int variant);

/* For tests: the jobs of one run of what this back end has compiled. */
int nn_cpu_count_jobs(const NnExecutable *executable);
