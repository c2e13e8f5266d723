/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What small and old devices ask of us: short submissions, narrow textures, and draws that live
 * among an application's own. */
#include <string.h>

#include "fixture.h"

static const NnWindow same_3x3 = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};

static void assert_small_net(NnBackend *backend, const NnCompileOptions *options)
{
    g_auto(Scene) s = scene_new(0, 0);
    NnValue x = float_input(&s, NN_SHAPE(1, 5, 21, 19));
    x = nn_unary(s.b, NN_RELU, random_conv(&s, x, 14, 3, (NnConv){same_3x3, 1}));
    x = nn_matmul(s.b, x, float_constant(&s, NN_SHAPE(1, 1, 19, 7), 0.3));
    output(&s, nn_softmax(s.b, x, NN_AXIS(3)));
    assert_scene(&s, backend, options);
}

static void test_path_follows_the_version(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("");
    int major, minor;
    gst_gl_context_get_gl_version(fixture_context(), &major, &minor);
    const NnShaderCaps *caps = nn_gpu_backend_caps(backend);
    g_assert_cmpint(caps->compute, ==, 10 * major + minor >= (caps->es ? 31 : 43));
    assert_small_net(backend, &(NnCompileOptions){NN_PRECISION_FP16});
}

static void test_vendors_are_known(void)
{
    static const char *const names[] = {
        "ARM Mali-G610",
        "Mesa Mali-T860 (Panfrost)",
        "Broadcom V3D 7.1",
        "Qualcomm Adreno (TM) 640",
        "freedreno FD630",
        "Intel Mesa Intel(R) UHD Graphics 620",
        "AMD AMD Radeon RX 6600 (navi23, LLVM 15.0.6)",
        "etnaviv Vivante GC7000 rev 6214",
    };
    g_autofree char *unknown = nn_shader_vendor_caps("");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *changes = nn_shader_vendor_caps(names[i]);
        NnShaderCaps caps = {.compute = true, .max_invocations = 128};
        g_assert_cmpstr(changes, !=, unknown);
        g_assert_true(nn_shader_caps_change(&caps, changes, NULL));
        g_assert_false(caps.software);
        g_assert_cmpint(caps.max_work, >, 0);
    }
}

static NnGlFunctions real;
static int64_t queued, most_queued; /* groups or fragments, since the last flush */

static void count_dispatch(GLuint x, GLuint y, GLuint z)
{
    queued += (int64_t) x * y;
    real.DispatchCompute(x, y, z);
}

static void count_draw(GLenum mode, GLint first, GLsizei count)
{
    GLint viewport[4];
    real.GetIntegerv(GL_VIEWPORT, viewport);
    queued += (int64_t) viewport[2] * viewport[3];
    real.DrawArrays(mode, first, count);
}

static void end_submission(void)
{
    most_queued = MAX(most_queued, queued);
    queued = 0;
    real.Finish();
}

static int64_t largest_submission(const char *path, int max_work)
{
    g_autofree char *changes = g_strdup_printf("%s,max_work=%d", path, max_work);
    g_autoptr(NnBackend) backend = fixture_backend(changes);
    NnGlFunctions *gl = &fixture_device()->gl;
    real = *gl;
    gl->DispatchCompute = count_dispatch;
    gl->DrawArrays = count_draw;
    gl->Flush = gl->Finish = end_submission;
    most_queued = 0;
    assert_small_net(backend, &(NnCompileOptions){0});
    *gl = real;
    return most_queued;
}

static void test_long_work_is_split(const void *path)
{
    const int64_t whole = largest_submission(path, 0);
    g_assert_cmpint(largest_submission(path, 6000), <, whole / 4);
    g_assert_cmpint(largest_submission(path, 1), ==, 1);
}

static void test_a_tensor_too_large_is_refused(const void *path)
{
    g_autofree char *changes = g_strconcat(path, ",buffer_activations=0,max_texture_size=16", NULL);
    g_autoptr(NnBackend) backend = fixture_backend(changes);
    g_auto(Scene) s = scene_new(0, 0);
    output(&s, nn_unary(s.b, NN_NEG, float_input(&s, NN_SHAPE(4 * 16 * 16 + 1))));
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_null(nn_plan_new(graph, backend, NULL, &error));
    g_assert_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED);
}

static const GLenum switches[] = {
    GL_BLEND, GL_CULL_FACE, GL_DEPTH_TEST, GL_RASTERIZER_DISCARD, GL_SCISSOR_TEST, GL_STENCIL_TEST};

typedef struct Application {
    GLuint framebuffer, vertex_array;
} Application;

