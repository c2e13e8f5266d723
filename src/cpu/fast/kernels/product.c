/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrix products, and convolution as the product of patches and weights. */
#include "cpu/fast/kernels/kernels.h"

#define ROWS NN_PRODUCT_ROWS
#define PANEL (PANEL_VECTORS * LANES)

/* This much of a panel stays in the first-level cache while the rows pass by. */
#define MAX_DEPTH (8192 / PANEL)

/* out = start + left * right, for at most a panel of columns. */
typedef struct Panel {
    const float *left, *right, *start;
    float *out;
    int64_t left_stride, right_stride, start_stride, out_stride;
    int64_t rows, columns, depth;
    const NnEpilogue *clamp; /* or NULL */
} Panel;

/* Rows past the last one repeat it. */
INLINE void multiply_tile(const Panel *p, int64_t row, int height, int vectors)
{
    const int64_t last = p->rows - 1;
    const float *left[ROWS], *right = p->right;
    Vec sums[ROWS][PANEL_VECTORS];
    UNROLL
    for (int i = 0; i < height; i++) {
        left[i] = p->left + MIN(row + i, last) * p->left_stride;
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[i][v] = load(p->start + MIN(row + i, last) * p->start_stride + v * LANES);
    }

    _Pragma("GCC unroll 2") for (int64_t k = 0; k < p->depth; k++, right += p->right_stride)
    {
        UNROLL
        for (int i = 0; i < height; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] += load(right + v * LANES) * left[i][k];
        }
    }

    if (p->clamp) {
        UNROLL
        for (int i = 0; i < height; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] = clamp(sums[i][v], p->clamp->low, p->clamp->high);
        }
    }
    UNROLL
    for (int i = 0; i < height; i++) {
        float *out = p->out + MIN(row + i, last) * p->out_stride;
        UNROLL
        for (int v = 0; v < vectors; v++)
            store_some(out + v * LANES, sums[i][v],
                       v < vectors - 1 ? LANES : p->columns - v * LANES);
    }
}

INLINE void multiply_rows(Panel p, int vectors)
{
    int64_t row = 0;
    for (; row + 2 < p.rows; row += ROWS)
        multiply_tile(&p, row, ROWS, vectors);
    if (row < p.rows)
        multiply_tile(&p, row, 2, vectors);
}

G_GNUC_NO_INLINE static void multiply_panel(const Panel *panel)
{
    UNROLL
    for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (nn_div_up(panel->columns, LANES) == vectors)
            multiply_rows(*panel, vectors);
    }
}

/* Writes up to a vector too much, which the next call covers. */
INLINE float *append(float *to, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        store(to + i, load(from + i));
    return to + count;
}

/* The taps of one window that lie inside the input. `corner` is the offset of its first tap. */
INLINE void gather_patch(const NnSlide *slide, const float *in, int64_t corner, NnSpan down,
                         NnSpan across, float *patch)
{
    const int64_t channels = slide->in.channels, line = slide->window.size[1] * channels;
    const int64_t y_step = slide->window.dilation[0] * slide->in.y_stride;
    const int64_t x_step = slide->window.dilation[1] * slide->in.x_stride;
    const int64_t taps = across.end_tap - across.first_tap;
    if (taps * (down.end_tap - down.first_tap) * channels == line * slide->window.size[0]) {
        for (int ky = 0; ky < down.end_tap; ky++) {
            const float *from = in + (corner + ky * y_step);
            if (x_step == channels)
                patch = append(patch, from, line);
            for (int kx = 0; x_step != channels && kx < taps; kx++)
                patch = append(patch, from + kx * x_step, channels);
        }
        return;
    }
    memset(patch, 0, line * slide->window.size[0] * sizeof(float));
    for (int ky = down.first_tap; ky < down.end_tap; ky++) {
        for (int kx = across.first_tap; kx < across.end_tap; kx++)
            memcpy(patch + ky * line + kx * channels, in + (corner + ky * y_step + kx * x_step),
                   channels * sizeof(float));
    }
}

/* A row of `patches` for each output pixel of the tile. */
static void gather_patches(const NnProductJob *job, const float *in, NnTile tile, float *patches)
{
    const NnSlide slide = *job->patches;
    for (int64_t pixel = tile.row, end = tile.row + tile.rows; pixel < end;) {
        const int64_t line = pixel / slide.out.width, y = line % slide.out.height;
        const int64_t top = line / slide.out.height * slide.in.batch_stride +
                            window_origin(&slide.window, 0, y) * slide.in.y_stride;
        const NnSpan down = *find_span(slide.spans[0], y), *across = slide.spans[1];
        for (int64_t x = pixel % slide.out.width; x < slide.out.width && pixel < end; x++) {
            across = find_span(across, x);
            gather_patch(&slide, in, top + window_origin(&slide.window, 1, x) * slide.in.x_stride,
                         down, *across, patches + (pixel++ - tile.row) * job->depth);
        }
    }
}

static void multiply(const NnProductJob *job, float *const *arrays, const float *left, NnTile tile)
{
    const int64_t part = nn_div_up(job->depth, nn_div_up(job->depth, MAX_DEPTH));
    for (int64_t c = tile.column; c < tile.column + tile.columns; c += PANEL) {
        float *out = arrays[NN_PRODUCT_OUT] + tile.row * job->out_stride + c;
        for (int64_t k = 0; k < job->depth; k += part) {
            multiply_panel(&(Panel){
                .left = left + k,
                .right = arrays[NN_PRODUCT_RIGHT] + c / PANEL * job->panel_stride +
                         k * job->right_stride,
                .start = k ? out : arrays[NN_PRODUCT_BIAS] + c,
                .out = out,
                .left_stride = job->left_stride,
                .right_stride = job->right_stride,
                .start_stride = k ? job->out_stride : 0,
                .out_stride = job->out_stride,
                .rows = tile.rows,
                .columns = MIN(PANEL, tile.column + tile.columns - c),
                .depth = MIN(part, job->depth - k),
                .clamp = job->epilogue.clamps && k + part >= job->depth ? &job->epilogue : NULL,
            });
        }
    }
}

void ISA(product)(const void *data, int64_t task, float *scratch)
{
    const NnProductJob *job = data;
    const int64_t tiles = nn_tiling_count(&job->tiling), item = task / tiles;
    NnTile tile = nn_tiling_tile(&job->tiling, task % tiles);
    float *arrays[NN_MAX_ARRAYS] = {NULL};
    nn_walk_locate(&job->batch, item, arrays);

    if (job->patches)
        gather_patches(job, arrays[NN_PRODUCT_LEFT], tile, scratch);
    multiply(job, arrays,
             job->patches ? scratch : arrays[NN_PRODUCT_LEFT] + tile.row * job->left_stride, tile);

    if (job->batch_is_groups)
        tile.column += item * job->tiling.columns;
    else
        tile.row += item * job->tiling.rows;
    if (job->epilogue.program)
        nn_run_program(job->epilogue.program, tile, scratch);
}
