/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a graph to a loaded, warmed-up plan. Loading takes many short hops, so that where it has no
 * context of its own, frames get through in between. */
#include "gl/plan/plan.h"

static bool unload(void *data, GError **error)
{
    NnGlPlan *plan = data;
    nn_gl_dispatches_clear(plan->device, &plan->dispatches);
    nn_gl_canvas_clear(&plan->canvas, plan->device);
    nn_gl_deallocate(plan);
    nn_gl_packer_free(plan->packer);
    nn_gl_ring_free(plan->ring);
    return true;
}

static void free_plan(NnExecutable *executable)
{
    NnGlPlan *plan = (NnGlPlan *) executable;
    nn_gl_ring_drain(plan->ring);
    g_clear_pointer(&plan->vault, nn_gl_vault_free);
    nn_gl_call(plan->device->context, unload, plan, NULL);

    g_free(plan->storages);
    nn_shader_plan_free(plan->shaders);
    nn_gl_device_unref(plan->device);
    g_free(plan);
}

static void force_tilings(NnShaderPlan *shaders, int n)
{
    NnShaderProduct product;
    for (int t = 0; t < shaders->schedule->n_tasks; t++) {
        if (!nn_shader_task_product(shaders, t, &product))
            continue;
        g_autoptr(GArray) tilings = nn_shader_tilings(&shaders->caps, &product);
        shaders->tasks[t].tiling = g_array_index(tilings, NnShaderTiling, n % tilings->len);
    }
}

/* All that needs no GL. */
static NnShaderPlan *plan_shaders(const NnGlBackend *backend, const NnGraph *graph,
                                  const NnCompileOptions *options, GError **error)
{
    g_autoptr(NnShaderPlan) shaders = nn_shader_plan_new(graph, &backend->caps, options, error);
    if (!shaders)
        return NULL;
    if (shaders->caps.compute && backend->forced_tiling)
        force_tilings(shaders, backend->forced_tiling);
    else if (shaders->caps.compute)
        nn_gl_recall_tilings(backend->device, shaders);
    return nn_shader_plan_write(shaders, error) ? g_steal_pointer(&shaders) : NULL;
}

static NnGlPlan *new_plan(const NnGlBackend *backend, NnShaderPlan *shaders)
{
    NnGlDevice *device = backend->device;
    NnGlStorage *storages = g_new(NnGlStorage, shaders->storages->len);
    for (guint i = 0; i < shaders->storages->len; i++)
        storages[i] = (NnGlStorage){.layout = *(NnShaderStorage *) shaders->storages->pdata[i]};

    NnGlPlan *plan = g_new(NnGlPlan, 1);
    *plan = (NnGlPlan){
        .executable = {.steps = shaders->steps,
                       .weight_bytes = shaders->weight_bytes,
                       .activation_bytes = shaders->activation_bytes,
                       .live_bytes = shaders->live_bytes,
                       .run = nn_gl_run,
                       .await = nn_gl_await,
                       .free = free_plan},
        .device = nn_gl_device_ref(device),
        .loader = backend->loader,
        .shaders = shaders,
        .storages = storages,
        .exports = &storages[shaders->exports->id],
        .packer = nn_gl_packer_new(device, shaders, storages),
        .ring = nn_gl_ring_new(device, shaders->caps.persistent_maps),
        .vault = shaders->gated.whole ? nn_gl_vault_new(device, &shaders->gated) : NULL,
    };
    plan->exports->range_size = nn_shader_storage_bytes(shaders->exports);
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
} Tuning;

/* In one hop, since other work would spoil the timings. */
static bool tune(void *data, GError **error)
{
    Tuning *tuning = data;
    if (!nn_gl_tune(tuning->plan, tuning->options, &tuning->changed, error))
        return false;
    if (tuning->changed)
        nn_gl_dispatches_clear(tuning->plan->device, &tuning->plan->dispatches);
    return true;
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
    NnShaderPlan *shaders = plan_shaders(backend, graph, options, error);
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
