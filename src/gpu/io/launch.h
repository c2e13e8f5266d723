/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in: cuts a feed into launches of the shader that packs it.
 *
 *     for (NnGpuLaunch launch = {shaders, input, feed}; nn_gpu_next_launch(&launch);) ...
 */
#pragma once

#include "shader/shader.h"

typedef struct NnGpuLaunch {
    const NnShaderPlan *shaders;
    int input;
    const NnFeed *feed;

    /* Members that follow each other, whose frames are the same textures or all in memory. */
    const NnFeed *members;
    int first, count;
    bool is_last;
    bool is_too_large; /* its block then cannot be filled */
    int64_t taps;
    NnShaderFrameLayout layouts[NN_MAX_MEMBERS]; /* of frames in memory */
} NnGpuLaunch;

bool nn_gpu_next_launch(NnGpuLaunch *launch);

static inline bool nn_gpu_launch_is_in_memory(const NnGpuLaunch *launch)
{
    return launch->members->frame->format.memory == NN_FRAME_HOST;
}

/* Whether a member's frame differs from that of the one before. */
static inline bool nn_gpu_launch_has_new_frame(const NnGpuLaunch *launch, int member)
{
    return member == 0 || launch->members[member].frame != launch->members[member - 1].frame;
}

bool nn_gpu_launch_has_only(const NnGpuLaunch *launch, const NnFrame *frame);

/* Gives the bytes of the block that count, or 0. */
size_t nn_gpu_launch_fill_block(const NnGpuLaunch *launch, NnShaderPackBlock *block,
                                GError **error);

/* A packing shader, with the launches that it serves. It heads the driver's own struct. */
typedef struct NnGpuVariant {
    int input;
    NnFrameFormat format;
    int64_t taps;
    NnShaderDispatch *shader; /* NULL after a failure; the caller frees it */
} NnGpuVariant;

NnGpuVariant nn_gpu_variant_write(const NnGpuLaunch *launch, GError **error);

/* Among an array of the driver's structs; or NULL. */
void *nn_gpu_variant_find(GArray *variants, const NnGpuLaunch *launch);
