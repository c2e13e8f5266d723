/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrix products, and convolution as the product of patches and weights. */
#include "cpu/fast/kernels/kernels.h"

#define ROWS NN_PRODUCT_ROWS
#define LONE_VECTORS 8

/* This much of a panel stays in the first-level cache while the rows pass by. */
#define MAX_DEPTH (8192 / PANEL)

/* Takes the next `height` rows off the panel. */
INLINE void multiply_rows(Panel *p, int height, int vectors)
{
    Vec sums[ROWS][PANEL_VECTORS];
    UNROLL
    for (int i = 0; i < height; i++, p->start += p->start_stride) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[i][v] = load(p->start + v * LANES);
    }

    const float *left = p->left, *end = left + p->depth, *right = p->right;
    do {
        UNROLL
        for (int i = 0; i < height; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] += load(right + v * LANES) * left[i * p->left_stride];
        }
        right += p->right_stride;
    } while (++left < end);

    if (p->clamp) {
        UNROLL
        for (int i = 0; i < height; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] = clamp(sums[i][v], p->clamp->low, p->clamp->high);
        }
    }
    UNROLL
    for (int i = 0; i < height; i++, p->out += p->out_stride) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            store(p->out + v * LANES, sums[i][v]);
    }
    p->left += height * p->left_stride;
    p->rows -= height;
}

void nn_multiply_panel(const Panel *panel)
{
    Panel p = *panel;
    UNROLL
    for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (p.vectors != vectors)
            continue;
        while (p.rows >= ROWS)
            multiply_rows(&p, ROWS, vectors);
        UNROLL
        for (int height = 4; height > 0; height /= 2) {
            if (p.rows >= height)
                multiply_rows(&p, height, vectors);
        }
    }
}

/* The patches of neighbouring pixels whose windows have the same taps inside the input. `corner` is
 * the offset of the first window's first tap. */
static void gather_run(const NnScan *scan, float *in, int64_t corner, const NnSpan *down,
                       const NnSpan *across, int64_t pixels, float *patches)
{
    const NnWindow *w = &scan->window;
    const int64_t channels = scan->in.channels, line = w->size[1] * channels;
    const int64_t y_step = w->dilation[0] * scan->in.y_stride;
    const int64_t x_step = w->dilation[1] * scan->in.x_stride;
    const int width = across->end_tap - across->first_tap;
    const int joined = x_step == channels ? width : 1;
    if (width < w->size[1] || down->end_tap - down->first_tap < w->size[0])
        memset(patches, 0, pixels * w->size[0] * line * sizeof(float));

    for (int ky = down->first_tap; ky < down->end_tap; ky++) {
        for (int kx = across->first_tap; kx < across->end_tap; kx += joined) {
            const Block to = {patches + ky * line + kx * channels, w->size[0] * line, 1};
            const Block from = {in + (corner + ky * y_step + kx * x_step),
                                w->stride[1] * scan->in.x_stride, 1};
            nn_copy_block(&to, &from, pixels, joined * channels);
        }
    }
}

/* A row of `patches` for each output pixel of the slab. */
static void gather_patches(const NnProductJob *job, float *in, NnSlab slab, float *patches)
{
    const NnScan *scan = job->patches;
    for (int64_t done = 0, pixels; done < slab.rows; done += pixels) {
        const int64_t line = (slab.row + done) / scan->out.width;
        const int64_t x = (slab.row + done) % scan->out.width, y = line % scan->out.height;
        const int64_t corner = line / scan->out.height * scan->in.batch_stride +
                               window_origin(&scan->window, 0, y) * scan->in.y_stride +
                               window_origin(&scan->window, 1, x) * scan->in.x_stride;
        const NnSpan *across = find_span(scan->spans[1], x);
        pixels = MIN(across->end - x, slab.rows - done);
        gather_run(scan, in, corner, find_span(scan->spans[0], y), across, pixels,
                   patches + done * job->depth);
    }
}

/* A lone row's sums in a narrow panel would wait for each other, so it takes several panels at a
 * time. Gives the first column that is left. */
