/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A run is one hop to the GL thread: fill the inputs, replay the dispatches, set a fence. */
#include <string.h>

#include "gl/plan/plan.h"

/* All ones: NaN as a float, and as a half. */
#define POISON 0xff

/* After so many dispatches. */
#define FIRST_FLUSH 4
#define SECOND_FLUSH 13

typedef struct Submission {
    NnGlPlan *plan;
    const NnRun *run;
    NnGlParcel *parcel;
    bool whole; /* of a gated output goes to the ring, and its excerpt to the shelf */
} Submission;

/* Without a tensor, zeros. */
static bool upload(NnGlPlan *plan, int input, const NnTensor *tensor, GError **error)
{
    const NnValue value = plan->shaders->graph->inputs[input].value;
    const NnShaderPlace *place = &plan->shaders->places[value];
    const size_t size =
        nn_shader_texel_count(&plan->shaders->graph->nodes[value]->shape, place->lanes) *
        nn_shader_texel_bytes(place->format);
    g_autofree void *texels = g_try_malloc(size);
    if (!texels)
        return nn_fail(error, NN_ERROR_LIMIT, "out of memory for an input of %zu bytes", size);
    memset(texels, tensor && plan->shaders->caps.poison ? POISON : 0, size);
    if (tensor)
        nn_shader_pack_texels(tensor, place->lanes, place->format, texels);
    nn_gl_storage_write(plan->device, &plan->storages[place->storage->id], place->base, texels,
                        size);
    return true;
}

static void poison(const NnGlPlan *plan)
{
    for (guint i = 0; i < plan->shaders->storages->len; i++) {
        const NnShaderStorage *layout = &plan->storages[i].layout;
        if (layout->role != NN_SHADER_TENSORS || layout->input_texels == layout->texels)
            continue;
        const size_t size = ((layout->texels >> layout->layer_shift) - layout->input_texels) *
                            nn_shader_texel_bytes(layout->format);
        g_autofree void *junk = g_malloc(size);
        nn_gl_storage_write(plan->device, &plan->storages[i], layout->input_texels,
                            memset(junk, POISON, size), size);
    }
}

/* Writes from the host must not overtake the shaders of the run before. */
static void prepare_to_write(NnGlState *state)
{
    nn_gl_state_reset(state);
    nn_gl_host_barrier(state->device);
}

static bool feed_inputs(NnGlPlan *plan, NnGlState *state, const NnFeed *feeds, GError **error)
{
    if (plan->shaders->caps.poison) {
        prepare_to_write(state);
        poison(plan);
    }
    for (int i = 0; i < plan->shaders->graph->n_inputs; i++) {
        if (feeds[i].tensor) {
            prepare_to_write(state);
            if (!upload(plan, i, feeds[i].tensor, error))
                return false;
        } else if (!nn_gl_pack(plan->packer, state, i, &feeds[i], error)) {
            return false;
        }
    }
    return true;
}

/* A driver may hold all work back until it is flushed. With `eager`, the device starts while the
 * rest is queued. Each flush costs it a few microseconds, and after two it has enough in hand. */
static void replay(const NnGlDispatches *dispatches, NnGlState *state, bool eager, double *step_ns)
{
    if (step_ns)
        nn_gl_dispatches_time(state, dispatches->items, dispatches->count, step_ns);
    for (int i = 0; !step_ns && i < dispatches->count; i++) {
        if (eager && (i == FIRST_FLUSH || i == SECOND_FLUSH))
            state->device->gl.Flush();
        nn_gl_dispatch_run(state, &dispatches->items[i]);
    }
}

static void read_drawn_outputs(NnGlPlan *plan)
{
    for (int i = 0; i < plan->shaders->graph->n_outputs; i++) {
        const NnShaderOutput *output = &plan->shaders->outputs[i];
        if (output->storage && output->storage->role == NN_SHADER_DRAWN)
            nn_gl_canvas_read(&plan->canvas, plan->device, &plan->storages[output->storage->id],
                              plan->exports->name,
                              plan->exports->range_start + 4 * output->first_word);
    }
}

