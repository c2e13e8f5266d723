/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A run is one submission: fill the inputs, execute what was recorded, write the outputs. All that
 * can take long, or needs the GL thread, happens outside its call. */
#include <string.h>

#include "vulkan/plan/plan.h"

/* All ones: NaN as a float, and as a half. */
#define POISON 0xffffffffu

static NnGpuRange range_of_input(const NnVkPlan *plan, int input)
{
    const NnShaderPlace *place = &plan->shaders->places[plan->shaders->graph->inputs[input].value];
    return (NnGpuRange){plan->ranges[place->storage->id].buffer,
                        (size_t) place->base * nn_shader_texel_bytes(place->format),
                        nn_gpu_input_bytes(plan->shaders, input)};
}

static void upload(NnVkPlan *plan, int input, const NnTensor *tensor)
{
    const NnShaderPlace *place = &plan->shaders->places[plan->shaders->graph->inputs[input].value];
    const NnGpuRange to = range_of_input(plan, input);
    NnGpuRange from;
    char *texels = nn_vk_scratch(plan->device, to.size, &from);
    if (!texels)
        return;
    memset(texels, plan->shaders->caps.poison ? (uint8_t) POISON : 0, to.size);
    nn_shader_pack_texels(tensor, place->lanes, place->format, texels);
    nn_vk_copy(&plan->device->gpu, from, to.buffer, to.start);
}

static void poison(const NnVkPlan *plan)
{
    for (guint i = 0; i < plan->shaders->storages->len; i++) {
        const NnShaderStorage *storage = plan->shaders->storages->pdata[i];
        const NnGpuRange all = plan->ranges[i];
        const size_t kept = storage->input_texels * NN_SHADER_TEXEL_BYTES;
        if (storage->role == NN_SHADER_TENSORS)
            nn_vk_fill(plan->device, (NnGpuRange){all.buffer, kept, all.size - kept}, POISON);
    }
    nn_vk_barrier(&plan->device->gpu);
}

/* Members that follow each other, from the room that the host has packed their feed into. */
static void copy_from_dock(NnVkPlan *plan, int input, NnGpuRange room, int first, int count)
{
    const NnGraph *graph = plan->shaders->graph;
    const NnGpuRange to = range_of_input(plan, input);
    const size_t size =
        to.size / nn_count_pictures(&graph->nodes[graph->inputs[input].value]->shape);
    nn_vk_copy(&plan->device->gpu,
               (NnGpuRange){room.buffer, room.start + first * size, count * size}, to.buffer,
               to.start + first * size);
}

static bool is_in_memory(const NnFeed *feed, int member)
{
    return nn_feed_member(feed, member)->frame->format.memory == NN_FRAME_HOST;
}

/* Each kind of write to the input ends in a barrier. */
static bool feed_frames(NnVkPlan *plan, int input, const NnFeed *feed, NnGpuRange room,
                        GError **error)
{
    const int count = nn_feed_count_frames(feed);
    int docked = 0;
    for (int first = 0, end = 1; first < count; first = end++) {
        if (is_in_memory(feed, first))
            continue;
        while (end < count && !is_in_memory(feed, end))
            end++;
        copy_from_dock(plan, input, room, first, end - first);
        docked += end - first;
    }
    if (docked)
        nn_vk_barrier(&plan->device->gpu);
    for (NnGpuLaunch launch = {plan->shaders, input, feed};
         docked < count && nn_gpu_next_launch(&launch);) {
        if (!nn_gpu_launch_is_in_memory(&launch))
            continue;
        if (!nn_vk_pack(plan->packer, &launch, error))
            return false;
        nn_vk_barrier(&plan->device->gpu);
    }
    return true;
}

/* `room` moves on through the dock. */
static bool feed_inputs(NnVkPlan *plan, const NnFeed *feeds, NnGpuRange *room, GError **error)
{
    if (plan->shaders->caps.poison)
        poison(plan);
    for (int i = 0; i < plan->shaders->graph->n_inputs; i++) {
        if (feeds[i].tensor) {
            upload(plan, i, feeds[i].tensor);
            nn_vk_barrier(&plan->device->gpu);
        }
        if (!feed_frames(plan, i, &feeds[i], *room, error))
            return false;
        room->start += nn_gpu_input_room(plan->shaders, i, &feeds[i]);
    }
    /* On an input that was not filled, a state must not move on. */
    return nn_vk_check_call(&plan->device->gpu, "running the model", error);
}

