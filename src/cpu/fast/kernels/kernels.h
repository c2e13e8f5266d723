/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernels share. Each build gives these functions its own suffix, NN_ISA. */
#pragma once

#include "cpu/fast/jobs.h"
#include "cpu/fast/kernels/vector.h"

#define ISA(name) G_PASTE(nn_##name##_, NN_ISA)
#define nn_copy_block ISA(copy_block)
#define nn_multiply_panel ISA(multiply_panel)
#define nn_run_program ISA(run_program)

NnKernel ISA(map), ISA(product), ISA(winograd), ISA(window), ISA(resample), ISA(rows), ISA(pack);

/* A matrix in memory, with its strides. */
typedef struct Block {
    float *data;
    int64_t row, column;
} Block;

/* Reads nothing but the elements. The blocks do not overlap. */
void nn_copy_block(const Block *to, const Block *from, int64_t rows, int64_t columns);

/* `scratch` holds NN_PROGRAM_SCRATCH. */
void nn_run_program(const NnProgram *program, NnTile tile, float *scratch);

#define PANEL (PANEL_VECTORS * LANES)

/* out = start + left * right, for whole vectors of columns, and at most a panel of them. */
typedef struct Panel {
    const float *left, *right, *start;
    float *out;
    int64_t left_stride, right_stride, start_stride, out_stride;
    int64_t rows, vectors, depth;
    const NnEpilogue *clamp; /* or NULL */
} Panel;

void nn_multiply_panel(const Panel *panel);

/* Where the window of output `at` starts, perhaps outside the input. */
static inline int64_t window_origin(const NnWindow *window, int axis, int64_t at)
{
    return at * window->stride[axis] - window->before[axis];
}

/* The span that holds `at`, searching from `span` on. */
static inline const NnSpan *find_span(const NnSpan *span, int64_t at)
{
    while (span->end <= at)
        span++;
    return span;
}
