/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The harness on GL, in each way that a device may be driven. */
#include "fixture.h"

#define LARGE_GPU                                                                                \
    "cores=128,group_size=128,max_tile=16,max_split=32,max_merged=12,fused_depthwise=128,fused_" \
    "planes=1"
#define STAGED ",staged_tile=16,half_products=1"
#define IN_BUFFERS ",buffer_weights=1,buffer_activations=1"
#define IN_TEXTURES ",buffer_weights=0,buffer_activations=0"
#define V3D_LIMITS                                                                                 \
    "max_texture_size=4096,max_invocations=256,max_shared_bytes=16384,max_samplers=16,max_images=" \
    "8,max_buffers=8"
#define MALI_LIMITS                                                                                \
    "max_texture_size=8192,max_invocations=128,max_shared_bytes=32768,max_samplers=16,max_images=" \
    "8,max_buffers=8"

static NnBackend *open_by_rule(const Subject *subject, int round)
{
    return fixture_backend(subject->setting);
}

/* Strides through each product's tilings. */
static NnBackend *open_any_tiling(const Subject *subject, int round)
{
    NnBackend *backend = fixture_backend(subject->setting);
    nn_gpu_backend_force_tiling(backend, 1 + round * 137);
    return backend;
}

/* The setting is a renderer's name, a colon, and its limits. */
static NnBackend *open_as_vendor(const Subject *subject, int round)
{
    g_auto(GStrv) parts = g_strsplit(subject->setting, ":", 2);
    g_autofree char *preferences = nn_shader_vendor_caps(parts[0]);
    g_autofree char *changes = g_strdup_printf("%s,%s,max_loops=%d", preferences, parts[1],
                                               fixture_device()->caps.max_loops);
    return fixture_backend(changes);
}

int main(int argc, char **argv)
{
    static const Subject subjects[] = {
        {"device", open_by_rule, "", .share = 3},
        {"half-device", open_any_tiling, "", {NN_PRECISION_FP16}, 5},
        {"unfused", open_by_rule, "", {.unoptimised = true}, 5},
        {"textures", open_any_tiling, LARGE_GPU IN_TEXTURES, .share = 1},
        {"buffers", open_by_rule, LARGE_GPU IN_BUFFERS, .share = 5},

        {"half-textures", open_by_rule, LARGE_GPU IN_TEXTURES, {NN_PRECISION_FP16}, 7},
        {"half-buffers", open_any_tiling, LARGE_GPU IN_BUFFERS, {NN_PRECISION_FP16}, 11},
        {"staged", open_any_tiling, LARGE_GPU STAGED IN_BUFFERS, .share = 2},
        {"half-staged", open_any_tiling, LARGE_GPU STAGED IN_TEXTURES, {NN_PRECISION_FP16}, 3},
        {"small-staged", open_by_rule, "cores=1,group_size=16,max_split=4" STAGED, .share = 5},
        {"fragment", open_by_rule, "compute=0", .share = 1},
        {"half-fragment", open_by_rule, "compute=0,max_tile=2", {NN_PRECISION_FP16}, 11},
        {"floats-as-bits", open_by_rule, "compute=0,float_targets=0,max_work=20000", .share = 11},
        {"minimum", open_any_tiling, LARGE_GPU IN_BUFFERS ",max_work=20000," MINIMUM_LIMITS,
         .share = 7},
        {"batch", open_any_tiling, LARGE_GPU IN_BUFFERS, {.members = 3}, 7},
        {"fragment-batch", open_by_rule, "compute=0", {.members = 2}, 11},
        {"v3d", open_as_vendor, "V3D:" V3D_LIMITS, .share = 11},
        {"mali", open_as_vendor, "Mali:" MALI_LIMITS, .share = 11},
        {"adreno", open_as_vendor, "Adreno:max_samplers=16", .share = 23},
        {"intel", open_as_vendor, "Intel:max_buffers=16", .share = 23},
    };
    fixture_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++)
        harness_add(&subjects[i]);
    return fixture_run();
}
