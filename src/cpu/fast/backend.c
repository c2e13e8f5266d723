/* SPDX-License-Identifier: LGPL-2.1-or-later */
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "cpu/fast/fast.h"
#include "cpu/fast/run.h"

/* Beyond this, a model of camera size gains little, and the rest of the pipeline needs cores too.
 */
#define MAX_DEFAULT_THREADS 8
#define MAX_THREADS 256

/* The process has one pool, for as long as it has a back end. */
static GMutex pool_lock;
static NnThreadPool *pool;
static int pool_users;

static NnThreadPool *use_pool(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool_lock);
    if (pool_users++ == 0)
        pool = nn_thread_pool_new((int) g_get_num_processors());
    return pool;
}

static void leave_pool(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool_lock);
    if (--pool_users == 0)
        g_clear_pointer(&pool, nn_thread_pool_free);
}

#ifdef __x86_64__
/* Older compilers' __builtin_cpu_supports() has no name for it. */
static bool has_avx_vnni(void)
{
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & 1 << 4;
}
#endif

static const NnKernels *find_kernels(int variant)
{
#if defined(__x86_64__)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    if (avx512 && __builtin_cpu_supports("avx512vnni") && variant-- == 0)
        return &nn_kernels_avx512_vnni;
    if (avx512 && variant-- == 0)
        return &nn_kernels_avx512;
    if (avx2 && has_avx_vnni() && variant-- == 0)
        return &nn_kernels_avx2_vnni;
    if (avx2 && variant-- == 0)
        return &nn_kernels_avx2;
#elif defined(__aarch64__) && defined(__linux__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP && variant-- == 0)
        return &nn_kernels_dotprod;
#endif
    return variant == 0 ? &nn_kernels_baseline : NULL;
}

static void clear(void *data)
{
    NnCpuBackend *self = data;
    leave_pool();
    g_free((char *) self->backend.renderer);
}

NnBackend *nn_cpu_backend_new_variant(int threads, int variant)
{
    static const NnBackendFuncs funcs = {
        .compile = nn_cpu_compile, .evaluate = nn_cpu_evaluate, .clear = clear};
    const NnKernels *kernels = find_kernels(variant);
    if (!kernels)
        return NULL;

    NnCpuBackend *self = g_atomic_rc_box_new0(NnCpuBackend);
    self->kernels = kernels;
    self->threads = threads > 0 ? MIN(threads, MAX_THREADS)
                                : (int) MIN(g_get_num_processors(), MAX_DEFAULT_THREADS);
    self->pool = use_pool();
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
