/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Intervals, QoS, latency and `async`. A slow model is one whose frame we refuse to map yet. */
#include "support/rig.h"

static Rig *live_rig(const char *head, const char *backend, const char *properties)
{
    Rig *rig = rig_new("%s nnfilter name=nn backend=%s model=%s %s " RAW_PIXELS, head, backend,
                       model_plain(8, 8), properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    return rig;
}

/* A frame's level is its number, so a result tells which frame it is from. */
static guint64 push_numbered(Rig *rig, GstNnFreshness *freshness)
{
    g_autoptr(GstBuffer) out = rig_process_flat(rig, rig->frames % 256);
    const GstNnTensorMeta *meta = first_meta(out);
    *freshness = meta->freshness;
    assert_equals_int(meta->tensors->len == 0, meta->freshness == GST_NN_FRESHNESS_PENDING);
    if (meta->tensors->len > 0)
        assert_near(result_of(meta, "peak"), meta->source_pts / FRAME_TIME % 256, 1e-3);
    return meta->source_pts / FRAME_TIME;
}

static guint64 await_new_result(Rig *rig)
{
    for (;; g_usleep(1000)) {
        GstNnFreshness freshness;
        const guint64 source = push_numbered(rig, &freshness);
        if (freshness == GST_NN_FRESHNESS_NEW)
            return source;
    }
}

GST_START_TEST(one_frame_in_five)
{
    g_autoptr(Rig) rig = live_rig("glupload !", BACKEND, "inference-interval=5");
    guint64 sequence = 0;
    for (guint64 i = 0; i < 50; i++) {
        g_autoptr(GstBuffer) out = rig_process_flat(rig, i);
        const GstNnTensorMeta *meta = first_meta(out);
        assert_equals_uint64(meta->source_pts, i / 5 * 5 * FRAME_TIME);
        assert_near(result_of(meta, "peak"), i - i % 5, 1e-3);
        assert_equals_int(meta->freshness,
                          i % 5 ? GST_NN_FRESHNESS_REPEATED : GST_NN_FRESHNESS_NEW);
        assert_equals_int(meta->sequence == sequence, i % 5 != 0);
        sequence = meta->sequence;
    }
    assert_equals_uint64(stats_count(rig->filter, "frames-inferred"), 10);

    /* No result crosses a seek or a change of size. */
    GstNnFreshness freshness;
    push_numbered(rig, &freshness);
    rig_flush(rig);
    assert_equals_uint64(push_numbered(rig, &freshness), 51);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 32, 16);
    assert_equals_uint64(push_numbered(rig, &freshness), 52);
}
GST_END_TEST

static void report_lateness(Rig *rig, int frames)
{
    const GstClockTime last = (rig->frames - 1) * FRAME_TIME;
    gst_harness_push_upstream_event(
        rig->harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, frames * FRAME_TIME, last));
}

GST_START_TEST(late_frames_pass_uninferred)
{
    g_autoptr(Rig) rig = live_rig("", BACKEND, "");
    GstNnFreshness freshness;
    push_numbered(rig, &freshness);
    report_lateness(rig, 3);
    static const guint64 sources[] = {0, 0, 3, 4};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        assert_equals_uint64(push_numbered(rig, &freshness), sources[i]);

    /* However late, results are never more than half a second old. */
    report_lateness(rig, 1000);
    assert_equals_uint64(await_new_result(rig), 4 + 13);

    g_object_set(rig->filter, "qos", FALSE, NULL);
    assert_equals_uint64(push_numbered(rig, &freshness), 18);
}
GST_END_TEST

