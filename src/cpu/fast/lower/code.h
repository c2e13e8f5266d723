/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph as a flat list of jobs.
 *
 * Values of the types that a float holds exactly live in arrays of floats. Those of the wide types
 * are tensors, and like the rare operators they are left to the reference, a node at a time.
 */
#pragma once

#include "cpu/fast/lower/array.h"
#include "engine/backend.h"

/* A node for the reference. Places are dense, and have no buffer where the value is a tensor. */
typedef struct NnEvaluation {
    NnValue value;
    NnPlace computed; /* if set, a kernel has left the result there, to be made a tensor */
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

    GArray *actions; /* of NnAction */
    NnCodeInput *inputs;
    NnBuffer **outputs; /* NULL for a wide type */
    int64_t scratch;    /* floats for each thread */
    GPtrArray *buffers;
    GPtrArray *parts; /* all else that the jobs point to */
    float *arena;
} NnCode;

/* `code` has its kernels and threads, and needs clearing even after a failure. It borrows from the
 * graph. `description` gets the steps and sizes. */
bool nn_code_compile(NnCode *code, const NnGraph *graph, const NnCompileOptions *options,
                     NnExecutable *description, GError **error);
void nn_code_clear(NnCode *code);

/* Aligned, and followed by slack. Free with free(). */
float *nn_floats_new(int64_t count, bool zeroed, GError **error);
