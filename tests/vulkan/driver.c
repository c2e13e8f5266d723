/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What only Vulkan's driver has to get right: its buffers, its barriers and its choice of a device.
 */
#include "gl/fixture.h"
#include "runtime/vulkan.h"
#include "spy.h"

/* One of a dense net's tensors fits, and two do not. */
#define DENSE_SHAPE NN_SHAPE(1, 8, 16, 16)
#define DENSE_VALUES (8 * 16 * 16)

static NnValue conv_3x3(Scene *s, NnValue x)
{
    static const NnWindow same = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
    return random_conv(s, x, 8, 3, (NnConv){same, 1});
}

static void build_dense_net(Scene *s)
{
    NnValue parts[4] = {float_input(s, DENSE_SHAPE)};
    for (int i = 1; i < 4; i++)
        parts[i] = conv_3x3(s, parts[i - 1]);
    output(s, random_conv(s, nn_concat(s->b, parts, 4, 1), 2, 1, (NnConv){NN_WINDOW_1X1, 1}));
}

static void assert_dense_net(NnBackend *backend, const NnCompileOptions *options)
{
    g_auto(Scene) s = scene_new(0, 0);
    build_dense_net(&s);
    assert_scene(&s, backend, options);
}

static int count_objects_of_dense_net(NnBackend *backend, const NnCompileOptions *options)
{
    g_auto(Scene) s = scene_new(0, 0);
    build_dense_net(&s);
    g_autoptr(NnGraph) graph = nn_builder_finish(s.b, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(NnPlan) plan =
        nn_plan_new(graph, backend, &(NnPlanParams){.compile = *options}, &error);
    g_assert_no_error(error);
    return nn_gpu_objects_alive();
}

static void test_tensors_get_a_buffer_each(const void *data)
{
    const NnCompileOptions *options = data;
    g_autoptr(NnBackend) backend = fixture_backend("");
    const int together = count_objects_of_dense_net(backend, options);
    nn_gpu_backend_caps(backend)->max_buffer_bytes = 4 * DENSE_VALUES * MAX(options->members, 1);
    g_assert_cmpint(count_objects_of_dense_net(backend, options), >=, together + 3);
    assert_dense_net(backend, options);
}

/* Else the layer's silence in all other tests would mean nothing. */
static void test_a_missing_barrier_is_reported(const void *stages)
{
    if (g_test_subprocess()) {
        g_autoptr(NnBackend) backend = fixture_backend("");
        spy_drop_barriers(GPOINTER_TO_UINT(stages));
        assert_dense_net(backend, &(NnCompileOptions){0});
        return;
    }
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
    g_test_trap_assert_failed();
    g_test_trap_assert_stderr("*CRITICAL*_AFTER_*");
}

static void test_software_is_no_hardware(void)
{
    g_autoptr(NnBackend) any = fixture_backend("");
    g_autoptr(GError) error = NULL;
    g_autoptr(NnBackend) hardware = nn_vulkan_backend_new(fixture_context(), true, &error);
    g_assert_cmpint(!hardware, ==, strstr(any->renderer, "llvmpipe") != NULL);
    g_assert_true(hardware || strstr(error->message, "runs in software"));
}

int main(int argc, char **argv)
{
    static const NnCompileOptions floats = {0}, halves = {NN_PRECISION_FP16},
                                  batch = {.members = 3};
    fixture_init(&argc, &argv);
    g_assert_true(on_vulkan());
    g_test_add_data_func("/buffers/floats", &floats, test_tensors_get_a_buffer_each);
    g_test_add_data_func("/buffers/halves", &halves, test_tensors_get_a_buffer_each);
    g_test_add_data_func("/buffers/batch", &batch, test_tensors_get_a_buffer_each);
    g_test_add_data_func(
        "/barriers/around-copies",
        GUINT_TO_POINTER(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT),
        test_a_missing_barrier_is_reported);
    g_test_add_data_func("/barriers/between-dispatches",
                         GUINT_TO_POINTER(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT),
                         test_a_missing_barrier_is_reported);
    g_test_add_func("/software", test_software_is_no_hardware);
    return fixture_run();
}
