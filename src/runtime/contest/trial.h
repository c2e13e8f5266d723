/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times a compiled model on made-up data, with the copies that its device would need. */
#pragma once

#include "runtime/compiled/compiled.h"

/* Frames on their way into a model, or pictures on their way out. */
typedef struct NnTraffic {
    int width, rows; /* of as many bytes in RGBA; zeros if there is none */
    bool on_gpu;     /* else in system memory */
} NnTraffic;

typedef struct NnWorkload {
    NnModel *model;

    /* Either as for nn_compiled_for_network(), */
    NnNetwork *network;
    NnSize size;
    NnTraffic frames, pictures;

    /* or as for nn_compiled_for_graph(). */
    NnGraph *graph;
    const char *const *outputs;
} NnWorkload;

/* The microseconds of the best of a few runs, or 0 after a failure. They take their turns in the
 * model's queue, whose wait does not count. `context` is for the traffic that is on the GPU. */
int nn_trial_run(NnCompiled *compiled, const NnWorkload *workload, GstGLContext *context,
                 GCancellable *cancellable, GError **error);

/* For tests: microseconds that are added to each back end's time. */
void nn_trial_set_handicap(NnBackendKind kind, int us);
