/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each known layout gets its family, and no values in its outputs upset the decoder. */
#include <math.h>

#include "fake.h"
#include "vision/families/family.h"

#define ULTRALYTICS "imgsz=[320, 320]|stride=32|names={0: 'a', 1: 'b'}|task="
#define IMAGES "images:1,3,320,320 > "
#define CELL "[1,1,2,2,3,3,4,4,5,5,6,6,7,7,8,8,9,9]"
#define YUNET_LEVEL(s, n) \
    " cls_" #s ":1," #n ",1 obj_" #s ":1," #n ",1 bbox_" #s ":1," #n ",4 kps_" #s ":1," #n ",10"

static const struct Layout {
    const char *family; /* NULL if it must get none */
    const char *doubt;  /* what its warning names; NULL if it must have none */
    const char *ports, *metadata;
} layouts[] = {
    {"yolov8", NULL, IMAGES "output0:1,6,2100", ULTRALYTICS "detect"},
    {"yolov8", NULL, IMAGES "output0:1,2100,6", ULTRALYTICS "detect"},
    {"yolov8", NULL, IMAGES "output0:1,38,2100 output1:1,32,80,80", ULTRALYTICS "segment"},
    {"yolov8", NULL, IMAGES "output0:1,18,400", ULTRALYTICS "pose|kpt_shape=[4, 3]"},
    {"yolov8", "family=yolov8", IMAGES "output0:1,84,2100"},
    {"yolov8", "family=yolov8", IMAGES "output:1,2100,84"},
    {"yolov8", "keypoint-shape", IMAGES "output0:1,56,2100"},
    {"yolo-end2end", NULL, IMAGES "output0:1,300,6", ULTRALYTICS "detect|end2end=True"},
    {"yolo-end2end", NULL, IMAGES "output0:1,300,6", ULTRALYTICS "detect|end2end=False"},
    {"yolo-end2end", NULL, "images:1,3,64,64 > output0:1,84,6", ULTRALYTICS "detect|end2end=True"},
    {"yolo-end2end", NULL, IMAGES "output0:1,300,38 output1:1,32,80,80", ULTRALYTICS "segment"},
    {"yolo-end2end", NULL, IMAGES "output0:1,300,57", ULTRALYTICS "pose|kpt_shape=[17, 3]"},
    /* At these sizes, two strides have 300 cells. */
    {"yolo-end2end", NULL, "images:1,3,384,640 > output0:1,300,6", ULTRALYTICS "detect"},
    {"yolo-end2end", NULL, "images:1,3,192,320 > output0:1,300,57",
     ULTRALYTICS "pose|kpt_shape=[17, 3]"},
    {"yolo-end2end", "family=", "images:1,3,384,640 > output0:1,300,6"},
    {"yolo-end2end", "family=", IMAGES "output0:1,300,6"},
    {"ultralytics-rt-detr", NULL, IMAGES "output0:1,300,6",
     ULTRALYTICS "detect|head=RTDETRDecoder"},
    {"ultralytics-rt-detr", NULL, IMAGES "output0:1,300,84",
     "task=detect|description=Ultralytics rtdetr-l model"},
    {"yolov5", NULL, IMAGES "output0:1,6300,85", "stride=32"},
    {"yolov5", "family=", IMAGES "output:1,6300,6 a:1,3,40,40,6"},
    {"yolov5", "family=", IMAGES "output0:1,6300,39 output1:1,32,80,80"},
    {"yolov7-nms", "family=", IMAGES "output:-1,7"},
    {"yolox", NULL, IMAGES "output:1,2100,85"},
    {"yolox", "family=", "input:1,3,320,320 > 798:1,2100,6"},
    {"yolo-obb", NULL, IMAGES "output0:1,7,2100", ULTRALYTICS "obb"},
    {"yolo-obb", NULL, IMAGES "output0:1,300,7", ULTRALYTICS "obb|end2end=True"},
    {"yolov5-heads", "anchors", IMAGES "a:1,3,40,40,6 b:1,3,20,20,6 c:1,3,10,10,6"},
    {"yolov5-heads", "anchors",
     IMAGES "a:1,75,40,40:linear b:1,75,20,20:linear c:1,75,10,10:linear"},
    {"yolov8-heads", "family=", IMAGES "a:1,75,40,40 b:1,75,20,20 c:1,75,10,10"},
    {"yolov8-heads", "family=", IMAGES "a:1,40,40,2 b:1,40,40,64 c:1,20,20,2 d:1,20,20,64"},
    {"detector", "mean and std", IMAGES "a:1,50,13 b:1,50,3",
     "nnfilter.layout=cx,cy,w,h,objectness,corners;logits"},
    {"nanodet", "family=", "data:1,3,320,320 > output:1,2100,112"},
    {"nanodet", NULL,
     IMAGES
     "c8:1,1600,80 c16:1,400,80 c32:1,100,80 dis_pred_8:1,1600,32 d16:1,400,32 d32:1,100,32"},
    {"nanodet", "family=", "data:1,3,320,320 > output:1,2125,112"},
    {"picodet", NULL,
     IMAGES
     "a.tmp_0:1,1600,3 b:1,400,3 c:1,100,3 d:1,25,3 e:1,1600,32 f:1,400,32 g:1,100,32 h:1,25,32"},
    {"fastestdet", "family=", IMAGES "758:1,85,20,20"},
    {"detr", NULL, IMAGES "logits:1,100,92 pred_boxes:1,100,4"},
    {"detr", NULL, IMAGES "dets:1,300,4 labels:1,300,4"},
    {"detr", "mean and std", IMAGES "logits:1,300,80 pred_boxes:1,300,4"},
    {"rt-detr", NULL,
     "images:1,3,320,320 orig_target_sizes:1,2:int64 > labels:1,300:int64 boxes:1,300,4 "
     "scores:1,300"},
    {"ssd", NULL,
     "x:1,300,300,3:uint8 > detection_boxes:1,10,4 detection_classes:1,10 detection_scores:1,10 "
     "num_detections:1"},
    {"ssd", "mean and std",
     "x:1,300,300,3 > TFLite_Detection_PostProcess:1,10,4 b:1,10 c:1,10 d:1"},
    {"ssd-heads", "family=", "x:1,300,300,3 > concat:1,1917,1,4 concat_1:1,1917,91"},
    {"ssd-heads", "family=", "x:1,320,320,3 > scores:1,2034,2 encodings:1,2034,4"},
    {"efficientdet", "mean and std", "x:1,320,320,3 > a:1,19206,90 b:1,19206,4",
     "nnfilter.family=efficientdet|nnfilter.anchors=" CELL "," CELL "," CELL "," CELL "," CELL},
    {"boxes", "family=", IMAGES "boxes:-1,4 labels:-1:int64 scores:-1"},
    {"boxes", "family=", IMAGES "dets:1,100,5 labels:1,100:int64"},
    {"paddle-boxes", "mean and std", "image:1,3,320,320 scale_factor:1,2 > nms:-1,6 count:1:int32"},
    {"yunet", NULL,
     "input:-1,3,-1,-1 >" YUNET_LEVEL(8, 1600) YUNET_LEVEL(16, 400) YUNET_LEVEL(32, 100)},
    {"ultraface", NULL, "input:1,3,480,640 > scores:1,17640,2 boxes:1,17640,4"},
    {"blazeface", NULL, "input:1,128,128,3 > regressors:1,896,16 classificators:1,896,1"},
    {"blazeface", NULL, "input:1,128,128,3 > a:1,512,1 b:1,384,1 c:1,512,16 d:1,384,16"},
    {"blazeface", NULL, "input:1,192,192,3 > a:1,2304,16 b:1,2304,1"},
    {"scrfd", NULL,
     IMAGES "a:3200,1 b:800,1 c:200,1 d:3200,4 e:800,4 f:200,4 g:3200,10 h:800,10 i:200,10"},
    {"scrfd", NULL, IMAGES "a:1,3200,1 b:1,800,1 c:1,200,1 d:1,3200,4 e:1,800,4 f:1,200,4"},
    {"retinaface", "family=", IMAGES "a:1,4200,4 b:1,4200,2 c:1,4200,10"},
    {"retinaface", "family=", IMAGES "a:5875,8 b:5875,2 c:5875,4"},
    {"centerface", NULL, IMAGES "a:1,1,80,80:scores b:1,2,80,80 c:1,2,80,80 d:1,10,80,80"},
    {"palm", NULL, "input:1,192,192,3 > a:1,2016,18 b:1,2016,1"},
    {"blazepose-detector", NULL, "input:1,224,224,3 > a:1,2254,12 b:1,2254,1"},
    {"hand", NULL,
     "input:1,224,224,3 > Identity:1,63 Identity_1:1,1 Identity_2:1,1 Identity_3:1,63"},
    {"blazepose", NULL, "input:1,256,256,3 > a:1,195 b:1,1 c:1,256,256,1 d:1,64,64,39 e:1,117"},
    {"heatmap-pose", "family=", "input:1,3,256,192 > y:1,17,64,48:linear"},
    {"heatmap-pose", NULL, "input:1,3,256,192 > heatmaps:1,133,64,48:linear"},
    {"depth", "mean and std", IMAGES "predicted_depth:1,320,320"},
    {"db-text", NULL, "x:-1,3,-1,-1 > sigmoid_0.tmp_0:1,1,320,320:scores"},
    {"ctc", NULL, "x:-1,3,-1,-1 > softmax_11.tmp_0:1,-1,97"},
    {"facemesh", NULL, "input:1,192,192,3 > landmarks:1,1,1,1404 score:1,1,1,1"},
    {"openseeface", "family=", "input:1,3,224,224 > output:1,198,28,28"},
    {"movenet", NULL, "input:1,192,192,3:int32 > output_0:1,1,17,3"},
    {"classifier", NULL, IMAGES "output0:1,2:scores", ULTRALYTICS "classify"},
    {"classifier", "mean and std", IMAGES "output:1,1000:linear"},
    {"classifier", "mean and std", IMAGES "output:1,7:linear"},
    {"classifier", "mean and std", IMAGES "output:1,512:scores"},
    {"classifier", "mean and std", IMAGES "Logits/Squeeze:1,1024:linear"},
    {"classifier", "mean and std", IMAGES "logits:1,1024"},
    {"classifier", "family=", IMAGES "Logits/AvgPool:1,1,1,1000"},
    {"embedding", "family=", IMAGES "Logits/AvgPool:1,1,1,1024"},
    {"embedding", "family=", IMAGES "/classifier/Flatten_output_0:1,576"},
    {"embedding", "family=", "input:1,3,112,112 > 683:1,512:linear"},
    {"embedding", "mean and std", IMAGES "last_hidden_state:1,401,384 pooler_output:1,384"},
    {"segmentation", "family=", IMAGES "out:1,21,320,320:linear aux:1,21,320,320"},
    {"segmentation", "family=", "x:1,257,257,3 > y:1,257,257:int64"},
    {"mask", "mean and std", "x:1,144,256,3 > y:1,144,256,1:scores"},
    {"matting", NULL,
     "src:1,3,320,320 r1i:-1,-1,-1,-1 downsample_ratio:1 > fgr:1,3,320,320 pha:1,1,320,320"},
    {"ctc", NULL, "x:1,3,32,-1 > softmax.tmp_0:1,80,97"},
    {"ctc", "family=", "x:1,1,32,100 > y:24,1,97"},

    {NULL, "no known family", IMAGES "y:1,320,320"},
    {NULL, "no known family", IMAGES "picture:1,3,320,320:linear"},
    {NULL, "no known family", IMAGES "features:1,256,20,20:linear"},
    {NULL, "no known family", IMAGES "outputs:1,2100,85"},
    {NULL, "no known family", IMAGES "boxes:1,500,4 scores:1,500,21"},
    {NULL, "no known family", IMAGES "a:1,19206,4 b:1,19206,90"},
    {NULL, "no known family", IMAGES "output0:1,84,2100:int8"},
    {NULL, "no known family", "x:1,128,128,3 > a:1,896,16:uint8 b:1,896,1:uint8"},
    {NULL, "fit both", IMAGES "y:1,2100,2100"},
};

