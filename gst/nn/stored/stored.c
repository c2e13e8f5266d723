/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stored.h"

#include <gst/nn/nn.h>

#define STORED_VERSION 2
#define FURTHEST_STRETCH 1e6

/* Converts between the host's byte order and the stored one. */
static GVariant *little_endian(GVariant *variant)
{
    return G_BYTE_ORDER == G_LITTLE_ENDIAN ? g_variant_ref(variant) : g_variant_byteswap(variant);
}

GBytes *gst_nn_store(GVariant *core, GVariant *extras)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(g_variant_new("(**)", core, extras));
    g_autoptr(GVariant) stored = little_endian(owned);
    const gsize size = g_variant_get_size(stored);
    guint8 *data = g_malloc(size + 1);
    data[0] = STORED_VERSION;
    memcpy(data + 1, g_variant_get_data(stored), size);
    return g_bytes_new_take(data, size + 1);
}

GVariant *gst_nn_restore(GBytes *bytes, const gchar *core_type, const gchar *extras_type,
                         GVariant **extras)
{
    gsize size;
    const guint8 *data = g_bytes_get_data(bytes, &size);
    if (size < 2 || data[0] < 1 || data[0] > STORED_VERSION)
        return NULL;

    g_autofree gchar *pair_type = g_strconcat("(", core_type, extras_type, ")", NULL);
    const gchar *type = data[0] == 1 ? core_type : pair_type;
    g_autoptr(GBytes) aligned = g_bytes_new(data + 1, size - 1);
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), aligned, FALSE));
    g_autoptr(GVariant) variant = g_variant_is_normal_form(stored) ? little_endian(stored) : NULL;
    if (!variant || data[0] == 1)
        return g_steal_pointer(&variant);
    *extras = g_variant_get_child_value(variant, 1);
    return g_variant_get_child_value(variant, 0);
}

gboolean gst_nn_restore_stretch(GVariant *variant, GstNnStretch *stretch)
{
    gdouble x, y;
    g_variant_get(variant, "(dd)", &x, &y);
    if (!(x >= -1 && x < FURTHEST_STRETCH && y >= -1 && y < FURTHEST_STRETCH))
        return FALSE;
    *stretch = (GstNnStretch){(gfloat) x, (gfloat) y};
    return TRUE;
}

#if GST_CHECK_VERSION(1, 24, 0)

static gboolean serialize(const GstMeta *meta, GstByteArrayInterface *array, guint8 *version)
{
    g_autoptr(GBytes) bytes = meta->info->api == GST_NN_RESULTS_META_API_TYPE
                                  ? gst_nn_results_meta_serialize((const GstNnResultsMeta *) meta)
                                  : gst_nn_tensor_meta_serialize((const GstNnTensorMeta *) meta);
    return bytes && gst_byte_array_interface_append_data(array, g_bytes_get_data(bytes, NULL),
                                                         g_bytes_get_size(bytes));
}

static GstMeta *deserialize(const GstMetaInfo *info, GstBuffer *buffer, const guint8 *data,
                            gsize size, guint8 version)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    return info->api == GST_NN_RESULTS_META_API_TYPE
               ? (GstMeta *) gst_nn_results_meta_deserialize(buffer, bytes)
               : (GstMeta *) gst_nn_tensor_meta_deserialize(buffer, bytes);
}

#endif

const GstMetaInfo *gst_nn_meta_register(GType api, const gchar *name, gsize size,
                                        GstMetaInitFunction init, GstMetaFreeFunction clear,
                                        GstMetaTransformFunction transform)
{
#if GST_CHECK_VERSION(1, 24, 0)
    GstMetaInfo *info = gst_meta_info_new(api, name, size);
    info->init_func = init;
    info->free_func = clear;
    info->transform_func = transform;
    info->serialize_func = serialize;
    info->deserialize_func = deserialize;
    return gst_meta_info_register(info);
#else
    return gst_meta_register(api, name, size, init, clear, transform);
#endif
}
