/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* backend=auto on a board's GPU. A handicap, far longer than any run, decides who wins. */
#include <glib/gstdio.h>
#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>
#include <math.h>

#include "gpu/cache.h"
#include "runtime/contest/trial.h"
#include "support/camera.h"

#define MINUTE_US 60000000
#define UNTIMED "not timed"

static void handicap(int gl_minutes, int cpu_minutes)
{
    nn_trial_set_handicap(NN_BACKEND_GL, gl_minutes * MINUTE_US);
    nn_trial_set_handicap(NN_BACKEND_CPU, cpu_minutes * MINUTE_US);
}

/* One of the remembered contests, or NULL. */
static char *find_file(void)
{
    g_autofree char *path = nn_gpu_cache_path("contests", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    const char *name = g_dir_read_name(folder);
    while (name && strchr(name, '.')) /* it is being written */
        name = g_dir_read_name(folder);
    return name ? g_build_filename(path, name, NULL) : NULL;
}

static void start_afresh(void)
{
    handicap(1, 0);
    for (char *path; (path = find_file()); g_free(path))
        assert_equals_int(g_remove(path), 0);
}

static bool says(Rig *rig, const char *field, const char *part)
{
    g_autoptr(GstStructure) stats = NULL;
    g_object_get(rig->filter, "stats", &stats, NULL);
    return strstr(gst_structure_get_string(stats, field), part);
}

static void assert_runs_on(Rig *rig, const char *backend, const char *reason)
{
    fail_unless(says(rig, "backend", backend), "it is not on %s", backend);
    fail_unless(says(rig, "backend-reason", reason), "its reason lacks '%s'", reason);
}

static void check_frame(Rig *rig)
{
    const guint8 level = rig->frames * 37 % 250;
    g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
    assert_equals_int(first_meta(out)->freshness, GST_NN_FRESHNESS_NEW);
    assert_near(result_of(first_meta(out), "mean"), level, 1e-2);
}

/* It has had its first frame. */
static Rig *start(const char *upstream, const char *properties)
{
    Rig *rig = rig_new("%s nnfilter name=nn model=%s " RAW_PIXELS " %s", upstream,
                       model_plain(8, 8), properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 32, 24);
    check_frame(rig);
    return rig;
}

static void play_until_judged(Rig *rig)
{
    while (says(rig, "backend-reason", UNTIMED)) {
        check_frame(rig);
        g_usleep(1000);
    }
}

static void hold_contest(void)
{
    g_autoptr(Rig) rig = start("", "");
    assert_runs_on(rig, "gl", UNTIMED);
    play_until_judged(rig);
}

GST_START_TEST(a_stream_moves_with_every_result)
{
    g_autoptr(Rig) rig = start(__i__ ? "glupload !" : "", "");
    assert_runs_on(rig, "gl", UNTIMED);
    play_until_judged(rig);
    assert_runs_on(rig, "cpu", "takes");
    check_frame(rig);
    assert_equals_int(rig_is_copying(rig), __i__);
    assert_equals_uint64(stats_count(rig->filter, "frames-inferred"), rig->frames);

    gst_message_unref(gst_bus_pop_filtered(rig->bus, GST_MESSAGE_ELEMENT));
    fail_if(gst_bus_pop_filtered(rig->bus, GST_MESSAGE_ELEMENT), "the move was announced");
}
GST_END_TEST

GST_START_TEST(an_asynchronous_stream_moves)
{
    g_autoptr(Rig) rig =
        rig_new("nnfilter name=nn async=true model=%s " RAW_PIXELS, model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 32, 24);
    gst_buffer_unref(rig_await_model(rig, model_plain(8, 8), 20));
    while (!says(rig, "backend", "cpu"))
        gst_buffer_unref(rig_await_model(rig, model_plain(8, 8), 20));

    /* The first may have been on its way. */
    gst_buffer_unref(rig_await_model(rig, model_plain(8, 8), 30));
    g_autoptr(GstBuffer) out = rig_await_model(rig, model_plain(8, 8), 30);
    assert_near(result_of(first_meta(out), "mean"), 30, 1e-2);
}
GST_END_TEST

GST_START_TEST(pictures_go_on_after_a_move)
{
    g_autoptr(Rig) rig =
        rig_new("nnvideo name=nn model=%s output-range=0,255 " RAW_PIXELS " %s", model_picture(8),
                __i__ ? "! video/x-raw(memory:GLMemory) ! identity" : "! video/x-raw ! identity");
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 8, 8);
    for (int on_cpu = 0; on_cpu < 3; on_cpu += says(rig, "backend", "cpu")) {
        const guint8 level = rig->frames * 37 % 250;
        g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
        assert_equals_int(gst_buffer_memcmp(out, 0, &level, 1), 0);
    }
}
GST_END_TEST

