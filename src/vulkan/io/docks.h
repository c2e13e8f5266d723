/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan's side of a bridge, as its guest. A submission goes through these functions in their
 * order. After any failure the docks are cleared, since a semaphore may have been left signalled.
 */
#pragma once

#include "vulkan/device/stream.h"

typedef struct NnVkDocks NnVkDocks;

/* It keeps the ranges of the plan's pictures. */
NnVkDocks *nn_vk_docks_new(NnVkDevice *device, NnGpuBridge *bridge, const NnShaderPlan *shaders,
                           NnGpuRange *ranges);

/* Outside a call. They wait for the GPU. */
void nn_vk_docks_clear(NnVkDocks *docks);
void nn_vk_docks_free(NnVkDocks *docks);

/* Outside a call: the host packs the run's textures, if it has any. */
bool nn_vk_docks_load(NnVkDocks *docks, const NnRun *run, bool has_textures, GError **error);

/* In a call. Between opening and closing, the buffer that this gives has what the host packed. */
uintptr_t nn_vk_docks_open(NnVkDocks *docks);
void nn_vk_docks_close(NnVkDocks *docks);
void nn_vk_docks_reserve(NnVkDocks *docks, uint64_t fence);

/* Outside a call: the host makes textures of the pictures, if the plan has any. */
bool nn_vk_docks_show(NnVkDocks *docks, GError **error);
unsigned nn_vk_docks_texture_of(void *docks, int storage);
