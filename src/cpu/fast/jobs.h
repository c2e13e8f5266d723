/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernels are told. A job is filled in once, and is then run as independent tasks.
 *
 * Offsets and strides count a buffer's elements, which are floats unless a job says otherwise. A
 * kernel may read up to a vector past the data that it needs, so buffers end with NN_SLACK floats;
 * it never writes there.
 */
#pragma once

#include "engine/graph/node.h"
#include "engine/packing.h"

#define NN_SLACK 16

typedef enum NnBufferKind {
    NN_BUFFER_PLANNED,  /* shares memory with others, by lifetime */
    NN_BUFFER_CONSTANT, /* filled while compiling */
    NN_BUFFER_TABLE,    /* the same, but jobs point straight into it, so it never moves */
    NN_BUFFER_INPUT,    /* kept from run to run */
    NN_BUFFER_OUTPUT,   /* new for each run, and then handed to the caller */
    NN_BUFFER_BORROWED, /* a tensor's own data, with no slack: only for a copy to read */
} NnBufferKind;

/* Memory that gets its address after the jobs are made, or anew for each run. */
typedef struct NnBuffer {
    float *data;
    int64_t count;
    NnBufferKind kind;
    int first_use, last_use; /* steps */
    NnType type;             /* float32, or an integer of 8 or 32 bits */
} NnBuffer;

typedef struct NnPlace {
    NnBuffer *buffer;
    int64_t offset;
} NnPlace;

static inline float *nn_place_data(NnPlace place)
{
    return place.buffer->data + place.offset;
}

/* Such an integer takes a float's place, and is moved like one. */
static inline bool nn_type_is_word(NnType type)
{
    return type == NN_INT32 || type == NN_UINT32;
}

static inline bool nn_place_has_bytes(NnPlace place)
{
    return nn_type_is_byte(place.buffer->type);
}

static inline uint8_t *nn_place_bytes(NnPlace place)
{
    return (uint8_t *) place.buffer->data + place.offset;
}

/* `scratch` belongs to the calling thread. */
typedef void NnKernel(const void *job, int64_t task, float *scratch);

/* The head of every job. */
typedef struct NnJob {
    NnKernel *kernel;
    int64_t tasks;
    int64_t scratch; /* floats that a task needs */
} NnJob;

/* --- Pointwise formulas --- */

#define NN_MAX_INSTRUCTIONS 24
#define NN_MAX_ARRAYS 16
#define NN_MAX_SLOTS (NN_MAX_ARRAYS + NN_MAX_INSTRUCTIONS)

/* A formula works on blocks of at most this many elements, which stay in the first-level cache. */
#define NN_BLOCK 1024
#define NN_SLOT_SIZE (NN_BLOCK + NN_SLACK)
#define NN_FORMULA_SCRATCH (NN_MAX_SLOTS * NN_SLOT_SIZE)

/* An axis, and how far a step along it moves in each of several arrays. */
typedef struct NnAxis {
    int64_t size;
    int64_t strides[NN_MAX_ARRAYS];
} NnAxis;

/* Arrays of one shape, visited together. The first axis is the columns, and the others, innermost
 * first, count the rows. */
typedef struct NnWalk {
    int rank, n_arrays;
    NnPlace places[NN_MAX_ARRAYS];
    NnAxis axes[NN_MAX_RANK + 2];
} NnWalk;

/* The start of a row in one of the arrays. */
static inline NnPlace nn_walk_place(const NnWalk *walk, int array, int64_t row)
{
    NnPlace start = walk->places[array];
    for (const NnAxis *axis = &walk->axes[1]; row > 0; axis++) {
        const int64_t carry = row < axis->size ? 0 : row / axis->size;
        start.offset += (row - carry * axis->size) * axis->strides[array];
        row = carry;
    }
    return start;
}

static inline float *nn_walk_locate(const NnWalk *walk, int array, int64_t row)
{
    return nn_place_data(nn_walk_place(walk, array, row));
}

/* Beside the table's operators: casts among the types that are held as floats, and common
 * sequences in one. */
enum {
    NN_CAST_TO_BOOL = NN_POINTWISE_COUNT,
    NN_CAST_TO_INTEGER,
    NN_CAST, /* any other, for an instruction on integers */
    NN_SAME,
    NN_SWISH,      /* a * sigmoid(a) */
    NN_DEQUANTIZE, /* (a - b) * c */
    NN_STEPS,      /* round(a / b) */
    NN_STEPS_FROM, /* round(a / b) + c */
    NN_QUANTIZE,   /* that, cast to an integer */
};

/* Slots below NN_MAX_ARRAYS are the walk's arrays, and the others hold results. */
typedef struct NnInstruction {
    uint8_t op, out, in[3];
    uint8_t from, type; /* of the first operand, and of the result */
    bool on_integers;   /* floats' arithmetic would not do */
} NnInstruction;

typedef struct NnBlockKernels NnBlockKernels;

