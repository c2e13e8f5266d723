/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Textures between the pipeline's driver and another one on the same device. The guest, Vulkan,
 * exports buffers, its docks. The host, GL, packs its frames into those with the plan's own shader,
 * and makes textures of the pictures that it finds there.
 *
 * Semaphores order the two. Without them, the host's functions return once the GPU is done, and the
 * guest must wait likewise. All of them are for outside the guest's calls. */
#pragma once

#include "shader/shader.h"

#define NN_GPU_UUID_SIZE 16

typedef enum NnGpuSignal {
    NN_GPU_HOST_DONE,
    NN_GPU_GUEST_DONE,
    NN_GPU_SIGNAL_COUNT,
} NnGpuSignal;

/* One for each run that the ring lets be queued, and then the pictures'. */
#define NN_GPU_PICTURE_DOCK 3
#define NN_GPU_DOCKS 4

/* Opaque descriptors, or -1. The memory is a dedicated allocation. */
typedef struct NnGpuExport {
    size_t size, allocation;
    int memory, semaphores[NN_GPU_SIGNAL_COUNT];
} NnGpuExport;

typedef struct NnGpuBridge NnGpuBridge;

/* The host's side of one plan. */
typedef struct NnGpuQuay NnGpuQuay;

typedef struct NnGpuBridgeFuncs {
    void (*free)(NnGpuBridge *bridge);

    /* A quay needs its shaders to the end, but not its bridge. */
    NnGpuQuay *(*open)(NnGpuBridge *bridge, const NnShaderPlan *shaders);
    void (*close)(NnGpuQuay *quay);

    /* In place of what the dock had. Sets the descriptors that it took to -1. */
    bool (*import)(NnGpuQuay *quay, int dock, NnGpuExport *exported, GError **error);

    /* Packs the members that are textures. Each feed of frames has the next nn_gpu_input_room().
     * After a failure, the dock is of no use. */
    bool (*pack)(NnGpuQuay *quay, int dock, const NnRun *run, GError **error);

    /* Each picture has the next nn_gpu_picture_room(). */
    bool (*show)(NnGpuQuay *quay, GError **error);
    unsigned (*texture_of)(void *quay, int storage);
} NnGpuBridgeFuncs;

struct NnGpuBridge {
    const NnGpuBridgeFuncs *funcs;
    uint8_t device_uuid[NN_GPU_UUID_SIZE], driver_uuid[NN_GPU_UUID_SIZE];
    bool has_semaphores;
    int max_texture_size;
};

/* No device asks for more than this between two ranges of a buffer. */
#define NN_GPU_DOCK_ALIGNMENT 256

static inline size_t nn_gpu_input_bytes(const NnShaderPlan *shaders, int input)
{
    const NnValue value = shaders->graph->inputs[input].value;
    const NnShaderPlace *place = &shaders->places[value];
    return nn_shader_texel_count(&shaders->graph->nodes[value]->shape, place->lanes) *
           nn_shader_texel_bytes(place->format);
}

static inline size_t nn_gpu_input_room(const NnShaderPlan *shaders, int input, const NnFeed *feed)
{
    return nn_feed_count_frames(feed)
               ? nn_round_up((int64_t) nn_gpu_input_bytes(shaders, input), NN_GPU_DOCK_ALIGNMENT)
               : 0;
}

static inline size_t nn_gpu_picture_room(const NnShaderStorage *storage)
{
    return storage->role == NN_SHADER_PICTURE
               ? nn_round_up((int64_t) nn_shader_storage_bytes(storage), NN_GPU_DOCK_ALIGNMENT)
               : 0;
}
