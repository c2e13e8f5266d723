/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Buffers, and the memory behind them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/fast/lower/lowering.h"
#include "cpu/fast/lower/weights.h"
#include "engine/limit.h"
#include "engine/schedule/memory.h"

#define ALIGNMENT (NN_SLACK * sizeof(float))
#define PARTS_PAGE 16384

static uint64_t bytes_for(int64_t count)
{
    return (nn_round_up(count, NN_SLACK) + NN_SLACK) * sizeof(float);
}

static int64_t floats_in(const NnBuffer *buffer)
{
    return nn_type_is_byte(buffer->type) ? nn_div_up(buffer->count, sizeof(float)) : buffer->count;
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
    size = nn_round_up((int64_t) size, sizeof(int64_t));
    if (size >= l->spare_size) {
        l->spare_size = MAX(size, PARTS_PAGE);
        l->spare = g_malloc(l->spare_size);
        g_ptr_array_add(l->code->parts, l->spare);
    }
    void *part = memset(l->spare, 0, size);
    l->spare += size;
    l->spare_size -= size;
    return part;
}

void *nn_keep_draft(NnLowering *l, const void *data, size_t size)
{
    void *copy = g_memdup2(data, size);
    g_ptr_array_add(l->drafts, copy);
    return copy;
}

static float *new_fixed(NnLowering *l, int64_t count)
{
    l->fixed_bytes += bytes_for(count);
    if (l->error || !nn_limit_check(NN_LIMIT_TOTAL_BYTES, l->fixed_bytes, &l->error))
        return NULL;
    return nn_floats_new(count, true, &l->error);
}

static bool is_constant(const NnBuffer *buffer)
{
    return buffer->kind == NN_BUFFER_CONSTANT || buffer->kind == NN_BUFFER_TABLE;
}

static float *next_constant(NnLowering *l, int64_t count)
{
    if (!l->is_twin)
        g_ptr_array_add(l->code->constants, new_fixed(l, count));
    return l->error ? NULL : l->code->constants->pdata[l->n_constants++];
}

NnArray nn_new_typed_array(NnLowering *l, NnBufferKind kind, NnType type, const NnShape *shape,
                           NnAxes inner)
{
    NnBuffer *buffer = nn_new_part(l, sizeof(NnBuffer));
    *buffer = (NnBuffer){NULL, nn_shape_count(shape), kind, l->step, l->step, type};
    g_ptr_array_add(l->code->buffers, buffer);
    if (is_constant(buffer))
        buffer->data = next_constant(l, floats_in(buffer));
    else if (kind == NN_BUFFER_INPUT)
        buffer->data = new_fixed(l, floats_in(buffer));
    return nn_array_dense(buffer, shape, inner);
}

NnArray nn_new_array(NnLowering *l, NnBufferKind kind, const NnShape *shape, NnAxes inner)
{
    return nn_new_typed_array(l, kind, NN_FLOAT32, shape, inner);
}

NnArray nn_stored(NnLowering *l, NnValue value)
{
    NnArray *array = &l->values[value].array;
    if (!array->place.buffer) {
        const NnTensor *constant = l->graph->nodes[value]->constant;
        const NnType type = nn_wide_type(constant->type);
        *array = nn_new_typed_array(l, NN_BUFFER_CONSTANT, type, &constant->shape, 0);
        if (nn_fills_constants(l))
            nn_convert(type, array->place.buffer->data, constant->type, constant->data,
                       nn_tensor_count(constant));
    }
    array->place.buffer->last_use = l->step;
    return *array;
}

NnArray nn_operand(NnLowering *l, NnValue value)
{
    const NnArray array = nn_stored(l, value);
    if (!nn_place_has_bytes(array.place))
        return array;
    const NnArray floats = nn_new_array(l, NN_BUFFER_PLANNED, &array.shape, nn_array_inner(&array));
    nn_emit_copy(l, &floats, &array);
    return floats;
}

NnArray nn_copy_source(NnLowering *l, NnValue value)
{
    const NnNode *node = l->graph->nodes[value];
    if (node->op != NN_OP_CONSTANT || node->type != NN_FLOAT32)
        return nn_stored(l, value);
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

static void share_weights(NnCode *code)
{
    void **constant = code->constants->pdata;
    for (guint i = 0; i < code->buffers->len; i++) {
        NnBuffer *buffer = code->buffers->pdata[i];
        if (buffer->kind == NN_BUFFER_CONSTANT)
            *constant = buffer->data = nn_weights_share(buffer->data, floats_in(buffer));
        if (is_constant(buffer))
            constant++;
    }
}

void nn_plan_memory(NnLowering *l, NnExecutable *description)
{
    NnCode *code = l->code;
    if (!l->is_twin)
        share_weights(code);
    g_autofree NnLifetime *lifetimes = g_new(NnLifetime, code->buffers->len);
    g_autoptr(GPtrArray) planned = g_ptr_array_new();
    uint64_t weights = 0, edges = l->peak_tensor_bytes;
    for (guint i = 0; i < code->buffers->len; i++) {
        NnBuffer *buffer = code->buffers->pdata[i];
        const uint64_t size = bytes_for(floats_in(buffer));
        if (buffer->kind == NN_BUFFER_PLANNED) {
            lifetimes[planned->len] =
                (NnLifetime){buffer->first_use, buffer->last_use, .size = size};
            g_ptr_array_add(planned, buffer);
        } else if (buffer->kind != NN_BUFFER_BORROWED) {
            *(is_constant(buffer) ? &weights : &edges) += size;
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
        if (buffer->kind == NN_BUFFER_INPUT || buffer->kind == NN_BUFFER_OUTPUT)
            free(buffer->data);
    }
    free(code->arena);
    g_ptr_array_unref(code->constants);
    g_ptr_array_unref(code->buffers);
    g_ptr_array_unref(code->parts);
    g_array_unref(code->actions);
}
