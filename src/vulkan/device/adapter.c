/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/device/adapter.h"

#include <string.h>

#include "vulkan/device/matrices.h"

#define MOST_ADAPTERS 32
#define MOST_FAMILIES 16
#define MOST_SHAPES 64

#define MATRIX_EXTENSION "VK_KHR_cooperative_matrix"

#define CURE "install your GPU's Vulkan driver, such as mesa-vulkan-drivers"

/* --- The instance --- */

static VkBool32 report(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                       VkDebugUtilsMessageTypeFlagsEXT types,
                       const VkDebugUtilsMessengerCallbackDataEXT *message, void *unused)
{
    g_critical("%s", message->pMessage);
    return VK_FALSE;
}

/* It stays for good: a driver takes long to load, and may not survive being unloaded. If someone
 * has turned the validation layer on, its findings become ours. */
static void *create_instance(void *unused)
{
    const VkInstanceCreateInfo info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo =
            &(VkApplicationInfo){VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "gst-nnfilter",
                                 .apiVersion = VK_API_VERSION_1_3},
        .enabledExtensionCount = 1,
        .ppEnabledExtensionNames = (const char *[]){VK_EXT_DEBUG_UTILS_EXTENSION_NAME},
    };
    VkInstance instance;
    if (vkCreateInstance(&info, NULL, &instance) != VK_SUCCESS)
        return NULL;

    static VkDebugUtilsMessengerEXT messenger;
    const VkDebugUtilsMessengerCreateInfoEXT listener = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = report,
    };
    ((PFN_vkCreateDebugUtilsMessengerEXT) vkGetInstanceProcAddr(
        instance, "vkCreateDebugUtilsMessengerEXT"))(instance, &listener, NULL, &messenger);
    return instance;
}

static VkInstance get_instance(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, create_instance, NULL);
}

/* --- What a device can do --- */

static bool has_extension(VkPhysicalDevice handle, const char *name)
{
    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(handle, NULL, &count, NULL);
    g_autofree VkExtensionProperties *all = g_new0(VkExtensionProperties, count + 1);
    vkEnumerateDeviceExtensionProperties(handle, NULL, &count, all);
    for (uint32_t i = 0; i < count; i++) {
        if (g_str_equal(all[i].extensionName, name))
            return true;
    }
    return false;
}

static bool find_family(NnVkAdapter *adapter)
{
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    for (adapter->family = 0; adapter->family < count; adapter->family++) {
        adapter->timestamp_bits = families[adapter->family].timestampValidBits;
        if (families[adapter->family].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return true;
    }
    return false;
}

static bool is_power_of_two(uint32_t n, uint32_t least)
{
    return n >= least && !(n & (n - 1));
}

/* The largest product of halves with sums of floats, whose sides are whole cells. */
static void find_matrices(NnVkAdapter *adapter, uint32_t subgroup)
{
    VkCooperativeMatrixPropertiesKHR shapes[MOST_SHAPES];
    uint32_t count = MOST_SHAPES, largest = 0;
    for (int i = 0; i < MOST_SHAPES; i++)
        shapes[i] =
            (VkCooperativeMatrixPropertiesKHR){VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (((PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) vkGetInstanceProcAddr(
            get_instance(), "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"))(
            adapter->handle, &count, shapes) < VK_SUCCESS)
        return;
    for (const VkCooperativeMatrixPropertiesKHR *s = shapes; s < shapes + count; s++) {
        if (s->scope != VK_SCOPE_SUBGROUP_KHR || s->AType != VK_COMPONENT_TYPE_FLOAT16_KHR ||
            s->BType != VK_COMPONENT_TYPE_FLOAT16_KHR ||
            s->CType != VK_COMPONENT_TYPE_FLOAT32_KHR ||
            s->ResultType != VK_COMPONENT_TYPE_FLOAT32_KHR || !is_power_of_two(s->MSize, 4) ||
            !is_power_of_two(s->NSize, 8) || !is_power_of_two(s->KSize, 8) ||
            s->MSize * s->NSize * s->KSize <= largest)
            continue;
        largest = s->MSize * s->NSize * s->KSize;
        adapter->caps.subgroup = (int) subgroup;
        adapter->caps.matrix_pixels = (int) s->MSize;
        adapter->caps.matrix_filters = (int) s->NSize;
        adapter->caps.matrix_depth = (int) s->KSize;
    }
}

static void find_arithmetic(NnVkAdapter *adapter, uint32_t subgroup)
{
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceVulkan12Features features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        has_extension(adapter->handle, MATRIX_EXTENSION) ? &matrices : NULL};
    vkGetPhysicalDeviceFeatures2(
        adapter->handle,
        &(VkPhysicalDeviceFeatures2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features});
    if (!features.shaderFloat16)
        return;
    adapter->caps.half_products = NN_SHADER_EXPLICIT_HALVES;
    if (matrices.cooperativeMatrix && subgroup)
        find_matrices(adapter, subgroup);
}

static void find_exports(NnVkAdapter *adapter)
{
    VkExternalSemaphoreProperties semaphores = {VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    vkGetPhysicalDeviceExternalSemaphoreProperties(
        adapter->handle,
        &(VkPhysicalDeviceExternalSemaphoreInfo){
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
            .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT},
        &semaphores);
    adapter->exports_memory =
        has_extension(adapter->handle, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    adapter->exports_semaphores =
        semaphores.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT &&
        has_extension(adapter->handle, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME);
}

static int cut_to_int(uint32_t limit)
{
    return (int) MIN(limit, G_MAXINT);
}

/* False if it is of no use. */
static bool examine(NnVkAdapter *adapter, const NnGpuBridge *bridge)
{
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    vkGetPhysicalDeviceProperties(adapter->handle, &adapter->properties);
    if (adapter->properties.apiVersion < VK_API_VERSION_1_3 || !find_family(adapter) ||
        limits->maxPerStageDescriptorStorageBuffers < NN_SHADER_MAX_UNITS ||
        !has_extension(adapter->handle, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME))
        return false;

    VkPhysicalDeviceVulkan13Properties v13 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties v12 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &v13};
    VkPhysicalDeviceVulkan11Properties v11 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v12};
    vkGetPhysicalDeviceProperties2(
        adapter->handle,
        &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11});
    vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
    g_strlcpy(adapter->driver, v12.driverInfo, sizeof adapter->driver);

    /* Shaders declare a buffer once for each type, and those blocks share a descriptor. */
    adapter->caps = (NnShaderCaps){
        .vulkan = true,
        .compute = true,
        .max_texture_size = cut_to_int(limits->maxImageDimension2D),
        .max_invocations = cut_to_int(limits->maxComputeWorkGroupInvocations),
        .max_shared_bytes = cut_to_int(limits->maxComputeSharedMemorySize),
        .max_samplers = NN_SHADER_MAX_UNITS,
        .max_buffers = G_MAXINT,
        .max_resources = G_MAXINT,
        .max_buffer_bytes = cut_to_int(limits->maxStorageBufferRange),
        .persistent_maps = true,
        .dot_products = v13.integerDotProduct4x8BitPackedSignedAccelerated,
        .software = adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
    };
    const bool fixes_subgroups = v13.minSubgroupSize == v13.maxSubgroupSize ||
                                 v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
    adapter->sets_subgroups = v13.minSubgroupSize != v13.maxSubgroupSize;
    find_arithmetic(adapter, fixes_subgroups ? v11.subgroupSize : 0);
    find_exports(adapter);
    adapter->is_bridged = bridge && adapter->exports_memory &&
                          memcmp(bridge->device_uuid, v11.deviceUUID, VK_UUID_SIZE) == 0 &&
                          memcmp(bridge->driver_uuid, v11.driverUUID, VK_UUID_SIZE) == 0;
    return true;
}

