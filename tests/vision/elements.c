/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nndecode and nntrack, and the metas that they read and write. */
#include <glib/gstdio.h>

#include "fake.h"
#include "frames.h"

#define DETECTOR "family=yolo-end2end, labels=(string)\"cat\\012dog\", threshold=(string)0.25"

/* The second reaches into the padding and past the right edge; the third is all in the padding. */
static const float three[] = {10, 30,   30, 50, 0.9f, 1,  90, 20,   120,
                              40, 0.4f, 0,  10, 0,    30, 20, 0.8f, 0};

static GstBuffer *detected_frame(GstNnModelInfo *model)
{
    GstBuffer *frame = frame_new(0);
    add_run(frame, model, 3, 6, three);
    return frame;
}

static guint count_objects(GstBuffer *frame)
{
    const guint count = gst_buffer_get_nn_results_meta(frame)->objects->len;
    g_assert_cmpuint(gst_buffer_get_n_meta(frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==,
                     count);
    return count;
}

static void test_frame_coordinates(void)
{
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR);
    g_autoptr(GstHarness) h = harness_new("nndecode post-messages=true ! nndecode");
    g_autoptr(GstBuffer) shared = detected_frame(model);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, gst_buffer_ref(shared));

    g_assert_null(gst_buffer_get_nn_results_meta(shared));
    g_assert_cmpuint(count_objects(out), ==, 2);
    assert_box(object_at(out, 0)->box, 20, 10, 40, 40);
    assert_box(object_at(out, 1)->box, 180, 0, 20, 30);
    const GstVideoRegionOfInterestMeta *region =
        gst_buffer_get_video_region_of_interest_meta_id(out, object_at(out, 0)->id);
    g_assert_true(region->x == 20 && region->y == 10 && region->w == 40 && region->h == 40);
    g_assert_cmpstr(g_quark_to_string(region->roi_type), ==, "dog");
    g_autofree char *message = pop_text(h, GST_MESSAGE_ELEMENT);
    assert_mentions(message, "dog");
}

static void test_properties(void)
{
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR);
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(g_file_set_contents(path, "Katze\r\nHund\r\n", -1, NULL));
    g_autofree char *relabel =
        g_strdup_printf("nndecode max-detections=1 labels-file=\"%s\"", path);

    const char *const lines[][2] = {{"nndecode threshold=0.5", "dog"}, {relabel, "Hund"}};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GstHarness) h = harness_new(lines[i][0]);
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, detected_frame(model));
        g_assert_cmpuint(count_objects(out), ==, 1);
        g_assert_cmpstr(object_at(out, 0)->label, ==, lines[i][1]);
    }
    g_unlink(path);

    g_autoptr(GstHarness) h = harness_new("nndecode name=d iou-threshold=0.5");
    g_autoptr(GstElement) decoder = gst_bin_get_by_name(GST_BIN(h->element), "d");
    g_object_set(decoder, "labels-file", path, NULL);
    GstBuffer *twins = frame_new(0);
    add_run(twins, model, 2, 6, (float[]){10, 30, 30, 50, 0.9f, 1, 11, 30, 31, 50, 0.8f, 1});
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, twins);
    g_assert_cmpuint(count_objects(out), ==, 1);
    g_autofree char *warning = pop_text(h, GST_MESSAGE_WARNING);
    assert_mentions(warning, path);

    gst_element_set_state(decoder, GST_STATE_NULL);
    g_assert_cmpint(gst_element_set_state(decoder, GST_STATE_PAUSED), ==, GST_STATE_CHANGE_FAILURE);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"threshold=(string)0", "no known family"},
        {"refusal=(string)\"set this layout\"", "set this layout"},
        {"family=detector, layout=(string)\"x1,y1,x2,y2,class,score\"", "not whole numbers"},
        {"family=yunet", "not those of the family yunet"},
        {"family=yolo-end2end, outputs=(string)z", "\"z\" is missing"},
        {"family=yolo-end2end, outputs=(string)\"a%0Ab\\\\\"", "\"a\nb\\\" is missing"},
        {"family=yolo-end2end, outputs=(string)\"y%\"", "list of outputs is damaged"},
        {"family=none"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GstNnModelInfo) model = model_new(cases[i][0]);
        g_autoptr(GstHarness) h = harness_new("nndecode");
        g_assert_cmpint(gst_harness_push(h, detected_frame(model)), ==,
                        cases[i][1] ? GST_FLOW_ERROR : GST_FLOW_OK);
        g_autofree char *error = pop_text(h, GST_MESSAGE_ERROR);
        if (cases[i][1])
            assert_mentions(error, cases[i][1]);
    }
}

