/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The harness on Vulkan, in each way that a device may be driven. */
#include "gpu/testing.h"
#include "harness.h"
#include "runtime/vulkan.h"

#define LARGE_GPU                                                       \
    "cores=128,group_size=128,max_tile=16,staged_tile=16,max_split=32," \
    "max_merged=12,fused_depthwise=128,fused_planes=1"

static NnBackend *open_by_rule(const Subject *subject, int round)
{
    g_autoptr(GError) error = NULL;
    NnBackend *backend = nn_vulkan_backend_new(NULL, false, &error);
    g_assert_no_error(error);
    nn_gpu_backend_caps(backend)->poison = true;
    nn_shader_caps_change(nn_gpu_backend_caps(backend), subject->setting, &error);
    g_assert_no_error(error);
    return backend;
}

/* Strides through each product's tilings. */
static NnBackend *open_any_tiling(const Subject *subject, int round)
{
    NnBackend *backend = open_by_rule(subject, round);
    nn_gpu_backend_force_tiling(backend, 1 + round * 137);
    return backend;
}

int main(int argc, char **argv)
{
    static const Subject subjects[] = {
        {"device", open_by_rule, "", .share = 1},
        {"half-device", open_any_tiling, "", {NN_PRECISION_FP16}, 3},
        {"matrices",
         open_any_tiling,
         "group_size=128,fused_depthwise=128,fused_planes=1,only_matrices=1",
         {NN_PRECISION_FP16},
         1},
        {"large", open_any_tiling, LARGE_GPU, .share = 5},
        {"batch", open_any_tiling, LARGE_GPU, {NN_PRECISION_FP16, .members = 3}, 7},
    };
    g_test_init(&argc, &argv, NULL);
    g_autoptr(NnBackend) keeps_device_open = open_by_rule(subjects, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++)
        harness_add(&subjects[i]);
    const int status = g_test_run();
    g_assert_cmpint(nn_gpu_objects_alive(), ==, 0);
    return status;
}
