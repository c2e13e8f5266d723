/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compiled model's one queue. Requests from any thread are served in the order in which they
 * came. The first in line runs on its own thread, so a lone stream waits for nobody and changes no
 * thread, and it takes all that wait along as a batch. Where the device has room for several runs
 * at once, they run on twins of the plan. */
#pragma once

#include "runtime/compiled/ladder.h"
#include "runtime/errand.h"
#include "runtime/profile.h"

typedef struct NnQueue NnQueue;

/* Takes `plan`. `width` runs may go on at once, and `helpers` runs are served by threads
 * of nn_queue_start(). */
NnQueue *nn_queue_new(NnPlan *plan, int width, int helpers, const NnBatching *batching,
                      GError **error);
void nn_queue_free(NnQueue *queue);

/* What a stream owns of a model with state. It starts as zeros. */
typedef struct NnState {
    NnPlan *plan;
    guint64 epoch; /* of the last request */
} NnState;

void nn_queue_release_state(NnQueue *queue, NnState *state);

/* Parts of one frame: the frame itself, its objects or its tiles. */
typedef struct NnRequest {
    const NnFrame *frame;
    const NnPacking *packings;
    int count;
    NnTensor **outputs; /* gets the plan's for each packing; the caller drops them */

    NnState *state; /* one request at a time may use it */
    guint64 epoch;  /* the state starts again from zeros if this differs from the last */

    /* Optional, in place of `outputs`: is lent those of each packing in turn, while the plan is
     * still this request's, as pictures on the GPU need. */
    bool (*consume)(void *data, int packing, NnTensor *const *outputs, GError **error);
    void *data;

    NnProfile *profile;        /* optional; it knows the plan */
    GCancellable *cancellable; /* optional; ends the wait, with NN_ERROR_CANCELLED */
} NnRequest;

/* Gives the members of the largest run that it had a part in, or 0 after a failure. The outputs may
 * still be on the device. */
int nn_queue_run(NnQueue *queue, const NnRequest *request, GError **error);

/* The requests that stand in line. */
int nn_queue_count_waiting(NnQueue *queue);

/* A request of tensors, as nn_plan_run_named(). `profile` and `cancellable` may be NULL. */
GPtrArray *nn_queue_run_named(NnQueue *queue, const NnNamedTensor *inputs, int count,
                              NnProfile *profile, GCancellable *cancellable, GError **error);

/* Waits for a turn, and lends `use` a plan for one member during it. */
bool nn_queue_lend(NnQueue *queue, bool (*use)(NnPlan *plan, void *data, GError **error),
                   void *data, GCancellable *cancellable, GError **error);

/* For a caller that must not wait: `func` makes its request on one of the queue's threads. */
NnErrand *nn_queue_start(NnQueue *queue, NnErrandFunc func, void *data);
