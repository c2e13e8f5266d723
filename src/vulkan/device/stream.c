/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/device/stream.h"

#include "gpu/parts.h"

/* Waking up can take a third as long as a small model does on a desktop's GPU. */
#define SPIN_US 2000
#define AWAIT_NS 100000000
#define WAIT_LIMIT_NS 120000000000

#define LEAST_SCRATCH (64 << 10)

/* The fence of what was never submitted. */
#define NEVER G_MAXUINT64

#define OUR_STAGES (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT)
#define OUR_WRITES (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT)
#define OUR_READS \
    (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT)

typedef struct Submission {
    VkCommandPool pool;
    VkCommandBuffer commands;
    uint64_t fence;
    NnVkBuffer *scratch;
    size_t used;
    GPtrArray *garbage; /* of NnVkBuffer, which go once it is done */
} Submission;

struct NnVkStream {
    NnVkDevice *device;
    VkQueue queue;
    VkSemaphore timeline;

    GMutex lock;
    VkResult failure;
    uint64_t latest;
    GQueue queued, idle; /* of Submission; the oldest, and the last used, come first */

    Submission *open;
    VkSemaphore waits[2], signal;
    uint32_t n_waits;
};

static NnVkStream *stream_of(NnGpu *gpu)
{
    return ((NnVkDevice *) gpu)->stream;
}

static void note(NnVkStream *stream, VkResult result)
{
    stream->failure = stream->failure ? stream->failure : result;
}

/* Work that a call has recorded cannot be taken back, so without it nothing later can be right.
 * Later fences fail at once, and then memory is freed, so earlier work must end first. */
static void lose(NnVkStream *stream, VkResult result)
{
    note(stream, result);
    if (!g_atomic_int_get(&stream->device->lost))
        vkQueueWaitIdle(stream->queue);
    g_atomic_int_set(&stream->device->lost, true);
}

/* --- Fences --- */

static NnGpuProgress wait_for_fence(const NnVkStream *stream, uint64_t fence, uint64_t timeout_ns)
{
    const VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                      &stream->timeline, &fence};
    const VkResult result = fence == NEVER
                                ? VK_ERROR_DEVICE_LOST
                                : vkWaitSemaphores(stream->device->handle, &info, timeout_ns);
    if (result == VK_ERROR_DEVICE_LOST)
        g_atomic_int_set(&stream->device->lost, true);
    return result == VK_SUCCESS   ? NN_GPU_PASSED
           : result == VK_TIMEOUT ? NN_GPU_PENDING
                                  : NN_GPU_FAILED;
}

bool nn_vk_wait(NnVkDevice *device, uint64_t fence)
{
    return wait_for_fence(device->stream, fence, WAIT_LIMIT_NS) == NN_GPU_PASSED;
}

bool nn_vk_has_passed(NnVkDevice *device, uint64_t fence)
{
    uint64_t now = 0;
    return !vkGetSemaphoreCounterValue(device->handle, device->stream->timeline, &now) &&
           now >= fence;
}

void nn_vk_await(NnGpu *gpu, uint64_t fence)
{
    NnVkDevice *device = (NnVkDevice *) gpu;
    const bool spins =
        device->adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    for (const int64_t end = g_get_monotonic_time() + SPIN_US;
         spins && g_get_monotonic_time() < end; g_thread_yield()) {
        if (nn_vk_has_passed(device, fence))
            return;
    }
    wait_for_fence(device->stream, fence, AWAIT_NS);
}

NnGpuProgress nn_vk_poll(NnGpu *gpu, uint64_t fence, uint64_t timeout_ns, bool gives_up)
{
    const NnGpuProgress progress = wait_for_fence(stream_of(gpu), fence, timeout_ns);
    if (progress != NN_GPU_PENDING || !gives_up)
        return progress;
    g_atomic_int_set(&((NnVkDevice *) gpu)->lost, true);
    return NN_GPU_FAILED;
}

/* --- Submissions --- */

static void free_submission(void *data, void *device)
{
    Submission *submission = data;
    vkDestroyCommandPool(((NnVkDevice *) device)->handle, submission->pool, NULL);
    nn_vk_buffer_free(submission->scratch);
    g_ptr_array_unref(submission->garbage);
    g_free(submission);
}

