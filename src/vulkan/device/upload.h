/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Data that stays on the device. */
#pragma once

#include "vulkan/device/buffer.h"

/* Outside a call: a resident buffer with a copy of `data`. It waits for the GPU. */
NnVkBuffer *nn_vk_upload(NnVkDevice *device, const void *data, size_t size, GError **error);
