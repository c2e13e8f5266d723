/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/nn-prelude.h>

G_BEGIN_DECLS

/**
 * GstNnTensorType:
 * @GST_NN_TENSOR_TYPE_FLOAT32: IEEE single precision
 * @GST_NN_TENSOR_TYPE_FLOAT16: IEEE half precision
 * @GST_NN_TENSOR_TYPE_FLOAT64: IEEE double precision
 * @GST_NN_TENSOR_TYPE_INT8: signed, 8 bits
 * @GST_NN_TENSOR_TYPE_UINT8: unsigned, 8 bits
 * @GST_NN_TENSOR_TYPE_INT16: signed, 16 bits
 * @GST_NN_TENSOR_TYPE_UINT16: unsigned, 16 bits
 * @GST_NN_TENSOR_TYPE_INT32: signed, 32 bits
 * @GST_NN_TENSOR_TYPE_UINT32: unsigned, 32 bits
 * @GST_NN_TENSOR_TYPE_INT64: signed, 64 bits
 * @GST_NN_TENSOR_TYPE_UINT64: unsigned, 64 bits
 * @GST_NN_TENSOR_TYPE_BOOL: a byte that is 0 or 1
 *
 * The type of a tensor's elements, which are in the host's byte order.
 */
typedef enum {
    GST_NN_TENSOR_TYPE_FLOAT32,
    GST_NN_TENSOR_TYPE_FLOAT16,
    GST_NN_TENSOR_TYPE_FLOAT64,
    GST_NN_TENSOR_TYPE_INT8,
    GST_NN_TENSOR_TYPE_UINT8,
    GST_NN_TENSOR_TYPE_INT16,
    GST_NN_TENSOR_TYPE_UINT16,
    GST_NN_TENSOR_TYPE_INT32,
    GST_NN_TENSOR_TYPE_UINT32,
    GST_NN_TENSOR_TYPE_INT64,
    GST_NN_TENSOR_TYPE_UINT64,
    GST_NN_TENSOR_TYPE_BOOL,
} GstNnTensorType;

/**
 * GstNnTensor:
 *
 * A named, dense, row-major array. It is immutable and reference counted, and any thread may read
 * it, also after the pipeline has stopped. Its data may still be on the GPU: the first call that
 * needs it waits.
 */
typedef struct GstNnTensor GstNnTensor;

#define GST_TYPE_NN_TENSOR (gst_nn_tensor_get_type())
GST_NN_API GType gst_nn_tensor_get_type(void);

/**
 * GstNnTensorFetchFunc:
 * @user_data: what gst_nn_tensor_new_deferred() was given
 * @error: where to say why the data is lost
 *
 * Waits for a tensor's data. It is called at each access, from any thread.
 *
 * Returns: (nullable) (transfer none): the data, valid as long as @user_data is
 */
typedef gconstpointer (*GstNnTensorFetchFunc)(gpointer user_data, GError **error);

GST_NN_API GstNnTensor *gst_nn_tensor_new(const gchar *name, GstNnTensorType type,
                                          const gint64 *dims, guint n_dims, GBytes *data);
GST_NN_API GstNnTensor *gst_nn_tensor_new_deferred(const gchar *name, GstNnTensorType type,
                                                   const gint64 *dims, guint n_dims,
                                                   GstNnTensorFetchFunc fetch, gpointer user_data,
                                                   GDestroyNotify destroy);

GST_NN_API GstNnTensor *gst_nn_tensor_ref(GstNnTensor *tensor);
GST_NN_API void gst_nn_tensor_unref(GstNnTensor *tensor);

GST_NN_API const gchar *gst_nn_tensor_get_name(const GstNnTensor *tensor);
GST_NN_API GstNnTensorType gst_nn_tensor_get_element_type(const GstNnTensor *tensor);
GST_NN_API const gint64 *gst_nn_tensor_get_dims(const GstNnTensor *tensor, guint *n_dims);
GST_NN_API gsize gst_nn_tensor_get_size(const GstNnTensor *tensor);

GST_NN_API gconstpointer gst_nn_tensor_get_data(GstNnTensor *tensor, GError **error);
GST_NN_API GBytes *gst_nn_tensor_get_bytes(GstNnTensor *tensor, GError **error);
GST_NN_API GstMemory *gst_nn_tensor_to_memory(GstNnTensor *tensor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnTensor, gst_nn_tensor_unref)

G_END_DECLS
