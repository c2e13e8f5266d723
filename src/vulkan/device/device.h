/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One logical device. All in a process who choose its adapter share it, until it is lost. */
#pragma once

#include "gpu/gpu.h"
#include "vulkan/device/adapter.h"

typedef struct NnVkStream NnVkStream;

typedef struct NnVkDevice {
    NnGpu gpu;
    NnVkAdapter adapter;
    VkDevice handle;
    int users;
    int lost; /* atomic; it takes no more work */

    /* Of all programs. */
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    PFN_vkCmdPushDescriptorSetKHR push_descriptors;

    NnVkStream *stream;
} NnVkDevice;

NnVkDevice *nn_vk_device_get(const NnVkAdapter *adapter, GError **error);

/* Whether a result is a success. Any thread may ask. */
bool nn_vk_check(NnVkDevice *device, VkResult result, const char *doing, GError **error);

/* What an NnGpuShared may be. */
typedef enum NnVkKind {
    NN_VK_BUFFER,
    NN_VK_PROGRAM,
} NnVkKind;

/* The names that an NnGpu hands around are pointers. */
static inline void *nn_vk_object(uintptr_t name)
{
    return (void *) name; /* NOLINT(performance-no-int-to-ptr) */
}
