/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/glsl/writer.h"

#include <inttypes.h>
#include <math.h>

const char *const nn_shader_uniforms_names[NN_SHADER_UNIFORMS_COUNT] = {"Offsets", "Params"};

typedef struct Scope {
    guint known;    /* how many keys were known when it opened */
    double repeats; /* how often an invocation enters it */
} Scope;

/* Formats the variable arguments after `format` into a string of the shader's. */
#define FORMATTED(name)                                 \
    va_list args;                                       \
    va_start(args, format);                             \
    const char *(name) = format_text(sh, format, args); \
    va_end(args)

G_GNUC_PRINTF(2, 0) static const char *format_text(NnShader *sh, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    return g_string_chunk_insert(sh->strings, text);
}

NnShader *nn_shader_new(const NnShaderCaps *caps)
{
    NnShader *sh = g_new(NnShader, 1);
    *sh = (NnShader){
        .caps = caps,
        .header = g_string_new(NULL),
        .body = g_string_new(NULL),
        .strings = g_string_chunk_new(4096),
        .known = g_hash_table_new(g_str_hash, g_str_equal),
        .known_order = g_ptr_array_new(),
        .scopes = g_array_new(false, false, sizeof(Scope)),
        .declared = g_hash_table_new(g_str_hash, g_str_equal),
        .bindings = g_array_new(false, false, sizeof(NnShaderBinding)),
        .offsets = g_array_new(false, true, sizeof(int32_t)),
        .offset_places = g_array_new(false, false, sizeof(NnShaderPlace)),
    };
    const Scope outermost = {0, 1};
    g_array_append_val(sh->scopes, outermost);
    return sh;
}

void nn_shader_declare_uniforms(const NnShader *sh, GString *source, NnShaderUniforms block,
                                const char *members)
{
    g_string_append(source, "layout(std140");
    if (sh->caps->compute)
        g_string_append_printf(source, ", binding = %d", block);
    g_string_append_printf(source, ") uniform %s {%s};\n", nn_shader_uniforms_names[block],
                           members);
}

/* The groups of one submission, if all would be too many. */
static int64_t part_for(const NnShader *sh, double group_work)
{
    const double limit = sh->caps->max_work;
    if (limit == 0 || (double) sh->groups * group_work <= limit)
        return 0;
    return (int64_t) CLAMP(limit / group_work, 1,
                           sh->caps->compute ? NN_SHADER_MAX_GROUPS_A_ROW : G_MAXINT);
}

/* The number of the invocation's group in the whole dispatch. */
static NnShaderExpr work_of(NnShader *sh, bool in_parts)
{
    if (!sh->caps->compute)
        return nn_shader_text(sh, "int(gl_FragCoord.y) * %d + int(gl_FragCoord.x)",
                              sh->target_width);
    if (!in_parts)
        return nn_shader_text(sh, "int(gl_WorkGroupID.x%s)",
                              sh->groups > NN_SHADER_MAX_GROUPS_A_ROW
                                  ? " + gl_WorkGroupID.y * gl_NumWorkGroups.x"
                                  : "");
    return nn_shader_text(sh, "int(gl_WorkGroupID.x) + %s",
                          nn_shader_offset(sh, &(NnShaderPlace){0}));
}

static void append_preamble(const NnShader *sh, GString *source)
{
    static const char *const versions[2][2] = {{"330", "300 es"}, {"430", "310 es"}};
    const NnShaderCaps *caps = sh->caps;
    g_string_append_printf(source, "#version %s\n",
                           caps->vulkan ? "450" : versions[caps->compute != 0][caps->es != 0]);
    if (sh->has_halves || sh->has_matrices)
        g_string_append_printf(source, "#extension %s : require\n",
                               caps->half_products == NN_SHADER_NV_HALVES
                                   ? "GL_NV_gpu_shader5"
                                   : "GL_EXT_shader_explicit_arithmetic_types_float16");
    if (sh->has_dots)
        g_string_append(source, "#extension GL_EXT_spirv_intrinsics : require\n");
    if (sh->has_matrices)
        g_string_append(source, "#extension GL_KHR_cooperative_matrix : require\n"
                                "#extension GL_KHR_memory_scope_semantics : require\n"
                                "#extension GL_KHR_shader_subgroup_basic : require\n");
}

