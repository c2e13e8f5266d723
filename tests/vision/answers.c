/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Known answers, worked out by hand from each family's published layout. */
#include <math.h>

#include "expect.h"

static void test_yolov8_pose(void)
{
    g_autoptr(Fake) fake =
        fake_new(IMAGES "output0:1,12,42", TWO_CLASSES "pose|kpt_shape=[2, 3]", NULL);
    FAKE_SPREAD(fake, 0, 5, 42, 16, 32, 16, 32, 0.1, 0.9, 10, 20, 0.5, 11, 21, 0.6);
    FAKE_SPREAD(fake, 0, 6, 42, 16, 33, 16, 32, 0.1, 0.8);
    const NnObject *object = expect_one(fake, usual, 1, 0.9);
    g_assert_cmpstr(object->class.label, ==, "b");
    expect_point(object, 1, 11, 21, 0.6);

    /* The same box in another class is no duplicate. */
    FAKE_SPREAD(fake, 0, 6, 42, 16, 33, 16, 32, 0.8, 0.1);
    g_assert_cmpuint(fake_decode(fake)->objects->len, ==, 2);
}

static void test_yolov8_mask(void)
{
    g_autoptr(Fake) fake =
        fake_new(IMAGES "output0:1,8,42 output1:1,2,16,8", TWO_CLASSES "segment", NULL);
    FAKE_SPREAD(fake, 0, 0, 42, 16, 32, 16, 32, 0.9, 0, -1, 2);
    fake_fill(fake, 1, 10);
    FAKE_WRITE(fake, 1, 128 + 5 * 8 + 3, 0);
    const NnMask *mask = &expect_one(fake, usual, 0, 0.9)->mask;
    g_assert_true(mask->width == 6 && mask->height == 10 && mask->box.x1 == 4 &&
                  mask->box.y2 == 52);
    for (int i = 0; i < 60; i++)
        g_assert_cmpint(mask->data[i], ==, i == 2 * 6 + 2 ? 0 : 255);
}

static void test_yolo_rows(void)
{
    g_autoptr(Fake) end2end = fake_new(IMAGES "output0:1,300,6", TWO_CLASSES "detect", NULL);
    FAKE_WRITE(end2end, 0, 6, 8, 16, 24, 48, 0.7, 1);
    expect_one(end2end, usual, 1, 0.7);

    g_autoptr(Fake) v5 = fake_new(IMAGES "output:1,126,7", NULL, NULL);
    FAKE_WRITE(v5, 0, 7, 16, 32, 16, 32, 0.8, 0.1, 0.5);
    expect_one(v5, usual, 1, 0.4);

    g_autoptr(Fake) v7 = fake_new(IMAGES "output:-1,7", NULL, NULL);
    FAKE_WRITE(v7, 0, 7, 0, 8, 16, 24, 48, 3, 0.6);
    expect_one(v7, usual, 3, 0.6);
}

static void test_yolox(void)
{
    g_autoptr(Fake) fake = fake_new(IMAGES "output:1,42,7", NULL, NULL);
    FAKE_WRITE(fake, 0, (32 + 2) * 7, 1, 1, 0, log(2), 0.8, 0.1, 0.5);
    expect_one(fake, usual, 1, 0.4);

    fake_fill(fake, 0, 0);
    FAKE_WRITE(fake, 0, 31 * 7, 28, 60);
    FAKE_WRITE(fake, 0, 0, 16, 32, 16, 32, 0.8, 0.1, 0.5);
    expect_one(fake, usual, 1, 0.4);
}

static void test_oriented(void)
{
    /* A long box, the same again, and then one that crosses it within the same bounds. */
    g_autoptr(Fake) fake = fake_new(IMAGES "output0:1,7,42", TWO_CLASSES "obb", NULL);
    FAKE_SPREAD(fake, 0, 0, 42, 16, 32, 30, 5, 0, 0.9, atan2(4, 3));
    FAKE_SPREAD(fake, 0, 1, 42, 16, 32, 30, 5, 0, 0.5, atan2(4, 3) + 0.02);
    const NnObject *object = expect_one(fake, (NnBox){5, 18.5, 27, 45.5}, 1, 0.9);
    g_assert_true(object->has_corners);
    assert_near(object->corners.at[0][0], 5);
    assert_near(object->corners.at[1][1], 18.5);
    FAKE_SPREAD(fake, 0, 2, 42, 16, 32, 30, 5, 0, 0.8, -atan2(4, 3));
    g_assert_cmpuint(fake_decode(fake)->objects->len, ==, 2);
}

