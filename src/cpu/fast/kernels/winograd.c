/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* 3x3 convolution by Winograd's F(2x2, 3x3): a square of 2x2 outputs takes 16 products, not 36.
 * Each of the 16 terms is a matrix product over a slab of squares. */
#include "cpu/fast/kernels/kernels.h"

#define TERMS NN_WINOGRAD_TERMS

/* A square's top left output. */
typedef struct Square {
    int64_t picture, y, x;
} Square;

static Square find_square(const NnPixels *out, int64_t index)
{
    const int64_t across = nn_div_up(out->width, 2), down = nn_div_up(out->height, 2);
    return (Square){index / across / down, index / across % down * 2, index % across * 2};
}

static void next_square(const NnPixels *out, Square *square)
{
    square->x += 2;
    if (square->x >= out->width)
        *square = square->y + 2 < out->height ? (Square){square->picture, square->y + 2}
                                              : (Square){square->picture + 1};
}

INLINE void spread(Vec *v, int step)
{
    const Vec a = v[0], b = v[step], c = v[2 * step], d = v[3 * step];
    v[0] = a - c;
    v[step] = b + c;
    v[2 * step] = c - b;
    v[3 * step] = b - d;
}

INLINE void collect(Vec *v, int step)
{
    v[0] += v[step] + v[2 * step];
    v[step] -= v[2 * step] + v[3 * step];
}

/* The 4x4 pixels under a square become one row of each term's matrix. */
static void transform_input(const NnWinogradJob *job, Square square, float *terms, int64_t stride)
{
    const NnPixels *in = &job->scan.in;
    const float *picture = nn_place_data(job->in) + square.picture * in->batch_stride;
    const float *pixels[TERMS], *zeros = nn_place_data(job->zeros);
    for (int64_t i = 0, y = square.y - job->scan.window.before[0]; i < TERMS; i += 4, y++) {
        const int64_t width = y >= 0 && y < in->height ? in->width : 0;
        UNROLL
        for (int k = 0; k < 4; k++) {
            const int64_t x = square.x + k - job->scan.window.before[1];
            pixels[i + k] =
                x >= 0 && x < width ? picture + y * in->y_stride + x * in->x_stride : zeros;
        }
    }
    for (int64_t c = 0, channels = in->channels; c < channels; c += LANES) {
        Vec v[TERMS];
        UNROLL
        for (int x = 0; x < 4; x++) {
            UNROLL
            for (int y = 0; y < 4; y++)
                v[4 * y + x] = load(pixels[4 * y + x] + c);
            spread(v + x, 4);
        }
        UNROLL
        for (int i = 0; i < TERMS; i++) {
            if (i % 4 == 0)
                spread(v + i, 1);
            store(terms + i * stride + c, v[i]);
        }
    }
}

static void transform_output(const NnWinogradJob *job, NnSlab slab, const float *sums,
                             int64_t stride)
{
    const NnPixels out = job->scan.out;
    const NnEpilogue epilogue = job->epilogue;
    const float *bias = nn_place_data(job->bias) + slab.column;
    float *base = nn_place_data(job->out) + slab.column;
    Square s = find_square(&out, slab.row);
    for (int64_t r = 0; r < slab.rows; r++, sums += PANEL, next_square(&out, &s)) {
        float *corner =
            base + s.picture * out.batch_stride + s.y * out.y_stride + s.x * out.x_stride;
        for (int64_t c = 0; c < slab.columns; c += LANES) {
            Vec v[TERMS];
            UNROLL
            for (int i = 0; i < TERMS; i++) {
                v[i] = load(sums + i * stride + c);
                if (i % 4 == 3)
                    collect(v + i - 3, 1);
            }
            collect(v, 4);
            collect(v + 1, 4);
            UNROLL
            for (int i = 0; i < 4; i++) {
                const int y = i / 2, x = i % 2;
                const Vec sum = v[4 * y + x] + load(bias + c);
                if (s.y + y < out.height && s.x + x < out.width)
                    store_some(corner + y * out.y_stride + x * out.x_stride + c,
                               epilogue.clamps ? clamp(sum, epilogue.low, epilogue.high) : sum,
                               slab.columns - c);
            }
        }
    }
}

/* Neighbouring squares are two runs of pixels, one below the other. */
static void run_epilogue(const NnWinogradJob *job, NnSlab slab, float *scratch)
{
    const NnPixels *out = &job->scan.out;
    for (int64_t done = 0; done < slab.rows;) {
        const Square s = find_square(out, slab.row + done);
        const int64_t pixels = MIN(2 * (slab.rows - done), out->width - s.x);
        for (int64_t y = s.y; y < MIN(s.y + 2, out->height); y++) {
            const int64_t first = (s.picture * out->height + y) * out->width + s.x;
            nn_run_formula(job->epilogue.formula,
                           (NnSlab){first, pixels, slab.column, slab.columns}, scratch);
        }
        done += nn_div_up(pixels, 2);
    }
}

void ISA(winograd)(const void *data, int64_t task, float *scratch)
{
    const NnWinogradJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    const int64_t depth = job->scan.in.channels, row = nn_round_up(depth, LANES);
    const int64_t terms_stride = nn_winograd_matrix_size(slab.rows, row);
    const int64_t sums_stride = nn_winograd_matrix_size(slab.rows, PANEL);
    float *terms = scratch, *sums = scratch + TERMS * terms_stride;

    Square square = find_square(&job->scan.out, slab.row);
    for (int64_t r = 0; r < slab.rows; r++, next_square(&job->scan.out, &square))
        transform_input(job, square, terms + r * row, terms_stride);

    for (int64_t c = slab.column; c < slab.column + slab.columns; c += PANEL) {
        const NnSlab part = {slab.row, slab.rows, c, MIN(PANEL, slab.column + slab.columns - c)};
        const float *weights = nn_place_data(job->weights) + c / PANEL * job->right.panel_stride;
        for (int t = 0; t < TERMS; t++) {
            nn_multiply_panel(&(Panel){
                .left = terms + t * terms_stride,
                .right = weights + t * job->term_stride,
                .start = nn_place_data(job->zeros),
                .out = sums + t * sums_stride,
                .left_stride = row,
                .right_stride = job->right.row_stride,
                .out_stride = PANEL,
                .rows = slab.rows,
                .vectors = nn_div_up(part.columns, LANES),
                .depth = depth,
            });
        }
        transform_output(job, part, sums, sums_stride);
    }
    if (job->epilogue.formula)
        run_epilogue(job, slab, scratch);
}
