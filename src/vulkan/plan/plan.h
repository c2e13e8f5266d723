/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan of shaders with its Vulkan objects. compile.c makes them, and run.c submits the plan. */
#pragma once

#include "gpu/backend.h"
#include "gpu/io/outlet.h"
#include "vulkan/io/docks.h"
#include "vulkan/io/pack.h"

typedef struct NnVkBackend {
    NnGpuBackend base;
    NnGpuBridge *bridge; /* or NULL */
} NnVkBackend;

typedef struct NnVkPlan {
    NnExecutable executable;
    NnVkDevice *device;
    NnShaderPlan *shaders;

    /* For each storage. It owns the buffers of tensors. */
    NnGpuRange *ranges;
    NnGpuShared **constants;

    NnVkDispatches dispatches;
    NnVkPacker *packer;
    NnVkDocks *docks; /* if the back end has a bridge */
    NnGpuOutlet outlet;

    /* The dispatches before the first that writes an output, whose buffer changes from run to run.
     * They are one secondary command buffer, unless that would be more than a watchdog allows. */
    int n_recorded;
    VkCommandPool pool;
    GArray *stretches; /* of VkCommandBuffer */
} NnVkPlan;

NnExecutable *nn_vk_compile(NnBackend *base, NnGraph *graph, const NnCompileOptions *options,
                            GError **error);

/* run.c */
bool nn_vk_run(NnExecutable *executable, const NnRun *run, GError **error);
