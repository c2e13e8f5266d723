/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A physical device, and what it can do for us. */
#pragma once

#include <vulkan/vulkan.h>

#include "gpu/bridge.h"

/* A push descriptor set has the uniform blocks, and then these. */
#define NN_VK_BINDINGS (NN_SHADER_UNIFORMS_COUNT + NN_SHADER_MAX_UNITS)

typedef struct NnVkAdapter {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    char driver[VK_MAX_DRIVER_INFO_SIZE];
    uint32_t family; /* of the queue */
    uint32_t timestamp_bits;
    bool exports_memory, exports_semaphores;
    bool sets_subgroups; /* their size is ours to ask for */
    bool is_bridged;
    NnShaderCaps caps; /* as the driver reports them */
} NnVkAdapter;

/* A GPU before a software device, and then the one that the optional `bridge` leads to. */
bool nn_vk_choose_adapter(NnVkAdapter *best, const NnGpuBridge *bridge, GError **error);

/* With a queue, and with the extensions and features that the adapter's fields promise. */
VkResult nn_vk_adapter_open(const NnVkAdapter *adapter, VkDevice *device);
