/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/gl/gl.h>

#include "support.h"

#define ONNX_TESTS "/usr/share/libonnx-testdata/data/node/"

typedef struct Fixture {
    NneSession *session;
    NneTensor *a, *b;
} Fixture;

static const NneOptions *options;

/* "difference" is a - b, and "scaled" is a times a constant. */
static void set_up(Fixture *f, const void *own_options)
{
    float factors[] = {10, 100};
    g_autoptr(NneBuilder) builder = nne_builder_new();
    NneOperand *a = nne_input(builder, "a", NNE_FLOAT32, NNE_LIST(2));
    NneOperand *b = nne_input(builder, "b", NNE_FLOAT32, NNE_LIST(2));
    NneOperand *factor = nne_constant(builder, NNE_FLOAT32, NNE_LIST(2), factors, sizeof factors);
    factors[0] = 0; /* the builder has its own copy */
    const NneOutput outputs[] = {{"difference", nne_sub(builder, a, b)},
                                 {"scaled", nne_mul(builder, a, factor)}};
    g_autoptr(NneModel) model = nne_builder_build(builder, outputs, 2, NULL);
    f->session = nne_model_compile(model, own_options ? own_options : options, NULL);
    f->a = new_floats(NNE_LIST(2), FLOATS(5, 7));
    f->b = new_floats(NNE_LIST(2), FLOATS(1, 2));
    g_assert_cmpint(nne_session_get_backend(f->session), ==, options->backend);
}

static void tear_down(Fixture *f, const void *data)
{
    nne_session_unref(f->session);
    nne_tensor_unref(f->a);
    nne_tensor_unref(f->b);
}

#define RUN(session, outputs, error, ...)                                                          \
    nne_session_run(session, (NneInput[]){__VA_ARGS__}, G_N_ELEMENTS(((NneInput[]){__VA_ARGS__})), \
                    outputs, error)

static void test_names_and_positions(Fixture *f, const void *data)
{
    const char *const some[] = {"scaled", NULL};
    g_assert_true(check_where_it_runs(g_test_get_path(), f->session,
                                      (NneInput[]){{"a", f->a}, {"b", f->b}}, 2, NULL));
    g_autoptr(GPtrArray) named = RUN(f->session, NULL, NULL, {"b", f->b}, {"a", f->a});
    g_autoptr(GPtrArray) placed = RUN(f->session, NULL, NULL, {NULL, f->b}, {NULL, f->a});
    g_autoptr(GPtrArray) chosen = RUN(f->session, some, NULL, {"a", f->a}, {"b", f->b});
    g_clear_pointer(&f->session, nne_session_unref);

    g_assert_cmpuint(named->len, ==, 2);
    assert_floats(named->pdata[0], NNE_LIST(2), FLOATS(4, 5));
    assert_floats(placed->pdata[0], NNE_LIST(2), FLOATS(-4, -5));
    g_assert_cmpuint(chosen->len, ==, 1);
    assert_floats(chosen->pdata[0], NNE_LIST(2), FLOATS(50, 700));
}

