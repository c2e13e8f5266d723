/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/device.h"

#include "gl/device/canvas.h"
#include "gl/device/limits.h"
#include "gpu/testing.h"

typedef struct Call {
    NnGpuFunc func;
    void *data;
    GError **error;
    bool ok;
} Call;

static void make_call(GstGLContext *context, void *data)
{
    Call *call = data;
    call->ok = call->func(call->data, call->error);
}

bool nn_gl_call(GstGLContext *context, NnGpuFunc func, void *data, GError **error)
{
    GThread *thread = gst_gl_context_get_thread(context);
    if (!thread)
        return nn_fail(error, NN_ERROR_DEVICE, "the GL context is not active on any thread");
    const bool here = thread == g_thread_self();
    g_thread_unref(thread);
    if (here)
        return func(data, error);

    g_autoptr(GstGLWindow) window = gst_gl_context_get_window(context);
    if (!window)
        return nn_fail(error, NN_ERROR_DEVICE,
                       "a wrapped GL context works only on the thread where it is active");
    Call call = {func, data, error, false};
    gst_gl_context_thread_add(context, make_call, &call);
    return call.ok;
}

void nn_gl_forget_errors(const NnGlDevice *device)
{
    /* A lost context may never stop reporting. */
    for (int i = 0; i < 8 && device->gl.GetError() != GL_NO_ERROR; i++)
        continue;
}

bool nn_gl_check(const NnGlDevice *device, const char *doing, GError **error)
{
    const GLenum code = nn_gpu_is_failure_due() ? GL_OUT_OF_MEMORY : device->gl.GetError();
    if (code == GL_NO_ERROR)
        return true;
    nn_gl_forget_errors(device);
    if (code == GL_OUT_OF_MEMORY)
        return nn_fail(error, NN_ERROR_DEVICE, "the GPU ran out of memory while %s", doing);
    return nn_fail(error, NN_ERROR_DEVICE, "the GL driver reported error 0x%x while %s", code,
                   doing);
}

void nn_gl_step_aside(int64_t *since)
{
    if (g_get_monotonic_time() - *since < 15 * G_TIME_SPAN_MILLISECOND)
        return;
    g_usleep(2 * G_TIME_SPAN_MILLISECOND);
    *since = g_get_monotonic_time();
}

GLuint nn_gl_create(const NnGlDevice *device, NnGlKind kind)
{
    const NnGlFunctions *gl = &device->gl;
    void (*const generate[])(GLsizei, GLuint *) = {gl->GenTextures, gl->GenBuffers,
                                                   gl->GenFramebuffers, gl->GenVertexArrays};
    GLuint name = 0;
    if (kind == NN_GL_PROGRAM)
        name = gl->CreateProgram();
    else
        generate[kind](1, &name);
    nn_gpu_count_objects(name != 0);
    return name;
}

void nn_gl_delete(const NnGlDevice *device, NnGlKind kind, GLuint *name)
{
    const NnGlFunctions *gl = &device->gl;
    void (*const destroy[])(GLsizei, const GLuint *) = {
        gl->DeleteTextures, gl->DeleteBuffers, gl->DeleteFramebuffers, gl->DeleteVertexArrays};
    if (!*name)
        return;
    if (kind == NN_GL_PROGRAM)
        gl->DeleteProgram(*name);
    else
        destroy[kind](1, name);
    nn_gpu_count_objects(-1);
    *name = 0;
}

void nn_gl_host_barrier(const NnGlDevice *device)
{
    if (device->caps.compute)
        device->gl.MemoryBarrier(GL_ALL_BARRIER_BITS);
}

/* The device and its users are kept on the context, which the device holds in turn. */
typedef struct Device {
    NnGlDevice public;
    int users;
} Device;

#define DEVICE_KEY "nn-gl-device"
G_LOCK_DEFINE_STATIC(devices);

static void *find_function(GstGLContext *context, const char *name, const char *suffix, bool es)
{
    g_autofree char *full = g_strconcat(name, es ? suffix : "", NULL);
    return gst_gl_context_get_proc_address(context, full);
}

static bool open_device(void *data, GError **error)
{
    NnGlDevice *device = data;
    NnGlFunctions *gl = &device->gl;
    const bool es = device->is_es = gst_gl_context_get_gl_api(device->context) & GST_GL_API_GLES2;
#define X(result, name, suffix, ...) \
    gl->name = find_function(device->context, "gl" #name, suffix, es);
    NN_GL_FUNCTIONS(X)
#undef X

    device->gpu.driver =
        g_strdup_printf("%s, %s", gl->GetString(GL_RENDERER), gl->GetString(GL_VERSION));
    NnShaderCaps *caps = &device->caps;
    if (!nn_gl_query_limits(caps, device->context, gl, error))
        return false;
    caps->float_targets = nn_gl_can_draw_to(device, NN_SHADER_FLOAT);
    caps->half_targets = nn_gl_can_draw_to(device, NN_SHADER_HALF);
    caps->integer_targets = nn_gl_can_draw_to(device, NN_SHADER_BITS);
    if (!nn_shader_caps_follow(caps, "GST_NN_GL_CAPS", error))
        return false;
    if (nn_shader_has_only_halves(caps) && !caps->half_targets)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "%s can draw to no float texture; use the CPU back end", device->gpu.driver);
    device->renderer = g_strconcat((const char *) gl->GetString(GL_RENDERER),
                                   caps->compute ? "" : ", fragment shaders",
                                   nn_shader_has_only_halves(caps) ? ", float16 only" : "", NULL);
    return true;
}

static void free_device(Device *device)
{
    nn_gpu_clear(&device->public.gpu);
    g_mutex_clear(&device->public.compiling);
    g_free(device->public.renderer);
    gst_object_unref(device->public.context);
    g_free(device);
}

NnGlDevice *nn_gl_device_get(GstGLContext *context, GError **error)
{
    /* Opened before the lookup, so that no lock is held across the hop. */
    Device *fresh = g_new0(Device, 1);
    fresh->public.context = gst_object_ref(context);
    nn_gpu_init(&fresh->public.gpu, &nn_gl_gpu_funcs);
    g_mutex_init(&fresh->public.compiling);
    if (!nn_gl_call(context, open_device, fresh, error)) {
        free_device(fresh);
        return NULL;
    }

    G_LOCK(devices);
    Device *device = g_object_get_data(G_OBJECT(context), DEVICE_KEY);
    if (!device) {
        device = g_steal_pointer(&fresh);
        g_object_set_data(G_OBJECT(context), DEVICE_KEY, device);
    }
    device->users++;
    G_UNLOCK(devices);
    g_clear_pointer(&fresh, free_device);
    return &device->public;
}

NnGlDevice *nn_gl_device_ref(NnGlDevice *device)
{
    G_LOCK(devices);
    ((Device *) device)->users++;
    G_UNLOCK(devices);
    return device;
}

void nn_gl_device_unref(NnGlDevice *device)
{
    G_LOCK(devices);
    const bool last = --((Device *) device)->users == 0;
    if (last)
        g_object_set_data(G_OBJECT(device->context), DEVICE_KEY, NULL);
    G_UNLOCK(devices);
    if (last)
        free_device((Device *) device);
}
