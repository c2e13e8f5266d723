/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/shader/shader.h"

#include <inttypes.h>
#include <math.h>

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

G_GNUC_PRINTF(2, 0) static const char *format_text(NnGlShader *sh, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    return g_string_chunk_insert(sh->strings, text);
}

NnGlShader *nn_gl_shader_new(const NnGlCaps *caps)
{
    NnGlShader *sh = g_new(NnGlShader, 1);
    *sh = (NnGlShader){
        .caps = caps,
        .header = g_string_new(NULL),
        .body = g_string_new(NULL),
        .strings = g_string_chunk_new(4096),
        .known = g_hash_table_new(g_str_hash, g_str_equal),
        .known_order = g_ptr_array_new(),
        .scopes = g_array_new(false, false, sizeof(Scope)),
        .declared = g_hash_table_new(g_str_hash, g_str_equal),
        .bindings = g_array_new(false, false, sizeof(NnGlBinding)),
        .offsets = g_array_new(false, true, sizeof(int32_t)),
        .offset_places = g_array_new(false, false, sizeof(NnGlPlace)),
    };
    const Scope outermost = {0, 1};
    g_array_append_val(sh->scopes, outermost);
    return sh;
}

void nn_gl_declare_uniforms(const NnGlShader *sh, GString *source, NnGlUniforms block,
                            const char *members)
{
    g_string_append(source, "layout(std140");
    if (sh->caps->compute)
        g_string_append_printf(source, ", binding = %d", block);
    g_string_append_printf(source, ") uniform %s {%s};\n", nn_gl_uniforms_names[block], members);
}

/* The groups of one submission, if all would be too many. */
static int64_t part_for(const NnGlShader *sh, double group_work)
{
    const double limit = sh->caps->max_work;
    if (limit == 0 || (double) sh->groups * group_work <= limit)
        return 0;
    return (int64_t) CLAMP(limit / group_work, 1,
                           sh->caps->compute ? NN_GL_MAX_GROUPS_A_ROW : G_MAXINT);
}

/* The number of the invocation's group in the whole pass. */
static NnGlExpr work_of(NnGlShader *sh, bool in_parts)
{
    if (!sh->caps->compute)
        return nn_gl_text(sh, "int(gl_FragCoord.y) * %d + int(gl_FragCoord.x)", sh->target_width);
    if (!in_parts)
        return nn_gl_text(
            sh, "int(gl_WorkGroupID.x%s)",
            sh->groups > NN_GL_MAX_GROUPS_A_ROW ? " + gl_WorkGroupID.y * gl_NumWorkGroups.x" : "");
    return nn_gl_text(sh, "int(gl_WorkGroupID.x) + %s", nn_gl_offset(sh, &(NnGlPlace){0}));
}

static char *assemble(NnGlShader *sh, bool in_parts, size_t offsets_text[2])
{
    static const char *const versions[2][2] = {{"330", "300 es"}, {"430", "310 es"}};
    const bool compute = sh->caps->compute;
    NnGlExpr work = work_of(sh, in_parts);
    GString *source = g_string_new(NULL);
    g_string_append_printf(source, "#version %s\n", versions[compute][sh->caps->es != 0]);
    if (sh->extension)
        g_string_append_printf(source, "#extension %s : require\n", sh->extension);
    g_string_append(source, "precision highp float;\nprecision highp int;\n");
    if (compute)
        g_string_append_printf(source, "layout(local_size_x = %d) in;\n", sh->caps->group_size);
    offsets_text[0] = source->len;
    if (sh->offsets->len)
        nn_gl_declare_uniforms(sh, source, NN_GL_OFFSETS_BINDING,
                               nn_gl_text(sh, " ivec4 offsets[%u]; ", (sh->offsets->len + 3) / 4));
    offsets_text[1] = source->len;
    if (sh->scratch_texels)
        g_string_append_printf(source, "shared uvec4 scratch[%d];\n", sh->scratch_texels);
    g_string_append(source, sh->header->str);
    nn_gl_append_library(sh->caps, source, sh->body->str);
    g_string_append_printf(source,
                           "void main() {\n"
                           "  int work = %s;\n"
                           "  int thread = %s;\n"
                           "%s}\n",
                           work, compute ? "int(gl_LocalInvocationID.x)" : "0", sh->body->str);
    return g_string_free(source, false);
}

