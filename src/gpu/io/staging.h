/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Mapped buffers that streams copy their frames into, each on its own thread. A run's call then
 * only tells the GPU to fetch them, and copies nothing itself. */
#pragma once

#include "engine/frame.h"
#include "gpu/io/ring.h"

typedef struct NnGpuStaging NnGpuStaging;
typedef struct NnGpuStaged NnGpuStaged;

/* On any thread. Only a new buffer takes a call. If none can be had, `staged` stays NULL. */
NnGpuStaging *nn_gpu_staging_new(NnGpu *gpu);
void nn_gpu_staging_free(NnGpuStaging *staging);
void nn_gpu_staging_fill(NnGpuStaging *staging, NnFrame *frame);
void nn_gpu_staging_return(NnGpuStaging *staging, NnGpuStaged *staged);

/* In a call. The planes lie as nn_shader_lay_out_frame() has them. */
void nn_gpu_staged_copy(const NnGpuStaged *staged, uintptr_t buffer, size_t offset);

/* It is not filled again until that parcel has arrived. */
void nn_gpu_staged_reserve(NnGpuStaged *staged, NnGpuParcel *parcel);
