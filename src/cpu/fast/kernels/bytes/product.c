/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrix products and convolutions of bytes, on integer dot products. Sums wrap on the way, and
 * are exact at the end. */
#include "cpu/fast/kernels/bytes/bytes.h"

/* Operands are copied this many at a time, so both sides need slack. */
#define CHUNK (DOT == 4 && LANES > 4 ? 32 : LANES > 4 ? 16 : 4 * DOT)

typedef uint8_t ByteChunk __attribute__((vector_size(CHUNK), aligned(1), may_alias));
typedef Operand Chunk __attribute__((vector_size(CHUNK * sizeof(Operand)), aligned(1), may_alias));

/* Flipping the top bit moves a byte by 128, between the signed and the unsigned range. */
static uint8_t flip_for(NnType type)
{
    return (type == NN_INT8) != (DOT == 4 && (Operand) -1 < 0) ? 0x80 : 0;
}

READS_AHEAD void copy_operands(Operand *to, const uint8_t *from, int64_t count, uint8_t flip)
{
    int64_t i = 0;
    do {
        *(Chunk *) (to + i) =
            __builtin_convertvector(*(const ByteChunk *) (from + i) ^ flip, Chunk);
        i += CHUNK;
    } while (i < count);
}

/* Rows of words. */
typedef struct Rows {
    const uint8_t *data;
    int64_t stride, count;
} Rows;

/* The patches of neighbouring pixels whose windows lie wholly inside the input. Each copy runs over
 * into the next one's place, so they go in order. */
static void gather_inside(const NnByteProductJob *job, const uint8_t *in, int64_t pixels,
                          Operand *patches)
{
    const NnScan scan = *job->patches;
    const NnWindow *w = &scan.window;
    const int64_t y_step = w->dilation[0] * scan.in.y_stride, stride = job->words * DOT;
    const int64_t x_step = w->dilation[1] * scan.in.x_stride;
    const int64_t line = w->size[1] * scan.in.channels;
    const uint8_t flip = flip_for(job->in.buffer->type);
    for (int64_t p = 0; p < pixels; p++) {
        const uint8_t *corner = in + p * w->stride[1] * scan.in.x_stride;
        Operand *to = patches + p * stride;
        if (x_step == scan.in.channels) {
            for (int ky = 0; ky < w->size[0]; ky++)
                copy_operands(to + ky * line, corner + ky * y_step, line, flip);
            continue;
        }
        for (int ky = 0; ky < w->size[0]; ky++) {
            for (int kx = 0; kx < w->size[1]; kx++, to += scan.in.channels)
                copy_operands(to, corner + ky * y_step + kx * x_step, scan.in.channels, flip);
        }
    }
}

/* `corner` is the offset of the window's first tap. Taps outside the input read `padding`. */
static void gather_at_edge(const NnByteProductJob *job, const uint8_t *in, int64_t corner,
                           const NnSpan *down, const NnSpan *across, const uint8_t *padding,
                           Operand *patch)
{
    const NnPixels *pixels = &job->patches->in;
    const NnWindow *w = &job->patches->window;
    const uint8_t flip = flip_for(job->in.buffer->type);
    for (int64_t ky = 0; ky < w->size[0]; ky++) {
        for (int64_t kx = 0; kx < w->size[1]; kx++, patch += pixels->channels) {
            const bool inside = ky >= down->first_tap && ky < down->end_tap &&
                                kx >= across->first_tap && kx < across->end_tap;
            const int64_t at = corner + ky * w->dilation[0] * pixels->y_stride +
                               kx * w->dilation[1] * pixels->x_stride;
            copy_operands(patch, inside ? in + at : padding, pixels->channels, flip);
        }
    }
}

static void gather_patches(const NnByteProductJob *job, const uint8_t *in, NnSlab slab,
                           uint8_t *padding, Operand *patches)
{
    const NnScan *scan = job->patches;
    const NnWindow *w = &scan->window;
    memset(padding, (int) *nn_place_data(job->zero), scan->in.channels);
    for (int64_t done = 0, pixels; done < slab.rows; done += pixels) {
        const int64_t line = (slab.row + done) / scan->out.width;
        const int64_t x = (slab.row + done) % scan->out.width, y = line % scan->out.height;
        const int64_t corner = line / scan->out.height * scan->in.batch_stride +
                               window_origin(w, 0, y) * scan->in.y_stride +
                               window_origin(w, 1, x) * scan->in.x_stride;
        const NnSpan *down = find_span(scan->spans[0], y), *across = find_span(scan->spans[1], x);
        Operand *to = patches + done * job->words * DOT;
        pixels = MIN(across->end - x, slab.rows - done);
        if (down->end_tap - down->first_tap == w->size[0] &&
            across->end_tap - across->first_tap == w->size[1]) {
            gather_inside(job, in + corner, pixels, to);
            continue;
        }
        for (int64_t p = 0; p < pixels; p++)
            gather_at_edge(job, in, corner + p * w->stride[1] * scan->in.x_stride, down, across,
                           padding, to + p * job->words * DOT);
    }
}

