/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The harness on Vulkan, in each way that a device may be driven. */
#include "gl/fixture.h"
#include "spy.h"

#define LARGE_GPU                                                                           \
    "cores=128,group_size=128,max_tile=16,staged_tile=16,max_split=32,max_merged=12,fused_" \
    "depthwise=128,fused_planes=1"
#define DOTS "dot_products=1,only_dots=1,staged_tile=8,max_split=4"
#define MATRICES "group_size=32,fused_depthwise=128,fused_planes=1,only_matrices=1"

static NnBackend *open_by_rule(const Subject *subject, int round)
{
    return fixture_backend(subject->setting);
}

/* Strides through each product's tilings. */
static NnBackend *open_any_tiling(const Subject *subject, int round)
{
    NnBackend *backend = open_by_rule(subject, round);
    nn_gpu_backend_force_tiling(backend, 1 + round * 137);
    return backend;
}

static void assert_matrices_were_used(void)
{
    static int before;
    g_assert_cmpint(spy_count_matrix_shaders(), >, before);
    before = spy_count_matrix_shaders();
}

static void assert_dots_were_used(void)
{
    g_assert_cmpint(spy_count_dot_shaders(), >, 0);
}

int main(int argc, char **argv)
{
    static const Subject subjects[] = {
        {"device", open_by_rule, "", .share = 3},
        {"half-device", open_any_tiling, "", {NN_PRECISION_FP16}, 7},
        {"unfused", open_by_rule, "", {.unoptimised = true}, 11},
        {"large", open_any_tiling, LARGE_GPU, .share = 5},
        {"in-parts", open_any_tiling, LARGE_GPU ",max_work=20000", .share = 11},
        {"batch", open_any_tiling, LARGE_GPU, {NN_PRECISION_FP16, .members = 3}, 11},
        {"dots", open_any_tiling, DOTS, {0}, 1, "quantized", assert_dots_were_used},
        {"matrices",
         open_any_tiling,
         MATRICES,
         {NN_PRECISION_FP16},
         4,
         "^(conv|planes|matmul)$",
         assert_matrices_were_used},
        {"matrix-attention",
         open_any_tiling,
         MATRICES,
         {NN_PRECISION_FP16},
         7,
         "attention",
         assert_matrices_were_used},
        {"matrix-batch",
         open_any_tiling,
         MATRICES,
         {NN_PRECISION_FP16, .members = 3},
         11,
         "^conv$",
         assert_matrices_were_used},
    };
    fixture_init(&argc, &argv);
    g_assert_true(on_vulkan());
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++)
        harness_add(&subjects[i]);
    return fixture_run();
}
