/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A device's queue as a stream of commands, as GL has one. A call holds its lock, and what the call
 * records is submitted by its end. Each submission waits for those before it, and has the next
 * number of a timeline, which is also its fence. */
#pragma once

#include "vulkan/device/buffer.h"

VkResult nn_vk_stream_open(NnVkDevice *device);
void nn_vk_stream_free(NnVkStream *stream);

/* Outside a call: waits for all that was submitted, and frees what only that needed. */
void nn_vk_finish(NnVkDevice *device);

/* On any thread. False if the device is lost, or seems to hang. */
bool nn_vk_wait(NnVkDevice *device, uint64_t fence);
bool nn_vk_has_passed(NnVkDevice *device, uint64_t fence);

/* --- In a call --- */

/* The open command buffer, or NULL if the device is lost. */
VkCommandBuffer nn_vk_commands(NnVkDevice *device);

/* Mapped memory for the open submission to read, or NULL with an error to check. */
char *nn_vk_scratch(NnVkDevice *device, size_t size, NnGpuRange *range);

/* For the open submission, which takes two of the first and one of the second. */
void nn_vk_wait_for(NnVkDevice *device, VkSemaphore semaphore);
void nn_vk_signal(NnVkDevice *device, VkSemaphore semaphore);

void nn_vk_fill(NnVkDevice *device, NnGpuRange range, uint32_t word);

/* Submits what is open, and gives the latest fence. The host may read only after nn_vk_fence(). */
uint64_t nn_vk_flush(NnVkDevice *device);

/* --- For NnGpuFuncs --- */

bool nn_vk_call(NnGpu *gpu, NnGpuFunc func, void *data, GError **error);
void nn_vk_await(NnGpu *gpu, uint64_t fence);
bool nn_vk_check_call(NnGpu *gpu, const char *doing, GError **error);
void nn_vk_create(NnGpu *gpu, NnGpuBuffer *buffer, NnGpuUse use);
void nn_vk_destroy(NnGpu *gpu, const NnGpuBuffer *buffer);
void nn_vk_copy(NnGpu *gpu, NnGpuRange from, uintptr_t to, size_t start);
void nn_vk_barrier(NnGpu *gpu);
uint64_t nn_vk_fence(NnGpu *gpu);
NnGpuProgress nn_vk_poll(NnGpu *gpu, uint64_t fence, uint64_t timeout_ns, bool gives_up);
