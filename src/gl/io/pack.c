/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/pack.h"

#include <string.h>

#include "gpu/io/staging.h"

typedef struct Variant {
    NnGpuVariant base;
    NnGlDispatches built;
} Variant;

struct NnGlPacker {
    NnGlDevice *device;
    GArray *variants;
    GLuint block_buffer;
    NnShaderPackBlock block, sent; /* the next launch's, and what that buffer holds */

    /* The storages stand for this frame, unless it is NULL. */
    const NnFrame *ready;
    NnGlStorage *planes[NN_MAX_PLANES];
    NnGlStorage *bytes;
};

NnGlPacker *nn_gl_packer_new(NnGlDevice *device, const NnShaderPlan *shaders, NnGlStorage *storages)
{
    NnGlPacker *packer = g_new0(NnGlPacker, 1);
    packer->device = device;
    packer->variants = g_array_new(false, false, sizeof(Variant));
    for (int p = 0; p < NN_MAX_PLANES; p++)
        packer->planes[p] = &storages[shaders->frame_planes[p]->id];
    packer->bytes = &storages[shaders->frame_bytes->id];
    return packer;
}

static void clear_variant(NnGlDevice *device, Variant *variant)
{
    nn_gl_dispatches_clear(device, &variant->built);
    g_clear_pointer(&variant->base.shader, nn_shader_dispatch_free);
}

void nn_gl_packer_free(NnGlPacker *packer)
{
    for (guint i = 0; i < packer->variants->len; i++)
        clear_variant(packer->device, &g_array_index(packer->variants, Variant, i));
    g_array_unref(packer->variants);
    nn_gl_delete(packer->device, NN_GL_BUFFER, &packer->block_buffer);
    nn_gl_storage_delete(packer->device, packer->bytes);
    g_free(packer);
}

static NnGlDispatch *find_dispatch(NnGlPacker *packer, const NnGpuLaunch *launch, GError **error)
{
    const Variant *known = nn_gpu_variant_find(packer->variants, launch);
    if (known)
        return known->built.items;
    Variant variant = {nn_gpu_variant_write(launch, error)};
    /* Building forgets errors, and those of this run so far must not be lost. */
    if (!variant.base.shader || !nn_gl_check(packer->device, "running the model", error) ||
        !nn_gl_dispatches_build(packer->device, packer->device->context, &variant.built,
                                &variant.base.shader, 1, true, NULL, error)) {
        clear_variant(packer->device, &variant);
        return NULL;
    }
    g_array_append_val(packer->variants, variant);
    return variant.built.items;
}

static void upload_frame(const NnGlPacker *packer, const NnFrame *frame,
                         const NnShaderFrameLayout *layout)
{
    if (frame->staged) {
        nn_gpu_staged_copy(frame->staged, packer->bytes->name, layout->starts[0]);
        return;
    }
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        if (nn_frame_plane_size(frame, p))
            nn_gl_storage_write(packer->device, packer->bytes,
                                layout->starts[p] / NN_SHADER_TEXEL_BYTES, frame->planes[p].data,
                                nn_frame_plane_size(frame, p));
    }
}

static bool upload_frames(NnGlPacker *packer, const NnGpuLaunch *launch, GError **error)
{
    NnGlStorage *bytes = packer->bytes;
    const int64_t end = launch->layouts[launch->count - 1].end;
    if (end > bytes->layout.texels) {
        nn_gl_storage_delete(packer->device, bytes);
        bytes->layout.texels = end;
        if (!nn_gl_storage_create(packer->device, bytes, error)) {
            bytes->layout.texels = 0;
            return false;
        }
    }
    for (int m = 0; m < launch->count; m++) {
        if (nn_gpu_launch_has_new_frame(launch, m))
            upload_frame(packer, launch->members[m].frame, &launch->layouts[m]);
    }
    return true;
}

static bool take_frames(NnGlPacker *packer, NnGlState *state, const NnGpuLaunch *launch,
                        GError **error)
{
    const NnFrame *frame = launch->members->frame;
    if (nn_gpu_launch_has_only(launch, packer->ready))
        return true;
    packer->ready = frame;
    if (frame->format.memory == NN_FRAME_HOST) {
        nn_gl_state_reset(state);
        return upload_frames(packer, launch, error);
    }

    if (frame->acquire) {
        nn_gl_state_reset(state);
        frame->acquire(frame->acquire_data);
    }
    const GLenum target =
        frame->format.memory == NN_FRAME_TEXTURE_RECTANGLE ? GL_TEXTURE_RECTANGLE : 0;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        packer->planes[p]->name = frame->planes[p].texture;
        packer->planes[p]->target = target;
    }
    return true;
}

static void send_block(NnGlPacker *packer, size_t size)
{
    const NnGlFunctions *gl = &packer->device->gl;
    const bool is_new = !packer->block_buffer;
    if (is_new)
        packer->block_buffer = nn_gl_create(packer->device, NN_GL_BUFFER);
    gl->BindBufferBase(GL_UNIFORM_BUFFER, NN_SHADER_PARAMS_BINDING, packer->block_buffer);
    if (is_new)
        gl->BufferData(GL_UNIFORM_BUFFER, sizeof(packer->block), &packer->block, GL_DYNAMIC_DRAW);
    else if (memcmp((const char *) &packer->block, (const char *) &packer->sent, size) != 0)
        gl->BufferSubData(GL_UNIFORM_BUFFER, 0, (GLsizeiptr) size, &packer->block);
    memcpy(&packer->sent, &packer->block, size);
}

bool nn_gl_pack(NnGlPacker *packer, NnGlState *state, const NnGpuLaunch *launch, GError **error)
{
    const size_t size = nn_gpu_launch_fill_block(launch, &packer->block, error);
    NnGlDispatch *dispatch = size && take_frames(packer, state, launch, error)
                                 ? find_dispatch(packer, launch, error)
                                 : NULL;
    if (!dispatch)
        return false;
    send_block(packer, size);
    nn_gl_dispatch_run_range(state, dispatch,
                             nn_shader_pack_range(launch->shaders, launch->input, &packer->block),
                             launch->is_last);
    nn_gl_program_save(packer->device, &dispatch->program);
    return true;
}

void nn_gl_packer_end_run(NnGlPacker *packer)
{
    if (g_steal_pointer(&packer->ready))
        packer->device->gl.BindBufferBase(GL_UNIFORM_BUFFER, NN_SHADER_PARAMS_BINDING, 0);
}
