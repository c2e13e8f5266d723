/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/device/upload.h"

#include <string.h>

#include "vulkan/device/stream.h"

/* Weights go over in pieces, so that they need not be in memory a third time. */
#define PIECE (16 << 20)

typedef struct Upload {
    NnVkBuffer *to;
    size_t start;
    NnGpuRange from;
    uint64_t fence;
} Upload;

static bool copy_piece(void *data, GError **error)
{
    Upload *upload = data;
    NnVkDevice *device = upload->to->device;
    nn_vk_copy(&device->gpu, upload->from, (uintptr_t) upload->to, upload->start);
    upload->fence = nn_vk_flush(device);
    return nn_vk_check_call(&device->gpu, "uploading weights", error);
}

NnVkBuffer *nn_vk_upload(NnVkDevice *device, const void *data, size_t size, GError **error)
{
    g_autoptr(NnVkBuffer) buffer = nn_vk_allocate(device, size, NN_GPU_RESIDENT, error);
    g_autoptr(NnVkBuffer) piece =
        buffer ? nn_vk_allocate(device, MIN(size, PIECE), NN_GPU_UPLOAD, error) : NULL;
    bool ok = piece;
    for (Upload upload = {buffer}; ok && upload.start < size; upload.start += PIECE) {
        upload.from = (NnGpuRange){(uintptr_t) piece, 0, MIN(size - upload.start, PIECE)};
        memcpy(piece->map, (const char *) data + upload.start, upload.from.size);
        const bool sent = nn_vk_call(&device->gpu, copy_piece, &upload, error);
        const bool done = nn_vk_wait(device, upload.fence);
        ok =
            sent && (done || nn_vk_check(device, VK_ERROR_DEVICE_LOST, "uploading weights", error));
    }
    return ok ? g_steal_pointer(&buffer) : NULL;
}
