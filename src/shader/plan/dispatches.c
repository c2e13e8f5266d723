/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns tasks into dispatches. Tasks that do not depend on each other share a dispatch where they
 * fit, and need no barrier where they do not. */
#include "engine/limit.h"
#include "shader/blocks/blocks.h"
#include "shader/kernels/kernels.h"
#include "shader/plan/stages.h"
#include "shader/products/product.h"

void nn_shader_assign_levels(NnShaderPlan *plan)
{
    const NnSchedule *schedule = plan->schedule;
    int last = -1;
    for (int t = 0; t < schedule->n_tasks; t++) {
        const NnTask *task = &schedule->tasks[t];
        int *level = &plan->tasks[t].level;
        /* Where tasks never merge, the graph's own order keeps the least alive. */
        *level = plan->caps.max_merged > 1 ? 0 : last + 1;
        for (guint i = 0; i < task->reads->len; i++) {
            const int producer = schedule->producer[g_array_index(task->reads, NnValue, i)];
            if (producer >= 0)
                *level = MAX(*level, plan->tasks[producer].level + 1);
        }
        if (task->output < 0)
            last = MAX(last, *level);
    }
    /* Outputs leave together, and only then do states overwrite their inputs. */
    for (int t = 0; t < schedule->n_tasks; t++) {
        const int output = schedule->tasks[t].output;
        if (output >= 0)
            plan->tasks[t].level = last + 1 + (plan->graph->outputs[output].feeds >= 0);
    }
}

static NnShaderCode code_for(const NnShaderPlan *plan, const NnTask *task, NnShader *sh)
{
    return (NnShaderCode){sh,           plan->graph,
                          plan->places, plan->constants,
                          plan->halves, task->output < 0 ? task->result : NN_NONE};
}

bool nn_shader_task_product(const NnShaderPlan *plan, int index, NnShaderProduct *product)
{
    const NnTask *task = &plan->schedule->tasks[index];
    const NnShaderCode code = code_for(plan, task, NULL);
    if (task->anchor == NN_NONE || !nn_shader_product_of(&plan->caps, &code, task->anchor, product))
        return false;
    product->bytes = plan->tasks[index].bytes.table ? &plan->tasks[index].bytes : NULL;
    return true;
}

static void write_output(NnShaderPlan *plan, NnShaderCode *code, const NnTask *task)
{
    NnShaderOutput *output = &plan->outputs[task->output];
    const int feeds = plan->graph->outputs[task->output].feeds;
    if (feeds >= 0)
        nn_shader_copy_kernel(code, task->result, &plan->places[plan->graph->inputs[feeds].value]);
    else if (output->storage == plan->gated.whole)
        nn_shader_gate_kernel(code, task->result, &plan->gated);
    else if (output->storage->role == NN_SHADER_PICTURE)
        nn_shader_picture_kernel(code, task->result, output->channel_axis, output->storage);
    else if (output->storage->role == NN_SHADER_DRAWN)
        nn_shader_export_kernel(code, task->result, &(NnShaderPlace){output->storage});
    else
        nn_shader_export_kernel(
            code, task->result,
            &(NnShaderPlace){output->storage, NN_SHADER_BITS, .base = (int) output->first_word});
}

static void write_task(NnShaderPlan *plan, NnShader *sh, int index)
{
    const NnTask *task = &plan->schedule->tasks[index];
    const NnOp op =
        task->anchor == NN_NONE ? NN_OP_POINTWISE : plan->graph->nodes[task->anchor]->op;
    NnShaderCode code = code_for(plan, task, sh);
    NnShaderProduct product;
    if (task->output >= 0)
        write_output(plan, &code, task);
    else if (plan->places[task->result].lanes == NN_SHADER_BLOCKS)
        nn_shader_block_product_kernel(&code, task->anchor);
    else if (nn_shader_task_product(plan, index, &product))
        nn_shader_product_kernel(&code, &product, &plan->tasks[index].tiling);
    else if (op == NN_OP_REDUCE || op == NN_OP_SOFTMAX || op == NN_OP_NORMALIZE)
        nn_shader_rows_kernel(&code, task->anchor);
    else
        nn_shader_texel_kernel(&code);
}

NnShaderDispatch *nn_shader_write_tasks(NnShaderPlan *plan, const int *tasks, int count,
                                        GError **error)
{
    NnShader *sh = nn_shader_new(&plan->caps);
    for (int i = 0; i < count; i++)
        write_task(plan, sh, tasks[i]);
    return nn_shader_finish(sh, error);
}

