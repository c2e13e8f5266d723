/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/io/launch.h"

#include <string.h>

/* Frames in memory share a launch while they take no more than this together. */
#define MOST_SHARED_TEXELS ((128 << 20) / NN_SHADER_TEXEL_BYTES)

static bool are_alike(const NnFrameFormat *a, const NnFrameFormat *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* How many of the members can share the first one's launch. It lays their frames out. */
static int count_together(NnGpuLaunch *launch, int most)
{
    const NnFrame *first = launch->members->frame;
    const int64_t capacity = nn_shader_frame_capacity(launch->shaders);
    NnShaderFrameLayout *layouts = launch->layouts;
    const bool in_memory = nn_gpu_launch_is_in_memory(launch);
    launch->is_too_large = in_memory && !nn_shader_lay_out_frame(first, 0, capacity, layouts);
    for (int m = 1; m < most; m++) {
        const NnFrame *frame = launch->members[m].frame;
        layouts[m] = layouts[m - 1];
        if (nn_gpu_launch_has_new_frame(launch, m) &&
            (!in_memory || !are_alike(&frame->format, &first->format) ||
             !nn_shader_lay_out_frame(frame, layouts[m - 1].end, MIN(capacity, MOST_SHARED_TEXELS),
                                      &layouts[m])))
            return m;
    }
    return most;
}

bool nn_gpu_next_launch(NnGpuLaunch *launch)
{
    launch->first += launch->count;
    const int left = nn_feed_count_frames(launch->feed) - launch->first;
    if (!left)
        return false;
    launch->members = nn_feed_member(launch->feed, launch->first);
    launch->count = count_together(launch, left);
    launch->is_last = launch->count == left;
    launch->taps = 0;
    for (int m = 0; m < launch->count; m++) {
        const int64_t taps =
            nn_shader_pack_taps(launch->shaders, launch->input, &launch->members[m]);
        launch->taps = MAX(launch->taps, taps);
    }
    return true;
}

bool nn_gpu_launch_has_only(const NnGpuLaunch *launch, const NnFrame *frame)
{
    bool only = true;
    for (int m = 0; m < launch->count; m++)
        only &= launch->members[m].frame == frame;
    return only;
}

size_t nn_gpu_launch_fill_block(const NnGpuLaunch *launch, NnShaderPackBlock *block, GError **error)
{
    const NnFrame *frame = launch->members->frame;
    if (launch->is_too_large)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "a frame of %dx%d is over this GPU's limit; scale it down first",
                       frame->width, frame->height);
    block->first = launch->first;
    block->count = launch->count;
    for (int m = 0; m < launch->count; m++) {
        if (!nn_shader_pack_params(launch->shaders, &launch->members[m], &launch->layouts[m],
                                   &block->members[m], error))
            return 0;
    }
    return offsetof(NnShaderPackBlock, members) + launch->count * sizeof(NnShaderPackParams);
}

NnGpuVariant nn_gpu_variant_write(const NnGpuLaunch *launch, GError **error)
{
    const NnFrameFormat *format = &launch->members->frame->format;
    return (NnGpuVariant){
        launch->input, *format, launch->taps,
        nn_shader_write_pack(launch->shaders, launch->input, format, launch->taps, error)};
}

void *nn_gpu_variant_find(GArray *variants, const NnGpuLaunch *launch)
{
    for (size_t i = 0; i < variants->len; i++) {
        NnGpuVariant *variant = (void *) &variants->data[i * g_array_get_element_size(variants)];
        if (variant->input == launch->input && variant->taps >= launch->taps &&
            are_alike(&variant->format, &launch->members->frame->format))
            return variant;
    }
    return NULL;
}