GST_START_TEST(the_cpu_must_be_twice_as_fast)
{
    handicap(__i__ ? 9 : 7, 4);
    g_autoptr(Rig) rig = start("", "");
    play_until_judged(rig);
    assert_runs_on(rig, __i__ ? "cpu" : "gl", "on cpu");
}
GST_END_TEST

/* The second has other frames, and never begins trials of its own. */
GST_START_TEST(streams_of_one_model_share_a_verdict)
{
    g_autoptr(Rig) first = start("", "");
    g_autoptr(Rig) second = start("glupload !", "");
    g_autoptr(Rig) explicit = start("", "backend=gl");
    play_until_judged(first);
    handicap(0, 1);
    play_until_judged(second);
    assert_runs_on(second, "cpu", "takes");
    g_autoptr(Rig) late = start("glupload !", "");
    assert_runs_on(late, "cpu", "takes");

    check_frame(explicit);
    g_autoptr(Rig) late_explicit = start("", "backend=gl");
    assert_runs_on(explicit, "gl", "asked for");
    assert_runs_on(late_explicit, "gl", "asked for");
}
GST_END_TEST

GST_START_TEST(another_stream_takes_over_from_one_that_stops)
{
    g_autoptr(Rig) first = start("", "");
    g_autoptr(Rig) second = start("", "");
    check_frame(first);
    check_frame(second);
    g_clear_pointer(&first, rig_free);
    play_until_judged(second);
    assert_runs_on(second, "cpu", "takes");
}
GST_END_TEST

GST_START_TEST(a_stream_with_state_stays)
{
    for (int i = 0; i < 2; i++) {
        g_autoptr(Rig) rig =
            rig_new("nnfilter name=nn model=%s state=h:out:h:in " RAW_PIXELS, model_recurrent());
        rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 12, 10);
        double state = 0;
        for (int judged = 0; judged < 3; judged += !says(rig, "backend-reason", UNTIMED)) {
            const guint8 level = 1 + rig->frames * 37 % 250;
            state = 0.75 * state + sqrt(level);
            g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
            assert_near(result_of(first_meta(out), "y"), state, 1e-3 * state);
        }
        assert_runs_on(rig, i ? "cpu" : "gl", i ? "once took" : "with state");
    }
}
GST_END_TEST

GST_START_TEST(a_verdict_is_remembered_for_like_work)
{
    hold_contest();
    static const char *const cases[][3] = {
        {"", "", "cpu"},
        {"glupload !", "", "gl"},
        {"", "threads=7", "gl"},
        {"", "precision=fp16", "gl"},
        {"", "outputs=mean", "gl"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = start(cases[i][0], cases[i][1]);
        assert_runs_on(rig, cases[i][2], i ? UNTIMED : "once took");
    }
}
GST_END_TEST

static const char *const damaged[] = {
    "",
    "\xff\xfe[",
    "[microseconds]\ngl=900\n",
    "[microseconds]\ngl=0\ncpu=1\nvulkan=0\nreference=0\n",
    "[microseconds]\ngl=900\ncpu=-1\nvulkan=0\nreference=0\n",
};

GST_START_TEST(a_damaged_file_is_written_anew)
{
    hold_contest();
    g_autofree char *path = find_file();
    fail_unless(g_file_set_contents(path, damaged[__i__], -1, NULL));
    hold_contest();
    g_autoptr(Rig) rig = start("", "");
    assert_runs_on(rig, "cpu", "once took");
}
GST_END_TEST

GST_START_TEST(dmabufs_stay_on_the_gpu)
{
    g_autoptr(Rig) judged = start("", "");
    play_until_judged(judged);
    g_autoptr(Rig) rig = rig_new("nnfilter name=nn model=%s " RAW_PIXELS, model_plain(8, 8));
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 32, 24);
    rig_set_dmabuf_caps(rig, FALSE);
    GstBuffer *frame = gst_buffer_new_allocate(NULL, rig->info.size, NULL);
    gst_buffer_memset(frame, 0, 0, rig->info.size);
    gst_buffer_add_video_meta(frame, 0, GST_VIDEO_FORMAT_RGBA, 32, 24);
    gst_buffer_unref(rig_process(rig, in_dmabuf(frame, FALSE)));
    assert_runs_on(rig, "gl", UNTIMED);
}
GST_END_TEST