static void reserve_staged_frames(const Submission *submission)
{
    const NnRun *run = submission->run;
    for (int i = 0; i < run->count * submission->plan->shaders->graph->n_inputs; i++) {
        for (int m = 0; m < nn_feed_count_frames(&run->feeds[i]); m++) {
            NnGlStaged *staged = nn_feed_member(&run->feeds[i], m)->frame->staged;
            if (staged)
                nn_gl_staged_reserve(staged, submission->parcel);
        }
    }
}

/* Gives a gated output's two storages their buffers: the end of the exports, and `shelf` from
 * `start` on. */
static void aim_gated(NnGlPlan *plan, bool whole, GLuint shelf, size_t start, size_t run)
{
    const NnShaderGated *gated = &plan->shaders->gated;
    NnGlStorage *leaves = &plan->storages[(whole ? gated->whole : gated->excerpt)->id];
    NnGlStorage *stays = &plan->storages[(whole ? gated->excerpt : gated->whole)->id];
    const size_t size = nn_shader_storage_bytes(gated->whole);
    leaves->name = plan->exports->name;
    leaves->range_start = (run + 1) * plan->exports->range_size - size;
    stays->name = shelf;
    stays->range_start = start + run * size;
    leaves->range_size = stays->range_size = size;
}

/* Opens the ring's buffer, and a shelf if the plan has a gate. Where no shelf can be had, the
 * wholes are handed over, and room behind the exports takes the excerpts. */
static bool open_buffers(Submission *submission, GLuint *shelf, size_t *start, GError **error)
{
    NnGlPlan *plan = submission->plan;
    const size_t count = submission->run->count, exported = count * plan->exports->range_size;
    const size_t shelved =
        plan->vault ? count * nn_shader_storage_bytes(plan->shaders->gated.whole) : 0;
    *shelf = plan->vault ? nn_gl_vault_open(plan->vault, shelved) : 0;
    plan->exports->name = nn_gl_ring_open(plan->ring, exported + (*shelf ? 0 : shelved), error);
    if (plan->vault && !*shelf) {
        submission->whole = true;
        *shelf = plan->exports->name;
        *start = exported;
    }
    return plan->exports->name;
}

static bool submit(void *data, GError **error)
{
    Submission *submission = data;
    NnGlPlan *plan = submission->plan;
    const NnRun *run = submission->run;
    NnGlState state = {plan->device, plan->storages, &plan->canvas,
                       .max_work = plan->shaders->caps.max_work};
    nn_gl_forget_errors(plan->device);
    GLuint shelf = 0;
    size_t start = 0;
    bool ok = open_buffers(submission, &shelf, &start, error);

    const bool eager = nn_gl_ring_is_idle(plan->ring);
    for (ptrdiff_t r = 0; ok && r < run->count; r++) {
        plan->exports->range_start = r * plan->exports->range_size;
        if (shelf)
            aim_gated(plan, submission->whole, shelf, start, r);
        ok = feed_inputs(plan, &state, &run->feeds[r * plan->shaders->graph->n_inputs], error);
        if (ok) {
            replay(&plan->dispatches, &state, eager, run->step_ns);
            read_drawn_outputs(plan);
        }
    }
    if (ok) {
        submission->parcel = nn_gl_ring_close(plan->ring);
        reserve_staged_frames(submission);
    }
    nn_gl_state_reset(&state);
    nn_gl_packer_end_run(plan->packer);
    return ok && nn_gl_check(plan->device, "running the model", error) &&
           (!run->blocking || nn_gl_parcel_wait(submission->parcel, error));
}

static NnTensor *output_tensor(const Submission *submission, int run, int index, GError **error)
{
    const NnGlPlan *plan = submission->plan;
    const NnShaderOutput *output = &plan->shaders->outputs[index];
    const NnNode *node = plan->shaders->graph->nodes[plan->shaders->graph->outputs[index].value];
    if (output->storage->role == NN_SHADER_PICTURE)
        return nn_tensor_new_texture(node->type, &node->shape,
                                     plan->storages[output->storage->id].name, error);
    const size_t offset = run * plan->exports->range_size + 4 * output->first_word;
    if (submission->run->borrowing && nn_types[node->type].size == 4)
        return nn_gl_parcel_lend(submission->parcel, offset, node->type, &node->shape, error);
    if (output->storage == plan->shaders->gated.whole) {
        const ptrdiff_t shelved = (ptrdiff_t) (run * nn_shader_storage_bytes(output->storage));
        return nn_gl_vault_tensor(plan->vault, submission->parcel, offset,
                                  submission->whole ? -1 : shelved, &node->shape);
    }
    return nn_gl_parcel_tensor(submission->parcel, offset, node->type, &node->shape);
}

