/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/gpu.h"

void nn_gpu_init(NnGpu *gpu, const NnGpuFuncs *funcs)
{
    *gpu = (NnGpu){funcs, .shared = g_hash_table_new(g_str_hash, g_str_equal)};
    g_mutex_init(&gpu->lock);
    g_mutex_init(&gpu->waiting);
}

void nn_gpu_clear(NnGpu *gpu)
{
    g_hash_table_unref(gpu->shared);
    g_mutex_clear(&gpu->lock);
    g_mutex_clear(&gpu->waiting);
    g_free(gpu->driver);
}

bool nn_gpu_buffer_grow(NnGpu *gpu, NnGpuBuffer *buffer, size_t size, NnGpuUse use, GError **error)
{
    if (size <= buffer->size)
        return true;
    nn_gpu_buffer_clear(gpu, buffer);
    buffer->size = size;
    gpu->funcs->create(gpu, buffer, use);
    const bool ok = nn_gpu_check(gpu, "allocating memory", error);
    if (!ok)
        nn_gpu_buffer_clear(gpu, buffer);
    return ok;
}

void nn_gpu_buffer_clear(NnGpu *gpu, NnGpuBuffer *buffer)
{
    if (buffer->name)
        gpu->funcs->destroy(gpu, buffer);
    *buffer = (NnGpuBuffer){0};
}

NnGpuShared *nn_gpu_shared_find(NnGpu *gpu, const char *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
    NnGpuShared *shared = g_hash_table_lookup(gpu->shared, key);
    if (shared)
        shared->users++;
    return shared;
}

NnGpuShared *nn_gpu_shared_add(NnGpu *gpu, const char *key, int kind, uintptr_t name)
{
    const NnGpuShared fresh = {kind, name};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
    NnGpuShared *shared = g_hash_table_lookup(gpu->shared, key);
    if (shared) {
        gpu->funcs->delete_shared(gpu, &fresh);
    } else {
        shared = g_memdup2(&fresh, sizeof fresh);
        shared->key = g_strdup(key);
        g_hash_table_insert(gpu->shared, shared->key, shared);
    }
    shared->users++;
    return shared;
}

void nn_gpu_shared_release(NnGpu *gpu, NnGpuShared **pointer)
{
    NnGpuShared *shared = g_steal_pointer(pointer);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
    if (shared && --shared->users == 0) {
        g_hash_table_remove(gpu->shared, shared->key);
        gpu->funcs->delete_shared(gpu, shared);
        g_free(shared->key);
        g_free(shared);
    }
}
