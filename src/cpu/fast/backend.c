/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cpu/fast/fast.h"
#include "cpu/fast/run.h"

/* Beyond this, a model of camera size gains little, and the rest of the pipeline needs cores too.
 */
#define MAX_DEFAULT_THREADS 8
#define MAX_THREADS 256

static const NnKernels *find_kernels(int variant)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && variant-- == 0)
        return &nn_kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && variant-- == 0)
        return &nn_kernels_avx2;
#endif
    return variant == 0 ? &nn_kernels_baseline : NULL;
}

static void clear(void *data)
{
    NnCpuBackend *self = data;
    nn_thread_pool_free(self->pool);
    g_free((char *) self->backend.renderer);
}

NnBackend *nn_cpu_backend_new_variant(int threads, int variant)
{
    static const NnBackendFuncs funcs = {.compile = nn_cpu_compile, .clear = clear};
    const NnKernels *kernels = find_kernels(variant);
    if (!kernels)
        return NULL;

    NnCpuBackend *self = g_atomic_rc_box_new0(NnCpuBackend);
    self->kernels = kernels;
    self->threads = threads > 0 ? MIN(threads, MAX_THREADS)
                                : (int) MIN(g_get_num_processors(), MAX_DEFAULT_THREADS);
    self->pool = nn_thread_pool_new(self->threads);
    self->backend = (NnBackend){
        .funcs = &funcs,
        .name = "cpu",
        .renderer = g_strdup_printf("%s, %d thread%s", kernels->name, self->threads,
                                    self->threads > 1 ? "s" : ""),
    };
    return &self->backend;
}

NnBackend *nn_cpu_backend_new(int threads)
{
    return nn_cpu_backend_new_variant(threads, 0);
}