void nn_gl_await(NnExecutable *executable, int spared)
{
    nn_gl_ring_await(((NnGlPlan *) executable)->ring, spared);
}

bool nn_gl_run(NnExecutable *executable, const NnRun *run, GError **error)
{
    NnGlPlan *plan = (NnGlPlan *) executable;
    Submission submission = {plan, run};
    nn_gl_ring_make_room(plan->ring);
    if (plan->vault)
        submission.whole = nn_gl_vault_wants_whole(plan->vault) || run->blocking || run->borrowing;
    if (!nn_gl_call(plan->device->context, submit, &submission, error))
        return false;

    const int n_outputs = plan->shaders->graph->n_outputs;
    for (int i = 0; i < run->count * n_outputs; i++) {
        if (plan->shaders->graph->outputs[i % n_outputs].feeds >= 0)
            continue;
        run->outputs[i] = output_tensor(&submission, i / n_outputs, i % n_outputs, error);
        if (!run->outputs[i])
            return false;
    }
    return true;
}

static bool clear_inputs(NnGlPlan *plan, GError **error)
{
    nn_gl_host_barrier(plan->device);
    bool ok = true;
    for (int i = 0; ok && i < plan->shaders->graph->n_inputs; i++)
        ok = upload(plan, i, NULL, error);
    return ok;
}

typedef struct WarmUp {
    NnGlPlan *plan;
    NnGlStorage scrap; /* takes the exports */
    NnGlDispatch *next;
} WarmUp;

static bool begin_warm_up(void *data, GError **error)
{
    WarmUp *w = data;
    nn_gl_forget_errors(w->plan->device);
    const bool ok = nn_gl_storage_create(w->plan->device, &w->scrap, error) &&
                    clear_inputs(w->plan, error) &&
                    nn_gl_check(w->plan->device, "warming up", error);
    w->plan->exports->name = w->scrap.name;
    if (w->plan->vault)
        aim_gated(w->plan, true, w->scrap.name, 0, 0);
    return ok;
}

/* Drivers finish compiling at a program's first dispatch. */
static bool warm_up_next(void *data, GError **error)
{
    const NnGlPlan *plan = ((WarmUp *) data)->plan;
    NnGlDispatch *dispatch = ((WarmUp *) data)->next++;
    NnGlState state = {plan->device, plan->storages, .max_work = plan->shaders->caps.max_work};
    nn_gl_forget_errors(plan->device);
    nn_gl_dispatch_run(&state, dispatch);
    plan->device->gl.Finish();
    nn_gl_state_reset(&state);
    if (!nn_gl_check(plan->device, "warming up", error))
        return false;
    nn_gl_program_save(plan->device, &dispatch->program);
    return true;
}

static bool end_warm_up(void *data, GError **error)
{
    NnGlPlan *plan = data;
    nn_gl_forget_errors(plan->device);
    const bool ok = clear_inputs(plan, error) &&
                    nn_gl_ring_reserve(plan->ring, plan->exports->range_size, error);
    plan->device->gl.Finish();
    return ok && nn_gl_check(plan->device, "warming up", error);
}

static bool delete_scrap(void *data, GError **error)
{
    WarmUp *w = data;
    nn_gl_storage_delete(w->plan->device, &w->scrap);
    return true;
}

bool nn_gl_warm_up(NnGlPlan *plan, const NnCompileOptions *options, GError **error)
{
    WarmUp w = {plan, {.layout = plan->exports->layout}, plan->dispatches.items};
    const int count = plan->dispatches.count;
    int64_t since = g_get_monotonic_time();
    bool ok = nn_gl_call(plan->loader, begin_warm_up, &w, error);
    for (int i = 0; ok && i < count; i++, nn_gl_step_aside(&since))
        ok = nn_gl_call(plan->loader, warm_up_next, &w, error) &&
             nn_compile_progress(options, "warming up", i + 1, count, error);
    ok = ok && nn_gl_call(plan->loader, end_warm_up, plan, error);
    nn_gl_call(plan->loader, delete_scrap, &w, NULL);
    return ok;
}
