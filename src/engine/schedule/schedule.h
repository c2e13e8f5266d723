/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fusion: decides which values get memory, and groups the other nodes into the tasks that compute
 * them. A back end says what it can fuse; the walk is the same for all. */
#pragma once

#include "engine/backend.h"

/* Computes `result` from stored values. If it has an `anchor`, then elementwise nodes of the same
 * shape (its epilogue) lead from that to the result. */
typedef struct NnTask {
    NnValue result;
    NnValue anchor; /* a heavy node, or NN_NONE */
    int output; /* or -1; if set, the task delivers that output of the graph, and stores nothing */
    GArray *nodes; /* of NnValue, ascending: all that it computes */
    GArray *reads; /* of NnValue: the stored values, inputs and constants that those nodes name */
} NnTask;

/* How a value would be used, if it were computed where it is needed. */
typedef struct NnUse {
    bool aligned; /* only elementwise nodes of its own shape lie between it and a task's result */
    bool shared;  /* it is needed at several places */
    double reuse; /* how often each element is needed, roughly */
    double loads; /* how many of its elements the resamples on the way read for one result */
    NnValue consumer; /* the nearest node on the way that is not elementwise, or NN_NONE */
    NnValue kernel;   /* the nearest heavy one, or NN_NONE */
} NnUse;

typedef struct NnSchedulePolicy {
    /* Whether to compute a node inside its consumer. Anchors are found without asking. Of shared
     * values, only those with one variable operand are offered. NULL fuses aligned elementwise
     * nodes, and nothing else. */
    bool (*inlines)(void *data, NnValue value, const NnUse *use);
    void *data;
    int max_reads;     /* of a task, not counting constants; at least NN_MAX_OPERANDS */
    bool output_tasks; /* each output has a last task, into which nodes may be inlined */
    bool unfused;      /* store every value */
} NnSchedulePolicy;

typedef struct NnSchedule {
    const NnGraph *graph;
    int n_tasks;
    NnTask *tasks; /* in an order that they can run in */
    int *producer; /* for each value, the task that stores it, or -1 */
} NnSchedule;

NnSchedule *nn_schedule_new(const NnGraph *graph, const NnSchedulePolicy *policy);
void nn_schedule_free(NnSchedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnSchedule, nn_schedule_free)

/* Adds a task to the description of a step, which starts as zeros and may hold several. `step_of`
 * gives each earlier task's step; NULL if each task is a step. */
void nn_schedule_describe(const NnSchedule *schedule, int index, const int *step_of, NnStep *step);
