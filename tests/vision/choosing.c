/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nndecode's filters, an application's decoder, and results from a warped input. */
#include <math.h>

#include "fake.h"
#include "frames.h"

#define DETECTOR                                                                    \
    "family=yolo-end2end, labels=(string)\"cat\\012dog\", threshold=(string)0.25, " \
    "iou-threshold=(string)0.5"

/* In the frame, a dog and a cat of 40x40 in one place, and a faint cat of 20x10. */
static const float rows[] = {10, 30,   30, 50, 0.9f, 1,  11, 30,   31,
                             50, 0.6f, 0,  60, 30,   70, 35, 0.2f, 0};

/* The scores of what is found, in percent; or the error. */
static char *decode(GstHarness *h, const char *settings)
{
    g_autoptr(GstNnModelInfo) model = model_new(settings);
    GstBuffer *frame = frame_new(0);
    add_run(frame, model, 3, 6, rows);
    if (gst_harness_push(h, frame) != GST_FLOW_OK)
        return pop_text(h, GST_MESSAGE_ERROR);
    g_autoptr(GstBuffer) out = gst_harness_pull(h);
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(out);
    GString *text = g_string_new("[");
    for (guint i = 0; i < results->objects->len; i++)
        g_string_append_printf(text, i ? " %.0f" : "%.0f", 100 * object_at(out, i)->score);
    for (guint i = 0; i < results->details->classes->len; i++)
        g_string_append_printf(text, " %s",
                               ((GstNnClass *) results->details->classes->pdata[i])->label);
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static void test_filters(void)
{
    static const char *const cases[][2] = {
        {"", "[90 60]"},
        {"object-class=CAT", "[60]"},
        {"object-class=\"cat: 0.1, 1\"", "[90 60 20]"},
        {"object-class=cat,dog:0.95", "[60]"},
        {"class-agnostic=true", "[90]"},
        {"class-agnostic=true object-class=cat", "[60]"},
        {"threshold=0.1 min-size=20x11", "[90 60]"},
        {"threshold=0.1 min-size=20x10 max-size=39x40", "[20]"},
        {"object-class=cow", "no class \"cow\"; the labels are: cat, dog"},
        {"object-class=cat:40", "no class \"cat:40\"; a threshold is under 1"},
        {"object-class=cat:0,1", "decimal point"},
        {"object-class=cat:0.0,1", "[90 60 20]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = g_strconcat("nndecode ", cases[i][0], NULL);
        g_autoptr(GstHarness) h = harness_new(line);
        g_autofree char *found = decode(h, DETECTOR);
        assert_mentions(found, cases[i][1]);
    }

    g_autoptr(GstElement) element = gst_object_ref_sink(
        gst_element_factory_make_full("nndecode", "min-size", "20 by 10", NULL));
    g_assert_cmpint(gst_element_set_state(element, GST_STATE_PAUSED), ==, GST_STATE_CHANGE_FAILURE);
    gst_element_set_state(element, GST_STATE_NULL);
}

typedef enum Habit {
    SOUND,
    WILD_SCORE,
    WILD_CORNER,
    FRACTIONS,
    SILENT,
} Habit;

static gboolean on_decode(GstElement *element, GstNnReading *reading, const Habit *habit)
{
    const float *v = gst_nn_tensor_get_data(gst_nn_reading_get_tensor(reading, 0), NULL);
    const float unit = *habit == FRACTIONS ? 0.01f : 1;
    for (int i = 0; i < 3; i++, v += 6) {
        gst_nn_reading_add_object(reading, 0, *habit == WILD_SCORE ? 7 : v[4], v[0] * unit,
                                  v[1] * unit, *habit == WILD_CORNER ? NAN : v[2] * unit,
                                  v[3] * unit);
        gst_nn_reading_add_keypoint(reading, v[0], v[3], 1);
    }
    gst_nn_reading_add_class(reading, 1, 0.7);
    return *habit != SILENT;
}

static GstHarness *with_handler(const Habit *habit)
{
    GstHarness *h = harness_new("nndecode name=d ! nntrack");
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(h->element), "d");
    g_signal_connect(element, "decode", G_CALLBACK(on_decode), (gpointer) habit);
    return h;
}

static void test_signal(void)
{
    static const char *const answers[] = {"[90 20 dog]", "a score is 7", "an x is nan",
                                          "are in fractions", "did not return true"};
    for (Habit habit = SOUND; habit <= SILENT; habit++) {
        g_autoptr(GstHarness) h = with_handler(&habit);
        g_autofree char *found = decode(h, "labels=(string)\"cat\\012dog\"");
        assert_mentions(found, answers[habit]);
    }

    const Habit sound = SOUND;
    g_autoptr(GstHarness) h = with_handler(&sound);
    g_autoptr(GstNnModelInfo) model = model_new("family=none");
    GstBuffer *frame = frame_new(0);
    add_run(frame, model, 3, 6, rows);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, frame);
    const GstNnObject *object = object_at(out, 0);
    assert_box(object->box, 20, 10, 40, 40);
    g_assert_cmpuint(object->track_id, ==, 1);
    g_assert_cmpfloat(g_array_index(object->keypoints, GstNnKeypoint, 0).y, ==, 50);
    g_assert_cmpint(gst_buffer_get_nn_completeness(out), ==, GST_NN_COMPLETENESS_WHOLE);
}

/* Both metas also go through their stored form. */
static void test_warped(void)
{
    g_autoptr(GstNnModelInfo) model =
        model_new("family=detector, layout=(string)\"cx,cy,w,h,score,angle\"");
    g_autoptr(GstBuffer) sent = frame_new(0);
    GstNnTensorMeta *run = add_run(sent, model, 1, 6, (float[]){50, 20, 20, 10, 0.9f, 0});
    run->warped = TRUE;
    memcpy(run->warp, (gdouble[]){0.8, -0.6, 50, 0.6, 0.8, 0, 0, 0, 1}, sizeof run->warp);
    g_autoptr(GBytes) tensors = gst_nn_tensor_meta_serialize(run);
    GstBuffer *frame = frame_new(0);
    g_assert_nonnull(gst_nn_tensor_meta_deserialize(frame, tensors));

    g_autoptr(GstHarness) h = harness_new("nndecode");
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, frame);
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(out);
    g_autoptr(GBytes) cell = g_bytes_new("a", 1);
    g_ptr_array_add(results->details->masks,
                    gst_nn_mask_new(GST_NN_MASK_DEPTH, &(GstNnBox){0, 0, 9, 9}, 1, 1, cell));
    object_at(out, 0)->details->text_score = 0.5f;
    g_autoptr(GBytes) stored = gst_nn_results_meta_serialize(results);

    g_autoptr(GstBuffer) received = frame_new(0);
    results = gst_nn_results_meta_deserialize(received, stored);
    const GstNnObject *object = object_at(received, 0);
    assert_box(object->box, 67, 36, 22, 20);
    const float corners[] = {73, 36, 89, 48, 83, 56, 67, 44};
    for (int i = 0; i < 8; i++)
        g_assert_cmpfloat_with_epsilon(g_array_index(object->corners, gfloat, i), corners[i], 0.01);
    g_assert_cmpfloat(object->details->text_score, ==, 0.5f);
    g_assert_cmpint(((GstNnMask *) results->details->masks->pdata[0])->kind, ==, GST_NN_MASK_DEPTH);
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/choosing/filters", test_filters);
    g_test_add_func("/choosing/signal", test_signal);
    g_test_add_func("/choosing/warped", test_warped);
    return g_test_run();
}
