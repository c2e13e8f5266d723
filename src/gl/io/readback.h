/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outputs travel through a small ring of buffers, each with a fence. The ring bounds the work that
 * is queued on the GPU: before a buffer is used again its fence has passed, and what someone still
 * holds of it has moved to system memory. */
#pragma once

#include "engine/tensor.h"
#include "gl/device/device.h"

typedef struct NnGlRing NnGlRing;

/* What one submission wrote. The ring keeps it alive until its next use or its end. */
typedef struct NnGlBatch NnGlBatch;

NnGlRing *nn_gl_ring_new(NnGlDevice *device, bool persistent_maps);

/* On any thread; these may wait for the GPU. They free the next buffer, or all. */
void nn_gl_ring_make_room(NnGlRing *ring);
void nn_gl_ring_drain(NnGlRing *ring);

/* On the GL thread. Opening gives a buffer for shaders to write, or 0; closing sets its fence. */
bool nn_gl_ring_reserve(NnGlRing *ring, size_t size, GError **error);
GLuint nn_gl_ring_open(NnGlRing *ring, size_t size, GError **error);
NnGlBatch *nn_gl_ring_close(NnGlRing *ring);
void nn_gl_ring_free(NnGlRing *ring); /* once drained */

bool nn_gl_batch_wait(NnGlBatch *batch, GError **error);

/* Waits, and gives a tensor of a 32-bit type over the buffer itself, valid until its next use. */
NnTensor *nn_gl_batch_lend(NnGlBatch *batch, size_t offset, NnType type, const NnShape *shape,
                           GError **error);

/* A pending tensor, read from 32-bit words at `offset`. */
NnTensor *nn_gl_batch_tensor(NnGlBatch *batch, size_t offset, NnType type, const NnShape *shape,
                             GError **error);
