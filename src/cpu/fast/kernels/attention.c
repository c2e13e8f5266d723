/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention with a running softmax. A slab of queries meets a block of keys at a time, and what it
 * has summed so far shrinks whenever a higher score turns up. So no whole row of scores is kept. */
#include "cpu/fast/kernels/functions.h"
#include "cpu/fast/kernels/kernels.h"

G_STATIC_ASSERT(NN_ATTENTION_BLOCK % PANEL == 0);

/* What a task has for each of its queries. */
typedef struct Tally {
    float *scores, *sums;
    float *tops, *totals; /* vectors: the top score in each lane, and parts of the total */
    int64_t rows, width;  /* of `sums` */
} Tally;

static void score(const NnAttentionJob *job, const float *queries, const float *keys,
                  const Tally *t, int64_t first, int64_t count)
{
    static const float zeros[PANEL];
    for (int64_t c = 0; c < count; c += PANEL) {
        nn_multiply_panel(&(Panel){
            .left = queries,
            .right = keys + (first + c) / PANEL * job->keys.panel_stride,
            .start = zeros,
            .out = t->scores + c,
            .left_stride = job->query_stride,
            .right_stride = job->keys.row_stride,
            .out_stride = NN_SCORES_STRIDE,
            .rows = t->rows,
            .vectors = nn_div_up(MIN(PANEL, count - c), LANES),
            .depth = job->depth,
        });
    }
}

/* `block` is the part of all scores that the tally holds. */
static void adjust_scores(const NnFormula *scoring, const Tally *t, NnSlab block, float *scratch)
{
    NnBuffer scores = {t->scores};
    NnFormula formula = *scoring;
    formula.walk.places[0] = formula.walk.places[1] =
        (NnPlace){&scores, -(block.row * NN_SCORES_STRIDE + block.column)};
    nn_run_formula(&formula, block, scratch);
}

/* Turns a query's scores into weights, in proportion to its top score so far. */
static void weigh(const Tally *t, int64_t row, int64_t count)
{
    float *scores = t->scores + row * NN_SCORES_STRIDE, *sums = t->sums + row * t->width;
    store(scores + count, splat(-INFINITY));
    const Vec before = load(t->tops + row * LANES);
    Vec top = before;
    for (int64_t i = 0; i < count; i += LANES)
        top = at_least(top, load(scores + i));
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        top = at_least(top, swap_lanes(top, distance));
    store(t->tops + row * LANES, top);

    /* While all keys are masked, their weights are 0, not NaN. */
    top = choose(top == -INFINITY, splat(0), top);
    const Vec shrink = exp_quick(before - top);
    Vec total = load(t->totals + row * LANES) * shrink;
    for (int64_t i = 0; i < count; i += LANES) {
        const Vec weight = exp_quick(load(scores + i) - top);
        store(scores + i, weight);
        total += weight;
    }
    store(t->totals + row * LANES, total);
    for (int64_t c = 0; c < t->width; c += LANES)
        store(sums + c, load(sums + c) * shrink);
}

static void add_values(const NnAttentionJob *job, const float *values, const Tally *t,
                       int64_t first, int64_t count)
{
    for (int64_t c = 0; c < t->width; c += PANEL) {
        nn_multiply_panel(&(Panel){
            .left = t->scores,
            .right = values + c / PANEL * job->values.panel_stride + first * job->values.row_stride,
            .start = t->sums + c,
            .out = t->sums + c,
            .left_stride = NN_SCORES_STRIDE,
            .right_stride = job->values.row_stride,
            .start_stride = t->width,
            .out_stride = t->width,
            .rows = t->rows,
            .vectors = MIN(PANEL, t->width - c) / LANES,
            .depth = count,
        });
    }
}

static void write_row(const NnAttentionJob *job, const Tally *t, int64_t row, bool sees, float *out)
{
    Vec total = load(t->totals + row * LANES);
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        total += swap_lanes(total, distance);
    const bool blank = !sees || (job->hides_nan && !(total[0] > 0));
    const Vec scale = 1 / total;
    for (int64_t c = 0; c < job->partition.columns; c += LANES) {
        const Vec y = blank ? splat(0) : load(t->sums + row * t->width + c) * scale;
        store_some(out + c,
                   job->epilogue.clamps ? clamp(y, job->epilogue.low, job->epilogue.high) : y,
                   job->partition.columns - c);
    }
}

void ISA(attention)(const void *data, int64_t task, float *scratch)
{
    const NnAttentionJob *job = data;
    const int64_t slabs = nn_partition_count(&job->partition), item = task / slabs;
    const NnSlab slab = nn_partition_slab(&job->partition, task % slabs);
    const int64_t top_row = item * job->partition.rows + slab.row;
    float *arrays[NN_ATTENTION_ARRAYS];
    for (int i = 0; i < NN_ATTENTION_ARRAYS; i++)
        arrays[i] = nn_walk_locate(&job->batch, i, item);

    Tally t = {scratch + NN_FORMULA_SCRATCH, .rows = slab.rows,
               .width = nn_round_up(slab.columns, LANES)};
    t.tops = t.scores + t.rows * NN_SCORES_STRIDE;
    t.totals = t.tops + t.rows * LANES;
    t.sums = t.totals + t.rows * LANES;
    memset(t.totals, 0, t.rows * (LANES + t.width) * sizeof(float));
    for (int64_t r = 0; r < t.rows; r++)
        store(t.tops + r * LANES, splat(-INFINITY));

    for (int64_t first = 0; first < job->n_keys; first += NN_ATTENTION_BLOCK) {
        const int64_t count = MIN(NN_ATTENTION_BLOCK, job->n_keys - first);
        score(job, arrays[NN_ATTENTION_QUERIES] + slab.row * job->query_stride,
              arrays[NN_ATTENTION_KEYS], &t, first, count);
        if (job->scoring)
            adjust_scores(job->scoring, &t, (NnSlab){top_row, t.rows, first, count}, scratch);
        for (int64_t r = 0; r < t.rows; r++)
            weigh(&t, r, count);
        add_values(job, arrays[NN_ATTENTION_VALUES], &t, first, count);
    }

    for (int64_t r = 0; r < t.rows; r++)
        write_row(job, &t, r, arrays[NN_ATTENTION_SEEING][(slab.row + r) * job->seeing_stride] != 0,
                  arrays[NN_ATTENTION_OUT] + (slab.row + r) * job->out_stride);
    if (job->epilogue.formula)
        nn_run_formula(job->epilogue.formula, (NnSlab){top_row, t.rows, 0, slab.columns}, scratch);
}
