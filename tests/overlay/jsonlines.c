/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnlog's JSON Lines. */
#include <glib/gstdio.h>
#include <json-glib/json-glib.h>
#include <math.h>
#include <unistd.h>

#include "shot.h"

static GstHarness *open_log(const char *location)
{
    g_autoptr(GstElement) log =
        gst_object_ref_sink(gst_element_factory_make_full("nnlog", "location", location, NULL));
    GstHarness *harness = gst_harness_new_with_element(log, "sink", "src");
    gst_harness_set_src_caps_str(harness, "video/x-raw,format=GRAY8,width=768,height=576");
    return harness;
}

static GstBuffer *frame_at(GstClockTime pts)
{
    GstBuffer *buffer = gst_buffer_new();
    GST_BUFFER_PTS(buffer) = pts;
    return buffer;
}

/* Read while the element still runs, so it must have flushed. */
static char *log_of(GstBuffer *first, GstBuffer *second)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp("nnlog-XXXXXX.jsonl", &path, NULL));
    GstHarness *harness = open_log(path);
    g_assert_cmpint(gst_harness_push(harness, first), ==, GST_FLOW_OK);
    if (second)
        g_assert_cmpint(gst_harness_push(harness, second), ==, GST_FLOW_OK);

    char *text;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    gst_harness_teardown(harness);
    g_unlink(path);
    return text;
}

static void test_objects(void)
{
    GstBuffer *buffer = frame_at(0);
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(buffer, 768, 576);
    GstNnObject *object = add_object(results, "person", 0, (GstNnBox){643, 239, 41, 83});
    object->track_id = 1;
    g_array_append_val(object->keypoints, ((GstNnKeypoint){660.1f, 247.5f, 0, 0.9f}));
    g_ptr_array_add(object->details->classes, gst_nn_class_new("x", 3, 0.7f));
    g_ptr_array_add(results->details->classes, gst_nn_class_new("tabby", 281, 0.89f));

    g_autofree char *text = log_of(buffer, frame_at(GST_CLOCK_TIME_NONE));
    g_assert_cmpstr(
        text, ==,
        "{\"frame\":0,\"pts\":0,\"width\":768,\"height\":576,\"objects\":[{\"label\":\"person\","
        "\"class\":0,\"score\":0.85,\"box\":[643,239,41,83],\"track\":1,"
        "\"keypoints\":[[660.1,247.5,0.9]],\"classes\":[{\"label\":\"x\",\"class\":3,\"score\":0.7}"
        "]}],"
        "\"classes\":[{\"label\":\"tabby\",\"class\":281,\"score\":0.89}]}\n"
        "{\"frame\":1,\"pts\":null,\"width\":768,\"height\":576,\"objects\":[]}\n");
}

static void test_details(void)
{
    GstBuffer *buffer = frame_at(200);
    GstNnResultsMeta *results = gst_buffer_add_nn_results_meta(buffer, 768, 576);
    results->source_pts = 100;
    GstNnObject *car = add_object(results, NULL, 2, (GstNnBox){0, 0, 9, 9});
    GstNnObject *other = add_object(results, NULL, -1, (GstNnBox){5, 5, 1, 1});
    GstNnObject *plate = add_object(results, "plate", 0, (GstNnBox){1, 1, 2, 2});
    plate->parent_id = car->id;
    plate->details->text = g_strdup("AB 12");
    other->source_pts = 50;
    g_array_append_val(other->keypoints, ((GstNnKeypoint){1, NAN, -2.5f, 1}));

    g_autoptr(GBytes) alpha = g_bytes_new((guint8[]){0, 127, 128, 255, 255, 3}, 6);
    g_ptr_array_add(results->details->masks,
                    gst_nn_mask_new(GST_NN_MASK_ALPHA, &(GstNnBox){0, 0, 768, 576}, 3, 2, alpha));
    results->details->embedding = g_array_new(FALSE, FALSE, sizeof(float));
    g_array_append_vals(results->details->embedding, ((float[]){0.5f, 0.1f}), 2);

    g_autofree char *text = log_of(buffer, NULL);
    g_assert_cmpstr(
        text, ==,
        "{\"frame\":0,\"pts\":200,\"width\":768,\"height\":576,\"source_pts\":100,\"objects\":["
        "{\"class\":2,\"score\":0.85,\"box\":[0,0,9,9],\"objects\":[{\"label\":\"plate\",\"class\":"
        "0,"
        "\"score\":0.85,\"box\":[1,1,2,2],\"text\":\"AB 12\"}]},"
        "{\"score\":0.85,\"box\":[5,5,1,1],\"source_pts\":50,\"keypoints\":[[1,null,1]],\"depths\":"
        "[-2.5]}],"
        "\"masks\":[{\"kind\":\"alpha\",\"box\":[0,0,768,576],\"width\":3,\"height\":2,\"runs\":[0,"
        "2,1,3,0,1]}],"
        "\"embedding\":[0.5,0.100000001]}\n");
}

static void test_text_stays_text(void)
{
    const char *awkward = "\"},\\ it's\n\r\t\x01\x1f 猫 %s";
    GstBuffer *buffer = frame_at(0);
    gst_buffer_add_nn_results_meta(buffer, 768, 576)->details->text = g_strdup(awkward);

    g_autofree char *text = log_of(buffer, NULL);
    for (const char *c = text; c[1]; c++)
        g_assert_false(g_ascii_iscntrl(*c));
    g_autoptr(JsonNode) line = json_from_string(text, NULL);
    g_assert_cmpstr(json_object_get_string_member(json_node_get_object(line), "text"), ==, awkward);
}

static void assert_error_names(GstBus *bus, const char *words)
{
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    g_autoptr(GError) error = NULL;
    g_assert_nonnull(message);
    gst_message_parse_error(message, &error, NULL);
    g_assert_true(error->domain == GST_RESOURCE_ERROR);
    g_assert_nonnull(strstr(error->message, words));
}

static void test_full_disk(void)
{
    GstHarness *harness = open_log("/dev/full");
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(harness->element, bus);
    g_assert_cmpint(gst_harness_push(harness, frame_at(0)), ==, GST_FLOW_ERROR);
    assert_error_names(bus, "/dev/full");
    gst_element_set_bus(harness->element, NULL);
    gst_harness_teardown(harness);
}

static void test_missing_folder(void)
{
    g_autoptr(GstElement) pipeline =
        gst_parse_launch("videotestsrc ! nnlog location=/no/such/folder/log ! fakesink", NULL);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_assert_cmpint(gst_element_set_state(pipeline, GST_STATE_PAUSED), ==,
                    GST_STATE_CHANGE_FAILURE);
    assert_error_names(bus, "/no/such/folder/log");
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    g_test_add_func("/objects", test_objects);
    g_test_add_func("/details", test_details);
    g_test_add_func("/text-stays-text", test_text_stays_text);
    g_test_add_func("/full-disk", test_full_disk);
    g_test_add_func("/missing-folder", test_missing_folder);
    return g_test_run();
}