static void test_families(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        const struct Layout *layout = &layouts[i];
        g_test_message("%s", layout->ports);
        g_autoptr(Fake) fake = fake_new(layout->ports, layout->metadata, NULL);
        g_autofree char *warnings = fake_warnings(fake);
        g_assert_cmpstr(fake->settings->text[NN_SETTING_FAMILY], ==, layout->family);
        if (layout->doubt)
            assert_mentions(warnings, layout->doubt);
        else
            g_assert_cmpstr(warnings, ==, "");
    }
}

/* The number of anchors changes with the input's size, and must not change the family. */
static void test_ultralytics_sizes(void)
{
    for (int width = 96; width <= 1280; width += 32) {
        for (int height = 96; height <= width; height += 32) {
            const int anchors = width * height / (32 * 32) * 21;
            const int shapes[][2] = {{6, anchors}, {300, 6}, {100, 6}};
            for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
                g_autofree char *ports = g_strdup_printf("images:1,3,%d,%d > output0:1,%d,%d",
                                                         height, width, shapes[i][0], shapes[i][1]);
                g_autoptr(Fake) fake = fake_new(ports, ULTRALYTICS "detect", NULL);
                g_assert_cmpstr(fake->settings->text[NN_SETTING_FAMILY], ==,
                                i ? "yolo-end2end" : "yolov8");
            }
        }
    }
}

