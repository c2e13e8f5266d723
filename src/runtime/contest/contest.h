/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Settles a provisional choice: times a model on that back end and on its rivals, in the
 * background. Each user has its own NnContest. Those of one model on one device share their
 * verdict, which is also remembered on disk. */
#pragma once

#include "runtime/contest/trial.h"

typedef struct NnContest NnContest;

typedef struct NnVerdict {
    NnBackendKind winner;
    char *reason;
} NnVerdict;

/* NULL unless `choice` is provisional. Where there is a verdict already, it names the winner in
 * `target`. The workload's `outputs` must outlive it. */
NnContest *nn_contest_new(const NnChoice *choice, const NnWorkload *workload, NnTarget *target);

/* Stops its trials, after the run that is under way. Another user's then take over. Accepts NULL.
 */
void nn_contest_free(NnContest *contest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnContest, nn_contest_free)

/* Begins the trials, if they are still needed and it has not done so. `compiled` is the workload
 * for that target; it was waited for, and stays until the contest is freed or awaited. */
void nn_contest_begin(NnContest *contest, NnCompiled *compiled);

/* NULL until there is one. It then stays, for as long as the contest does. */
const NnVerdict *nn_contest_verdict(const NnContest *contest);

/* The same, after its trials if they have begun. */
const NnVerdict *nn_contest_await(NnContest *contest);
