/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan's way out: the ring, and the vault if an output is gated. A submission goes through these
 * functions in their order. */
#pragma once

#include "gpu/io/vault.h"

typedef struct NnGpuOutlet {
    const NnShaderPlan *shaders;
    NnGpuRing *ring;
    NnGpuVault *vault;
    size_t size; /* of one run's exports */

    /* Of the latest submission. */
    const NnRun *run;
    bool whole; /* of a gated output goes to the ring, and its excerpt to the shelf */
    uintptr_t exports;
    NnGpuRange shelf;
    NnGpuParcel *parcel;
} NnGpuOutlet;

void nn_gpu_outlet_init(NnGpuOutlet *outlet, NnGpu *gpu, const NnShaderPlan *shaders);

/* Outside a call; it may wait for the GPU. Outputs outlive it. */
void nn_gpu_outlet_clear(NnGpuOutlet *outlet);

/* Outside a call; it may wait for the GPU. */
void nn_gpu_outlet_begin(NnGpuOutlet *outlet, const NnRun *run);

/* In a call. Between opening and closing, each storage of exports has a range for each run. */
bool nn_gpu_outlet_open(NnGpuOutlet *outlet, GError **error);
NnGpuRange nn_gpu_outlet_range(const NnGpuOutlet *outlet, const NnShaderStorage *storage, int run);
void nn_gpu_outlet_close(NnGpuOutlet *outlet);

/* Fills in the run's outputs. `texture_of` gives that of a picture's storage. */
bool nn_gpu_outlet_end(const NnGpuOutlet *outlet, unsigned (*texture_of)(void *data, int storage),
                       void *data, GError **error);
