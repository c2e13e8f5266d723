/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A run is one hop to the GL thread: fill the inputs, replay the passes, set a fence. */
#include <string.h>

#include "gl/plan/plan.h"

/* All ones: NaN as a float, and as a half. */
#define POISON 0xff

typedef struct Job {
    NnGlPlan *plan;
    const NnRun *run;
    NnGlBatch *batch;
} Job;

/* Without a tensor, zeros. */
static bool upload(NnGlPlan *plan, int input, const NnTensor *tensor, GError **error)
{
    const NnValue value = plan->graph->inputs[input].value;
    const NnGlPlace *place = &plan->places[value];
    const size_t size = nn_gl_texel_count(&plan->graph->nodes[value]->shape, place->lanes) *
                        nn_gl_texel_bytes(place->format);
    g_autofree void *texels = g_try_malloc(size);
    if (!texels)
        return nn_fail(error, NN_ERROR_LIMIT, "out of memory for an input of %zu bytes", size);
    memset(texels, tensor && plan->caps.poison ? POISON : 0, size);
    if (tensor)
        nn_gl_pack_texels(tensor, place->lanes, place->format, texels);
    nn_gl_storage_write(plan->device, place->storage, place->base, texels, size);
    return true;
}

static void poison(const NnGlPlan *plan)
{
    for (guint i = plan->n_input_storages; i < plan->storages->len; i++) {
        const NnGlStorage *storage = plan->storages->pdata[i];
        const size_t size = ((storage->texels >> storage->layer_shift) - plan->input_texels) *
                            nn_gl_texel_bytes(storage->format);
        g_autofree void *junk = g_malloc(size + 1);
        nn_gl_storage_write(plan->device, storage, plan->input_texels, memset(junk, POISON, size),
                            size);
    }
}

/* Writes from the host must not pass the shaders of the run before. */
static void prepare_to_write(NnGlState *state)
{
    nn_gl_state_reset(state);
    nn_gl_host_barrier(state->device);
}

static bool feed_inputs(NnGlPlan *plan, NnGlState *state, const NnFeed *feeds, GError **error)
{
    if (plan->caps.poison) {
        prepare_to_write(state);
        poison(plan);
    }
    for (int i = 0; i < plan->graph->n_inputs; i++) {
        const NnGraphInput *input = &plan->graph->inputs[i];
        if (feeds[i].tensor) {
            prepare_to_write(state);
            if (!upload(plan, i, feeds[i].tensor, error))
                return false;
        } else if (feeds[i].frame) {
            const NnGlPackTarget target = {plan->graph->nodes[input->value], input->image,
                                           &plan->places[input->value]};
            if (!nn_gl_pack(plan->packer, state, &target, &feeds[i], error))
                return false;
        }
    }
    return true;
}

static void replay(const NnGlPlan *plan, NnGlState *state, double *step_ns)
{
    const NnGlPass *passes = (const NnGlPass *) plan->passes->data;
    if (step_ns)
        nn_gl_passes_time(state, passes, (int) plan->passes->len, step_ns);
    for (guint i = 0; !step_ns && i < plan->passes->len; i++)
        nn_gl_pass_run(state, &passes[i]);
}

static void read_drawn_outputs(NnGlPlan *plan)
{
    for (int i = 0; i < plan->graph->n_outputs; i++) {
        const NnGlOutput *output = &plan->outputs[i];
        if (output->words.texels)
            nn_gl_canvas_read(&plan->canvas, plan->device, &output->words, plan->exports.name,
                              plan->exports.range_start + 4 * output->first_word);
    }
}

