/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives each stored value a texture, or a range of one buffer, that is idle while it lives. */
#include "engine/schedule/memory.h"

#include <inttypes.h>

#include "engine/limit.h"
#include "gl/plan/plan.h"

/* In a buffer, values start on a cache line. */
#define ALIGNMENT 8

static bool is_layer(const NnGraph *graph, const NnTask *task)
{
    if (task->anchor == NN_NONE || task->output >= 0)
        return false;
    /* Rounding means a quantised model, whose values are whole numbers that must stay exact. */
    for (guint i = 0; i < task->nodes->len; i++) {
        const NnNode *node = graph->nodes[g_array_index(task->nodes, NnValue, i)];
        if (node->type != NN_FLOAT32 || nn_node_is(node, NN_ROUND))
            return false;
    }
    const NnOp op = graph->nodes[task->anchor]->op;
    return op == NN_OP_CONV || op == NN_OP_POOL;
}

/* Halves only pass from one convolution or pool to the next. So statistics, indices and the box
 * arithmetic at the end of a detector all see float32. */
static void choose_formats(NnGlPlan *plan)
{
    const NnSchedule *schedule = plan->schedule;
    for (NnValue v = 0; v < plan->graph->n_nodes; v++)
        plan->places[v].format = nn_gl_format_of(plan->graph->nodes[v]->type);
    const bool halves = plan->halves && (plan->caps.compute || plan->caps.half_targets);
    for (int t = 0; halves && t < schedule->n_tasks; t++) {
        const NnTask *task = &schedule->tasks[t];
        if (is_layer(plan->graph, task)) {
            plan->places[task->result].format = NN_GL_HALF;
            continue;
        }
        for (guint i = 0; i < task->reads->len; i++) {
            NnGlPlace *place = &plan->places[g_array_index(task->reads, NnValue, i)];
            place->format = place->format == NN_GL_HALF ? NN_GL_FLOAT : place->format;
        }
    }
}

/* The texture that a value needs, but for its size. */
static NnGlStorage texture_for(const NnGlPlan *plan, const NnGlPlace *place)
{
    const bool as_bits =
        place->format == NN_GL_FLOAT && !plan->caps.compute && !plan->caps.float_targets;
    return (NnGlStorage){.format = as_bits ? NN_GL_BITS : place->format,
                         .layer_shift = place->layer_shift,
                         .target = place->layer_shift ? GL_TEXTURE_2D_ARRAY : 0};
}

static uint64_t bytes_of(const NnGlPlan *plan, NnValue value)
{
    const NnGlPlace *place = &plan->places[value];
    const int64_t bytes = nn_gl_place_texels(place, &plan->graph->nodes[value]->shape) *
                          nn_gl_texel_bytes(place->format);
    return nn_round_up(bytes, (int64_t) ALIGNMENT * NN_GL_TEXEL_BYTES);
}

/* Of all but the inputs, which keep their memory from run to run. Returns their number. */
static int find_lifetimes(const NnGlPlan *plan, bool in_buffer, NnLifetime *lifetimes,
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
        const NnGlPlace *place = &plan->places[task->result];
        const int kind = (int) place->format * NN_GL_MAX_LAYERS + place->layer_shift;
        lifetimes[count++] =
            (NnLifetime){level, level, in_buffer ? 0 : kind, .size = bytes_of(plan, task->result)};
    }
    return count;
}

/* Room for `bytes`: a texture, or the next range of the one buffer. */
static NnGlPlace reserve(NnGlPlan *plan, bool in_buffer, const NnGlPlace *tenant, uint64_t bytes)
{
    if (!in_buffer || plan->storages->len == 0) {
        NnGlStorage *storage = g_new(NnGlStorage, 1);
        *storage = in_buffer ? (NnGlStorage){.is_buffer = true, .format = NN_GL_BITS}
                             : texture_for(plan, tenant);
        g_ptr_array_add(plan->storages, storage);
    }
    NnGlStorage *storage = plan->storages->pdata[plan->storages->len - 1];
    const NnGlPlace place = {storage, .base = (int) MIN(storage->texels, G_MAXINT / 2)};
    storage->texels += (int64_t) bytes / nn_gl_texel_bytes(storage->format);
    return place;
}

static void settle(NnGlPlace *place, NnGlPlace room)
{
    place->storage = room.storage;
    place->base = room.base * (NN_GL_TEXEL_BYTES / nn_gl_texel_bytes(place->format));
}

