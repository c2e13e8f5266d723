/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/program/pass.h"

/* No device asks for more than this between two ranges of a uniform buffer. */
#define UNIFORM_ALIGNMENT 256

static size_t offsets_size(const NnGlPass *pass)
{
    return nn_round_up(pass->offsets->len, 4) * sizeof(int32_t);
}

static size_t offsets_stride(const NnGlPass *pass)
{
    return nn_round_up((int64_t) offsets_size(pass), UNIFORM_ALIGNMENT);
}

static int64_t part_of(const NnGlPass *pass)
{
    return pass->part ? pass->part : pass->groups;
}

static void append_offsets(GArray *offsets, const NnGlPass *pass)
{
    const int64_t step = pass->target ? pass->groups : part_of(pass);
    for (int64_t first = 0; first < pass->groups; first += step) {
        g_array_append_vals(offsets, pass->offsets->data, pass->offsets->len);
        if (first)
            g_array_index(offsets, int32_t, offsets->len - 1) = (int32_t) first;
        g_array_set_size(offsets, nn_round_up(offsets->len, UNIFORM_ALIGNMENT / sizeof(int32_t)));
    }
}

static void fix_offsets(NnGlPass *pass)
{
    const guint vectors = (pass->offsets->len + 3) / 4;
    const int32_t *at = (int32_t *) g_array_set_size(pass->offsets, 4 * vectors)->data;
    GString *source = g_string_new_len(pass->program.source, (gssize) pass->offsets_text[0]);
    g_string_append_printf(source, "const ivec4 offsets[%u] = ivec4[](", vectors);
    for (guint i = 0; i < vectors; i++, at += 4)
        g_string_append_printf(source, "%sivec4(%d, %d, %d, %d)", i ? ", " : "", at[0], at[1],
                               at[2], at[3]);
    g_string_append_printf(source, ");\n%s", pass->program.source + pass->offsets_text[1]);
    g_free(pass->program.source);
    pass->program.source = g_string_free(source, false);
    g_array_set_size(pass->offsets, 0);
}

void nn_gl_passes_fix_offsets(NnGlPass *passes, int count)
{
    g_autofree bool *shared = g_new0(bool, count + 1);
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < count; i++) {
        bool *twin = g_hash_table_lookup(first, passes[i].program.source);
        if (twin)
            *twin = shared[i] = true;
        else
            g_hash_table_insert(first, passes[i].program.source, &shared[i]);
    }
    for (int i = 0; i < count; i++) {
        if (!shared[i] && !passes[i].part && passes[i].offsets->len)
            fix_offsets(&passes[i]);
    }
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
        append_offsets(offsets, &passes[i]);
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
        /* An application's filtering sampler would make our textures incomplete: all zeros. */
        if (storage->name)
            gl->BindSampler(unit, 0);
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

static void bind_offsets(const NnGlState *state, const NnGlPass *pass, int64_t part)
{
    if (pass->offsets->len)
        state->device->gl.BindBufferRange(
            GL_UNIFORM_BUFFER, NN_GL_OFFSETS_BINDING, pass->offsets_buffer,
            (GLintptr) (pass->offsets_start + part * offsets_stride(pass)),
            (GLsizeiptr) offsets_size(pass));
}

/* Hands over what is queued, if these groups would make it more than a watchdog allows. */
static void add_work(NnGlState *state, const NnGlPass *pass, int64_t groups)
{
    const double work = (double) groups * pass->group_work;
    if (state->max_work > 0 && state->work > 0 && state->work + work > state->max_work) {
        state->device->gl.Flush();
        state->work = 0;
    }
    state->work += work;
}

static void draw_parts(NnGlState *state, const NnGlPass *pass)
{
    const int width = pass->target_width;
    /* One rectangle is cheaper than two, and fragments past the last do nothing. */
    const int64_t end = pass->groups > width ? nn_round_up(pass->groups, width) : pass->groups;
    nn_gl_canvas_attach(state->canvas ? state->canvas : &state->own_canvas, state->device,
                        pass->target);
    bind_offsets(state, pass, 0);
    for (int64_t at = 0; at < pass->groups;) {
        const NnRect r =
            nn_gl_next_rectangle(width, &at, pass->part ? MIN(at + pass->part, end) : end);
        add_work(state, pass, (int64_t) r.width * r.height);
        nn_gl_canvas_draw(state->device, r.x, r.y, r.width, r.height);
    }
}

static void dispatch_parts(NnGlState *state, const NnGlPass *pass)
{
    const int64_t part = part_of(pass);
    for (int64_t i = 0; i * part < pass->groups; i++) {
        const int64_t groups = MIN(part, pass->groups - i * part),
                      rows = nn_div_up(groups, NN_GL_MAX_GROUPS_A_ROW);
        add_work(state, pass, groups);
        bind_offsets(state, pass, i);
        state->device->gl.DispatchCompute(nn_div_up(groups, rows), rows, 1);
    }
}

static GLbitfield barrier_bits(const NnGlPass *pass)
{
    GLbitfield bits = GL_SHADER_STORAGE_BARRIER_BIT;
    for (guint i = 0; i < pass->bindings->len; i++) {
        if (g_array_index(pass->bindings, NnGlBinding, i).access != NN_GL_BLOCK)
            bits |= GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT;
    }
    return bits;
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
    (pass->target ? draw_parts : dispatch_parts)(state, pass);
    if (barrier && !pass->target)
        gl->MemoryBarrier(barrier_bits(pass));
}

void nn_gl_pass_run(NnGlState *state, const NnGlPass *pass)
{
    dispatch(state, pass, pass->barrier);
}

static void time_by_clock(NnGlState *state, const NnGlPass *passes, int count, double *ns)
{
    state->device->gl.Finish();
    for (int i = 0; i < count; i++) {
        const int64_t start = g_get_monotonic_time();
        dispatch(state, &passes[i], true);
        state->device->gl.Finish();
        ns[i] += 1e3 * (double) (g_get_monotonic_time() - start);
    }
}

void nn_gl_passes_time(NnGlState *state, const NnGlPass *passes, int count, double *ns)
{
    /* Software renderers have the queries, but do not count compute shaders in them. */
    if (!state->device->caps.timer_queries || state->device->caps.software) {
        time_by_clock(state, passes, count, ns);
        return;
    }

    const NnGlFunctions *gl = &state->device->gl;
    g_autofree GLuint *queries = g_new0(GLuint, count);
    gl->GenQueries(count, queries);
    for (int i = 0; i < count; i++) {
        gl->BeginQuery(GL_TIME_ELAPSED, queries[i]);
        dispatch(state, &passes[i], true);
        gl->EndQuery(GL_TIME_ELAPSED);
    }
    for (int i = 0; i < count; i++) {
        GLuint elapsed = 0;
        gl->GetQueryObjectuiv(queries[i], GL_QUERY_RESULT, &elapsed);
        ns[i] += elapsed;
    }
    gl->DeleteQueries(count, queries);
}

void nn_gl_host_barrier(const NnGlDevice *device)
{
    if (device->caps.compute)
        device->gl.MemoryBarrier(GL_ALL_BARRIER_BITS);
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
    if (state->canvas)
        nn_gl_canvas_close(state->canvas, state->device);
    nn_gl_canvas_clear(&state->own_canvas, state->device);
}
