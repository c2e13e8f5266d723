/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A GPU's plan around its kernels: fusion, read-back, state, sharing, caches and failures. */

#include <math.h>

#include "fixture.h"

#define MERGING "max_merged=12,fused_depthwise=128"

static const NnWindow same_3x3 = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};

static NnPlan *compile(Scene *s, NnBackend *backend, const NnPlanParams *params)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnGraph) graph = nn_builder_finish(s->b, &error);
    NnPlan *plan = graph ? nn_plan_new(graph, backend, params, &error) : NULL;
    g_assert_no_error(error);
    return plan;
}

static NnValue conv_1x1(Scene *s, NnValue x, int filters)
{
    return nn_unary(s->b, NN_RELU, random_conv(s, x, filters, 1, (NnConv){NN_WINDOW_1X1, 1}));
}

/* Two ShuffleNet blocks, whose halves do not end on a texel. */
static void build_shuffle_net(Scene *s)
{
    NnValue x = conv_1x1(s, float_input(s, NN_SHAPE(1, 3, 5, 7)), 28);
    for (int block = 0; block < 2; block++) {
        NnValue halves[] = {nn_slice(s->b, x, 1, 0, 14, 1),
                            conv_1x1(s, nn_slice(s->b, x, 1, 14, 14, 1), 14)};
        halves[1] = conv_1x1(s, random_conv(s, halves[1], 14, 3, (NnConv){same_3x3, 14}), 14);
        x = nn_reshape(s->b, nn_concat(s->b, halves, 2, 1), &NN_SHAPE(1, 2, 14, 5, 7));
        x = nn_reshape(s->b, nn_transpose(s->b, x, (int[]){0, 2, 1, 3, 4}), &NN_SHAPE(1, 28, 5, 7));
    }
    output(s, conv_1x1(s, x, 6));
    output(s, conv_1x1(s, x, 2));
}

static void test_shuffles_cost_no_dispatch(const void *caps)
{
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    g_auto(Scene) counted = scene_new(1, 0);
    g_auto(Scene) checked = scene_new(1, 0);
    build_shuffle_net(&counted);
    build_shuffle_net(&checked);
    g_autoptr(NnPlan) plan = compile(&counted, backend, NULL);
    /* The stem, two for each block, both heads, and the outputs. */
    g_assert_cmpint(nn_plan_info(plan)->passes, ==, 1 + 2 * 2 + 1 + 1);
    assert_scene(&checked, backend, &(NnCompileOptions){0});
}

static void test_windows_do_not_choose_among_many_sources(const void *count)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(1, 0);
    NnValue x = float_input(&s, NN_SHAPE(1, 3, 6, 6));
    for (int i = 1; i < GPOINTER_TO_INT(count); i++)
        x = nn_concat(s.b, (NnValue[]){x, float_input(&s, NN_SHAPE(1, 3, 6, 6))}, 2, 1);
    const int channels = 3 * GPOINTER_TO_INT(count);
    const NnWindow halving = {{3, 3}, {2, 2}, {1, 1}, {1, 1}, {1, 1}};
    output(&s, random_conv(&s, x, channels, 3, (NnConv){halving, channels}));
    g_autoptr(NnPlan) plan = compile(&s, backend, NULL);
    /* The convolution and the output, and for many, the concat. */
    g_assert_cmpint(nn_plan_info(plan)->passes, ==, 2 + (GPOINTER_TO_INT(count) > 4));
}

/* Quantising rounds a quotient, so its last bit decides a whole step. */
static void test_quotients_are_rounded_as_in_c(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(1, 0);
    const NnShape shape = NN_SHAPE(4000);
    g_autoptr(NnTensor) scales = random_tensor(s.rand, NN_FLOAT32, &shape, 0.001, 1);
    g_autoptr(NnTensor) ties = random_tensor(s.rand, NN_FLOAT32, &shape, 0, 1);
    for (int i = 0; i < shape.dims[0]; i++)
        ((float *) ties->data)[i] = nextafterf(
            ((float) (i % 255) + 0.5f) * ((float *) scales->data)[i], i % 2 ? 0 : INFINITY);
    const NnValue x = given_input(&s, nn_tensor_ref(ties)),
                  scale = given_input(&s, nn_tensor_ref(scales));
    output(&s, nn_unary(s.b, NN_ROUND, nn_binary(s.b, NN_DIV, x, scale)));
    assert_scene(&s, backend, &(NnCompileOptions){0});
}

