/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The graph spells quantised layers out in floats. These find the bytes again, for back ends that
 * can multiply those. */
#pragma once

#include "engine/graph/graph.h"

/* A byte less its zero point is at most this large, and 32 bits hold a sum of so many products. */
#define NN_MAX_CENTRED 255
#define NN_MAX_BYTE_DEPTH 32000

/* Adding this rounds to even, and leaves the integer in the lowest bits. */
#define NN_ROUNDER 0x1.8p23f

/* The nearest integer to a small number, with no call and no conversion. */
#define NN_NEAREST(x) ((float) ((x) + NN_ROUNDER) - NN_ROUNDER)

/* --- quantized.c --- */

/* (bytes - zero) * scale */
typedef struct NnDequantized {
    NnValue bytes; /* NN_NONE if the value has no such form */
    NnType type;
    NnValue zero; /* one float, which is a number of that type; or NN_NONE */
    float scale;  /* positive */
} NnDequantized;

/* The form of a value, given those of the earlier ones. */
NnDequantized nn_find_dequantized(const NnGraph *graph, NnValue value, const NnDequantized *forms);

/* That of each value, for the caller to free. */
NnDequantized *nn_find_all_dequantized(const NnGraph *graph);

/* False if it is known only when the model runs. */
bool nn_read_zero_point(const NnGraph *graph, const NnDequantized *form, float *zero);

/* clamp(round(steps) + zero, low, high), as bytes */
typedef struct NnRounded {
    NnValue steps;
    float zero, low, high;
} NnRounded;

bool nn_find_rounded(const NnGraph *graph, NnValue value, NnRounded *form);

/* The axis of a layer's filters. */
static inline int nn_columns_of(const NnNode *layer)
{
    return layer->op == NN_OP_MATMUL ? layer->shape.rank - 1 : 1;
}

/* --- grid.c --- */

/* A column's weights are (byte + offset) * unit. The offset is 0 if it can be. */
typedef struct NnGridColumn {
    double unit;
    int32_t offset, total; /* the sum of byte + offset */
} NnGridColumn;

typedef struct NnGridWeights {
    int64_t count, depth, stride;
    NnGridColumn *columns;
    int8_t *bytes; /* [count, stride] in the order of a patch, and then zeros to a whole word */
} NnGridWeights;

/* For a convolution or a matrix product with constant weights. False if they are on no such grid;
 * else the caller frees the columns and the bytes. */
bool nn_read_grid(const NnGraph *graph, const NnNode *node, NnGridWeights *weights);
