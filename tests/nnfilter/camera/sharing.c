/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams that have a compiled model in common, and nothing else. */
#include <math.h>

#include "../../../gst/nnfilter/model/gstnnelement.h"
#include "gl/gl.h"
#include "support/census.h"
#include "support/rig.h"

#define STREAMS 8

static Rig *stream_of(const char *backend, const char *model, const char *properties)
{
    Rig *rig = rig_new("nnfilter name=nn backend=%s model=%s family=none mean=0 std=1 %s", backend,
                       model, properties);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    return rig;
}

static double answer(Rig *rig, const char *output, guint8 level)
{
    g_autoptr(GstBuffer) out = rig_process_flat(rig, level);
    return result_of(first_meta(out), output);
}

static NnCompiled *compiled_by(Rig *rig)
{
    gst_buffer_unref(rig_process_flat(rig, 1));
    return gst_nn_element_hold(GST_NN_ELEMENT(rig->filter))->compiled;
}

static const char *copy_as(const char *name, const char *model)
{
    g_autofree char *contents = NULL;
    gsize size;
    fail_unless(g_file_get_contents(model, &contents, &size, NULL));
    return scratch_file(name, contents, (gssize) size);
}

GST_START_TEST(the_same_content_is_compiled_once)
{
    const char *model = model_plain(-1, -1);
    g_autoptr(Rig) first = stream_of(BACKEND, model, "");
    g_autoptr(Rig) second = stream_of(BACKEND, copy_as("copy.onnx", model), "mean=10");
    fail_unless(compiled_by(first) == compiled_by(second));
    assert_near(answer(first, "mean", 50), 50, 1e-3);
    assert_near(answer(second, "mean", 50), 40, 1e-3);

    static const char *const others[] = {"input-width=4 input-height=4", "outputs=peak"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autoptr(Rig) other = stream_of(BACKEND, model, others[i]);
        fail_if(compiled_by(other) == compiled_by(first), "%s", others[i]);
    }
    g_autoptr(Rig) halves = stream_of(BACKEND, model, "precision=fp16");
    fail_unless((compiled_by(halves) == compiled_by(first)) == !__i__); /* the CPU has none */
    g_autoptr(Rig) elsewhere = stream_of(__i__ ? "cpu" : tested_gpu(), model, "");
    fail_if(compiled_by(elsewhere) == compiled_by(first));
}
GST_END_TEST

GST_START_TEST(each_stream_has_its_own_inputs)
{
    g_autoptr(Rig) twice = stream_of(BACKEND, model_with_inputs(), "inputs=\"gain=2;bias=0,0,0\"");
    g_autoptr(Rig) thrice = stream_of(BACKEND, model_with_inputs(), "inputs=\"gain=3;bias=0,0,0\"");
    assert_near(answer(twice, "out", 10), 20, 1e-3);
    assert_near(answer(thrice, "out", 10), 30, 1e-3);
}
GST_END_TEST

GST_START_TEST(a_replaced_file_is_a_new_model)
{
    const char *path = copy_as("replaced.onnx", model_plain(8, 8));
    g_autoptr(Rig) before = stream_of(BACKEND, path, "");
    const NnCompiled *old = compiled_by(before);
    copy_as("replaced.onnx", model_plain(4, 4));
    g_autoptr(Rig) after = stream_of(BACKEND, path, "");
    fail_unless(compiled_by(after) != old && compiled_by(before) == old);
    assert_equals_int(gst_nn_element_hold(GST_NN_ELEMENT(after->filter))->size.width, 4);
}
GST_END_TEST

static void come_and_go(const char *backend)
{
    Rig *first = stream_of(backend, model_deep(), "");
    g_autoptr(Rig) last = stream_of(backend, model_deep(), "");
    const NnCompiled *compiled = compiled_by(first);
    fail_unless(compiled_by(last) == compiled);
    rig_free(first);
    assert_near(answer(last, "mean", 7), 7, 1e-3);
    fail_unless(compiled_by(last) == compiled);
}

