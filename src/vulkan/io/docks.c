/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/io/docks.h"

#include <unistd.h>

/* llvmpipe imports a buffer only from memory that has room after it. */
#define SLACK 256

typedef struct Dock {
    NnVkBuffer *buffer;
    VkSemaphore semaphores[NN_GPU_SIGNAL_COUNT];
    bool is_signalled; /* by the host, and not yet waited for */
    uint64_t fence;    /* of our last use */
} Dock;

struct NnVkDocks {
    NnVkDevice *device;
    const NnGpuBridgeFuncs *host;
    NnGpuQuay *quay;
    bool has_semaphores;
    const NnShaderPlan *shaders;
    NnGpuRange *ranges;
    Dock docks[NN_GPU_DOCKS];
    Dock *used[2]; /* by this submission, for frames and for pictures; either may be NULL */
};

NnVkDocks *nn_vk_docks_new(NnVkDevice *device, NnGpuBridge *bridge, const NnShaderPlan *shaders,
                           NnGpuRange *ranges)
{
    NnVkDocks *docks = g_new(NnVkDocks, 1);
    *docks = (NnVkDocks){device,
                         bridge->funcs,
                         bridge->funcs->open(bridge, shaders),
                         bridge->has_semaphores && device->adapter.exports_semaphores,
                         shaders,
                         ranges};
    return docks;
}

static void clear_dock(const NnVkDocks *docks, Dock *dock)
{
    nn_vk_buffer_free(dock->buffer);
    for (int i = 0; i < NN_GPU_SIGNAL_COUNT; i++)
        vkDestroySemaphore(docks->device->handle, dock->semaphores[i], NULL);
    *dock = (Dock){0};
}

/* The host holds its own references, until it gets another export for a dock. */
void nn_vk_docks_clear(NnVkDocks *docks)
{
    nn_vk_finish(docks->device);
    for (int i = 0; i < NN_GPU_DOCKS; i++)
        clear_dock(docks, &docks->docks[i]);
}

void nn_vk_docks_free(NnVkDocks *docks)
{
    docks->host->close(docks->quay);
    nn_vk_docks_clear(docks);
    g_free(docks);
}

static VkResult export_semaphore(VkDevice device, VkSemaphore *semaphore, int *fd)
{
    const VkSemaphoreCreateInfo info = {
        VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
        &(VkExportSemaphoreCreateInfo){VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL,
                                       VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT}};
    const VkResult result = vkCreateSemaphore(device, &info, NULL, semaphore);
    const VkSemaphoreGetFdInfoKHR wanted = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL,
                                            *semaphore,
                                            VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    return result ? result
                  : ((PFN_vkGetSemaphoreFdKHR) vkGetDeviceProcAddr(device, "vkGetSemaphoreFdKHR"))(
                        device, &wanted, fd);
}

static VkResult export_dock(const NnVkDocks *docks, Dock *dock, NnGpuExport *exported)
{
    VkDevice device = docks->device->handle;
    VkResult result;
    dock->buffer =
        nn_vk_buffer_new(docks->device, exported->size + SLACK, NN_GPU_RESIDENT, true, &result);
    if (!dock->buffer)
        return result;
    exported->allocation = dock->buffer->allocation;
    const VkMemoryGetFdInfoKHR wanted = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL,
                                         dock->buffer->memory,
                                         VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    result = ((PFN_vkGetMemoryFdKHR) vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR"))(
        device, &wanted, &exported->memory);
    for (int i = 0; !result && docks->has_semaphores && i < NN_GPU_SIGNAL_COUNT; i++)
        result = export_semaphore(device, &dock->semaphores[i], &exported->semaphores[i]);
    return result;
}

