/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Depthwise convolution and pooling: vectors run along the channels. */
#include "cpu/fast/kernels/kernels.h"

#define PIXELS 4
#define VECTORS 2

/* Output pixels of one line whose windows have the same taps inside the input. */
typedef struct Run {
    const float *in, *weights, *bias; /* at the first tap of the first pixel */
    float *out;
    int64_t pixels, channels, height, width;
    int64_t in_pixel, out_pixel;              /* from pixel to pixel */
    int64_t in_y, in_x, weights_y, weights_x; /* from tap to tap */
    NnEpilogue epilogue;
} Run;

INLINE Vec take_tap(NnWindowOp op, Vec sum, const float *in, const float *weight)
{
    if (op == NN_WINDOW_FILTER)
        return sum + load(in) * load(weight);
    return op == NN_WINDOW_SUM ? sum + load(in) : larger(sum, load(in));
}

INLINE void slide_tile(const Run *run, NnWindowOp op, int64_t x, int64_t c, int pixels, int vectors)
{
    Vec sums[PIXELS][VECTORS];
    UNROLL
    for (int i = 0; i < pixels * vectors; i++)
        sums[i / vectors][i % vectors] = op == NN_WINDOW_FILTER
                                             ? load(run->bias + c + i % vectors * LANES)
                                             : splat(op == NN_WINDOW_SUM ? 0 : -INFINITY);

    for (int64_t ky = 0; ky < run->height; ky++) {
        const float *in = run->in + x * run->in_pixel + c + ky * run->in_y;
        const float *weights = op == NN_WINDOW_FILTER ? run->weights + c + ky * run->weights_y : in;
        for (int64_t kx = 0; kx < run->width; kx++, in += run->in_x, weights += run->weights_x) {
            UNROLL
            for (int i = 0; i < pixels * vectors; i++) {
                const int p = i / vectors, v = i % vectors;
                sums[p][v] = take_tap(op, sums[p][v], in + p * run->in_pixel + v * LANES,
                                      weights + v * LANES);
            }
        }
    }

    UNROLL
    for (int i = 0; i < pixels * vectors; i++) {
        const int p = i / vectors, v = i % vectors;
        const Vec sum = run->epilogue.clamps
                            ? clamp(sums[p][v], run->epilogue.low, run->epilogue.high)
                            : sums[p][v];
        store_some(run->out + (x + p) * run->out_pixel + c + v * LANES, sum,
                   vectors > 1 ? LANES : run->channels - c);
    }
}

INLINE void slide_pixels(const Run *run, NnWindowOp op, int64_t x, int pixels)
{
    int64_t c = 0;
    for (; c + VECTORS * LANES <= run->channels; c += VECTORS * LANES)
        slide_tile(run, op, x, c, pixels, VECTORS);
    for (; c < run->channels; c += LANES)
        slide_tile(run, op, x, c, pixels, 1);
}

INLINE void slide_run(Run run, NnWindowOp op)
{
    int64_t x = 0;
    for (; x + PIXELS <= run.pixels; x += PIXELS)
        slide_pixels(&run, op, x, PIXELS);
    for (; x < run.pixels; x++)
        slide_pixels(&run, op, x, 1);
}

G_GNUC_NO_INLINE static void slide(const Run *run, NnWindowOp op)
{
    if (op == NN_WINDOW_FILTER)
        slide_run(*run, NN_WINDOW_FILTER);
    else if (op == NN_WINDOW_SUM)
        slide_run(*run, NN_WINDOW_SUM);
    else
        slide_run(*run, NN_WINDOW_MAX);
}

static void slide_line(const NnWindowJob *job, int64_t line, NnTile tile)
{
    const NnWindow *w = &job->slide.window;
    const NnPixels *in = &job->slide.in, *out = &job->slide.out;
    const int64_t picture = line / out->height, y = line % out->height;
    const NnSpan *down = find_span(job->slide.spans[0], y), *across = job->slide.spans[1];
    const bool weighted = job->op == NN_WINDOW_FILTER;
    Run run = {
        .bias = weighted ? nn_place_data(job->bias) + tile.column : NULL,
        .channels = tile.columns,
        .height = down->end_tap - down->first_tap,
        .in_pixel = w->stride[1] * in->x_stride,
        .out_pixel = out->x_stride,
        .in_y = w->dilation[0] * in->y_stride,
        .in_x = w->dilation[1] * in->x_stride,
        .weights_y = w->size[1] * in->channels,
        .weights_x = in->channels,
        .epilogue = job->epilogue,
    };
    const int64_t top = picture * in->batch_stride + window_origin(w, 0, y) * in->y_stride +
                        down->first_tap * run.in_y + tile.column;
    for (int64_t x = 0; x < out->width; x = across++->end) {
        run.pixels = across->end - x;
        run.width = across->end_tap - across->first_tap;
        run.in = nn_place_data(job->in) +
                 (top + window_origin(w, 1, x) * in->x_stride + across->first_tap * run.in_x);
        run.out = nn_place_data(job->out) + picture * out->batch_stride + y * out->y_stride +
                  x * out->x_stride + tile.column;
        if (weighted)
            run.weights = nn_place_data(job->weights) + down->first_tap * run.weights_y +
                          across->first_tap * run.weights_x + tile.column;
        slide(&run, job->op);
    }
}

void ISA(window)(const void *data, int64_t task, float *scratch)
{
    const NnWindowJob *job = data;
    const NnTile tile = nn_tiling_tile(&job->tiling, task);
    const int64_t width = job->slide.out.width;
    for (int64_t line = tile.row; line < tile.row + tile.rows; line++) {
        slide_line(job, line, tile);
        if (job->epilogue.program)
            nn_run_program(job->epilogue.program,
                           (NnTile){line * width, width, tile.column, tile.columns}, scratch);
    }
}
