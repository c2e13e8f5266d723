/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recurrent model, against its recurrence worked by hand. */
#include <math.h>

#include "support/rig.h"

/* Black becomes negative, and its root NaN. */
#define RECURRENT "state=h:out:h:in family=none mean=1 std=1"

static Rig *recurrent_rig(const char *backend, const char *properties)
{
    Rig *rig = rig_new("glupload ! nnfilter name=nn backend=%s model=%s %s " RECURRENT, backend,
                       model_recurrent(), properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 12, 10);
    return rig;
}

static double step(Rig *rig, double state, guint8 level)
{
    state = 0.75 * state + sqrt(level - 1);
    g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
    assert_near(result_of(first_meta(out), "y"), state, 1e-4 * state);
    assert_equals_int(first_meta(out)->tensors->len, 1);
    return state;
}

GST_START_TEST(fifty_frames_match_the_recurrence)
{
    g_autoptr(Rig) rig = recurrent_rig(BACKEND, "");
    double state = 0;
    for (int i = 0; i < 50; i++)
        state = step(rig, state, 2 + i * 37 % 250);
}
GST_END_TEST

GST_START_TEST(restarts_on_flush_new_size_and_nan)
{
    g_autoptr(Rig) rig = recurrent_rig(BACKEND, __i__ / 2 ? "input-width=6 input-height=4" : "");
    step(rig, step(rig, 0, 50), 60);
    rig_flush(rig);
    double state = step(rig, step(rig, 0, 70), 80);

    rig_set_format(rig, GST_VIDEO_FORMAT_BGRA, 12, 10);
    step(rig, state, 90);
    rig_set_format(rig, GST_VIDEO_FORMAT_BGRA, 14, 10);
    step(rig, step(rig, 0, 100), 110);

    g_autoptr(GstBuffer) broken = rig_process_flat(rig, 0);
    fail_unless(isnan(result_of(first_meta(broken), "y")));
    step(rig, step(rig, 0, 120), 130);
}
GST_END_TEST

GST_START_TEST(a_state_is_attached_if_asked_for)
{
    g_autoptr(Rig) rig = recurrent_rig(BACKEND, "outputs=h:out");
    gst_buffer_unref(rig_process_flat(rig, 17));
    g_autoptr(GstBuffer) out = rig_process_flat(rig, 26);
    assert_near(result_of(first_meta(out), "h:out"), 0.75 * 4 + 5, 1e-4);
}
GST_END_TEST

static double shown_by(GstElement *pipeline)
{
    gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstSample) sample = NULL;
    g_object_get(sink, "last-sample", &sample, NULL);
    return result_of(first_meta(gst_sample_get_buffer(sample)), "y");
}

GST_START_TEST(restarts_after_a_seek)
{
    g_autoptr(GstElement) pipeline =
        pipeline_new("videotestsrc pattern=white ! video/x-raw,format=RGBA,width=8,height=8 ! "
                     "nnfilter backend=%s model=%s " RECURRENT " ! fakesink name=sink",
                     BACKEND, model_recurrent());
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    assert_near(shown_by(pipeline), sqrt(254), 1e-3);
    for (int i = 1; i <= 3; i++) {
        fail_unless(gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                            i * GST_SECOND));
        assert_near(shown_by(pipeline), sqrt(254), 1e-3);
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST

void add_state_tests(TCase *tcase)
{
    add_test_on_backends(tcase, fifty_frames_match_the_recurrence);
    tcase_add_loop_test(tcase, restarts_on_flush_new_size_and_nan, 0, 4);
    add_test_on_backends(tcase, a_state_is_attached_if_asked_for);
    add_test_on_backends(tcase, restarts_after_a_seek);
}
