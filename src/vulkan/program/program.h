/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compute pipelines: shared by source within a device, and kept on disk. */
#pragma once

#include "vulkan/device/device.h"

typedef struct NnVkProgram {
    VkPipeline pipeline;
} NnVkProgram;

static inline VkDescriptorType nn_vk_descriptor_type(uint32_t binding)
{
    return binding < NN_SHADER_UNIFORMS_COUNT ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                              : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

/* Outside a call. Builds a program for each shader, side by side. `lasting` ones may come from
 * disk, and `options` may be NULL. After a failure some may be set. */
bool nn_vk_programs_build(NnVkDevice *device, NnShaderDispatch *const *shaders, int count,
                          bool lasting, const NnCompileOptions *options, NnGpuShared **programs,
                          GError **error);

void nn_vk_program_free(NnVkDevice *device, NnVkProgram *program);