/* The last result goes to array 0. With no instructions, array 1 is copied there, and nothing
 * beyond its elements is read. Any array may have bytes, which are floats within the formula. */
typedef struct NnFormula {
    const NnBlockKernels *kernels;
    int length;
    NnInstruction code[NN_MAX_INSTRUCTIONS];
    NnWalk walk;
} NnFormula;

typedef struct NnSlab {
    int64_t row, rows, column, columns;
} NnSlab;

/* A matrix cut into slabs, a task each. */
typedef struct NnPartition {
    int64_t rows, columns, slab_rows, slab_columns;
} NnPartition;

static inline int64_t nn_partition_count(const NnPartition *t)
{
    return nn_div_up(t->rows, t->slab_rows) * nn_div_up(t->columns, t->slab_columns);
}

static inline NnSlab nn_partition_slab(const NnPartition *t, int64_t task)
{
    const int64_t across = nn_div_up(t->columns, t->slab_columns);
    const int64_t row = task / across * t->slab_rows, column = task % across * t->slab_columns;
    return (NnSlab){row, MIN(t->slab_rows, t->rows - row), column,
                    MIN(t->slab_columns, t->columns - column)};
}

typedef struct NnMapJob {
    NnJob job;
    NnPartition partition;
    NnFormula formula;
} NnMapJob;

NnKernel nn_map_kernel;

/* Where a block lies. `row` and `column` are strides. */
typedef struct NnBlockPlace {
    NnPlace place;
    int64_t row, column;
} NnBlockPlace;

/* A formula on a single block of floats, which sweeps can work on where it is. Finding the way
 * through a walk would take longer than the arithmetic. The instructions follow the arrays. */
typedef struct NnBlockJob {
    NnJob job;
    const NnBlockKernels *kernels;
    int rows, columns, length, n_arrays;
    NnBlockPlace arrays[];
} NnBlockJob;

NnKernel nn_block_kernel;

/* What follows a sum: a clamp in registers, and then a formula on each slab while it is hot. */
typedef struct NnEpilogue {
    bool clamps;
    float low, high;
    const NnFormula *formula; /* or NULL */
} NnEpilogue;

/* --- Windows and products --- */

/* Pictures whose channels are adjacent. */
typedef struct NnPixels {
    int64_t height, width, channels;
    int64_t batch_stride, y_stride, x_stride;
} NnPixels;

/* Outputs along one axis, up to `end`, whose windows have the same taps inside. */
typedef struct NnSpan {
    int end, first_tap, end_tap;
} NnSpan;

/* A window on its way over the input. */
typedef struct NnScan {
    NnWindow window;
    NnPixels in, out;
    const NnSpan *spans[2]; /* in order, for y and for x */
} NnScan;

typedef enum NnWindowOp {
    NN_WINDOW_FILTER,
    NN_WINDOW_SUM,
    NN_WINDOW_MAX,
} NnWindowOp;

/* Depthwise convolution and pooling. */
typedef struct NnWindowJob {
    NnJob job;
    NnWindowOp op;
    NnScan scan;
    NnPlace in, out;
    NnPlace weights, bias; /* [taps, channels] and [channels] */
    NnPartition partition; /* of the output's lines, over all pictures, and its channels */
    NnEpilogue epilogue;
} NnWindowJob;

/* The rows of the left matrix that a product holds in registers. */
#define NN_PRODUCT_ROWS 6

/* The right matrix of a product, as panels of NnKernels.panel columns. */
typedef struct NnPanels {
    int64_t row_stride, panel_stride;
} NnPanels;

enum {
    NN_PRODUCT_OUT,
    NN_PRODUCT_LEFT,
    NN_PRODUCT_RIGHT,
    NN_PRODUCT_BIAS,
    NN_PRODUCT_ARRAYS,
};

/* out = left * right + bias, for each row of `batch`. All have adjacent columns. For each row
 * of its slab, a task needs scratch memory for a panel's columns and for any patch. */
typedef struct NnProductJob {
    NnJob job;
    NnPartition partition; /* of one result */
    int64_t depth;
    int64_t out_stride, left_stride; /* from row to row */
    NnPanels right;
    const NnScan *patches; /* if set, `left` is pixels, and a row is what a window covers */
    NnEpilogue epilogue;
    bool batch_is_groups; /* the epilogue sees the results side by side, not one below the other */
    NnWalk batch;
} NnProductJob;

enum {
    NN_ATTENTION_OUT,
    NN_ATTENTION_QUERIES,
    NN_ATTENTION_KEYS,
    NN_ATTENTION_VALUES,
    NN_ATTENTION_SEEING, /* for each query, 0 if its result is to be zeros */
    NN_ATTENTION_ARRAYS,
};

/* The keys that a slab of queries meets at a time: whole panels, whose scores stay in the cache. */
#define NN_ATTENTION_BLOCK 256
#define NN_SCORES_STRIDE (NN_ATTENTION_BLOCK + NN_SLACK)

