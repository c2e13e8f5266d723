/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Dispatches with their programs, and their recording. */
#pragma once

#include "vulkan/device/stream.h"

typedef struct NnVkDispatches {
    NnShaderDispatch *const *shaders;
    int count;
    NnGpuShared **programs;
    NnVkBuffer *offsets; /* of them all, if any has some */
    size_t *offsets_starts;
} NnVkDispatches;

/* Outside a call. The shaders and their array must outlive what is built, which needs clearing even
 * after a failure, once the GPU is done with it. */
bool nn_vk_dispatches_build(NnVkDevice *device, NnVkDispatches *built,
                            NnShaderDispatch *const *shaders, int count, bool lasting,
                            const NnCompileOptions *options, GError **error);
void nn_vk_dispatches_clear(NnVkDevice *device, NnVkDispatches *built);

/* A command buffer, and what is bound in it. Starts as {device, commands, ranges}. */
typedef struct NnVkRecorder {
    NnVkDevice *device;
    VkCommandBuffer commands; /* with NULL, nothing is recorded */
    const NnGpuRange *ranges; /* of the storages, by id */
    double max_work, work;    /* of one submission; 0 for any */

    /* Ends `commands` and begins the next: between the parts of a dispatch, and before they would
     * be over `max_work`. Without it, they are the stream's. */
    void (*turn_over)(struct NnVkRecorder *recorder);

    NnGpuRange params; /* of a packing shader */
    NnGpuRange bound[NN_VK_BINDINGS];
    const NnGpuShared *program;
} NnVkRecorder;

/* The first `groups` of a dispatch, and no barrier. */
void nn_vk_record_groups(NnVkRecorder *recorder, const NnVkDispatches *built, int index,
                         int64_t groups);

/* The dispatches from `first` up to `end`, with the barriers that they ask for. */
void nn_vk_record(NnVkRecorder *recorder, const NnVkDispatches *built, int first, int end);

/* In a call: runs dispatches one after the other, and adds the nanoseconds of each to `ns`. */
bool nn_vk_dispatches_time(NnVkDevice *device, const NnGpuRange *ranges,
                           const NnVkDispatches *built, int first, int count, double *ns,
                           GError **error);
