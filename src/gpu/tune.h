/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times the most promising tilings of each product, and keeps the winners in a key file. A layer
 * is known by its dimensions alone, so models share what is learnt. */
#pragma once

#include "gpu/gpu.h"
#include "shader/shader.h"

/* How a driver tries dispatches on a loaded plan's storages. It clears what was built itself. */
typedef struct NnGpuStopwatch {
    bool (*build)(void *data, NnShaderDispatch *const *dispatches, int count, GError **error);
    /* Runs some of those one after the other, and adds the nanoseconds of each to `ns`. */
    bool (*time)(void *data, int first, int count, double *ns, GError **error);
    void *data;
} NnGpuStopwatch;

/* Sets the tilings that this driver has timed before. */
void nn_gpu_recall_tilings(const NnGpu *gpu, NnShaderPlan *shaders);

/* Times those that it has not, and says if any changed. */
bool nn_gpu_tune(const NnGpu *gpu, NnShaderPlan *shaders, const NnGpuStopwatch *stopwatch,
                 const NnCompileOptions *options, bool *changed, GError **error);
