/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph compiled for a back end, warmed up and ready to run. One thread may use it at a time. */
#pragma once

#include "engine/backend.h"

typedef struct NnPlan NnPlan;

/* An output that becomes an input at the next run. If any element is NaN, it becomes zeros. */
typedef struct NnStateLink {
    const char *output, *input;
} NnStateLink;

typedef struct NnPlanParams {
    NnCompileOptions compile;
    /* NULL-terminated, in the order wanted; what no output needs is dropped. The name of an input
     * gives that input as the graph got it. NULL is all outputs. */
    const char *const *outputs;
    const NnStateLink *states;
    int n_states;
} NnPlanParams;

/* `params` may be NULL. */
NnPlan *nn_plan_new(NnGraph *graph, NnBackend *backend, const NnPlanParams *params, GError **error);

/* A plan that computes the same and shares the graph and weights, but has its own activations,
 * inputs and states, which start as zeros. So the two may run at once, and either may be freed
 * first. Any thread may call this, even while `plan` runs. */
NnPlan *nn_plan_twin(const NnPlan *plan, GError **error);

/* A plan of the same graph for other `options->members`, on a back end of the same device. Any
 * thread may call this, even while `plan` runs. */
NnPlan *nn_plan_batch(const NnPlan *plan, NnBackend *backend, const NnCompileOptions *options,
                      GError **error);

/* Outputs that someone still holds stay readable. */
void nn_plan_free(NnPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnPlan, nn_plan_free)

typedef struct NnPlanInfo {
    NnBackend *backend;
    const NnGraph *graph; /* its inputs are the plan's, and so are its first `n_outputs` outputs */
    int n_outputs;
    int members; /* that it computes at once; its steps and sizes are those of all */
    int n_steps;
    const NnStep *steps;
    int passes; /* the steps on `backend` */
    size_t weight_bytes, activation_bytes, live_bytes;
} NnPlanInfo;

const NnPlanInfo *nn_plan_info(const NnPlan *plan);

/* Runs by position; see NnRun. `outputs` holds `n_outputs` for each run, and `step_ns` has
 * `n_steps`. Inputs start as zeros. Call nn_tensor_wait() on an output before reading it. */
bool nn_plan_run(NnPlan *plan, const NnRun *run, GError **error);

/* Waits until the device has done all of its calls but the last `spared`, which is 0 or 1. */
void nn_plan_await(NnPlan *plan, int spared);

typedef struct NnNamedTensor {
    const char *name;
    NnTensor *tensor;
} NnNamedTensor;

/* Runs once, with every input given by name (bound ones and states may be left out), and waits.
 * Gives an array of NnTensor. */
GPtrArray *nn_plan_run_named(NnPlan *plan, const NnNamedTensor *inputs, int count, GError **error);

/* The same, with NnRun's `step_ns`. */
GPtrArray *nn_plan_time_named(NnPlan *plan, const NnNamedTensor *inputs, int count, double *step_ns,
                              GError **error);
