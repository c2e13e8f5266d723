/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/device/device.h"

#include "gpu/testing.h"
#include "vulkan/device/stream.h"
#include "vulkan/program/program.h"

bool nn_vk_check(NnVkDevice *device, VkResult result, const char *doing, GError **error)
{
    switch (nn_gpu_is_failure_due() ? VK_ERROR_OUT_OF_DEVICE_MEMORY : result) {
    case VK_SUCCESS:
        return true;
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
        return nn_fail(error, NN_ERROR_DEVICE, "the GPU ran out of memory while %s", doing);
    case VK_ERROR_DEVICE_LOST:
        g_atomic_int_set(&device->lost, true);
        return nn_fail(error, NN_ERROR_DEVICE,
                       "the GPU was lost while %s; it may have hung or been reset", doing);
    default:
        return nn_fail(error, NN_ERROR_DEVICE, "the Vulkan driver reported error %d while %s",
                       result, doing);
    }
}

/* Guards this list, and each device's users. */
G_LOCK_DEFINE_STATIC(devices);
static GSList *devices;

static void free_device(NnVkDevice *device)
{
    if (device->handle) {
        g_clear_pointer(&device->stream, nn_vk_stream_free);
        vkDestroyPipelineLayout(device->handle, device->layout, NULL);
        vkDestroyDescriptorSetLayout(device->handle, device->set_layout, NULL);
        vkDestroyDevice(device->handle, NULL);
    }
    nn_gpu_clear(&device->gpu);
    g_free(device);
}

static void ref(NnGpu *gpu)
{
    G_LOCK(devices);
    ((NnVkDevice *) gpu)->users++;
    G_UNLOCK(devices);
}

static void unref(NnGpu *gpu)
{
    NnVkDevice *device = (NnVkDevice *) gpu;
    G_LOCK(devices);
    const bool last = --device->users == 0;
    if (last)
        devices = g_slist_remove(devices, device);
    G_UNLOCK(devices);
    if (last)
        free_device(device);
}

static void delete_shared(NnGpu *gpu, const NnGpuShared *shared)
{
    if (shared->kind == NN_VK_BUFFER)
        nn_vk_buffer_free(nn_vk_object(shared->name));
    else
        nn_vk_program_free((NnVkDevice *) gpu, nn_vk_object(shared->name));
}

static const NnGpuFuncs funcs = {
    .ref = ref,
    .unref = unref,
    .call = nn_vk_call,
    .delete_shared = delete_shared,
    .await = nn_vk_await,
    .check = nn_vk_check_call,
    .create = nn_vk_create,
    .destroy = nn_vk_destroy,
    .copy = nn_vk_copy,
    .barrier = nn_vk_barrier,
    .fence = nn_vk_fence,
    .poll = nn_vk_poll,
};

static VkResult create_layout(NnVkDevice *device)
{
    VkDescriptorSetLayoutBinding bindings[NN_VK_BINDINGS];
    for (uint32_t i = 0; i < NN_VK_BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, nn_vk_descriptor_type(i), 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
        .bindingCount = NN_VK_BINDINGS, .pBindings = bindings};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &device->set_layout};
    device->push_descriptors = (PFN_vkCmdPushDescriptorSetKHR) vkGetDeviceProcAddr(
        device->handle, "vkCmdPushDescriptorSetKHR");
    const VkResult result =
        vkCreateDescriptorSetLayout(device->handle, &set, NULL, &device->set_layout);
    return result ? result : vkCreatePipelineLayout(device->handle, &layout, NULL, &device->layout);
}

static NnVkDevice *open_device(const NnVkAdapter *adapter, GError **error)
{
    NnVkDevice *device = g_new0(NnVkDevice, 1);
    nn_gpu_init(&device->gpu, &funcs);
    device->adapter = *adapter;
    device->gpu.driver =
        g_strdup_printf("%s, Vulkan %s", adapter->properties.deviceName, adapter->driver);
    VkDevice handle = NULL;
    VkResult result = nn_vk_adapter_open(adapter, &handle);
    device->handle = result ? NULL : handle;
    result = result ? result : create_layout(device);
    result = result ? result : nn_vk_stream_open(device);
    if (nn_vk_check(device, result, "opening the device", error))
        return device;
    free_device(device);
    return NULL;
}

static NnVkDevice *find_device(const NnVkAdapter *adapter)
{
    NnVkDevice *found = NULL;
    G_LOCK(devices);
    for (const GSList *link = devices; link && !found; link = link->next) {
        NnVkDevice *device = link->data;
        if (device->adapter.handle == adapter->handle && !g_atomic_int_get(&device->lost)) {
            found = device;
            found->users++;
        }
    }
    G_UNLOCK(devices);
    return found;
}

NnVkDevice *nn_vk_device_get(const NnVkAdapter *adapter, GError **error)
{
    /* Opening takes long, and other devices' users must not wait for it. */
    G_LOCK_DEFINE_STATIC(opening);
    G_LOCK(opening);
    NnVkDevice *device = find_device(adapter);
    if (!device && (device = open_device(adapter, error))) {
        device->users = 1;
        G_LOCK(devices);
        devices = g_slist_prepend(devices, device);
        G_UNLOCK(devices);
    }
    G_UNLOCK(opening);
    return device;
}
