/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From the rows that pass a gate, nndecode finds exactly what it finds in the whole tensor. */
#include <math.h>

#include "../../../gst/nnfilter/results/tensors.h"
#include "support/rig.h"

#define SIZE 192
#define CELLS (24 * 24 + 12 * 12 + 6 * 6)
#define WITNESS (24 * 24 - 1) /* the row that shows whether YOLOX's boxes are decoded */

typedef struct Detector {
    const char *settings;
    int rows, columns;
    int scores; /* columns after the box */
    bool transposed;
    bool raw; /* its boxes are in cells */
    bool ungated;
} Detector;

static const Detector detectors[] = {
    {"family=yolox", CELLS, 85, 81, false, .raw = true},
    {"family=yolox", CELLS, 85, 81, false},
    {"family=yolov5", 3 * CELLS, 25, 21, false},
    {"family=yolov8", CELLS, 84, 80, true},
    {"family=yolov8", CELLS, 84, 80, false},
    {"layout=cx,cy,w,h,score,scored-points:17,pixels", CELLS, 56, 1, true},
    /* Only all of its rows tell whether the boxes are in pixels. */
    {"layout=cx,cy,w,h,classes", CELLS, 84, 80, true, .ungated = true},
};

typedef enum Twist {
    PLAIN,
    IN_A_BATCH,
    LOW_THRESHOLD,
    LOW_CLASS_THRESHOLD,
    NAN_FIRST,
    NAN_SCORE,
    TWISTS,
} Twist;

/* One row in 25 is an object, and as many are nearly one. */
static double value_at(const Detector *detector, Twist twist, int row, int column)
{
    if ((twist == NAN_FIRST && !row && !column) || (twist == NAN_SCORE && row == 30 && column == 4))
        return NAN;
    const double noise = (row * 37 + column * 101) % 97 / 97.;
    if (column < 4 && detector->raw)
        return noise;
    if (column < 4 || column >= 4 + detector->scores)
        return column == 2 || column == 3 ? 8 + 9 * noise
                                          : SIZE * (row == WITNESS ? 0.9 : 0.4 * noise);
    return row % 25 == 11 ? 0.6 + 0.3 * noise : row % 25 == 3 ? 0.04 : 0.001 * noise;
}

/* Its output is a table, times the brightest pixel. */
static const char *model_of(const Detector *detector, Twist twist)
{
    const int across = detector->transposed ? detector->rows : detector->columns;
    const int count = detector->rows * detector->columns;
    g_autoptr(GString) values = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        const int a = i / across, b = i % across;
        g_string_append_printf(
            values, "%s%.6f", i ? "," : "",
            value_at(detector, twist, detector->transposed ? b : a, detector->transposed ? a : b));
    }
    return model_from("opset 13; input image float32 1,3,%d,%d; weight table float32 1,%d,%d %s;"
                      "ReduceMax image peak keepdims=0; Mul table,peak out; output out",
                      SIZE, SIZE, count / across, across, values->str);
}

static GstBuffer *detect(const char *backend, const Detector *detector, Twist twist)
{
    g_autoptr(Rig) rig = rig_new(
        "nnfilter name=nn backend=%s model=%s %s mean=0 std=1 resize-mode=stretch %s ! nndecode %s",
        backend, model_of(detector, twist), detector->settings,
        twist == IN_A_BATCH ? "inference-region=tiles max-batch=4" : "",
        twist == LOW_THRESHOLD         ? "threshold=0.001"
        : twist == LOW_CLASS_THRESHOLD ? "object-class=0:0.001"
                                       : "");
    rig_set_format(rig, GST_VIDEO_FORMAT_GRAY8, twist == IN_A_BATCH ? 2 * SIZE : SIZE, SIZE);
    GstBuffer *out = rig_process_flat(rig, 1);
    if (twist == IN_A_BATCH)
        assert_equals_uint64(stats_count(rig->filter, "largest-batch"), 4);

    const bool gated = !g_str_equal(backend, "cpu") && !detector->ungated &&
                       twist != LOW_THRESHOLD && twist != LOW_CLASS_THRESHOLD;
    g_autoptr(NnTensor) tensor = nn_tensor_from_public(first_meta(out)->tensors->pdata[0], NULL);
    fail_unless(!tensor->data == gated);

    bool doubted = false;
    for (char *text; (text = pop_text(rig->bus, GST_MESSAGE_WARNING)); g_free(text))
        doubted |= strstr(text, "NaN") != NULL;
    fail_unless(doubted == (twist >= NAN_FIRST));
    return out;
}

GST_START_TEST(results_are_those_of_the_whole)
{
    const Detector *detector = &detectors[__i__ / TWISTS];
    const Twist twist = __i__ % TWISTS;
    g_autoptr(GstBuffer) gpu = detect(tested_gpu(), detector, twist),
                         cpu = detect("cpu", detector, twist);
    const GstNnResultsMeta *got = gst_buffer_get_nn_results_meta(gpu),
                           *expected = gst_buffer_get_nn_results_meta(cpu);
    fail_unless(expected->objects->len > 0 || twist == LOW_CLASS_THRESHOLD);
    assert_equals_int(got->objects->len, expected->objects->len);
    assert_equals_int(got->partial, expected->partial);
    for (guint i = 0; i < got->objects->len; i++) {
        const GstNnObject *a = got->objects->pdata[i], *b = expected->objects->pdata[i];
        fail_unless(a->class_id == b->class_id && a->score == b->score);
        g_assert_cmpmem(&a->box, sizeof a->box, &b->box, sizeof b->box);
        g_assert_cmpmem(a->keypoints->data, a->keypoints->len * sizeof(GstNnKeypoint),
                        b->keypoints->data, b->keypoints->len * sizeof(GstNnKeypoint));
    }

    /* The pipeline is gone. */
    const gsize last = (gsize) detector->rows * detector->columns - 1;
    assert_near(tensor_value(first_meta(gpu)->tensors->pdata[0], last),
                tensor_value(first_meta(cpu)->tensors->pdata[0], last), 0);
}
GST_END_TEST

/* They share one compiled model, which has the gate of the first. */
GST_START_TEST(another_layout_gets_the_whole)
{
    const char *model = model_of(&detectors[1], PLAIN);
    static const char *const layouts[] = {"cx,cy,w,h,objectness,classes,pixels",
                                          "cx,cy,w,h,_,classes,pixels"};
    Rig *rigs[2];
    for (int i = 0; i < 2; i++) {
        rigs[i] = rig_new("nnfilter name=nn backend=%s model=%s layout=%s mean=0 std=1 ! nndecode",
                          tested_gpu(), model, layouts[i]);
        rig_set_format(rigs[i], GST_VIDEO_FORMAT_GRAY8, SIZE, SIZE);
        g_autoptr(GstBuffer) out = rig_process_flat(rigs[i], 1);
        g_autoptr(NnTensor) tensor =
            nn_tensor_from_public(first_meta(out)->tensors->pdata[0], NULL);
        fail_unless(!tensor->data == !i);
        fail_unless(gst_buffer_get_nn_results_meta(out)->objects->len > 0);
    }
    rig_free(rigs[0]);
    rig_free(rigs[1]);
}
GST_END_TEST

void add_gate_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, results_are_those_of_the_whole, 0, G_N_ELEMENTS(detectors) * TWISTS);
    tcase_add_test(tcase, another_layout_gets_the_whole);
}
