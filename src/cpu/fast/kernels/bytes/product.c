/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrix products and convolutions of bytes, on integer dot products. Sums wrap on the way, and
 * are exact at the end. */
#include "cpu/fast/kernels/bytes/weight-halves.h"

/* Flipping the top bit moves a byte by 128, between the signed and the unsigned range. */
static uint8_t flip_for(NnType type)
{
    return (type == NN_INT8) != (DOT == 4 && (Operand) -1 < 0) ? 0x80 : 0;
}

/* out = start + rows * weights, for whole vectors of columns. */
typedef struct Pass {
    Bits start[PANEL_VECTORS];
    Rows rows;
    RowHalves halves;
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
        if (HAS_HALVES)
            add_row_halves(s->out, vectors, &s->halves, s->weights, s->width);
    }
}

G_GNUC_NO_INLINE static void add_odd_rows(const Pass *s, int64_t vectors)
{
    Pass odd = *s;
    memset(odd.start, 0, sizeof(odd.start));
    odd.rows = s->halves.odd;
    odd.out = s->halves.sums;
    multiply(&odd, vectors);
    for (int64_t i = 0; i < odd.rows.count * vectors * LANES; i += LANES)
        store(s->out + i, (Vec) ((Bits) load(s->out + i) + (Bits) load(odd.out + i)));
}

INLINE void multiply_panel(const Pass *s, int64_t vectors)
{
    multiply(s, vectors);
    if (HAS_HALVES && s->halves.odd.data)
        add_odd_rows(s, vectors);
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
    float *halves = scratch + slab.rows * span;
    float *row_sums = halves + (HAS_HALVES ? nn_halves_scratch(job, slab.rows, PANEL) : 0);
    const OperandForm form = {flip_for(job->in.buffer->type), DOT == 2};
    Pass pass = {
        .rows = nn_find_rows(job, form, group, &slab, row_sums + slab.rows * LANES),
        .words = job->words,
        .width = LANES,
        .out = row_sums,
    };
    if (HAS_HALVES && job->halves_rows)
        halve_rows(pass.rows, job->words, halves, &pass.halves);
    Turned turned = {0};
    if (HAS_HALVES && job->turns_rows)
        turned = turn_rows(pass.rows, job->words, halves);
    if (job->offsets.buffer) {
        pass.weights = nn_place_data(job->ones);
        multiply_panel(&pass, 1);
    }

    const Operand zero = (Operand) ((uint8_t) (int) *nn_place_data(job->zero) ^ form.flip);
    pass.width = job->width;
    const int64_t first = group * filters, end = slab.column + slab.columns;
    for (int64_t c = slab.column; c < end; c += span) {
        const NnSlab part = {slab.row, slab.rows, first + c, MIN(span, end - c)};
        const int64_t stride = nn_round_up(part.columns, LANES);
        const int64_t panel = group * panels + c / PANEL;
        const float *totals = nn_place_data(job->totals) + part.column;
        pass.weights = nn_place_data(job->weights) + panel * pass.words * pass.width;
        for (int64_t done = 0; done < stride; done += PANEL) {
            const int64_t vectors = MIN(PANEL, stride - done) / LANES;
            for (int v = 0; v < vectors; v++)
                pass.start[v] = (Bits) load(totals + done + v * LANES) * (uint32_t) -zero;
            pass.out = scratch + done;
            multiply_panel(&pass, vectors);
            pass.weights += pass.words * PANEL;
        }
        const Block sums = {scratch, stride, 1};
        if (HAS_HALVES && job->halves.buffer)
            add_weight_halves(job, sums, pass.rows, turned, panel, part.column);
        if (job->offsets.buffer)
            add_offsets(&sums, nn_place_data(job->offsets) + part.column, row_sums, slab.rows);
        nn_finish(&job->finish, &sums, NN_INT32, &part);
    }
    slab.column += first;
    if (job->finish.formula)
        nn_run_formula(job->finish.formula, slab, scratch);
}
