/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/program/dispatch.h"

#include "gpu/parts.h"

typedef struct Upload {
    NnGlDevice *device;
    NnGlDispatches *built;
} Upload;

static bool upload_offsets(void *data, GError **error)
{
    NnGlDevice *device = ((Upload *) data)->device;
    NnGlDispatches *built = ((Upload *) data)->built;
    g_autoptr(GArray) offsets = g_array_new(false, true, sizeof(int32_t));
    nn_gl_forget_errors(device);
    built->offsets_buffer = nn_gl_create(device, NN_GL_BUFFER);
    for (int i = 0; i < built->count; i++) {
        built->items[i].offsets_buffer = built->offsets_buffer;
        built->items[i].offsets_start = nn_gpu_append_offsets(offsets, built->items[i].shader);
    }
    device->gl.BindBuffer(GL_UNIFORM_BUFFER, built->offsets_buffer);
    device->gl.BufferData(GL_UNIFORM_BUFFER, (GLsizeiptr) (offsets->len * sizeof(int32_t)),
                          offsets->data, GL_STATIC_DRAW);
    device->gl.BindBuffer(GL_UNIFORM_BUFFER, 0);
    return nn_gl_check(device, "allocating memory", error);
}

bool nn_gl_dispatches_build(NnGlDevice *device, GstGLContext *context, NnGlDispatches *built,
                            NnShaderDispatch *const *shaders, int count, bool lasting,
                            const NnCompileOptions *options, GError **error)
{
    g_autofree NnGlProgram **programs = g_new(NnGlProgram *, count + 1);
    *built = (NnGlDispatches){g_new(NnGlDispatch, count + 1), count};
    for (int i = 0; i < count; i++) {
        built->items[i] = (NnGlDispatch){
            shaders[i], {shaders[i]->source, .is_fragment = shaders[i]->target_width}};
        programs[i] = &built->items[i].program;
    }
    return nn_gl_call(context, upload_offsets, &(Upload){device, built}, error) &&
           nn_gl_programs_build(device, context, programs, count, lasting, options, error);
}

void nn_gl_dispatches_clear(NnGlDevice *device, NnGlDispatches *built)
{
    for (int i = 0; i < built->count; i++)
        nn_gl_program_clear(device, &built->items[i].program);
    nn_gl_delete(device, NN_GL_BUFFER, &built->offsets_buffer);
    g_free(built->items);
    *built = (NnGlDispatches){0};
}

static void bind(NnGlState *state, NnShaderAccess access, int unit, const NnGlStorage *storage)
{
    const NnGlFunctions *gl = &state->device->gl;
    if (state->units[access][unit].name == storage->name &&
        state->units[access][unit].start == storage->range_start)
        return;
    state->units[access][unit].name = storage->name;
    state->units[access][unit].start = storage->range_start;

    if (access == NN_SHADER_SAMPLE) {
        GLenum *target = &state->units[access][unit].target;
        gl->ActiveTexture(GL_TEXTURE0 + unit);
        /* An application's filtering sampler would make our textures incomplete: all zeros. */
        if (storage->name)
            gl->BindSampler(unit, 0);
        if (*target != storage->target)
            gl->BindTexture(*target ? *target : GL_TEXTURE_2D, 0);
        *target = storage->target;
        gl->BindTexture(*target ? *target : GL_TEXTURE_2D, storage->name);
    } else if (access == NN_SHADER_IMAGE) {
        gl->BindImageTexture(unit, storage->name, 0, GL_FALSE, 0, GL_WRITE_ONLY,
                             nn_gl_internal_format(storage->layout.format));
    } else if (storage->range_size) {
        gl->BindBufferRange(GL_SHADER_STORAGE_BUFFER, unit, storage->name,
                            (GLintptr) storage->range_start, (GLsizeiptr) storage->range_size);
    } else {
        gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, unit, storage->name);
    }
}

static void bind_offsets(const NnGlState *state, const NnGlDispatch *dispatch,
                         const NnGpuPart *part)
{
    if (part->offsets_size)
        state->device->gl.BindBufferRange(
            GL_UNIFORM_BUFFER, NN_SHADER_OFFSETS_BINDING, dispatch->offsets_buffer,
            (GLintptr) (dispatch->offsets_start + part->offsets_start),
            (GLsizeiptr) part->offsets_size);
}

static void add_work(NnGlState *state, const NnShaderDispatch *shader, int64_t groups)
{
    if (nn_gpu_add_work(&state->work, state->max_work, shader, groups))
        state->device->gl.Flush();
}