static void test_every_family_is_listed(void)
{
    for (const NnFamily *const *family = nn_families; *family; family++) {
        bool listed = false;
        for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
            listed |= !g_strcmp0(layouts[i].family, (*family)->name);
        g_assert_true(listed);
    }
}

static void check_sane(const NnResults *results)
{
    g_assert_cmpuint(results->objects->len, <=, 300);
    for (guint i = 0; i < results->objects->len; i++) {
        const NnObject *object = &g_array_index(results->objects, NnObject, i);
        const NnBox box = object->box;
        g_assert_true(box.x1 >= 0 && box.y1 >= 0 && box.x2 <= 640 && box.y2 <= 480 &&
                      nn_box_has_area(box));
        g_assert_true(object->class.id >= 0 && object->class.score > 0 && object->class.score <= 1);
        for (const NnKeypoint *p = object->points; p && p < object->points + object->n_points; p++)
            g_assert_true(isfinite(p->x + p->y + p->z) && p->score >= 0 && p->score <= 1);
    }
    for (guint i = 0; i < results->classes->len; i++) {
        const float score = g_array_index(results->classes, NnClass, i).score;
        g_assert_true(score >= 0 && score <= 1);
    }
}

static void fill_wildly(Fake *fake, GRand *random, int round)
{
    static const double wild[] = {NAN, INFINITY, -INFINITY, 3e38, -3e38, 0, 1, 0.9};
    for (int output = 0; output < fake->n_outputs; output++) {
        const int64_t count = nn_tensor_count(fake->tensors[output]);
        fake_fill(fake, output, round < 3 ? wild[round] : 0.9);
        for (int64_t i = 0; round > 3 && i < MIN(count, 50000); i++) {
            const double value = g_rand_int_range(random, 0, 8)
                                     ? g_rand_double_range(random, -1, round == 4 ? 2 : 300)
                                     : wild[g_rand_int_range(random, 0, G_N_ELEMENTS(wild))];
            FAKE_WRITE(fake, output, count > 50000 ? g_rand_int_range(random, 0, count) : i, value);
        }
    }
}

