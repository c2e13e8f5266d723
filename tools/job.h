/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The model that the command line names, on its way to a plan. Errors name the model. */
#pragma once

#include "engine/model.h"
#include "engine/plan/plan.h"
#include "options.h"

typedef struct Job {
    const Options *options;
    NnModel *model;
    GArray *bindings; /* of NnBinding, from --input and --shape */
    NnGraph *graph;
    NnPlan *plan;
    GArray *feeds; /* of NnNamedTensor, whose names are the bindings' and the graph's */
} Job;

bool job_load(Job *job, const Options *options, GError **error);
bool job_build(Job *job, GError **error);
bool job_compile(Job *job, NnBackend *backend, GError **error);

/* Feeds seeded random values to the inputs that have no --input. Needs the graph. */
bool job_invent_feeds(Job *job, GError **error);

/* Runs `plan`, which has the graph's inputs, on the feeds. Gives an array of NnTensor. */
GPtrArray *job_run(const Job *job, NnPlan *plan, GError **error);

void job_clear(Job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

/* An array of NnNamedTensor that owns the tensors. */
GArray *feeds_new(void);
