/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns tasks into passes. Tasks that do not depend on each other share a dispatch where they fit,
 * and need no barrier where they do not. */
#include "gl/blocks/blocks.h"
#include "gl/kernels/kernels.h"
#include "gl/plan/plan.h"

void nn_gl_assign_levels(NnGlPlan *plan)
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

static NnGlCode code_for(const NnGlPlan *plan, const NnTask *task, NnGlShader *sh)
{
    return (NnGlCode){sh,           plan->graph,
                      plan->places, plan->constants,
                      plan->halves, task->output < 0 ? task->result : NN_NONE};
}

bool nn_gl_task_product(const NnGlPlan *plan, int index, NnGlProduct *product)
{
    const NnTask *task = &plan->schedule->tasks[index];
    const NnGlCode code = code_for(plan, task, NULL);
    return task->anchor != NN_NONE &&
           nn_gl_product_of(&code, plan->graph->nodes[task->anchor], product);
}

static void write_output(NnGlPlan *plan, NnGlCode *code, const NnTask *task)
{
    NnGlOutput *output = &plan->outputs[task->output];
    const int feeds = plan->graph->outputs[task->output].feeds;
    if (feeds >= 0)
        nn_gl_copy_kernel(code, task->result, &plan->places[plan->graph->inputs[feeds].value]);
    else if (output->picture.texels)
        nn_gl_picture_kernel(code, task->result, output->channel_axis, output->width,
                             &output->picture);
    else if (output->words.texels)
        nn_gl_export_kernel(code, task->result, &(NnGlPlace){&output->words});
    else
        nn_gl_export_kernel(
            code, task->result,
            &(NnGlPlace){&plan->exports, NN_GL_BITS, .base = (int) output->first_word});
}

static void write_task(NnGlPlan *plan, NnGlShader *sh, int index)
{
    const NnTask *task = &plan->schedule->tasks[index];
    const NnOp op =
        task->anchor == NN_NONE ? NN_OP_POINTWISE : plan->graph->nodes[task->anchor]->op;
    NnGlCode code = code_for(plan, task, sh);
    NnGlProduct product;
    if (task->output >= 0)
        write_output(plan, &code, task);
    else if (plan->places[task->result].lanes == NN_GL_BLOCKS)
        nn_gl_block_product_kernel(&code, task->anchor);
    else if (nn_gl_task_product(plan, index, &product))
        nn_gl_product_kernel(&code, task->anchor, &product, &plan->tasks[index].tiling);
    else if (op == NN_OP_REDUCE || op == NN_OP_SOFTMAX || op == NN_OP_NORMALIZE)
        nn_gl_rows_kernel(&code, task->anchor);
    else
        nn_gl_texel_kernel(&code);
}

bool nn_gl_write_pass(NnGlPlan *plan, const int *tasks, int count, NnGlPass *pass, GError **error)
{
    NnGlShader *sh = nn_gl_shader_new(&plan->caps);
    for (int i = 0; i < count; i++)
        write_task(plan, sh, tasks[i]);
    return nn_gl_shader_finish(sh, pass, error);
}

static int compare_levels(const void *left, const void *right, void *data)
{
    const NnGlTask *tasks = data;
    return tasks[*(const int *) left].level - tasks[*(const int *) right].level;
}

static void describe(NnGlPlan *plan, const int *tasks, int count, int *pass_of)
{
    GArray *steps = plan->executable.steps;
    g_array_set_size(steps, steps->len + 1);
    for (int i = 0; i < count; i++) {
        pass_of[tasks[i]] = (int) steps->len - 1;
        nn_schedule_describe(plan->schedule, tasks[i], pass_of,
                             &g_array_index(steps, NnStep, steps->len - 1));
    }
}

bool nn_gl_write_passes(NnGlPlan *plan, GError **error)
{
    const int n_tasks = plan->schedule->n_tasks;
    g_autofree int *order = g_new0(int, n_tasks), *pass_of = g_new0(int, n_tasks);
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
        NnGlPass pass;
        while (!nn_gl_write_pass(plan, order + first, count, &pass, count > 1 ? NULL : error)) {
            if (--count == 0) {
                g_prefix_error(
                    error, "node '%s': ",
                    plan->graph->nodes[plan->schedule->tasks[order[first]].result]->name);
                return false;
            }
        }
        pass.barrier = first + count == n_tasks || plan->tasks[order[first + count]].level != level;
        g_array_append_val(plan->passes, pass);
        describe(plan, order + first, count, pass_of);
    }
    if (plan->caps.buffer_activations)
        nn_gl_passes_fix_offsets((NnGlPass *) plan->passes->data, (int) plan->passes->len);
    return true;
}
