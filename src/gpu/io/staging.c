/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/io/staging.h"

#include <string.h>

#include "shader/shader.h"

#define MOST_BYTES (1 << 30)

struct NnGpuStaged {
    NnGpu *gpu;
    NnGpuBuffer buffer;
    size_t size, used;
    NnGpuParcel *parcel; /* of the last run that read it */
};

struct NnGpuStaging {
    NnGpu *gpu;
    GMutex lock;
    GQueue returned; /* of NnGpuStaged, oldest first */
    size_t bytes;
};

NnGpuStaging *nn_gpu_staging_new(NnGpu *gpu)
{
    NnGpuStaging *staging = g_new0(NnGpuStaging, 1);
    staging->gpu = gpu;
    g_mutex_init(&staging->lock);
    return staging;
}

static bool delete_buffer(void *data, GError **error)
{
    NnGpuStaged *staged = data;
    nn_gpu_buffer_clear(staged->gpu, &staged->buffer);
    return true;
}

static void free_staged(void *data)
{
    NnGpuStaged *staged = data;
    nn_gpu_call(staged->gpu, delete_buffer, staged, NULL);
    g_clear_pointer(&staged->parcel, nn_gpu_parcel_unref);
    g_free(staged);
}

void nn_gpu_staging_free(NnGpuStaging *staging)
{
    g_queue_clear_full(&staging->returned, free_staged);
    g_mutex_clear(&staging->lock);
    g_free(staging);
}

static bool create_buffer(void *data, GError **error)
{
    NnGpuStaged *staged = data;
    return nn_gpu_buffer_grow(staged->gpu, &staged->buffer, staged->size, NN_GPU_UPLOAD, error) &&
           staged->buffer.map;
}

static void discard(NnGpuStaging *staging, NnGpuStaged *staged)
{
    g_mutex_lock(&staging->lock);
    staging->bytes -= staged->size;
    g_mutex_unlock(&staging->lock);
    free_staged(staged);
}

/* A returned buffer that the GPU is done with, else one that is yet to be created, else NULL. In
 * the last two cases `outgrown` may get one that was too small. */
static NnGpuStaged *take(NnGpuStaging *staging, size_t size, NnGpuStaged **outgrown)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&staging->lock);
    NnGpuStaged *small = NULL;
    for (GList *link = staging->returned.head; link; link = link->next) {
        NnGpuStaged *staged = link->data;
        if (staged->parcel && !nn_gpu_parcel_has_arrived(staged->parcel))
            continue;
        if (staged->size >= size) {
            g_queue_delete_link(&staging->returned, link);
            return staged;
        }
        small = staged;
    }
    g_queue_remove(&staging->returned, *outgrown = small);
    if (size > MOST_BYTES - staging->bytes)
        return NULL;
    staging->bytes += size;
    return g_memdup2(&(NnGpuStaged){staging->gpu, .size = size}, sizeof(NnGpuStaged));
}

void nn_gpu_staging_fill(NnGpuStaging *staging, NnFrame *frame)
{
    NnShaderFrameLayout layout;
    if (!nn_shader_lay_out_frame(frame, 0, MOST_BYTES / NN_SHADER_TEXEL_BYTES, &layout))
        return;
    const size_t size = layout.end * NN_SHADER_TEXEL_BYTES;
    NnGpuStaged *outgrown = NULL, *staged = take(staging, size, &outgrown);
    if (outgrown)
        discard(staging, outgrown);
    if (!staged)
        return;
    if (!staged->buffer.map && !nn_gpu_call(staging->gpu, create_buffer, staged, NULL)) {
        discard(staging, staged);
        return;
    }

    g_clear_pointer(&staged->parcel, nn_gpu_parcel_unref);
    staged->used = size;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        if (nn_frame_plane_size(frame, p))
            memcpy(staged->buffer.map + layout.starts[p], frame->planes[p].data,
                   nn_frame_plane_size(frame, p));
    }
    frame->staged = staged;
}

void nn_gpu_staging_return(NnGpuStaging *staging, NnGpuStaged *staged)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&staging->lock);
    g_queue_push_tail(&staging->returned, staged);
}

void nn_gpu_staged_copy(const NnGpuStaged *staged, uintptr_t buffer, size_t offset)
{
    staged->gpu->funcs->copy(staged->gpu, (NnGpuRange){staged->buffer.name, 0, staged->used},
                             buffer, offset);
}

void nn_gpu_staged_reserve(NnGpuStaged *staged, NnGpuParcel *parcel)
{
    g_clear_pointer(&staged->parcel, nn_gpu_parcel_unref);
    staged->parcel = nn_gpu_parcel_ref(parcel);
}
