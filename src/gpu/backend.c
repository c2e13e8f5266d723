/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/backend.h"

#include "gpu/tune.h"

void nn_gpu_backend_init(NnGpuBackend *self, NnGpu *gpu, const NnShaderCaps *caps)
{
    *self = (NnGpuBackend){{.batch_flops = 1e6 * caps->batch_mflops, .driver = gpu->driver},
                           gpu,
                           nn_gpu_staging_new(gpu),
                           *caps};
}

void nn_gpu_backend_clear(NnGpuBackend *self)
{
    nn_gpu_staging_free(self->staging);
    nn_gpu_unref(self->gpu);
}

void nn_gpu_refuses(NnBackend *backend, const NnGraph *graph, const char **reasons)
{
    nn_shader_refuses(graph, reasons);
}

void nn_gpu_stage(NnBackend *backend, NnFrame *frame)
{
    const NnGpuBackend *self = (NnGpuBackend *) backend;
    /* The GPU copies from buffer to buffer, and plans keep a frame where they keep weights. */
    if (self->caps.persistent_maps && self->caps.buffer_weights)
        nn_gpu_staging_fill(self->staging, frame);
}

void nn_gpu_unstage(NnBackend *backend, NnFrame *frame)
{
    nn_gpu_staging_return(((NnGpuBackend *) backend)->staging, g_steal_pointer(&frame->staged));
}

static void force_tilings(NnShaderPlan *shaders, int n)
{
    NnShaderProduct product;
    for (int t = 0; t < shaders->schedule->n_tasks; t++) {
        if (!nn_shader_task_product(shaders, t, &product))
            continue;
        g_autoptr(GArray) tilings = nn_shader_tilings(&shaders->caps, &product);
        shaders->tasks[t].tiling = g_array_index(tilings, NnShaderTiling, n % tilings->len);
    }
}

NnShaderPlan *nn_gpu_plan_shaders(const NnGpuBackend *backend, const NnGraph *graph,
                                  const NnCompileOptions *options, GError **error)
{
    g_autoptr(NnShaderPlan) shaders = nn_shader_plan_new(graph, &backend->caps, options, error);
    if (!shaders)
        return NULL;
    if (shaders->caps.compute && backend->forced_tiling)
        force_tilings(shaders, backend->forced_tiling);
    else if (shaders->caps.compute)
        nn_gpu_recall_tilings(backend->gpu, shaders);
    return nn_shader_plan_write(shaders, error) ? g_steal_pointer(&shaders) : NULL;
}

NnExecutable nn_gpu_executable_of(const NnShaderPlan *shaders)
{
    return (NnExecutable){shaders->steps, shaders->weight_bytes, shaders->activation_bytes,
                          shaders->live_bytes};
}

NnGpuShared *nn_gpu_share_constants(NnGpu *gpu, const NnShaderPlan *shaders,
                                    const NnShaderStorage *storage, int kind,
                                    uintptr_t (*upload)(NnGpu *gpu, const NnShaderStorage *storage,
                                                        GBytes *bytes, GError **error),
                                    GError **error)
{
    g_autoptr(GBytes) bytes = nn_shader_plan_constants(shaders, storage, error);
    if (!bytes)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
    g_autofree char *key = g_strdup_printf("%s %d %d", digest, kind, storage->row_shift);
    NnGpuShared *shared = nn_gpu_shared_find(gpu, key);
    const uintptr_t name = shared ? 0 : upload(gpu, storage, bytes, error);
    return name ? nn_gpu_shared_add(gpu, key, kind, name) : shared;
}
