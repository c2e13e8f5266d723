/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define VK_NO_PROTOTYPES
#include "spy.h"

#include <dlfcn.h>
#include <glib.h>

#define SPIRV_HEADER_WORDS 5
#define OP_S_DOT 4450
#define OP_COOPERATIVE_MATRIX_MUL_ADD 4459

#define DECLARE(name) __typeof__ (*(PFN_##name) NULL)(name)
#define REAL(name) ((PFN_##name) find_real(#name))

static int matrix_shaders, dot_shaders;
static VkPipelineStageFlags dropped;

G_LOCK_DEFINE_STATIC(failure);
static int calls_left;
static VkResult failure;
static bool happened;

static void *find_real(const char *name)
{
    return dlsym(dlopen("libvulkan.so.1", RTLD_LAZY), name);
}

/* --- Shaders --- */

int spy_count_matrix_shaders(void)
{
    return g_atomic_int_get(&matrix_shaders);
}

int spy_count_dot_shaders(void)
{
    return g_atomic_int_get(&dot_shaders);
}

static bool has_instruction(const VkShaderModuleCreateInfo *module, uint32_t opcode)
{
    const uint32_t *code = module->pCode;
    for (size_t i = SPIRV_HEADER_WORDS; i < module->codeSize / 4; i += code[i] >> 16) {
        if ((code[i] & 0xffff) == opcode)
            return true;
    }
    return false;
}

DECLARE(vkCreateShaderModule);
VkResult vkCreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkShaderModule *made)
{
    g_atomic_int_add(&matrix_shaders, has_instruction(info, OP_COOPERATIVE_MATRIX_MUL_ADD));
    g_atomic_int_add(&dot_shaders, has_instruction(info, OP_S_DOT));
    return REAL(vkCreateShaderModule)(device, info, allocator, made);
}

/* --- Barriers --- */

void spy_drop_barriers(VkPipelineStageFlags stages)
{
    dropped = stages;
}

DECLARE(vkCmdPipelineBarrier);
void vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                          VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t n_memory,
                          const VkMemoryBarrier *memory, uint32_t n_buffers,
                          const VkBufferMemoryBarrier *buffers, uint32_t n_images,
                          const VkImageMemoryBarrier *images)
{
    const PFN_vkCmdPipelineBarrier real = REAL(vkCmdPipelineBarrier);
    if (before != dropped || after != dropped)
        real(commands, before, after, flags, n_memory, memory, n_buffers, buffers, n_images,
             images);
}

/* --- Failures --- */

bool spy_fail_call(int n, VkResult result)
{
    G_LOCK(failure);
    const bool had_happened = happened;
    calls_left = n;
    failure = result;
    happened = false;
    G_UNLOCK(failure);
    return had_happened;
}

static VkResult due_failure(bool sees_loss)
{
    G_LOCK(failure);
    const bool is_loss = failure == VK_ERROR_DEVICE_LOST;
    const bool due = calls_left > 0 && (sees_loss || !is_loss) && --calls_left == 0;
    if (due) {
        calls_left = is_loss;
        happened = true;
    }
    const VkResult result = due ? failure : VK_SUCCESS;
    G_UNLOCK(failure);
    return result;
}

#define FALLIBLE(name, sees_loss, parameters, ...)        \
    DECLARE(name);                                        \
    VkResult name parameters                              \
    {                                                     \
        const VkResult result = due_failure(sees_loss);   \
        return result ? result : REAL(name)(__VA_ARGS__); \
    }

#define CREATOR(name, Info, Result)                                                               \
    FALLIBLE(                                                                                     \
        name, false,                                                                              \
        (VkDevice device, const Info *info, const VkAllocationCallbacks *allocator, Result made), \
        device, info, allocator, made)

CREATOR(vkAllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory *)
CREATOR(vkCreateBuffer, VkBufferCreateInfo, VkBuffer *)
CREATOR(vkCreateCommandPool, VkCommandPoolCreateInfo, VkCommandPool *)
CREATOR(vkCreateDescriptorSetLayout, VkDescriptorSetLayoutCreateInfo, VkDescriptorSetLayout *)
CREATOR(vkCreatePipelineLayout, VkPipelineLayoutCreateInfo, VkPipelineLayout *)
CREATOR(vkCreateQueryPool, VkQueryPoolCreateInfo, VkQueryPool *)
CREATOR(vkCreateSemaphore, VkSemaphoreCreateInfo, VkSemaphore *)
FALLIBLE(vkAllocateCommandBuffers, false,
         (VkDevice device, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *made), device,
         info, made)
FALLIBLE(vkBeginCommandBuffer, false,
         (VkCommandBuffer commands, const VkCommandBufferBeginInfo *info), commands, info)
FALLIBLE(vkMapMemory, false,
         (VkDevice device, VkDeviceMemory memory, VkDeviceSize start, VkDeviceSize size,
          VkMemoryMapFlags flags, void **map),
         device, memory, start, size, flags, map)
FALLIBLE(vkQueueSubmit, true,
         (VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence), queue, count,
         submits, fence)

/* A lost device's work is over, so this waits all the same. */
DECLARE(vkWaitSemaphores);
VkResult vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    const VkResult result = REAL(vkWaitSemaphores)(device, info, timeout);
    return result || failure != VK_ERROR_DEVICE_LOST ? result : due_failure(true);
}