static int merit_of(const NnVkAdapter *adapter)
{
    return 4 * !adapter->caps.software + 2 * adapter->is_bridged +
           (adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
}

bool nn_vk_choose_adapter(NnVkAdapter *best, const NnGpuBridge *bridge, GError **error)
{
    VkPhysicalDevice handles[MOST_ADAPTERS];
    uint32_t count = MOST_ADAPTERS;
    if (!get_instance() ||
        vkEnumeratePhysicalDevices(get_instance(), &count, handles) < VK_SUCCESS || !count)
        return nn_fail(error, NN_ERROR_DEVICE, "there is no Vulkan device; " CURE);

    NnVkAdapter adapter;
    best->handle = NULL;
    for (uint32_t i = 0; i < count; i++) {
        adapter = (NnVkAdapter){handles[i]};
        if (examine(&adapter, bridge) && (!best->handle || merit_of(&adapter) > merit_of(best)))
            *best = adapter;
    }
    return best->handle ||
           nn_fail(error, NN_ERROR_UNSUPPORTED,
                   "%s lacks Vulkan 1.3, push descriptors or 16 storage buffers; update its driver",
                   adapter.properties.deviceName);
}

VkResult nn_vk_adapter_open(const NnVkAdapter *adapter, VkDevice *device)
{
    const bool has_matrices = adapter->caps.subgroup;
    const char *extensions[4] = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME};
    uint32_t count = 1;
    if (adapter->exports_memory)
        extensions[count++] = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
    if (adapter->exports_semaphores)
        extensions[count++] = VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME;
    if (has_matrices)
        extensions[count++] = MATRIX_EXTENSION;

    /* Vulkan 1.3 promises all of these but the halves and the matrices. */
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .cooperativeMatrix = true};
    VkPhysicalDeviceVulkan13Features v13 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, has_matrices ? &matrices : NULL,
        .subgroupSizeControl = true, .computeFullSubgroups = true, .shaderIntegerDotProduct = true};
    const VkPhysicalDeviceVulkan12Features v12 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        &v13,
        .shaderFloat16 = adapter->caps.half_products != NN_SHADER_NO_HALVES,
        .timelineSemaphore = true,
        .vulkanMemoryModel = true,
        .vulkanMemoryModelDeviceScope = true,
    };
    const VkDeviceCreateInfo info = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        &v12,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos =
            &(VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = adapter->family, .queueCount = 1,
                                       .pQueuePriorities = &(float){0.5f}},
        .enabledExtensionCount = count,
        .ppEnabledExtensionNames = extensions,
    };
    return vkCreateDevice(adapter->handle, &info, NULL, device);
}
