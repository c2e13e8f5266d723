/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/testing.h"
#include "gl/gl.h"
#include "gl/plan/plan.h"

static void refuses(NnBackend *backend, const NnGraph *graph, const char **reasons)
{
    nn_shader_refuses(graph, reasons);
}

static void stage(NnBackend *backend, NnFrame *frame)
{
    const NnGlBackend *self = (NnGlBackend *) backend;
    /* The GPU copies from buffer to buffer, and plans keep a frame where they keep weights. */
    if (self->caps.persistent_maps && self->caps.buffer_weights)
        nn_gl_staging_fill(self->staging, frame);
}

static void unstage(NnBackend *backend, NnFrame *frame)
{
    nn_gl_staging_return(((NnGlBackend *) backend)->staging, g_steal_pointer(&frame->staged));
}

static void clear(void *data)
{
    NnGlBackend *self = data;
    nn_gl_staging_free(self->staging);
    gst_object_unref(self->loader);
    nn_gl_device_unref(self->device);
}

NnBackend *nn_gl_backend_new(GstGLContext *context, GstGLContext *loader, GError **error)
{
    static const NnBackendFuncs funcs = {.compile = nn_gl_compile,
                                         .refuses = refuses,
                                         .stage = stage,
                                         .unstage = unstage,
                                         .clear = clear};
    NnGlDevice *device = nn_gl_device_get(context, error);
    if (!device)
        return NULL;
    if (nn_shader_has_only_halves(&device->caps))
        g_message("this GPU stores only float16: results lose precision, and values over 65504 "
                  "overflow; the CPU back end has neither fault");
    NnGlBackend *self = g_atomic_rc_box_new0(NnGlBackend);
    *self = (NnGlBackend){
        .backend = {&funcs, "gl", device->renderer, .reads_textures = true,
                    .batch_flops = 1e6 * device->caps.batch_mflops, .driver = device->driver},
        .staging = nn_gl_staging_new(device),
        .device = device,
        .loader = gst_object_ref(loader ? loader : context),
        .caps = device->caps,
    };
    return &self->backend;
}

bool nn_gl_backend_is_software(const NnBackend *backend)
{
    return ((const NnGlBackend *) backend)->caps.software;
}

NnShaderCaps *nn_gl_backend_caps(NnBackend *backend)
{
    return &((NnGlBackend *) backend)->caps;
}

void nn_gl_backend_force_tiling(NnBackend *backend, int n)
{
    ((NnGlBackend *) backend)->forced_tiling = n;
}
