/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "nnengine/private.h"

G_STATIC_ASSERT((int) NNE_BOOL == NN_BOOL && NN_BOOL + 1 == NN_TYPE_COUNT);
G_STATIC_ASSERT((int) NNE_ERROR_CANCELLED == NN_ERROR_CANCELLED);

GQuark nne_error_quark(void)
{
    return NN_ERROR;
}

const char *nne_type_get_name(NneType type)
{
    return (unsigned) type < NN_TYPE_COUNT ? nn_types[type].name : NULL;
}

bool nne_check_type(NneType type, GError **error)
{
    return nne_type_get_name(type) ||
           nn_fail(error, NN_ERROR_INVALID, "%d is not an element type", type);
}

bool nne_list_to_shape(NneList list, NnShape *shape, GError **error)
{
    if (list.length < 0 || list.length > NN_MAX_RANK || (list.length && !list.values))
        return nn_fail(error, NN_ERROR_INVALID, "a list must hold from 0 to %d numbers",
                       NN_MAX_RANK);
    *shape = (NnShape){.rank = list.length};
    for (int i = 0; i < list.length; i++)
        shape->dims[i] = list.values[i];
    return true;
}

NneTensor *nne_tensor_new_from_bytes(NneType type, NneList shape, GBytes *bytes, GError **error)
{
    g_return_val_if_fail(bytes, NULL);
    NnShape dims;
    if (!nne_check_type(type, error) || !nne_list_to_shape(shape, &dims, error))
        return NULL;

    g_autoptr(NnTensor) tensor = nn_tensor_new_from_bytes((NnType) type, &dims, bytes, error);
    for (size_t i = 0; tensor && type == NNE_BOOL && i < tensor->size; i++) {
        if (((const uint8_t *) tensor->data)[i] > 1) {
            g_set_error(error, NN_ERROR, NN_ERROR_INVALID, "a boolean must be 0 or 1");
            return NULL;
        }
    }
    return (NneTensor *) g_steal_pointer(&tensor);
}

NneTensor *nne_tensor_new(NneType type, NneList shape, gconstpointer data, gsize size,
                          GError **error)
{
    g_return_val_if_fail(data || size == 0, NULL);
    g_autoptr(GBytes) borrowed = g_bytes_new_static(data, size);
    g_autoptr(NneTensor) view = nne_tensor_new_from_bytes(type, shape, borrowed, error);
    NnTensor *copy = view ? nn_tensor_new((NnType) type, &((NnTensor *) view)->shape, error) : NULL;
    if (copy && size)
        memcpy(copy->data, data, size);
    return (NneTensor *) copy;
}

NneTensor *nne_tensor_ref(NneTensor *tensor)
{
    return (NneTensor *) nn_tensor_ref((NnTensor *) tensor);
}

void nne_tensor_unref(NneTensor *tensor)
{
    nn_tensor_unref((NnTensor *) tensor);
}

NneType nne_tensor_get_element_type(const NneTensor *tensor)
{
    g_return_val_if_fail(tensor, NNE_FLOAT32);
    return (NneType) ((const NnTensor *) tensor)->type;
}

NneList nne_tensor_get_shape(const NneTensor *tensor)
{
    g_return_val_if_fail(tensor, NNE_EMPTY);
    return nne_list_of(&((const NnTensor *) tensor)->shape);
}

gconstpointer nne_tensor_get_data(const NneTensor *tensor, gsize *size)
{
    g_return_val_if_fail(tensor, NULL);
    if (size)
        *size = ((const NnTensor *) tensor)->size;
    return ((const NnTensor *) tensor)->data;
}
