/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rig.h"

#include "runtime/choice.h"

void give_display(GstElement *element, GstGLDisplay *display)
{
    g_autoptr(GstContext) given = gst_context_new(GST_GL_DISPLAY_CONTEXT_TYPE, TRUE);
    gst_context_set_gl_display(given, display);
    gst_element_set_context(element, given);
}

Rig *rig_new_for_bin(GstElement *bin)
{
    Rig *rig = g_new0(Rig, 1);
    rig->bus = gst_bus_new();
    rig->filter = gst_bin_get_by_name(GST_BIN(bin), "nn");
    gst_element_set_bus(bin, rig->bus);
    rig->harness = gst_harness_new_with_element(bin, "sink", "src");
    gst_harness_add_propose_allocation_meta(rig->harness, GST_VIDEO_META_API_TYPE, NULL);
    return rig;
}

G_GNUC_PRINTF(2, 0) static GstElement *parse(gboolean as_bin, const char *format, va_list arguments)
{
    g_autofree char *description = g_strdup_vprintf(format, arguments);
    g_autoptr(GError) error = NULL;
    GstElement *element = as_bin ? gst_parse_bin_from_description(description, TRUE, &error)
                                 : gst_parse_launch(description, &error);
    g_assert_no_error(error);
    give_display(gst_object_ref_sink(element), shared_context()->display);
    return element;
}

Rig *rig_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GstElement) bin = parse(TRUE, format, arguments);
    va_end(arguments);
    return rig_new_for_bin(bin);
}

/* If it was asked to, and has run a model. */
static void assert_ran_on_vulkan(GstElement *filter)
{
    if (!g_object_class_find_property(G_OBJECT_GET_CLASS(filter), "backend"))
        return;
    NnBackendKind asked;
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(filter, "backend", &asked, "stats", &stats, NULL);
    if (asked == NN_BACKEND_VULKAN && stats_count(filter, "frames-inferred"))
        assert_equals_string(gst_structure_get_string(stats, "backend"), "vulkan");
}

void rig_free(Rig *rig)
{
    assert_ran_on_vulkan(rig->filter);
    g_autoptr(GstElement) bin = gst_object_ref(rig->harness->element);
    gst_harness_teardown(rig->harness);
    gst_element_set_state(bin, GST_STATE_NULL);
    gst_element_set_bus(bin, NULL);
    g_autofree char *complaint = pop_text(rig->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
    fail_if(complaint, "%s", complaint);
    gst_object_unref(rig->bus);
    gst_object_unref(rig->filter);
    g_free(rig);
}

void rig_set_info(Rig *rig, const GstVideoInfo *info)
{
    rig->info = *info;
    gst_harness_set_src_caps(rig->harness, gst_video_info_to_caps(info));
}

void rig_set_format(Rig *rig, GstVideoFormat format, int width, int height)
{
    GstVideoInfo info;
    gst_video_info_set_format(&info, format, width, height);
    rig_set_info(rig, &info);
}

GstBuffer *rig_process(Rig *rig, GstBuffer *frame)
{
    frame = gst_buffer_make_writable(frame);
    GST_BUFFER_PTS(frame) = rig->frames++ * FRAME_TIME;
    GST_BUFFER_DURATION(frame) = FRAME_TIME;
    const GstFlowReturn flow = gst_harness_push(rig->harness, frame);
    fail_unless(flow == GST_FLOW_OK, "%s: %s", gst_flow_get_name(flow),
                pop_text(rig->bus, GST_MESSAGE_ERROR));

    GstBuffer *out = gst_harness_pull(rig->harness);
    assert_equals_uint64(GST_BUFFER_PTS(out), (rig->frames - 1) * FRAME_TIME);
    return out;
}

GstBuffer *rig_process_flat(Rig *rig, guint8 level)
{
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    gst_buffer_memset(frame, 0, level, rig->info.size);
    return rig_process(rig, frame);
}

GstBuffer *rig_await_model(Rig *rig, const char *model, guint8 level)
{
    for (;;) {
        g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
        const GstNnTensorMeta *meta = first_meta(out);
        if (meta->freshness == GST_NN_FRESHNESS_NEW &&
            g_str_equal(gst_nn_model_info_get_name(meta->model), model))
            return g_steal_pointer(&out);
        g_usleep(1000);
    }
}

void rig_flush(Rig *rig)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(rig->harness, gst_event_new_flush_start());
    gst_harness_push_event(rig->harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
}

guint64 stats_count(GstElement *filter, const char *field)
{
    g_autoptr(GstStructure) stats = NULL;
    guint64 count;
    g_object_get(filter, "stats", &stats, NULL);
    fail_unless(gst_structure_get_uint64(stats, field, &count));
    return count;
}

gboolean rig_is_copying(Rig *rig)
{
    g_autoptr(GstStructure) stats = NULL;
    gboolean copying;
    g_object_get(rig->filter, "stats", &stats, NULL);
    fail_unless(gst_structure_get_boolean(stats, "copying", &copying));
    return copying;
}

GstElement *pipeline_new(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GstElement *pipeline = parse(FALSE, format, arguments);
    va_end(arguments);
    return pipeline;
}

static char *text_of(GstMessage *message)
{
    g_autoptr(GError) error = NULL;
    if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    else if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
        gst_message_parse_warning(message, &error, NULL);
    return error ? g_strdup(error->message) : NULL;
}

char *pipeline_run(GstElement *pipeline)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return text_of(end);
}

char *pop_text(GstBus *bus, GstMessageType type)
{
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, type);
    return text_of(message);
}

GstNnTensorMeta *first_meta(GstBuffer *buffer)
{
    GstNnTensorMeta *meta = gst_buffer_get_nn_tensor_meta(buffer, 0);
    g_assert_nonnull(meta);
    return meta;
}

double tensor_value(GstNnTensor *tensor, gsize index)
{
    g_assert_nonnull(tensor);
    g_autoptr(GError) error = NULL;
    const void *data = gst_nn_tensor_get_data(tensor, &error);
    g_assert_no_error(error);
    return nn_load_real((NnType) gst_nn_tensor_get_element_type(tensor), data, (int64_t) index);
}

double result_of(const GstNnTensorMeta *meta, const char *name)
{
    return tensor_value(gst_nn_tensor_meta_find_tensor(meta, name), 0);
}
