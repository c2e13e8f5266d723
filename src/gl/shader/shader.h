/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes one shader, a line at a time. Expressions are strings that live as long as the shader.
 * Using a storage declares it and records its binding. The first failure sticks. */
#pragma once

#include "gl/program/pass.h"

typedef const char *NnGlExpr;

typedef struct NnGlShader {
    const NnGlCaps *caps;
    GString *header, *body;
    const char *extension; /* one that the shader requires, or NULL */
    GStringChunk *strings;
    GError *error;
    int n_names;
    int scratch_texels; /* of `shared uvec4 scratch[]` */

    GHashTable *known; /* from an expression's text to the variable that holds it */
    GPtrArray *known_order;
    GArray *scopes;
    double iterations;
    double statements, most_statements; /* that an invocation runs: in this kernel, and in any */

    GHashTable *declared;
    GArray *bindings, *offsets;
    int units[NN_GL_ACCESS_COUNT];
    int blocks;
    GArray *offset_places;
    int64_t groups;

    const NnGlStorage *target; /* of a fragment shader */
    int target_width;
    int n_colors;
} NnGlShader;

NnGlShader *nn_gl_shader_new(const NnGlCaps *caps);

/* Frees the shader, and fills `pass` but for its program's object. */
bool nn_gl_shader_finish(NnGlShader *sh, NnGlPass *pass, GError **error);

void nn_gl_fail(NnGlShader *sh, NnError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

void nn_gl_declare_uniforms(const NnGlShader *sh, GString *source, NnGlUniforms block,
                            const char *members);

/* Starts the code of a kernel that takes `groups` work groups; nn_gl_close() ends it. Kernels in
 * one shader get ranges of one dispatch. The code sees the ints `group` and `thread`.
 * In a fragment shader a group is one fragment, which can put only its own texel: number `group`,
 * or with n layers the n from `group * n` on, in order. */
void nn_gl_begin_kernel(NnGlShader *sh, int64_t groups);

/* Starts a kernel with an invocation for each of `count` items, and gives the item's number. */
NnGlExpr nn_gl_begin_items(NnGlShader *sh, int64_t count);
void nn_gl_end_items(NnGlShader *sh);

NnGlExpr nn_gl_text(NnGlShader *sh, const char *format, ...) G_GNUC_PRINTF(2, 3);
void nn_gl_line(NnGlShader *sh, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A variable that holds an expression: an earlier one if that is in scope. So the expression must
 * not read what changes afterwards. */
NnGlExpr nn_gl_let(NnGlShader *sh, const char *type, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define nn_gl_int(sh, ...) nn_gl_let(sh, "int", __VA_ARGS__)

/* A new variable, which may be assigned to. */
NnGlExpr nn_gl_var(NnGlShader *sh, const char *type, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Until the scope ends, `key` stands for `value`. nn_gl_let() keys by the expression's text. */
void nn_gl_remember(NnGlShader *sh, const char *key, NnGlExpr value);
NnGlExpr nn_gl_recall(const NnGlShader *sh, const char *key);

/* Opens a block under a head such as "if (...)". */
void nn_gl_open(NnGlShader *sh, const char *format, ...) G_GNUC_PRINTF(2, 3);
void nn_gl_close(NnGlShader *sh);

/* Opens a loop from 0 up to `count`, and gives its counter. */
NnGlExpr nn_gl_for(NnGlShader *sh, int64_t count);

/* Says about how often the innermost block runs, if its own head makes it a loop. */
void nn_gl_expect_repeats(NnGlShader *sh, int64_t count);

/* A loop that C unrolls or GLSL runs:
 *     for (NnGlLoop x = nn_gl_loop(sh, count, unrolled); nn_gl_next(&x);) ... x.i ... */
typedef struct NnGlLoop {
    NnGlShader *sh;
    int64_t count, done;
    bool unrolled;
    NnGlExpr i;
} NnGlLoop;

NnGlLoop nn_gl_loop(NnGlShader *sh, int64_t count, bool unrolled);
bool nn_gl_next(NnGlLoop *loop);

/* Makes `scratch` at least this long. */
void nn_gl_use_scratch(NnGlShader *sh, int texels);
void nn_gl_barrier(NnGlShader *sh);

/* Exact, and the same in every locale. */
NnGlExpr nn_gl_float(NnGlShader *sh, float value);

/* --- Memory (memory.c). Values are vec4s, or ivec4s for NN_GL_INT. --- */

const char *nn_gl_vector_type(NnGlFormat format);
NnGlExpr nn_gl_to_bits(NnGlShader *sh, NnGlFormat format, NnGlExpr value);
NnGlExpr nn_gl_from_bits(NnGlShader *sh, NnGlFormat format, NnGlExpr bits);

/* The uniform that holds a place's `base`. A new place gets the last. */
NnGlExpr nn_gl_offset(NnGlShader *sh, const NnGlPlace *place);

NnGlExpr nn_gl_fetch(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel);
/* The same in two steps, so that code can choose between places of one storage and format. */
NnGlExpr nn_gl_address(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel);
NnGlExpr nn_gl_fetch_at(NnGlShader *sh, const NnGlPlace *place, NnGlExpr at);
void nn_gl_put(NnGlShader *sh, const NnGlPlace *place, NnGlExpr texel, NnGlExpr value);
/* Writes a uint into a buffer of them, or an NN_GL_WORD texture. */
void nn_gl_put_word(NnGlShader *sh, const NnGlPlace *place, NnGlExpr word, NnGlExpr value);
/* For a texture that is not a line, but a picture. */
NnGlExpr nn_gl_fetch_pixel(NnGlShader *sh, const NnGlStorage *picture, NnGlExpr x, NnGlExpr y);
void nn_gl_put_pixel(NnGlShader *sh, const NnGlStorage *picture, int width, NnGlExpr pixel,
                     NnGlExpr value);

/* --- Helper functions (library.c) --- */

/* Appends the definition of each nn_* function that `code` calls. */
void nn_gl_append_library(const NnGlCaps *caps, GString *source, const char *code);