/* out = softmax(scoring(queries * keys)) * values, for each row of `batch`. */
typedef struct NnAttentionJob {
    NnJob job;
    NnWalk batch;
    NnPartition partition; /* of one result; a slab has whole rows */
    int64_t depth, n_keys;
    int64_t out_stride, query_stride, seeing_stride; /* from row to row */
    NnPanels keys, values;
    const NnFormula *scoring; /* or NULL; the kernel places its first two arrays, the scores */
    bool hides_nan;           /* a softmax that is NaN counts as zeros */
    NnEpilogue epilogue;
} NnAttentionJob;

/* For each query: its scores, its sums, and a vector each for its top score and its total. */
static inline int64_t nn_attention_scratch(const NnPartition *slabs)
{
    return NN_FORMULA_SCRATCH +
           slabs->slab_rows *
               (NN_SCORES_STRIDE + nn_round_up(slabs->columns, NN_SLACK) + 2 * NN_SLACK);
}

#define NN_WINOGRAD_TERMS 16

typedef struct NnWinogradJob {
    NnJob job;
    NnScan scan;
    NnPlace in, out, weights, bias;
    NnPlace zeros; /* for the input's channels, and for a panel */
    NnPanels right;
    int64_t term_stride;   /* in `weights` */
    NnPartition partition; /* of the output's squares of 2x2 pixels, and its channels */
    NnEpilogue epilogue;
} NnWinogradJob;

/* For each term, scratch memory holds a matrix of inputs and one of sums. They are an odd number of
 * cache lines long, so that the terms of one square do not evict each other. */
static inline int64_t nn_winograd_matrix_size(int64_t rows, int64_t columns)
{
    return (nn_div_up(rows * columns, NN_SLACK) | 1) * NN_SLACK;
}

/* --- Along the middle axis of a dense [outer, length, inner] --- */

typedef struct NnResampleJob {
    NnJob job;
    NnPlace in, out;
    int64_t in_length, out_length, inner, n_taps;
    const int32_t *taps;
    const float *weights;  /* NULL to copy one tap */
    NnPartition partition; /* of [outer * out_length, inner] */
} NnResampleJob;

typedef struct NnRowsJob {
    NnJob job;
    const NnNode *node; /* reduce, softmax, normalize, or top-k */
    NnPlace in, out;
    int64_t length;
    NnPartition partition; /* of [outer, inner] */
} NnRowsJob;

/* The least and the greatest element of each slab. */
typedef struct NnRangeJob {
    NnJob job;
    NnWalk walk;
    NnPartition partition;
    NnPlace out; /* [2, tasks] */
} NnRangeJob;

/* Needs two floats of scratch memory for each index. */
NnKernel nn_top_k_kernel;

/* A reduction of 32-bit integers. */
NnKernel nn_reduce_words_kernel;

/* Like a resample of one tap, whose taps are computed. */
typedef struct NnGatherJob {
    NnJob job;
    NnPlace in, indices, out;
    int64_t in_length, out_length;
    NnPartition partition; /* of [outer * out_length, inner] */
} NnGatherJob;

NnKernel nn_gather_kernel;

/* --- Frames --- */

/* Target pixel i is the sum over t of weights[t * stride + i] times source pixel first[i] + t. */
typedef struct NnFilter {
    int taps, stride;
    int32_t *first;
    float *weights;
} NnFilter;

typedef struct NnPackJob {
    NnJob job;
    const NnFrame *frame;
    const NnPacking *packing;
    NnFilter filters[2]; /* for y and for x, unless it is warped */
    NnType type;

    /* The tensor as it lies in the frame. Under a turn, its strides are swapped or negative. */
    NnRect target;
    float *out;
    int64_t channels, channel_stride, y_stride, x_stride;
    NnPartition partition; /* of the tensor's lines and pixels; a slab has whole lines */
} NnPackJob;

/* A task's scratch memory holds planes: six for lines of the source, and three for the tensor's. */
static inline int64_t nn_pack_plane_size(int64_t width)
{
    return nn_round_up(width, NN_SLACK) + NN_SLACK;
}

/* --- One build of the kernels --- */

typedef struct NnKernels {
    const char *name;
    int lanes; /* floats in a vector */
    int panel; /* the columns that a product holds in registers */
    int dot;   /* the pairs of integers that one lane multiplies at a time: 4 bytes, or 2 shorts */
    /* A faster `byte_product`, which sums each pair of products in 16 bits; or NULL. */
    const struct NnKernels *pairs;
    const NnBlockKernels *blocks;
    NnKernel *product, *attention, *winograd, *window, *resample, *rows, *range, *pack;
    NnKernel *quantize, *byte_product, *byte_window, *byte_add, *lookup;
} NnKernels;

extern const NnKernels nn_kernels_baseline, nn_kernels_dotprod, nn_kernels_avx2,
    nn_kernels_avx2_pairs, nn_kernels_avx2_vnni, nn_kernels_avx512, nn_kernels_avx512_vnni;
