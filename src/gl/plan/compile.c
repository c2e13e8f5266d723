/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a graph to a loaded, warmed-up plan. Loading takes many short hops, so that where it has no
 * context of its own, frames get through in between. */
#include "gl/plan/plan.h"
#include "gpu/tune.h"

static bool unload(void *data, GError **error)
{
    NnGlPlan *plan = data;
    nn_gl_dispatches_clear(plan->device, &plan->dispatches);
    nn_gl_canvas_clear(&plan->canvas, plan->device);
    nn_gl_deallocate(plan);
    nn_gl_packer_free(plan->packer);
    return true;
}

static void free_plan(NnExecutable *executable)
{
    NnGlPlan *plan = (NnGlPlan *) executable;
    nn_gpu_outlet_clear(&plan->outlet);
    nn_gl_call(plan->device->context, unload, plan, NULL);

    g_free(plan->storages);
    nn_shader_plan_free(plan->shaders);
    nn_gl_device_unref(plan->device);
    g_free(plan);
}

static NnGlPlan *new_plan(const NnGlBackend *backend, NnShaderPlan *shaders)
{
    NnGlDevice *device = (NnGlDevice *) backend->base.gpu;
    NnGlStorage *storages = nn_gl_storages_new(shaders);
    NnGlPlan *plan = g_new(NnGlPlan, 1);
    *plan = (NnGlPlan){
        .executable = nn_gpu_executable_of(shaders),
        .device = nn_gl_device_ref(device),
        .loader = backend->loader,
        .shaders = shaders,
        .storages = storages,
        .packer = nn_gl_packer_new(device, shaders, storages),
    };
    plan->executable.run = nn_gl_run;
    plan->executable.await = nn_gl_await;
    plan->executable.free = free_plan;
    nn_gpu_outlet_init(&plan->outlet, &device->gpu, shaders);
    return plan;
}

/* Streams that start together then compile once, and the others find the programs ready. The
 * device's own thread never waits for this. */
static bool take_turn(NnGlDevice *device, const NnCompileOptions *options, GError **error)
{
    while (!g_mutex_trylock(&device->compiling)) {
        if (!nn_compile_progress(options, "waiting for another model", 0, 1, error))
            return false;
        g_usleep(2 * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

static bool build(NnGlPlan *plan, const NnCompileOptions *options, GError **error)
{
    NnGlDevice *device = plan->device;
    const bool aside = plan->loader != device->context;
    if (aside && !take_turn(device, options, error))
        return false;
    const GPtrArray *shaders = plan->shaders->dispatches;
    const bool ok = nn_gl_dispatches_build(device, plan->loader, &plan->dispatches,
                                           (NnShaderDispatch **) shaders->pdata, (int) shaders->len,
                                           true, options, error) &&
                    nn_gl_warm_up(plan, options, error);
    if (aside)
        g_mutex_unlock(&device->compiling);
    return ok;
}

static bool allocate(void *data, GError **error)
{
    NnGlPlan *plan = data;
    nn_gl_forget_errors(plan->device);
    return nn_gl_allocate(plan, error);
}

typedef struct Tuning {
    NnGlPlan *plan;
    const NnCompileOptions *options;
    bool changed;
    NnGlDispatches candidates;
    NnGlState state;
} Tuning;

static bool build_candidates(void *data, NnShaderDispatch *const *shaders, int count,
                             GError **error)
{
    Tuning *tuning = data;
    return nn_gl_dispatches_build(tuning->plan->device, tuning->plan->loader, &tuning->candidates,
                                  shaders, count, false, tuning->options, error);
}

static bool time_candidates(void *data, int first, int count, double *ns, GError **error)
{
    Tuning *tuning = data;
    nn_gl_dispatches_time(&tuning->state, &tuning->candidates.items[first], count, ns);
    return nn_gl_check(tuning->plan->device, "tuning", error);
}

/* In one hop, since other work would spoil the timings. */
static bool tune(void *data, GError **error)
{
    Tuning *tuning = data;
    NnGlPlan *plan = tuning->plan;
    tuning->state =
        (NnGlState){plan->device, plan->storages, .max_work = plan->shaders->caps.max_work};
    const NnGpuStopwatch stopwatch = {build_candidates, time_candidates, tuning};
    const bool ok = nn_gpu_tune(&plan->device->gpu, plan->shaders, &stopwatch, tuning->options,
                                &tuning->changed, error);
    nn_gl_state_reset(&tuning->state);
    nn_gl_dispatches_clear(plan->device, &tuning->candidates);
    if (tuning->changed)
        nn_gl_dispatches_clear(plan->device, &plan->dispatches);
    return ok;
}

static bool load(NnGlPlan *plan, const NnCompileOptions *options, GError **error)
{
    Tuning tuning = {plan, options};
    if (!nn_gl_call(plan->loader, allocate, plan, error) || !build(plan, options, error) ||
        (options->tune && plan->shaders->caps.compute &&
         !nn_gl_call(plan->loader, tune, &tuning, error)))
        return false;
    return !tuning.changed ||
           (nn_shader_plan_write(plan->shaders, error) && build(plan, options, error));
}

static bool create_canvas(void *data, GError **error)
{
    NnGlPlan *plan = data;
    nn_gl_canvas_create(&plan->canvas, plan->device);
    return true;
}

NnExecutable *nn_gl_compile(NnBackend *base, NnGraph *graph, const NnCompileOptions *options,
                            GError **error)
{
    const NnGlBackend *backend = (NnGlBackend *) base;
    NnShaderPlan *shaders = nn_gpu_plan_shaders(&backend->base, graph, options, error);
    if (!shaders)
        return NULL;
    NnGlPlan *plan = new_plan(backend, shaders);
    if (load(plan, options, error) &&
        (plan->shaders->caps.compute ||
         nn_gl_call(plan->device->context, create_canvas, plan, error)))
        return &plan->executable;
    free_plan(&plan->executable);
    return NULL;
}
