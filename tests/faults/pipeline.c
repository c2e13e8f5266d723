/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnfilter ! nndecode, with a sidecar and a label file that each change the answer. */
#include <gst/nn/nn.h>

#include "common/onnx-text.h"
#include "sweep.h"

GST_PLUGIN_STATIC_DECLARE(nnfilter);

#define PICTURE "input x float32 1,3,128,128\n"

typedef struct Case {
    const char *name, *family, *backend;
    const char *model;
    int least_errors[2]; /* for each kind of fault */
} Case;

/* Every one of its 16,384 anchors fires. */
static const char detector[] = PICTURE "weight w float32 6,3,1,1 0.3,0.1,0.2,0.05\n"
                                       "weight b float32 6 60,60,20,20,0.5,0.4\n"
                                       "weight shape int64 3 1,6,-1\n"
                                       "Conv x,w,b t; Reshape t,shape y; output y";
static const char classifier[] = PICTURE "Flatten x y; output y";
static const char segmenter[] = "input x float32 1,3,256,256; weight w float32 2,3,1,1 1,-1,0,0\n"
                                "Conv x,w y; output y";

static void describe_mask(GString *text, const GstNnMask *mask)
{
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, mask->data);
    g_string_append_printf(text, "%s; ", digest);
}

static GstPadProbeReturn describe(GstPad *pad, GstPadProbeInfo *info, void *text)
{
    const GstNnResultsMeta *meta = gst_buffer_get_nn_results_meta(GST_PAD_PROBE_INFO_BUFFER(info));
    for (guint i = 0; meta && i < meta->objects->len; i++) {
        const GstNnObject *object = meta->objects->pdata[i];
        g_string_append_printf(text, "%s %g at %g; ", object->label, object->score, object->box.x);
    }
    for (guint i = 0; meta && i < meta->details->classes->len; i++) {
        const GstNnClass *class = meta->details->classes->pdata[i];
        g_string_append_printf(text, "%d %g; ", class->class_id, class->score);
    }
    for (guint i = 0; meta && i < meta->details->masks->len; i++)
        describe_mask(text, meta->details->masks->pdata[i]);
    return GST_PAD_PROBE_OK;
}

static void give_display(GstElement *pipeline)
{
    g_autoptr(GstContext) given = gst_context_new(GST_GL_DISPLAY_CONTEXT_TYPE, TRUE);
    gst_context_set_gl_display(given, shared_context()->display);
    gst_element_set_context(pipeline, given);
}

static GstBusSyncReply count_error(GstBus *bus, GstMessage *message, void *count)
{
    /* The source adds that the stream has stopped. */
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR &&
        g_str_has_prefix(G_OBJECT_TYPE_NAME(message->src), "GstNn"))
        g_atomic_int_inc((int *) count);
    return GST_BUS_PASS;
}

static void play(GstElement *pipeline, GError **error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    int errors = 0;
    gst_bus_set_sync_handler(bus, count_error, &errors, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
        gst_message_parse_error(end, error, NULL);
    g_assert_cmpint(errors, ==, *error != NULL);
}

static char *attempt(const void *data, GError **error)
{
    const Case *c = data;
    g_autofree char *line = g_strdup_printf(
        "videotestsrc num-buffers=2 pattern=colors ! video/x-raw,format=RGB,width=64,height=48 ! "
        "nnfilter model=\"%s\" backend=%s ! nndecode labels-file=\"%s\" ! fakesink name=end "
        "async=false",
        scratch_path("video.onnx"), c->backend, scratch_path("second.txt"));
    g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(line, NULL));
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "end");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    g_autoptr(GString) text = g_string_new(NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, describe, text, NULL);
    if (g_str_equal(c->backend, "gl"))
        give_display(pipeline);
    play(pipeline, error);
    g_assert_true(*error || text->len > 0);
    return *error ? NULL : g_strdup(text->str);
}

static void test_pipeline(const void *data)
{
    const Case *c = data;
    g_autofree char *sidecar = g_strdup_printf(
        "[modelinfo]\nversion=1.0\nfamily=%s\nmean=10\nstd=300\nlabels-file=first.txt\n",
        c->family);
    onnx_text_save(c->model, scratch_path("video.onnx"));
    save("video.onnx.modelinfo", sidecar, -1);
    save("first.txt", "cat\ndog\n", -1);
    save("second.txt", "chat\nchien\n", -1);
    for (Fault fault = FAULT_MEMORY; fault <= FAULT_FILE; fault++) {
        if (c->least_errors[fault])
            sweep(fault, attempt, c, c->least_errors[fault]);
    }
}

void add_pipeline_tests(void)
{
    static const Case cases[] = {
        {"/pipeline/detector-cpu", "yolov8", "cpu", detector, {5, 8}},
        {"/pipeline/detector-gl", "yolov8", "gl", detector, {3, 8}},
        {"/pipeline/classifier", "classifier", "cpu", classifier, {5}},
        {"/pipeline/segmenter", "segmentation", "cpu", segmenter, {5}},
    };
    GST_PLUGIN_STATIC_REGISTER(nnfilter);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_pipeline);
}