static void draw_parts(NnGlState *state, const NnGlDispatch *dispatch, NnShaderRange range)
{
    const NnShaderDispatch *shader = dispatch->shader;
    const int width = shader->target_width;
    /* One rectangle is cheaper than two, and fragments past the last do nothing. */
    const int64_t end = range.end == shader->groups && range.end > width
                            ? nn_round_up(range.end, width)
                            : range.end;
    nn_gl_canvas_attach(state->canvas ? state->canvas : &state->own_canvas, state->device,
                        &state->storages[shader->target]);
    NnGpuPart all;
    if (nn_gpu_part_of(shader, shader->groups, 0, &all))
        bind_offsets(state, dispatch, &all);
    for (int64_t at = range.first; at < range.end;) {
        const NnRect r =
            nn_gl_next_rectangle(width, &at, shader->part ? MIN(at + shader->part, end) : end);
        add_work(state, shader, (int64_t) r.width * r.height);
        nn_gl_canvas_draw(state->device, r.x, r.y, r.width, r.height);
    }
}

static void compute_parts(NnGlState *state, const NnGlDispatch *dispatch, NnShaderRange range)
{
    NnGpuPart part;
    for (int64_t i = 0; nn_gpu_part_of(dispatch->shader, range.end, i, &part); i++) {
        add_work(state, dispatch->shader, part.groups);
        bind_offsets(state, dispatch, &part);
        state->device->gl.DispatchCompute(part.columns, part.rows, 1);
    }
}

static GLbitfield barrier_bits(const NnShaderDispatch *shader)
{
    GLbitfield bits = GL_SHADER_STORAGE_BARRIER_BIT;
    for (guint i = 0; i < shader->bindings->len; i++) {
        if (g_array_index(shader->bindings, NnShaderBinding, i).access != NN_SHADER_BLOCK)
            bits |= GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT;
    }
    return bits;
}

void nn_gl_dispatch_run_range(NnGlState *state, const NnGlDispatch *dispatch, NnShaderRange range,
                              bool barrier)
{
    const NnShaderDispatch *shader = dispatch->shader;
    const NnGlFunctions *gl = &state->device->gl;
    if (state->program != dispatch->program.object->name)
        gl->UseProgram(state->program = dispatch->program.object->name);
    for (guint i = 0; i < shader->bindings->len; i++) {
        const NnShaderBinding *binding = &g_array_index(shader->bindings, NnShaderBinding, i);
        bind(state, binding->access, binding->unit, &state->storages[binding->storage]);
    }
    (shader->target_width ? draw_parts : compute_parts)(state, dispatch, range);
    if (barrier && !shader->target_width)
        gl->MemoryBarrier(barrier_bits(shader));
}

static void launch(NnGlState *state, const NnGlDispatch *dispatch, bool barrier)
{
    nn_gl_dispatch_run_range(state, dispatch, (NnShaderRange){0, dispatch->shader->groups},
                             barrier);
}

void nn_gl_dispatch_run(NnGlState *state, const NnGlDispatch *dispatch)
{
    launch(state, dispatch, dispatch->shader->barrier);
}

static void time_by_clock(NnGlState *state, const NnGlDispatch *dispatches, int count, double *ns)
{
    state->device->gl.Finish();
    for (int i = 0; i < count; i++) {
        const int64_t start = g_get_monotonic_time();
        launch(state, &dispatches[i], true);
        state->device->gl.Finish();
        ns[i] += 1e3 * (double) (g_get_monotonic_time() - start);
    }
}

void nn_gl_dispatches_time(NnGlState *state, const NnGlDispatch *dispatches, int count, double *ns)
{
    /* Software renderers have the queries, but do not count compute shaders in them. */
    if (!state->device->caps.timer_queries || state->device->caps.software) {
        time_by_clock(state, dispatches, count, ns);
        return;
    }

    const NnGlFunctions *gl = &state->device->gl;
    g_autofree GLuint *queries = g_new0(GLuint, count);
    gl->GenQueries(count, queries);
    for (int i = 0; i < count; i++) {
        gl->BeginQuery(GL_TIME_ELAPSED, queries[i]);
        launch(state, &dispatches[i], true);
        gl->EndQuery(GL_TIME_ELAPSED);
    }
    for (int i = 0; i < count; i++) {
        GLuint elapsed = 0;
        gl->GetQueryObjectuiv(queries[i], GL_QUERY_RESULT, &elapsed);
        ns[i] += elapsed;
    }
    gl->DeleteQueries(count, queries);
}

void nn_gl_state_reset(NnGlState *state)
{
    static const NnGlStorage nothing;
    const NnGlFunctions *gl = &state->device->gl;
    for (NnShaderAccess access = 0; access < NN_SHADER_ACCESS_COUNT; access++) {
        for (int unit = 0; unit < NN_SHADER_MAX_UNITS; unit++)
            bind(state, access, unit, &nothing);
    }
    gl->ActiveTexture(GL_TEXTURE0);
    gl->BindBufferBase(GL_UNIFORM_BUFFER, NN_SHADER_OFFSETS_BINDING, 0);
    gl->UseProgram(state->program = 0);
    if (state->canvas)
        nn_gl_canvas_close(state->canvas, state->device);
    nn_gl_canvas_clear(&state->own_canvas, state->device);
}
