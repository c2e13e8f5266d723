/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives each stored value a texture, or a range of one buffer, that is idle while it lives. */
#include "engine/schedule/memory.h"

#include <inttypes.h>

#include "engine/limit.h"
#include "shader/plan/stages.h"

/* In a buffer, values start on a cache line. */
#define ALIGNMENT 8

/* The texture that a value needs, but for its size. Vulkan has a buffer in place of each. */
static NnShaderStorage texture_for(const NnShaderPlan *plan, const NnShaderPlace *place)
{
    if (plan->caps.vulkan)
        return (NnShaderStorage){.is_buffer = true, .format = NN_SHADER_BITS};
    const bool as_bits =
        place->format == NN_SHADER_FLOAT && !plan->caps.compute && !plan->caps.float_targets;
    return (NnShaderStorage){.format = as_bits ? NN_SHADER_BITS : place->format,
                             .layer_shift = place->layer_shift};
}

static uint64_t bytes_of(const NnShaderPlan *plan, NnValue value)
{
    const NnShaderPlace *place = &plan->places[value];
    const int64_t bytes = nn_shader_place_texels(place, &plan->graph->nodes[value]->shape) *
                          nn_shader_texel_bytes(place->format);
    return nn_round_up(bytes, (int64_t) ALIGNMENT * NN_SHADER_TEXEL_BYTES);
}

/* Of all but the inputs, which keep their memory from run to run. Returns their number. */
static int find_lifetimes(const NnShaderPlan *plan, bool in_buffer, NnLifetime *lifetimes,
                          NnValue *values)
{
    const NnSchedule *schedule = plan->schedule;
    g_autofree int *slot = g_new0(int, schedule->n_tasks);
    int count = 0;
    for (int t = 0; t < schedule->n_tasks; t++) {
        const NnTask *task = &schedule->tasks[t];
        const int level = plan->tasks[t].level;
        for (guint i = 0; i < task->reads->len; i++) {
            const int producer = schedule->producer[g_array_index(task->reads, NnValue, i)];
            if (producer >= 0)
                lifetimes[slot[producer]].last = MAX(lifetimes[slot[producer]].last, level);
        }
        if (task->output >= 0)
            continue;
        slot[t] = count;
        values[count] = task->result;
        const NnShaderPlace *place = &plan->places[task->result];
        const int kind = (int) place->format * NN_SHADER_MAX_LAYERS + place->layer_shift;
        lifetimes[count++] =
            (NnLifetime){level, level, in_buffer ? 0 : kind, .size = bytes_of(plan, task->result)};
    }
    return count;
}

/* Room for `bytes`: a texture, or the next range of the one buffer. */
static NnShaderPlace reserve(NnShaderPlan *plan, bool in_buffer, const NnShaderPlace *tenant,
                             uint64_t bytes)
{
    if (!in_buffer)
        nn_shader_add_storage(plan->storages, texture_for(plan, tenant));
    else if (plan->storages->len == 0)
        nn_shader_add_storage(plan->storages,
                              (NnShaderStorage){.is_buffer = true, .format = NN_SHADER_BITS});
    NnShaderStorage *storage = plan->storages->pdata[plan->storages->len - 1];
    const NnShaderPlace place = {storage, .base = (int) MIN(storage->texels, G_MAXINT / 2)};
    storage->texels += (int64_t) bytes / nn_shader_texel_bytes(storage->format);
    return place;
}

static void settle(NnShaderPlace *place, NnShaderPlace room)
{
    place->storage = room.storage;
    place->base = room.base * (NN_SHADER_TEXEL_BYTES / nn_shader_texel_bytes(place->format));
}

