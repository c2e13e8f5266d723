/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Buffers, and the memory behind them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/fast/lower/lowering.h"
#include "engine/limit.h"
#include "engine/schedule/memory.h"

#define ALIGNMENT (NN_SLACK * sizeof(float))

static uint64_t bytes_for(int64_t count)
{
    return (nn_round_up(count, NN_SLACK) + NN_SLACK) * sizeof(float);
}

float *nn_floats_new(int64_t count, bool zeroed, GError **error)
{
    const uint64_t size = bytes_for(count);
    if (!nn_limit_check(NN_LIMIT_TOTAL_BYTES, size, error))
        return NULL;
    float *data = size <= G_MAXSSIZE ? aligned_alloc(ALIGNMENT, size) : NULL;
    if (!data) {
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT, "out of memory for %" PRIu64 " bytes", size);
        return NULL;
    }
    const int64_t untouched = zeroed ? 0 : count;
    memset(data + untouched, 0, size - untouched * sizeof(float));
    return data;
}

void *nn_new_part(NnLowering *l, size_t size)
{
    void *part = g_malloc0(size);
    g_ptr_array_add(l->code->parts, part);
    return part;
}

NnArray nn_new_array(NnLowering *l, NnBufferKind kind, const NnShape *shape, NnAxes inner)
{
    NnBuffer *buffer = nn_new_part(l, sizeof(NnBuffer));
    *buffer = (NnBuffer){NULL, nn_shape_count(shape), kind, l->step, l->step};
    g_ptr_array_add(l->code->buffers, buffer);
    if (kind == NN_BUFFER_CONSTANT || kind == NN_BUFFER_INPUT) {
        l->fixed_bytes += bytes_for(buffer->count);
        if (!l->error && nn_limit_check(NN_LIMIT_TOTAL_BYTES, l->fixed_bytes, &l->error))
            buffer->data = nn_floats_new(buffer->count, true, &l->error);
    }
    return nn_array_dense(buffer, shape, inner);
}

NnArray nn_operand(NnLowering *l, NnValue value)
{
    NnArray *array = &l->values[value].array;
    if (!array->place.buffer) {
        const NnTensor *constant = l->graph->nodes[value]->constant;
        *array = nn_new_array(l, NN_BUFFER_CONSTANT, &constant->shape, 0);
        if (!l->error)
            nn_convert(NN_FLOAT32, array->place.buffer->data, constant->type, constant->data,
                       nn_tensor_count(constant));
    }
    array->place.buffer->last_use = l->step;
    return *array;
}

NnArray nn_copy_source(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    if (node->op != NN_OP_CONSTANT || node->type != NN_FLOAT32)
        return nn_operand(l, value);
    const NnArray array = nn_new_array(l, NN_BUFFER_BORROWED, &node->shape, 0);
    array.place.buffer->data = node->constant->data;
    return array;
}

/* Gives the arena's size, and in `starts` each block's offset. */
static uint64_t lay_out(const GArray *blocks, uint64_t *starts)
{
    uint64_t size = 0;
    for (guint i = 0; i < blocks->len; i++) {
        starts[i] = size / sizeof(float);
        size += g_array_index(blocks, NnBlock, i).size;
    }
    return size;
}

void nn_plan_memory(NnLowering *l, NnExecutable *description)
{
    NnCode *code = l->code;
    g_autofree NnLifetime *lifetimes = g_new(NnLifetime, code->buffers->len);
    g_autoptr(GPtrArray) planned = g_ptr_array_new();
    uint64_t weights = 0, edges = l->peak_tensor_bytes;
    for (guint i = 0; i < code->buffers->len; i++) {
        NnBuffer *buffer = code->buffers->pdata[i];
        const uint64_t size = bytes_for(buffer->count);
        if (buffer->kind == NN_BUFFER_PLANNED) {
            lifetimes[planned->len] =
                (NnLifetime){buffer->first_use, buffer->last_use, .size = size};
            g_ptr_array_add(planned, buffer);
        } else if (buffer->kind != NN_BUFFER_BORROWED) {
            *(buffer->kind == NN_BUFFER_CONSTANT ? &weights : &edges) += size;
        }
    }

    g_autoptr(GArray) blocks = nn_memory_plan(lifetimes, (int) planned->len);
    uint64_t *starts = g_new(uint64_t, blocks->len + 1);
    const uint64_t arena = lay_out(blocks, starts);
    description->weight_bytes = weights;
    description->activation_bytes = edges + arena;
    description->live_bytes = edges + nn_memory_peak(lifetimes, (int) planned->len);
    if (nn_limit_check(NN_LIMIT_TOTAL_BYTES, weights + description->activation_bytes, &l->error))
        code->arena = nn_floats_new((int64_t) (arena / sizeof(float)), true, &l->error);
    for (guint i = 0; code->arena && i < planned->len; i++)
        ((NnBuffer *) planned->pdata[i])->data = code->arena + starts[lifetimes[i].block];
    g_free(starts);
}

void nn_code_clear(NnCode *code)
{
    for (guint i = 0; i < code->buffers->len; i++) {
        const NnBuffer *buffer = code->buffers->pdata[i];
        if (buffer->kind != NN_BUFFER_PLANNED && buffer->kind != NN_BUFFER_BORROWED)
            free(buffer->data);
    }
    free(code->arena);
    g_ptr_array_unref(code->buffers);
    g_ptr_array_unref(code->parts);
    g_array_unref(code->actions);
}