static char *assemble(NnShader *sh, bool in_parts, size_t offsets_text[2])
{
    const bool compute = sh->caps->compute;
    NnShaderExpr work = work_of(sh, in_parts);
    GString *source = g_string_new(NULL);
    append_preamble(sh, source);
    g_string_append(source, "precision highp float;\nprecision highp int;\n");
    if (compute)
        g_string_append_printf(source, "layout(local_size_x = %d) in;\n", sh->caps->group_size);
    offsets_text[0] = source->len;
    if (sh->offsets->len)
        nn_shader_declare_uniforms(
            sh, source, NN_SHADER_OFFSETS_BINDING,
            nn_shader_text(sh, " ivec4 offsets[%u]; ", (sh->offsets->len + 3) / 4));
    offsets_text[1] = source->len;
    if (sh->scratch_texels)
        g_string_append_printf(source, "shared uvec4 scratch[%d];\n", sh->scratch_texels);
    g_string_append(source, sh->header->str);
    nn_shader_append_library(sh->caps, source, sh->body->str);
    g_string_append_printf(source,
                           "void main() {\n"
                           "  int work = %s;\n"
                           "  int thread = %s;\n"
                           "%s}\n",
                           work, compute ? "int(gl_LocalInvocationID.x)" : "0", sh->body->str);
    return g_string_free(source, false);
}

NnShaderDispatch *nn_shader_finish(NnShader *sh, GError **error)
{
    NnShaderDispatch *dispatch = NULL;
    if (!sh->error) {
        const double group_work = sh->most_statements * sh->caps->group_size;
        const int64_t part = part_for(sh, group_work);
        dispatch = g_new(NnShaderDispatch, 1);
        *dispatch = (NnShaderDispatch){
            .bindings = g_array_ref(sh->bindings),
            .offsets = g_array_ref(sh->offsets),
            .groups = sh->groups,
            .group_work = group_work,
            .part = part,
            .target = sh->target,
            .target_width = sh->target_width,
            .has_matrices = sh->has_matrices,
            .barrier = true,
        };
        dispatch->source = assemble(sh, part > 0, dispatch->offsets_text);
    } else {
        g_propagate_error(error, sh->error);
    }
    g_string_free(sh->header, true);
    g_string_free(sh->body, true);
    g_string_chunk_free(sh->strings);
    g_hash_table_unref(sh->known);
    g_ptr_array_unref(sh->known_order);
    g_array_unref(sh->scopes);
    g_hash_table_unref(sh->declared);
    g_array_unref(sh->bindings);
    g_array_unref(sh->offsets);
    g_array_unref(sh->offset_places);
    g_free(sh);
    return dispatch;
}

void nn_shader_dispatch_free(NnShaderDispatch *dispatch)
{
    g_free(dispatch->source);
    g_array_unref(dispatch->bindings);
    g_array_unref(dispatch->offsets);
    g_free(dispatch);
}

void nn_shader_fail(NnShader *sh, NnError code, const char *format, ...)
{
    FORMATTED(message);
    if (!sh->error)
        g_set_error_literal(&sh->error, NN_ERROR, code, message);
}

NnShaderExpr nn_shader_text(NnShader *sh, const char *format, ...)
{
    FORMATTED(text);
    return text;
}

static Scope *innermost(const NnShader *sh)
{
    return &g_array_index(sh->scopes, Scope, sh->scopes->len - 1);
}

void nn_shader_line(NnShader *sh, const char *format, ...)
{
    FORMATTED(line);
    sh->statements += innermost(sh)->repeats;
    sh->most_statements = MAX(sh->most_statements, sh->statements);
    g_string_append_printf(sh->body, "%*s%s\n", 2 * (int) sh->scopes->len, "", line);
}

NnShaderExpr nn_shader_var(NnShader *sh, const char *type, const char *format, ...)
{
    FORMATTED(value);
    NnShaderExpr name = nn_shader_text(sh, "%c%d", type[0], sh->n_names++);
    nn_shader_line(sh, "%s %s = %s;", type, name, value);
    return name;
}

void nn_shader_remember(NnShader *sh, const char *key, NnShaderExpr value)
{
    if (nn_shader_recall(sh, key))
        return;
    g_hash_table_insert(sh->known, (char *) key, (char *) value);
    g_ptr_array_add(sh->known_order, (char *) key);
}

NnShaderExpr nn_shader_recall(const NnShader *sh, const char *key)
{
    return g_hash_table_lookup(sh->known, key);
}

static bool is_atom(const char *text)
{
    while (g_ascii_isalnum(*text))
        text++;
    return !*text;
}

NnShaderExpr nn_shader_let(NnShader *sh, const char *type, const char *format, ...)
{
    FORMATTED(value);
    NnShaderExpr name = is_atom(value) ? value : nn_shader_recall(sh, value);
    if (!name) {
        name = nn_shader_var(sh, type, "%s", value);
        nn_shader_remember(sh, value, name);
    }
    return name;
}