/* Each is said once, and none hides another. */
static void test_remarks(void)
{
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR ", labels-assumed=(string)true");
    g_autoptr(GstHarness) h = harness_new("nndecode");
    for (int n = 0; n < 3; n++) {
        GstBuffer *frame = frame_new(n);
        add_run(frame, model, 2, 6,
                (float[]){10, 30, 30, 50, 0.9f, 2, 40, 30, 60, 50, n ? 7 : 0, 2});
        g_assert_cmpint(gst_harness_push(h, frame), ==, GST_FLOW_OK);
    }
    g_autofree char *assumed = pop_text(h, GST_MESSAGE_INFO);
    g_autofree char *labels = pop_text(h, GST_MESSAGE_WARNING);
    g_autofree char *values = pop_text(h, GST_MESSAGE_WARNING);
    assert_mentions(assumed, "assumed from the number of classes: cat, dog");
    assert_mentions(labels, "only 2 labels");
    assert_mentions(values, "scores go past 1");
    g_assert_null(pop_text(h, GST_MESSAGE_INFO | GST_MESSAGE_WARNING));
}

static void test_second_stage(void)
{
    g_autoptr(GstNnModelInfo) detector = model_new(DETECTOR),
                              classifier = model_new("family=classifier");
    g_autoptr(GstNnModelInfo) pose = model_new("family=movenet, skeleton=(string)\"0-1,1-99\"");
    g_autoptr(GstHarness) first = harness_new("nndecode"), second = harness_new("nndecode top-k=1");
    GstBuffer *frame = detected_frame(detector);
    gst_buffer_add_video_region_of_interest_meta(frame, "foreign", 100, 50, 50, 80)->id = 1;
    frame = gst_harness_push_and_pull(first, frame);

    const GstNnObject *dog = object_at(frame, 0);
    const gint id = dog->id;
    aim_at(add_run(frame, pose, 17, 3, (float[51]){0.25f, 0.5f, 1, 1, 1, 1}), id, dog->box);
    aim_at(add_run(frame, detector, 1, 6, (float[]){0, 0, 50, 25, 0.7f, 0}), id, dog->box);
    aim_at(add_run(frame, classifier, 1, 3, (float[]){0.1f, 0.2f, 0.7f}), 1,
           (GstNnBox){100, 50, 50, 50});
    aim_at(add_run(frame, classifier, 1, 3, (float[]){0.1f, 0.2f, 0.7f}), 77, dog->box);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(second, frame);

    g_assert_cmpuint(count_objects(out), ==, 4);
    dog = object_at(out, 0);
    const GstNnKeypoint point = g_array_index(dog->keypoints, GstNnKeypoint, 0);
    g_assert_true(dog->keypoints->len == 17 && dog->skeleton->len == 2 && point.x == 40 &&
                  point.y == 20);
    g_assert_cmpint(object_at(out, 2)->parent_id, ==, id);
    assert_box(object_at(out, 2)->box, 20, 10, 20, 10);

    const GstNnObject *foreign = object_at(out, 3);
    g_assert_cmpstr(foreign->label, ==, "foreign");
    assert_box(foreign->box, 100, 50, 50, 50);
    g_assert_cmpuint(foreign->details->classes->len, ==, 1);
    g_assert_cmpint(((GstNnClass *) foreign->details->classes->pdata[0])->class_id, ==, 2);
    g_assert_cmpuint(gst_buffer_get_nn_results_meta(out)->details->classes->len, ==, 0);
}

