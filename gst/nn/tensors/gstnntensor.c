/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../private.h"

struct GstNnTensor {
    const gchar *name; /* after the dims */
    GstNnTensorType type;
    guint n_dims;
    gsize size;

    GstNnTensorFetchFunc fetch;
    gpointer source;
    GDestroyNotify release;
    gint64 dims[];
};

G_DEFINE_BOXED_TYPE(GstNnTensor, gst_nn_tensor, gst_nn_tensor_ref, gst_nn_tensor_unref)

static gboolean measure(GstNnTensorType type, const gint64 *dims, guint n_dims, gsize *size)
{
    static const guint8 element_sizes[] = {4, 2, 8, 1, 1, 2, 2, 4, 4, 8, 8, 1};
    if ((guint) type >= G_N_ELEMENTS(element_sizes))
        return FALSE;

    *size = element_sizes[type];
    for (guint i = 0; i < n_dims; i++) {
        if (dims[i] < 0 || dims[i] > G_MAXSSIZE || !g_size_checked_mul(size, *size, dims[i]))
            return FALSE;
    }
    return TRUE;
}

/**
 * gst_nn_tensor_new_deferred: (skip)
 * @name: the tensor's name
 * @type: the type of its elements
 * @dims: (array length=n_dims): its shape
 * @n_dims: its rank
 * @fetch: gives the data when someone asks for it
 * @user_data: for @fetch
 * @destroy: (nullable): gets @user_data when the tensor is freed, or if this call fails
 *
 * Makes a tensor whose data need not exist yet.
 *
 * Returns: (transfer full) (nullable): the tensor, or %NULL if the type or shape is not valid
 */
GstNnTensor *gst_nn_tensor_new_deferred(const gchar *name, GstNnTensorType type, const gint64 *dims,
                                        guint n_dims, GstNnTensorFetchFunc fetch,
                                        gpointer user_data, GDestroyNotify destroy)
{
    g_return_val_if_fail(name && fetch && (dims || !n_dims), NULL);

    const gsize name_size = strlen(name) + 1;
    GstNnTensor *tensor = g_atomic_rc_box_alloc(sizeof *tensor + n_dims * sizeof *dims + name_size);
    *tensor = (GstNnTensor){
        .type = type,
        .n_dims = n_dims,
        .fetch = fetch,
        .source = user_data,
        .release = destroy,
    };
    for (guint i = 0; i < n_dims; i++)
        tensor->dims[i] = dims[i];
    tensor->name = memcpy(&tensor->dims[n_dims], name, name_size);
    if (!measure(type, dims, n_dims, &tensor->size))
        g_clear_pointer(&tensor, gst_nn_tensor_unref);
    return tensor;
}

gpointer _gst_nn_tensor_source(const GstNnTensor *tensor, GstNnTensorFetchFunc fetch)
{
    return tensor->fetch == fetch ? tensor->source : NULL;
}

static gconstpointer fetch_bytes(gpointer bytes, GError **error)
{
    return g_bytes_get_data(bytes, NULL);
}

/**
 * gst_nn_tensor_new:
 * @name: the tensor's name
 * @type: the type of its elements
 * @dims: (array length=n_dims): its shape
 * @n_dims: its rank
 * @data: the elements, aligned for their type; they are shared, not copied
 *
 * Returns: (transfer full) (nullable): the tensor, or %NULL if @data does not fit the shape
 */
GstNnTensor *gst_nn_tensor_new(const gchar *name, GstNnTensorType type, const gint64 *dims,
                               guint n_dims, GBytes *data)
{
    g_return_val_if_fail(data, NULL);

    GstNnTensor *tensor = gst_nn_tensor_new_deferred(
        name, type, dims, n_dims, fetch_bytes, g_bytes_ref(data), (GDestroyNotify) g_bytes_unref);
    if (tensor && tensor->size != g_bytes_get_size(data))
        g_clear_pointer(&tensor, gst_nn_tensor_unref);
    return tensor;
}

/**
 * gst_nn_tensor_ref:
 * @tensor: a tensor
 *
 * Returns: (transfer full): @tensor
 */
GstNnTensor *gst_nn_tensor_ref(GstNnTensor *tensor)
{
    return g_atomic_rc_box_acquire(tensor);
}

static void clear(gpointer data)
{
    GstNnTensor *tensor = data;
    if (tensor->release)
        tensor->release(tensor->source);
}

/**
 * gst_nn_tensor_unref:
 * @tensor: (transfer full): a tensor
 */
void gst_nn_tensor_unref(GstNnTensor *tensor)
{
    g_atomic_rc_box_release_full(tensor, clear);
}

/**
 * gst_nn_tensor_get_name:
 * @tensor: a tensor
 *
 * Returns: its name in the model
 */
const gchar *gst_nn_tensor_get_name(const GstNnTensor *tensor)
{
    return tensor->name;
}

/**
 * gst_nn_tensor_get_element_type:
 * @tensor: a tensor
 *
 * Returns: the type of its elements
 */
GstNnTensorType gst_nn_tensor_get_element_type(const GstNnTensor *tensor)
{
    return tensor->type;
}

/**
 * gst_nn_tensor_get_dims:
 * @tensor: a tensor
 * @n_dims: (out): its rank
 *
 * Returns: (array length=n_dims) (transfer none): its shape, outermost first
 */
const gint64 *gst_nn_tensor_get_dims(const GstNnTensor *tensor, guint *n_dims)
{
    *n_dims = tensor->n_dims;
    return tensor->dims;
}

/**
 * gst_nn_tensor_get_size:
 * @tensor: a tensor
 *
 * Returns: the size of its data, in bytes
 */
gsize gst_nn_tensor_get_size(const GstNnTensor *tensor)
{
    return tensor->size;
}

/**
 * gst_nn_tensor_get_data: (skip)
 * @tensor: a tensor
 * @error: where to say why the device lost the data
 *
 * Waits until the data is in system memory.
 *
 * Returns: (nullable): the data, valid as long as @tensor is; %NULL only on an error
 */
gconstpointer gst_nn_tensor_get_data(GstNnTensor *tensor, GError **error)
{
    return tensor->size ? tensor->fetch(tensor->source, error) : "";
}

/**
 * gst_nn_tensor_get_bytes:
 * @tensor: a tensor
 * @error: where to say why the device lost the data
 *
 * Waits until the data is in system memory, and shares it.
 *
 * Returns: (transfer full): the data, or %NULL on an error
 */
GBytes *gst_nn_tensor_get_bytes(GstNnTensor *tensor, GError **error)
{
    gconstpointer data = gst_nn_tensor_get_data(tensor, error);
    if (!data)
        return NULL;
    return g_bytes_new_with_free_func(data, tensor->size, (GDestroyNotify) gst_nn_tensor_unref,
                                      gst_nn_tensor_ref(tensor));
}
