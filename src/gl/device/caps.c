/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/caps.h"

#include <string.h>

/* Mali and V3D kill a submission after 500 ms. This is about a fifth of that on the slowest. */
#define ANY_GPU                                                                              \
    "max_work=50000000,max_loops=1000000,cores=8,group_size=128,max_tile=4,max_split=8,max_" \
    "merged=4"

/* Its texture cache is the fast way to memory. */
#define ADRENO "max_work=100000000,cores=2,max_tile=8,max_split=4"

/* Matched in turn against GL_VENDOR and GL_RENDERER, on top of ANY_GPU. */
static const struct {
    const char *name, *caps;
} vendors[] = {
    /* llvmpipe ends an invocation's loops silently after 65,535 iterations. */
    {"llvmpipe",
     "software=1,max_work=0,max_loops=65000,cores=2,group_size=64,max_split=1,max_merged=1"},
    {"softpipe", "software=1,max_work=0,cores=1,max_split=1,max_merged=1"},
    {"SwiftShader", "software=1,max_work=0,cores=2,max_split=1,max_merged=1"},
    /* Its shared memory is ordinary memory, and each dispatch is a job for the kernel. */
    {"Mali", "cores=4,group_size=64,max_split=1,max_merged=8,buffer_weights=1"},
    /* More sums than these spill its registers. */
    {"V3D", "cores=2,group_size=64,max_tile=2,max_split=4,max_merged=8"},
    {"Vivante", "max_work=10000000,cores=1,group_size=64,max_tile=2,max_split=1"},
    {"Adreno", ADRENO},
    {"freedreno", ADRENO},
    {"Intel", "max_work=500000000,cores=6,max_tile=8,max_split=16,max_merged=8,buffer_weights=1"},
    {"AMD", "max_work=1000000000,cores=32,max_tile=16,max_split=16,max_merged=12,buffer_weights=1,"
            "buffer_activations=1"},
    {"Tegra", "max_work=200000000,cores=4,max_tile=8,buffer_weights=1,buffer_activations=1"},
    {"NVIDIA", "max_work=0,cores=128,max_tile=8,max_split=32,max_merged=12,fused_depthwise=128,"
               "buffer_weights=1,buffer_activations=1"},
};

static int get(const NnGlFunctions *gl, GLenum name)
{
    int64_t value = 0;
    gl->GetInteger64v(name, &value);
    return (int) CLAMP(value, 0, G_MAXINT);
}

static bool has_version(GstGLContext *context, int es, int desktop)
{
    return gst_gl_context_check_gl_version(context, GST_GL_API_GLES2, es / 10, es % 10) ||
           gst_gl_context_check_gl_version(context, GST_GL_API_OPENGL | GST_GL_API_OPENGL3,
                                           desktop / 10, desktop % 10);
}

char *nn_gl_vendor_caps(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (strstr(name, vendors[i].name))
            return g_strconcat(ANY_GPU ",", vendors[i].caps, NULL);
    }
    return g_strdup(ANY_GPU);
}

bool nn_gl_caps_query(NnGlCaps *caps, GstGLContext *context, const NnGlFunctions *gl,
                      GError **error)
{
    const bool es = gst_gl_context_get_gl_api(context) & GST_GL_API_GLES2;
    if (!has_version(context, 30, 33) ||
        !(has_version(context, 30, 42) ||
          gst_gl_context_check_feature(context, "GL_ARB_texture_storage")))
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "the GL back end needs OpenGL ES 3.0, or OpenGL 3.3 with texture storage, "
                       "but this is %s; use the CPU back end",
                       gl->GetString(GL_VERSION));

    *caps = (NnGlCaps){
        .es = es,
        .compute = has_version(context, 31, 43),
        .max_texture_size = get(gl, GL_MAX_TEXTURE_SIZE),
        .max_samplers = get(gl, GL_MAX_TEXTURE_IMAGE_UNITS),
        .max_buffer_bytes = G_MAXINT,
        .program_binaries = get(gl, GL_NUM_PROGRAM_BINARY_FORMATS) > 0,
        .parallel_compile = gst_gl_context_check_feature(context, "GL_KHR_parallel_shader_compile"),
        .persistent_maps = gst_gl_context_check_feature(context, es ? "GL_EXT_buffer_storage"
                                                                    : "GL_ARB_buffer_storage"),
        .timer_queries =
            !es || gst_gl_context_check_feature(context, "GL_EXT_disjoint_timer_query"),
        .external_textures =
            gst_gl_context_check_feature(context, "GL_OES_EGL_image_external_essl3"),
    };
    if (caps->compute) {
        caps->max_invocations = get(gl, GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
        caps->max_shared_bytes = get(gl, GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
        caps->max_samplers = MIN(caps->max_samplers, get(gl, GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS));
        caps->max_images = get(gl, GL_MAX_COMPUTE_IMAGE_UNIFORMS);
        caps->max_buffers = get(gl, GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS);
        caps->max_resources = get(gl, GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES);
        caps->max_buffer_bytes = get(gl, GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
    }
    g_autofree char *name =
        g_strdup_printf("%s %s", gl->GetString(GL_VENDOR), gl->GetString(GL_RENDERER));
    g_autofree char *changes = nn_gl_vendor_caps(name);
    return nn_gl_caps_change(caps, changes, error);
}

static int *find_cap(NnGlCaps *caps, const char *name)
{
#define X(cap)                   \
    if (g_str_equal(name, #cap)) \
        return &caps->cap;
    NN_GL_CAPS(X)
#undef X
    return NULL;
}

static int power_of_two_below(int limit)
{
    return 1 << (g_bit_storage(MAX(limit, 1)) - 1);
}

bool nn_gl_caps_change(NnGlCaps *caps, const char *changes, GError **error)
{
    g_auto(GStrv) items = g_strsplit(changes, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        if (!pair[0])
            continue;
        int *cap = find_cap(caps, pair[0]);
        gint64 value;
        if (!cap || !pair[1] || !g_ascii_string_to_signed(pair[1], 10, 0, G_MAXINT, &value, NULL))
            return nn_fail(error, NN_ERROR_INPUT,
                           "'%s' in GST_NN_GL_CAPS is not a known name with a whole number", *item);
        *cap = (int) value;
    }

    if (!caps->compute) {
        /* A fragment is a group of one, and a draw fills one texture. */
        caps->group_size = caps->max_merged = 1;
        caps->buffer_weights = caps->buffer_activations = false;
    }
    caps->cores = MAX(caps->cores, 1);
    caps->max_tile = MAX(caps->max_tile, 1);
    caps->group_size = power_of_two_below(MIN(caps->group_size, caps->max_invocations));
    caps->max_split = power_of_two_below(MIN(caps->max_split, caps->group_size));
    /* Activations in a buffer take up to four blocks, weights four more, and outputs one. */
    caps->buffer_activations &= MIN(caps->max_buffers, caps->max_resources) >= 9;
    return true;
}
