/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/program/program.h"

#include "gpu/cache.h"
#include "gpu/testing.h"
#include "vulkan/program/compiler.h"

/* Each program has a pipeline cache to itself, so that processes never write the same file. */
#define FOLDER "pipelines"

void nn_vk_program_free(NnVkDevice *device, NnVkProgram *program)
{
    vkDestroyPipeline(device->handle, program->pipeline, NULL);
    nn_gpu_count_objects(-1);
    g_free(program);
}

static VkPipelineCache open_cache(const NnVkDevice *device, GBytes *saved)
{
    VkPipelineCacheCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    if (saved)
        info.pInitialData = g_bytes_get_data(saved, &info.initialDataSize);
    VkPipelineCache cache;
    return vkCreatePipelineCache(device->handle, &info, NULL, &cache) ? VK_NULL_HANDLE : cache;
}

static void save_cache(const NnVkDevice *device, VkPipelineCache cache, const char *key)
{
    size_t size = 0;
    vkGetPipelineCacheData(device->handle, cache, &size, NULL);
    g_autofree void *data = g_try_malloc(size);
    if (data && !vkGetPipelineCacheData(device->handle, cache, &size, data))
        nn_gpu_cache_save(FOLDER, key, data, size);
}

static VkResult create_pipeline(const NnVkDevice *device, const NnShaderDispatch *shader,
                                GBytes *code, VkPipelineCache cache, VkPipeline *pipeline)
{
    const VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = g_bytes_get_size(code),
                                             g_bytes_get_data(code, NULL)};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, NULL,
        device->adapter.caps.subgroup};
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
        .layout = device->layout,
    };
    if (shader->has_matrices) {
        info.stage.pNext = device->adapter.sets_subgroups ? &subgroups : NULL;
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    VkResult result = vkCreateShaderModule(device->handle, &module, NULL, &info.stage.module);
    if (result)
        return result;
    result = vkCreateComputePipelines(device->handle, cache, 1, &info, NULL, pipeline);
    vkDestroyShaderModule(device->handle, info.stage.module, NULL);
    return result;
}

static NnGpuShared *build(NnVkDevice *device, const NnShaderDispatch *shader, const char *key,
                          bool lasting, GError **error)
{
    g_autoptr(GBytes) code = nn_vk_translate(shader->source, lasting, error);
    if (!code)
        return NULL;
    g_autoptr(GBytes) saved = lasting ? nn_gpu_cache_load(FOLDER, key) : NULL;
    VkPipelineCache cache = lasting ? open_cache(device, saved) : VK_NULL_HANDLE;
    NnVkProgram *program = g_new0(NnVkProgram, 1);
    nn_gpu_count_objects(1);
    const VkResult result = create_pipeline(device, shader, code, cache, &program->pipeline);
    if (!result && cache && !saved)
        save_cache(device, cache, key);
    vkDestroyPipelineCache(device->handle, cache, NULL);
    if (nn_vk_check(device, result, "compiling a shader", error))
        return nn_gpu_shared_add(&device->gpu, key, NN_VK_PROGRAM, (uintptr_t) program);
    nn_vk_program_free(device, program);
    return NULL;
}

typedef struct Job {
    const NnShaderDispatch *shader;
    char *key;
    NnGpuShared **program;
    GError *error;
} Job;

typedef struct Builder {
    NnVkDevice *device;
    bool lasting;
    GAsyncQueue *done; /* of Job */
} Builder;

static void do_job(void *data, void *user)
{
    Job *job = data;
    const Builder *b = user;
    *job->program = build(b->device, job->shader, job->key, b->lasting, &job->error);
    g_async_queue_push(b->done, job);
}

/* Gives the number of jobs that it began: one for each source that has no program yet. */
static int begin_jobs(NnVkDevice *device, GThreadPool *pool, Job *jobs, int count)
{
    g_autoptr(GHashTable) begun = g_hash_table_new(g_str_hash, g_str_equal);
    for (Job *job = jobs; job < jobs + count; job++) {
        job->key = nn_gpu_cache_key(device->gpu.driver, job->shader->source);
        if (g_hash_table_contains(begun, job->key) ||
            (*job->program = nn_gpu_shared_find(&device->gpu, job->key)))
            continue;
        g_hash_table_add(begun, job->key);
        g_thread_pool_push(pool, job, NULL);
    }
    return (int) g_hash_table_size(begun);
}

bool nn_vk_programs_build(NnVkDevice *device, NnShaderDispatch *const *shaders, int count,
                          bool lasting, const NnCompileOptions *options, NnGpuShared **programs,
                          GError **error)
{
    g_autofree Job *jobs = g_new(Job, count + 1);
    for (int i = 0; i < count; i++)
        jobs[i] = (Job){shaders[i], .program = &programs[i]};
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    Builder b = {device, lasting, done};

    /* Some processors stay free for the frames that flow meanwhile. */
    const int threads = (int) (g_get_num_processors() * 3 + 3) / 4;
    GThreadPool *pool = g_thread_pool_new(do_job, &b, threads, FALSE, NULL);
    const int begun = begin_jobs(device, pool, jobs, count);
    bool ok = true;
    for (int i = 1; ok && i <= begun; i++) {
        Job *job = g_async_queue_pop(done);
        if (job->error)
            g_propagate_error(error, g_steal_pointer(&job->error));
        ok = *job->program &&
             (!options || nn_compile_progress(options, "compiling shaders", i, begun, error));
    }
    g_thread_pool_free(pool, TRUE, TRUE);

    for (int i = 0; i < count; i++) {
        if (ok && !programs[i])
            programs[i] = nn_gpu_shared_find(&device->gpu, jobs[i].key);
        g_clear_error(&jobs[i].error);
        g_free(jobs[i].key);
    }
    return ok;
}