/* The input itself if it has the right form, or else a copy in `scratch`. */
static Rows find_rows(const NnByteProductJob *job, int64_t group, NnSlab slab, float *scratch)
{
    const int64_t channels = job->patches ? job->patches->in.channels : job->depth;
    const uint8_t *in = nn_place_bytes(job->in) + group * channels;
    const uint8_t flip = flip_for(job->in.buffer->type);
    Operand *copy = (Operand *) (scratch + nn_round_up(job->words, NN_SLACK));
    if (job->patches) {
        gather_patches(job, in, slab, (uint8_t *) scratch, copy);
    } else if (DOT == 4 && !flip && job->depth % DOT == 0) {
        return (Rows){in + slab.row * job->in_stride, job->in_stride, slab.rows};
    } else {
        for (int64_t r = 0; r < slab.rows; r++)
            copy_operands(copy + r * job->words * DOT, in + (slab.row + r) * job->in_stride,
                          job->depth, flip);
    }
    return (Rows){(uint8_t *) copy, job->words * 4, slab.rows};
}

/* out = start + rows * weights, for whole vectors of columns. */
typedef struct Pass {
    Bits start[PANEL_VECTORS];
    Rows rows;
    const float *weights;
    int64_t words, width;
    float *out; /* dense */
} Pass;

INLINE void multiply_rows(const Pass *s, int64_t row, int height, int vectors)
{
    Bits sums[DOT_ROWS][PANEL_VECTORS];
    UNROLL
    for (int i = 0; i < height * vectors; i++)
        sums[i / vectors][i % vectors] = s->start[i % vectors];

    const int64_t stride = s->rows.stride, width = s->width;
    const uint8_t *left = s->rows.data + row * stride, *end = left + 4 * s->words;
    const float *right = s->weights;
    do {
        UNROLL
        for (int i = 0; i < height; i++) {
            uint32_t word;
            memcpy(&word, left + i * stride, sizeof(word));
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] = dot(sums[i][v], word, (Bits) load(right + v * LANES));
        }
        right += width;
    } while ((left += 4) < end);

    float *out = s->out + row * vectors * LANES;
    UNROLL
    for (int i = 0; i < height * vectors; i++)
        store(out + i * LANES, (Vec) sums[i / vectors][i % vectors]);
}

G_GNUC_NO_INLINE static void multiply(const Pass *s, int64_t count)
{
    UNROLL
    for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (count != vectors)
            continue;
        int64_t row = 0;
        for (; row + DOT_ROWS <= s->rows.count; row += DOT_ROWS)
            multiply_rows(s, row, DOT_ROWS, vectors);
        for (; row + 2 <= s->rows.count; row += 2)
            multiply_rows(s, row, 2, vectors);
        if (row < s->rows.count)
            multiply_rows(s, row, 1, vectors);
    }
}

static void add_offsets(const Block *sums, const float *offsets, const float *row_sums,
                        int64_t rows)
{
    for (int64_t c = 0; c < sums->row; c += LANES) {
        const Bits offset = (Bits) load(offsets + c);
        float *at = sums->data + c;
        for (int64_t r = 0, stride = sums->row; r < rows; r++, at += stride)
            store(at, (Vec) ((Bits) load(at) + offset * (Bits) load(row_sums + r * LANES)));
    }
}

void DOT_ISA(byte_product)(const void *data, int64_t task, float *scratch)
{
    const NnByteProductJob *job = data;
    const int64_t slabs = nn_partition_count(&job->partition), group = task / slabs;
    const int64_t filters = job->partition.columns, panels = nn_div_up(filters, job->width);
    NnSlab slab = nn_partition_slab(&job->partition, task % slabs);
    /* A lone row has too few sums in a panel to be worth finishing. */
    const int64_t span = slab.rows > 1 ? PANEL : NN_BLOCK;
    float *row_sums = scratch + slab.rows * span;
    Pass pass = {
        .rows = find_rows(job, group, slab, row_sums + slab.rows * LANES),
        .words = job->words,
        .width = LANES,
        .out = row_sums,
    };
    if (job->offsets.buffer) {
        pass.weights = nn_place_data(job->ones);
        multiply(&pass, 1);
    }

    const NnType type = job->in.buffer->type;
    const Operand zero = (Operand) ((uint8_t) (int) *nn_place_data(job->zero) ^ flip_for(type));
    pass.width = job->width;
    const int64_t first = group * filters, end = slab.column + slab.columns;
    for (int64_t c = slab.column; c < end;) {
        const NnSlab part = {slab.row, slab.rows, first + c, MIN(span, end - c)};
        const int64_t stride = nn_round_up(part.columns, LANES);
        for (int64_t done = 0; done < stride; done += PANEL, c += PANEL) {
            const int64_t vectors = MIN(PANEL, stride - done) / LANES;
            for (int v = 0; v < vectors; v++)
                pass.start[v] = (Bits) load(nn_place_data(job->totals) + first + c + v * LANES) *
                                (uint32_t) -zero;
            pass.weights = nn_place_data(job->weights) +
                           (group * panels + c / PANEL) * job->words * job->width;
            pass.out = scratch + done;
            multiply(&pass, vectors);
        }
        const Block sums = {scratch, stride, 1};
        if (job->offsets.buffer)
            add_offsets(&sums, nn_place_data(job->offsets) + part.column, row_sums, slab.rows);
        nn_finish(&job->finish, &sums, NN_INT32, &part);
    }
    slab.column += first;
    if (job->finish.formula)
        nn_run_formula(job->finish.formula, slab, scratch);
}
