/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Jobs that sum quantised values: bytes, less their zero point. */
#pragma once

#include "cpu/fast/jobs.h"
#include "engine/graph/quantized.h"

/* Turns a sum into clamp((sum + before) * scale * factor + after). If `out` has bytes, that is
 * rounded to even and added to `zero`. If it has floats, a formula may follow. */
typedef struct NnFinish {
    NnPlace bias; /* int32 for each column, which the sum gains first; or no buffer */
    NnPlace before, scale, after; /* for each column */
    NnPlace factor;               /* has no buffer for 1, as it always is for bytes */
    int64_t factor_stride;        /* 1 or 0 */
    float low, high;
    int32_t zero;
    NnPlace out;
    int64_t out_stride; /* from row to row */
    const NnFormula *formula;
} NnFinish;

/* 16 bits hold a pair of products if the two inputs add up to no more than this, or the two weights
 * to no more than this either way. Any other word is taken in halves: its even bytes stay, and its
 * odd ones are multiplied apart. */
#define NN_MAX_INPUT_PAIR 256
#define NN_MAX_WEIGHT_PAIR 128
#define NN_ODD_BYTES 0xff00ff00u

/* The odd bytes of a word in a row of the input. */
typedef struct NnRowHalf {
    uint16_t row, word;
    uint32_t odd;
} NnRowHalf;

/* The same in a column of weights. */
typedef struct NnWeightHalf {
    int32_t column, word;
    uint32_t odd;
} NnWeightHalf;

/* Of NnKernels.pairs. */
#define NN_PAIR_LANES 8

/* A convolution or a matrix product, exact in 32 bits.
 *
 * A word is the NnKernels.dot operands that share a lane. Weights that do not fit a signed byte
 * are stored less an offset for their column, which is made up for with the sum of the row. */
typedef struct NnByteProductJob {
    NnJob job;
    NnPartition partition; /* of one group's result */
    NnPlace in, zero;      /* bytes, and one float */
    int64_t in_stride;     /* from row to row, if there are no patches */
    const NnScan *patches;
    int64_t depth, words;
    NnPlace weights; /* [groups, panels, words, `width` columns] */
    int64_t width;
    NnPlace totals;        /* int32: the sum of each column's weights */
    NnPlace offsets, ones; /* int32 for each column, and a vector's weights of 1; or no buffers */
    /* For NnKernels.pairs, one of two: the weights' halves, with the index of each panel's first
     * and then their count; or the rows are halved in each run. */
    NnPlace halves, first_halves;
    bool halves_rows;
    bool turns_rows; /* the weights have so many halves that each takes a vector of rows at once */
    NnFinish finish;
} NnByteProductJob;

/* For each row that is halved: a panel of sums, its odd words, and each of those in a list. For
 * each that is turned: a vector of sums, and its words. */
static inline int64_t nn_halves_scratch(const NnByteProductJob *job, int64_t rows, int panel)
{
    if (job->turns_rows)
        return nn_round_up(rows, NN_PAIR_LANES) *
               (NN_PAIR_LANES + nn_round_up(job->words, NN_PAIR_LANES));
    const int64_t each = 1 + sizeof(NnRowHalf) / sizeof(float);
    return job->halves_rows ? nn_round_up(rows * (panel + job->words * each), NN_SLACK) + NN_SLACK
                            : 0;
}

/* For each row, scratch memory holds its words, a panel of sums, and a vector with its own sum.
 * One more row of words is for padding, and a lone row has a block of sums. */
static inline int64_t nn_byte_product_scratch(const NnByteProductJob *job, int panel)
{
    return (job->partition.slab_rows + 1) * (job->words + panel + NN_SLACK) + 4 * NN_SLACK +
           NN_BLOCK + nn_halves_scratch(job, job->partition.slab_rows, panel);
}

/* Depthwise convolution and pooling have too few terms for dot products. A task widens the lines
 * under its slab, and slides the floats' kernel over them. */
typedef struct NnByteWindowJob {
    NnWindowJob window; /* its input has bytes, and `finish` stands for its output and epilogue */
    NnPlace zero;
    NnFinish finish;
} NnByteWindowJob;

/* The most input lines under `lines` of the output. */
static inline int64_t nn_lines_under(const NnScan *scan, int64_t lines)
{
    const NnWindow *w = &scan->window;
    return MIN((lines - 1) * w->stride[0] + (int64_t) (w->size[0] - 1) * w->dilation[0] + 1,
               scan->in.height);
}

/* Turns dense floats into unsigned bytes, whose range is that of the floats and 0. */
typedef struct NnQuantizeJob {
    NnJob job;
    NnPlace in, out;
    NnPlace terms; /* gets the scale and the zero point */
    int64_t count;
} NnQuantizeJob;

/* clamp(a * gains[0] + b * gains[1] + shift), rounded to even and added to `zero`. Signed bytes
 * count from -128. */
typedef struct NnAddTerms {
    float gains[2], shift, low, high;
    int32_t zero;
} NnAddTerms;

/* Adds the bytes of arrays 1 and 2 into array 0. All have adjacent columns. */
typedef struct NnAddJob {
    NnJob job;
    NnWalk walk;
    NnPartition partition;
    NnAddTerms terms;
} NnAddJob;

#define NN_BYTE_VALUES 256

/* Replaces each byte of array 1 by its entry in `table`, and writes that to array 0. */
typedef struct NnLookupJob {
    NnJob job;
    NnWalk walk;
    NnPartition partition;
    const uint8_t *table;
} NnLookupJob;