bool nn_gl_shader_finish(NnGlShader *sh, NnGlPass *pass, GError **error)
{
    const bool ok = !sh->error;
    if (ok) {
        const double group_work = sh->most_statements * sh->caps->group_size;
        const int64_t part = part_for(sh, group_work);
        *pass = (NnGlPass){
            .program = {.is_fragment = !sh->caps->compute},
            .bindings = g_array_ref(sh->bindings),
            .offsets = g_array_ref(sh->offsets),
            .groups = sh->groups,
            .group_work = group_work,
            .part = part,
            .target = sh->target,
            .target_width = sh->target_width,
            .barrier = true,
        };
        pass->program.source = assemble(sh, part > 0, pass->offsets_text);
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
    return ok;
}

void nn_gl_fail(NnGlShader *sh, NnError code, const char *format, ...)
{
    FORMATTED(message);
    if (!sh->error)
        g_set_error_literal(&sh->error, NN_ERROR, code, message);
}

NnGlExpr nn_gl_text(NnGlShader *sh, const char *format, ...)
{
    FORMATTED(text);
    return text;
}

static Scope *innermost(const NnGlShader *sh)
{
    return &g_array_index(sh->scopes, Scope, sh->scopes->len - 1);
}

void nn_gl_line(NnGlShader *sh, const char *format, ...)
{
    FORMATTED(line);
    sh->statements += innermost(sh)->repeats;
    sh->most_statements = MAX(sh->most_statements, sh->statements);
    g_string_append_printf(sh->body, "%*s%s\n", 2 * (int) sh->scopes->len, "", line);
}

NnGlExpr nn_gl_var(NnGlShader *sh, const char *type, const char *format, ...)
{
    FORMATTED(value);
    NnGlExpr name = nn_gl_text(sh, "%c%d", type[0], sh->n_names++);
    nn_gl_line(sh, "%s %s = %s;", type, name, value);
    return name;
}

void nn_gl_remember(NnGlShader *sh, const char *key, NnGlExpr value)
{
    if (nn_gl_recall(sh, key))
        return;
    g_hash_table_insert(sh->known, (char *) key, (char *) value);
    g_ptr_array_add(sh->known_order, (char *) key);
}

NnGlExpr nn_gl_recall(const NnGlShader *sh, const char *key)
{
    return g_hash_table_lookup(sh->known, key);
}

static bool is_atom(const char *text)
{
    while (g_ascii_isalnum(*text))
        text++;
    return !*text;
}

NnGlExpr nn_gl_let(NnGlShader *sh, const char *type, const char *format, ...)
{
    FORMATTED(value);
    NnGlExpr name = is_atom(value) ? value : nn_gl_recall(sh, value);
    if (!name) {
        name = nn_gl_var(sh, type, "%s", value);
        nn_gl_remember(sh, value, name);
    }
    return name;
}

void nn_gl_open(NnGlShader *sh, const char *format, ...)
{
    FORMATTED(head);
    nn_gl_line(sh, "%s {", head);
    const Scope scope = {sh->known_order->len, innermost(sh)->repeats};
    g_array_append_val(sh->scopes, scope);
}

void nn_gl_close(NnGlShader *sh)
{
    while (sh->known_order->len > innermost(sh)->known)
        g_hash_table_remove(sh->known,
                            g_ptr_array_steal_index(sh->known_order, sh->known_order->len - 1));
    g_array_set_size(sh->scopes, sh->scopes->len - 1);
    nn_gl_line(sh, "}");
}

void nn_gl_expect_repeats(NnGlShader *sh, int64_t count)
{
    innermost(sh)->repeats *= (double) count;
}

NnGlExpr nn_gl_for(NnGlShader *sh, int64_t count)
{
    NnGlExpr i = nn_gl_text(sh, "i%d", sh->n_names++);
    nn_gl_open(sh, "for (int %s = 0; %s < %" PRId64 "; %s++)", i, i, count, i);
    /* The test that ends a loop counts as an iteration too. */
    sh->iterations += innermost(sh)->repeats * (double) (count + 1);
    nn_gl_expect_repeats(sh, count);
    if (sh->iterations > sh->caps->max_loops)
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED,
                   "its loops pass this GPU's limit of %d iterations; use the CPU back end",
                   sh->caps->max_loops);
    return i;
}

NnGlLoop nn_gl_loop(NnGlShader *sh, int64_t count, bool unrolled)
{
    return (NnGlLoop){.sh = sh, .count = count, .unrolled = unrolled || count == 1};
}

bool nn_gl_next(NnGlLoop *loop)
{
    if (loop->done == loop->count) {
        if (!loop->unrolled)
            nn_gl_close(loop->sh);
        return false;
    }
    loop->i = loop->unrolled ? nn_gl_text(loop->sh, "%" PRId64, loop->done)
                             : nn_gl_for(loop->sh, loop->count);
    loop->done = loop->unrolled ? loop->done + 1 : loop->count;
    return true;
}

void nn_gl_begin_kernel(NnGlShader *sh, int64_t groups)
{
    sh->statements = 0;
    nn_gl_open(sh, "%sif (work < %" PRId64 ")", sh->groups ? "else " : "", sh->groups + groups);
    nn_gl_line(sh, "int group = work - %" PRId64 ";", sh->groups);
    sh->groups += groups;
}

NnGlExpr nn_gl_begin_items(NnGlShader *sh, int64_t count)
{
    nn_gl_begin_kernel(sh, nn_div_up(count, sh->caps->group_size));
    NnGlExpr item = nn_gl_int(sh, "group * %d + thread", sh->caps->group_size);
    nn_gl_open(sh, "if (%s < %" PRId64 ")", item, count);
    return item;
}

void nn_gl_end_items(NnGlShader *sh)
{
    nn_gl_close(sh);
    nn_gl_close(sh);
}

void nn_gl_use_scratch(NnGlShader *sh, int texels)
{
    sh->scratch_texels = MAX(sh->scratch_texels, texels);
}

void nn_gl_barrier(NnGlShader *sh)
{
    nn_gl_line(sh, "memoryBarrierShared();");
    nn_gl_line(sh, "barrier();");
}

NnGlExpr nn_gl_float(NnGlShader *sh, float value)
{
    const union {
        float value;
        uint32_t bits;
    } number = {value};
    if (value != 0 && !isnormal(value))
        return nn_gl_text(sh, "uintBitsToFloat(0x%xu)", number.bits);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return nn_gl_text(sh, "%s", g_ascii_formatd(digits, sizeof(digits), "%.8e", value));
}
