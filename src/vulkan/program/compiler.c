/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vulkan/program/compiler.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include "gpu/cache.h"

#define FOLDER "spirv"
#define VERSION G_STRINGIFY(GLSLANG_VERSION_MAJOR) "." G_STRINGIFY(GLSLANG_VERSION_MINOR)

const char *nn_vk_compiler_shortfall(void)
{
    if (GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR >= 1203)
        return NULL;
    return "its matrix units stay idle under fp16, since glslang " VERSION
           " lacks GL_KHR_cooperative_matrix. Install a newer one, as with `micromamba create -p "
           "DIR "
           "-c conda-forge glslang`, and build with -Dglslang_prefix=DIR";
}

/* It stays for good, with the tables that it builds at its first use. */
static void *start_glslang(void *unused)
{
    return GINT_TO_POINTER(glslang_initialize_process());
}

/* Drivers optimise by themselves, and doing it twice only takes time. */
static GBytes *compile(const char *source, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, start_glslang, NULL);
    const glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = GLSLANG_TARGET_VULKAN_1_2,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_5,
        .code = source,
        .default_version = 450,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = glslang_default_resource(),
    };
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_program_t *program = glslang_program_create();
    glslang_program_add_shader(program, shader);
    GBytes *code = NULL;
    if (glslang_shader_preprocess(shader, &input) && glslang_shader_parse(shader, &input) &&
        glslang_program_link(program, (int) input.messages)) {
        glslang_program_SPIRV_generate(program, input.stage);
        code = g_bytes_new(glslang_program_SPIRV_get_ptr(program),
                           glslang_program_SPIRV_get_size(program) * sizeof(unsigned));
    } else {
        g_debug("this shader failed:\n%s", source);
        g_set_error(error, NN_ERROR, NN_ERROR_DEVICE, "glslang refused a shader: %.500s%.500s",
                    glslang_shader_get_info_log(shader), glslang_program_get_info_log(program));
    }
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return code;
}

GBytes *nn_vk_translate(const char *source, bool lasting, GError **error)
{
    g_autofree char *key = nn_gpu_cache_key(VERSION, source);
    GBytes *code = lasting ? nn_gpu_cache_load(FOLDER, key) : NULL;
    if (!code && (code = compile(source, error)) && lasting)
        nn_gpu_cache_save(FOLDER, key, g_bytes_get_data(code, NULL), g_bytes_get_size(code));
    return code;
}
