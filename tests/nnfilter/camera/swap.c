/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Changing the model while playing. rig_process() fails on a lost or misplaced frame. */
#include "support/census.h"
#include "support/rig.h"

static Rig *swapping_rig(const char *backend, const char *model)
{
    Rig *rig =
        rig_new("glupload ! nnfilter name=nn backend=%s model=%s " RAW_PIXELS, backend, model);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 24, 16);
    return rig;
}

/* Gives the name of the model that inferred on the next frame. */
static const char *serve_frame(Rig *rig)
{
    const guint8 level = rig->frames % 256;
    g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
    const GstNnTensorMeta *meta = first_meta(out);
    assert_equals_int(meta->freshness, GST_NN_FRESHNESS_NEW);
    assert_near(result_of(meta, "mean"), level, 1e-2);
    return g_intern_string(gst_nn_model_info_get_name(meta->model));
}

static void swap_to_good(Rig *rig, const char *from, const char *to)
{
    g_object_set(rig->filter, "model", to, NULL);
    assert_equals_string(serve_frame(rig), from);
    for (const char *serving; !g_str_equal(serving = serve_frame(rig), to); g_usleep(1000))
        assert_equals_string(serving, from);
}

static void swap_to_bad(Rig *rig, const char *from, const char *to)
{
    g_object_set(rig->filter, "model", to, NULL);
    g_autofree char *warning = NULL;
    for (; !warning; g_usleep(1000)) {
        assert_equals_string(serve_frame(rig), from);
        warning = pop_text(rig->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
    }
    assert_contains(warning, to);
    assert_contains(warning, "goes on");
}

static void swap_often(const char *backend, int swaps)
{
    const char *const good[] = {model_plain(8, 8), model_plain(-1, -1),
                                model_summary(NN_UINT8, NN_SHAPE(1, 12, 16, 3))};
    const char *const bad[] = {scratch_file("missing.onnx", NULL, 0),
                               scratch_file("text.onnx", "not a model", -1),
                               model_unsupported(false)};
    g_autoptr(Rig) rig = swapping_rig(backend, good[0]);
    serve_frame(rig);
    for (int i = 0, serving = 0; i < swaps; i++) {
        if (i % 3 == 2) {
            swap_to_bad(rig, good[serving], bad[i / 3 % 3]);
        } else {
            swap_to_good(rig, good[serving], good[(serving + 1) % 3]);
            serving = (serving + 1) % 3;
        }
    }
    assert_equals_uint64(stats_count(rig->filter, "frames-inferred"), rig->frames);
}

GST_START_TEST(a_hundred_swaps_lose_and_leak_nothing)
{
    swap_often(BACKEND, 3);
    const Census before = take_census();
    swap_often(BACKEND, 100);
    assert_no_growth(before);
}
GST_END_TEST

GST_START_TEST(the_last_of_several_swaps_wins)
{
    g_autoptr(Rig) rig = swapping_rig(BACKEND, model_plain(8, 8));
    serve_frame(rig);
    g_object_set(rig->filter, "model", model_deep(), NULL);
    serve_frame(rig);
    g_object_set(rig->filter, "model", model_plain(4, 4), NULL);
    gst_buffer_unref(rig_await_model(rig, model_plain(4, 4), 0));
    for (int i = 0; i < 20; i++)
        assert_equals_string(serve_frame(rig), model_plain(4, 4));
}
GST_END_TEST

GST_START_TEST(a_model_and_its_settings_change_together)
{
    g_autoptr(Rig) rig = swapping_rig(BACKEND, model_plain(8, 8));
    serve_frame(rig);
    g_object_freeze_notify(G_OBJECT(rig->filter));
    g_object_set(rig->filter, "std", "2", NULL);
    serve_frame(rig);
    g_object_set(rig->filter, "model", model_plain(4, 4), NULL);
    g_object_thaw_notify(G_OBJECT(rig->filter));
    serve_frame(rig);

    g_autoptr(GstBuffer) out = rig_await_model(rig, model_plain(4, 4), 100);
    assert_near(result_of(first_meta(out), "mean"), 50, 1e-3);
}
GST_END_TEST

GST_START_TEST(the_frame_size_changes_during_a_swap)
{
    g_autoptr(Rig) rig = swapping_rig(BACKEND, model_plain(8, 8));
    serve_frame(rig);
    g_object_set(rig->filter, "model", model_plain(-1, -1), NULL);
    serve_frame(rig);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 10, 30);
    g_autoptr(GstBuffer) out = rig_await_model(rig, model_plain(-1, -1), 0);
    assert_equals_int(first_meta(out)->mapping.input_height, 30);
}
GST_END_TEST

GST_START_TEST(the_back_end_changes_while_playing)
{
    g_autoptr(Rig) rig = swapping_rig(BACKEND, model_plain(8, 8));
    serve_frame(rig);
    gst_util_set_object_arg(G_OBJECT(rig->filter), "backend", __i__ ? "cpu" : tested_gpu());
    for (; rig_is_copying(rig) != __i__; g_usleep(1000))
        serve_frame(rig);
}
GST_END_TEST

void add_swap_tests(TCase *tcase)
{
    add_test_on_backends(tcase, a_hundred_swaps_lose_and_leak_nothing);
    add_test_on_backends(tcase, the_last_of_several_swaps_wins);
    add_test_on_backends(tcase, a_model_and_its_settings_change_together);
    add_test_on_backends(tcase, the_frame_size_changes_during_a_swap);
    add_test_on_backends(tcase, the_back_end_changes_while_playing);
}
