/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a back end gives the engine. Users of the engine need only plan.h. */
#pragma once

#include "engine/graph/graph.h"
#include "engine/packing.h"

typedef enum NnPrecision {
    NN_PRECISION_FP32,
    NN_PRECISION_FP16, /* a back end may keep weights and activations in halves */
} NnPrecision;

#define NN_MAX_MEMBERS 64

typedef struct NnCompileOptions {
    NnPrecision precision;
    bool unoptimised; /* no rewriting and no fusion, for tests and for finding faults */
    bool tune;        /* time kernel variants on this device, and remember the best */

    /* If set, a GPU back end keeps each output that is one picture of this layout, with up to four
     * channels, on the device: see NnTensor.texture. Check for that, since a plan with CPU steps
     * still gives plain tensors. */
    NnImageLayout pictures;

    /* Optional: a GPU back end may keep the output `gated` on the device, but for the rows that
     * pass this: see nn_tensor_skim(). It must fit the output, or in a batch each member's. */
    NnGate gate;
    int gated;

    /* Above 1, a plan computes so many of a call's runs at once, as a batch. It then has no state,
     * and an input keeps its value only while no run of a call feeds it. Back ends ignore this. */
    int members;

    /* Optional; called now and then with how much of `stage` is done. False cancels. */
    bool (*progress)(void *data, const char *stage, int done, int total);
    void *progress_data;
} NnCompileOptions;

/* Calls `progress`, and fails if that cancels. */
bool nn_compile_progress(const NnCompileOptions *options, const char *stage, int done, int total,
                         GError **error);

/* One input of one run: a tensor, a frame, or neither, which keeps what the input last had. */
typedef struct NnFeed {
    NnTensor *tensor;
    const NnFrame *frame;
    const NnPacking *packing;

    /* Or, for an input of several pictures, a frame for each of the first so many. */
    const struct NnFeed *members;
    int n_members;
} NnFeed;

/* How many pictures it fills from frames, and the feed of each. */
static inline int nn_feed_count_frames(const NnFeed *feed)
{
    return feed->frame ? 1 : feed->n_members;
}

static inline const NnFeed *nn_feed_member(const NnFeed *feed, int member)
{
    return feed->frame ? feed : &feed->members[member];
}

/* One or more runs, handed to the device together and read back together. */
typedef struct NnRun {
    int count;           /* at least 1 */
    const NnFeed *feeds; /* for each run, one for each of the graph's inputs, in order */
    NnTensor **outputs;  /* gets, for each run, one for each output; NULL for a state */
    bool blocking;       /* the caller will read at once, so waiting in the run is cheaper */
    double *step_ns;     /* if set, gets the time of each step added to it; this slows the run */
    /* The caller drops the outputs before the next run or the plan's end, so a back end may hand
     * out its own host memory instead of a copy. */
    bool borrowing;
} NnRun;

/* A unit of work: on a GPU, one pass. */
typedef struct NnStep {
    char *name; /* of the model's node */
    /* What runs, as "conv 3x3 + RELU". The CPU back end adds any nodes that it leaves to the
     * reference, as " (reference: cast int32, ADD int32)". */
    char *kernel;
    const char *backend;    /* "gl", "cpu" and so on */
    const char *cpu_reason; /* set if the plan's own back end cannot run it */
    NnShape shape;          /* of its result */
    double flops, bytes;
    GArray *after; /* of int: the steps whose results it reads */
} NnStep;

/* A graph, compiled. It heads the back end's own struct. Inputs start as zeros. */
typedef struct NnExecutable NnExecutable;
struct NnExecutable {
    GArray *steps; /* of NnStep, from nn_steps_new() */
    size_t weight_bytes;
    size_t activation_bytes;
    size_t live_bytes; /* the largest set of activations that is live at once */

    /* The feeds are already checked. After a failure, the caller drops any outputs. */
    bool (*run)(NnExecutable *self, const NnRun *run, GError **error);
    /* Optional: see nn_plan_await(). */
    void (*await)(NnExecutable *self, int spared);
    /* Optional: see nn_plan_twin(). Without it, the graph is compiled again. */
    NnExecutable *(*twin)(const NnExecutable *self, GError **error);
    void (*free)(NnExecutable *self);
};

/* An array that frees its steps' `name`, `kernel` and `after`. */
GArray *nn_steps_new(void);

typedef struct NnBackendFuncs {
    /* The graph has no tail, no bound input, no empty value and nothing that `refuses` named. */
    NnExecutable *(*compile)(NnBackend *self, NnGraph *graph, const NnCompileOptions *options,
                             GError **error);

    /* Optional: sets reasons[value], a static string, for each node that it cannot run. */
    void (*refuses)(NnBackend *self, const NnGraph *graph, const char **reasons);

    /* Optional: copies a frame in host memory to where the device can fetch it by itself, and sets
     * `frame->staged`, unless it has no such place. Any thread may call these, beside any run. */
    void (*stage)(NnBackend *self, NnFrame *frame);
    void (*unstage)(NnBackend *self, NnFrame *frame);

    /* Only those on the CPU have this: one node's result, for folding and for the tail. */
    NnTensor *(*evaluate)(NnBackend *self, const NnNode *node, NnTensor *const *operands,
                          GError **error);

    /* Optional: for a back end from g_atomic_rc_box_new0(). Without it, the back end is static. */
    GDestroyNotify clear;
} NnBackendFuncs;

struct NnBackend {
    const NnBackendFuncs *funcs;
    const char *name;      /* "gl", "vulkan", "cpu" or "reference" */
    const char *renderer;  /* the device, in words */
    NnBackend *host;       /* owned; for the tail if this cannot evaluate; NULL for the reference */
    bool reads_textures;   /* else, frames must be in host memory */
    double batch_flops;    /* up to this much work in a run, a batch pays; 0 if it never does */
    const char *driver;    /* a GPU's, with its version */
    const char *shortfall; /* optional: what it could do with more installed, and how to get that */
};

NnBackend *nn_backend_ref(NnBackend *backend);
void nn_backend_unref(NnBackend *backend); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnBackend, nn_backend_unref)
