/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernels are told. A job is filled in once, and is then run as independent tasks.
 *
 * Kernels see only floats, and all offsets and strides count floats. A kernel may read up to a
 * vector past the data that it needs, so buffers end with NN_SLACK; it never writes there.
 */
#pragma once

#include "engine/frame.h"
#include "engine/graph/node.h"

#define NN_SLACK 16

typedef enum NnBufferKind {
    NN_BUFFER_PLANNED,  /* shares memory with others, by lifetime */
    NN_BUFFER_CONSTANT, /* filled while compiling */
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
} NnBuffer;

typedef struct NnPlace {
    NnBuffer *buffer;
    int64_t offset;
} NnPlace;

static inline float *nn_place_data(NnPlace place)
{
    return place.buffer->data + place.offset;
}

/* `scratch` belongs to the calling thread. */
typedef void NnKernel(const void *job, int64_t task, float *scratch);

/* The head of every job. */
typedef struct NnJob {
    NnKernel *kernel;
    int64_t tasks;
    int64_t scratch; /* floats that a task needs */
} NnJob;

/* --- Pointwise programs --- */

#define NN_MAX_INSTRUCTIONS 24
#define NN_MAX_ARRAYS 16
#define NN_MAX_SLOTS (NN_MAX_ARRAYS + NN_MAX_INSTRUCTIONS)

/* A program works on blocks of at most this many elements, which stay in the first-level cache. */
#define NN_BLOCK 1024
#define NN_SLOT_SIZE (NN_BLOCK + NN_SLACK)
#define NN_PROGRAM_SCRATCH (NN_MAX_SLOTS * NN_SLOT_SIZE)

/* An axis, and how far a step along it moves in each of several arrays. */
typedef struct NnAxis {
    int64_t size;
    int64_t strides[NN_MAX_ARRAYS];
} NnAxis;

/* Arrays of one shape, visited together. The first axis is the columns, and the others, innermost
 * first, count the rows. */
typedef struct NnWalk {
    int rank, n_arrays;
    NnAxis axes[NN_MAX_RANK + 2];
    NnPlace places[NN_MAX_ARRAYS];
} NnWalk;

/* The start of a row in one of the arrays. */
static inline float *nn_walk_locate(const NnWalk *walk, int array, int64_t row)
{
    float *start = nn_place_data(walk->places[array]);
    for (const NnAxis *axis = &walk->axes[1]; row > 0; axis++) {
        const int64_t carry = row < axis->size ? 0 : row / axis->size;
        start += (row - carry * axis->size) * axis->strides[array];
        row = carry;
    }
    return start;
}

/* Beside the table's operators: casts to the small types that are held as floats, and a commonly
 * used pair in one. */
enum {
    NN_CAST_TO_BOOL = NN_POINTWISE_COUNT,
    NN_CAST_TO_INTEGER,
    NN_SWISH, /* a * sigmoid(a) */
};

/* Slots below NN_MAX_ARRAYS are the walk's arrays, and the others hold results. */
typedef struct NnInstruction {
    uint8_t op, type, out, in[3];
} NnInstruction;

/* The last result goes to array 0. With no instructions, array 1 is copied there, and nothing
 * beyond its elements is read. */
typedef struct NnProgram {
    NnWalk walk;
    int length;
    NnInstruction code[NN_MAX_INSTRUCTIONS];
} NnProgram;

typedef struct NnTile {
    int64_t row, rows, column, columns;
} NnTile;

/* A matrix cut into tiles, a task each. */
typedef struct NnTiling {
    int64_t rows, columns, tile_rows, tile_columns;
} NnTiling;

static inline int64_t nn_tiling_count(const NnTiling *t)
{
    return nn_div_up(t->rows, t->tile_rows) * nn_div_up(t->columns, t->tile_columns);
}

static inline NnTile nn_tiling_tile(const NnTiling *t, int64_t task)
{
    const int64_t across = nn_div_up(t->columns, t->tile_columns);
    const int64_t row = task / across * t->tile_rows, column = task % across * t->tile_columns;
    return (NnTile){row, MIN(t->tile_rows, t->rows - row), column,
                    MIN(t->tile_columns, t->columns - column)};
}

typedef struct NnMapJob {
    NnJob job;
    NnTiling tiling;
    NnProgram program;
} NnMapJob;

/* What follows a sum: a clamp in registers, and then a program on each tile while it is hot. */
typedef struct NnEpilogue {
    bool clamps;
    float low, high;
    const NnProgram *program; /* or NULL */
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
typedef struct NnSlide {
    NnWindow window;
    NnPixels in, out;
    const NnSpan *spans[2]; /* in order, for y and for x */
} NnSlide;

typedef enum NnWindowOp {
    NN_WINDOW_FILTER,
    NN_WINDOW_SUM,
    NN_WINDOW_MAX,
} NnWindowOp;

/* Depthwise convolution and pooling. */
typedef struct NnWindowJob {
    NnJob job;
    NnWindowOp op;
    NnSlide slide;
    NnPlace in, out;
    NnPlace weights, bias; /* [taps, channels] and [channels] */
    NnTiling tiling;       /* of the output's lines, over all pictures, and its channels */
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
 * of its tile, a task needs scratch memory for a panel's columns and for any patch. */
typedef struct NnProductJob {
    NnJob job;
    NnWalk batch;
    NnTiling tiling; /* of one result */
    int64_t depth;
    int64_t out_stride, left_stride; /* from row to row */
    NnPanels right;
    const NnSlide *patches; /* if set, `left` is pixels, and a row is what a window covers */
    NnEpilogue epilogue;
    bool batch_is_groups; /* the epilogue sees the results side by side, not one below the other */
} NnProductJob;

#define NN_WINOGRAD_TERMS 16

typedef struct NnWinogradJob {
    NnJob job;
    NnSlide slide;
    NnPlace in, out, weights, bias;
    NnPlace zeros; /* for the input's channels, and for a panel */
    NnPanels right;
    int64_t term_stride; /* in `weights` */
    NnTiling tiling;     /* of the output's squares of 2x2 pixels, and its channels */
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
    const float *weights; /* NULL to copy one tap */
    NnTiling tiling;      /* of [outer * out_length, inner] */
} NnResampleJob;

typedef struct NnRowsJob {
    NnJob job;
    const NnNode *node; /* reduce, softmax, normalize, or top-k */
    NnPlace in, out;
    int64_t length;
    NnTiling tiling; /* of [outer, inner] */
} NnRowsJob;

/* Gives indices as floats, and needs two floats of scratch memory for each. */
NnKernel nn_top_k_kernel;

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
    NnFilter filters[2]; /* for y and for x */
    NnType type;
    float *out;
    int64_t channels, channel_stride, y_stride, x_stride;
    NnTiling tiling; /* of the tensor's lines and pixels; a tile has whole lines */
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
    NnKernel *map, *product, *winograd, *window, *resample, *rows, *pack;
} NnKernels;

extern const NnKernels nn_kernels_baseline, nn_kernels_avx2, nn_kernels_avx512;
