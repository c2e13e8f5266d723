/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/gl.h"
#include "gl/plan/plan.h"

static void clear(void *data)
{
    NnGlBackend *self = data;
    gst_object_unref(self->loader);
    nn_gpu_backend_clear(&self->base);
}

NnBackend *nn_gl_backend_new(GstGLContext *context, GstGLContext *loader, GError **error)
{
    static const NnBackendFuncs funcs = {.compile = nn_gl_compile,
                                         .refuses = nn_gpu_refuses,
                                         .stage = nn_gpu_stage,
                                         .unstage = nn_gpu_unstage,
                                         .clear = clear};
    NnGlDevice *device = nn_gl_device_get(context, error);
    if (!device)
        return NULL;
    if (nn_shader_has_only_halves(&device->caps))
        g_message("this GPU stores only float16: results lose precision, and values over 65504 "
                  "overflow; the CPU back end has neither fault");
    NnGlBackend *self = g_atomic_rc_box_new0(NnGlBackend);
    nn_gpu_backend_init(&self->base, &device->gpu, &device->caps);
    self->loader = gst_object_ref(loader ? loader : context);
    NnBackend *backend = &self->base.backend;
    backend->funcs = &funcs;
    backend->name = "gl";
    backend->renderer = device->renderer;
    backend->reads_textures = true;
    return backend;
}