static void test_wrong_calls(Fixture *f, const void *data)
{
    GError *error = NULL;
    const char *const unknown[] = {"sum", NULL};
    g_autoptr(NneTensor) longer = new_floats(NNE_LIST(3), FLOATS(1, 2, 3));
    g_autoptr(NneTensor) bytes = nne_tensor_new(NNE_UINT8, NNE_LIST(2), "ab", 2, NULL);

    g_assert_null(RUN(f->session, NULL, &error, {"a", f->a}, {"c", f->b}));
    g_assert_error(error, NNE_ERROR, NNE_ERROR_INPUT);
    assert_message(&error, "no input 'c'; it has 'a', 'b'");
    g_assert_null(RUN(f->session, NULL, &error, {"a", f->a}));
    assert_message(&error, "'b' (float32 [2]) is missing");
    g_assert_null(RUN(f->session, NULL, &error, {"a", f->a}, {"a", f->b}));
    assert_message(&error, "twice");
    g_assert_null(RUN(f->session, NULL, &error, {NULL, f->a}, {NULL, f->a}, {NULL, f->a}));
    assert_message(&error, "takes 2 inputs, but 3");
    g_assert_null(RUN(f->session, NULL, &error, {"a", f->a}, {"b", longer}));
    assert_message(&error, "must be float32 [2], but is float32 [3]");
    g_assert_null(RUN(f->session, NULL, &error, {"a", f->a}, {"b", bytes}));
    assert_message(&error, "must be float32 [2], but is uint8 [2]");
    g_assert_null(RUN(f->session, unknown, &error, {"a", f->a}, {"b", f->b}));
    assert_message(&error, "no output 'sum'; it has 'difference', 'scaled'");

    g_autoptr(GPtrArray) outputs = RUN(f->session, NULL, NULL, {"a", f->a}, {"b", f->b});
    assert_floats(outputs->pdata[0], NNE_LIST(2), FLOATS(4, 5));
}

static void keep_result(GObject *source, GAsyncResult *result, void *slot)
{
    *(GAsyncResult **) slot = g_object_ref(result);
}

static GPtrArray *finish(NneSession *session, GAsyncResult **slot, GError **error)
{
    while (!*slot)
        g_main_context_iteration(g_main_context_get_thread_default(), true);
    g_autoptr(GAsyncResult) result = *slot;
    return nne_session_run_finish(session, result, error);
}

