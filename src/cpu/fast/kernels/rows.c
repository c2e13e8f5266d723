/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reductions, softmax, normalisation, and the index of the best element. */
#include "cpu/fast/kernels/functions.h"
#include "cpu/fast/kernels/kernels.h"

/* Longer sums are split in two, so that rounding errors grow only with the logarithm. */
#define MAX_SUMMED 128
#define MAX_TURNED (4 * LANES)

static const float ramp[NN_SLACK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Vectors at equal steps. Either each lane belongs to a row of its own, or they all make up one. */
typedef struct Line {
    const float *in;
    float *out;
    int64_t vectors, step;
    int64_t lanes, last_lanes; /* that are in use */
    bool is_one_row;
} Line;

/* What a fold takes from each element. */
typedef enum Term {
    TERM_PLAIN,
    TERM_CENTRED,
    TERM_SQUARED,
} Term;

INLINE Vec combine(NnReduction reduction, Vec a, Vec b)
{
    if (reduction == NN_REDUCE_SUM)
        return a + b;
    if (reduction == NN_REDUCE_PRODUCT)
        return a * b;
    return reduction == NN_REDUCE_MAX ? larger(a, b) : smaller(a, b);
}

INLINE Vec term_of(const float *in, Term term, Vec centre)
{
    const Vec x = term == TERM_PLAIN ? load(in) : load(in) - centre;
    return term == TERM_SQUARED ? x * x : x;
}

/* `count` is positive. */
INLINE Vec fold_short(const float *in, int64_t count, int64_t step, NnReduction reduction,
                      Term term, Vec centre)
{
    Vec result = term_of(in, term, centre);
    int64_t i = 1;
    for (; i + 2 < count; i += 3) {
        const Vec pair = combine(reduction, term_of(in + i * step, term, centre),
                                 term_of(in + (i + 1) * step, term, centre));
        result = combine(reduction, result,
                         combine(reduction, pair, term_of(in + (i + 2) * step, term, centre)));
    }
    for (; i < count; i++)
        result = combine(reduction, result, term_of(in + i * step, term, centre));
    return result;
}

static Vec fold_lanewise(const float *in, int64_t count, int64_t step, NnReduction reduction,
                         Term term, Vec centre)
{
    if (count > MAX_SUMMED) {
        const int64_t half = count / 2;
        return combine(
            reduction, fold_lanewise(in, half, step, reduction, term, centre),
            fold_lanewise(in + half * step, count - half, step, reduction, term, centre));
    }
    if (term == TERM_CENTRED)
        return fold_short(in, count, step, NN_REDUCE_SUM, TERM_CENTRED, centre);
    if (term == TERM_SQUARED)
        return fold_short(in, count, step, NN_REDUCE_SUM, TERM_SQUARED, centre);
    UNROLL
    for (NnReduction r = NN_REDUCE_SUM; r < NN_REDUCE_MIN; r++) {
        if (r == reduction)
            return fold_short(in, count, step, r, TERM_PLAIN, centre);
    }
    return fold_short(in, count, step, NN_REDUCE_MIN, TERM_PLAIN, centre);
}

/* Gives each lane the result of its row. One row fills at least a vector. */
static Vec fold(const Line *line, const float *in, NnReduction reduction, Term term, Vec centre)
{
    const int64_t whole = line->vectors - (line->is_one_row && line->last_lanes < LANES);
    Vec result = fold_lanewise(in, whole, line->step, reduction, term, centre);
    if (!line->is_one_row)
        return result;

    if (whole < line->vectors) {
        const Vec last = term_of(in + whole * line->step, term, centre);
        result =
            choose(load(ramp) < (float) line->last_lanes, combine(reduction, result, last), result);
    }
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        result = combine(reduction, result, swap_lanes(result, distance));
    return result;
}

INLINE void put(const Line *line, int64_t i, Vec value)
{
    store_some(line->out + i * line->step, value,
               i < line->vectors - 1 ? line->lanes : line->last_lanes);
}

static void softmax(Line line)
{
    const Vec top = fold(&line, line.in, NN_REDUCE_MAX, TERM_PLAIN, splat(0));
    for (int64_t i = 0; i < line.vectors; i++)
        put(&line, i, exp_quick(load(line.in + i * line.step) - top));
    const Vec scale = 1 / fold(&line, line.out, NN_REDUCE_SUM, TERM_PLAIN, splat(0));
    for (int64_t i = 0; i < line.vectors; i++)
        put(&line, i, load(line.out + i * line.step) * scale);
}

/* What rounding took from the mean shows in a second sum; it matters when the spread is small. */
static void normalize(Line line, float length, float epsilon)
{
    const Vec mean = fold(&line, line.in, NN_REDUCE_SUM, TERM_PLAIN, splat(0)) / length;
    const Vec rest = fold(&line, line.in, NN_REDUCE_SUM, TERM_CENTRED, mean) / length;
    const Vec spread = fold(&line, line.in, NN_REDUCE_SUM, TERM_SQUARED, mean) / length;
    const Vec scale = 1 / square_root(at_least(spread - rest * rest, splat(0)) + epsilon);
    for (int64_t i = 0; i < line.vectors; i++)
        put(&line, i, (load(line.in + i * line.step) - mean - rest) * scale);
}

/* Orders floats as integers, with both zeros alike and NaN above all. */
INLINE Ints rank_of(Vec x)
{
    const Ints size = (Ints) magnitude(x), sign = (Ints) x >> 31;
    return (Ints) choose(is_nan(x), (Vec) (INT32_MAX + (Ints){0}), (Vec) ((size ^ sign) - sign));
}

INLINE Ints most(Ints a, Ints b)
{
    return (Ints) choose(a > b, (Vec) a, (Vec) b);
}

/* The first of the best. In one row, the last vector steps back. */
static Ints find_best(const Line *line, int64_t length, bool smallest)
{
    const int32_t flip = smallest ? -1 : 0;
    const int64_t step = line->is_one_row ? LANES : 1, last = length - step;
    const int64_t stride = line->is_one_row ? 1 : line->step;
    Ints best = rank_of(load(line->in)) ^ flip, index = {0};
    for (int64_t i = 1; i < line->vectors; i++) {
        const int64_t at = MIN(i * step, last);
        const Ints rank = rank_of(load(line->in + at * stride)) ^ flip;
        index = (Ints) choose(rank > best, (Vec) ((int32_t) at + (Ints){0}), (Vec) index);
        best = most(rank, best);
    }
    if (!line->is_one_row)
        return index;

    Ints top = best;
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        top = most(top, (Ints) swap_lanes((Vec) top, distance));
    /* Inverted, the lowest index is the largest number. */
    index = ~((index + __builtin_convertvector(load(ramp), Ints)) | ((best != top) & INT32_MAX));
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        index = most(index, (Ints) swap_lanes((Vec) index, distance));
    return ~index;
}

static Line find_line(const NnRowsJob *job, int64_t row, int64_t column, int64_t lanes)
{
    const int64_t inner = job->partition.columns, start = row * job->length * inner + column;
    const bool gives_one = job->node->op == NN_OP_REDUCE || job->node->op == NN_OP_TOP_K;
    Line line = {
        .in = nn_place_data(job->in) + start,
        .out = nn_place_data(job->out) + (gives_one ? row * inner + column : start),
        .vectors = job->length,
        .step = inner,
        .lanes = lanes,
        .last_lanes = lanes,
        .is_one_row = inner == 1 && job->length >= LANES,
    };
    if (line.is_one_row) {
        line.vectors = nn_div_up(job->length, LANES);
        line.step = line.lanes = LANES;
        line.last_lanes = job->length - (line.vectors - 1) * LANES;
    }
    return line;
}

/* Comparing across lanes takes longer than turning short rows, so that each has a lane. */
static void find_best_of_short_rows(const NnRowsJob *job, NnSlab slab, float *scratch)
{
    const Line line = {scratch, .vectors = job->length, .step = LANES};
    for (int64_t row = slab.row; row < slab.row + slab.rows; row += LANES) {
        const int64_t lanes = MIN(LANES, slab.row + slab.rows - row);
        const Block rows = {nn_place_data(job->in) + row * job->length, 1, job->length};
        nn_copy_block(&(Block){scratch, LANES, 1}, &rows, job->length, lanes);
        store_some(nn_place_data(job->out) + row,
                   (Vec) find_best(&line, job->length, job->node->top_k.smallest), lanes);
    }
}

void ISA(rows)(const void *data, int64_t task, float *scratch)
{
    const NnRowsJob *job = data;
    const NnSlab slab = nn_partition_slab(&job->partition, task);
    if (job->node->op == NN_OP_TOP_K && job->partition.columns == 1 && job->length <= MAX_TURNED) {
        find_best_of_short_rows(job, slab, scratch);
        return;
    }
    for (int64_t r = 0; r < slab.rows; r++) {
        for (int64_t c = 0; c < slab.columns; c += LANES) {
            const int64_t lanes = MIN(LANES, slab.columns - c);
            const Line line = find_line(job, slab.row + r, slab.column + c, lanes);
            if (job->node->op == NN_OP_SOFTMAX)
                softmax(line);
            else if (job->node->op == NN_OP_NORMALIZE)
                normalize(line, (float) job->length, job->node->rows.epsilon);
            else if (job->node->op == NN_OP_TOP_K)
                store_some(line.out, (Vec) find_best(&line, job->length, job->node->top_k.smallest),
                           lanes);
            else
                store_some(line.out,
                           fold(&line, line.in, job->node->rows.reduction, TERM_PLAIN, splat(0)),
                           lanes);
        }
    }
}