static int64_t multiply_lone_row(const NnProductJob *job, float *const *arrays, const float *left,
                                 NnSlab slab)
{
    const NnPanels panels = job->right;
    float *out = arrays[NN_PRODUCT_OUT] + slab.row * job->out_stride;
    int64_t c = slab.column;
    for (; c + LONE_VECTORS * LANES <= slab.column + slab.columns; c += LONE_VECTORS * LANES) {
        Vec sums[LONE_VECTORS];
        UNROLL
        for (int v = 0; v < LONE_VECTORS; v++)
            sums[v] = load(arrays[NN_PRODUCT_BIAS] + c + v * LANES);
        const float *right = arrays[NN_PRODUCT_RIGHT] + c / PANEL * panels.panel_stride;
        for (int64_t k = 0; k < job->depth; k++, right += panels.row_stride) {
            UNROLL
            for (int v = 0; v < LONE_VECTORS; v++)
                sums[v] += load(right + v / PANEL_VECTORS * panels.panel_stride +
                                v % PANEL_VECTORS * LANES) *
                           left[k];
        }
        UNROLL
        for (int v = 0; v < LONE_VECTORS; v++)
            store(out + c + v * LANES, sums[v]);
    }
    return c;
}

/* A panel that ends within a vector is computed in `spare`, and copied from there. */
static void multiply(const NnProductJob *job, float *const *arrays, const float *left, NnSlab slab,
                     float *spare)
{
    const int64_t part = nn_div_up(job->depth, nn_div_up(job->depth, MAX_DEPTH));
    const bool lone = PANEL_VECTORS == 2 && slab.rows == 1 && !job->epilogue.clamps;
    const int64_t first = lone ? multiply_lone_row(job, arrays, left, slab) : slab.column;
    for (int64_t c = first; c < slab.column + slab.columns; c += PANEL) {
        const int64_t columns = MIN(PANEL, slab.column + slab.columns - c);
        const float *right = arrays[NN_PRODUCT_RIGHT] + c / PANEL * job->right.panel_stride;
        const Block out = {arrays[NN_PRODUCT_OUT] + slab.row * job->out_stride + c, job->out_stride,
                           1};
        const Block sums = columns % LANES ? (Block){spare, PANEL, 1} : out;
        for (int64_t k = 0; k < job->depth; k += part) {
            nn_multiply_panel(&(Panel){
                .left = left + k,
                .right = right + k * job->right.row_stride,
                .start = k ? sums.data : arrays[NN_PRODUCT_BIAS] + c,
                .out = sums.data,
                .left_stride = job->left_stride,
                .right_stride = job->right.row_stride,
                .start_stride = k ? sums.row : 0,
                .out_stride = sums.row,
                .rows = slab.rows,
                .vectors = nn_div_up(columns, LANES),
                .depth = MIN(part, job->depth - k),
                .clamp = job->epilogue.clamps && k + part >= job->depth ? &job->epilogue : NULL,
            });
        }
        if (columns % LANES)
            nn_copy_block(&out, &sums, slab.rows, columns);
    }
}

void ISA(product)(const void *data, int64_t task, float *scratch)
{
    const NnProductJob *job = data;
    const int64_t slabs = nn_partition_count(&job->partition), item = task / slabs;
    NnSlab slab = nn_partition_slab(&job->partition, task % slabs);
    float *arrays[NN_PRODUCT_ARRAYS];
    for (int i = 0; i < NN_PRODUCT_ARRAYS; i++)
        arrays[i] = nn_walk_locate(&job->batch, i, item);

    float *patches = scratch + slab.rows * PANEL;
    if (job->patches)
        gather_patches(job, arrays[NN_PRODUCT_LEFT], slab, patches);
    multiply(job, arrays,
             job->patches ? patches : arrays[NN_PRODUCT_LEFT] + slab.row * job->left_stride, slab,
             scratch);

    if (job->batch_is_groups)
        slab.column += item * job->partition.columns;
    else
        slab.row += item * job->partition.rows;
    if (job->epilogue.formula)
        nn_run_formula(job->epilogue.formula, slab, scratch);
}