/* In one buffer, two small values can share the room of a large one. */
static void settle_in_ranges(NnGlPlan *plan, const NnLifetime *lifetimes, const NnValue *values,
                             int count)
{
    g_autofree uint64_t *starts = g_new0(uint64_t, count + 1);
    const NnGlPlace all = reserve(plan, true, NULL, nn_memory_pack(lifetimes, count, starts));
    for (int i = 0; i < count; i++) {
        const int64_t base = all.base + (int64_t) starts[i] / NN_GL_TEXEL_BYTES;
        settle(&plan->places[values[i]],
               (NnGlPlace){all.storage, .base = (int) MIN(base, G_MAXINT / 2)});
    }
}

static void settle_in_blocks(NnGlPlan *plan, bool in_buffer, NnLifetime *lifetimes,
                             const NnValue *values, int count)
{
    g_autoptr(GArray) blocks = nn_memory_plan(lifetimes, count);
    g_autofree NnGlPlace *rooms = g_new0(NnGlPlace, blocks->len + 1);
    for (int i = 0; i < count; i++)
        rooms[lifetimes[i].block] = plan->places[values[i]];
    for (guint i = 0; i < blocks->len; i++)
        rooms[i] = reserve(plan, in_buffer, &rooms[i], g_array_index(blocks, NnBlock, i).size);
    for (int i = 0; i < count; i++)
        settle(&plan->places[values[i]], rooms[lifetimes[i].block]);
}

/* Returns the texels of the largest storage, or layer of one. */
static int64_t lay_out(NnGlPlan *plan, bool in_buffer)
{
    const NnGraph *graph = plan->graph;
    uint64_t inputs = 0;
    g_ptr_array_set_size(plan->storages, 0);
    for (int i = 0; i < graph->n_inputs; i++) {
        const NnValue v = graph->inputs[i].value;
        settle(&plan->places[v], reserve(plan, in_buffer, &plan->places[v], bytes_of(plan, v)));
        inputs += bytes_of(plan, v);
    }
    plan->input_texels = in_buffer ? (int64_t) inputs / NN_GL_TEXEL_BYTES : 0;
    plan->n_input_storages = in_buffer ? 0 : graph->n_inputs;

    g_autofree NnLifetime *lifetimes = g_new0(NnLifetime, plan->schedule->n_tasks);
    g_autofree NnValue *values = g_new0(NnValue, plan->schedule->n_tasks);
    const int count = find_lifetimes(plan, in_buffer, lifetimes, values);
    if (in_buffer && count > 0 && count <= NN_MEMORY_MAX_PACKED)
        settle_in_ranges(plan, lifetimes, values, count);
    else
        settle_in_blocks(plan, in_buffer, lifetimes, values, count);
    plan->executable.live_bytes = inputs + nn_memory_peak(lifetimes, count);

    int64_t largest = 0;
    for (guint i = 0; i < plan->storages->len; i++) {
        const NnGlStorage *storage = plan->storages->pdata[i];
        largest = MAX(largest, storage->texels >> storage->layer_shift);
    }
    return largest;
}

bool nn_gl_plan_memory(NnGlPlan *plan, GError **error)
{
    choose_formats(plan);
    if (!plan->caps.compute && !nn_gl_lay_out_for_draws(plan, error))
        return false;
    const bool in_buffer = plan->caps.buffer_activations &&
                           lay_out(plan, true) <= nn_gl_storage_capacity(&plan->caps, true);
    const int64_t largest = in_buffer ? 0 : lay_out(plan, false);
    const int64_t capacity = nn_gl_storage_capacity(&plan->caps, false);
    if (largest > capacity)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "a tensor of %" PRId64 " texels is over this GPU's limit of %" PRId64
                       "; use a smaller input size, or the CPU back end",
                       largest, capacity);

    /* One row length for all, so that equal layers have equal shaders. */
    uint64_t bytes = 0;
    for (guint i = 0; i < plan->storages->len; i++) {
        NnGlStorage *storage = plan->storages->pdata[i];
        storage->row_shift = nn_gl_row_shift(largest);
        bytes += nn_gl_storage_bytes(storage);
    }
    plan->executable.activation_bytes = bytes;
    return nn_limit_check(NN_LIMIT_TOTAL_BYTES, bytes, error);
}
