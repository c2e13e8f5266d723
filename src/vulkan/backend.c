/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/module.h"
#include "vulkan/plan/plan.h"
#include "vulkan/program/compiler.h"

static void clear(void *data)
{
    NnVkBackend *self = data;
    if (self->bridge)
        self->bridge->funcs->free(self->bridge);
    nn_gpu_backend_clear(&self->base);
}

/* A device's name may lack its vendor's, as "Tesla T4" does. */
static const char *vendor_name(uint32_t pci_id)
{
    return pci_id == 0x10de ? "NVIDIA" : pci_id == 0x1002 ? "AMD" : pci_id == 0x8086 ? "Intel" : "";
}

static bool settle_caps(NnShaderCaps *caps, const NnVkAdapter *adapter, GError **error)
{
    const VkPhysicalDeviceProperties *device = &adapter->properties;
    g_autofree char *name =
        g_strconcat(vendor_name(device->vendorID), " ", device->deviceName, NULL);
    g_autofree char *preferences = nn_shader_vendor_caps(name);
    *caps = adapter->caps;
    return nn_shader_caps_change(caps, preferences, error) &&
           nn_shader_caps_follow(caps, "GST_NN_VULKAN_CAPS", error);
}

static NnVkBackend *open_backend(const NnVkAdapter *adapter, bool hardware, GError **error)
{
    static const NnBackendFuncs funcs = {.compile = nn_vk_compile,
                                         .refuses = nn_gpu_refuses,
                                         .stage = nn_gpu_stage,
                                         .unstage = nn_gpu_unstage,
                                         .clear = clear};
    NnShaderCaps caps;
    if (!settle_caps(&caps, adapter, error))
        return NULL;
    if (hardware && caps.software) {
        g_set_error(error, NN_ERROR, NN_ERROR_DEVICE, "the Vulkan device, %s, runs in software",
                    adapter->properties.deviceName);
        return NULL;
    }
    NnVkDevice *device = nn_vk_device_get(adapter, error);
    if (!device)
        return NULL;

    NnVkBackend *self = g_atomic_rc_box_new0(NnVkBackend);
    nn_gpu_backend_init(&self->base, &device->gpu, &caps);
    NnBackend *backend = &self->base.backend;
    backend->funcs = &funcs;
    backend->name = "vulkan";
    backend->renderer = device->adapter.properties.deviceName;
    backend->shortfall = caps.subgroup ? nn_vk_compiler_shortfall() : NULL;
    if (backend->shortfall)
        self->base.caps.subgroup = 0;
    return self;
}

NnBackend *nn_vk_backend_new(NnGpuBridge *bridge, bool hardware, GError **error)
{
    NnVkAdapter adapter;
    NnVkBackend *self = nn_vk_choose_adapter(&adapter, bridge, error)
                            ? open_backend(&adapter, hardware, error)
                            : NULL;
    if (self && adapter.is_bridged) {
        NnShaderCaps *caps = &self->base.caps;
        caps->max_texture_size = MIN(caps->max_texture_size, bridge->max_texture_size);
        self->base.backend.reads_textures = true;
        self->bridge = bridge;
    } else if (bridge) {
        bridge->funcs->free(bridge);
    }
    return self ? &self->base.backend : NULL;
}
