/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Vulkan back end, as the rest of the project sees it: one function of a module. */
#pragma once

#include "gpu/bridge.h"

/* Takes `bridge`, which may be NULL. If that leads to the device that it chooses, the back end
 * reads the host's textures, and gives it pictures. With `hardware`, a software device is an error.
 */
typedef NnBackend *NnVkOpen(NnGpuBridge *bridge, bool hardware, GError **error);

NnVkOpen nn_vk_backend_new;
