/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frames.h"

GstNnModelInfo *model_new(const char *settings)
{
    g_autofree char *text = g_strconcat("nn-decoding, outputs=(string)y, ", settings, NULL);
    return gst_nn_model_info_new("made.onnx", gst_structure_new_from_string(text));
}

GstBuffer *frame_new(int number)
{
    GstBuffer *frame = gst_buffer_new();
    GST_BUFFER_PTS(frame) = number * GST_SECOND / 10;
    return frame;
}

GstNnTensorMeta *add_run(GstBuffer *frame, GstNnModelInfo *model, int rows, int columns,
                         const float *values)
{
    g_autoptr(GBytes) bytes = g_bytes_new(values, sizeof *values * rows * columns);
    g_autoptr(GPtrArray) tensors =
        g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_tensor_unref);
    g_ptr_array_add(tensors, gst_nn_tensor_new("y", GST_NN_TENSOR_TYPE_FLOAT32,
                                               (gint64[]){1, rows, columns}, 3, bytes));

    GstNnTensorMeta *meta = gst_buffer_add_nn_tensor_meta(frame, model, tensors);
    meta->frame_width = FRAME_WIDTH;
    meta->frame_height = FRAME_HEIGHT;
    meta->mapping = (GstNnMapping){100, 100, 2, 2, 0, -50, 0, 0, FRAME_WIDTH, FRAME_HEIGHT};
    return meta;
}

void aim_at(GstNnTensorMeta *meta, int parent, GstNnBox box)
{
    meta->parent_id = parent;
    meta->mapping =
        (GstNnMapping){100,   100,   box.width / 100.0, box.height / 100.0, box.x, box.y,
                       box.x, box.y, box.width,         box.height};
}

GstHarness *harness_new(const char *description)
{
    GstHarness *harness = gst_harness_new_parse(description);
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(harness->element, bus);
    gst_harness_set_src_caps_str(harness, "video/x-raw(memory:Unheard),width=200,height=100");
    return harness;
}

/* A message that waits on the bus holds its element, which holds the bus. */
void harness_free(GstHarness *harness)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(harness->element);
    if (bus)
        gst_bus_set_flushing(bus, TRUE);
    gst_harness_teardown(harness);
}

char *pop_text(GstHarness *harness, GstMessageType type)
{
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(GST_ELEMENT_BUS(harness->element), type);
    if (!message)
        return NULL;
    g_autoptr(GError) error = NULL;
    if (type == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    else if (type == GST_MESSAGE_WARNING)
        gst_message_parse_warning(message, &error, NULL);
    else if (type == GST_MESSAGE_INFO)
        gst_message_parse_info(message, &error, NULL);
    return error ? g_strdup(error->message)
                 : gst_structure_to_string(gst_message_get_structure(message));
}

GstNnObject *object_at(GstBuffer *frame, guint index)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    g_assert_true(results && index < results->objects->len);
    return results->objects->pdata[index];
}

void assert_box(GstNnBox box, float x, float y, float width, float height)
{
    g_assert_cmpfloat_with_epsilon(box.x, x, 0.01);
    g_assert_cmpfloat_with_epsilon(box.y, y, 0.01);
    g_assert_cmpfloat_with_epsilon(box.width, width, 0.01);
    g_assert_cmpfloat_with_epsilon(box.height, height, 0.01);
}
