/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/device.h"

#include "gl/device/canvas.h"
#include "gl/device/limits.h"
#include "gl/device/testing.h"

static int objects_alive;
static int checks_until_failure, failure_lasts, failure_happened;

int nn_gl_objects_alive(void)
{
    return g_atomic_int_get(&objects_alive);
}

bool nn_gl_inject_failure(int n, bool for_good)
{
    g_atomic_int_set(&failure_lasts, for_good);
    g_atomic_int_set(&checks_until_failure, n);
    return g_atomic_int_exchange(&failure_happened, false);
}

static bool is_failure_due(void)
{
    if (g_atomic_int_get(&checks_until_failure) <= 0 ||
        !g_atomic_int_dec_and_test(&checks_until_failure))
        return false;
    g_atomic_int_set(&checks_until_failure, g_atomic_int_get(&failure_lasts));
    g_atomic_int_set(&failure_happened, true);
    return true;
}

typedef struct Call {
    NnGlFunc func;
    void *data;
    GError **error;
    bool ok;
} Call;

static void make_call(GstGLContext *context, void *data)
{
    Call *call = data;
    call->ok = call->func(call->data, call->error);
}

bool nn_gl_call(GstGLContext *context, NnGlFunc func, void *data, GError **error)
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
    const GLenum code = is_failure_due() ? GL_OUT_OF_MEMORY : device->gl.GetError();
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
    g_atomic_int_add(&objects_alive, name != 0);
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
    g_atomic_int_add(&objects_alive, -1);
    *name = 0;
}

NnGlShared *nn_gl_shared_find(NnGlDevice *device, const char *key)
{
    g_mutex_lock(&device->lock);
    NnGlShared *shared = g_hash_table_lookup(device->shared, key);
    if (shared)
        shared->users++;
    g_mutex_unlock(&device->lock);
    return shared;
}

NnGlShared *nn_gl_shared_add(NnGlDevice *device, const char *key, NnGlKind kind, GLuint name)
{
    g_mutex_lock(&device->lock);
    NnGlShared *shared = g_hash_table_lookup(device->shared, key);
    if (shared) {
        nn_gl_delete(device, kind, &name);
    } else {
        shared = g_new(NnGlShared, 1);
        *shared = (NnGlShared){kind, name, g_strdup(key), 0};
        g_hash_table_insert(device->shared, shared->key, shared);
    }
    shared->users++;
    g_mutex_unlock(&device->lock);
    return shared;
}

void nn_gl_shared_release(NnGlDevice *device, NnGlShared **pointer)
{
    NnGlShared *shared = g_steal_pointer(pointer);
    g_mutex_lock(&device->lock);
    if (shared && --shared->users == 0) {
        g_hash_table_remove(device->shared, shared->key);
        nn_gl_delete(device, shared->kind, &shared->name);
        g_free(shared->key);
        g_free(shared);
    }
    g_mutex_unlock(&device->lock);
}

char *nn_gl_cache_path(const char *folder, const char *file)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "gst-nnfilter", folder, NULL);
    g_mkdir_with_parents(path, 0700);
    return g_build_filename(path, file, NULL);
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

    device->driver =
        g_strdup_printf("%s, %s", gl->GetString(GL_RENDERER), gl->GetString(GL_VERSION));
    NnShaderCaps *caps = &device->caps;
    if (!nn_gl_query_limits(caps, device->context, gl, error))
        return false;
    caps->float_targets = nn_gl_can_draw_to(device, NN_SHADER_FLOAT);
    caps->half_targets = nn_gl_can_draw_to(device, NN_SHADER_HALF);
    caps->integer_targets = nn_gl_can_draw_to(device, NN_SHADER_BITS);
    const char *changes = g_getenv("GST_NN_GL_CAPS");
    if (!nn_shader_caps_change(caps, changes ? changes : "", error))
        return false;
    if (nn_shader_has_only_halves(caps) && !caps->half_targets)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "%s can draw to no float texture; use the CPU back end", device->driver);
    device->renderer = g_strconcat((const char *) gl->GetString(GL_RENDERER),
                                   caps->compute ? "" : ", fragment shaders",
                                   nn_shader_has_only_halves(caps) ? ", float16 only" : "", NULL);
    return true;
}

static void free_device(Device *device)
{
    g_hash_table_unref(device->public.shared);
    g_mutex_clear(&device->public.lock);
    g_mutex_clear(&device->public.compiling);
    g_mutex_clear(&device->public.waiting);
    g_free(device->public.renderer);
    g_free(device->public.driver);
    gst_object_unref(device->public.context);
    g_free(device);
}

NnGlDevice *nn_gl_device_get(GstGLContext *context, GError **error)
{
    /* Opened before the lookup, so that no lock is held across the hop. */
    Device *fresh = g_new0(Device, 1);
    fresh->public.context = gst_object_ref(context);
    fresh->public.shared = g_hash_table_new(g_str_hash, g_str_equal);
    g_mutex_init(&fresh->public.lock);
    g_mutex_init(&fresh->public.compiling);
    g_mutex_init(&fresh->public.waiting);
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