GST_START_TEST(the_last_stream_frees_it)
{
    come_and_go(BACKEND);
    const Census before = take_census();
    come_and_go(BACKEND);
    assert_no_growth(before);

    g_autoptr(Rig) rig = stream_of(BACKEND, model_deep(), "");
    compiled_by(rig);
    assert_equals_int(take_census().gl_objects > before.gl_objects, __i__);
}
GST_END_TEST

GST_START_TEST(each_stream_has_its_own_state)
{
    Rig *rigs[3];
    double states[3] = {0};
    for (int i = 0; i < 3; i++)
        rigs[i] = stream_of(BACKEND, model_recurrent(), "state=h:out:h:in");
    for (int step = 0; step < 30; step++) {
        const int i = step % 3, level = 1 + 7 * step;
        if (step == 13)
            rig_flush(rigs[i]);
        if (step == 18) {
            rig_free(rigs[i]);
            rigs[i] = stream_of(BACKEND, model_recurrent(), "state=h:out:h:in");
        }
        states[i] = (step == 13 || step == 18 ? 0 : 0.75 * states[i]) + sqrt(level);
        assert_near(answer(rigs[i], "y", level), states[i], 1e-4 * states[i]);
    }
    fail_unless(compiled_by(rigs[0]) == compiled_by(rigs[2]));
    for (int i = 0; i < 3; i++)
        rig_free(rigs[i]);
}
GST_END_TEST

typedef struct Steady {
    Rig *rig;
    guint8 level;
    int *go_on;
    int frames, wrong;
} Steady;

static void *stream_steadily(void *data)
{
    Steady *steady = data;
    for (; steady->frames < 10 || g_atomic_int_get(steady->go_on); steady->frames++) {
        steady->wrong += fabs(answer(steady->rig, "mean", steady->level) - steady->level) > 1e-2;
        g_usleep(500);
    }
    return NULL;
}

/* Flushes, swaps away and back, fails and stops. */
static void make_trouble(const char *backend, const char *properties)
{
    const char *model = model_deep();
    g_autoptr(Rig) rig = stream_of(backend, model, properties);
    gst_buffer_unref(rig_await_model(rig, model, 1));
    rig_flush(rig);
    g_object_set(rig->filter, "model", model_plain(8, 8), NULL);
    gst_buffer_unref(rig_await_model(rig, model_plain(8, 8), 2));
    g_object_set(rig->filter, "model", model, NULL);
    gst_buffer_unref(rig_await_model(rig, model, 3));

    while (gst_harness_push(rig->harness, gst_buffer_new_allocate(NULL, 1, NULL)) == GST_FLOW_OK)
        g_usleep(1000);
    g_autofree char *error = pop_text(rig->bus, GST_MESSAGE_ERROR);
    fail_unless(error != NULL);
}

GST_START_TEST(one_streams_trouble_is_its_own)
{
    const char *plain = __i__ < 2 ? "" : "max-batch=4";
    g_autofree char *aside = g_strconcat("async=true ", plain, NULL);
    int go_on = true;
    Steady streams[3];
    GThread *threads[3];
    for (int i = 0; i < 3; i++)
        streams[i] = (Steady){stream_of(BACKEND, model_deep(), plain), 50 + 50 * i, &go_on};
    for (int i = 0; i < 3; i++)
        threads[i] = g_thread_new("steady", stream_steadily, &streams[i]);
    for (int i = 0; i < 6; i++)
        make_trouble(BACKEND, i % 2 ? aside : plain);
    g_atomic_int_set(&go_on, false);
    for (int i = 0; i < 3; i++)
        g_thread_join(threads[i]);

    const NnCompiled *compiled = compiled_by(streams[0].rig);
    for (int i = 2; i >= 0; i--) {
        assert_equals_int(streams[i].wrong, 0);
        fail_unless(compiled_by(streams[i].rig) == compiled);
        rig_free(streams[i].rig);
    }
}
GST_END_TEST

