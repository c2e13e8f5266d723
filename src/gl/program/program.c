/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/program/program.h"

#include <string.h>

#include "gpu/cache.h"

/* A cached binary is its GLenum, and then the driver's bytes. */
#define FOLDER "programs"

static bool is_linked(const NnGlDevice *device, GLuint program)
{
    GLint linked = 0;
    device->gl.GetProgramiv(program, GL_LINK_STATUS, &linked);
    return linked;
}

static bool load_binary(const NnGlDevice *device, GLuint program, const char *key)
{
    g_autoptr(GBytes) file = nn_gpu_cache_load(FOLDER, key);
    size_t size = 0;
    const GLenum *format = file ? g_bytes_get_data(file, &size) : NULL;
    if (size <= sizeof *format)
        return false;
    device->gl.ProgramBinary(program, *format, format + 1, (GLsizei) (size - sizeof *format));
    nn_gl_forget_errors(device);
    return is_linked(device, program);
}

void nn_gl_program_save(const NnGlDevice *device, NnGlProgram *built)
{
    if (!built->unsaved)
        return;
    built->unsaved = false;
    const GLuint program = built->object->name;
    const char *key = built->object->key;
    GLint length = 0;
    device->gl.GetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &length);
    g_autofree GLenum *format = g_try_malloc0(sizeof *format + length);
    if (!format)
        return;
    device->gl.GetProgramBinary(program, length, &length, format, format + 1);
    nn_gl_forget_errors(device);
    nn_gpu_cache_save(FOLDER, key, format, sizeof *format + length);
}

typedef struct Build {
    char *key;
    GLuint program, shader, vertex_shader; /* while it is being compiled */
} Build;

static GLuint attach(const NnGlFunctions *gl, GLuint program, GLenum stage, const char *source)
{
    const GLuint shader = gl->CreateShader(stage);
    gl->ShaderSource(shader, 1, &source, NULL);
    gl->CompileShader(shader);
    gl->AttachShader(program, shader);
    return shader;
}

/* One triangle over the whole viewport, in the version on the fragment shader's first line. */
static char *vertex_source(const char *fragment)
{
    return g_strdup_printf(
        "%.*s\nvoid main() {\n"
        "  gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);\n"
        "}\n",
        (int) strcspn(fragment, "\n"), fragment);
}

static void bind_by_name(const NnGlFunctions *gl, GLuint program)
{
    gl->UseProgram(program);
    for (int unit = 0; unit < NN_SHADER_MAX_UNITS; unit++) {
        g_autofree char *name = g_strdup_printf(NN_SHADER_SAMPLER_NAME, unit);
        gl->Uniform1i(gl->GetUniformLocation(program, name), unit);
    }
    for (int binding = 0; binding < NN_SHADER_UNIFORMS_COUNT; binding++) {
        const GLuint block = gl->GetUniformBlockIndex(program, nn_shader_uniforms_names[binding]);
        if (block != GL_INVALID_INDEX)
            gl->UniformBlockBinding(program, block, binding);
    }
    gl->UseProgram(0);
}

/* False if it must be compiled. */
static bool recall(NnGlDevice *device, NnGlProgram *program, Build *build, bool on_disk)
{
    program->object = nn_gpu_shared_find(&device->gpu, build->key);
    if (program->object)
        return true;
    build->program = nn_gl_create(device, NN_GL_PROGRAM);
    return on_disk && load_binary(device, build->program, build->key);
}

