/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/caps.h"

#include <string.h>

#include "engine/list.h"

/* Mali and V3D kill a submission after 500 ms. This is about a fifth of that on the slowest. */
#define ANY_GPU                                                                             \
    "max_work=50000000,max_loops=1000000,cores=8,group_size=128,max_tile=4,product_taps=7," \
    "window_taps=25,max_split=8,max_merged=4,batch_mflops=500"

#define SOFTWARE "software=1,max_work=0,max_split=1,max_merged=1,batch_mflops=0,"

/* Its texture cache is the fast way to memory. Unrolled taps take twice the registers, which halves
 * the waves that a core holds. */
#define ADRENO "max_work=100000000,cores=2,max_tile=8,product_taps=1,max_split=4"

/* Matched in turn against the names of the vendor and the device, on top of ANY_GPU.
 *
 * A compiler starts the loads of unrolled code early, and each then holds four registers. Mali's
 * and V3D's unroll short loops even if they must then spill. Tiles, taps and loops are set by the
 * spills that Mesa's compilers report; .ci/steps/66-vendors counts them. */
static const struct {
    const char *name, *caps;
} vendors[] = {
    /* llvmpipe ends an invocation's loops silently after 65,535 iterations. */
    {"llvmpipe", SOFTWARE "max_loops=65000,cores=2,group_size=64"},
    {"softpipe", SOFTWARE "cores=1"},
    {"SwiftShader", SOFTWARE "cores=2"},
    /* Its shared memory is ordinary memory, and each dispatch is a job for the kernel. */
    {"Mali", "cores=4,group_size=64,max_tile=2,product_taps=3,rolled_loops=1,max_split=1,"
             "max_merged=8,buffer_weights=1"},
    {"V3D", "cores=2,group_size=64,max_tile=2,product_taps=1,window_taps=5,rolled_loops=1,"
            "max_split=4,max_merged=8"},
    {"Vivante", "max_work=10000000,cores=1,group_size=64,max_tile=2,max_split=1"},
    {"Adreno", ADRENO},
    {"freedreno", ADRENO},
    {"Intel", "max_work=500000000,cores=6,max_tile=4,product_taps=3,max_split=16,max_merged=8,"
              "buffer_weights=1,batch_mflops=4000"},
    {"AMD", "max_work=1000000000,cores=32,max_tile=16,staged_tile=16,max_split=16,max_merged=12,"
            "buffer_weights=1,buffer_activations=1,batch_mflops=16000"},
    {"Tegra", "max_work=200000000,cores=4,max_tile=8,staged_tile=16,buffer_weights=1,"
              "buffer_activations=1"},
    {"NVIDIA", "max_work=0,cores=128,max_tile=8,staged_tile=16,max_split=32,max_merged=12,"
               "fused_depthwise=128,fused_planes=1,buffer_weights=1,buffer_activations=1,"
               "batch_mflops=128000,prefers_vulkan=1"},
};

char *nn_shader_vendor_caps(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (strstr(name, vendors[i].name))
            return g_strconcat(ANY_GPU ",", vendors[i].caps, NULL);
    }
    return g_strdup(ANY_GPU);
}

static int *find_cap(NnShaderCaps *caps, const char *name)
{
#define X(cap)                   \
    if (g_str_equal(name, #cap)) \
        return &caps->cap;
    NN_SHADER_CAPS(X)
#undef X
    return NULL;
}

static int power_of_two_below(int limit)
{
    return 1 << (g_bit_storage(MAX(limit, 1)) - 1);
}

bool nn_shader_caps_change(NnShaderCaps *caps, const char *changes, GError **error)
{
    g_auto(GStrv) items = nn_list_split(changes);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        int *cap = find_cap(caps, pair[0]);
        gint64 value;
        if (!cap || !pair[1] || !g_ascii_string_to_signed(pair[1], 10, 0, G_MAXINT, &value, NULL))
            return nn_fail(error, NN_ERROR_INPUT, "'%s' is not a known name with a whole number",
                           *item);
        *cap = (int) value;
    }

    if (!caps->compute) {
        /* A fragment is a group of one, and a draw fills one texture. */
        caps->group_size = caps->max_merged = 1;
        caps->buffer_weights = caps->buffer_activations = caps->rolled_loops = false;
        caps->staged_tile = caps->half_products = 0;
    }
    caps->cores = MAX(caps->cores, 1);
    caps->max_tile = MAX(caps->max_tile, 1);
    caps->group_size = power_of_two_below(MIN(caps->group_size, caps->max_invocations));
    caps->max_split = power_of_two_below(MIN(caps->max_split, caps->group_size));
    /* Activations in a buffer take up to four blocks, weights four more, and outputs one. */
    caps->buffer_activations &= MIN(caps->max_buffers, caps->max_resources) >= 9;
    if (caps->vulkan)
        caps->buffer_weights = caps->buffer_activations = true;
    if (caps->subgroup > caps->group_size || !caps->matrix_pixels || !caps->matrix_filters ||
        !caps->matrix_depth)
        caps->subgroup = 0;
    return true;
}

bool nn_shader_caps_follow(NnShaderCaps *caps, const char *variable, GError **error)
{
    const char *changes = g_getenv(variable);
    if (nn_shader_caps_change(caps, changes ? changes : "", error))
        return true;
    g_prefix_error(error, "%s: ", variable);
    return false;
}
