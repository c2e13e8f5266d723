/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GL as the host of a bridge. */
#include "gpu/bridge.h"

#include "gl/gl.h"
#include "gl/io/pack.h"

typedef struct Bridge {
    NnGpuBridge base;
    NnGlDevice *device;
} Bridge;

typedef struct Dock {
    GLuint memory, buffer, semaphores[NN_GPU_SIGNAL_COUNT];
} Dock;

struct NnGpuQuay {
    NnGlDevice *device;
    NnShaderPlan shaders; /* the guest's, but with our caps, and each input at its buffer's start */
    NnGlStorage *storages;
    NnGlPacker *packer;
    Dock docks[NN_GPU_DOCKS];

    /* The arguments of a hop. */
    Dock *dock;
    NnGpuExport *exported;
    const NnRun *run;
};

static NnGpuQuay *open_quay(NnGpuBridge *bridge, const NnShaderPlan *shaders)
{
    const NnGraph *graph = shaders->graph;
    NnGpuQuay *quay = g_new(NnGpuQuay, 1);
    *quay = (NnGpuQuay){nn_gl_device_ref(((Bridge *) bridge)->device), *shaders,
                        nn_gl_storages_new(shaders)};
    quay->shaders.caps = quay->device->caps;
    quay->shaders.places = g_memdup2(shaders->places, graph->n_nodes * sizeof(NnShaderPlace));
    for (int i = 0; i < graph->n_inputs; i++)
        quay->shaders.places[graph->inputs[i].value].base = 0;
    quay->packer = nn_gl_packer_new(quay->device, &quay->shaders, quay->storages);
    return quay;
}

static void clear_dock(const NnGlDevice *device, Dock *dock)
{
    if (!dock->memory)
        return;
    device->gl.Finish(); /* a semaphore that is still awaited must not go */
    nn_gl_delete(device, NN_GL_BUFFER, &dock->buffer);
    device->gl.DeleteMemoryObjectsEXT(1, &dock->memory);
    for (int i = 0; i < NN_GPU_SIGNAL_COUNT; i++) {
        if (dock->semaphores[i])
            device->gl.DeleteSemaphoresEXT(1, &dock->semaphores[i]);
    }
    *dock = (Dock){0};
}

static bool delete_objects(void *data, GError **error)
{
    NnGpuQuay *quay = data;
    for (int i = 0; i < NN_GPU_DOCKS; i++)
        clear_dock(quay->device, &quay->docks[i]);
    for (guint i = 0; i < quay->shaders.storages->len; i++) {
        if (quay->storages[i].layout.role == NN_SHADER_PICTURE)
            nn_gl_delete(quay->device, NN_GL_TEXTURE, &quay->storages[i].name);
    }
    nn_gl_packer_free(quay->packer);
    return true;
}

static void close_quay(NnGpuQuay *quay)
{
    nn_gpu_call(&quay->device->gpu, delete_objects, quay, NULL);
    nn_gl_device_unref(quay->device);
    g_free(quay->shaders.places);
    g_free(quay->storages);
    g_free(quay);
}

static bool import_here(void *data, GError **error)
{
    const NnGpuQuay *quay = data;
    const NnGlFunctions *gl = &quay->device->gl;
    NnGpuExport *exported = quay->exported;
    Dock *dock = quay->dock;
    clear_dock(quay->device, dock);
    gl->CreateMemoryObjectsEXT(1, &dock->memory);
    gl->MemoryObjectParameterivEXT(dock->memory, GL_DEDICATED_MEMORY_OBJECT_EXT, &(GLint){GL_TRUE});
    gl->ImportMemoryFdEXT(dock->memory, exported->allocation, GL_HANDLE_TYPE_OPAQUE_FD_EXT,
                          exported->memory);
    exported->memory = -1;
    dock->buffer = nn_gl_create(quay->device, NN_GL_BUFFER);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, dock->buffer);
    gl->BufferStorageMemEXT(GL_COPY_WRITE_BUFFER, (GLsizeiptr) exported->size, dock->memory, 0);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
    for (int i = 0; i < NN_GPU_SIGNAL_COUNT && exported->semaphores[i] >= 0; i++) {
        gl->GenSemaphoresEXT(1, &dock->semaphores[i]);
        gl->ImportSemaphoreFdEXT(dock->semaphores[i], GL_HANDLE_TYPE_OPAQUE_FD_EXT,
                                 exported->semaphores[i]);
        exported->semaphores[i] = -1;
    }
    return nn_gl_check(quay->device, "importing Vulkan's memory", error);
}

static bool import(NnGpuQuay *quay, int dock, NnGpuExport *exported, GError **error)
{
    quay->dock = &quay->docks[dock];
    quay->exported = exported;
    return nn_gpu_call(&quay->device->gpu, import_here, quay, error);
}

