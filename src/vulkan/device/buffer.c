/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/device/buffer.h"

#include "gpu/testing.h"

#define MAPPABLE (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

/* Drivers list the plainest and the fastest first. */
static int find_memory(const NnVkDevice *device, uint32_t allowed, VkMemoryPropertyFlags wanted)
{
    const VkPhysicalDeviceMemoryProperties *memory = &device->adapter.memory;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        if (allowed & 1u << i && (memory->memoryTypes[i].propertyFlags & wanted) == wanted)
            return (int) i;
    }
    return -1;
}

/* Every buffer can have memory that is local, and memory that is mappable. */
static uint32_t choose_memory(const NnVkDevice *device, uint32_t allowed, NnGpuUse use)
{
    if (use == NN_GPU_RESIDENT)
        return find_memory(device, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    const int cached = find_memory(device, allowed, MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return use != NN_GPU_UPLOAD && cached >= 0 ? cached : find_memory(device, allowed, MAPPABLE);
}

static VkResult add_memory(NnVkBuffer *buffer, NnGpuUse use, bool exported)
{
    VkDevice device = buffer->device->handle;
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer->handle, &needs);
    buffer->allocation = needs.size;

    const VkExportMemoryAllocateInfo export = {
        VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
        &(VkMemoryDedicatedAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                         .buffer = buffer->handle},
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       exported ? &export : NULL, needs.size,
                                       choose_memory(buffer->device, needs.memoryTypeBits, use)};
    VkDeviceMemory memory;
    VkResult result = vkAllocateMemory(device, &info, NULL, &memory);
    if (result)
        return result;
    buffer->memory = memory;
    result = vkBindBufferMemory(device, buffer->handle, memory, 0);
    return result || use == NN_GPU_RESIDENT
               ? result
               : vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **) &buffer->map);
}

NnVkBuffer *nn_vk_buffer_new(NnVkDevice *device, size_t size, NnGpuUse use, bool exported,
                             VkResult *result)
{
    const VkExternalMemoryBufferCreateInfo external = {
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        exported ? &external : NULL,
        .size = size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    VkBuffer handle;
    if ((*result = vkCreateBuffer(device->handle, &info, NULL, &handle)))
        return NULL;
    g_autoptr(NnVkBuffer) buffer = g_new(NnVkBuffer, 1);
    *buffer = (NnVkBuffer){device, handle, .size = size};
    nn_gpu_count_objects(1);
    *result = add_memory(buffer, use, exported);
    return *result ? NULL : g_steal_pointer(&buffer);
}

void nn_vk_buffer_free(NnVkBuffer *buffer)
{
    if (!buffer)
        return;
    vkDestroyBuffer(buffer->device->handle, buffer->handle, NULL);
    vkFreeMemory(buffer->device->handle, buffer->memory, NULL);
    nn_gpu_count_objects(-1);
    g_free(buffer);
}

NnVkBuffer *nn_vk_allocate(NnVkDevice *device, size_t size, NnGpuUse use, GError **error)
{
    VkResult result;
    g_autoptr(NnVkBuffer) buffer = nn_vk_buffer_new(device, size, use, false, &result);
    return nn_vk_check(device, result, "allocating memory", error) ? g_steal_pointer(&buffer)
                                                                   : NULL;
}