static bool submit(void *data, GError **error)
{
    Job *job = data;
    NnGlPlan *plan = job->plan;
    const NnRun *run = job->run;
    NnGlState state = {plan->device, &plan->canvas, .max_work = plan->caps.max_work};
    nn_gl_forget_errors(plan->device);
    plan->exports.name = nn_gl_ring_open(plan->ring, run->count * plan->exports.range_size, error);

    bool ok = plan->exports.name;
    for (ptrdiff_t r = 0; ok && r < run->count; r++) {
        plan->exports.range_start = r * plan->exports.range_size;
        ok = feed_inputs(plan, &state, &run->feeds[r * plan->graph->n_inputs], error);
        if (ok) {
            replay(plan, &state, run->step_ns);
            read_drawn_outputs(plan);
        }
    }
    if (ok)
        job->batch = nn_gl_ring_close(plan->ring);
    nn_gl_state_reset(&state);
    nn_gl_packer_end_run(plan->packer);
    return ok && nn_gl_check(plan->device, "running the model", error) &&
           (!run->blocking || nn_gl_batch_wait(job->batch, error));
}

static NnTensor *output_tensor(const Job *job, int run, int index, GError **error)
{
    const NnGlPlan *plan = job->plan;
    const NnGlOutput *output = &plan->outputs[index];
    const NnNode *node = plan->graph->nodes[plan->graph->outputs[index].value];
    if (output->picture.texels)
        return nn_tensor_new_texture(node->type, &node->shape, output->picture.name, error);
    const size_t offset = run * plan->exports.range_size + 4 * output->first_word;
    const bool lent = job->run->borrowing && nn_types[node->type].size == 4;
    return (lent ? nn_gl_batch_lend : nn_gl_batch_tensor)(job->batch, offset, node->type,
                                                          &node->shape, error);
}

bool nn_gl_run(NnExecutable *executable, const NnRun *run, GError **error)
{
    NnGlPlan *plan = (NnGlPlan *) executable;
    Job job = {plan, run};
    nn_gl_ring_make_room(plan->ring);
    if (!nn_gl_call(plan->device->context, submit, &job, error))
        return false;

    const int n_outputs = plan->graph->n_outputs;
    for (int i = 0; i < run->count * n_outputs; i++) {
        if (plan->graph->outputs[i % n_outputs].feeds >= 0)
            continue;
        run->outputs[i] = output_tensor(&job, i / n_outputs, i % n_outputs, error);
        if (!run->outputs[i])
            return false;
    }
    return true;
}

static bool clear_inputs(NnGlPlan *plan, GError **error)
{
    nn_gl_host_barrier(plan->device);
    bool ok = true;
    for (int i = 0; ok && i < plan->graph->n_inputs; i++)
        ok = upload(plan, i, NULL, error);
    return ok;
}

/* Drivers finish compiling at a program's first dispatch. */
static bool run_each_once(NnGlPlan *plan, NnGlState *state, const NnCompileOptions *options,
                          GError **error)
{
    const int count = (int) plan->passes->len;
    int64_t since = g_get_monotonic_time();
    for (int i = 0; i < count; i++, nn_gl_step_aside(&since)) {
        NnGlPass *pass = &g_array_index(plan->passes, NnGlPass, i);
        nn_gl_pass_run(state, pass);
        plan->device->gl.Finish();
        if (!nn_gl_check(plan->device, "warming up", error) ||
            !nn_compile_progress(options, "warming up", i + 1, count, error))
            return false;
        nn_gl_program_save(plan->device, &pass->program);
    }
    return true;
}

bool nn_gl_warm_up(NnGlPlan *plan, const NnCompileOptions *options, GError **error)
{
    NnGlStorage scrap = {.is_buffer = true,
                         .format = NN_GL_BITS,
                         .texels = (int64_t) plan->exports.range_size / NN_GL_TEXEL_BYTES};
    bool ok = nn_gl_storage_create(plan->device, &scrap, error) && clear_inputs(plan, error);
    if (ok) {
        NnGlState state = {plan->device, .max_work = plan->caps.max_work};
        plan->exports.name = scrap.name;
        ok = run_each_once(plan, &state, options, error);
        nn_gl_state_reset(&state);
        ok = ok && clear_inputs(plan, error) &&
             nn_gl_ring_reserve(plan->ring, plan->exports.range_size, error);
        plan->device->gl.Finish();
    }
    nn_gl_storage_delete(plan->device, &scrap);
    return ok && nn_gl_check(plan->device, "warming up", error);
}