/* A user may name any family for any model: it is refused, or it decodes within bounds. */
static void test_wild_values(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        for (const NnFamily *const *family = nn_families; layouts[i].family && *family; family++) {
            const NnSettingsParams params = {.properties[NN_SETTING_FAMILY] = (*family)->name};
            g_autoptr(Fake) fake = fake_new(layouts[i].ports, layouts[i].metadata, &params);
            const bool own = g_str_equal(layouts[i].family, (*family)->name);
            if (own)
                g_assert_no_error(fake->error);
            for (int round = own ? 0 : 5; fake->settings && round < 6; round++) {
                g_clear_error(&fake->error);
                fill_wildly(fake, random, round);
                if (fake_decode(fake))
                    check_sane(fake->results);
                else if (own)
                    assert_mentions(fake->error->message, "so its outputs are not those of");
            }
        }
    }
}

/* NaN finds nothing, and says so. */
static void test_nan(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts) && layouts[i].family; i++) {
        g_autoptr(Fake) fake = fake_new(layouts[i].ports, layouts[i].metadata, NULL);
        bool has_nan = false;
        for (int output = 0; output < fake->n_outputs; output++) {
            fake_fill(fake, output, NAN);
            has_nan |= nn_type_is_float(fake->outputs[output].type);
        }
        const NnResults *results = fake_decode(fake);
        g_assert_no_error(fake->error);
        g_assert_cmpuint(results->objects->len + results->classes->len, ==, 0);
        g_assert_null(results->embedding);
        g_assert_cmpstr(results->doubt, ==, has_nan ? "its outputs hold NaN" : NULL);
    }
}

/* Far from the first value, where it would not be noticed in passing. */
static void test_nan_in_places(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts) && layouts[i].family; i++) {
        g_autoptr(Fake) fake = fake_new(layouts[i].ports, layouts[i].metadata, NULL);
        const NnFamily *family = fake->settings->family;
        bool has_nan = false;
        for (int output = 0; output < fake->n_outputs; output++) {
            const int64_t count = nn_tensor_count(fake->tensors[output]);
            if (!nn_type_is_float(fake->outputs[output].type) || count < 4) {
                fake_fill(fake, output, 2); /* perhaps the number of rows */
                continue;
            }
            for (int64_t at = 1; at < count; at++)
                FAKE_WRITE(fake, output, at, NAN);
            has_nan = true;
        }
        if (has_nan && (!family->describes || family->locates) && !fake_decode(fake)->doubt)
            g_error("%s takes no note of NaN", layouts[i].ports);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recognition/families", test_families);
    g_test_add_func("/recognition/every-family-is-listed", test_every_family_is_listed);
    g_test_add_func("/recognition/wild-values", test_wild_values);
    g_test_add_func("/recognition/ultralytics-sizes", test_ultralytics_sizes);
    g_test_add_func("/recognition/nan", test_nan);
    g_test_add_func("/recognition/nan-in-places", test_nan_in_places);
    return g_test_run();
}