static VkResult add_submission(NnVkStream *stream)
{
    NnVkDevice *device = stream->device;
    const VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                               VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                               device->adapter.family};
    VkCommandPool pool;
    VkResult result = vkCreateCommandPool(device->handle, &pool_info, NULL, &pool);
    if (result)
        return result;
    Submission *submission = g_new(Submission, 1);
    *submission = (Submission){
        pool, .garbage = g_ptr_array_new_with_free_func((GDestroyNotify) nn_vk_buffer_free)};
    const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                              pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    if ((result = vkAllocateCommandBuffers(device->handle, &info, &submission->commands)))
        free_submission(submission, device);
    else
        g_queue_push_head(&stream->idle, submission);
    return result;
}

/* Of those whose fences are up to `done`, or have passed. */
static void retire(NnVkStream *stream, uint64_t done)
{
    Submission *oldest;
    while ((oldest = g_queue_peek_head(&stream->queued)) &&
           (oldest->fence <= done || nn_vk_has_passed(stream->device, oldest->fence))) {
        g_ptr_array_set_size(oldest->garbage, 0);
        g_queue_push_head(&stream->idle, g_queue_pop_head(&stream->queued));
    }
}

static void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                           VkAccessFlags access)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, OUR_WRITES, access};
    if (commands)
        vkCmdPipelineBarrier(commands, OUR_STAGES, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static VkResult begin(NnVkStream *stream)
{
    retire(stream, 0);
    VkResult result = stream->idle.length ? VK_SUCCESS : add_submission(stream);
    if (result)
        return result;
    Submission *next = g_queue_peek_head(&stream->idle);
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                           VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if ((result = vkResetCommandPool(stream->device->handle, next->pool, 0)) ||
        (result = vkBeginCommandBuffer(next->commands, &info)))
        return result;
    stream->open = g_queue_pop_head(&stream->idle);
    next->used = 0;
    if (stream->queued.length)
        record_barrier(next->commands, OUR_STAGES, OUR_READS | OUR_WRITES);
    return VK_SUCCESS;
}

VkCommandBuffer nn_vk_commands(NnVkDevice *device)
{
    NnVkStream *stream = device->stream;
    if (stream->open)
        return stream->open->commands;
    const VkResult result = g_atomic_int_get(&device->lost) ? VK_ERROR_DEVICE_LOST : begin(stream);
    if (result)
        lose(stream, result);
    return stream->open ? stream->open->commands : NULL;
}

static VkResult submit(const NnVkStream *stream, const Submission *submission)
{
    static const VkPipelineStageFlags stages[] = {OUR_STAGES, OUR_STAGES};
    const uint32_t n_signals = stream->signal ? 2 : 1;
    const VkSubmitInfo info = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO,
        &(VkTimelineSemaphoreSubmitInfo){VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                         .signalSemaphoreValueCount = n_signals,
                                         (uint64_t[]){stream->latest + 1, 0}},
        stream->n_waits,
        stream->waits,
        stages,
        1,
        &submission->commands,
        n_signals,
        (VkSemaphore[]){stream->timeline, stream->signal},
    };
    const VkResult result = vkEndCommandBuffer(submission->commands);
    return result ? result : vkQueueSubmit(stream->queue, 1, &info, VK_NULL_HANDLE);
}

uint64_t nn_vk_flush(NnVkDevice *device)
{
    NnVkStream *stream = device->stream;
    Submission *submission = g_steal_pointer(&stream->open);
    if (submission) {
        const VkResult result = submit(stream, submission);
        if (result)
            lose(stream, result);
        submission->fence = stream->latest += !result;
        g_queue_push_tail(&stream->queued, submission);
    }
    stream->n_waits = 0;
    stream->signal = VK_NULL_HANDLE;
    return g_atomic_int_get(&device->lost) ? NEVER : stream->latest;
}