/* In one buffer, two small values can share the room of a large one. */
static void settle_in_ranges(NnShaderPlan *plan, const NnLifetime *lifetimes, const NnValue *values,
                             int count)
{
    g_autofree uint64_t *starts = g_new0(uint64_t, count + 1);
    const NnShaderPlace all = reserve(plan, true, NULL, nn_memory_pack(lifetimes, count, starts));
    for (int i = 0; i < count; i++) {
        const int64_t base = all.base + (int64_t) starts[i] / NN_SHADER_TEXEL_BYTES;
        settle(&plan->places[values[i]],
               (NnShaderPlace){all.storage, .base = (int) MIN(base, G_MAXINT / 2)});
    }
}

static void settle_in_blocks(NnShaderPlan *plan, bool in_buffer, NnLifetime *lifetimes,
                             const NnValue *values, int count)
{
    g_autoptr(GArray) blocks = nn_memory_plan(lifetimes, count);
    g_autofree NnShaderPlace *rooms = g_new0(NnShaderPlace, blocks->len + 1);
    for (int i = 0; i < count; i++)
        rooms[lifetimes[i].block] = plan->places[values[i]];
    for (guint i = 0; i < blocks->len; i++)
        rooms[i] = reserve(plan, in_buffer, &rooms[i], g_array_index(blocks, NnBlock, i).size);
    for (int i = 0; i < count; i++)
        settle(&plan->places[values[i]], rooms[lifetimes[i].block]);
}

/* Returns the texels of the largest storage, or layer of one. */
static int64_t lay_out(NnShaderPlan *plan, bool in_buffer)
{
    const NnGraph *graph = plan->graph;
    uint64_t inputs = 0;
    g_ptr_array_set_size(plan->storages, 0);
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnValue v = graph->inputs[i].value;
        settle(&plan->places[v], reserve(plan, in_buffer, &plan->places[v], bytes_of(plan, v)));
        plan->places[v].storage->input_texels = plan->places[v].storage->texels;
        inputs += bytes_of(plan, v);
    }

    g_autofree NnLifetime *lifetimes = g_new0(NnLifetime, plan->schedule->n_tasks);
    g_autofree NnValue *values = g_new0(NnValue, plan->schedule->n_tasks);
    const int count = find_lifetimes(plan, in_buffer, lifetimes, values);
    if (in_buffer && count > 0 && count <= NN_MEMORY_MAX_PACKED)
        settle_in_ranges(plan, lifetimes, values, count);
    else
        settle_in_blocks(plan, in_buffer, lifetimes, values, count);
    plan->live_bytes = inputs + nn_memory_peak(lifetimes, count);

    int64_t largest = 0;
    for (guint i = 0; i < plan->storages->len; i++) {
        const NnShaderStorage *storage = plan->storages->pdata[i];
        largest = MAX(largest, storage->texels >> storage->layer_shift);
    }
    return largest;
}

bool nn_shader_plan_memory(NnShaderPlan *plan, GError **error)
{
    nn_shader_choose_formats(plan);
    if (!plan->caps.compute && !nn_shader_lay_out_for_draws(plan, error))
        return false;
    const bool in_buffer = plan->caps.buffer_activations &&
                           lay_out(plan, true) <= nn_shader_storage_capacity(&plan->caps, true);
    const int64_t largest = in_buffer ? 0 : lay_out(plan, false);
    const int64_t capacity = nn_shader_storage_capacity(&plan->caps, plan->caps.vulkan);
    if (largest > capacity)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "a tensor of %" PRId64 " texels is over this GPU's limit of %" PRId64
                       "; use a smaller input size, or the CPU back end",
                       largest, capacity);

    /* One row length for all, so that equal layers have equal shaders. */
    uint64_t bytes = 0;
    for (guint i = 0; i < plan->storages->len; i++) {
        NnShaderStorage *storage = plan->storages->pdata[i];
        storage->row_shift = nn_shader_row_shift(largest);
        bytes += nn_shader_storage_bytes(storage);
    }
    plan->activation_bytes = bytes;
    return nn_limit_check(NN_LIMIT_TOTAL_BYTES, bytes, error);
}
