/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "upstream.h"

#include <math.h>

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

GQuark gst_nn_upstream_quark(const gchar *label, gint class_id)
{
    if (label)
        return g_quark_from_string(label);
    /* Quarks are never freed, and a broken model may name any class. */
    gchar number[16];
    g_snprintf(number, sizeof number, "%d", class_id <= G_MAXUINT16 ? class_id : -1);
    return g_quark_from_string(number);
}

guint gst_nn_upstream_rank(const gchar *id, const gint64 *dims, guint rank)
{
    while (g_str_has_prefix(id, "classification-") && rank > 2 && dims[rank - 1] == 1)
        rank--;
    return rank;
}

GstVideoRectangle gst_nn_upstream_pixels(const GstNnBox *box)
{
    const gint right = MAX((gint) lrintf(box->x + box->width), 1);
    const gint bottom = MAX((gint) lrintf(box->y + box->height), 1);
    const gint x = MIN((gint) lrintf(box->x), right - 1),
               y = MIN((gint) lrintf(box->y), bottom - 1);
    return (GstVideoRectangle){x, y, right - x, bottom - y};
}

/* With the library, these two are in analytics.c. */
#ifndef HAVE_ANALYTICS

gboolean gst_nn_upstream_is_ours(GstBuffer *buffer)
{
    return TRUE;
}

void gst_nn_upstream_add_results(GstBuffer *buffer, gboolean ours, guint first_new)
{
}

#endif

#if defined(HAVE_ANALYTICS) && GST_CHECK_VERSION(1, 26, 0)

static GstTensor *share_tensor(GstNnTensor *tensor, const gchar *id)
{
    static const GstTensorDataType types[] = {
        GST_TENSOR_DATA_TYPE_FLOAT32, GST_TENSOR_DATA_TYPE_FLOAT16, GST_TENSOR_DATA_TYPE_FLOAT64,
        GST_TENSOR_DATA_TYPE_INT8,    GST_TENSOR_DATA_TYPE_UINT8,   GST_TENSOR_DATA_TYPE_INT16,
        GST_TENSOR_DATA_TYPE_UINT16,  GST_TENSOR_DATA_TYPE_INT32,   GST_TENSOR_DATA_TYPE_UINT32,
        GST_TENSOR_DATA_TYPE_INT64,   GST_TENSOR_DATA_TYPE_UINT64,  GST_TENSOR_DATA_TYPE_UINT8,
    };
    guint rank;
    const gint64 *dims = gst_nn_tensor_get_dims(tensor, &rank);
    GstTensor *shared = gst_tensor_alloc(gst_nn_upstream_rank(id, dims, rank));
    for (gsize i = 0; i < shared->num_dims; i++)
        shared->dims[i] = dims[i];

    shared->id = g_quark_from_string(id);
    shared->layout = GST_TENSOR_LAYOUT_CONTIGUOUS;
    shared->data_type = types[gst_nn_tensor_get_element_type(tensor)];
    /* Its YOLO decoders want this mark on ordinary memory. */
    shared->dims_order = g_str_has_prefix(id, "yolo-v8-") ? GST_TENSOR_DIM_ORDER_COL_MAJOR
                                                          : GST_TENSOR_DIM_ORDER_ROW_MAJOR;
    shared->data = gst_buffer_new();
    gst_buffer_append_memory(shared->data, gst_nn_tensor_to_memory(tensor));
    return shared;
}

void gst_nn_upstream_add_tensors(GstBuffer *buffer, const GPtrArray *outputs, GHashTable *ids)
{
    const guint count = outputs->len;

    GstTensor **tensors = g_new(GstTensor *, count);
    for (guint i = 0; i < count; i++) {
        const gchar *name = gst_nn_tensor_get_name(outputs->pdata[i]);
        const gchar *id = g_hash_table_lookup(ids, name);
        tensors[i] = share_tensor(outputs->pdata[i], id ? id : name);
    }
    gst_tensor_meta_set(gst_buffer_add_tensor_meta(buffer), count, tensors);
}

#else

void gst_nn_upstream_add_tensors(GstBuffer *buffer, const GPtrArray *outputs, GHashTable *ids)
{
}

#endif
