/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A run is one hop to the GL thread: fill the inputs, replay the dispatches, set a fence. */
#include <string.h>

#include "gl/plan/plan.h"

/* All ones: NaN as a float, and as a half. */
#define POISON 0xff

/* After so many dispatches. */
#define FIRST_FLUSH 4
#define SECOND_FLUSH 13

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
        }
        for (NnGpuLaunch launch = {plan->shaders, i, &feeds[i]}; nn_gpu_next_launch(&launch);) {
            if (!nn_gl_pack(plan->packer, state, &launch, error))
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

static void aim_exports(NnGlPlan *plan, const NnGpuOutlet *outlet, int run)
{
    const NnShaderPlan *shaders = plan->shaders;
    const NnShaderStorage *const exports[] = {shaders->exports, shaders->gated.whole,
                                              shaders->gated.excerpt};
    for (size_t i = 0; i < G_N_ELEMENTS(exports) && exports[i]; i++)
        nn_gl_storage_aim(&plan->storages[exports[i]->id],
                          nn_gpu_outlet_range(outlet, exports[i], run));
}

static void read_drawn_outputs(NnGlPlan *plan)
{
    const NnGlStorage *exports = &plan->storages[plan->shaders->exports->id];
    for (int i = 0; i < plan->shaders->graph->n_outputs; i++) {
        const NnShaderOutput *output = &plan->shaders->outputs[i];
        if (output->storage && output->storage->role == NN_SHADER_DRAWN)
            nn_gl_canvas_read(&plan->canvas, plan->device, &plan->storages[output->storage->id],
                              exports->name, exports->range_start + 4 * output->first_word);
    }
}

static bool submit(void *data, GError **error)
{
    NnGlPlan *plan = data;
    NnGpuOutlet *outlet = &plan->outlet;
    const NnRun *run = outlet->run;
    NnGlState state = {plan->device, plan->storages, &plan->canvas,
                       .max_work = plan->shaders->caps.max_work};
    bool ok = nn_gpu_outlet_open(outlet, error);

    const bool eager = nn_gpu_ring_is_idle(outlet->ring);
    for (ptrdiff_t r = 0; ok && r < run->count; r++) {
        aim_exports(plan, outlet, (int) r);
        ok = feed_inputs(plan, &state, &run->feeds[r * plan->shaders->graph->n_inputs], error);
        if (ok) {
            replay(&plan->dispatches, &state, eager, run->step_ns);
            read_drawn_outputs(plan);
        }
    }
    if (ok)
        nn_gpu_outlet_close(outlet);
    nn_gl_state_reset(&state);
    nn_gl_packer_end_run(plan->packer);
    return ok && nn_gl_check(plan->device, "running the model", error) &&
           (!run->blocking || nn_gpu_parcel_wait(outlet->parcel, error));
}

void nn_gl_await(NnExecutable *executable, int spared)
{
    nn_gpu_ring_await(((NnGlPlan *) executable)->outlet.ring, spared);
}

static unsigned texture_of(void *plan, int storage)
{
    return ((NnGlPlan *) plan)->storages[storage].name;
}

bool nn_gl_run(NnExecutable *executable, const NnRun *run, GError **error)
{
    NnGlPlan *plan = (NnGlPlan *) executable;
    nn_gpu_outlet_begin(&plan->outlet, run);
    return nn_gpu_call(&plan->device->gpu, submit, plan, error) &&
           nn_gpu_outlet_end(&plan->outlet, texture_of, plan, error);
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
    NnGpuOutlet scrap = w->plan->outlet;
    scrap.exports = scrap.shelf.buffer = w->scrap.name;
    aim_exports(w->plan, &scrap, 0);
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
                    nn_gpu_ring_reserve(plan->outlet.ring, plan->outlet.size, error);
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
    WarmUp w = {plan, {.layout = *plan->shaders->exports}, plan->dispatches.items};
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
