/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A buffer with memory of its own. Any thread may make one, and free it once the GPU is done. */
#pragma once

#include "vulkan/device/device.h"

typedef struct NnVkBuffer {
    NnVkDevice *device;
    VkBuffer handle;
    VkDeviceMemory memory;
    size_t size, allocation;
    char *map; /* unless it is resident */
} NnVkBuffer;

/* NULL, with a `result` that is no success, after a failure. */
NnVkBuffer *nn_vk_buffer_new(NnVkDevice *device, size_t size, NnGpuUse use, bool exported,
                             VkResult *result);
void nn_vk_buffer_free(NnVkBuffer *buffer); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnVkBuffer, nn_vk_buffer_free)

/* The same for one that is not exported, with an error. */
NnVkBuffer *nn_vk_allocate(NnVkDevice *device, size_t size, NnGpuUse use, GError **error);

static inline NnGpuRange nn_vk_whole(const NnVkBuffer *buffer)
{
    return (NnGpuRange){(uintptr_t) buffer, 0, buffer->size};
}

static inline VkBuffer nn_vk_handle_of(uintptr_t buffer)
{
    return ((const NnVkBuffer *) nn_vk_object(buffer))->handle;
}
