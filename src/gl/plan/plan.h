/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan of shaders with its GL objects. compile.c makes them, and run.c replays the plan. */
#pragma once

#include "gl/io/pack.h"
#include "gpu/backend.h"
#include "gpu/io/outlet.h"

typedef struct NnGlBackend {
    NnGpuBackend base;
    GstGLContext *loader; /* where long work happens; may be the device's own context */
} NnGlBackend;

typedef struct NnGlPlan {
    NnExecutable executable;
    NnGlDevice *device;
    GstGLContext *loader; /* the back end's, until the plan is loaded */
    NnShaderPlan *shaders;

    NnGlStorage *storages; /* for each of those in `shaders` */
    NnGlDispatches dispatches;
    NnGlPacker *packer;
    NnGpuOutlet outlet;
    NnGlCanvas canvas; /* of the device's own context */
} NnGlPlan;

NnExecutable *nn_gl_compile(NnBackend *base, NnGraph *graph, const NnCompileOptions *options,
                            GError **error);

/* memory.c, on a GL thread. */
bool nn_gl_allocate(NnGlPlan *plan, GError **error);
void nn_gl_deallocate(NnGlPlan *plan);

/* run.c */
bool nn_gl_run(NnExecutable *executable, const NnRun *run, GError **error);
void nn_gl_await(NnExecutable *executable, int spared);
/* Runs each dispatch once, in a hop to the loader of its own. */
bool nn_gl_warm_up(NnGlPlan *plan, const NnCompileOptions *options, GError **error);