/* Of an idle dock. */
static bool make_room(NnVkDocks *docks, Dock *dock, size_t size, GError **error)
{
    if (dock->buffer && dock->buffer->size >= size + SLACK)
        return true;
    clear_dock(docks, dock);
    NnGpuExport exported = {size, .memory = -1, {-1, -1}};
    const bool ok = nn_vk_check(docks->device, export_dock(docks, dock, &exported),
                                "allocating memory", error) &&
                    docks->host->import(docks->quay, (int) (dock - docks->docks), &exported, error);
    const int left[] = {exported.memory, exported.semaphores[0], exported.semaphores[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(left); i++) {
        if (left[i] >= 0)
            close(left[i]);
    }
    return ok;
}

static bool wait_for_dock(const NnVkDocks *docks, const Dock *dock, GError **error)
{
    return nn_vk_wait(docks->device, dock->fence) ||
           nn_vk_check(docks->device, VK_ERROR_DEVICE_LOST, "running the model", error);
}

/* The first that is idle, so that a light load needs only one; or else the oldest. */
static Dock *choose_dock(NnVkDocks *docks)
{
    Dock *oldest = docks->docks;
    for (Dock *dock = docks->docks; dock < docks->docks + NN_GPU_PICTURE_DOCK; dock++) {
        if (nn_vk_has_passed(docks->device, dock->fence))
            return dock;
        oldest = dock->fence < oldest->fence ? dock : oldest;
    }
    return oldest;
}

static bool load_frames(NnVkDocks *docks, const NnRun *run, GError **error)
{
    const int n_inputs = docks->shaders->graph->n_inputs;
    size_t size = 0;
    for (int i = 0; i < run->count * n_inputs; i++)
        size += nn_gpu_input_room(docks->shaders, i % n_inputs, &run->feeds[i]);
    Dock *dock = docks->used[0] = choose_dock(docks);
    if (!wait_for_dock(docks, dock, error) || !make_room(docks, dock, size, error))
        return false;
    dock->is_signalled = docks->has_semaphores;
    return docks->host->pack(docks->quay, (int) (dock - docks->docks), run, error);
}

static bool place_pictures(NnVkDocks *docks, GError **error)
{
    const GPtrArray *storages = docks->shaders->storages;
    Dock *dock = &docks->docks[NN_GPU_PICTURE_DOCK];
    size_t size = 0, start = 0;
    for (guint i = 0; i < storages->len; i++)
        size += nn_gpu_picture_room(storages->pdata[i]);
    if (!size || !make_room(docks, dock, size, error))
        return !size;
    for (guint i = 0; i < storages->len; i++) {
        const size_t room = nn_gpu_picture_room(storages->pdata[i]);
        if (room)
            docks->ranges[i] = (NnGpuRange){(uintptr_t) dock->buffer, start, room};
        start += room;
    }
    docks->used[1] = dock;
    return true;
}

bool nn_vk_docks_load(NnVkDocks *docks, const NnRun *run, bool has_textures, GError **error)
{
    docks->used[0] = docks->used[1] = NULL;
    return place_pictures(docks, error) && (!has_textures || load_frames(docks, run, error));
}

/* A buffer belongs to one side at a time. */
static void transfer(const NnVkDocks *docks, const Dock *dock, bool to_us)
{
    const uint32_t ours = docks->device->adapter.family;
    const VkAccessFlags access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkBufferMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
        .srcAccessMask = to_us ? 0 : access,
        .dstAccessMask = to_us ? access : 0,
        .srcQueueFamilyIndex = to_us ? VK_QUEUE_FAMILY_EXTERNAL : ours,
        .dstQueueFamilyIndex = to_us ? ours : VK_QUEUE_FAMILY_EXTERNAL,
        .buffer = dock->buffer->handle,
        .size = VK_WHOLE_SIZE,
    };
    VkCommandBuffer commands = nn_vk_commands(docks->device);
    if (commands)
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 1, &barrier, 0, NULL);
}

uintptr_t nn_vk_docks_open(NnVkDocks *docks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(docks->used); i++) {
        Dock *dock = docks->used[i];
        if (!dock)
            continue;
        if (dock->is_signalled)
            nn_vk_wait_for(docks->device, dock->semaphores[NN_GPU_HOST_DONE]);
        dock->is_signalled = false;
        transfer(docks, dock, true);
    }
    return docks->used[0] ? (uintptr_t) docks->used[0]->buffer : 0;
}

void nn_vk_docks_close(NnVkDocks *docks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(docks->used); i++) {
        if (docks->used[i])
            transfer(docks, docks->used[i], false);
    }
    if (docks->used[1] && docks->has_semaphores)
        nn_vk_signal(docks->device, docks->used[1]->semaphores[NN_GPU_GUEST_DONE]);
}

void nn_vk_docks_reserve(NnVkDocks *docks, uint64_t fence)
{
    for (size_t i = 0; i < G_N_ELEMENTS(docks->used); i++) {
        if (docks->used[i])
            docks->used[i]->fence = fence;
    }
}

bool nn_vk_docks_show(NnVkDocks *docks, GError **error)
{
    Dock *dock = docks->used[1];
    if (!dock)
        return true;
    dock->is_signalled = docks->has_semaphores;
    return (docks->has_semaphores || wait_for_dock(docks, dock, error)) &&
           docks->host->show(docks->quay, error);
}

unsigned nn_vk_docks_texture_of(void *docks, int storage)
{
    return ((NnVkDocks *) docks)->host->texture_of(((NnVkDocks *) docks)->quay, storage);
}
