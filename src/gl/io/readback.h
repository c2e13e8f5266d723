/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outputs travel through a small ring of buffers, each with a fence. The ring bounds the work that
 * is queued on the GPU: before a buffer is used again its fence has passed, and what someone still
 * holds of it has moved to system memory. */
#pragma once

#include "engine/tensor.h"
#include "gl/device/device.h"

typedef struct NnGlRing NnGlRing;

/* What one submission wrote. The ring keeps it alive until its next use or its end. */
typedef struct NnGlParcel NnGlParcel;

NnGlRing *nn_gl_ring_new(NnGlDevice *device, bool persistent_maps);

/* On any thread; these may wait for the GPU. They free the next buffer, or all. */
void nn_gl_ring_make_room(NnGlRing *ring);
void nn_gl_ring_await(NnGlRing *ring, int spared); /* for all parcels but the latest so many */
void nn_gl_ring_drain(NnGlRing *ring);

/* On the GL thread. Opening gives a buffer for shaders to write, or 0; closing sets its fence. */
bool nn_gl_ring_reserve(NnGlRing *ring, size_t size, GError **error);
GLuint nn_gl_ring_open(NnGlRing *ring, size_t size, GError **error);
NnGlParcel *nn_gl_ring_close(NnGlRing *ring);
bool nn_gl_ring_is_idle(const NnGlRing *ring); /* as it was opened, all its work was done */
void nn_gl_ring_free(NnGlRing *ring);          /* once drained */

NnGlParcel *nn_gl_parcel_ref(NnGlParcel *parcel);
void nn_gl_parcel_unref(NnGlParcel *parcel);
bool nn_gl_parcel_wait(NnGlParcel *parcel, GError **error);

/* Whether someone has seen its fence pass. It asks no GL. */
bool nn_gl_parcel_has_arrived(NnGlParcel *parcel);

/* Waits, and gives a tensor of a 32-bit type over the buffer itself, valid until its next use. */
NnTensor *nn_gl_parcel_lend(NnGlParcel *parcel, size_t offset, NnType type, const NnShape *shape,
                            GError **error);

/* A pending tensor, read from 32-bit words at `offset`. */
NnTensor *nn_gl_parcel_tensor(NnGlParcel *parcel, size_t offset, NnType type, const NnShape *shape);

/* Words of a parcel that can be read once, even after its buffer is used again. Make a claim before
 * the ring's next use. */
typedef struct NnGlClaim NnGlClaim;

NnGlClaim *nn_gl_claim_new(NnGlParcel *parcel, size_t offset, size_t size);

/* As in NnPendingFuncs. */
bool nn_gl_claim_wait(void *claim, GError **error);
bool nn_gl_claim_fetch(NnTensor *tensor, void *claim, GError **error);
void nn_gl_claim_free(void *claim);
void *nn_gl_claim_part(void *claim, int64_t first, int64_t count);

/* What is worth keeping of a claim's words, as one block for g_free(), or NULL. */
typedef void *(*NnGlSieve)(const void *words, const void *data);

/* A claim that keeps only that much, as do its parts. It is not fetched, but taken after a wait. */
NnGlClaim *nn_gl_claim_new_sifted(NnGlParcel *parcel, size_t offset, size_t size, NnGlSieve sieve,
                                  const void *data);
void *nn_gl_claim_take(NnGlClaim *claim);
