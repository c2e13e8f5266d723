/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For every N, the Nth call to Vulkan fails. Each time there is one error and no wrong answer, and
 * the device ends with nothing left on it, which the validation layer checks. */
#include "gpu/testing.h"
#include "harness.h"
#include "runtime/vulkan.h"
#include "spy.h"

#define LEVEL 9

static bool run_once(NnPlan *plan, bool profiled, GError **error)
{
    static const uint8_t pixel = LEVEL;
    static const NnColorMatrix identity = {{{1}, {0, 1}, {0, 0, 1}}};
    const NnFrame frame = {
        {NN_FRAME_HOST, {{.step = 1}, {.step = 1}, {.step = 1}}}, 1, 1, {{&pixel, 1}}, identity};
    const NnFeed feed = {NULL, &frame,
                         &(NnPacking){{0, 0, 1, 1}, {0, 0, 2, 2}, .to_tensor = identity}};
    g_autofree double *step_ns = profiled ? g_new0(double, nn_plan_info(plan)->n_steps) : NULL;
    g_autoptr(NnTensor) y = NULL;
    if (!nn_plan_run(plan, &(NnRun){1, &feed, &y, .step_ns = step_ns}, error) ||
        !nn_tensor_wait(y, error))
        return false;
    g_assert_cmpfloat_with_epsilon(nn_tensor_real(y, 11), -LEVEL, 1e-4);
    return true;
}

static bool open_and_run(NnGraph *graph, GError **error)
{
    g_autoptr(NnBackend) backend = nn_vulkan_backend_new(NULL, false, error);
    g_autoptr(NnPlan) plan = backend ? nn_plan_new(graph, backend, NULL, error) : NULL;
    const bool ok = plan && run_once(plan, false, error) && run_once(plan, true, error);
    /* What would fail from here on has nobody to tell. */
    g_assert_cmpint(ok && spy_fail_call(0, VK_SUCCESS), ==, false);
    return ok;
}

static NnGraph *build_negative(void)
{
    g_auto(Scene) s = scene_new(0, 0);
    output(&s,
           nn_unary(s.b, NN_NEG,
                    nn_image_input(s.b, "image", NN_FLOAT32, &NN_SHAPE(1, 3, 2, 2), NN_IMAGE_CHW)));
    return nn_builder_finish(s.b, NULL);
}

static void test_each_call(const void *data)
{
    const VkResult result = GPOINTER_TO_INT(data);
    g_autoptr(NnGraph) graph = build_negative();
    int n = 1;
    for (;; n++) {
        g_autoptr(GError) error = NULL;
        spy_fail_call(n, result);
        const bool ok = open_and_run(graph, &error);
        g_assert_true(ok || spy_fail_call(0, VK_SUCCESS));
        g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
        if (ok)
            break;
        g_test_message("call %d: %s", n, error->message);
        g_assert_error(error, NN_ERROR, NN_ERROR_DEVICE);
    }
    g_assert_cmpint(n, >, result == VK_ERROR_DEVICE_LOST ? 6 : 30);
}

/* While the old one is still held. */
static void test_a_lost_device_is_replaced(void)
{
    g_autoptr(NnGraph) graph = build_negative();
    g_autoptr(NnBackend) backend = nn_vulkan_backend_new(NULL, false, NULL);
    g_autoptr(NnPlan) plan = nn_plan_new(graph, backend, NULL, NULL);
    g_assert_true(run_once(plan, false, NULL));

    spy_fail_call(1, VK_ERROR_DEVICE_LOST);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(run_once(plan, false, &error));
        g_assert_nonnull(strstr(error->message, "the GPU was lost"));
        spy_fail_call(0, VK_SUCCESS);
    }
    g_assert_true(open_and_run(graph, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/out-of-memory", GINT_TO_POINTER(VK_ERROR_OUT_OF_DEVICE_MEMORY),
                         test_each_call);
    g_test_add_data_func("/lost", GINT_TO_POINTER(VK_ERROR_DEVICE_LOST), test_each_call);
    g_test_add_func("/replaced", test_a_lost_device_is_replaced);
    return g_test_run();
}