/* Those that GLib keeps in reserve take a moment to end. */
static int count_threads(void)
{
    g_thread_pool_stop_unused_threads();
    g_usleep(20000);
    g_autoptr(GDir) tasks = g_dir_open("/proc/self/task", 0, NULL);
    int count = 0;
    while (g_dir_read_name(tasks))
        count++;
    return count;
}

GST_START_TEST(more_streams_make_no_more_threads)
{
    Rig *rigs[STREAMS];
    int with_one = 0;
    for (int i = 0; i < STREAMS; i++) {
        rigs[i] = stream_of("cpu", model_deep(), __i__ ? "async=true" : "");
        gst_buffer_unref(rig_await_model(rigs[i], model_deep(), 0));
        with_one = i ? with_one : count_threads();
    }
    for (int tries = 0; count_threads() > with_one; tries++)
        fail_if(tries == 500, "%d threads, and %d with one stream", count_threads(), with_one);
    for (int i = 0; i < STREAMS; i++)
        rig_free(rigs[i]);
}
GST_END_TEST

void add_sharing_tests(TCase *tcase)
{
    add_test_on_backends(tcase, the_same_content_is_compiled_once);
    add_test_on_backends(tcase, each_stream_has_its_own_inputs);
    add_test_on_backends(tcase, a_replaced_file_is_a_new_model);
    add_test_on_backends(tcase, the_last_stream_frees_it);
    add_test_on_backends(tcase, each_stream_has_its_own_state);
    tcase_add_loop_test(tcase, one_streams_trouble_is_its_own, 0, 4);
    tcase_add_loop_test(tcase, more_streams_make_no_more_threads, 0, 2);
}

/* In a display of its own, as each pipeline has that nobody gave one. */
static Rig *stream_apart(void)
{
    g_autofree char *line = g_strdup_printf("nnfilter name=nn backend=%s model=%s " RAW_PIXELS,
                                            tested_gpu(), model_deep());
    g_autoptr(GstElement) bin = gst_object_ref_sink(gst_parse_bin_from_description(line, 1, NULL));
    g_autoptr(GstGLDisplay) display = nn_gl_display_new(NULL);
    give_display(bin, display);
    Rig *rig = rig_new_for_bin(bin);
    rig_set_format(rig, GST_VIDEO_FORMAT_RGBA, 16, 16);
    return rig;
}

static GstGLContext *context_of(const Rig *rig)
{
    return gst_nn_element_gl_context(GST_NN_ELEMENT(rig->filter), NULL);
}

static void wait_to_be_let_go(void *queue)
{
    g_async_queue_pop(queue);
}

/* If the rig needed that context's thread, this would never end. */
static void assert_runs_without(Rig *rig, const Rig *other)
{
    g_autoptr(GstGLContext) context = context_of(other);
    g_autoptr(GstGLWindow) window = gst_gl_context_get_window(context);
    g_autoptr(GAsyncQueue) queue = g_async_queue_new();
    gst_gl_window_send_message_async(window, wait_to_be_let_go, g_async_queue_ref(queue),
                                     (GDestroyNotify) g_async_queue_unref);
    assert_near(answer(rig, "mean", 20), 20, 1e-3);
    g_async_queue_push(queue, queue);
}

/* The first runs in its own context, and the others together in one that is nobody's. */
GST_START_TEST(pipelines_share_without_waiting_for_each_other)
{
    g_autoptr(Rig) first = stream_apart(), last = stream_apart();
    Rig *second = stream_apart();
    compiled_by(first);
    const NnCompiled *common = compiled_by(second);
    fail_unless(compiled_by(last) == common);
    assert_runs_without(last, first);
    assert_runs_without(last, second);

    GstGLContext *context = context_of(second);
    rig_free(second);
    fail_unless(GST_OBJECT_REFCOUNT_VALUE(context) == 1);
    gst_object_unref(context);
    assert_near(answer(last, "mean", 30), 30, 1e-3);
}
GST_END_TEST

void add_sharing_tests_for_hardware(TCase *tcase)
{
    tcase_add_test(tcase, pipelines_share_without_waiting_for_each_other);
}