static void compile(const NnGlFunctions *gl, const NnGlProgram *program, Build *build, bool on_disk)
{
    build->shader =
        attach(gl, build->program, program->is_fragment ? GL_FRAGMENT_SHADER : GL_COMPUTE_SHADER,
               program->source);
    if (program->is_fragment) {
        g_autofree char *source = vertex_source(program->source);
        build->vertex_shader = attach(gl, build->program, GL_VERTEX_SHADER, source);
    }
    if (on_disk)
        gl->ProgramParameteri(build->program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
}

/* Waiting inside the driver would hold its lock, and stall every other context. */
static void await(const NnGlDevice *device, void (*query)(GLuint, GLenum, GLint *), GLuint object)
{
    for (GLint done = !device->caps.parallel_compile; !done;) {
        done = GL_TRUE; /* a lost context answers nothing */
        query(object, GL_COMPLETION_STATUS_KHR, &done);
        if (!done)
            g_usleep(G_TIME_SPAN_MILLISECOND);
    }
}

static void link_program(const NnGlDevice *device, const Build *build)
{
    if (!build->shader)
        return;
    await(device, device->gl.GetShaderiv, build->shader);
    device->gl.LinkProgram(build->program);
}

static bool finish(NnGlDevice *device, NnGlProgram *program, Build *build, bool on_disk,
                   GError **error)
{
    if (!build->program) {
        /* An equal program came earlier in the list. */
        program->object =
            program->object ? program->object : nn_gpu_shared_find(&device->gpu, build->key);
        return program->object || nn_fail(error, NN_ERROR_DEVICE, "the GL driver made no program");
    }
    await(device, device->gl.GetProgramiv, build->program);
    if (!is_linked(device, build->program)) {
        char shader_log[512] = "", link_log[512] = "";
        device->gl.GetShaderInfoLog(build->shader, sizeof(shader_log), NULL, shader_log);
        device->gl.GetProgramInfoLog(build->program, sizeof(link_log), NULL, link_log);
        g_debug("this shader failed:\n%s", program->source);
        return nn_fail(error, NN_ERROR_DEVICE, "the GL driver refused a shader: %s%s", shader_log,
                       link_log);
    }
    if (program->is_fragment)
        bind_by_name(&device->gl, build->program);
    if (!nn_gl_check(device, "compiling a shader", error))
        return false;
    program->unsaved = build->shader && on_disk;
    if (build->shader)
        device->gl.DetachShader(build->program, build->shader);
    if (build->vertex_shader)
        device->gl.DetachShader(build->program, build->vertex_shader);
    program->object = nn_gpu_shared_add(&device->gpu, build->key, NN_GL_PROGRAM, build->program);
    build->program = 0;
    return true;
}

typedef struct Builder {
    NnGlDevice *device;
    NnGlProgram *const *programs;
    Build *builds;
    int first, end; /* of the batch in hand */
    GHashTable *started;
    bool on_disk;
    bool wants_threads; /* only on demand, since NVIDIA's driver may take 0.2 s to start them */
} Builder;

/* Each stage runs for the whole batch before the next begins. */
static bool build_batch(void *data, GError **error)
{
    Builder *b = data;
    NnGlDevice *device = b->device;
    nn_gl_forget_errors(device);
    int64_t since = g_get_monotonic_time();
    for (int i = b->first; i < b->end; i++, nn_gl_step_aside(&since)) {
        Build *build = &b->builds[i];
        build->key = nn_gpu_cache_key(device->gpu.driver, b->programs[i]->source);
        if (!g_hash_table_add(b->started, build->key) ||
            recall(device, b->programs[i], build, b->on_disk))
            continue;
        if (b->wants_threads)
            device->gl.MaxShaderCompilerThreadsKHR(g_get_num_processors());
        b->wants_threads = false;
        compile(&device->gl, b->programs[i], build, b->on_disk);
    }
    for (int i = b->first; i < b->end; i++, nn_gl_step_aside(&since))
        link_program(device, &b->builds[i]);
    bool ok = true;
    for (int i = b->first; ok && i < b->end; i++, nn_gl_step_aside(&since))
        ok = finish(device, b->programs[i], &b->builds[i], b->on_disk, error);
    return ok;
}

static bool delete_leftovers(void *data, GError **error)
{
    const Builder *b = data;
    for (Build *build = b->builds; build < b->builds + b->end; build++) {
        if (build->shader)
            b->device->gl.DeleteShader(build->shader);
        if (build->vertex_shader)
            b->device->gl.DeleteShader(build->vertex_shader);
        nn_gl_delete(b->device, NN_GL_PROGRAM, &build->program);
    }
    return true;
}

bool nn_gl_programs_build(NnGlDevice *device, GstGLContext *context, NnGlProgram *const *programs,
                          int count, bool lasting, const NnCompileOptions *options, GError **error)
{
    const int batch = device->caps.parallel_compile ? 2 * (int) g_get_num_processors() : 1;
    g_autofree Build *builds = g_new0(Build, count + 1);
    g_autoptr(GHashTable) started = g_hash_table_new(g_str_hash, g_str_equal);
    Builder b = {device,
                 programs,
                 builds,
                 .started = started,
                 .on_disk = lasting && device->caps.program_binaries,
                 .wants_threads = device->caps.parallel_compile && count > 1};
    bool ok = true;
    for (; ok && b.first < count; b.first = b.end) {
        b.end = MIN(b.first + batch, count);
        ok = nn_gl_call(context, build_batch, &b, error) &&
             (!options || nn_compile_progress(options, "compiling shaders", b.end, count, error));
    }
    nn_gl_call(context, delete_leftovers, &b, NULL);
    for (int i = 0; i < count; i++)
        g_free(builds[i].key);
    return ok;
}

void nn_gl_program_clear(NnGlDevice *device, NnGlProgram *program)
{
    nn_gpu_shared_release(&device->gpu, &program->object);
}
