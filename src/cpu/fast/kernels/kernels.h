/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernels share. Each build gives these functions its own suffix, NN_ISA. */
#pragma once

#include "cpu/fast/blocks.h"
#include "cpu/fast/kernels/vector.h"

#define ISA(name) G_PASTE(nn_##name##_, NN_ISA)
#define nn_copy_block ISA(copy_block)
#define nn_multiply_panel ISA(multiply_panel)
#define nn_sweep_integers ISA(sweep_integers)
#define nn_slide_line ISA(slide_line)
#define nn_warp_line ISA(warp_line)

NnKernel ISA(product), ISA(attention), ISA(winograd), ISA(window), ISA(resample), ISA(rows),
    ISA(range), ISA(quantize), ISA(pack);

extern const NnBlockKernels ISA(block_kernels);
Copy nn_copy_block;
Sweep nn_sweep_integers;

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

/* A picture's channels from a slab's first on, with line 0 at `data + top`. */
typedef struct Picture {
    const float *data;
    int64_t top, y_stride, x_stride;
} Picture;

/* Line `y` of a window job's output, with a pixel for each row of `out`. */
void nn_slide_line(const NnWindowJob *job, const Picture *in, int64_t y, NnSlab slab, Block out);

INLINE Vec transform_color(const NnColorMatrix *matrix, int row, const Vec in[3])
{
    const float *m = matrix->m[row];
    return m[3] + m[0] * in[0] + m[1] * in[1] + m[2] * in[2];
}

/* The RGB of a warped packing's target, in the tensor's line `y`. */
void nn_warp_line(const NnFrame *frame, const NnPacking *packing, int64_t y, float *const line[3]);
