/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes the objects for a plan's storages. The ring has the exports', and the packer the frame's.
 */
#include "gl/plan/plan.h"

static uintptr_t upload(NnGpu *gpu, const NnShaderStorage *layout, GBytes *bytes, GError **error)
{
    const NnGlDevice *device = (NnGlDevice *) gpu;
    NnGlStorage storage = {.layout = *layout};
    if (nn_gl_storage_create(device, &storage, error)) {
        nn_gl_storage_write(device, &storage, 0, g_bytes_get_data(bytes, NULL),
                            g_bytes_get_size(bytes));
        /* Another context may use it as soon as it is shared. */
        device->gl.Finish();
        if (nn_gl_check(device, "uploading weights", error))
            return storage.name;
    }
    nn_gl_storage_delete(device, &storage);
    return 0;
}

static bool share_constants(NnGlPlan *plan, NnGlStorage *storage, GError **error)
{
    const NnGlKind kind = storage->layout.is_buffer ? NN_GL_BUFFER : NN_GL_TEXTURE;
    storage->shared = nn_gpu_share_constants(&plan->device->gpu, plan->shaders, &storage->layout,
                                             kind, upload, error);
    storage->name = storage->shared ? storage->shared->name : 0;
    return storage->shared;
}

static bool allocate(NnGlPlan *plan, NnGlStorage *storage, GError **error)
{
    const NnShaderStorage *layout = &storage->layout;
    switch (layout->role) {
    case NN_SHADER_TENSORS:
    case NN_SHADER_DRAWN:
        return nn_gl_storage_create(plan->device, storage, error);
    case NN_SHADER_CONSTANTS:
        return share_constants(plan, storage, error);
    case NN_SHADER_PICTURE:
        storage->name = nn_gl_texture_new(plan->device, layout->format, layout->width,
                                          (int) (layout->texels / layout->width));
        return nn_gl_check(plan->device, "allocating memory", error);
    default:
        return true;
    }
}

bool nn_gl_allocate(NnGlPlan *plan, GError **error)
{
    bool ok = true;
    for (guint i = 0; ok && i < plan->shaders->storages->len; i++)
        ok = allocate(plan, &plan->storages[i], error);
    return ok;
}

void nn_gl_deallocate(NnGlPlan *plan)
{
    for (guint i = 0; i < plan->shaders->storages->len; i++) {
        NnGlStorage *storage = &plan->storages[i];
        if (storage->shared)
            nn_gpu_shared_release(&plan->device->gpu, &storage->shared);
        else if (storage->layout.role != NN_SHADER_EXPORTS &&
                 storage->layout.role != NN_SHADER_FRAME)
            nn_gl_storage_delete(plan->device, storage);
    }
}
