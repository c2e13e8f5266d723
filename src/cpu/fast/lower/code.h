/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph as a flat list of jobs.
 *
 * Values of up to 32 bits live in arrays. Those of the wide types are tensors, and like the rare
 * operators they are left to the reference, a node at a time.
 */
#pragma once

#include "cpu/fast/lower/array.h"
#include "engine/backend.h"

/* A node for the reference. Places are dense, and have no buffer where the value is a tensor. */
typedef struct NnEvaluation {
    NnValue value;
    NnPlace result, operands[NN_MAX_OPERANDS];
    bool is_last_use[NN_MAX_OPERANDS];
} NnEvaluation;

typedef struct NnAction {
    const NnJob *job;
    const NnEvaluation *evaluation; /* if there is no job */
    int step;                       /* or -1 */
} NnAction;

typedef struct NnCodeInput {
    NnArray array;
    const NnJob *copy; /* from `source` to `array`; NULL for a wide type */
    NnBuffer *source;
} NnCodeInput;

typedef struct NnCode {
    const NnKernels *kernels;
    int threads;
    /* The memory of each constant buffer, in the order of their making. Lowering a graph again
     * makes the same buffers, so a twin starts with this, and has nothing to fill. */
    GPtrArray *constants;

    GArray *actions; /* of NnAction */
    NnCodeInput *inputs;
    NnBuffer **outputs; /* NULL for a wide type */
    int64_t scratch;    /* floats for each thread */
    GPtrArray *buffers;
    GPtrArray *parts; /* all else that the jobs point to */
    float *arena;
} NnCode;

/* The graph with its quantised layers in the forms that nn_code_compile() looks for. */
NnGraph *nn_rewrite_quantized(NnGraph *graph, GError **error);

/* `code` has its kernels, its threads and, if it is a twin, its constants. It needs clearing even
 * after a failure, and borrows from the graph. `description` gets the steps and sizes. */
bool nn_code_compile(NnCode *code, const NnGraph *graph, const NnCompileOptions *options,
                     NnExecutable *description, GError **error);
void nn_code_clear(NnCode *code);

/* Aligned, and followed by slack. Free with free(). */
float *nn_floats_new(int64_t count, bool zeroed, GError **error);
