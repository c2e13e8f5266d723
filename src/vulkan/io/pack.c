/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/io/pack.h"

#include <string.h>

#include "gpu/io/staging.h"

typedef struct Variant {
    NnGpuVariant base;
    NnShaderDispatch **shader; /* the base's, where a longer array does not move it */
    NnVkDispatches built;
} Variant;

struct NnVkPacker {
    NnVkDevice *device;
    NnGpuRange *ranges;
    GArray *variants;
    NnGpuBuffer bytes;
    const NnFrame *ready; /* is at the start of those, unless it is NULL */
    NnShaderPackBlock block;
};

NnVkPacker *nn_vk_packer_new(NnVkDevice *device, NnGpuRange *ranges)
{
    NnVkPacker *packer = g_new0(NnVkPacker, 1);
    packer->device = device;
    packer->ranges = ranges;
    packer->variants = g_array_new(false, false, sizeof(Variant));
    return packer;
}

static void clear_variant(NnVkDevice *device, Variant *variant)
{
    nn_vk_dispatches_clear(device, &variant->built);
    nn_shader_dispatch_free(variant->base.shader);
    g_free(variant->shader);
}

void nn_vk_packer_free(NnVkPacker *packer)
{
    for (guint i = 0; i < packer->variants->len; i++)
        clear_variant(packer->device, &g_array_index(packer->variants, Variant, i));
    g_array_unref(packer->variants);
    nn_vk_buffer_free(nn_vk_object(packer->bytes.name));
    g_free(packer);
}

bool nn_vk_packer_prepare(NnVkPacker *packer, const NnGpuLaunch *launch, GError **error)
{
    if (nn_gpu_variant_find(packer->variants, launch))
        return true;
    Variant variant = {nn_gpu_variant_write(launch, error)};
    if (!variant.base.shader)
        return false;
    variant.shader = g_new(NnShaderDispatch *, 1);
    *variant.shader = variant.base.shader;
    const bool ok = nn_vk_dispatches_build(packer->device, &variant.built, variant.shader, 1, true,
                                           NULL, error);
    if (ok)
        g_array_append_val(packer->variants, variant);
    else
        clear_variant(packer->device, &variant);
    return ok;
}

static void copy_frame(const NnVkPacker *packer, const NnFrame *frame,
                       const NnShaderFrameLayout *layout)
{
    const size_t start = layout->starts[0];
    if (frame->staged) {
        nn_gpu_staged_copy(frame->staged, packer->bytes.name, start);
        return;
    }
    NnGpuRange range;
    char *map = nn_vk_scratch(packer->device, layout->end * NN_SHADER_TEXEL_BYTES - start, &range);
    if (!map)
        return;
    for (int p = 0; p < NN_MAX_PLANES; p++) {
        if (nn_frame_plane_size(frame, p))
            memcpy(map + layout->starts[p] - start, frame->planes[p].data,
                   nn_frame_plane_size(frame, p));
    }
    nn_vk_copy(&packer->device->gpu, range, packer->bytes.name, start);
}

static bool take_frames(NnVkPacker *packer, const NnGpuLaunch *launch, GError **error)
{
    NnGpu *gpu = &packer->device->gpu;
    if (nn_gpu_launch_has_only(launch, packer->ready))
        return true;
    if (packer->ready)
        nn_vk_barrier(gpu);
    const size_t size = launch->layouts[launch->count - 1].end * NN_SHADER_TEXEL_BYTES;
    if (!nn_gpu_buffer_grow(gpu, &packer->bytes, size, NN_GPU_RESIDENT, error))
        return false;
    packer->ranges[launch->shaders->frame_bytes->id] =
        (NnGpuRange){packer->bytes.name, 0, packer->bytes.size};
    for (int m = 0; m < launch->count; m++) {
        if (nn_gpu_launch_has_new_frame(launch, m))
            copy_frame(packer, launch->members[m].frame, &launch->layouts[m]);
    }
    packer->ready = launch->members->frame;
    nn_vk_barrier(gpu);
    return true;
}

typedef struct Recording {
    NnVkRecorder recorder;
    const NnShaderPackBlock *block;
    size_t size;
} Recording;

/* The shader declares as many members as the input has. */
static void begin_part(Recording *r)
{
    char *map = nn_vk_scratch(r->recorder.device, sizeof *r->block, &r->recorder.params);
    r->recorder.commands = map ? nn_vk_commands(r->recorder.device) : NULL;
    if (map)
        memcpy(map, r->block, r->size);
}

/* Scratch memory lasts for one submission. */
static void next_part(NnVkRecorder *recorder)
{
    nn_vk_flush(recorder->device);
    begin_part((Recording *) recorder);
}

bool nn_vk_pack(NnVkPacker *packer, const NnGpuLaunch *launch, GError **error)
{
    const size_t size = nn_gpu_launch_fill_block(launch, &packer->block, error);
    if (!size || !take_frames(packer, launch, error))
        return false;

    const Variant *variant = nn_gpu_variant_find(packer->variants, launch);
    Recording r = {
        {packer->device, NULL, packer->ranges, .turn_over = next_part}, &packer->block, size};
    begin_part(&r);
    nn_vk_record_groups(&r.recorder, &variant->built, 0,
                        nn_shader_pack_range(launch->shaders, launch->input, &packer->block).end);
    return true;
}

void nn_vk_packer_end_run(NnVkPacker *packer)
{
    packer->ready = NULL;
}
