/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each step's time over many runs, and a trace that Perfetto opens. One thread at a time.
 *
 *     run.step_ns = nn_profile_begin(profile);
 *     nn_plan_run(plan, &run, error);
 *     nn_profile_end(profile);
 */
#pragma once

#include "engine/plan/plan.h"

typedef struct NnProfile NnProfile;

NnProfile *nn_profile_new(void);
void nn_profile_free(NnProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnProfile, nn_profile_free)

/* The runs that follow are of this plan, which may be freed before the profile. Means start anew,
 * and the trace goes on. */
void nn_profile_set_plan(NnProfile *profile, const NnPlanInfo *info);

double *nn_profile_begin(NnProfile *profile);
void nn_profile_end(NnProfile *profile);

double nn_profile_mean_ns(const NnProfile *profile, int step);

/* In Chrome's trace format. It holds the first runs, up to 100,000 steps in all. */
char *nn_profile_trace(const NnProfile *profile);
bool nn_profile_write_trace(const NnProfile *profile, const char *path, GError **error);
