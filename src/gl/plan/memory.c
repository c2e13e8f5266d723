/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes the objects for a plan's storages. The ring has the exports', and the packer the frame's.
 */
#include "gl/plan/plan.h"

static bool upload(NnGlDevice *device, NnGlStorage *storage, GBytes *bytes, GError **error)
{
    if (!nn_gl_storage_create(device, storage, error))
        return false;
    nn_gl_storage_write(device, storage, 0, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    /* Another context may use it as soon as it is shared. */
    device->gl.Finish();
    return nn_gl_check(device, "uploading weights", error);
}

static bool share_constants(NnGlPlan *plan, NnGlStorage *storage, GError **error)
{
    const NnShaderStorage *layout = &storage->layout;
    g_autoptr(GBytes) bytes = nn_shader_plan_constants(plan->shaders, layout, error);
    if (!bytes)
        return false;
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes);
    g_autofree char *key =
        g_strdup_printf("%s %d %d", digest, layout->is_buffer, layout->row_shift);
    storage->shared = nn_gl_shared_find(plan->device, key);
    if (!storage->shared) {
        if (!upload(plan->device, storage, bytes, error))
            return false;
        storage->shared = nn_gl_shared_add(
            plan->device, key, layout->is_buffer ? NN_GL_BUFFER : NN_GL_TEXTURE, storage->name);
    }
    storage->name = storage->shared->name;
    return true;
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
            nn_gl_shared_release(plan->device, &storage->shared);
        else if (storage->layout.role != NN_SHADER_EXPORTS &&
                 storage->layout.role != NN_SHADER_FRAME)
            nn_gl_storage_delete(plan->device, storage);
    }
}
