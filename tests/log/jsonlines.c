/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnlog's JSON Lines. */
#include <json-glib/json-glib.h>
#include <math.h>

#include "support.h"

static GstNnObject *add_object(GstNnResultsMeta *results, const char *label, int class_id,
                               GstNnBox box)
{
    GstNnObject *object = gst_nn_object_new(label, class_id, 0.85f, &box);
    object->id = (int) results->objects->len;
    g_ptr_array_add(results->objects, object);
    return object;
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
    g_autoptr(GstHarness) log = log_new("location=log");
    g_assert_cmpint(gst_harness_push(log, first), ==, GST_FLOW_OK);
    if (second)
        g_assert_cmpint(gst_harness_push(log, second), ==, GST_FLOW_OK);
    return read_text("log");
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
        "{\"frame\":1,\"pts\":null,\"width\":768,\"height\":576,\"results\":\"none\",\"objects\":[]"
        "}\n");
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
    plate->details->text_score = 0.5f;
    plate->corners = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(float)),
                                         (float[]){2, 1, 3, 2, 2, 3, 1, 2}, 8);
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
        "\"score\":0.85,\"box\":[1,1,2,2],\"corners\":[[2,1],[3,2],[2,3],[1,2]],"
        "\"text\":\"AB 12\",\"text_score\":0.5}]},"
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

static void test_empty_or_partial(void)
{
    GstBuffer *empty = frame_at(0), *partial = frame_at(1);
    gst_buffer_add_nn_results_meta(empty, 8, 8);
    gst_buffer_add_nn_results_meta(partial, 8, 8)->partial = TRUE;
    g_autofree char *text = log_of(empty, partial);
    g_assert_cmpstr(text, ==,
                    "{\"frame\":0,\"pts\":0,\"width\":8,\"height\":8,\"objects\":[]}\n"
                    "{\"frame\":1,\"pts\":1,\"width\":8,\"height\":8,\"results\":\"partial\","
                    "\"objects\":[]}\n");
}

static void test_gap_is_no_frame(void)
{
    GstBuffer *gap = frame_at(1);
    GST_BUFFER_FLAG_SET(gap, GST_BUFFER_FLAG_GAP);
    g_free(log_of(gap, frame_at(2)));
    assert_log("log", "0:2");
}

static void test_full_disk(void)
{
    g_autoptr(GstHarness) log = log_new("location=/dev/full");
    g_assert_cmpint(log_try(log, 0), ==, GST_FLOW_ERROR);
    assert_error_says(log->element, "/dev/full: No space left");
}

int main(int argc, char **argv)
{
    init_tests(&argc, &argv);
    add_test("/objects", test_objects);
    add_test("/details", test_details);
    add_test("/text-stays-text", test_text_stays_text);
    add_test("/empty-or-partial", test_empty_or_partial);
    add_test("/gap-is-no-frame", test_gap_is_no_frame);
    add_test("/full-disk", test_full_disk);
    return g_test_run();
}
