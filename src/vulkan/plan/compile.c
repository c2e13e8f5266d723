/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a graph to a loaded, recorded plan. It needs only short calls, so other plans go on. */
#include "gpu/tune.h"
#include "vulkan/device/upload.h"
#include "vulkan/plan/plan.h"

static NnShaderRole role_of(const NnVkPlan *plan, int storage)
{
    return ((const NnShaderStorage *) plan->shaders->storages->pdata[storage])->role;
}

static void free_plan(NnExecutable *executable)
{
    NnVkPlan *plan = (NnVkPlan *) executable;
    NnVkDevice *device = plan->device;
    nn_gpu_outlet_clear(&plan->outlet);
    g_clear_pointer(&plan->docks, nn_vk_docks_free);
    nn_vk_finish(device);

    vkDestroyCommandPool(device->handle, plan->pool, NULL);
    g_array_unref(plan->stretches);
    nn_vk_packer_free(plan->packer);
    nn_vk_dispatches_clear(device, &plan->dispatches);
    for (int i = 0; i < (int) plan->shaders->storages->len; i++) {
        if (role_of(plan, i) == NN_SHADER_TENSORS)
            nn_vk_buffer_free(nn_vk_object(plan->ranges[i].buffer));
        nn_gpu_shared_release(&device->gpu, &plan->constants[i]);
    }
    g_free(plan->ranges);
    g_free(plan->constants);
    nn_shader_plan_free(plan->shaders);
    nn_gpu_unref(&device->gpu);
    g_free(plan);
}

static void await(NnExecutable *executable, int spared)
{
    nn_gpu_ring_await(((NnVkPlan *) executable)->outlet.ring, spared);
}

static NnVkPlan *new_plan(const NnVkBackend *backend, NnShaderPlan *shaders)
{
    NnVkDevice *device = (NnVkDevice *) nn_gpu_ref(backend->base.gpu);
    NnGpuRange *ranges = g_new0(NnGpuRange, shaders->storages->len);
    NnVkPlan *plan = g_new(NnVkPlan, 1);
    *plan = (NnVkPlan){
        .executable = nn_gpu_executable_of(shaders),
        .device = device,
        .shaders = shaders,
        .ranges = ranges,
        .constants = g_new0(NnGpuShared *, shaders->storages->len),
        .packer = nn_vk_packer_new(device, ranges),
        .docks = backend->bridge ? nn_vk_docks_new(device, backend->bridge, shaders, ranges) : NULL,
        .stretches = g_array_new(false, false, sizeof(VkCommandBuffer)),
    };
    plan->executable.run = nn_vk_run;
    plan->executable.await = await;
    plan->executable.free = free_plan;
    nn_gpu_outlet_init(&plan->outlet, &device->gpu, shaders);
    return plan;
}

/* --- Memory --- */

static uintptr_t upload(NnGpu *gpu, const NnShaderStorage *storage, GBytes *bytes, GError **error)
{
    return (uintptr_t) nn_vk_upload((NnVkDevice *) gpu, g_bytes_get_data(bytes, NULL),
                                    g_bytes_get_size(bytes), error);
}

/* The ring has the exports' buffers, the packer the frame's, and the docks the pictures'. */
static bool allocate(NnVkPlan *plan, const NnShaderStorage *storage, GError **error)
{
    const NnVkBuffer *buffer;
    if (storage->role == NN_SHADER_TENSORS) {
        buffer =
            nn_vk_allocate(plan->device, nn_shader_storage_bytes(storage), NN_GPU_RESIDENT, error);
    } else if (storage->role == NN_SHADER_CONSTANTS) {
        const NnGpuShared *shared = plan->constants[storage->id] = nn_gpu_share_constants(
            &plan->device->gpu, plan->shaders, storage, NN_VK_BUFFER, upload, error);
        buffer = shared ? nn_vk_object(shared->name) : NULL;
    } else {
        return true;
    }
    if (buffer)
        plan->ranges[storage->id] = nn_vk_whole(buffer);
    return buffer;
}

/* Inputs start as zeros. */
static bool prepare_memory(void *data, GError **error)
{
    NnVkPlan *plan = data;
    for (int i = 0; i < (int) plan->shaders->storages->len; i++) {
        if (role_of(plan, i) == NN_SHADER_TENSORS)
            nn_vk_fill(plan->device, plan->ranges[i], 0);
    }
    return nn_vk_check_call(&plan->device->gpu, "allocating memory", error) &&
           nn_gpu_ring_reserve(plan->outlet.ring, plan->outlet.size, error);
}

/* --- Tuning --- */

typedef struct Tuning {
    NnVkPlan *plan;
    const NnCompileOptions *options;
    NnVkDispatches candidates;

    /* The arguments of a call. */
    int first, count;
    double *ns;
} Tuning;

static bool build_candidates(void *data, NnShaderDispatch *const *shaders, int count,
                             GError **error)
{
    Tuning *tuning = data;
    return nn_vk_dispatches_build(tuning->plan->device, &tuning->candidates, shaders, count, false,
                                  tuning->options, error);
}