static int compare_levels(const void *left, const void *right, void *data)
{
    const NnShaderTask *tasks = data;
    return tasks[*(const int *) left].level - tasks[*(const int *) right].level;
}

static void describe(NnShaderPlan *plan, const int *tasks, int count, int *dispatch_of)
{
    GArray *steps = plan->steps;
    g_array_set_size(steps, steps->len + 1);
    for (int i = 0; i < count; i++) {
        dispatch_of[tasks[i]] = (int) steps->len - 1;
        nn_schedule_describe(plan->schedule, tasks[i], dispatch_of,
                             &g_array_index(steps, NnStep, steps->len - 1));
    }
}

static bool write_dispatches(NnShaderPlan *plan, GError **error)
{
    const int n_tasks = plan->schedule->n_tasks;
    g_autofree int *order = g_new0(int, n_tasks), *dispatch_of = g_new0(int, n_tasks);
    for (int t = 0; t < n_tasks; t++)
        order[t] = t;
    g_qsort_with_data(order, n_tasks, sizeof(int), compare_levels, plan->tasks);

    for (int first = 0, count; first < n_tasks; first += count) {
        const int level = plan->tasks[order[first]].level;
        count = 1;
        while (count < plan->caps.max_merged && first + count < n_tasks &&
               plan->tasks[order[first + count]].level == level)
            count++;

        /* What the tasks bind together shows only when they are written. */
        NnShaderDispatch *dispatch;
        while (!(dispatch =
                     nn_shader_write_tasks(plan, order + first, count, count > 1 ? NULL : error))) {
            if (--count == 0) {
                g_prefix_error(
                    error, "node '%s': ",
                    plan->graph->nodes[plan->schedule->tasks[order[first]].result]->name);
                return false;
            }
        }
        dispatch->barrier =
            first + count == n_tasks || plan->tasks[order[first + count]].level != level;
        g_ptr_array_add(plan->dispatches, dispatch);
        describe(plan, order + first, count, dispatch_of);
    }
    return true;
}

static void fix_offsets(NnShaderDispatch *dispatch)
{
    const guint vectors = (dispatch->offsets->len + 3) / 4;
    const int32_t *at = (int32_t *) g_array_set_size(dispatch->offsets, 4 * vectors)->data;
    GString *source = g_string_new_len(dispatch->source, (gssize) dispatch->offsets_text[0]);
    g_string_append_printf(source, "const ivec4 offsets[%u] = ivec4[](", vectors);
    for (guint i = 0; i < vectors; i++, at += 4)
        g_string_append_printf(source, "%sivec4(%d, %d, %d, %d)", i ? ", " : "", at[0], at[1],
                               at[2], at[3]);
    g_string_append_printf(source, ");\n%s", dispatch->source + dispatch->offsets_text[1]);
    g_free(dispatch->source);
    dispatch->source = g_string_free(source, false);
    g_array_set_size(dispatch->offsets, 0);
}

/* Makes the offsets constants in each dispatch that would share its program with no other. That
 * saves the driver a call, and a cache miss before the shader's first load. */
static void fix_lone_offsets(NnShaderDispatch *const *dispatches, guint count)
{
    g_autofree bool *shared = g_new0(bool, count + 1);
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < count; i++) {
        bool *twin = g_hash_table_lookup(first, dispatches[i]->source);
        if (twin)
            *twin = shared[i] = true;
        else
            g_hash_table_insert(first, dispatches[i]->source, &shared[i]);
    }
    for (guint i = 0; i < count; i++) {
        if (!shared[i] && !dispatches[i]->part && dispatches[i]->offsets->len)
            fix_offsets(dispatches[i]);
    }
}

bool nn_shader_plan_write(NnShaderPlan *plan, GError **error)
{
    g_ptr_array_set_size(plan->dispatches, 0);
    g_array_set_size(plan->steps, 0);
    if (!write_dispatches(plan, error))
        return false;
    if (plan->caps.buffer_activations)
        fix_lone_offsets((NnShaderDispatch **) plan->dispatches->pdata, plan->dispatches->len);
    plan->weight_bytes = nn_shader_constants_seal(plan->constants);
    return nn_limit_check(NN_LIMIT_TOTAL_BYTES, plan->weight_bytes, error);
}