static void test_wide_integers_run_on_the_cpu(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(0, 0);
    const NnValue place =
        nn_cast(s.b, nn_top_k(s.b, float_input(&s, NN_SHAPE(9)), &(NnTopK){0, 1}), NN_INT64);
    output(&s, nn_binary_scalar(s.b, NN_MUL, place, 1000));
    output(&s, nn_binary_scalar(s.b, NN_MUL, place, 1e10));
    g_autoptr(NnPlan) plan = compile(&s, backend, NULL);
    const NnPlanInfo *info = nn_plan_info(plan);
    g_assert_cmpint(info->n_steps - info->passes, ==, 1);
    g_assert_nonnull(info->steps[info->n_steps - 1].cpu_reason);
}

static NnTensor *run_on(NnPlan *plan, float value)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnTensor) x = nn_tensor_new(NN_FLOAT32, &NN_SHAPE(1), NULL);
    NnTensor *y = NULL;
    nn_store_real(x->type, x->data, 0, value);
    nn_plan_run(plan, &(NnRun){1, (NnFeed[2]){{x}}, &y}, &error);
    g_assert_no_error(error);
    return y;
}

static double take(NnTensor *tensor)
{
    g_assert_true(nn_tensor_wait(tensor, NULL));
    const double value = nn_tensor_real(tensor, 0);
    nn_tensor_unref(tensor);
    return value;
}

static void test_held_outputs_outlive_the_plan(const void *caps)
{
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    g_auto(Scene) s = scene_new(0, 0);
    output(&s, nn_unary(s.b, NN_NEG, float_input(&s, NN_SHAPE(1))));
    NnPlan *plan = compile(&s, backend, NULL);

    NnTensor *held[50];
    const int objects = nn_gpu_objects_alive();
    for (int i = 0; i < (int) G_N_ELEMENTS(held); i++)
        held[i] = run_on(plan, (float) i);
    assert_objects_alive(objects);
    nn_plan_free(plan);
    g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
    for (int i = 0; i < (int) G_N_ELEMENTS(held); i++)
        g_assert_cmpfloat(take(held[i]), ==, -i);
}

static void test_borrowed_outputs(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(0, 0);
    output(&s, nn_unary(s.b, NN_NEG, float_input(&s, NN_SHAPE(1))));
    g_autoptr(NnPlan) plan = compile(&s, backend, NULL);
    NnTensor *x = s.inputs->pdata[0], *y[2];
    g_assert_true(nn_plan_run(plan, &(NnRun){2, (NnFeed[2]){{x}}, y, .borrowing = true}, NULL));
    for (int i = 0; i < 2; i++)
        g_assert_cmpfloat(take(y[i]), ==, -nn_tensor_real(x, 0));
}

static void test_state_stays_and_heals(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(0, 0);
    const NnValue x = float_input(&s, NN_SHAPE(1));
    nn_output(
        s.b, "sum",
        nn_binary_scalar(s.b, NN_ADD, nn_binary(s.b, NN_ADD, x, float_input(&s, NN_SHAPE(1))), 1));
    g_autoptr(NnPlan) plan =
        compile(&s, backend, &(NnPlanParams){.states = &(NnStateLink){"sum", "x1"}, .n_states = 1});
    g_assert_cmpfloat(take(run_on(plan, 2)), ==, 3);
    g_assert_cmpfloat(take(run_on(plan, 4)), ==, 8);
    g_assert_true(isnan(take(run_on(plan, NAN))));
    g_assert_cmpfloat(take(run_on(plan, 5)), ==, 6);
}

static void test_states_that_cannot_stay(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    for (int empty = 0; empty < 2; empty++) {
        g_auto(Scene) s = scene_new(0, 0);
        const NnType type = empty ? NN_FLOAT32 : NN_INT64;
        nn_output(s.b, "next", typed_input(&s, type, NN_SHAPE(!empty), 0, 9));
        typed_input(&s, type, NN_SHAPE(!empty), 0, 9);
        g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
        g_autoptr(GError) error = NULL;
        const NnPlanParams params = {.states = &(NnStateLink){"next", "x1"}, .n_states = 1};
        g_assert_null(nn_plan_new(graph, backend, &params, &error));
        g_assert_error(error, NN_ERROR, (empty ? NN_ERROR_INPUT : NN_ERROR_UNSUPPORTED));
    }
}