uint64_t nn_vk_fence(NnGpu *gpu)
{
    NnVkDevice *device = (NnVkDevice *) gpu;
    record_barrier(nn_vk_commands(device), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    return nn_vk_flush(device);
}

void nn_vk_wait_for(NnVkDevice *device, VkSemaphore semaphore)
{
    if (nn_vk_commands(device))
        device->stream->waits[device->stream->n_waits++] = semaphore;
}

void nn_vk_signal(NnVkDevice *device, VkSemaphore semaphore)
{
    if (nn_vk_commands(device))
        device->stream->signal = semaphore;
}

/* --- Calls --- */

bool nn_vk_call(NnGpu *gpu, NnGpuFunc func, void *data, GError **error)
{
    NnVkStream *stream = stream_of(gpu);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    stream->failure = VK_SUCCESS;
    const bool ok = func(data, error);
    nn_vk_flush(stream->device);
    return ok;
}

bool nn_vk_check_call(NnGpu *gpu, const char *doing, GError **error)
{
    NnVkStream *stream = stream_of(gpu);
    const VkResult result = stream->failure;
    stream->failure = VK_SUCCESS;
    return nn_vk_check(stream->device, result, doing, error);
}

void nn_vk_create(NnGpu *gpu, NnGpuBuffer *buffer, NnGpuUse use)
{
    VkResult result;
    NnVkBuffer *made = nn_vk_buffer_new((NnVkDevice *) gpu, buffer->size, use, false, &result);
    note(stream_of(gpu), result);
    buffer->name = (uintptr_t) made;
    buffer->map = made ? made->map : NULL;
}

void nn_vk_destroy(NnGpu *gpu, const NnGpuBuffer *buffer)
{
    NnVkStream *stream = stream_of(gpu);
    retire(stream, 0);
    Submission *last = stream->open ? stream->open : g_queue_peek_tail(&stream->queued);
    if (last)
        g_ptr_array_add(last->garbage, nn_vk_object(buffer->name));
    else
        nn_vk_buffer_free(nn_vk_object(buffer->name));
}

char *nn_vk_scratch(NnVkDevice *device, size_t size, NnGpuRange *range)
{
    if (!nn_vk_commands(device))
        return NULL;
    Submission *open = device->stream->open;
    if (!open->scratch || open->used + size > open->scratch->size) {
        /* With room for all that this submission took, so that its like needs no other. */
        const size_t total = open->used + size;
        VkResult result;
        NnVkBuffer *larger = nn_vk_buffer_new(device, total + total / 8 + LEAST_SCRATCH,
                                              NN_GPU_UPLOAD, false, &result);
        note(device->stream, result);
        if (!larger)
            return NULL;
        g_ptr_array_add(open->garbage, open->scratch);
        open->scratch = larger;
    }
    *range = (NnGpuRange){(uintptr_t) open->scratch, open->used, size};
    open->used += nn_round_up((int64_t) size, NN_GPU_UNIFORM_ALIGNMENT);
    return open->scratch->map + range->start;
}

void nn_vk_copy(NnGpu *gpu, NnGpuRange from, uintptr_t to, size_t start)
{
    VkCommandBuffer commands = nn_vk_commands((NnVkDevice *) gpu);
    if (commands)
        vkCmdCopyBuffer(commands, nn_vk_handle_of(from.buffer), nn_vk_handle_of(to), 1,
                        &(VkBufferCopy){from.start, start, from.size});
}

void nn_vk_fill(NnVkDevice *device, NnGpuRange range, uint32_t word)
{
    VkCommandBuffer commands = nn_vk_commands(device);
    if (commands && range.size)
        vkCmdFillBuffer(commands, nn_vk_handle_of(range.buffer), range.start, range.size, word);
}

void nn_vk_barrier(NnGpu *gpu)
{
    record_barrier(nn_vk_commands((NnVkDevice *) gpu), OUR_STAGES, OUR_READS | OUR_WRITES);
}

/* --- The stream --- */

void nn_vk_finish(NnVkDevice *device)
{
    NnVkStream *stream = device->stream;
    g_mutex_lock(&stream->lock);
    const uint64_t latest = stream->latest;
    g_mutex_unlock(&stream->lock);
    nn_vk_wait(device, latest);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    retire(stream, latest);
    for (const GList *link = stream->idle.head; link; link = link->next)
        g_clear_pointer(&((Submission *) link->data)->scratch, nn_vk_buffer_free);
}

VkResult nn_vk_stream_open(NnVkDevice *device)
{
    const VkSemaphoreCreateInfo info = {
        VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
        &(VkSemaphoreTypeCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                     .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE}};
    VkSemaphore timeline;
    const VkResult result = vkCreateSemaphore(device->handle, &info, NULL, &timeline);
    if (result)
        return result;
    NnVkStream *stream = device->stream = g_new(NnVkStream, 1);
    *stream = (NnVkStream){device, .timeline = timeline};
    g_mutex_init(&stream->lock);
    vkGetDeviceQueue(device->handle, device->adapter.family, 0, &stream->queue);
    return VK_SUCCESS;
}

void nn_vk_stream_free(NnVkStream *stream)
{
    vkQueueWaitIdle(stream->queue);
    retire(stream, NEVER);
    g_queue_foreach(&stream->idle, free_submission, stream->device);
    g_queue_clear(&stream->idle);
    vkDestroySemaphore(stream->device->handle, stream->timeline, NULL);
    g_mutex_clear(&stream->lock);
    g_free(stream);
}