/* One object walks out of the frame at 4 pixels a frame, and is detected on every fifth. */
/* Point i has i / 64 as each of its three values. The result is repeated while its object moves. */
static void check_landmarks(const char *family, int count, int rows, float scale)
{
    g_autoptr(GstNnModelInfo) model = model_new(family);
    g_autoptr(GstHarness) h = harness_new("nndecode post-messages=true");
    g_autofree float *values = g_new(float, (gsize) count * 3);
    for (int i = 0; i < count; i++)
        values[3 * i] = values[3 * i + 1] = values[3 * i + 2] = i / 64.f;
    g_autoptr(GstBuffer) inferred = frame_new(0);
    const GstNnTensorMeta *run = add_run(inferred, model, rows, count * 3 / rows, values);

    for (int n = 0; n < 3; n++) {
        GstBuffer *frame = frame_new(n);
        gst_buffer_add_video_region_of_interest_meta(frame, "thing", n, 0, 50, 25)->id = 7;
        aim_at(gst_buffer_add_nn_tensor_meta_copy(frame, run), 7, (GstNnBox){n, 0, 50, 25});
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, frame);

        const GArray *points = object_at(out, 0)->keypoints;
        g_assert_cmpint(points->len, ==, count);
        for (int i = 0; i < count; i++) {
            const GstNnKeypoint point = g_array_index(points, GstNnKeypoint, i);
            g_assert_cmpfloat(point.x, ==, n + scale * i / 128);
            g_assert_cmpfloat(point.y, ==, scale * i / 256);
            g_assert_cmpfloat(point.z, ==, rows == 1 ? i / 128.f : 0);
            g_assert_cmpfloat(point.score, ==, rows == 1 ? 1 : i / 64.f);
        }
        g_autofree char *message = pop_text(h, GST_MESSAGE_ELEMENT);
        g_assert_true(!message == (n > 0));
    }
}

static void test_repeated_landmarks(void)
{
    check_landmarks("family=facemesh", 468, 1, 1);
    check_landmarks("family=movenet, threshold=(string)0.1", 17, 17, 100);
}

static void test_between_inferences(void)
{
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR);
    g_autoptr(GstHarness) h = harness_new("nndecode ! nntrack");
    g_autoptr(GstBuffer) inferred = NULL;
    for (int n = 0; n < 55; n++) {
        if (n % 5 == 0) {
            gst_clear_buffer(&inferred);
            inferred = frame_new(n);
            add_run(inferred, model, 1, 6, (float[]){2.f * n, 30, 2.f * n + 20, 50, 0.9f, 0});
        }
        GstBuffer *frame = frame_new(n);
        gst_buffer_add_nn_tensor_meta_copy(frame, gst_buffer_get_nn_tensor_meta(inferred, 0));
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, frame);

        g_assert_cmpuint(count_objects(out), ==, n < 50);
        g_assert_cmpuint(gst_buffer_get_nn_results_meta(out)->detections, ==, n / 5 + 1);
        if (n >= 50)
            continue;
        const GstNnObject *object = object_at(out, 0);
        g_assert_cmpuint(object->track_id, ==, 1);
        g_assert_cmpuint(object->source_pts, ==, GST_BUFFER_PTS(inferred));
        if (n >= 5 && n < 45) {
            g_assert_cmpfloat_with_epsilon(object->box.x, 4 * n, 1);
            g_assert_cmpfloat_with_epsilon(
                gst_buffer_get_video_region_of_interest_meta_id(out, object->id)->x, 4.0 * n, 1.5);
        }
    }
}

static void test_flush(void)
{
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR);
    g_autoptr(GstHarness) h = harness_new("nndecode ! nntrack");
    gst_buffer_unref(gst_harness_push_and_pull(h, detected_frame(model)));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(h, gst_event_new_flush_start());
    gst_harness_push_event(h, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(h, gst_event_new_segment(&segment));
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, detected_frame(model));
    g_assert_cmpuint(object_at(out, 0)->track_id, ==, 3);
}

static GstBuffer *rich_frame(void)
{
    g_autoptr(GstNnModelInfo) pose =
        model_new(DETECTOR ", keypoint-shape=(string)\"2,2\", skeleton=(string)0-1");
    g_autoptr(GstNnModelInfo) mask = model_new("family=mask");
    GstBuffer *frame = frame_new(0);
    add_run(frame, pose, 1, 10, (float[]){10, 30, 30, 50, 0.9f, 1, 15, 35, 25, 45});
    add_run(frame, mask, 4, 4, (float[16]){[4] = 1});
    return frame;
}

static void check_rich(GstBuffer *frame, float scale)
{
    assert_box(object_at(frame, 0)->box, 20 * scale, 10 * scale, 40 * scale, 40 * scale);
    g_assert_cmpstr(object_at(frame, 0)->label, ==, "dog");
    g_assert_cmpfloat(g_array_index(object_at(frame, 0)->keypoints, GstNnKeypoint, 1).y, ==,
                      40 * scale);
    const GstNnMask *mask = gst_buffer_get_nn_results_meta(frame)->details->masks->pdata[0];
    assert_box(mask->box, 0, 0, FRAME_WIDTH * scale, FRAME_HEIGHT * scale);
    g_assert_cmpmem(g_bytes_get_data(mask->data, NULL), g_bytes_get_size(mask->data),
                    "\377\0\0\0\0\0\0\0", 8);
}

