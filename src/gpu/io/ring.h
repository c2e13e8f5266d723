/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outputs travel through a small ring of buffers, each with a fence. The ring bounds the work that
 * is queued on the GPU: before a buffer is used again its fence has passed, and what someone still
 * holds of it has moved to system memory. */
#pragma once

#include "engine/tensor.h"
#include "gpu/gpu.h"

typedef struct NnGpuRing NnGpuRing;

/* What one submission wrote. The ring keeps it alive until its next use or its end. */
typedef struct NnGpuParcel NnGpuParcel;

NnGpuRing *nn_gpu_ring_new(NnGpu *gpu, bool persistent_maps);

/* Outside a call; these may wait for the GPU. */
void nn_gpu_ring_make_room(NnGpuRing *ring);         /* frees the next buffer */
void nn_gpu_ring_await(NnGpuRing *ring, int spared); /* for all parcels but the latest so many */
void nn_gpu_ring_free(NnGpuRing *ring);

/* In a call. Opening gives a buffer for shaders to write, or 0; closing sets its fence. */
bool nn_gpu_ring_reserve(NnGpuRing *ring, size_t size, GError **error);
uintptr_t nn_gpu_ring_open(NnGpuRing *ring, size_t size, GError **error);
NnGpuParcel *nn_gpu_ring_close(NnGpuRing *ring);
bool nn_gpu_ring_is_idle(const NnGpuRing *ring); /* as it was opened, all its work was done */

NnGpuParcel *nn_gpu_parcel_ref(NnGpuParcel *parcel);
void nn_gpu_parcel_unref(NnGpuParcel *parcel);
bool nn_gpu_parcel_wait(NnGpuParcel *parcel, GError **error);

/* Whether someone has seen its fence pass. It asks no driver. */
bool nn_gpu_parcel_has_arrived(NnGpuParcel *parcel);

/* Waits, and gives a tensor of a 32-bit type over the buffer itself, valid until its next use. */
NnTensor *nn_gpu_parcel_lend(NnGpuParcel *parcel, size_t offset, NnType type, const NnShape *shape,
                             GError **error);

/* A pending tensor, read from 32-bit words at `offset`. */
NnTensor *nn_gpu_parcel_tensor(NnGpuParcel *parcel, size_t offset, NnType type,
                               const NnShape *shape);

/* Words of a parcel that can be read once, even after its buffer is used again. Make a claim before
 * the ring's next use. */
typedef struct NnGpuClaim NnGpuClaim;

NnGpuClaim *nn_gpu_claim_new(NnGpuParcel *parcel, size_t offset, size_t size);

/* As in NnPendingFuncs. */
bool nn_gpu_claim_wait(void *claim, GError **error);
bool nn_gpu_claim_fetch(NnTensor *tensor, void *claim, GError **error);
void nn_gpu_claim_free(void *claim);
void *nn_gpu_claim_part(void *claim, int64_t first, int64_t count);

/* What is worth keeping of a claim's words, as one block for g_free(), or NULL. */
typedef void *(*NnGpuSieve)(const void *words, const void *data);

/* A claim that keeps only that much, as do its parts. It is not fetched, but taken after a wait. */
NnGpuClaim *nn_gpu_claim_new_sifted(NnGpuParcel *parcel, size_t offset, size_t size,
                                    NnGpuSieve sieve, const void *data);
void *nn_gpu_claim_take(NnGpuClaim *claim);
