/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph compiled for GL. compile.c fills it in stages, a file each; run.c replays it. */
#pragma once

#include "engine/schedule/schedule.h"
#include "gl/io/pack.h"
#include "gl/io/readback.h"
#include "gl/kernels/product.h"

typedef struct NnGlBackend {
    NnBackend backend;
    NnGlDevice *device;
    GstGLContext *loader; /* where long work happens; may be the device's own context */
    NnGlCaps caps;
    int forced_tiling;
} NnGlBackend;

typedef struct NnGlTask {
    int level; /* tasks of one level do not depend on each other */

    NnGlTiling tiling; /* of a product */
} NnGlTask;

typedef struct NnGlOutput {
    int64_t first_word;  /* in a run's exported block */
    NnGlStorage picture; /* or, if its `texels` is set, it stays on the device */
    int channel_axis, width;
    NnGlStorage words; /* if its `texels` is set, a draw puts the output here on its way out */
} NnGlOutput;

typedef struct NnGlPlan {
    NnExecutable executable;
    NnGlDevice *device;
    NnGlCaps caps;
    bool halves;
    NnGraph *graph;
    NnSchedule *schedule;
    NnGlTask *tasks;
    NnGlPlace *places; /* for each value */
    NnGlOutput *outputs;

    GPtrArray *storages;  /* of NnGlStorage: the activations, with the inputs first */
    int64_t input_texels; /* at the start of a buffer that holds them all */
    int n_input_storages;
    NnGlConstants *constants;
    NnGlStorage exports; /* is pointed at a read-back buffer for each run */

    GArray *passes; /* of NnGlPass */
    GLuint offsets_buffer;
    NnGlPacker *packer;
    NnGlRing *ring;
    NnGlCanvas canvas; /* of the device's own context */
} NnGlPlan;

NnExecutable *nn_gl_compile(NnBackend *base, NnGraph *graph, const NnCompileOptions *options,
                            GError **error);

/* lanes.c: sets each value's `lanes`; and the axis that its users would like, or -1, in `wanted`.
 * Without a schedule, only inputs count as stored. */
void nn_gl_choose_lanes(const NnGraph *graph, const NnSchedule *schedule, NnGlPlace *places,
                        int *wanted);

/* fusion.c */
NnSchedule *nn_gl_schedule(const NnGraph *graph, const NnGlCaps *caps, bool unfused);

/* draws.c: for fragment shaders, changes the layouts and formats of places that have no storage
 * yet. */
bool nn_gl_lay_out_for_draws(NnGlPlan *plan, GError **error);

/* memory.c: gives every stored value its place. */
bool nn_gl_plan_memory(NnGlPlan *plan, GError **error);

/* passes.c */
void nn_gl_assign_levels(NnGlPlan *plan);
bool nn_gl_task_product(const NnGlPlan *plan, int task, NnGlProduct *product);
bool nn_gl_write_pass(NnGlPlan *plan, const int *tasks, int count, NnGlPass *pass, GError **error);
bool nn_gl_write_passes(NnGlPlan *plan, GError **error);

/* tune.c. Recalling sets the tilings that this driver has timed before; tuning, on a GL thread,
 * times those of a loaded plan that it has not, and says if any changed. */
void nn_gl_recall_tilings(NnGlPlan *plan);
bool nn_gl_tune(NnGlPlan *plan, const NnCompileOptions *options, bool *changed, GError **error);

/* run.c */
bool nn_gl_run(NnExecutable *executable, const NnRun *run, GError **error);
/* On a GL thread. */
bool nn_gl_warm_up(NnGlPlan *plan, const NnCompileOptions *options, GError **error);
