/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events in the results meta, in its stored form, and in files. */
#include <glib/gstdio.h>

#include "frames.h"

GST_PLUGIN_STATIC_DECLARE(nnfilter);

#define WATCH "nndecode ! nntrack ! nnzones zones=till:0,0,150,0,150,100,0,100 lines=gate:9,9,9,90"

static GstBuffer *frame_with_dog(void)
{
    g_autoptr(GstNnModelInfo) model = model_new("family=yolo-end2end, labels=(string)dog");
    GstBuffer *frame = frame_new(0);
    add_run(frame, model, 1, 6, (float[]){10, 30, 30, 50, 0.9f, 0});
    return frame;
}

static void test_stored(void)
{
    g_autoptr(GstHarness) h = harness_new(WATCH);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(h, frame_with_dog());
    g_autoptr(GstBuffer) copy = gst_buffer_copy(out), restored = gst_buffer_new();
    g_autoptr(GBytes) bytes = gst_nn_results_meta_serialize(gst_buffer_get_nn_results_meta(copy));
    const GstNnResultsMeta *results = gst_nn_results_meta_deserialize(restored, bytes);

    g_assert_cmpuint(results->events->len, ==, 2);
    const GstNnEvent *event = results->events->pdata[1];
    g_assert_true(event->type == GST_NN_EVENT_ENTER && event->track_id == 1);
    g_assert_cmpstr(event->name, ==, "till");
    g_assert_cmpstr(event->label, ==, "dog");
    g_assert_cmpuint(event->duration, ==, GST_CLOCK_TIME_NONE);

    g_assert_cmpuint(results->zones->len, ==, 2);
    const GstNnZone *till = results->zones->pdata[0], *gate = results->zones->pdata[1];
    g_assert_true(!till->is_line && till->entries == 1 && !till->exits);
    g_assert_true(gst_nn_zone_has_track(till, 1) && !gst_nn_zone_has_track(gate, 1));
    const float points[] = {9, 9, 9, 90};
    g_assert_cmpmem(gate->points->data, gate->points->len * sizeof(float), points, sizeof points);
}

/* Two runs with one camera's time want the same names. */
static void test_files(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *log = g_build_filename(folder, "log", NULL);
    g_autofree char *line = g_strdup_printf(
        WATCH " ! nnsnapshot directory=%s ! nnlog location=%s wall-clock=true existing=replace",
        folder, log);
    g_autoptr(GstCaps) ntp = gst_caps_new_empty_simple("timestamp/x-ntp");
    for (int run = 0; run < 2; run++) {
        g_autoptr(GstHarness) h = harness_new(line);
        gst_harness_set_src_caps_str(
            h, "video/x-raw,format=GRAY8,width=200,height=100,framerate=10/1");
        GstBuffer *frame = frame_with_dog();
        static char grey[FRAME_WIDTH * FRAME_HEIGHT];
        g_autoptr(GstMemory) pixels =
            gst_memory_new_wrapped(0, grey, sizeof grey, 0, sizeof grey, NULL, NULL);
        gst_buffer_append_memory(frame, gst_memory_ref(pixels));
        gst_buffer_add_reference_timestamp_meta(frame, ntp, 3976257603250 * GST_MSECOND, 0);
        gst_buffer_unref(gst_harness_push_and_pull(h, frame));
        g_assert_cmpint(GST_MINI_OBJECT_REFCOUNT_VALUE(pixels), ==, 1);
        gst_harness_push_event(h, gst_event_new_eos());
    }

    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(log, &text, NULL, NULL) && g_remove(log) == 0);
    g_assert_nonnull(strstr(text, "\"time\":\"2026-01-01T12:00:03.250Z\""));
    static const char *const ends[] = {"", "-appear", "-enter-till", "-leave-till", "-disappear"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(ends); i++) {
        g_autofree char *path = g_strconcat(folder, "/20260101T120003.250Z-track1-dog", ends[i / 2],
                                            i % 2 ? "_2.jpg" : ".jpg", NULL);
        g_assert_cmpint(g_remove(path), ==, 0);
    }
    g_assert_cmpint(g_rmdir(folder), ==, 0);
}

/* Each frame follows a break, so the streaming thread keeps giving the other one work. */
static void test_stop_while_writing(void)
{
    enum {
        FRAMES = 10,
        FILES_A_TRACK = 5
    };
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *line = g_strdup_printf(WATCH " ! nnsnapshot directory=%s", folder);
    GstHarness *h = harness_new(line);
    gst_harness_set_src_caps_str(h, "video/x-raw,format=GRAY8,width=200,height=100,framerate=10/1");
    for (int i = 0; i <= FRAMES; i++) {
        GstBuffer *frame = frame_with_dog();
        GST_BUFFER_PTS(frame) = i * 60 * GST_SECOND;
        static char grey[FRAME_WIDTH * FRAME_HEIGHT];
        gst_buffer_append_memory(
            frame, gst_memory_new_wrapped(0, grey, sizeof grey, 0, sizeof grey, NULL, NULL));
        gst_buffer_unref(gst_harness_push_and_pull(h, frame));
    }
    harness_free(h);

    /* The last track's leaving reaches only the bus. */
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(files)); count++) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_assert_cmpint(g_remove(path), ==, 0);
    }
    g_assert_cmpint(count, ==, (FRAMES + 1) * FILES_A_TRACK - 2);
    g_assert_cmpint(g_rmdir(folder), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    gst_init(NULL, NULL);
    GST_PLUGIN_STATIC_REGISTER(nnfilter);
    g_test_add_func("/events/stored", test_stored);
    g_test_add_func("/events/files", test_files);
    g_test_add_func("/events/stop-while-writing", test_stop_while_writing);
    return g_test_run();
}