static void set_row_length(GstGLContext *context, void *length)
{
    context->gl_vtable->PixelStorei(GL_UNPACK_ROW_LENGTH, GPOINTER_TO_INT(length));
}

/* With no mipmaps, this filter makes every texture incomplete. */
static void bind_samplers(GstGLContext *context, void *name)
{
    void (*generate)(GLsizei, GLuint *) = gst_gl_context_get_proc_address(context, "glGenSamplers");
    generate(1, name);
    for (int unit = 0; unit < 4; unit++)
        fixture_device()->gl.BindSampler(unit, *(GLuint *) name);
}

static void test_the_applications_state_is_ignored(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(0, 0);
    build_shuffle_net(&s);
    gst_gl_context_thread_add(fixture_context(), set_row_length, GINT_TO_POINTER(3));
    gst_gl_context_thread_add(fixture_context(), bind_samplers, &(GLuint){0});
    assert_scene(&s, backend, &(NnCompileOptions){0});
    gst_gl_context_thread_add(fixture_context(), set_row_length, NULL);
}

static void build_layer(Scene *s)
{
    output(s, conv_1x1(s, float_input(s, NN_SHAPE(1, 9, 5, 5)), 7));
}

static void test_equal_plans_share_weights_and_programs(void)
{
    g_autoptr(GstGLDisplay) display = gst_gl_context_get_display(fixture_context());
    g_autoptr(GstGLContext) loader = nn_gl_context_new(display, fixture_context(), NULL);
    g_autoptr(NnBackend) backend = nn_gl_backend_new(fixture_context(), loader, NULL);
    nn_shader_caps_change(nn_gpu_backend_caps(backend), "buffer_activations=1", NULL);
    NnPlan *plans[2];
    int objects[2];
    for (int i = 0; i < 2; i++) {
        g_auto(Scene) s = scene_new(0, 0);
        build_layer(&s);
        plans[i] = compile(&s, backend, NULL);
        objects[i] = nn_gpu_objects_alive();
    }
    g_assert_cmpint(objects[1], ==, 2 * objects[0] - 1 - nn_plan_info(plans[0])->passes);

    nn_plan_free(plans[0]);
    g_auto(Scene) s = scene_new(0, 0);
    build_layer(&s);
    assert_scene(&s, backend, &(NnCompileOptions){0});
    nn_plan_free(plans[1]);
}

/* Returns how many files it damaged. */
static int damage_cache(const char *folder, const char *content)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "gst-nnfilter", folder, NULL);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    int count = 0;
    for (const char *name; dir && (name = g_dir_read_name(dir)); count++) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_assert_true(g_file_set_contents(file, content, -1, NULL));
    }
    return count;
}

static bool count_tuning(void *data, const char *stage, int done, int total)
{
    *(int *) data += g_str_equal(stage, "tuning");
    return true;
}

static void test_caches_are_kept_and_disposable(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("max_tile=1");
    static const char junk[] = "not the binary that a driver would have written";
    static const int expected_tunings[] = {1, 0, 1};
    for (int round = 0; round < 3; round++) {
        int tunings = 0;
        g_auto(Scene) s = scene_new(0, 0);
        build_layer(&s);
        assert_scene(
            &s, backend,
            &(NnCompileOptions){.tune = true, .progress = count_tuning, .progress_data = &tunings});
        g_assert_cmpint(tunings, ==, expected_tunings[round]);
        if (round != 1)
            continue;
        g_assert_cmpint(damage_cache("tunings", "[tilings]\n1=2;x"), ==, 1);
        if (on_vulkan()) {
            g_assert_cmpint(damage_cache("spirv", junk), >, 0);
            g_assert_cmpint(damage_cache("pipelines", junk), >, 0);
        } else if (nn_gpu_backend_caps(backend)->program_binaries) {
            g_assert_cmpint(damage_cache("programs", junk), >, 0);
        }
    }
}

static bool cancel(void *data, const char *stage, int done, int total)
{
    return false;
}

static void test_cancelling_leaves_nothing(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(0, 0);
    build_shuffle_net(&s);
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_null(nn_plan_new(graph, backend, &(NnPlanParams){.compile.progress = cancel}, &error));
    g_assert_error(error, NN_ERROR, NN_ERROR_CANCELLED);
    g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
}

