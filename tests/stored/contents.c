/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "contents.h"

static GstNnMask *new_mask(GstNnMaskKind kind, GstNnBox box, const guint8 values[6])
{
    g_autoptr(GBytes) data = g_bytes_new(values, 6);
    return gst_nn_mask_new(kind, &box, 3, 2, data);
}

/* `seed` tells one owner's details from another's. */
static void fill_details(GstNnDetails *details, int seed, const char *text)
{
    const float f = (float) seed;
    g_ptr_array_add(details->classes, gst_nn_class_new("tabby", 280 + seed, 0.75f));
    g_ptr_array_add(details->classes, gst_nn_class_new(NULL, seed, 0.125f));

    g_ptr_array_add(details->masks, new_mask(GST_NN_MASK_ALPHA, (GstNnBox){-f, 2.5f, 30, 20},
                                             (guint8[]){0, 127, 128, 255, 200, seed}));
    GstNnMask *mask = new_mask(GST_NN_MASK_CLASSES, (GstNnBox){4, f, 60.25f, 40},
                               (guint8[]){0, 0, 0, 15, 15, 15});
    g_ptr_array_add(mask->classes, gst_nn_class_new("background", 0, 0.5f));
    g_ptr_array_add(mask->classes, gst_nn_class_new("person", 15, 0.5f));
    g_ptr_array_add(details->masks, mask);

    details->text = g_strdup(text);
    details->embedding = g_array_new(FALSE, FALSE, sizeof(float));
    g_array_append_vals(details->embedding, ((float[]){0.1f, -f, 1e-20f}), 3);
}

static GstNnObject *add_object(GstNnResultsMeta *results, int id, const char *label, int class_id,
                               float score, GstNnBox box)
{
    GstNnObject *object = gst_nn_object_new(label, class_id, score, &box);
    object->id = id;
    object->source_pts = results->source_pts;
    g_ptr_array_add(results->objects, object);
    return object;
}

GstNnResultsMeta *add_sample_results(GstBuffer *buffer)
{
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(buffer, 768, 576);
    results->source_pts = 5 * GST_SECOND;
    results->detections = 0x100000007;
    fill_details(results->details, 1, "Straße \"7\"");

    GstNnObject *car = add_object(results, 7, "car", 2, 0.85f, (GstNnBox){10.5f, 20.25f, 300, 200});
    car->track_id = 0x200000003;
    car->source_pts = 4900 * GST_MSECOND;
    const GstNnKeypoint points[] = {{11, 21.5f, -2.5f, 0.9f}, {-3, 600, 0, 1}, {50, 60, 7, 0}};
    g_array_append_vals(car->keypoints, points, 3);
    g_array_append_vals(car->skeleton, ((guint16[]){0, 1, 2, 1}), 4);
    fill_details(car->details, 2, "猫");

    add_object(results, 8, NULL, -1, 1, (GstNnBox){700, 500, 68, 76})->source_pts =
        GST_CLOCK_TIME_NONE;
    add_object(results, 9, "plate", 0, 0.5f, (GstNnBox){100, 180, 80, 20})->parent_id = car->id;
    return results;
}

static void add_tensor(GPtrArray *tensors, const char *name, GstNnTensorType type,
                       const gint64 *dims, guint n_dims, gconstpointer data, gsize size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_ptr_array_add(tensors, gst_nn_tensor_new(name, type, dims, n_dims, bytes));
}

#define ADD_PAIR(tensors, TYPE, c_type, ...)                                   \
    add_tensor(tensors, #TYPE, GST_NN_TENSOR_TYPE_##TYPE, (gint64[]){1, 2}, 2, \
               (c_type[]){__VA_ARGS__}, 2 * sizeof(c_type))

static GPtrArray *new_tensors(void)
{
    GPtrArray *tensors = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_tensor_unref);
    ADD_PAIR(tensors, FLOAT32, float, 0.1f, -2e30f);
    ADD_PAIR(tensors, FLOAT16, guint16, 0x3c00, 0xc248);
    ADD_PAIR(tensors, FLOAT64, double, 0.1, -2e300);
    ADD_PAIR(tensors, INT8, gint8, 1, -128);
    ADD_PAIR(tensors, UINT8, guint8, 2, 255);
    ADD_PAIR(tensors, INT16, gint16, 3, -300);
    ADD_PAIR(tensors, UINT16, guint16, 4, 60000);
    ADD_PAIR(tensors, INT32, gint32, 5, -70000);
    ADD_PAIR(tensors, UINT32, guint32, 6, 4000000000);
    ADD_PAIR(tensors, INT64, gint64, 7, -5000000000);
    ADD_PAIR(tensors, UINT64, guint64, 8, G_MAXUINT64 - 1);
    ADD_PAIR(tensors, BOOL, guint8, 1, 0);
    add_tensor(tensors, "scalar", GST_NN_TENSOR_TYPE_FLOAT32, NULL, 0, &(float){42}, sizeof(float));
    add_tensor(tensors, "empty", GST_NN_TENSOR_TYPE_FLOAT32, (gint64[]){0, 6}, 2, NULL, 0);
    return tensors;
}

GstNnTensorMeta *add_sample_tensors(GstBuffer *buffer)
{
    g_autoptr(GstNnModelInfo) model = gst_nn_model_info_new(
        "birds.onnx", gst_structure_new("nn-decoding", "family", G_TYPE_STRING, "classifier",
                                        "labels", G_TYPE_STRING, "wren\nrobin", NULL));
    g_autoptr(GPtrArray) tensors = new_tensors();
    GstNnTensorMeta *meta = gst_buffer_add_nn_tensor_meta(buffer, model, tensors);
    meta->sequence = 0x300000005;
    meta->freshness = GST_NN_FRESHNESS_REPEATED;
    meta->source_pts = 5 * GST_SECOND;
    meta->parent_id = 7;
    meta->frame_width = 768;
    meta->frame_height = 576;
    meta->mapping = (GstNnMapping){224, 192, 1.5, 1.25, -7.5, 0.25, 10.5, 20.25, 300, 200};
    meta->decoded = TRUE;
    return meta;
}

GstBuffer *new_logged_frame(int number)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, (gsize) 768 * 576, NULL);
    GST_BUFFER_PTS(buffer) = (5040 + 40 * number) * GST_MSECOND;
    if (number == 0)
        add_sample_results(buffer);
    else if (number == 1)
        gst_buffer_add_nn_results_meta(buffer, 384, 288);
    else
        GST_BUFFER_PTS(buffer) = GST_CLOCK_TIME_NONE;
    return buffer;
}