GST_START_TEST(latency_covers_the_inference)
{
    g_autoptr(Rig) rig = live_rig("", BACKEND, "");
    gst_harness_set_upstream_latency(rig->harness, GST_SECOND);
    assert_equals_uint64(gst_harness_query_latency(rig->harness), GST_SECOND);
    await_new_result(rig);
    assert_equals_uint64(gst_harness_query_latency(rig->harness), GST_SECOND);
    await_new_result(rig);

    g_autoptr(GstMessage) changed = gst_bus_pop_filtered(rig->bus, GST_MESSAGE_LATENCY);
    g_autoptr(GstStructure) stats = NULL;
    double milliseconds;
    g_object_get(rig->filter, "stats", &stats, NULL);
    fail_unless(changed && gst_structure_get_double(stats, "p90-ms", &milliseconds));
    fail_unless(gst_harness_query_latency(rig->harness) > GST_SECOND + milliseconds * GST_MSECOND);

    g_autoptr(Rig) async = live_rig("", BACKEND, "async=true");
    await_new_result(async);
    assert_equals_uint64(gst_harness_query_latency(async->harness), 0);
}
GST_END_TEST

typedef gboolean MapFunc(GstVideoMeta *, guint, GstMapInfo *, gpointer *, gint *, GstMapFlags);

/* Whoever passes the gate says so, and waits to be let through. */
static struct {
    GAsyncQueue *arrived, *opened;
    MapFunc *map;
} gate;

static void gate_make(void)
{
    gate.arrived = g_async_queue_new();
    gate.opened = g_async_queue_new();
}

static void gate_free(void)
{
    g_async_queue_unref(gate.arrived);
    g_async_queue_unref(gate.opened);
}

static void pass_gate(gpointer unused)
{
    g_async_queue_push(gate.arrived, &gate);
    g_async_queue_pop(gate.opened);
}

static gboolean map_slowly(GstVideoMeta *meta, guint plane, GstMapInfo *info, gpointer *data,
                           gint *stride, GstMapFlags flags)
{
    pass_gate(NULL);
    return gate.map(meta, plane, info, data, stride, flags);
}

static void push_mapped_by(Rig *rig, MapFunc *map)
{
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    gst_buffer_memset(frame, 0, rig->frames % 256, rig->info.size);
    GstVideoMeta *layout = gst_buffer_add_video_meta(frame, 0, GST_VIDEO_FORMAT_RGBA, 16, 16);
    gate.map = layout->map;
    layout->map = map;
    gst_buffer_unref(rig_process(rig, frame));
}

/* Pushes gated frames until the model is stuck on one. */
static void stall_model(Rig *rig)
{
    do
        push_mapped_by(rig, map_slowly);
    while (!g_async_queue_timeout_pop(gate.arrived, 1000));
}

#define SLOW (100 * GST_MSECOND)

static gboolean map_late(GstVideoMeta *meta, guint plane, GstMapInfo *info, gpointer *data,
                         gint *stride, GstMapFlags flags)
{
    g_usleep(SLOW / GST_USECOND);
    return gate.map(meta, plane, info, data, stride, flags);
}

GST_START_TEST(latency_comes_down_after_a_slow_spell)
{
    g_autoptr(Rig) rig = live_rig("", BACKEND, "");
    gst_harness_query_latency(rig->harness);
    for (int i = 0; i < 4; i++)
        push_mapped_by(rig, map_late);
    fail_unless(gst_harness_query_latency(rig->harness) > SLOW);
    gst_bus_set_flushing(rig->bus, TRUE);
    gst_bus_set_flushing(rig->bus, FALSE);

    while (gst_harness_query_latency(rig->harness) > SLOW) {
        fail_if(rig->frames > 10000);
        await_new_result(rig);
    }
    g_autoptr(GstMessage) changed = gst_bus_pop_filtered(rig->bus, GST_MESSAGE_LATENCY);
    fail_unless(changed != NULL);
}
GST_END_TEST

GST_START_TEST(async_never_holds_a_frame_back)
{
    g_autoptr(Rig) rig = live_rig("", BACKEND, "async=true");
    GstNnFreshness freshness;
    push_numbered(rig, &freshness);
    assert_equals_int(freshness, GST_NN_FRESHNESS_PENDING);
    await_new_result(rig);

    stall_model(rig);
    const guint64 stalled_by = rig->frames, shown = push_numbered(rig, &freshness);
    for (int i = 0; i < 100; i++) {
        assert_equals_uint64(push_numbered(rig, &freshness), shown);
        assert_equals_int(freshness, GST_NN_FRESHNESS_REPEATED);
    }

    /* Then come the frame that it was stuck on, and a present one: none have queued up. */
    g_async_queue_push(gate.opened, &gate);
    const guint64 stuck = await_new_result(rig);
    fail_unless(shown < stuck && stuck < stalled_by);
    fail_unless(await_new_result(rig) > stalled_by + 100);
}
GST_END_TEST

