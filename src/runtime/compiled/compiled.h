/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compiled model: a plan and its queue. There is one for each model, graph, device and precision,
 * whoever asks. It is compiled once, in the background, and its last user frees it. Thread-safe. */
#pragma once

#include "runtime/choice.h"
#include "runtime/compiled/queue.h"
#include "runtime/network/network.h"

typedef struct NnCompiled NnCompiled;

/* Where and how to compile. */
typedef struct NnTarget {
    NnBackendRequest backend; /* without a loader */
    NnCompileOptions options;
    int max_batch; /* 0 chooses */

    /* On a GPU, these keep the thread of the request's context free, with contexts of their own. */
    bool compile_aside, run_aside;

    /* Nobody else gets it, and it is compiled on the caller's thread, with `options.progress`. */
    bool exclusive;
} NnTarget;

/* For frames that the network sees at that size. */
NnCompiled *nn_compiled_for_network(NnNetwork *network, NnSize size, const NnTarget *target);

/* For tensors. `graph` was built from `model`, for `outputs`; NULL is all. */
NnCompiled *nn_compiled_for_graph(NnModel *model, NnGraph *graph, const char *const *outputs,
                                  const NnTarget *target);

/* The last user stops a compilation that is under way. Accepts NULL. */
void nn_compiled_release(NnCompiled *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnCompiled, nn_compiled_release)

/* Whether nn_compiled_wait() would return at once. */
bool nn_compiled_is_settled(NnCompiled *compiled);

/* False if it cannot be compiled, or with NN_ERROR_CANCELLED once `cancellable` fires. */
bool nn_compiled_wait(NnCompiled *compiled, GCancellable *cancellable, GError **error);

/* The rest is for one that was waited for. Only an exclusive one's plan may be run directly. */
const NnChoice *nn_compiled_choice(const NnCompiled *compiled);
NnQueue *nn_compiled_queue(const NnCompiled *compiled);
NnPlan *nn_compiled_plan(const NnCompiled *compiled);
