/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in memory: copies their bytes to the device, and runs the shader that packs them. */
#pragma once

#include "gpu/io/launch.h"
#include "vulkan/program/dispatch.h"

typedef struct NnVkPacker NnVkPacker;

/* It keeps the range of the plan's `frame_bytes`. */
NnVkPacker *nn_vk_packer_new(NnVkDevice *device, NnGpuRange *ranges);
void nn_vk_packer_free(NnVkPacker *packer); /* once the GPU is done */

/* Outside a call, before a launch. Only a new frame format compiles anything. */
bool nn_vk_packer_prepare(NnVkPacker *packer, const NnGpuLaunch *launch, GError **error);

/* In a call. Until the run ends, the last frame is not copied again. It leaves no barrier. */
bool nn_vk_pack(NnVkPacker *packer, const NnGpuLaunch *launch, GError **error);
void nn_vk_packer_end_run(NnVkPacker *packer);