GST_START_TEST(async_drops_a_result_from_before_a_seek)
{
    g_autoptr(Rig) rig = live_rig("", BACKEND, "async=true");
    await_new_result(rig);
    stall_model(rig);
    rig_flush(rig);

    const guint64 first_after = rig->frames;
    GstNnFreshness freshness;
    push_numbered(rig, &freshness);
    assert_equals_int(freshness, GST_NN_FRESHNESS_PENDING);
    g_async_queue_push(gate.opened, &gate);
    fail_unless(await_new_result(rig) >= first_after);
}
GST_END_TEST

GST_START_TEST(async_keeps_no_state_from_before_a_seek)
{
    g_autoptr(Rig) rig = rig_new("nnfilter name=nn backend=%s model=%s state=h:out:h:in async=true "
                                 "family=none mean=-1 std=1",
                                 BACKEND, model_recurrent());
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    stall_model(rig);
    rig_flush(rig);
    g_async_queue_push(gate.opened, &gate);
    g_autoptr(GstBuffer) out = rig_await_model(rig, model_recurrent(), 99);
    assert_near(result_of(first_meta(out), "y"), 10, 1e-3);
}
GST_END_TEST

GST_START_TEST(async_gives_its_frame_back_on_a_drain)
{
    g_autoptr(Rig) rig = live_rig("", BACKEND, "async=true");
    await_new_result(rig);
    for (int i = 0; i < 10; i++) {
        g_autoptr(GstBuffer) out =
            rig_process(rig, gst_buffer_new_wrapped(g_malloc0(rig->info.size), rig->info.size));
        g_autoptr(GstQuery) drain = gst_query_new_drain();
        gst_pad_peer_query(rig->harness->srcpad, drain);
        fail_unless(gst_buffer_is_writable(out));
    }
}
GST_END_TEST

GST_START_TEST(async_reads_textures)
{
    g_autoptr(Rig) rig = live_rig("glupload !", BACKEND, "async=true");
    for (int i = 0; i < 20; i++)
        await_new_result(rig);
    assert_equals_int(rig_is_copying(rig), !READS_TEXTURES);
}
GST_END_TEST

/* If either needed the pipeline's GL thread, this would never end. */
GST_START_TEST(async_and_its_swap_leave_the_gl_thread_alone)
{
    g_autoptr(Rig) rig = live_rig("", tested_gpu(), "async=true");
    await_new_result(rig);

    g_autoptr(GstGLWindow) window = gst_gl_context_get_window(shared_context());
    gst_gl_window_send_message_async(window, pass_gate, NULL, NULL);
    g_async_queue_pop(gate.arrived);
    g_object_set(rig->filter, "model", model_deep(), NULL);
    gst_buffer_unref(rig_await_model(rig, model_deep(), 0));
    g_async_queue_push(gate.opened, &gate);
}
GST_END_TEST

void add_live_tests(TCase *tcase)
{
    tcase_add_unchecked_fixture(tcase, gate_make, gate_free);
    add_test_on_backends(tcase, one_frame_in_five);
    add_test_on_backends(tcase, late_frames_pass_uninferred);
    add_test_on_backends(tcase, latency_covers_the_inference);
    add_test_on_backends(tcase, latency_comes_down_after_a_slow_spell);
    add_test_on_backends(tcase, async_never_holds_a_frame_back);
    add_test_on_backends(tcase, async_drops_a_result_from_before_a_seek);
    add_test_on_backends(tcase, async_keeps_no_state_from_before_a_seek);
    add_test_on_backends(tcase, async_gives_its_frame_back_on_a_drain);
    add_test_on_backends(tcase, async_reads_textures);
}

void add_live_tests_for_hardware(TCase *tcase)
{
    tcase_add_unchecked_fixture(tcase, gate_make, gate_free);
    tcase_add_test(tcase, async_and_its_swap_leave_the_gl_thread_alone);
}
