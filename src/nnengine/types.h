/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define NNE_API __attribute__((visibility("default")))

/**
 * NNE_ERROR:
 *
 * The domain of #NneError. Files and downloads may also fail in GLib's and GStreamer's domains.
 */
#define NNE_ERROR (nne_error_quark())
NNE_API GQuark nne_error_quark(void);

/**
 * NneError:
 * @NNE_ERROR_INVALID: a damaged file, or a graph that makes no sense
 * @NNE_ERROR_UNSUPPORTED: valid, but beyond this engine or this device
 * @NNE_ERROR_LIMIT: beyond a limit that can be raised, or out of memory
 * @NNE_ERROR_INPUT: the caller's names, counts, types or shapes do not fit
 * @NNE_ERROR_DEVICE: the driver failed
 * @NNE_ERROR_CANCELLED: the work was cancelled
 */
typedef enum {
    NNE_ERROR_INVALID,
    NNE_ERROR_UNSUPPORTED,
    NNE_ERROR_LIMIT,
    NNE_ERROR_INPUT,
    NNE_ERROR_DEVICE,
    NNE_ERROR_CANCELLED,
} NneError;

/**
 * NneType:
 *
 * The type of a tensor's elements, which are in the host's byte order. A boolean is a byte.
 */
typedef enum {
    NNE_FLOAT32,
    NNE_FLOAT16,
    NNE_FLOAT64,
    NNE_INT8,
    NNE_UINT8,
    NNE_INT16,
    NNE_UINT16,
    NNE_INT32,
    NNE_UINT32,
    NNE_INT64,
    NNE_UINT64,
    NNE_BOOL,
} NneType;

/* "float32" and so on, or NULL for what is no type. */
NNE_API const char *nne_type_get_name(NneType type);

/**
 * NneList:
 * @length: how many numbers there are
 * @values: the numbers; may be %NULL if there are none
 *
 * A shape, or a list of axes or sizes. Functions copy what they keep of it.
 */
typedef struct {
    int length;
    const gint64 *values;
} NneList;

/* NNE_LIST(1, 3, 224, 224) lasts to the end of the block. NNE_EMPTY is a scalar's shape. C only. */
#define NNE_LIST(...) \
    ((NneList){sizeof((gint64[]){__VA_ARGS__}) / sizeof(gint64), (const gint64[]){__VA_ARGS__}})
#define NNE_EMPTY ((NneList){0, NULL})

/**
 * NneTensor:
 *
 * A dense, row-major array in host memory. It is immutable and reference counted, any thread may
 * read it, and it outlives the session that gave it.
 */
typedef struct NneTensor NneTensor;

/* Copies `data`, whose `size` in bytes must fit the type and the shape. */
NNE_API NneTensor *nne_tensor_new(NneType type, NneList shape, gconstpointer data, gsize size,
                                  GError **error);
/* Keeps a reference to `bytes` instead. */
NNE_API NneTensor *nne_tensor_new_from_bytes(NneType type, NneList shape, GBytes *bytes,
                                             GError **error);
NNE_API NneTensor *nne_tensor_ref(NneTensor *tensor);
NNE_API void nne_tensor_unref(NneTensor *tensor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NneTensor, nne_tensor_unref)

/* What these give belongs to the tensor. `size`, in bytes, may be NULL. */
NNE_API NneType nne_tensor_get_element_type(const NneTensor *tensor);
NNE_API NneList nne_tensor_get_shape(const NneTensor *tensor);
NNE_API gconstpointer nne_tensor_get_data(const NneTensor *tensor, gsize *size);

G_END_DECLS