static bool time_in_call(void *data, GError **error)
{
    const Tuning *t = data;
    /* The first dispatch of a submission takes longer, so that is none of those that are timed. */
    NnVkRecorder recorder = {t->plan->device, nn_vk_commands(t->plan->device), t->plan->ranges};
    const int last = t->first + t->count - 1;
    nn_vk_record(&recorder, &t->candidates, last, last + 1);
    nn_vk_barrier(&t->plan->device->gpu);
    return nn_vk_dispatches_time(t->plan->device, t->plan->ranges, &t->candidates, t->first,
                                 t->count, t->ns, error);
}

static bool time_candidates(void *data, int first, int count, double *ns, GError **error)
{
    Tuning *tuning = data;
    tuning->first = first;
    tuning->count = count;
    tuning->ns = ns;
    return nn_vk_call(&tuning->plan->device->gpu, time_in_call, tuning, error);
}

/* Products never write an input, so those stay zeros. */
static bool tune(NnVkPlan *plan, const NnCompileOptions *options, GError **error)
{
    Tuning tuning = {plan, options};
    const NnGpuStopwatch stopwatch = {build_candidates, time_candidates, &tuning};
    bool changed;
    const bool ok =
        nn_gpu_tune(&plan->device->gpu, plan->shaders, &stopwatch, options, &changed, error);
    nn_vk_dispatches_clear(plan->device, &tuning.candidates);
    return ok && (!changed || nn_shader_plan_write(plan->shaders, error));
}

/* --- Recording --- */

static bool writes_output(const NnVkPlan *plan, const NnShaderDispatch *shader)
{
    for (guint i = 0; i < shader->bindings->len; i++) {
        const NnShaderRole role =
            role_of(plan, g_array_index(shader->bindings, NnShaderBinding, i).storage);
        if (role == NN_SHADER_EXPORTS || role == NN_SHADER_PICTURE)
            return true;
    }
    return false;
}

typedef struct Recording {
    NnVkRecorder recorder;
    NnVkPlan *plan;
    VkResult result;
} Recording;

static void begin_stretch(Recording *r)
{
    const VkCommandBufferAllocateInfo wanted = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                NULL, r->plan->pool,
                                                VK_COMMAND_BUFFER_LEVEL_SECONDARY, 1};
    const VkCommandBufferBeginInfo info = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
        VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
        &(VkCommandBufferInheritanceInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO}};
    VkCommandBuffer commands;
    if ((r->result = vkAllocateCommandBuffers(r->plan->device->handle, &wanted, &commands)) ||
        (r->result = vkBeginCommandBuffer(commands, &info)))
        return;
    g_array_append_val(r->plan->stretches, commands);
    r->recorder.commands = commands;
}

static void end_stretch(Recording *r)
{
    if (r->recorder.commands)
        r->result = vkEndCommandBuffer(g_steal_pointer(&r->recorder.commands));
}

static void next_stretch(NnVkRecorder *recorder)
{
    Recording *r = (Recording *) recorder;
    end_stretch(r);
    if (!r->result)
        begin_stretch(r);
}

static VkResult record(NnVkPlan *plan)
{
    const NnVkDispatches *all = &plan->dispatches;
    const VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = plan->device->adapter.family};
    VkCommandPool pool;
    VkResult result = vkCreateCommandPool(plan->device->handle, &info, NULL, &pool);
    if (result)
        return result;
    plan->pool = pool;

    while (plan->n_recorded < all->count && !writes_output(plan, all->shaders[plan->n_recorded]))
        plan->n_recorded++;
    Recording r = {
        {plan->device, NULL, plan->ranges, plan->shaders->caps.max_work, .turn_over = next_stretch},
        plan};
    if (plan->n_recorded)
        begin_stretch(&r);
    nn_vk_record(&r.recorder, all, 0, plan->n_recorded);
    end_stretch(&r);
    return r.result;
}

static bool load(NnVkPlan *plan, const NnCompileOptions *options, GError **error)
{
    const NnShaderPlan *shaders = plan->shaders;
    for (guint i = 0; i < shaders->storages->len; i++) {
        if (!allocate(plan, shaders->storages->pdata[i], error))
            return false;
    }
    return nn_vk_call(&plan->device->gpu, prepare_memory, plan, error) &&
           (!options->tune || tune(plan, options, error)) &&
           nn_vk_dispatches_build(plan->device, &plan->dispatches,
                                  (NnShaderDispatch **) shaders->dispatches->pdata,
                                  (int) shaders->dispatches->len, true, options, error) &&
           nn_vk_check(plan->device, record(plan), "recording the model", error);
}

NnExecutable *nn_vk_compile(NnBackend *base, NnGraph *graph, const NnCompileOptions *options,
                            GError **error)
{
    const NnVkBackend *backend = (NnVkBackend *) base;
    NnCompileOptions own = *options;
    if (!backend->bridge)
        own.pictures = NN_IMAGE_NONE;
    NnShaderPlan *shaders = nn_gpu_plan_shaders(&backend->base, graph, &own, error);
    if (!shaders)
        return NULL;
    NnVkPlan *plan = new_plan(backend, shaders);
    if (load(plan, &own, error))
        return &plan->executable;
    free_plan(&plan->executable);
    return NULL;
}