void nn_shader_open(NnShader *sh, const char *format, ...)
{
    FORMATTED(head);
    nn_shader_line(sh, "%s {", head);
    const Scope scope = {sh->known_order->len, innermost(sh)->repeats};
    g_array_append_val(sh->scopes, scope);
}

void nn_shader_close(NnShader *sh)
{
    while (sh->known_order->len > innermost(sh)->known)
        g_hash_table_remove(sh->known,
                            g_ptr_array_steal_index(sh->known_order, sh->known_order->len - 1));
    g_array_set_size(sh->scopes, sh->scopes->len - 1);
    nn_shader_line(sh, "}");
}

void nn_shader_expect_repeats(NnShader *sh, int64_t count)
{
    innermost(sh)->repeats *= (double) count;
}

static NnShaderExpr open_loop(NnShader *sh, int64_t count, bool rolled)
{
    NnShaderExpr i = nn_shader_text(sh, "i%d", sh->n_names++);
    /* No dispatch has a third dimension, but the compiler cannot know that. */
    const char *zero = rolled && count > 1 ? " + int(gl_WorkGroupID.z)" : "";
    nn_shader_open(sh, "for (int %s = 0; %s < %" PRId64 "%s; %s++)", i, i, count, zero, i);
    /* The test that ends a loop counts as an iteration too. */
    sh->iterations += innermost(sh)->repeats * (double) (count + 1);
    nn_shader_expect_repeats(sh, count);
    if (sh->iterations > sh->caps->max_loops)
        nn_shader_fail(sh, NN_ERROR_UNSUPPORTED,
                       "its loops pass this GPU's limit of %d iterations; use the CPU back end",
                       sh->caps->max_loops);
    return i;
}

NnShaderExpr nn_shader_for(NnShader *sh, int64_t count)
{
    return open_loop(sh, count, sh->caps->rolled_loops);
}

NnShaderExpr nn_shader_for_rolled(NnShader *sh, int64_t count)
{
    return open_loop(sh, count, true);
}

NnShaderLoop nn_shader_loop(NnShader *sh, int64_t count, bool unrolled)
{
    return (NnShaderLoop){.sh = sh, .count = count, .unrolled = unrolled || count == 1};
}

bool nn_shader_next(NnShaderLoop *loop)
{
    if (loop->done == loop->count) {
        if (!loop->unrolled)
            nn_shader_close(loop->sh);
        return false;
    }
    loop->i = loop->unrolled ? nn_shader_text(loop->sh, "%" PRId64, loop->done)
                             : nn_shader_for(loop->sh, loop->count);
    loop->done = loop->unrolled ? loop->done + 1 : loop->count;
    return true;
}

void nn_shader_begin_kernel(NnShader *sh, int64_t groups)
{
    sh->statements = 0;
    nn_shader_open(sh, "%sif (work < %" PRId64 ")", sh->groups ? "else " : "", sh->groups + groups);
    nn_shader_line(sh, "int group = work - %" PRId64 ";", sh->groups);
    sh->groups += groups;
}

NnShaderExpr nn_shader_begin_items(NnShader *sh, int64_t count)
{
    nn_shader_begin_kernel(sh, nn_div_up(count, sh->caps->group_size));
    NnShaderExpr item = nn_shader_int(sh, "group * %d + thread", sh->caps->group_size);
    nn_shader_open(sh, "if (%s < %" PRId64 ")", item, count);
    return item;
}

void nn_shader_end_items(NnShader *sh)
{
    nn_shader_close(sh);
    nn_shader_close(sh);
}

void nn_shader_use_scratch(NnShader *sh, int texels)
{
    sh->scratch_texels = MAX(sh->scratch_texels, texels);
}

void nn_shader_barrier(NnShader *sh)
{
    if (!sh->caps->vulkan)
        nn_shader_line(sh, "memoryBarrierShared();");
    nn_shader_line(sh, "barrier();");
}

NnShaderExpr nn_shader_float(NnShader *sh, float value)
{
    const union {
        float value;
        uint32_t bits;
    } number = {value};
    if (value != 0 && !isnormal(value))
        return nn_shader_text(sh, "uintBitsToFloat(0x%xu)", number.bits);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return nn_shader_text(sh, "%s", g_ascii_formatd(digits, sizeof(digits), "%.8e", value));
}

NnShaderExpr nn_shader_halves(NnShader *sh, NnShaderExpr bits)
{
    if (sh->caps->half_products == NN_SHADER_MEDIUMP)
        return nn_shader_var(sh, "mediump vec4", "nn_unpack_halves(%s)", bits);
    sh->has_halves = true;
    return nn_shader_var(sh, "f16vec4", "f16vec4(unpackFloat2x16(%s.x), unpackFloat2x16(%s.y))",
                         bits, bits);
}