static void test_scaling(void)
{
    static const char *const lines[] = {
        "nndecode ! videoscale ! video/x-raw,width=400,height=200 ! identity",
        "videoscale ! video/x-raw,width=400,height=200 ! nndecode"};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GstHarness) h = gst_harness_new_parse(lines[i]);
        gst_harness_set_src_caps_str(
            h, "video/x-raw,format=GRAY8,width=200,height=100,framerate=10/1");
        GstBuffer *frame =
            gst_buffer_append(rich_frame(), gst_buffer_new_wrapped(g_malloc0(20000), 20000));
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, frame);
        check_rich(out, 2);
    }
}

static void test_stored(void)
{
    g_autoptr(GstBuffer) frame = rich_frame();
    GstBuffer *received = frame_new(0);
    for (guint i = 0; i < 2; i++) {
        g_autoptr(GBytes) bytes =
            gst_nn_tensor_meta_serialize(gst_buffer_get_nn_tensor_meta(frame, i));
        g_assert_nonnull(gst_nn_tensor_meta_deserialize(received, bytes));
    }
    g_autoptr(GstHarness) h = harness_new("nndecode ! nntrack");
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, received);
    g_autoptr(GBytes) bytes = gst_nn_results_meta_serialize(gst_buffer_get_nn_results_meta(out));
    g_autoptr(GstBuffer) copy = frame_new(0);
    g_autoptr(GBytes) again =
        gst_nn_results_meta_serialize(gst_nn_results_meta_deserialize(copy, bytes));
    check_rich(copy, 1);
    g_assert_true(g_bytes_equal(bytes, again));

    for (gsize size = 0; size < g_bytes_get_size(bytes); size++) {
        g_autoptr(GstBuffer) target = frame_new(0);
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, size);
        g_assert_null(gst_nn_results_meta_deserialize(target, cut));
        g_assert_null(gst_buffer_get_nn_results_meta(target));
    }
}

static void test_stored_names_are_bounded(void)
{
    g_autoptr(GstNnModelInfo) model = model_new(DETECTOR ", key-000=(string)x");
    g_autoptr(GstBuffer) frame = detected_frame(model);
    g_autoptr(GBytes) bytes = gst_nn_tensor_meta_serialize(gst_buffer_get_nn_tensor_meta(frame, 0));
    const gsize size = g_bytes_get_size(bytes);
    g_autofree char *data = g_memdup2(g_bytes_get_data(bytes, NULL), size);
    char *key = data;
    while (memcmp(key, "key-", 4) != 0)
        key++;

    g_assert_nonnull(gst_nn_tensor_meta_deserialize(frame, bytes));
    int accepted = 0;
    for (int i = 1; i < 300; i++) {
        g_snprintf(key, sizeof "key-000", "key-%03d", i);
        g_autoptr(GBytes) renamed = g_bytes_new(data, size);
        accepted += gst_nn_tensor_meta_deserialize(frame, renamed) != NULL;
    }
    /* Where GStreamer keeps names without quarks, as 1.28 does, our own few count as new. */
    g_assert_cmpint(accepted, >, 240);
    g_assert_cmpint(accepted, <=, 256);
    g_assert_cmpuint(g_quark_try_string(key), ==, 0);
    g_assert_nonnull(gst_nn_tensor_meta_deserialize(frame, bytes));
}

int main(int argc, char **argv)
{
    gst_init(NULL, NULL);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/nndecode/frame-coordinates", test_frame_coordinates);
    g_test_add_func("/nndecode/properties", test_properties);
    g_test_add_func("/nndecode/refusals", test_refusals);
    g_test_add_func("/nndecode/remarks", test_remarks);
    g_test_add_func("/nndecode/second-stage", test_second_stage);
    g_test_add_func("/nndecode/repeated-landmarks", test_repeated_landmarks);
    g_test_add_func("/nntrack/between-inferences", test_between_inferences);
    g_test_add_func("/nntrack/flush", test_flush);
    g_test_add_func("/metas/scaling", test_scaling);
    g_test_add_func("/metas/stored", test_stored);
    g_test_add_func("/metas/stored-names", test_stored_names_are_bounded);
    return g_test_run();
}
