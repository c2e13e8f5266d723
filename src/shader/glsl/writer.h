/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes one shader, a line at a time. Expressions are strings that live as long as the shader.
 * Using a storage declares it and records its binding. The first failure sticks. */
#pragma once

#include "shader/shader.h"

typedef const char *NnShaderExpr;

typedef struct NnShader {
    const NnShaderCaps *caps;
    GString *header, *body;
    GStringChunk *strings;
    GError *error;
    int n_names;
    bool has_halves, has_matrices, has_dots; /* and so needs their extensions */
    int scratch_texels;                      /* of `shared uvec4 scratch[]` */

    GHashTable *known; /* from an expression's text to the variable that holds it */
    GPtrArray *known_order;
    GArray *scopes;
    double iterations;
    double statements, most_statements; /* that an invocation runs: in this kernel, and in any */

    GHashTable *declared;
    GArray *bindings, *offsets;
    int units[NN_SHADER_ACCESS_COUNT];
    int blocks;
    GArray *offset_places;
    int64_t groups;

    int target, target_width; /* of a fragment shader */
    int n_colors;
} NnShader;

NnShader *nn_shader_new(const NnShaderCaps *caps);

/* Frees the shader. */
NnShaderDispatch *nn_shader_finish(NnShader *sh, GError **error);

void nn_shader_fail(NnShader *sh, NnError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

void nn_shader_declare_uniforms(const NnShader *sh, GString *source, NnShaderUniforms block,
                                const char *members);

/* Starts the code of a kernel that takes `groups` work groups; nn_shader_close() ends it. Kernels
 * in one shader get ranges of one dispatch. The code sees the ints `group` and `thread`. In a
 * fragment shader a group is one fragment, which can put only its own texel: number `group`, or
 * with n layers the n from `group * n` on, in order. */
void nn_shader_begin_kernel(NnShader *sh, int64_t groups);

/* Starts a kernel with an invocation for each of `count` items, and gives the item's number. */
NnShaderExpr nn_shader_begin_items(NnShader *sh, int64_t count);
void nn_shader_end_items(NnShader *sh);

NnShaderExpr nn_shader_text(NnShader *sh, const char *format, ...) G_GNUC_PRINTF(2, 3);
void nn_shader_line(NnShader *sh, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A variable that holds an expression: an earlier one if that is in scope. So the expression must
 * not read what changes afterwards. */
NnShaderExpr nn_shader_let(NnShader *sh, const char *type, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define nn_shader_int(sh, ...) nn_shader_let(sh, "int", __VA_ARGS__)

/* A new variable, which may be assigned to. */
NnShaderExpr nn_shader_var(NnShader *sh, const char *type, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Until the scope ends, `key` stands for `value`. nn_shader_let() keys by the expression's text. */
void nn_shader_remember(NnShader *sh, const char *key, NnShaderExpr value);
NnShaderExpr nn_shader_recall(const NnShader *sh, const char *key);

/* Opens a block under a head such as "if (...)". */
void nn_shader_open(NnShader *sh, const char *format, ...) G_GNUC_PRINTF(2, 3);
void nn_shader_close(NnShader *sh);

/* Opens a loop from 0 up to `count`, and gives its counter. */
NnShaderExpr nn_shader_for(NnShader *sh, int64_t count);

/* The same, but the compiler cannot unroll it. */
NnShaderExpr nn_shader_for_rolled(NnShader *sh, int64_t count);

/* Says about how often the innermost block runs, if its own head makes it a loop. */
void nn_shader_expect_repeats(NnShader *sh, int64_t count);

/* A loop that C unrolls or GLSL runs:
 *     for (NnShaderLoop x = nn_shader_loop(sh, count, unrolled); nn_shader_next(&x);) ... x.i ...
 */
typedef struct NnShaderLoop {
    NnShader *sh;
    int64_t count, done;
    bool unrolled;
    NnShaderExpr i;
} NnShaderLoop;

NnShaderLoop nn_shader_loop(NnShader *sh, int64_t count, bool unrolled);
bool nn_shader_next(NnShaderLoop *loop);

/* Makes `scratch` at least this long. */
void nn_shader_use_scratch(NnShader *sh, int texels);
void nn_shader_barrier(NnShader *sh);

/* Exact, and the same in every locale. */
NnShaderExpr nn_shader_float(NnShader *sh, float value);

/* A new variable of four halves, for arithmetic in halves, from the uvec2 of their bits. */
NnShaderExpr nn_shader_halves(NnShader *sh, NnShaderExpr bits);

/* --- Memory (memory.c). Values are vec4s, or ivec4s for NN_SHADER_INT. --- */

const char *nn_shader_vector_type(NnShaderFormat format);
NnShaderExpr nn_shader_to_bits(NnShader *sh, NnShaderFormat format, NnShaderExpr value);
/* The uvec2 of a vec4 as halves: the very bits, if it was fetched as such from a buffer. */
NnShaderExpr nn_shader_half_bits(NnShader *sh, NnShaderExpr value);
NnShaderExpr nn_shader_from_bits(NnShader *sh, NnShaderFormat format, NnShaderExpr bits);

/* The uniform that holds a place's `base`. A new place gets the last. */
NnShaderExpr nn_shader_offset(NnShader *sh, const NnShaderPlace *place);

NnShaderExpr nn_shader_fetch(NnShader *sh, const NnShaderPlace *place, NnShaderExpr texel);
/* The same in two steps, so that code can choose between places of one storage and format. */
NnShaderExpr nn_shader_address(NnShader *sh, const NnShaderPlace *place, NnShaderExpr texel);
NnShaderExpr nn_shader_fetch_at(NnShader *sh, const NnShaderPlace *place, NnShaderExpr at);
void nn_shader_put(NnShader *sh, const NnShaderPlace *place, NnShaderExpr texel,
                   NnShaderExpr value);
/* Writes a uint into a buffer of them, or an NN_SHADER_WORD texture. */
void nn_shader_put_word(NnShader *sh, const NnShaderPlace *place, NnShaderExpr word,
                        NnShaderExpr value);
/* For a texture that is not a line, but a picture. */
NnShaderExpr nn_shader_fetch_pixel(NnShader *sh, const NnShaderStorage *picture, bool is_rectangle,
                                   NnShaderExpr position);
void nn_shader_put_pixel(NnShader *sh, const NnShaderStorage *picture, NnShaderExpr pixel,
                         NnShaderExpr value);

/* --- Helper functions (library.c) --- */

/* Appends the definition of each nn_* function that `code` calls. */
void nn_shader_append_library(const NnShaderCaps *caps, GString *source, const char *code);
