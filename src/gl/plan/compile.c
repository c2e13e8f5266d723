/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a graph to a loaded, warmed-up plan. */
#include "gl/lower/lower.h"
#include "gl/plan/plan.h"

/* No device asks for more than this between two ranges of a buffer. */
#define RANGE_ALIGNMENT 256

static void drop_passes(NnGlPlan *plan)
{
    for (guint i = 0; i < plan->passes->len; i++)
        nn_gl_pass_clear(plan->device, &g_array_index(plan->passes, NnGlPass, i));
    g_array_set_size(plan->passes, 0);
    nn_gl_delete(plan->device, NN_GL_BUFFER, &plan->offsets_buffer);
}

static bool unload(void *data, GError **error)
{
    NnGlPlan *plan = data;
    drop_passes(plan);
    for (guint i = 0; i < plan->storages->len; i++)
        nn_gl_storage_delete(plan->device, plan->storages->pdata[i]);
    for (int i = 0; plan->outputs && i < plan->graph->n_outputs; i++) {
        nn_gl_storage_delete(plan->device, &plan->outputs[i].picture);
        nn_gl_storage_delete(plan->device, &plan->outputs[i].words);
    }
    nn_gl_canvas_clear(&plan->canvas, plan->device);
    nn_gl_constants_free(plan->constants, plan->device);
    nn_gl_packer_free(plan->packer);
    nn_gl_ring_free(plan->ring);
    return true;
}

static void free_plan(NnExecutable *executable)
{
    NnGlPlan *plan = (NnGlPlan *) executable;
    nn_gl_ring_drain(plan->ring);
    nn_gl_call(plan->device->context, unload, plan, NULL);

    g_array_unref(plan->passes);
    g_ptr_array_unref(plan->storages);
    g_free(plan->outputs);
    g_free(plan->places);
    g_free(plan->tasks);
    g_clear_pointer(&plan->schedule, nn_schedule_free);
    nn_graph_unref(plan->graph);
    nn_gl_device_unref(plan->device);
    g_array_unref(executable->steps);
    g_free(plan);
}

static bool keep_as_picture(const NnGlPlan *plan, const NnShape *shape, NnImageLayout layout,
                            NnGlOutput *output)
{
    if (layout == NN_IMAGE_NONE || !(plan->caps.compute || plan->caps.half_targets) ||
        shape->rank < 3 || nn_shape_product(shape, NN_AXES(0, shape->rank - 3)) > 1)
        return false;
    const bool planar = layout == NN_IMAGE_CHW;
    const int channels = shape->rank - (planar ? 3 : 1);
    const int64_t *size = &shape->dims[shape->rank - (planar ? 2 : 3)];
    if (shape->dims[channels] > 4 || MAX(size[0], size[1]) > plan->caps.max_texture_size)
        return false;
    *output = (NnGlOutput){.picture = {.format = NN_GL_HALF, .texels = size[0] * size[1]},
                           .channel_axis = channels,
                           .width = (int) size[1]};
    return true;
}

static bool place_outputs(NnGlPlan *plan, NnImageLayout pictures, GError **error)
{
    const NnGraph *graph = plan->graph;
    int64_t words = 0;
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnShape *shape = &graph->nodes[graph->outputs[i].value]->shape;
        if (graph->outputs[i].feeds >= 0 ||
            keep_as_picture(plan, shape, pictures, &plan->outputs[i]))
            continue;
        plan->outputs[i].first_word = words;
        const int64_t count = nn_shape_count(shape);
        words += nn_round_up(count, RANGE_ALIGNMENT / 4);
        if (plan->caps.compute)
            continue;
        plan->outputs[i].words = (NnGlStorage){
            .format = NN_GL_WORD, .texels = count, .row_shift = nn_gl_row_shift(count)};
        if (count > nn_gl_storage_capacity(&plan->caps, false))
            return nn_fail(error, NN_ERROR_UNSUPPORTED,
                           "output '%s' of %s is too large for this GPU's textures; use a smaller "
                           "input size, or the CPU back end",
                           graph->outputs[i].name, NN_SHAPE_TEXT(shape));
    }
    plan->exports = (NnGlStorage){
        .is_buffer = true, .format = NN_GL_BITS, .range_size = MAX(4 * words, RANGE_ALIGNMENT)};
    return 4 * words <= plan->caps.max_buffer_bytes ||
           nn_fail(error, NN_ERROR_UNSUPPORTED,
                   "the outputs are over this GPU's limit of %d bytes; ask for fewer, or use the "
                   "CPU back end",
                   plan->caps.max_buffer_bytes);
}