static bool replay(NnVkPlan *plan, double *step_ns, GError **error)
{
    NnVkDevice *device = plan->device;
    const NnVkDispatches *all = &plan->dispatches;
    if (step_ns)
        return nn_vk_dispatches_time(device, plan->ranges, all, 0, all->count, step_ns, error);
    for (guint i = 0; i < plan->stretches->len; i++) {
        if (i)
            nn_vk_flush(device);
        VkCommandBuffer commands = nn_vk_commands(device);
        if (commands)
            vkCmdExecuteCommands(commands, 1, &g_array_index(plan->stretches, VkCommandBuffer, i));
    }
    NnVkRecorder recorder = {device, nn_vk_commands(device), plan->ranges,
                             plan->shaders->caps.max_work};
    nn_vk_record(&recorder, all, plan->n_recorded, all->count);
    return true;
}

static void aim_exports(NnVkPlan *plan, int run)
{
    for (guint i = 0; i < plan->shaders->storages->len; i++) {
        const NnShaderStorage *storage = plan->shaders->storages->pdata[i];
        if (storage->role == NN_SHADER_EXPORTS)
            plan->ranges[i] = nn_gpu_outlet_range(&plan->outlet, storage, run);
    }
}

static bool submit(void *data, GError **error)
{
    NnVkPlan *plan = data;
    const NnRun *run = plan->outlet.run;
    bool ok = nn_gpu_outlet_open(&plan->outlet, error);
    NnGpuRange room = {plan->docks ? nn_vk_docks_open(plan->docks) : 0};
    for (ptrdiff_t r = 0; ok && r < run->count; r++) {
        if (r)
            nn_vk_barrier(&plan->device->gpu);
        aim_exports(plan, (int) r);
        ok = feed_inputs(plan, &run->feeds[r * plan->shaders->graph->n_inputs], &room, error) &&
             replay(plan, run->step_ns, error);
    }
    nn_vk_packer_end_run(plan->packer);
    if (!ok)
        return false;
    if (plan->docks)
        nn_vk_docks_close(plan->docks);
    nn_gpu_outlet_close(&plan->outlet);
    if (plan->docks)
        nn_vk_docks_reserve(plan->docks, nn_vk_flush(plan->device));
    return nn_vk_check_call(&plan->device->gpu, "running the model", error);
}

/* Compiles what packs the frames in memory, and has the host pack the textures. */
static bool prepare_frames(NnVkPlan *plan, const NnRun *run, GError **error)
{
    const int n_inputs = plan->shaders->graph->n_inputs;
    bool has_textures = false;
    for (int i = 0; i < run->count * n_inputs; i++) {
        for (NnGpuLaunch launch = {plan->shaders, i % n_inputs, &run->feeds[i]};
             nn_gpu_next_launch(&launch);) {
            if (!nn_gpu_launch_is_in_memory(&launch))
                has_textures = true;
            else if (!nn_vk_packer_prepare(plan->packer, &launch, error))
                return false;
        }
    }
    return !plan->docks || nn_vk_docks_load(plan->docks, run, has_textures, error);
}

bool nn_vk_run(NnExecutable *executable, const NnRun *run, GError **error)
{
    NnVkPlan *plan = (NnVkPlan *) executable;
    nn_gpu_outlet_begin(&plan->outlet, run);
    if (prepare_frames(plan, run, error) && nn_vk_call(&plan->device->gpu, submit, plan, error) &&
        (!plan->docks || nn_vk_docks_show(plan->docks, error)))
        return (!run->blocking || nn_gpu_parcel_wait(plan->outlet.parcel, error)) &&
               nn_gpu_outlet_end(&plan->outlet, nn_vk_docks_texture_of, plan->docks, error);
    if (plan->docks)
        nn_vk_docks_clear(plan->docks);
    return false;
}