/* On the context's thread, this would be keeping every other user of it waiting. */
static bool run_another(void *backend, const char *stage, int done, int total)
{
    g_assert_null(gst_gl_context_get_current());
    g_auto(Scene) s = scene_new(0, 0);
    build_layer(&s);
    assert_scene(&s, backend, &(NnCompileOptions){0});
    return true;
}

static void test_others_run_during_a_load(const void *caps)
{
    g_autoptr(NnBackend) backend = fixture_backend(caps);
    g_auto(Scene) s = scene_new(1, 0);
    output(&s, conv_1x1(&s, conv_1x1(&s, float_input(&s, NN_SHAPE(1, 3, 5, 7)), 8), 6));
    assert_scene(&s, backend,
                 &(NnCompileOptions){.progress = run_another, .progress_data = backend});
}

static bool load_and_run(NnGraph *graph, NnBackend *backend, GError **error)
{
    static const uint8_t pixels[16] = {0};
    const NnFrame frame = {
        {NN_FRAME_HOST, {{.step = 1}, {.step = 1}, {.step = 1}}}, 4, 4, {{pixels, 4}}};
    const NnFeed feed = {.frame = &frame, .packing = &(NnPacking){{0, 0, 4, 4}, {0, 0, 5, 5}}};
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, error);
    bool ok = plan;
    for (int i = 0; ok && i < 2; i++) {
        g_autoptr(NnTensor) y = NULL;
        ok = nn_plan_run(plan, &(NnRun){1, &feed, &y}, error) && nn_tensor_wait(y, error);
    }
    return ok;
}

static void test_each_failure_is_one_clean_error(const void *for_good)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    g_auto(Scene) s = scene_new(0, 0);
    output(&s,
           conv_1x1(&s,
                    nn_image_input(s.b, "image", NN_FLOAT32, &NN_SHAPE(1, 3, 5, 5), NN_IMAGE_CHW),
                    7));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);

    int n = 0;
    for (bool failed = true; failed;) {
        g_autoptr(GError) error = NULL;
        nn_gpu_inject_failure(++n, for_good);
        const bool ok = load_and_run(graph, backend, &error);
        failed = nn_gpu_inject_failure(0, false);
        g_assert_true(ok != failed);
        g_assert_true(ok || g_error_matches(error, NN_ERROR, NN_ERROR_DEVICE));
        g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
    }
    g_assert_cmpint(n, >, 15);
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_data_func("/fusion/shuffles", MERGING, test_shuffles_cost_no_dispatch);
    g_test_add_data_func("/fusion/shuffles-in-a-buffer", MERGING ",buffer_activations=1",
                         test_shuffles_cost_no_dispatch);
    g_test_add_data_func("/fusion/few-sources", GINT_TO_POINTER(3),
                         test_windows_do_not_choose_among_many_sources);
    g_test_add_data_func("/fusion/many-sources", GINT_TO_POINTER(8),
                         test_windows_do_not_choose_among_many_sources);
    g_test_add_func("/quotients", test_quotients_are_rounded_as_in_c);
    g_test_add_func("/readback/borrowed", test_borrowed_outputs);
    g_test_add_func("/stages/wide-integers", test_wide_integers_run_on_the_cpu);
    g_test_add_data_func("/readback/held", "", test_held_outputs_outlive_the_plan);
    g_test_add_data_func("/load/beside-others", "", test_others_run_during_a_load);
    g_test_add_func("/state", test_state_stays_and_heals);
    g_test_add_func("/state-refused", test_states_that_cannot_stay);
    g_test_add_func("/caches", test_caches_are_kept_and_disposable);
    g_test_add_func("/failure/cancelled", test_cancelling_leaves_nothing);
    g_test_add_data_func("/failure/once", NULL, test_each_failure_is_one_clean_error);
    g_test_add_data_func("/failure/lost-context", "", test_each_failure_is_one_clean_error);
    if (!on_vulkan()) {
        g_test_add_data_func("/readback/held-unmapped", "persistent_maps=0",
                             test_held_outputs_outlive_the_plan);
        g_test_add_data_func("/load/beside-others-that-draw", "compute=0",
                             test_others_run_during_a_load);
        g_test_add_func("/foreign-state", test_the_applications_state_is_ignored);
        g_test_add_func("/sharing", test_equal_plans_share_weights_and_programs);
    }
    return fixture_run();
}