static void choose_tilings(NnGlPlan *plan, int forced)
{
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        NnGlProduct product;
        if (!nn_gl_task_product(plan, t, &product))
            continue;
        if (!plan->caps.compute) {
            const int layers = 1 << plan->places[plan->schedule->tasks[t].result].layer_shift;
            plan->tasks[t].tiling =
                (NnGlTiling){.pixels = layers, .slices = 1, .row = 1, .split = 1};
            continue;
        }
        g_autoptr(GArray) tilings = nn_gl_tilings(&plan->caps, &product);
        plan->tasks[t].tiling = g_array_index(tilings, NnGlTiling, forced % tilings->len);
    }
    if (!forced && plan->caps.compute)
        nn_gl_recall_tilings(plan);
}

/* All that needs no GL. */
static bool prepare(NnGlPlan *plan, const NnGlBackend *backend, const NnGraph *given,
                    const NnCompileOptions *options, GError **error)
{
    g_autoptr(NnGraph) lowered = nn_gl_lower(given, &plan->caps, error);
    if (lowered)
        plan->graph =
            options->unoptimised ? nn_graph_ref(lowered) : nn_gl_fold_channel_moves(lowered, error);
    const NnGraph *graph = plan->graph;
    if (!graph)
        return false;

    if (options->unoptimised)
        plan->caps.max_merged = 1;
    plan->schedule = nn_gl_schedule(graph, &plan->caps, options->unoptimised);
    plan->tasks = g_new0(NnGlTask, plan->schedule->n_tasks);
    plan->places = g_new0(NnGlPlace, graph->n_nodes);
    plan->outputs = g_new0(NnGlOutput, graph->n_outputs);
    g_autofree int *wanted = g_new(int, graph->n_nodes);
    nn_gl_choose_lanes(graph, plan->schedule, plan->places, wanted);
    nn_gl_assign_levels(plan);
    if (!nn_gl_plan_memory(plan, error) || !place_outputs(plan, options->pictures, error))
        return false;
    choose_tilings(plan, backend->forced_tiling);
    return nn_gl_write_passes(plan, error);
}

typedef struct Load {
    NnGlPlan *plan;
    const NnCompileOptions *options;
} Load;

static bool allocate(NnGlPlan *plan, GError **error)
{
    for (guint i = 0; i < plan->storages->len; i++) {
        if (!nn_gl_storage_create(plan->device, plan->storages->pdata[i], error))
            return false;
    }
    for (int i = 0; i < plan->graph->n_outputs; i++) {
        NnGlOutput *output = &plan->outputs[i];
        if (output->words.texels && !nn_gl_storage_create(plan->device, &output->words, error))
            return false;
        if (output->picture.texels)
            output->picture.name =
                nn_gl_texture_new(plan->device, NN_GL_HALF, output->width,
                                  (int) (output->picture.texels / output->width));
    }
    plan->executable.weight_bytes = nn_gl_constants_bytes(plan->constants);
    return nn_gl_check(plan->device, "allocating memory", error) &&
           nn_gl_constants_upload(plan->constants, plan->device, error);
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
    const bool aside = gst_gl_context_get_current() != device->context;
    if (aside && !take_turn(device, options, error))
        return false;
    const bool ok =
        nn_gl_passes_build(device, (NnGlPass *) plan->passes->data, (int) plan->passes->len, true,
                           options, &plan->offsets_buffer, error) &&
        nn_gl_warm_up(plan, options, error);
    if (aside)
        g_mutex_unlock(&device->compiling);
    return ok;
}

static bool load(void *data, GError **error)
{
    NnGlPlan *plan = ((Load *) data)->plan;
    const NnCompileOptions *options = ((Load *) data)->options;
    bool changed = false;
    nn_gl_forget_errors(plan->device);
    if (!allocate(plan, error) || !build(plan, options, error) ||
        (options->tune && plan->caps.compute && !nn_gl_tune(plan, options, &changed, error)))
        return false;
    if (!changed)
        return true;

    drop_passes(plan);
    g_array_set_size(plan->executable.steps, 0);
    return nn_gl_write_passes(plan, error) && build(plan, options, error);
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
    NnGlPlan *plan = g_new(NnGlPlan, 1);
    *plan = (NnGlPlan){
        .executable = {.steps = nn_steps_new(), .run = nn_gl_run, .free = free_plan},
        .device = nn_gl_device_ref(backend->device),
        .caps = backend->caps,
        .halves = options->precision == NN_PRECISION_FP16,
        .storages = g_ptr_array_new_with_free_func(g_free),
        .constants = nn_gl_constants_new(&plan->caps),
        .passes = g_array_new(false, true, sizeof(NnGlPass)),

        .ring = nn_gl_ring_new(backend->device, backend->caps.persistent_maps),
    };
    plan->packer = nn_gl_packer_new(plan->device, &plan->caps);
    if (prepare(plan, backend, graph, options, error) &&
        nn_gl_call(backend->loader, load, &(Load){plan, options}, error) &&
        (plan->caps.compute || nn_gl_call(plan->device->context, create_canvas, plan, error)))
        return &plan->executable;
    free_plan(&plan->executable);
    return NULL;
}