static bool set_awkward_state(void *data, GError **error)
{
    Application *app = data;
    const NnGlFunctions *gl = &fixture_device()->gl;
    const GstGLFuncs *more = fixture_context()->gl_vtable;
    gl->GenFramebuffers(1, &app->framebuffer);
    gl->GenVertexArrays(1, &app->vertex_array);
    gl->BindFramebuffer(GL_FRAMEBUFFER, app->framebuffer);
    gl->BindVertexArray(app->vertex_array);
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        gl->Enable(switches[i]);
    more->BlendFunc(GL_ZERO, GL_ZERO);
    more->CullFace(GL_FRONT_AND_BACK);
    more->DepthFunc(GL_NEVER);
    more->StencilFunc(GL_NEVER, 0, 0);
    more->Scissor(0, 0, 1, 1);
    gl->Viewport(1, 2, 3, 4);
    gl->ColorMask(GL_TRUE, GL_FALSE, GL_TRUE, GL_FALSE);
    gl->PixelStorei(GL_PACK_SKIP_PIXELS, 5);
    return true;
}

static void assert_state(GLenum name, const GLint expected[4])
{
    GLint got[4] = {0};
    fixture_device()->gl.GetIntegerv(name, got);
    g_assert_cmpmem(got, sizeof(got), expected, sizeof(got));
}

static bool check_and_undo_state(void *data, GError **error)
{
    Application *app = data;
    const NnGlFunctions *gl = &fixture_device()->gl;
    assert_state(GL_DRAW_FRAMEBUFFER_BINDING, (GLint[4]){(GLint) app->framebuffer});
    assert_state(GL_READ_FRAMEBUFFER_BINDING, (GLint[4]){(GLint) app->framebuffer});
    assert_state(GL_VERTEX_ARRAY_BINDING, (GLint[4]){(GLint) app->vertex_array});
    assert_state(GL_VIEWPORT, (GLint[4]){1, 2, 3, 4});
    assert_state(GL_COLOR_WRITEMASK, (GLint[4]){1, 0, 1, 0});
    assert_state(GL_PACK_SKIP_PIXELS, (GLint[4]){5});
    assert_state(GL_PIXEL_PACK_BUFFER_BINDING, (GLint[4]){0});
    assert_state(GL_CURRENT_PROGRAM, (GLint[4]){0});
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        g_assert_true(gl->IsEnabled(switches[i]));
        gl->Disable(switches[i]);
    }
    gl->ColorMask(GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE);
    gl->PixelStorei(GL_PACK_SKIP_PIXELS, 0);
    gl->DeleteFramebuffers(1, &app->framebuffer);
    gl->DeleteVertexArrays(1, &app->vertex_array);
    return true;
}

static void test_draws_neither_heed_nor_change_state(void)
{
    g_autoptr(NnBackend) backend = fixture_backend("compute=0");
    Application app;
    nn_gl_call(fixture_context(), set_awkward_state, &app, NULL);
    assert_small_net(backend, &(NnCompileOptions){0});
    nn_gl_call(fixture_context(), check_and_undo_state, &app, NULL);
}

static void test_draws_with_a_loader(void)
{
    g_autoptr(GstGLDisplay) display = gst_gl_context_get_display(fixture_context());
    g_autoptr(GstGLContext) loader = nn_gl_context_new(display, fixture_context(), NULL);
    g_autoptr(NnBackend) backend = nn_gl_backend_new(fixture_context(), loader, NULL);
    g_assert_true(nn_shader_caps_change(nn_gpu_backend_caps(backend), "compute=0", NULL));
    assert_small_net(backend, &(NnCompileOptions){0});
}

static void test_only_halves_are_reported(void)
{
    g_autoptr(GstGLDisplay) display = gst_gl_context_get_display(fixture_context());
    g_autoptr(GstGLContext) context = nn_gl_context_new(display, NULL, NULL);
    g_setenv("GST_NN_GL_CAPS", "compute=0,float_targets=0,integer_targets=0", true);
    g_test_expect_message(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, "*float16*precision*");
    g_autoptr(NnBackend) backend = nn_gl_backend_new(context, NULL, NULL);
    g_test_assert_expected_messages();
    g_unsetenv("GST_NN_GL_CAPS");
    g_assert_nonnull(strstr(backend->renderer, "float16"));
    assert_small_net(backend, &(NnCompileOptions){NN_PRECISION_FP16});
}

int main(int argc, char **argv)
{
    fixture_init(&argc, &argv);
    g_test_add_func("/version", test_path_follows_the_version);
    g_test_add_func("/vendors", test_vendors_are_known);
    g_test_add_data_func("/watchdog/device", "", test_long_work_is_split);
    g_test_add_data_func("/watchdog/fragment", "compute=0", test_long_work_is_split);
    g_test_add_data_func("/too-large/device", "", test_a_tensor_too_large_is_refused);
    g_test_add_data_func("/too-large/fragment", "compute=0", test_a_tensor_too_large_is_refused);
    g_test_add_func("/draws/state", test_draws_neither_heed_nor_change_state);
    g_test_add_func("/draws/loader", test_draws_with_a_loader);
    g_test_add_func("/draws/only-halves", test_only_halves_are_reported);
    return fixture_run();
}
