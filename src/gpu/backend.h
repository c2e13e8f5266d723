/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the back ends of both drivers are made of. */
#pragma once

#include "gpu/io/staging.h"
#include "shader/shader.h"

/* It heads the driver's own struct. */
typedef struct NnGpuBackend {
    NnBackend backend;
    NnGpu *gpu;
    NnGpuStaging *staging;
    NnShaderCaps caps;
    int forced_tiling;
} NnGpuBackend;

/* Takes a reference to `gpu`. The driver fills in the back end's `funcs`, `name` and `renderer`. */
void nn_gpu_backend_init(NnGpuBackend *self, NnGpu *gpu, const NnShaderCaps *caps);
void nn_gpu_backend_clear(NnGpuBackend *self);

static inline const NnShaderCaps *nn_gpu_caps_of(const NnBackend *backend)
{
    return &((const NnGpuBackend *) backend)->caps;
}

/* For NnBackendFuncs. */
void nn_gpu_refuses(NnBackend *backend, const NnGraph *graph, const char **reasons);
void nn_gpu_stage(NnBackend *backend, NnFrame *frame);
void nn_gpu_unstage(NnBackend *backend, NnFrame *frame);

/* All of a compilation that needs no device: a plan, with its dispatches written. */
NnShaderPlan *nn_gpu_plan_shaders(const NnGpuBackend *backend, const NnGraph *graph,
                                  const NnCompileOptions *options, GError **error);

/* But for its functions. */
NnExecutable nn_gpu_executable_of(const NnShaderPlan *shaders);

/* Finds the object that has a storage's constants, or else lets `upload` make it. So plans with
 * equal constants share one copy on the device. */
NnGpuShared *nn_gpu_share_constants(NnGpu *gpu, const NnShaderPlan *shaders,
                                    const NnShaderStorage *storage, int kind,
                                    uintptr_t (*upload)(NnGpu *gpu, const NnShaderStorage *storage,
                                                        GBytes *bytes, GError **error),
                                    GError **error);
