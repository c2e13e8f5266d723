/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A network compiled for one input size on one back end. Reference counted; one thread may run it
 * at a time. */
#pragma once

#include "network.h"

typedef struct NnProgram {
    NnNetwork *network; /* as it was compiled */
    NnSize size;
    NnChoice choice;
    NnPlan *plan;
    int n_outputs; /* named by `network->outputs` */

    int image_input;
    GPtrArray *zeros; /* for each input of the plan: a state's first value, or NULL */
    guint64 epoch;    /* of the last run */
} NnProgram;

/* Takes the back end, the precision and the like from the network's properties. The contexts are
 * those of nn_gl_backend_new(), or NULL. */
NnProgram *nn_program_compile(NnNetwork *network, NnSize size, bool pictures, GstGLContext *context,
                              GstGLContext *loader, GCancellable *cancellable, GError **error);

NnProgram *nn_program_ref(NnProgram *program);
void nn_program_unref(NnProgram *program); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnProgram, nn_program_unref)

/* Runs once for each of `run->count` packings of `frame`. It fills in the run's feeds. States start
 * again from zero if `epoch` is not that of the run before. */
bool nn_program_run(NnProgram *program, guint64 epoch, const NnFrame *frame,
                    const NnPacking *packings, NnRun run, GError **error);