static void hand_over(const NnGlDevice *device, const Dock *dock)
{
    const GLuint semaphore = dock->semaphores[NN_GPU_HOST_DONE];
    nn_gl_host_barrier(device);
    if (semaphore)
        device->gl.SignalSemaphoreEXT(semaphore, 1, &dock->buffer, 0, NULL, NULL);
    (semaphore ? device->gl.Flush : device->gl.Finish)();
}

static bool pack_here(void *data, GError **error)
{
    NnGpuQuay *quay = data;
    const NnShaderPlan *shaders = &quay->shaders;
    const NnGraph *graph = shaders->graph;
    NnGlState state = {quay->device, quay->storages, .max_work = shaders->caps.max_work};
    NnGpuRange room = {quay->dock->buffer};
    bool ok = true;
    for (int i = 0; ok && i < quay->run->count * graph->n_inputs; i++) {
        NnGpuLaunch launch = {shaders, i % graph->n_inputs, &quay->run->feeds[i]};
        const NnShaderPlace *place = &shaders->places[graph->inputs[launch.input].value];
        room.start += room.size;
        room.size = nn_gpu_input_room(shaders, launch.input, launch.feed);
        nn_gl_storage_aim(&quay->storages[place->storage->id], room);
        while (ok && nn_gpu_next_launch(&launch))
            ok = nn_gpu_launch_is_in_memory(&launch) ||
                 nn_gl_pack(quay->packer, &state, &launch, error);
    }
    nn_gl_state_reset(&state);
    nn_gl_packer_end_run(quay->packer);
    hand_over(quay->device, quay->dock);
    return ok && nn_gl_check(quay->device, "reading frames", error);
}

static bool pack(NnGpuQuay *quay, int dock, const NnRun *run, GError **error)
{
    quay->dock = &quay->docks[dock];
    quay->run = run;
    return nn_gpu_call(&quay->device->gpu, pack_here, quay, error);
}

static bool show_here(void *data, GError **error)
{
    const NnGpuQuay *quay = data;
    const NnGlDevice *device = quay->device;
    const Dock *dock = &quay->docks[NN_GPU_PICTURE_DOCK];
    if (dock->semaphores[NN_GPU_GUEST_DONE])
        device->gl.WaitSemaphoreEXT(dock->semaphores[NN_GPU_GUEST_DONE], 1, &dock->buffer, 0, NULL,
                                    NULL);
    device->gl.ActiveTexture(GL_TEXTURE0);
    size_t start = 0;
    for (guint i = 0; i < quay->shaders.storages->len; i++) {
        NnGlStorage *storage = &quay->storages[i];
        if (storage->layout.role == NN_SHADER_PICTURE)
            nn_gl_picture_fill(device, storage, dock->buffer, start);
        start += nn_gpu_picture_room(&storage->layout);
    }
    hand_over(device, dock);
    return nn_gl_check(device, "fetching pictures", error);
}

static bool show(NnGpuQuay *quay, GError **error)
{
    return nn_gpu_call(&quay->device->gpu, show_here, quay, error);
}

static unsigned texture_of(void *quay, int storage)
{
    return ((NnGpuQuay *) quay)->storages[storage].name;
}

static void free_bridge(NnGpuBridge *bridge)
{
    nn_gl_device_unref(((Bridge *) bridge)->device);
    g_free(bridge);
}

static bool identify(void *data, GError **error)
{
    Bridge *self = data;
    const NnGlDevice *device = self->device;
    if (!device->caps.compute ||
        !gst_gl_context_check_feature(device->context, "GL_EXT_memory_object_fd"))
        return false;
    device->gl.GetUnsignedBytei_vEXT(GL_DEVICE_UUID_EXT, 0, self->base.device_uuid);
    device->gl.GetUnsignedBytevEXT(GL_DRIVER_UUID_EXT, self->base.driver_uuid);
    self->base.has_semaphores =
        gst_gl_context_check_feature(device->context, "GL_EXT_semaphore_fd");
    self->base.max_texture_size = device->caps.max_texture_size;
    return true;
}

NnGpuBridge *nn_gl_bridge_new(GstGLContext *context)
{
    static const NnGpuBridgeFuncs funcs = {free_bridge, open_quay, close_quay, import,
                                           pack,        show,      texture_of};
    Bridge bridge = {{&funcs}, nn_gl_device_get(context, NULL)};
    if (bridge.device && nn_gpu_call(&bridge.device->gpu, identify, &bridge, NULL))
        return g_memdup2(&bridge, sizeof bridge);
    g_clear_pointer(&bridge.device, nn_gl_device_unref);
    return NULL;
}