static void test_async(Fixture *f, const void *data)
{
    GAsyncResult *results[9] = {NULL};
    g_autoptr(GCancellable) cancelled = g_cancellable_new();
    g_cancellable_cancel(cancelled);
    for (int i = 0; i < 9; i++) {
        g_autoptr(NneTensor) a = new_floats(NNE_LIST(2), FLOATS(i, 0));
        nne_session_run_async(f->session, (NneInput[]){{"a", a}, {"b", f->b}}, 2, NULL,
                              i == 8 ? cancelled : NULL, keep_result, &results[i]);
    }
    for (int i = 0; i < 8; i++) {
        g_autoptr(GPtrArray) outputs = finish(f->session, &results[i], NULL);
        assert_floats(outputs->pdata[0], NNE_LIST(2), FLOATS(i - 1, -2));
    }
    g_autoptr(GError) error = NULL;
    g_assert_null(finish(f->session, &results[8], &error));
    g_assert_error(error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void test_profiling(Fixture *f, const void *data)
{
    g_assert_null(nne_session_stop_profiling(f->session));
    nne_session_start_profiling(f->session);
    g_ptr_array_unref(RUN(f->session, NULL, NULL, {"a", f->a}, {"b", f->b}));
    g_autofree char *trace = nne_session_stop_profiling(f->session);
    g_assert_nonnull(strstr(trace, "\"dur\""));
}

/* The target shape is an input, so each new value needs a new plan; there are more than are kept.
 */
static void test_compiles_again(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NneModel) model =
        nne_model_load("file://" ONNX_TESTS "test_reshape_reduced_dims/model.onnx", NULL, &error);
    g_assert_no_error(error);
    int count;
    const NnePort *inputs = nne_model_get_inputs(model, &count);
    g_assert_cmpint(count, ==, 2);
    g_assert_cmpstr(inputs[1].name, ==, "shape");
    g_assert_cmpint(inputs[1].type, ==, NNE_INT64);
    g_assert_cmpstr(nne_model_get_outputs(model, &count)->name, ==, "reshaped");

    g_autoptr(NneSession) session = nne_model_compile(model, options, &error);
    g_assert_no_error(error);
    float values[24] = {1, 2, 3};
    g_autoptr(NneTensor) x = new_floats(inputs[0].shape, values, sizeof values);
    nne_session_start_profiling(session);
    static const gint64 heights[] = {1, 2, 1, 3, 4, 6, 8, 2, 8};
    for (size_t i = 0; i < G_N_ELEMENTS(heights); i++) {
        const gint64 dims[] = {heights[i], 24 / heights[i]};
        g_autoptr(NneTensor) shape =
            nne_tensor_new(NNE_INT64, NNE_LIST(2), dims, sizeof dims, NULL);
        g_autoptr(GPtrArray) outputs = RUN(session, NULL, &error, {NULL, x}, {NULL, shape});
        g_assert_no_error(error);
        assert_floats(outputs->pdata[0], (NneList){2, dims}, values, sizeof values);
    }
    g_autofree char *trace = nne_session_stop_profiling(session);
    g_assert_null(strstr(trace, "\"tail\""));
}

/* On the GL thread, where the context is current as an application's own would be. */
static void use_wrapped_context(GstGLContext *real, void *data)
{
    g_autoptr(GstGLContext) wrapped = gst_gl_context_new_wrapped(
        real->display, gst_gl_context_get_gl_context(real), gst_gl_context_get_gl_platform(real),
        gst_gl_context_get_gl_api(real));
    g_assert_true(gst_gl_context_activate(wrapped, true) &&
                  gst_gl_context_fill_info(wrapped, NULL));
    g_autoptr(GMainContext) loop = g_main_context_new();
    g_main_context_push_thread_default(loop);

    Fixture f;
    GAsyncResult *result = NULL;
    set_up(&f, &(NneOptions){NNE_BACKEND_GL, .gl_context = wrapped});
    nne_session_run_async(f.session, (NneInput[]){{"a", f.a}, {"b", f.b}}, 2, NULL, NULL,
                          keep_result, &result);
    g_autoptr(GPtrArray) outputs = finish(f.session, &result, NULL);
    assert_floats(outputs->pdata[0], NNE_LIST(2), FLOATS(4, 5));
    tear_down(&f, NULL);

    g_main_context_pop_thread_default(loop);
    gst_gl_context_activate(wrapped, false);
}

static void test_wrapped_context(void)
{
    gst_gl_context_thread_add(options->gl_context, use_wrapped_context, NULL);
}

/* On software the session gets that same context, though it asks for none. */
static void use_no_context(GstGLContext *context, void *data)
{
    Fixture f;
    set_up(&f, &(NneOptions){NNE_BACKEND_GL});
    g_autoptr(GPtrArray) outputs = RUN(f.session, NULL, NULL, {"a", f.a}, {"b", f.b});
    assert_floats(outputs->pdata[0], NNE_LIST(2), FLOATS(4, 5));
    tear_down(&f, NULL);
}

static void test_on_a_gl_thread(void)
{
    gst_gl_context_thread_add(options->gl_context, use_no_context, NULL);
}

static void test_missing_file(void)
{
    GError *error = NULL;
    g_assert_null(nne_model_load("/no/such/model.onnx", NULL, &error));
    assert_message(&error, "/no/such/model.onnx");
}

int main(int argc, char **argv)
{
    options = start_tests(&argc, &argv);
    g_test_add("/session/names-and-positions", Fixture, NULL, set_up, test_names_and_positions,
               tear_down);
    g_test_add("/session/wrong-calls", Fixture, NULL, set_up, test_wrong_calls, tear_down);
    g_test_add("/session/async", Fixture, NULL, set_up, test_async, tear_down);
    g_test_add("/session/profiling", Fixture, NULL, set_up, test_profiling, tear_down);
    g_test_add_func("/session/compiles-again", test_compiles_again);
    g_test_add_func("/session/missing-file", test_missing_file);
    if (options->gl_context) {
        g_test_add_func("/session/wrapped-context", test_wrapped_context);
        g_test_add_func("/session/on-a-gl-thread", test_on_a_gl_thread);
    }
    return g_test_run();
}
