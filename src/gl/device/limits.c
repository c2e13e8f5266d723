/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/limits.h"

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

bool nn_gl_query_limits(NnShaderCaps *caps, GstGLContext *context, const NnGlFunctions *gl,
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

    *caps = (NnShaderCaps){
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
    };
    if (caps->compute) {
        caps->max_invocations = get(gl, GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
        caps->max_shared_bytes = get(gl, GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
        caps->max_samplers = MIN(caps->max_samplers, get(gl, GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS));
        caps->max_images = get(gl, GL_MAX_COMPUTE_IMAGE_UNIFORMS);
        caps->max_buffers = get(gl, GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS);
        caps->max_resources = get(gl, GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES);
        caps->max_buffer_bytes = get(gl, GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
        if (gst_gl_context_check_feature(context, "GL_NV_gpu_shader5"))
            caps->half_products = NN_SHADER_NV_HALVES;
    }
    g_autofree char *name =
        g_strdup_printf("%s %s", gl->GetString(GL_VENDOR), gl->GetString(GL_RENDERER));
    g_autofree char *changes = nn_shader_vendor_caps(name);
    return nn_shader_caps_change(caps, changes, error);
}
