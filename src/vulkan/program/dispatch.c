/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/program/dispatch.h"

#include <string.h>

#include "gpu/parts.h"
#include "vulkan/device/upload.h"
#include "vulkan/program/program.h"

bool nn_vk_dispatches_build(NnVkDevice *device, NnVkDispatches *built,
                            NnShaderDispatch *const *shaders, int count, bool lasting,
                            const NnCompileOptions *options, GError **error)
{
    *built = (NnVkDispatches){shaders, count, g_new0(NnGpuShared *, count + 1),
                              .offsets_starts = g_new(size_t, count + 1)};
    g_autoptr(GArray) offsets = g_array_new(false, true, sizeof(int32_t));
    for (int i = 0; i < count; i++)
        built->offsets_starts[i] = nn_gpu_append_offsets(offsets, shaders[i]);
    if (offsets->len && !(built->offsets = nn_vk_upload(device, offsets->data,
                                                        offsets->len * sizeof(int32_t), error)))
        return false;
    return nn_vk_programs_build(device, shaders, count, lasting, options, built->programs, error);
}

void nn_vk_dispatches_clear(NnVkDevice *device, NnVkDispatches *built)
{
    for (int i = 0; i < built->count; i++)
        nn_gpu_shared_release(&device->gpu, &built->programs[i]);
    nn_vk_buffer_free(built->offsets);
    g_free(built->programs);
    g_free(built->offsets_starts);
    *built = (NnVkDispatches){0};
}

/* Descriptors that have changed, and are yet to be pushed. */
typedef struct Changes {
    VkWriteDescriptorSet writes[NN_VK_BINDINGS];
    VkDescriptorBufferInfo buffers[NN_VK_BINDINGS];
    uint32_t count;
} Changes;

static void bind(NnVkRecorder *recorder, Changes *changes, uint32_t binding, NnGpuRange range)
{
    if (!range.size || memcmp(&recorder->bound[binding], &range, sizeof range) == 0)
        return;
    recorder->bound[binding] = range;
    changes->buffers[binding] =
        (VkDescriptorBufferInfo){nn_vk_handle_of(range.buffer), range.start, range.size};
    changes->writes[changes->count++] = (VkWriteDescriptorSet){
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstBinding = binding,
        .descriptorCount = 1,
        .descriptorType = nn_vk_descriptor_type(binding),
        .pBufferInfo = &changes->buffers[binding],
    };
}

static void record_part(NnVkRecorder *recorder, const NnVkDispatches *built, int index,
                        const NnGpuPart *part)
{
    const NnVkDevice *device = recorder->device;
    const NnShaderDispatch *shader = built->shaders[index];
    if (recorder->program != built->programs[index]) {
        recorder->program = built->programs[index];
        const NnVkProgram *program = nn_vk_object(recorder->program->name);
        vkCmdBindPipeline(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
    }

    Changes changes;
    changes.count = 0;
    bind(recorder, &changes, NN_SHADER_PARAMS_BINDING, recorder->params);
    for (guint i = 0; i < shader->bindings->len; i++) {
        const NnShaderBinding *binding = &g_array_index(shader->bindings, NnShaderBinding, i);
        bind(recorder, &changes, NN_SHADER_UNIFORMS_COUNT + binding->unit,
             recorder->ranges[binding->storage]);
    }
    bind(recorder, &changes, NN_SHADER_OFFSETS_BINDING,
         (NnGpuRange){(uintptr_t) built->offsets,
                      built->offsets_starts[index] + part->offsets_start, part->offsets_size});
    if (changes.count)
        device->push_descriptors(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, device->layout,
                                 0, changes.count, changes.writes);
    vkCmdDispatch(recorder->commands, part->columns, part->rows, 1);
}

static void turn_over(NnVkRecorder *recorder)
{
    if (recorder->turn_over) {
        recorder->turn_over(recorder);
    } else {
        nn_vk_flush(recorder->device);
        recorder->commands = nn_vk_commands(recorder->device);
    }
    memset(recorder->bound, 0, sizeof recorder->bound);
    recorder->program = NULL;
}

void nn_vk_record_groups(NnVkRecorder *recorder, const NnVkDispatches *built, int index,
                         int64_t groups)
{
    const NnShaderDispatch *shader = built->shaders[index];
    NnGpuPart part;
    for (int64_t i = 0; recorder->commands && nn_gpu_part_of(shader, groups, i, &part); i++) {
        if (nn_gpu_add_work(&recorder->work, recorder->max_work, shader, part.groups) || i)
            turn_over(recorder);
        if (recorder->commands)
            record_part(recorder, built, index, &part);
    }
}

static void record_barrier(VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    if (commands)
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                             VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0,
                             NULL);
}

void nn_vk_record(NnVkRecorder *recorder, const NnVkDispatches *built, int first, int end)
{
    for (int i = first; i < end; i++) {
        nn_vk_record_groups(recorder, built, i, built->shaders[i]->groups);
        /* What follows the last has a barrier of its own. */
        if (built->shaders[i]->barrier && i + 1 < built->count)
            record_barrier(recorder->commands);
    }
}

static VkResult read_timestamps(const NnVkDevice *device, VkQueryPool pool, int count, double *ns)
{
    g_autofree uint64_t *ticks = g_new0(uint64_t, count + 1);
    const VkResult result =
        vkGetQueryPoolResults(device->handle, pool, 0, count + 1, (count + 1) * sizeof *ticks,
                              ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT);
    const uint64_t valid = G_MAXUINT64 >> (64 - device->adapter.timestamp_bits);
    for (int i = 0; i < count; i++)
        ns[i] += (double) ((ticks[i + 1] - ticks[i]) & valid) *
                 device->adapter.properties.limits.timestampPeriod;
    return result;
}

bool nn_vk_dispatches_time(NnVkDevice *device, const NnGpuRange *ranges,
                           const NnVkDispatches *built, int first, int count, double *ns,
                           GError **error)
{
    if (!device->adapter.timestamp_bits)
        return nn_fail(
            error, NN_ERROR_UNSUPPORTED,
            "this Vulkan device has no clock to profile or tune by; use the gl back end");
    NnVkRecorder recorder = {device, nn_vk_commands(device), ranges};
    const VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP, count + 1};
    VkQueryPool pool;
    VkResult result = recorder.commands ? vkCreateQueryPool(device->handle, &info, NULL, &pool)
                                        : VK_ERROR_DEVICE_LOST;
    if (result)
        return nn_vk_check(device, result, "timing", error);

    vkCmdResetQueryPool(recorder.commands, pool, 0, count + 1);
    vkCmdWriteTimestamp(recorder.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 0);
    for (int i = 0; i < count; i++) {
        nn_vk_record_groups(&recorder, built, first + i, built->shaders[first + i]->groups);
        record_barrier(recorder.commands);
        if (recorder.commands)
            vkCmdWriteTimestamp(recorder.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                                i + 1);
    }
    const uint64_t fence = nn_vk_flush(device);
    const bool sent = nn_vk_check_call(&device->gpu, "timing", error);
    result =
        nn_vk_wait(device, fence) ? read_timestamps(device, pool, count, ns) : VK_ERROR_DEVICE_LOST;
    vkDestroyQueryPool(device->handle, pool, NULL);
    return sent && nn_vk_check(device, result, "timing", error);
}
