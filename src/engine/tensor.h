/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A dense, row-major array in host memory. Reference counted; never written once it is shared. */
#pragma once

#include "engine/error.h"
#include "engine/gate.h"
#include "engine/shape.h"
#include "engine/type.h"

typedef struct NnTensor {
    NnType type;
    NnShape shape;
    size_t size; /* in bytes */
    void *data;  /* of a plan's output, only after nn_tensor_wait() */
    /* If set, there is no data, but a 2D RGBA16F texture with a channel a lane. It is the plan's,
     * and valid on the GL thread until the next run. */
    unsigned texture;
} NnTensor;

/* The bytes that such a tensor takes, if the shape is valid and within the limits. */
bool nn_tensor_measure(NnType type, const NnShape *shape, size_t *size, GError **error);

/* Filled with zeros. */
NnTensor *nn_tensor_new(NnType type, const NnShape *shape, GError **error);

/* Shares `bytes`, or copies them if they are misaligned. Their size must fit the shape. */
NnTensor *nn_tensor_new_from_bytes(NnType type, const NnShape *shape, GBytes *bytes,
                                   GError **error);

/* The same data under a shape with as many elements. */
NnTensor *nn_tensor_reshape(NnTensor *tensor, const NnShape *shape);

/* Part number `index` of a tensor that is cut into parts of this shape. It keeps no other part
 * alive, and is pending if the whole is. */
NnTensor *nn_tensor_part(NnTensor *tensor, const NnShape *shape, int64_t index, GError **error);

/* A converted copy, or a new reference if the type is already right. */
NnTensor *nn_tensor_convert(NnTensor *tensor, NnType type, GError **error);

typedef struct NnPendingFuncs {
    /* Any number of threads may be in this at once, with no lock held. */
    bool (*wait)(void *source, GError **error);
    /* Called once, after a wait. It fills `tensor->data`, and never blocks on another thread. */
    bool (*fetch)(NnTensor *tensor, void *source, GError **error);
    GDestroyNotify release;
    /* A new source for `count` elements from `first` on, of one that was not fetched. */
    void *(*part)(void *source, int64_t first, int64_t count);

    /* Both or neither, for a gated output. The first waits, as `wait` does, unless it gives NULL;
     * the second hears of each reader of the whole, even once that is fetched. */
    const NnExcerpt *(*skim)(void *source, const NnGate *gate);
    void (*want)(void *source);
} NnPendingFuncs;

/* A tensor whose data is still on a device. It takes `source`. The shape must have been
 * measured, as those of a graph are. */
NnTensor *nn_tensor_new_pending(NnType type, const NnShape *shape, const NnPendingFuncs *funcs,
                                void *source);

NnTensor *nn_tensor_new_texture(NnType type, const NnShape *shape, unsigned texture,
                                GError **error);

/* Blocks until `data` is valid. Thread-safe, and free after the first time. */
bool nn_tensor_wait(NnTensor *tensor, GError **error);

/* The same for a reader who needs only the rows that pass `gate`, or with NULL, whatever the run
 * has handed over. It gets an excerpt that lives as long as the tensor, or else NULL, and `data`.
 */
bool nn_tensor_skim(NnTensor *tensor, const NnGate *gate, const NnExcerpt **excerpt,
                    GError **error);

NnTensor *nn_tensor_ref(NnTensor *tensor);
void nn_tensor_unref(NnTensor *tensor); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnTensor, nn_tensor_unref)

/* Drops each tensor of an array and leaves NULLs. */
void nn_tensors_clear(NnTensor **tensors, int count);

/* The same type, shape and bits. */
bool nn_tensor_equal(const NnTensor *a, const NnTensor *b);

static inline int64_t nn_tensor_count(const NnTensor *tensor)
{
    return nn_shape_count(&tensor->shape);
}

static inline double nn_tensor_real(const NnTensor *tensor, int64_t index)
{
    return nn_load_real(tensor->type, tensor->data, index);
}

static inline int64_t nn_tensor_integer(const NnTensor *tensor, int64_t index)
{
    return nn_load_integer(tensor->type, tensor->data, index);
}
