/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Of a gated output, only the excerpt goes through the ring. The whole stays on the device for as
 * long as its tensor lives: at first on one of a few shelves, which runs use in turn, and then in a
 * locker of its own. It is recalled if someone asks for it, or when the plan ends.
 *
 * A recall is slow. So while wholes are wanted the two change places: runs write the whole to the
 * ring, as they do any output, and nobody reads the excerpt. */
#pragma once

#include "gpu/io/ring.h"
#include "shader/shader.h"

typedef struct NnGpuVault NnGpuVault;

NnGpuVault *nn_gpu_vault_new(NnGpu *gpu, const NnShaderGated *gated);

/* Outside a call; it may wait for the GPU. Tensors outlive the vault. */
void nn_gpu_vault_free(NnGpuVault *vault);

/* Counts a run, and says whether it should hand the whole over. */
bool nn_gpu_vault_wants_whole(NnGpuVault *vault);

/* In a call: clears the next shelf and gives its buffer, or 0 if memory is short. */
uintptr_t nn_gpu_vault_open(NnGpuVault *vault, size_t size);

/* A pending tensor of the latest run. The parcel has its excerpts at `offset` and the open shelf
 * its wholes at `shelved`; or, if that is negative, the parcel has the wholes. */
NnTensor *nn_gpu_vault_tensor(NnGpuVault *vault, NnGpuParcel *parcel, size_t offset,
                              ptrdiff_t shelved, const NnShape *shape);
