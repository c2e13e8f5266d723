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

/* Constants that shape the code. With a `width`, taps are adjacent pixels, and neighbouring windows
 * share the loads of those that they have in common. */
typedef struct Form {
    NnWindowOp op;
    int pixels, vectors;
    int width, stride;
} Form;

INLINE Vec take_tap(NnWindowOp op, Vec sum, const float *in, const float *weight)
{
    if (op == NN_WINDOW_FILTER)
        return sum + load(in) * load(weight);
    return op == NN_WINDOW_SUM ? sum + load(in) : larger(sum, load(in));
}

INLINE void take_line(const Run *run, Form f, const float *in, const float *weights,
                      Vec sums[VECTORS][PIXELS])
{
    for (int64_t kx = 0; !f.width && kx < run->width; kx++) {
        UNROLL
        for (int i = 0; i < f.vectors * f.pixels; i++) {
            const int v = i / f.pixels, p = i % f.pixels;
            sums[v][p] =
                take_tap(f.op, sums[v][p], in + p * run->in_pixel + v * LANES, weights + v * LANES);
        }
        in += run->in_x;
        weights += run->weights_x;
    }
    UNROLL
    for (int i = 0; i < f.vectors * f.pixels * f.width; i++) {
        const int v = i / f.width / f.pixels, p = i / f.width % f.pixels, kx = i % f.width;
        sums[v][p] = take_tap(f.op, sums[v][p], in + (p * f.stride + kx) * run->in_x + v * LANES,
                              weights + kx * run->weights_x + v * LANES);
    }
}

INLINE void slide_slab(const Run *run, Form f, const float *in, float *out, int64_t c)
{
    Vec sums[VECTORS][PIXELS];
    UNROLL
    for (int i = 0; i < f.vectors * f.pixels; i++)
        sums[i / f.pixels][i % f.pixels] = f.op == NN_WINDOW_FILTER
                                               ? load(run->bias + c + i / f.pixels * LANES)
                                               : splat(f.op == NN_WINDOW_SUM ? 0 : -INFINITY);
    for (int64_t ky = 0; ky < run->height; ky++)
        take_line(run, f, in + c + ky * run->in_y, run->weights + c + ky * run->weights_y, sums);

    if (run->epilogue.clamps) {
        UNROLL
        for (int i = 0; i < f.vectors * f.pixels; i++)
            sums[i / f.pixels][i % f.pixels] =
                clamp(sums[i / f.pixels][i % f.pixels], run->epilogue.low, run->epilogue.high);
    }
    UNROLL
    for (int i = 0; i < f.vectors * f.pixels; i++)
        store_some(out + c + i / f.vectors * run->out_pixel + i % f.vectors * LANES,
                   sums[i % f.vectors][i / f.vectors], f.vectors > 1 ? LANES : run->channels - c);
}

/* The last slab of pixels steps back over those that are done. */
INLINE void slide_run(Run run, Form f)
{
    for (int64_t i = 0; i < run.pixels; i += f.pixels) {
        const int64_t x = MIN(i, run.pixels - f.pixels);
        const float *in = run.in + x * run.in_pixel;
        float *out = run.out + x * run.out_pixel;
        int64_t c = 0;
        for (; c + VECTORS * LANES <= run.channels; c += VECTORS * LANES)
            slide_slab(&run, (Form){f.op, f.pixels, VECTORS, f.width, f.stride}, in, out, c);
        for (; c < run.channels; c += LANES)
            slide_slab(&run, (Form){f.op, f.pixels, 1, f.width, f.stride}, in, out, c);
    }
}

/* Does the run if the form fits it. */
INLINE bool try_form(const Run *run, NnWindowOp op, Form f)
{
    if (f.op != op || f.pixels > run->pixels ||
        (f.width && (f.width != run->width || f.stride * run->in_x != run->in_pixel)))
        return false;
    slide_run(*run, f);
    return true;
}

G_GNUC_NO_INLINE static void scan(const Run *run, NnWindowOp op)
{
    (void) (try_form(run, op, (Form){NN_WINDOW_FILTER, PIXELS, .width = 3, .stride = 1}) ||
            try_form(run, op, (Form){NN_WINDOW_FILTER, PIXELS, .width = 3, .stride = 2}) ||
            try_form(run, op, (Form){NN_WINDOW_FILTER, PIXELS, .width = 5, .stride = 1}) ||
            try_form(run, op, (Form){NN_WINDOW_FILTER, PIXELS}) ||
            try_form(run, op, (Form){NN_WINDOW_FILTER, 1}) ||
            try_form(run, op, (Form){NN_WINDOW_MAX, PIXELS}) ||
            try_form(run, op, (Form){NN_WINDOW_MAX, 1}) ||
            try_form(run, op, (Form){NN_WINDOW_SUM, 1}));
}

void nn_slide_line(const NnWindowJob *job, const Picture *in, int64_t y, NnSlab slab, Block out)
{
    const NnWindow *w = &job->scan.window;
    const NnSpan *down = find_span(job->scan.spans[0], y), *across = job->scan.spans[1];
    const bool weighted = job->op == NN_WINDOW_FILTER;
    Run run = {
        .bias = weighted ? nn_place_data(job->bias) + slab.column : NULL,
        .channels = slab.columns,
        .height = down->end_tap - down->first_tap,
        .in_pixel = w->stride[1] * in->x_stride,
        .out_pixel = out.row,
        .in_y = w->dilation[0] * in->y_stride,
        .in_x = w->dilation[1] * in->x_stride,
        .weights_y = w->size[1] * job->scan.in.channels,
        .weights_x = job->scan.in.channels,
        .epilogue = job->epilogue,
    };
    const int64_t top =
        in->top + window_origin(w, 0, y) * in->y_stride + down->first_tap * run.in_y;
    for (int64_t x = 0; x < job->scan.out.width; x = across++->end) {
        run.pixels = across->end - x;
        run.width = across->end_tap - across->first_tap;
        run.in =
            in->data + (top + window_origin(w, 1, x) * in->x_stride + across->first_tap * run.in_x);
        run.out = out.data + x * out.row;
        run.weights = weighted ? nn_place_data(job->weights) + down->first_tap * run.weights_y +
                                     across->first_tap * run.weights_x + slab.column
                               : run.in;
        scan(&run, job->op);
    }
}

void ISA(window)(const void *data, int64_t task, float *scratch)
{
    const NnWindowJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const NnPixels *in = &job->scan.in, *out = &job->scan.out;
    const int64_t width = out->width;
    for (int64_t line = slab.row; line < slab.row + slab.rows; line++) {
        const int64_t picture = line / out->height, y = line % out->height;
        const Picture from = {nn_place_data(job->in) + slab.column, picture * in->batch_stride,
                              in->y_stride, in->x_stride};
        float *to = nn_place_data(job->out) + picture * out->batch_stride + y * out->y_stride;
        nn_slide_line(job, &from, y, slab, (Block){to + slab.column, out->x_stride, 1});
        if (job->epilogue.formula)
            nn_run_formula(job->epilogue.formula,
                           (NnSlab){line * width, width, slab.column, slab.columns}, scratch);
    }
}
