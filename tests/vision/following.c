/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The metas through elements that move the picture, and through storage. GStreamer 1.28 tells them
 * of flips and crops; before it, those drop them. */
#include "frames.h"

#define DETECTOR \
    "family=yolo-end2end, labels=(string)\"cat\\012dog\", keypoint-shape=(string)\"1,2\""
#define CAPS "video/x-raw,format=GRAY8,width=200,height=100,framerate=10/1,pixel-aspect-ratio=1/1"
#define SIZE(width, height) " ! video/x-raw,pixel-aspect-ratio=1/1,width=" #width ",height=" #height

/* A box at 20,10 of 60x40 with a point at 30,20, and a mask whose top left cell is set. */
static GstBuffer *marked_frame(int number)
{
    g_autoptr(GstNnModelInfo) detector = model_new(DETECTOR), mask = model_new("family=mask");
    GstBuffer *frame =
        gst_buffer_append(frame_new(number), gst_buffer_new_wrapped(g_malloc0(20000), 20000));
    add_run(frame, detector, 1, 8, (float[]){10, 30, 40, 50, 0.9f, 1, 15, 35});
    add_run(frame, mask, 4, 4, (float[16]){[4] = 1});
    return frame;
}

typedef struct Move {
    const char *elements;
    gboolean always; /* also before 1.28 */
    GstNnBox box;
    float x, y;
    int cell; /* of the mask's eight */
} Move;

static const Move moves[] = {
    {"videoscale" SIZE(200, 200), TRUE, {20, 60, 60, 40}, 30, 70, 0},
    {"videoscale" SIZE(400, 100), TRUE, {120, 10, 60, 40}, 130, 20, 0},
    {"videoscale add-borders=false" SIZE(200, 200), TRUE, {20, 20, 60, 80}, 30, 40, 0},
    {"videoflip video-direction=90r", FALSE, {50, 20, 40, 60}, 80, 30, 1},
    {"videoflip video-direction=180", FALSE, {120, 50, 60, 40}, 170, 80, 7},
    {"videoflip video-direction=90l", FALSE, {10, 120, 40, 60}, 20, 170, 6},
    {"videoflip video-direction=horiz", FALSE, {120, 10, 60, 40}, 170, 20, 3},
    {"videoflip video-direction=vert", FALSE, {20, 50, 60, 40}, 30, 80, 4},
    {"videoflip video-direction=ul-lr", FALSE, {10, 20, 40, 60}, 20, 30, 0},
    {"videoflip video-direction=ur-ll", FALSE, {50, 120, 40, 60}, 80, 170, 7},
    {"videocrop left=24 top=4", FALSE, {0, 6, 56, 40}, 6, 16, 0},
};

static void check_moved(GstBuffer *frame, const Move *move)
{
    const GstNnObject *object = object_at(frame, 0);
    const GstNnKeypoint *point = &g_array_index(object->keypoints, GstNnKeypoint, 0);
    assert_box(object->box, move->box.x, move->box.y, move->box.width, move->box.height);
    assert_box((GstNnBox){point->x, point->y}, move->x, move->y, 0, 0);

    GstNnBox input = {15, 35};
    gst_nn_tensor_meta_to_frame(gst_buffer_get_nn_tensor_meta(frame, 0), &input.x, &input.y);
    assert_box(input, move->x, move->y, 0, 0);

    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    const GstNnMask *mask = results->details->masks->pdata[0];
    guint8 cells[8] = {0};
    cells[move->cell] = 255;
    g_assert_cmpmem(g_bytes_get_data(mask->data, NULL), g_bytes_get_size(mask->data), cells, 8);
    g_assert_true(!results->stretch.x && !results->stretch.y);
    g_assert_cmpint(gst_buffer_get_nn_completeness(frame), ==, GST_NN_COMPLETENESS_WHOLE);
}

static GstBuffer *send(const char *line, GstBuffer *frame)
{
    g_autoptr(GstHarness) h = gst_harness_new_parse(line);
    gst_harness_set_src_caps_str(h, CAPS);
    return gst_harness_push_and_pull(h, frame);
}

static void test_moves(void)
{
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(moves); i++) {
        const Move *move = &moves[i / 2];
        g_autofree char *line =
            g_strconcat(i % 2 ? "" : "nndecode ! ", move->elements, " ! nndecode", NULL);
        g_test_message("%s", line);
        g_autoptr(GstBuffer) out = send(line, marked_frame(0));
        if (move->always || GST_CHECK_VERSION(1, 28, 0))
            check_moved(out, move);
        else
            g_assert_cmpint(gst_buffer_get_nn_completeness(out), ==, GST_NN_COMPLETENESS_NONE);
    }
}

/* Before a sink that crops by itself, videocrop only adds a meta. */
static void test_crop_meta(void)
{
    g_autoptr(GstHarness) h = gst_harness_new_parse("nndecode ! videocrop left=24 top=4 ! nntrack");
    gst_harness_add_propose_allocation_meta(h, GST_VIDEO_META_API_TYPE, NULL);
    gst_harness_add_propose_allocation_meta(h, GST_VIDEO_CROP_META_API_TYPE, NULL);
    gst_harness_set_src_caps_str(h, CAPS);
    for (int n = 0; n < 2; n++) {
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, marked_frame(n));
        g_assert_nonnull(gst_buffer_get_video_crop_meta(out));
        check_moved(out, &moves[G_N_ELEMENTS(moves) - 1]);
    }
}

static void test_storage(void)
{
    g_autoptr(GstHarness) h = gst_harness_new_parse("nndecode ! nntrack");
    gst_harness_set_src_caps_str(h, CAPS);
    gst_buffer_unref(gst_harness_push_and_pull(h, marked_frame(3)));
    g_autoptr(GstBuffer) frame = gst_harness_push_and_pull(h, marked_frame(4));

    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    GstNnTensorMeta *tensors = gst_buffer_get_nn_tensor_meta(frame, 0);
    results->partial = object_at(frame, 0)->partial = tensors->transposed = TRUE;
    results->stretch = tensors->stretch = (GstNnStretch){0.5f, -0.25f};
    tensors->mapping.scale_x = -2;

    g_autoptr(GstBuffer) copy = frame_new(0);
    g_autoptr(GBytes) first = gst_nn_results_meta_serialize(results);
    g_autoptr(GBytes) second = gst_nn_tensor_meta_serialize(tensors);
    results = gst_nn_results_meta_deserialize(copy, first);
    tensors = gst_nn_tensor_meta_deserialize(copy, second);
    g_assert_true(results->partial && object_at(copy, 0)->partial && tensors->transposed);
    g_assert_cmpuint(object_at(copy, 0)->first_pts, ==, 3 * GST_SECOND / 10);
    g_assert_true(results->stretch.x == 0.5f && tensors->stretch.y == -0.25f);
    g_assert_cmpfloat(tensors->mapping.scale_x, ==, -2);
    g_assert_cmpuint(tensors->classes->len, ==, 2);
    g_assert_cmpstr(tensors->classes->pdata[1], ==, "dog");
}

int main(int argc, char **argv)
{
    gst_init(NULL, NULL);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/following/moves", test_moves);
    g_test_add_func("/following/crop-meta", test_crop_meta);
    g_test_add_func("/following/storage", test_storage);
    return g_test_run();
}
