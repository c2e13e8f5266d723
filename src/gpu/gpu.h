/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A GPU, as far as GL and Vulkan are alike: it has buffers, and does what it is told in order.
 *
 * It is told in a call, and calls take turns: on the GL thread, or under Vulkan's lock. Errors
 * within a call stick until they are checked. */
#pragma once

#include <stdint.h>

#include "engine/error.h"

typedef struct NnGpu NnGpu;
typedef bool (*NnGpuFunc)(void *data, GError **error);

typedef enum NnGpuUse {
    NN_GPU_RESIDENT,
    NN_GPU_UPLOAD,
    NN_GPU_READBACK,
    NN_GPU_UNMAPPED_READBACK, /* the driver may leave it to `map` */
} NnGpuUse;

typedef struct NnGpuBuffer {
    uintptr_t name; /* the driver's; 0 is no buffer */
    size_t size;
    char *map;
} NnGpuBuffer;

typedef struct NnGpuRange {
    uintptr_t buffer;
    size_t start, size;
} NnGpuRange;

typedef enum NnGpuProgress {
    NN_GPU_PENDING,
    NN_GPU_PASSED,
    NN_GPU_FAILED,
} NnGpuProgress;

/* An immutable object that is known by a hash of its content. */
typedef struct NnGpuShared {
    int kind; /* the driver's, as is the name */
    uintptr_t name;
    char *key;
    int users;
} NnGpuShared;

typedef struct NnGpuFuncs {
    void (*ref)(NnGpu *gpu);
    void (*unref)(NnGpu *gpu);
    bool (*call)(NnGpu *gpu, NnGpuFunc func, void *data, GError **error);
    void (*delete_shared)(NnGpu *gpu, const NnGpuShared *shared);

    /* A driver has one of these two. Either any thread can wait a while for a fence; or only a call
     * can, and the second says whether this is the thread of the calls. */
    void (*await)(NnGpu *gpu, uint64_t fence);
    bool (*is_own_thread)(NnGpu *gpu);

    /* The rest are for a call. */
    bool (*check)(NnGpu *gpu, const char *doing, GError **error);
    void (*create)(NnGpu *gpu, NnGpuBuffer *buffer, NnGpuUse use);
    void (*destroy)(NnGpu *gpu, const NnGpuBuffer *buffer); /* queued work may still use it */
    void (*map)(NnGpu *gpu, NnGpuBuffer *buffer, bool mapped);
    void (*copy)(NnGpu *gpu, NnGpuRange from, uintptr_t to, size_t start);
    void (*barrier)(NnGpu *gpu);

    /* Hands over what is queued. A fence is polled until it is no longer pending, or given up. */
    uint64_t (*fence)(NnGpu *gpu);
    NnGpuProgress (*poll)(NnGpu *gpu, uint64_t fence, uint64_t timeout_ns, bool gives_up);
} NnGpuFuncs;

/* It heads the driver's own struct. */
struct NnGpu {
    const NnGpuFuncs *funcs;
    char *driver; /* changes whenever a program binary or a tuning could be stale */

    GMutex waiting; /* of the one thread that may keep a call waiting for a fence */
    GMutex lock;
    GHashTable *shared; /* from key to NnGpuShared */

    GQueue lockers; /* the calls', for all its vaults; empty once those have ended */
};

void nn_gpu_init(NnGpu *gpu, const NnGpuFuncs *funcs);
void nn_gpu_clear(NnGpu *gpu);

static inline NnGpu *nn_gpu_ref(NnGpu *gpu)
{
    gpu->funcs->ref(gpu);
    return gpu;
}

static inline void nn_gpu_unref(NnGpu *gpu)
{
    gpu->funcs->unref(gpu);
}

static inline bool nn_gpu_call(NnGpu *gpu, NnGpuFunc func, void *data, GError **error)
{
    return gpu->funcs->call(gpu, func, data, error);
}

static inline bool nn_gpu_check(NnGpu *gpu, const char *doing, GError **error)
{
    return gpu->funcs->check(gpu, doing, error);
}

/* In a call. A buffer that grows loses its content, and after a failure there is none. */
bool nn_gpu_buffer_grow(NnGpu *gpu, NnGpuBuffer *buffer, size_t size, NnGpuUse use, GError **error);
void nn_gpu_buffer_clear(NnGpu *gpu, NnGpuBuffer *buffer);

/* NULL if there is none. */
NnGpuShared *nn_gpu_shared_find(NnGpu *gpu, const char *key);
/* Takes the object, and deletes it if another thread was first. */
NnGpuShared *nn_gpu_shared_add(NnGpu *gpu, const char *key, int kind, uintptr_t name);
void nn_gpu_shared_release(NnGpu *gpu, NnGpuShared **pointer);
