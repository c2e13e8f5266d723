/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/pass.h"

/* No device asks for more than this between two ranges of a uniform buffer. */
#define UNIFORM_ALIGNMENT 256
#define MAX_GROUPS_A_ROW 65535

static size_t offsets_size(const NnGlPass *pass)
{
    return nn_round_up(pass->offsets->len, 4) * sizeof(int32_t);
}

bool nn_gl_passes_build(NnGlDevice *device, NnGlPass *passes, int count, bool lasting,
                        const NnCompileOptions *options, GLuint *offsets_buffer, GError **error)
{
    g_autofree NnGlProgram **programs = g_new(NnGlProgram *, count + 1);
    g_autoptr(GArray) offsets = g_array_new(false, true, sizeof(int32_t));
    *offsets_buffer = nn_gl_create(device, NN_GL_BUFFER);
    for (int i = 0; i < count; i++) {
        programs[i] = &passes[i].program;
        passes[i].offsets_buffer = *offsets_buffer;
        passes[i].offsets_start = offsets->len * sizeof(int32_t);
        g_array_append_vals(offsets, passes[i].offsets->data, passes[i].offsets->len);
        g_array_set_size(offsets, nn_round_up(offsets->len, UNIFORM_ALIGNMENT / sizeof(int32_t)));
    }
    device->gl.BindBuffer(GL_UNIFORM_BUFFER, *offsets_buffer);
    device->gl.BufferData(GL_UNIFORM_BUFFER, (GLsizeiptr) (offsets->len * sizeof(int32_t)),
                          offsets->data, GL_STATIC_DRAW);
    device->gl.BindBuffer(GL_UNIFORM_BUFFER, 0);
    return nn_gl_check(device, "allocating memory", error) &&
           nn_gl_programs_build(device, programs, count, lasting, options, error);
}

void nn_gl_pass_clear(NnGlDevice *device, NnGlPass *pass)
{
    nn_gl_program_clear(device, &pass->program);
    g_clear_pointer(&pass->bindings, g_array_unref);
    g_clear_pointer(&pass->offsets, g_array_unref);
}

static void bind(NnGlState *state, NnGlAccess access, int unit, const NnGlStorage *storage)
{
    const NnGlFunctions *gl = &state->device->gl;
    if (state->units[access][unit].name == storage->name &&
        state->units[access][unit].start == storage->range_start)
        return;
    state->units[access][unit].name = storage->name;
    state->units[access][unit].start = storage->range_start;

    if (access == NN_GL_SAMPLE) {
        GLenum *target = &state->units[access][unit].target;
        gl->ActiveTexture(GL_TEXTURE0 + unit);
        if (*target != storage->target)
            gl->BindTexture(*target ? *target : GL_TEXTURE_2D, 0);
        *target = storage->target;
        gl->BindTexture(*target ? *target : GL_TEXTURE_2D, storage->name);
    } else if (access == NN_GL_IMAGE) {
        gl->BindImageTexture(unit, storage->name, 0, GL_FALSE, 0, GL_WRITE_ONLY,
                             nn_gl_internal_format(storage->format));
    } else if (storage->range_size) {
        gl->BindBufferRange(GL_SHADER_STORAGE_BUFFER, unit, storage->name,
                            (GLintptr) storage->range_start, (GLsizeiptr) storage->range_size);
    } else {
        gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, unit, storage->name);
    }
}

static void dispatch(NnGlState *state, const NnGlPass *pass, bool barrier)
{
    const NnGlFunctions *gl = &state->device->gl;
    if (state->program != pass->program.object->name)
        gl->UseProgram(state->program = pass->program.object->name);
    for (guint i = 0; i < pass->bindings->len; i++) {
        const NnGlBinding *binding = &g_array_index(pass->bindings, NnGlBinding, i);
        bind(state, binding->access, binding->unit, binding->storage);
    }
    if (pass->offsets->len)
        gl->BindBufferRange(GL_UNIFORM_BUFFER, NN_GL_OFFSETS_BINDING, pass->offsets_buffer,
                            (GLintptr) pass->offsets_start, (GLsizeiptr) offsets_size(pass));

    const int64_t rows = nn_div_up(pass->groups, MAX_GROUPS_A_ROW);
    gl->DispatchCompute(nn_div_up(pass->groups, rows), rows, 1);
    if (barrier)
        gl->MemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT |
                          GL_SHADER_STORAGE_BARRIER_BIT);
}

void nn_gl_pass_run(NnGlState *state, const NnGlPass *pass)
{
    dispatch(state, pass, pass->barrier);
}

double nn_gl_pass_time(NnGlState *state, const NnGlPass *pass, int repeats)
{
    const NnGlFunctions *gl = &state->device->gl;
    /* Software renderers have the queries, but do not count compute shaders in them. */
    const bool has_timer = state->device->caps.timer_queries && !state->device->caps.software;
    GLuint query = 0;
    gl->Finish();
    const int64_t start = g_get_monotonic_time();
    if (has_timer) {
        gl->GenQueries(1, &query);
        gl->BeginQuery(GL_TIME_ELAPSED, query);
    }
    for (int i = 0; i < repeats; i++)
        dispatch(state, pass, true);
    if (!has_timer) {
        gl->Finish();
        return 1e3 * (double) (g_get_monotonic_time() - start) / repeats;
    }

    GLuint elapsed = 0;
    gl->EndQuery(GL_TIME_ELAPSED);
    gl->GetQueryObjectuiv(query, GL_QUERY_RESULT, &elapsed);
    gl->DeleteQueries(1, &query);
    return (double) elapsed / repeats;
}

void nn_gl_state_reset(NnGlState *state)
{
    const NnGlFunctions *gl = &state->device->gl;
    for (NnGlAccess access = 0; access < NN_GL_ACCESS_COUNT; access++) {
        for (int unit = 0; unit < NN_GL_MAX_UNITS; unit++)
            bind(state, access, unit, &(NnGlStorage){0});
    }
    gl->ActiveTexture(GL_TEXTURE0);
    gl->BindBufferBase(GL_UNIFORM_BUFFER, NN_GL_OFFSETS_BINDING, 0);
    gl->UseProgram(state->program = 0);
}