static void test_heads(void)
{
    static const struct {
        const char *ports;
        int start, step; /* of anchor 1 in cell (1, 2) of stride 16 */
    } anchored[] = {
        {IMAGES "a:1,3,8,4,7 b:1,3,4,2,7", (8 + 5) * 7, 1},
        {IMAGES "a:1,21,8,4 b:1,21,4,2", 7 * 8 + 5, 8},
        {IMAGES "a:1,8,4,21 b:1,4,2,21", 5 * 21 + 7, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(anchored); i++) {
        g_autoptr(Fake) fake =
            fake_new(anchored[i].ports, "anchors=[[1,1,1,1,1,1],[1,1,16,32,1,1]]", NULL);
        fake_fill(fake, 0, -9);
        fake_fill(fake, 1, -9);
        FAKE_SPREAD(fake, 1, anchored[i].start, anchored[i].step, -log(3), -log(3), 0, 0, log(4),
                    -9, log(3));
        expect_one(fake, usual, 1, 0.6);
    }

    /* Cell (1, 3) of stride 8, with sides 1, 1, 1.5 and 2 cells away. */
    g_autoptr(Fake) split = fake_new(
        IMAGES "a:1,64,8,4 b:1,2,8,4 c:1,1,8,4 d:1,64,4,2 e:1,2,4,2 f:1,1,4,2", NULL, NULL);
    FAKE_SPREAD(split, 0, 13, 32, [1] = 30, [17] = 30, [33] = 30, 30, [50] = 30);
    FAKE_SPREAD(split, 1, 13, 32, 0.1, 0.9);
    expect_one(split, (NnBox){4, 20, 24, 44}, 1, 0.9);

    g_autoptr(Fake) joined = fake_new(IMAGES "a:1,66,8,4 b:1,66,4,2", NULL, NULL);
    fake_fill(joined, 0, -9);
    fake_fill(joined, 1, -9);
    FAKE_SPREAD(joined, 0, 13, 32, [1] = 30, [17] = 30, [33] = 30, 30, [50] = 30, [65] = log(9));
    expect_one(joined, (NnBox){4, 20, 24, 44}, 1, 0.9);
}

static Fake *with_layout(const char *ports, const char *layout)
{
    return fake_new(ports, NULL, &(NnSettingsParams){.properties[NN_SETTING_LAYOUT] = layout});
}

static void test_named_layouts(void)
{
    g_autoptr(Fake) flat = with_layout(IMAGES "y:-1,7", "batch, x1,y1,x2,y2, Score,class");
    FAKE_WRITE(flat, 0, 0, 0, 8, 16, 24, 48, 0.6, 3, 0, 8, 16, 24, 48, 0.5, 4);
    expect_one(flat, usual, 3, 0.6);

    g_autoptr(Fake) apart =
        with_layout(IMAGES "a:1,3,9 skipped:1,5 b:1,9,4", "background,logits;;y1,x1,h,w");
    FAKE_SPREAD(apart, 0, 2, 9, 0, 0, log(8));
    FAKE_WRITE(apart, 2, 2 * 4, 0.25, 0.25, 0.5, 0.5);
    expect_one(apart, usual, 2, 0.8);

    static const char *const refused[][2] = {
        {"x1,y1,x2,y2,scor", "its words are: _:N, batch"},
        {"x1,y1,x2,h,w,score", "needs a box"},
        {"x1,y1,x2,y2,score,score", "a word twice"},
        {"x1,y1,x2,y2,score", "does not fit its outputs \"y\""},
        {"x1,y1,x2,y2,score,class,_;count", "does not fit"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(Fake) fake = with_layout(IMAGES "y:1,20,7", refused[i][0]);
        assert_mentions(fake->error->message, refused[i][1]);
    }
}

static void test_distributions(void)
{
    /* Cell (1, 3) of stride 8, with sides 1, 1, 1.5 and 2 cells away. */
    g_autoptr(Fake) plus = fake_new(IMAGES "output:1,43,34", NULL, NULL);
    FAKE_WRITE(plus, 0, 13 * 34, 0.1, 0.9, [3] = 30, [11] = 30, [19] = 30, 30, [28] = 30);
    expect_one(plus, (NnBox){0, 16, 20, 40}, 1, 0.9);

    g_autoptr(Fake) eleven = fake_new("data:1,3,64,32 > output:1,42,46", "names=['a', 'b']", NULL);
    FAKE_WRITE(eleven, 0, 13 * 46, 0.1, 0.9, [3] = 30, [14] = 30, [25] = 30, 30, [37] = 30);
    expect_one(eleven, (NnBox){3.5, 19.5, 23.5, 43.5}, 1, 0.9);

    g_autoptr(Fake) pico = fake_new(
        IMAGES "a:1,32,2 b:1,8,2 c:1,2,2 d:1,1,2 e:1,32,32 f:1,8,32 g:1,2,32 h:1,1,32", NULL, NULL);
    FAKE_WRITE(pico, 0, 13 * 2, 0.1, 0.9);
    FAKE_WRITE(pico, 4, 13 * 32, [1] = 30, [9] = 30, [17] = 30, 30, [26] = 30);
    expect_one(pico, (NnBox){4, 20, 24, 44}, 1, 0.9);
}

static void test_fastestdet(void)
{
    g_autoptr(Fake) fake = fake_new(IMAGES "map:1,7,4,2", NULL, NULL);
    FAKE_SPREAD(fake, 0, 2 * 2 + 1, 8, 0.9, 0, 0, 0, 0, 0.2, 0.8);
    expect_one(fake, usual, 1, pow(0.9, 0.6) * pow(0.8, 0.4));
}

static void test_detr(void)
{
    g_autoptr(Fake) detr = fake_new(IMAGES "logits:1,100,92 pred_boxes:1,100,4", NULL, NULL);
    fake_fill(detr, 1, 0.5);
    FAKE_WRITE(detr, 0, 92 + 17, log(91 * 4));
    FAKE_WRITE(detr, 0, 91, 20);
    g_assert_cmpstr(expect_one(detr, usual, 17, 0.8)->class.label, ==, "cat");

    g_autoptr(Fake) rf = fake_new(IMAGES "labels:1,300,4 dets:1,300,4", NULL, NULL);
    fake_fill(rf, 1, 0.5);
    FAKE_WRITE(rf, 0, 7, log(3));
    expect_one(rf, usual, 3, 0.75);
}

static void test_ultralytics_rt_detr(void)
{
    g_autoptr(Fake) fake =
        fake_new(IMAGES "output0:1,300,6", TWO_CLASSES "detect|head=RTDETRDecoder", NULL);
    FAKE_WRITE(fake, 0, 0, 0.5, 0.5, 0.5, 0.5, 0.7, 1);
    expect_one(fake, usual, 1, 0.7);
    FAKE_WRITE(fake, 0, 4, 0.7, 0.8);
    expect_one(fake, usual, 1, 0.8);
}

static void test_final_boxes(void)
{
    g_autoptr(Fake) rt = fake_new(
        "images:1,3,64,32 orig_target_sizes:-1,2:int64 > labels:1,3:int64 boxes:1,3,4 scores:1,3",
        NULL, NULL);
    FAKE_WRITE(rt, 0, 1, 5);
    FAKE_WRITE(rt, 1, 4, 8, 16, 24, 48);
    FAKE_WRITE(rt, 2, 1, 0.9);
    expect_one(rt, usual, 5, 0.9);
    g_autoptr(NnTensor) size = nn_settings_feed(rt->settings, &rt->inputs[1], 32, 64);
    g_assert_true(size->type == NN_INT64 && nn_tensor_integer(size, 0) == 32 &&
                  nn_tensor_integer(size, 1) == 64);

    g_autoptr(Fake) ssd = fake_new("x:1,64,32,3:uint8 > detection_boxes:1,2,4 "
                                   "detection_classes:1,2 detection_scores:1,2 num_detections:1",
                                   NULL, NULL);
    FAKE_WRITE(ssd, 0, 0, 0.125, 0.25, 0.75, 0.5, 0, 0, 1, 1);
    fake_fill(ssd, 1, 4);
    fake_fill(ssd, 2, 0.9);
    fake_fill(ssd, 3, 1);
    expect_one(ssd, (NnBox){8, 8, 16, 48}, 4, 0.9);

    g_autoptr(Fake) bare = fake_new(IMAGES "bboxes:-1,4", NULL, NULL);
    FAKE_WRITE(bare, 0, 0, 0.25, 0.25, 0.75, 0.75);
    expect_one(bare, usual, 0, 1);

    g_autoptr(Fake) paddle = fake_new("image:1,3,64,32 scale_factor:1,2 > nms:-1,6", NULL, NULL);
    FAKE_WRITE(paddle, 0, 0, 2, 0.6, 8, 16, 24, 48, -1, 0.9, 0, 0, 9, 9);
    expect_one(paddle, usual, 2, 0.6);
}

static void test_faces(void)
{
    g_autoptr(Fake) yunet = fake_new(
        IMAGES "cls_8:1,32,1 obj_8:1,32,1 bbox_8:1,32,4 kps_8:1,32,10 cls_16:1,8,1 obj_16:1,8,1 "
               "bbox_16:1,8,4 kps_16:1,8,10 cls_32:1,2,1 obj_32:1,2,1 bbox_32:1,2,4 kps_32:1,2,10",
        NULL, NULL);
    FAKE_WRITE(yunet, 4, 3, 0.9);
    FAKE_WRITE(yunet, 5, 3, 0.8);
    FAKE_WRITE(yunet, 6, 3 * 4, 0, 1, 0, log(2));
    FAKE_WRITE(yunet, 7, 3 * 10 + 8, 0.25, 0.5);
    expect_point(expect_one(yunet, usual, 0, 0.72), 4, 20, 24, 1);

    g_autoptr(Fake) ultra = fake_new(IMAGES "scores:1,119,2 boxes:1,119,4", NULL, NULL);
    FAKE_WRITE(ultra, 0, 0, 0.1, 0.9);
    FAKE_WRITE(ultra, 1, 0, 0.25, 0.25, 0.75, 0.75);
    g_assert_cmpstr(expect_one(ultra, usual, 0, 0.9)->class.label, ==, "face");

    /* With offsets. Prior 32 * 3 + 2 * 2 is the smaller one, 32 wide, of the cell at (8, 24). */
    fake_fill(ultra, 0, 0);
    for (int i = 0; i < 119; i++)
        FAKE_WRITE(ultra, 1, 4 * i, 2.5, 2.5, 5 * log(0.5), 0);
    FAKE_WRITE(ultra, 0, 100 * 2, 0.1, 0.9);
    expect_one(ultra, usual, 0, 0.9);

    /* Anchor 512 + 6 * 9 is the first of the coarse cell (1, 1), at (24, 24). */
    g_autoptr(Fake) blaze = fake_new("x:1,128,128,3 > a:1,896,16 b:1,896,1", NULL, NULL);
    FAKE_WRITE(blaze, 0, 566 * 16, -8, 8, 16, 32, 1, 2);
    FAKE_WRITE(blaze, 1, 566, log(3));
    expect_point(expect_one(blaze, usual, 0, 0.75), 0, 25, 26, 1);

    /* A neighbour with a score of a third of theirs together pulls it by as much. */
    FAKE_WRITE(blaze, 0, 567 * 16, -8, 11, 16, 32, 4, 2);
    FAKE_WRITE(blaze, 1, 566, 30, log(0.5 / 0.4999));
    expect_point(expect_one(blaze, (NnBox){8, 17, 24, 49}, 0, 1), 0, 26, 26, 1);
}

static void test_ssd_heads(void)
{
    /* The usual anchors: row, centre and size. The second level starts at row 1,083. */
    static const double anchors[][5] = {
        {3 * (9 * 19 + 9), 150, 150, 30, 30},
        {3 * (9 * 19 + 9) + 2, 150, 150, 42.4264, 84.8528},
        {1083 + 6 * (4 * 10 + 5) + 1, 165, 135, 148.4924, 74.2462},
        {1916, 150, 150, 292.4038, 292.4038},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(anchors); i++) {
        const double *a = anchors[i];
        const int64_t row = (int64_t) a[0];
        g_autoptr(Fake) fake = fake_new("x:1,300,300,3 > a:1,1917,1,4 b:1,1917,91", NULL, NULL);
        FAKE_WRITE(fake, 0, row * 4, 1, -2, 5 * log(0.5), 5 * log(0.25));
        const NnBox box = nn_box_around(a[1] - a[3] / 5, a[2] + a[4] / 10, a[3] / 4, a[4] / 2);
        FAKE_WRITE(fake, 1, row * 91, 0.9, 0.1, 0.2, 0.8);
        g_assert_cmpstr(expect_one(fake, box, 3, 0.8)->class.label, ==, "car");

        fake_fill(fake, 1, -5);
        FAKE_WRITE(fake, 1, row * 91, 9, log(4));
        expect_one(fake, box, 1, 0.8);
    }

    g_autoptr(Fake) bare =
        fake_new("x:1,320,320,3 > a:1,19206,90 b:1,19206,4", "nnfilter.family=efficientdet", NULL);
    g_assert_null(fake_decode(bare));
    assert_mentions(bare->error->message, "set anchors");
}

static void test_faces_with_points(void)
{
    /* The second anchor of cell (1, 2) at stride 16. */
    g_autoptr(Fake) scrfd = fake_new(
        IMAGES "a:64,1 b:16,1 c:4,1 d:64,4 e:16,4 f:4,4 g:64,10 h:16,10 i:4,10", NULL, NULL);
    FAKE_WRITE(scrfd, 1, 11, 0.8);
    FAKE_WRITE(scrfd, 4, 11 * 4, 0.5, 1, 0.5, 1);
    FAKE_WRITE(scrfd, 7, 11 * 10 + 8, 0.25, -0.5);
    expect_point(expect_one(scrfd, usual, 0, 0.8), 4, 20, 24, 1);

    /* Prior 64 + 2 * 2 is the smaller one of the cell at (8, 24): 64 wide, or 96 for plates. */
    g_autoptr(Fake) retina = fake_new(IMAGES "a:1,84,4 b:1,84,2 c:1,84,10", NULL, NULL);
    FAKE_WRITE(retina, 0, 68 * 4, 1.25, 1.25, 5 * log(0.25), 5 * log(0.5));
    FAKE_WRITE(retina, 1, 68 * 2, 0, log(4));
    FAKE_WRITE(retina, 2, 68 * 10 + 2, 2.5, 0);
    expect_point(expect_one(retina, usual, 0, 0.8), 1, 24, 24, 1);

    g_autoptr(Fake) plate = fake_new(IMAGES "a:84,4 b:84,2 c:84,8", NULL, NULL);
    FAKE_WRITE(plate, 1, 0, 1, 0);
    FAKE_WRITE(plate, 1, 68 * 2, 0.1, 0.9);
    FAKE_WRITE(plate, 2, 68 * 8, 1, 1, -1, 1, -1, -1, 1, -1);
    const NnObject *found = expect_one(plate, (NnBox){0, 0, 32, 64}, 0, 0.9);
    g_assert_true(found->has_corners);
    assert_near(found->corners.at[1][0], 17.6);
    assert_near(found->corners.at[1][1], 14.4);

    g_autoptr(Fake) centre =
        fake_new(IMAGES "a:1,1,16,8 b:1,2,16,8 c:1,2,16,8 d:1,10,16,8", NULL, NULL);
    FAKE_WRITE(centre, 0, 7 * 8 + 4, 0.8);
    FAKE_SPREAD(centre, 1, 7 * 8 + 4, 128, log(8), log(4));
    FAKE_SPREAD(centre, 2, 7 * 8 + 4, 128, 0.5, -0.5);
    FAKE_SPREAD(centre, 3, 7 * 8 + 4, 128, 0, 0, 0.25, 0.75);
    expect_point(expect_one(centre, usual, 0, 0.8), 1, 20, 24, 1);
}

static void test_hands_and_bodies(void)
{
    /* Anchor 1152 + 6 * 13 is the first of the coarse cell (1, 1), at (24, 24). */
    g_autoptr(Fake) palm = fake_new("x:1,192,192,3 > a:1,2016,18 b:1,2016,1", NULL, NULL);
    FAKE_WRITE(palm, 0, 1230 * 18, -8, 8, 16, 32, [16] = 1, 2);
    FAKE_WRITE(palm, 1, 1230, log(3));
    expect_point(expect_one(palm, usual, 0, 0.75), 6, 25, 26, 1);

    g_autoptr(Fake) hand =
        fake_new(IMAGES "Identity_3:1,63 Identity_2:1,1 Identity:1,63 Identity_1:1,1", NULL, NULL);
    fake_fill(hand, 2, 20);
    FAKE_WRITE(hand, 2, 3, 8, 16);
    fake_fill(hand, 3, 0.9);
    expect_point(expect_one(hand, (NnBox){8, 16, 20, 20}, 0, 0.9), 1, 8, 16, 1);

    g_autoptr(Fake) body = fake_new(IMAGES "a:1,195 b:1,1", NULL, NULL);
    fake_fill(body, 0, 20);
    FAKE_WRITE(body, 0, 5, 8, 16, 0, log(3));
    FAKE_WRITE(body, 0, 33 * 5, 1, 1);
    fake_fill(body, 1, 0.9);
    expect_point(expect_one(body, (NnBox){8, 16, 20, 20}, 0, 0.9), 1, 8, 16, 0.75);

    /* Point 1 moves to between two hot cells, and ignores a third that is out of reach. The
     * others have no heat, and stay. */
    g_autoptr(Fake) refined = fake_new(IMAGES "a:1,195 b:1,1 c:1,16,8,39", NULL, NULL);
    fake_fill(refined, 0, 20);
    FAKE_WRITE(refined, 0, 5, 8, 16, 0, log(3));
    fake_fill(refined, 1, 0.9);
    fake_fill(refined, 2, -30);
    FAKE_SPREAD(refined, 2, (3 * 8 + 2) * 39 + 1, 39, 30, 30, -30, -30, 30);
    expect_point(expect_one(refined, (NnBox){10, 12, 20, 20}, 0, 0.9), 1, 10, 12, 0.75);

    g_autoptr(Fake) heat = fake_new(IMAGES "heatmaps:1,2,16,8", NULL, NULL);
    FAKE_WRITE(heat, 0, 4 * 8 + 2, 0.9, 0.2);
    FAKE_SPREAD(heat, 0, 128 + 11 * 8 + 6, 8, 0.3, 0.5);
    expect_point(expect_one(heat, (NnBox){9, 16, 24, 47}, 0, 0.7), 1, 24, 47, 0.5);

    /* A peak in the last row is not moved along it. */
    FAKE_WRITE(heat, 0, 128 + 15 * 8 + 5, 0.7, 0.3);
    expect_point(expect_one(heat, (NnBox){9, 16, 20, 60}, 0, 0.8), 1, 20, 60, 0.7);
}

static void test_depth(void)
{
    g_autoptr(Fake) fake = fake_new("x:1,3,2,2 > depth:1,2,2", NULL, NULL);
    FAKE_WRITE(fake, 0, 0, 100, 300, 1100, 900);
    const NnMask *mask = &fake_decode(fake)->mask;
    g_assert_true(mask->is_depth);
    g_assert_cmpmem(mask->data, 4, ((uint8_t[]){0, 51, 255, 204}), 4);
}

static void test_lines_of_text(void)
{
    /* A level bar, a slanted one, a faint one and a speck. */
    g_autoptr(Fake) fake = fake_new("x:1,3,64,64 > sigmoid_0.tmp_0:1,1,64,64:scores", NULL, NULL);
    for (int i = 0; i < 5 * 21; i++) {
        FAKE_WRITE(fake, 0, (5 + i / 21) * 64 + 10 + i % 21, 0.9);
        FAKE_WRITE(fake, 0, (55 + i / 21) * 64 + 10 + i % 21, 0.4);
    }
    for (int i = 0; i < 64 * 64; i++) {
        const int x = i % 64, y = i / 64, along = 2 * x + y, across = 2 * y - x;
        if (along >= 60 && along <= 130 && across >= 20 && across <= 30)
            FAKE_WRITE(fake, 0, i, 0.8);
    }
    FAKE_WRITE(fake, 0, 60, 1);
    const GArray *lines = fake_decode(fake)->objects;
    g_assert_cmpuint(lines->len, ==, 2);

    const NnObject *level = &g_array_index(lines, NnObject, 0), *slanted = level + 1;
    const float wanted[4][2] = {{8, 3}, {33, 3}, {33, 12}, {8, 12}};
    for (int i = 0; i < 8; i++)
        assert_near(level->corners.at[i / 2][i % 2], wanted[i / 2][i % 2]);
    assert_near(level->class.score, 0.9);
    const float(*at)[2] = slanted->corners.at;
    assert_near((at[1][1] - at[0][1]) / (at[1][0] - at[0][0]), 0.5);
    g_assert_cmpfloat(nn_quad_edge(&slanted->corners, 0), >,
                      3 * nn_quad_edge(&slanted->corners, 1));
}

static void test_landmarks(void)
{
    g_autoptr(Fake) movenet = fake_new("x:1,64,32,3:int32 > y:1,1,17,3", NULL, NULL);
    fake_fill(movenet, 0, 0.75);
    FAKE_WRITE(movenet, 0, 3, 0.125, 0.25);
    expect_point(expect_one(movenet, (NnBox){8, 8, 24, 48}, 0, 0.75), 1, 8, 8, 0.75);

    g_autoptr(Fake) mesh = fake_new(IMAGES "points:1,1404 presence:1,1", NULL, NULL);
    fake_fill(mesh, 0, 20);
    FAKE_WRITE(mesh, 0, 3, 8, 16, -3);
    FAKE_WRITE(mesh, 1, 0, log(3));
    assert_near(expect_one(mesh, (NnBox){8, 16, 20, 20}, 0, 0.75)->points[1].z, -3);
    FAKE_WRITE(mesh, 1, 0, -1);
    g_assert_cmpuint(fake_decode(mesh)->objects->len, ==, 0);
}

static void expect_best_class(const char *ports, const double values[4], int class_id, double score)
{
    g_autoptr(Fake) fake = fake_new(ports, NULL, NULL);
    fake_write(fake, 0, 0, 1, values, 4);
    const GArray *classes = fake_decode(fake)->classes;
    g_assert_cmpuint(classes->len, ==, 3);
    g_assert_cmpint(g_array_index(classes, NnClass, 0).id, ==, class_id);
    assert_near(g_array_index(classes, NnClass, 0).score, score);
}

static void test_softmax_only_where_needed(void)
{
    expect_best_class(IMAGES "y:1,4:scores", (double[]){0.1, 0.9, 0.8, 0}, 1, 0.9);
    expect_best_class(IMAGES "y:1,4:linear", (double[]){0, 0, 1, 0}, 2, G_E / (G_E + 3));
    expect_best_class(IMAGES "y:1,4,1,1:float16", (double[]){0, 0, 1, 0}, 2, 1);
    expect_best_class(IMAGES "y:1,4", (double[]){0, 0, 0, log(12)}, 3, 0.8);
}

static void test_masks(void)
{
    g_autoptr(Fake) classes = fake_new("x:1,3,4,2 > seg:1,21,4,2", NULL, NULL);
    FAKE_WRITE(classes, 0, 8 * 8 + 2, 1, 1);
    const NnMask *mask = &fake_decode(classes)->mask;
    g_assert_cmpmem(mask->data, mask->width * mask->height, "\0\0\10\10\0\0\0\0", 8);
    g_assert_cmpstr(g_array_index(mask->classes, NnClass, 1).label, ==, "cat");
    assert_near(g_array_index(mask->classes, NnClass, 1).score, 0.25);

    /* Interleaved, in rows that fill no whole vector. Of equal scores the first wins. */
    g_autoptr(Fake) odd = fake_new("x:1,2,7,3 > seg:1,2,7,5", NULL, NULL);
    FAKE_SPREAD(odd, 0, 1, 11, 1, 1, 1, 1);
    FAKE_WRITE(odd, 0, 13 * 5, -2, -3, -1, -1, -4);
    g_assert_cmpmem(fake_decode(odd)->mask.data, 14, "\1\0\2\0\3\0\4\0\0\0\0\0\0\2", 14);
    g_assert_null(odd->results->doubt);
    FAKE_WRITE(odd, 0, 13 * 5 + 4, NAN);
    assert_mentions(fake_decode(odd)->doubt, "NaN");

    g_autoptr(Fake) alpha = fake_new("x:1,3,2,2 > mask:1,1,2,2", NULL, NULL);
    FAKE_WRITE(alpha, 0, 0, 0, 0.2, 1, 1);
    g_assert_cmpmem(fake_decode(alpha)->mask.data, 4, "\0\63\377\377", 4);
    FAKE_WRITE(alpha, 0, 0, -20, log(0.25), 20, NAN);
    g_assert_cmpmem(fake_decode(alpha)->mask.data, 4, "\0\63\377\0", 4);
}

static void test_matting(void)
{
    g_autoptr(Fake) fake = fake_new(
        "src:1,3,2,4 r1i:-1,-1,-1,-1 downsample_ratio:1 > fgr:1,3,2,4 pha:1,1,2,4 r1o:1,16,1,2",
        NULL, NULL);
    fake_fill(fake, 0, 0.5);
    /* Alpha is never a logit, even where it overshoots. */
    FAKE_WRITE(fake, 1, 0, 0, 0.2, 0.6, 1, 1.5, -0.5, 0.4, 0.8);
    const NnMask *mask = &fake_decode(fake)->mask;
    g_assert_true(mask->width == 4 && mask->box.x2 == 4 && mask->box.y2 == 2 && !mask->classes);
    g_assert_cmpmem(mask->data, mask->width * mask->height,
                    ((uint8_t[]){0, 51, 153, 255, 255, 0, 102, 204}), 8);
    g_assert_cmpstr(fake->settings->text[NN_SETTING_STATE], ==, "r1o:r1i,r2o:r2i,r3o:r3i,r4o:r4i");

    g_autoptr(NnTensor) small = nn_settings_feed(fake->settings, &fake->inputs[2], 320, 240);
    g_autoptr(NnTensor) large = nn_settings_feed(fake->settings, &fake->inputs[2], 1152, 2048);
    g_assert_true(nn_tensor_real(small, 0) == 1 && nn_tensor_real(large, 0) == 0.25);
}

static void test_text(void)
{
    g_autoptr(Fake) fake =
        fake_new("x:1,3,32,128 > y:1,8,12", "character=a\nß\n字\n3\n4\n5\n6\n7\n8\n9\n", NULL);
    static const int steps[] = {1, 1, 0, 1, 11, 2, 3, 3};
    for (int i = 0; i < 8; i++)
        FAKE_WRITE(fake, 0, i * 12 + steps[i], 1);
    FAKE_WRITE(fake, 0, 5 * 12 + 2, 0.6, 0.4);
    g_assert_cmpstr(fake_decode(fake)->text, ==, "aa ß字");
    assert_near(fake->results->text_score, 0.92);

    g_autoptr(Fake) mute = fake_new("x:1,3,32,128 > y:1,8,12", NULL, NULL);
    g_assert_null(fake_decode(mute));
    assert_mentions(mute->error->message, "labels-file");
}

static void test_embedding(void)
{
    g_autoptr(Fake) fake = fake_new(IMAGES "embedding:1,3", NULL, NULL);
    FAKE_WRITE(fake, 0, 0, 1, -2, 3);
    const GArray *values = fake_decode(fake)->embedding;
    g_assert_true(values->len == 3 && g_array_index(values, float, 1) == -2);

    g_autoptr(Fake) huge = fake_new(IMAGES "embedding:1,1048577", NULL, NULL);
    g_assert_null(fake_decode(huge));
    assert_mentions(huge->error->message, "limit");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/answers/yolov8-pose", test_yolov8_pose);
    g_test_add_func("/answers/yolov8-mask", test_yolov8_mask);
    g_test_add_func("/answers/yolo-rows", test_yolo_rows);
    g_test_add_func("/answers/yolox", test_yolox);
    g_test_add_func("/answers/oriented", test_oriented);
    g_test_add_func("/answers/heads", test_heads);
    g_test_add_func("/answers/named-layouts", test_named_layouts);
    g_test_add_func("/answers/distributions", test_distributions);
    g_test_add_func("/answers/fastestdet", test_fastestdet);
    g_test_add_func("/answers/detr", test_detr);
    g_test_add_func("/answers/ultralytics-rt-detr", test_ultralytics_rt_detr);
    g_test_add_func("/answers/final-boxes", test_final_boxes);
    g_test_add_func("/answers/ssd-heads", test_ssd_heads);
    g_test_add_func("/answers/faces", test_faces);
    g_test_add_func("/answers/faces-with-points", test_faces_with_points);
    g_test_add_func("/answers/hands-and-bodies", test_hands_and_bodies);
    g_test_add_func("/answers/depth", test_depth);
    g_test_add_func("/answers/lines-of-text", test_lines_of_text);
    g_test_add_func("/answers/landmarks", test_landmarks);
    g_test_add_func("/answers/softmax-only-where-needed", test_softmax_only_where_needed);
    g_test_add_func("/answers/masks", test_masks);
    g_test_add_func("/answers/text", test_text);
    g_test_add_func("/answers/embedding", test_embedding);
    g_test_add_func("/answers/matting", test_matting);
    return g_test_run();
}