static GstGLFuncs driver;
static int downloads, uploads; /* by gst-gl, on its thread */

static void GSTGLAPI count_download(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format,
                                    GLenum type, void *pixels)
{
    downloads++;
    driver.ReadPixels(x, y, width, height, format, type, pixels);
}

static void GSTGLAPI count_upload(GLenum target, GLint level, GLint x, GLint y, GLsizei width,
                                  GLsizei height, GLenum format, GLenum type, const void *pixels)
{
    uploads++;
    driver.TexSubImage2D(target, level, x, y, width, height, format, type, pixels);
}

static const struct {
    const char *before, *after;
    bool downloads, uploads;
} traffic[] = {
    {"nnfilter", ""},
    {"glupload ! nnfilter", "", .downloads = true},
    {"nnvideo", "! video/x-raw", .downloads = true},
    {"nnvideo", "! video/x-raw(memory:GLMemory)", .uploads = true},
};

/* What the second frame and the trials copy, beyond what a frame alone does. */
GST_START_TEST(trials_make_the_copies)
{
    GstGLFuncs *gl = shared_context()->gl_vtable;
    driver = *gl;
    gl->ReadPixels = count_download;
    gl->TexSubImage2D = count_upload;
    downloads = uploads = 0;
    handicap(1, 1);

    g_autoptr(Rig) rig = rig_new("%s name=nn model=%s " RAW_PIXELS " %s ! identity",
                                 traffic[__i__].before, model_picture(8), traffic[__i__].after);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 8, 8);
    gst_buffer_unref(rig_process_flat(rig, 1));
    const int downloads_alone = downloads, uploads_alone = uploads;
    gst_buffer_unref(rig_process_flat(rig, 2));
    g_autofree char *path = NULL;
    while (!(path = find_file()))
        g_usleep(1000);
    g_clear_pointer(&rig, rig_free);
    *gl = driver;
    assert_equals_int(downloads > 2 * downloads_alone, traffic[__i__].downloads);
    assert_equals_int(uploads > 2 * uploads_alone, traffic[__i__].uploads);
}
GST_END_TEST

void add_contest_tests(TCase *tcase)
{
    tcase_add_checked_fixture(tcase, start_afresh, NULL);
    tcase_add_loop_test(tcase, a_stream_moves_with_every_result, 0, 2);
    tcase_add_test(tcase, an_asynchronous_stream_moves);
    tcase_add_loop_test(tcase, pictures_go_on_after_a_move, 0, 2);
    tcase_add_loop_test(tcase, the_cpu_must_be_twice_as_fast, 0, 2);
    tcase_add_test(tcase, streams_of_one_model_share_a_verdict);
    tcase_add_test(tcase, another_stream_takes_over_from_one_that_stops);
    tcase_add_test(tcase, a_stream_with_state_stays);
    tcase_add_test(tcase, a_verdict_is_remembered_for_like_work);
    tcase_add_loop_test(tcase, a_damaged_file_is_written_anew, 0, G_N_ELEMENTS(damaged));
    tcase_add_test(tcase, dmabufs_stay_on_the_gpu);
    tcase_add_loop_test(tcase, trials_make_the_copies, 0, G_N_ELEMENTS(traffic));
}
