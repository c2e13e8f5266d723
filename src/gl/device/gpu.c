/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A GL device as an NnGpu. Its calls are hops to the context's thread. */
#include "gl/device/device.h"

static const NnGlFunctions *functions_of(NnGpu *gpu)
{
    return &((NnGlDevice *) gpu)->gl;
}

static void ref(NnGpu *gpu)
{
    nn_gl_device_ref((NnGlDevice *) gpu);
}

static void unref(NnGpu *gpu)
{
    nn_gl_device_unref((NnGlDevice *) gpu);
}

typedef struct Call {
    NnGlDevice *device;
    NnGpuFunc func;
    void *data;
} Call;

static bool call_afresh(void *data, GError **error)
{
    const Call *call = data;
    nn_gl_forget_errors(call->device);
    return call->func(call->data, error);
}

static bool hop(NnGpu *gpu, NnGpuFunc func, void *data, GError **error)
{
    Call call = {(NnGlDevice *) gpu, func, data};
    return nn_gl_call(call.device->context, call_afresh, &call, error);
}

static void delete_shared(NnGpu *gpu, const NnGpuShared *shared)
{
    nn_gl_delete((NnGlDevice *) gpu, shared->kind, &(GLuint){shared->name});
}

static bool is_own_thread(NnGpu *gpu)
{
    g_autoptr(GThread) thread = gst_gl_context_get_thread(((NnGlDevice *) gpu)->context);
    return thread == g_thread_self();
}

static bool check(NnGpu *gpu, const char *doing, GError **error)
{
    return nn_gl_check((NnGlDevice *) gpu, doing, error);
}

static void create(NnGpu *gpu, NnGpuBuffer *buffer, NnGpuUse use)
{
    const NnGlFunctions *gl = functions_of(gpu);
    const GLsizeiptr size = (GLsizeiptr) buffer->size;
    buffer->name = nn_gl_create((NnGlDevice *) gpu, NN_GL_BUFFER);
    gl->BindBuffer(GL_COPY_READ_BUFFER, buffer->name);
    if (use == NN_GPU_UPLOAD || use == NN_GPU_READBACK) {
        const GLbitfield flags = (use == NN_GPU_UPLOAD ? GL_MAP_WRITE_BIT : GL_MAP_READ_BIT) |
                                 GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
        gl->BufferStorage(GL_COPY_READ_BUFFER, size, NULL, flags | GL_CLIENT_STORAGE_BIT);
        buffer->map = gl->MapBufferRange(GL_COPY_READ_BUFFER, 0, size, flags);
    } else {
        gl->BufferData(GL_COPY_READ_BUFFER, size, NULL,
                       use == NN_GPU_RESIDENT ? GL_STATIC_DRAW : GL_STREAM_READ);
    }
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
}

static void destroy(NnGpu *gpu, const NnGpuBuffer *buffer)
{
    nn_gl_delete((NnGlDevice *) gpu, NN_GL_BUFFER, &(GLuint){buffer->name});
}

static void map(NnGpu *gpu, NnGpuBuffer *buffer, bool mapped)
{
    const NnGlFunctions *gl = functions_of(gpu);
    gl->BindBuffer(GL_COPY_READ_BUFFER, buffer->name);
    buffer->map = NULL;
    if (mapped)
        buffer->map =
            gl->MapBufferRange(GL_COPY_READ_BUFFER, 0, (GLsizeiptr) buffer->size, GL_MAP_READ_BIT);
    else
        gl->UnmapBuffer(GL_COPY_READ_BUFFER);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
}

static void copy(NnGpu *gpu, NnGpuRange from, uintptr_t to, size_t start)
{
    const NnGlFunctions *gl = functions_of(gpu);
    gl->BindBuffer(GL_COPY_READ_BUFFER, from.buffer);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, to);
    gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr) from.start,
                          (GLintptr) start, (GLsizeiptr) from.size);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
}

static void barrier(NnGpu *gpu)
{
    nn_gl_host_barrier((NnGlDevice *) gpu);
}

typedef union Fence {
    uint64_t number;
    void *sync;
} Fence;

static uint64_t set_fence(NnGpu *gpu)
{
    const NnGlFunctions *gl = functions_of(gpu);
    Fence fence = {0};
    barrier(gpu);
    fence.sync = gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl->Flush();
    return fence.number;
}

static NnGpuProgress poll_fence(NnGpu *gpu, uint64_t number, uint64_t timeout_ns, bool gives_up)
{
    const NnGlFunctions *gl = functions_of(gpu);
    const Fence fence = {number};
    const GLenum status = gl->ClientWaitSync(fence.sync, 0, timeout_ns);
    if (status == GL_TIMEOUT_EXPIRED && !gives_up)
        return NN_GPU_PENDING;
    gl->DeleteSync(fence.sync);
    return status == GL_ALREADY_SIGNALED || status == GL_CONDITION_SATISFIED ? NN_GPU_PASSED
                                                                             : NN_GPU_FAILED;
}

const NnGpuFuncs nn_gl_gpu_funcs = {
    .ref = ref,
    .unref = unref,
    .call = hop,
    .delete_shared = delete_shared,
    .is_own_thread = is_own_thread,
    .check = check,
    .create = create,
    .destroy = destroy,
    .map = map,
    .copy = copy,
    .barrier = barrier,
    .fence = set_fence,
    .poll = poll_fence,
};
