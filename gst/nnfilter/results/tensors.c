/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensors.h"

#include "gst/nn/private.h"

#define SAME_TYPE(name) G_STATIC_ASSERT((int) GST_NN_TENSOR_TYPE_##name == (int) NN_##name)
SAME_TYPE(FLOAT32);
SAME_TYPE(FLOAT16);
SAME_TYPE(FLOAT64);
SAME_TYPE(INT8);
SAME_TYPE(UINT8);
SAME_TYPE(INT16);
SAME_TYPE(UINT16);
SAME_TYPE(INT32);
SAME_TYPE(UINT32);
SAME_TYPE(INT64);
SAME_TYPE(UINT64);
SAME_TYPE(BOOL);

static gconstpointer fetch(gpointer source, GError **error)
{
    NnTensor *tensor = source;
    return nn_tensor_wait(tensor, error) ? tensor->data : NULL;
}

GstNnTensor *nn_tensor_to_public(NnTensor *tensor, const char *name)
{
    return gst_nn_tensor_new_deferred(name, (GstNnTensorType) tensor->type, tensor->shape.dims,
                                      tensor->shape.rank, fetch, nn_tensor_ref(tensor),
                                      (GDestroyNotify) nn_tensor_unref);
}

NnTensor *nn_tensor_from_public(GstNnTensor *tensor, GError **error)
{
    NnTensor *own = _gst_nn_tensor_source(tensor, fetch);
    if (own)
        return nn_tensor_ref(own);

    guint rank;
    const gint64 *dims = gst_nn_tensor_get_dims(tensor, &rank);
    if (rank > NN_MAX_RANK) {
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT, "tensor '%s' has rank %u; the limit is %d",
                    gst_nn_tensor_get_name(tensor), rank, NN_MAX_RANK);
        return NULL;
    }
    NnShape shape = {.rank = (int) rank};
    for (guint i = 0; i < rank; i++)
        shape.dims[i] = dims[i];

    g_autoptr(GBytes) bytes = gst_nn_tensor_get_bytes(tensor, error);
    if (!bytes)
        return NULL;
    return nn_tensor_new_from_bytes((NnType) gst_nn_tensor_get_element_type(tensor), &shape, bytes,
                                    error);
}
