/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For every N, the Nth call to a driver fails: once, or for good as in a lost context. Each time
 * there is one message and no wrong frame, and nothing is left behind. */
#include "gpu/testing.h"
#include "support/census.h"
#include "support/sabotage.h"
#include "support/textures.h"

#define LEVEL 100

typedef bool (*InjectFunc)(int n, bool for_good);

static Rig *rig_on_textures(const char *description)
{
    Rig *rig = rig_new("%s", description);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 12, 8);
    rig_set_texture_caps(rig, "2D");
    return rig;
}

/* Flat, with an object. */
static GstBuffer *uploaded_frame(void)
{
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGBA, 12, 8);
    GstBuffer *frame = texture_frame(shared_context(), &info, GST_GL_TEXTURE_TARGET_2D);
    gst_buffer_memset(frame, 0, LEVEL, info.size);
    gst_buffer_add_video_region_of_interest_meta(frame, "face", 2, 2, 6, 4);

    GstMapInfo map;
    fail_unless(gst_buffer_map(frame, &map, GST_MAP_READ | GST_MAP_GL));
    gst_buffer_unmap(frame, &map);
    return frame;
}

/* False on an error. Adds to `results` if what comes out is new. */
static bool serve(Rig *rig, GstBuffer *frame, int *results)
{
    const GstFlowReturn flow = gst_harness_push(rig->harness, gst_buffer_copy(frame));
    if (flow != GST_FLOW_OK) {
        assert_equals_int(flow, GST_FLOW_ERROR);
        return false;
    }
    g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
    const GstNnTensorMeta *meta = gst_buffer_get_nn_tensor_meta(out, 0);
    if (!meta) {
        guint8 pixels[8 * 12][4];
        gst_buffer_extract(out, 0, pixels, sizeof pixels);
        for (int i = 0; i < 8 * 12; i++)
            assert_near(pixels[i][1], LEVEL, 1);
    } else if (meta->freshness == GST_NN_FRESHNESS_NEW) {
        assert_near(result_of(meta, "mean"), LEVEL, 1e-3);
    } else {
        g_usleep(200);
        return true;
    }
    ++*results;
    return true;
}

static bool serve_some(Rig *rig, GstBuffer *frame, int count)
{
    bool ok = true;
    for (int results = 0; ok && results < count;)
        ok = serve(rig, frame, &results);
    return ok;
}

/* Whether call `n` came. rig_free() fails on a second message. */
static bool fail_call(const char *description, GstBuffer *frame, InjectFunc inject, int n,
                      bool for_good)
{
    g_autoptr(Rig) rig = rig_on_textures(description);
    inject(n, for_good);
    bool ok = serve_some(rig, frame, 2);
    bool failed = inject(0, false);
    /* An asynchronous model reports with its next result. */
    ok = ok && serve_some(rig, frame, 1);
    failed |= inject(0, false);

    g_autofree char *error = pop_text(rig->bus, GST_MESSAGE_ERROR);
    assert_equals_int(error != NULL, !ok);

    /* nnvideo reads nothing back, so one failed wait costs it nothing, as serve() has seen. */
    const bool may_pass =
        g_str_has_prefix(description, "nnvideo") && inject == nn_gpu_inject_failure && !for_good;
    fail_unless(ok == !failed || (ok && may_pass), "%s, call %d: %s", description, n,
                GST_STR_NULL(error));
    return failed;
}

static void fail_each_call(const char *description, InjectFunc inject, bool for_good)
{
    g_autoptr(GstBuffer) frame = uploaded_frame();
    fail_call(description, frame, inject, 0, false);
    const Census before = take_census();
    int n = 1;
    for (; fail_call(description, frame, inject, n, for_good); n++)
        assert_no_growth(before);
    fail_unless(n > 4);
}

GST_START_TEST(under_nnfilter)
{
    static const char *const ways[] = {"", "async=true", "inference-region=objects"};
    g_autofree char *description =
        g_strdup_printf("nnfilter name=nn backend=%s model=%s %s " RAW_PIXELS, tested_gpu(),
                        model_plain(8, 8), ways[__i__ / 2]);
    fail_each_call(description, nn_gpu_inject_failure, __i__ % 2);
}
GST_END_TEST

GST_START_TEST(under_nnvideo)
{
    g_autofree char *description = g_strdup_printf(
        "nnvideo name=nn backend=%s model=%s family=none", tested_gpu(), model_picture(8));
    fail_each_call(description, __i__ / 2 ? sabotage_gl_call : nn_gpu_inject_failure, __i__ % 2);
}
GST_END_TEST

GST_START_TEST(under_nnoverlay)
{
    fail_each_call("nnoverlay name=nn mode=blur-objects", sabotage_gl_call, __i__);
}
GST_END_TEST

/* The old model rests meanwhile, so that every call is the new one's. */
static bool fail_call_in_swap(GstBuffer *frame, int n)
{
    g_autofree char *description = g_strdup_printf(
        "nnfilter name=nn backend=%s model=%s inference-interval=1000000 " RAW_PIXELS, tested_gpu(),
        model_plain(8, 8));
    g_autoptr(Rig) rig = rig_on_textures(description);
    fail_unless(serve_some(rig, frame, 1));
    fail_if(pop_text(rig->bus, GST_MESSAGE_ERROR));

    nn_gpu_inject_failure(n, false);
    g_object_set(rig->filter, "model", model_plain(4, 4), NULL);
    g_autoptr(GstMessage) end = NULL;
    for (int results = 0; !end;) {
        fail_unless(serve(rig, frame, &results));
        end = gst_bus_pop_filtered(rig->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ELEMENT);
    }
    const bool failed = nn_gpu_inject_failure(0, false);
    assert_equals_int(GST_MESSAGE_TYPE(end), failed ? GST_MESSAGE_WARNING : GST_MESSAGE_ELEMENT);

    g_object_set(rig->filter, "inference-interval", 1, NULL);
    fail_unless(serve_some(rig, frame, 1));
    return failed;
}

GST_START_TEST(during_a_swap_the_old_model_goes_on)
{
    g_autoptr(GstBuffer) frame = uploaded_frame();
    fail_call_in_swap(frame, 0);
    const Census before = take_census();
    int n = 1;
    for (; fail_call_in_swap(frame, n); n++)
        assert_no_growth(before);
    fail_unless(n > 4);
}
GST_END_TEST

void add_device_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, under_nnfilter, 0, 6);
    tcase_add_loop_test(tcase, under_nnvideo, 0, 4);
    tcase_add_loop_test(tcase, under_nnoverlay, 0, 2);
    tcase_add_test(tcase, during_a_swap_the_old_model_goes_on);
}
