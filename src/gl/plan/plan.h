/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan of shaders with its GL objects. compile.c makes them, and run.c replays the plan. */
#pragma once

#include "gl/io/pack.h"
#include "gl/io/staging.h"
#include "gl/io/vault.h"

typedef struct NnGlBackend {
    NnBackend backend;
    NnGlDevice *device;
    GstGLContext *loader; /* where long work happens; may be the device's own context */
    NnGlStaging *staging;
    NnShaderCaps caps;
    int forced_tiling;
} NnGlBackend;

typedef struct NnGlPlan {
    NnExecutable executable;
    NnGlDevice *device;
    GstGLContext *loader; /* the back end's, until the plan is loaded */
    NnShaderPlan *shaders;

    NnGlStorage *storages; /* for each of those in `shaders` */
    NnGlStorage *exports;  /* the one that is pointed at a read-back buffer for each run */
    NnGlDispatches dispatches;
    NnGlPacker *packer;
    NnGlRing *ring;
    NnGlVault *vault;  /* if an output is gated */
    NnGlCanvas canvas; /* of the device's own context */
} NnGlPlan;

NnExecutable *nn_gl_compile(NnBackend *base, NnGraph *graph, const NnCompileOptions *options,
                            GError **error);

/* memory.c, on a GL thread. Plans with equal constants share one copy on the device. */
bool nn_gl_allocate(NnGlPlan *plan, GError **error);
void nn_gl_deallocate(NnGlPlan *plan);

/* tune.c. Recalling sets the tilings that this driver has timed before; tuning, on a GL thread,
 * times those of a loaded plan that it has not, and says if any changed. */
void nn_gl_recall_tilings(const NnGlDevice *device, NnShaderPlan *shaders);
bool nn_gl_tune(NnGlPlan *plan, const NnCompileOptions *options, bool *changed, GError **error);

/* run.c */
bool nn_gl_run(NnExecutable *executable, const NnRun *run, GError **error);
void nn_gl_await(NnExecutable *executable, int spared);
/* Runs each dispatch once, in a hop to the loader of its own. */
bool nn_gl_warm_up(NnGlPlan *plan, const NnCompileOptions *options, GError **error);
