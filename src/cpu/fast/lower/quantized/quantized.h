/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quantised layers. The graph spells them out in floats, as every back end can run them:
 *
 *     bytes -> cast, subtract the zero point, scale -> sum -> scale, round, add, clamp, cast ->
 * bytes
 *
 * Here they are recognised, so that one kernel goes from bytes to bytes.
 */
#pragma once

#include "cpu/fast/byte_jobs.h"
#include "cpu/fast/lower/lowering.h"
#include "engine/graph/quantized.h"
#include "engine/rewrites/rewriter.h"

/* --- rewrite.c, sums.c and lookup.c --- */

/* A value that follows from bytes by elementwise nodes and scalar constants alone. */
typedef struct NnTabulated {
    NnValue bytes; /* an old value, or NN_NONE */
    NnValue table; /* a new constant: the result for each byte, in the order of its bits */
} NnTabulated;

typedef struct NnQuantizedRewrite {
    NnTabulated *tables;  /* of old values */
    NnDequantized *forms; /* of old values, with new ones for `bytes` */
    GHashTable *weights;  /* from a list of digits to the new value that they add up to */
} NnQuantizedRewrite;

/* An old value for one use. If it is dequantised, that use gets nodes of its own. */
NnValue nn_rewrite_operand(NnRewriter *rw, NnValue value);

/* An old int32 sum of quantised products as floats, or NN_NONE if it is something else. */
NnValue nn_rewrite_sum(NnRewriter *rw, NnValue value);

/* The table of an old value, given those of the earlier ones. */
NnTabulated nn_tabulate(NnRewriter *rw, NnValue value);

/* Whether a node gathers from a table of bytes, by bytes. */
bool nn_is_lookup(const NnGraph *graph, const NnNode *node);
NnLowerFunc nn_lower_lookup;

/* --- dynamic.c --- */

/* Sets the values' `dynamic` and `absorbed`. */
void nn_find_dynamic_ranges(NnLowering *l);
void nn_lower_dynamic_range(NnLowering *l, const NnDynamicRange *range);

/* --- addition.c --- */

/* Sets the values' `addition`, `apart` and `absorbed`, but leaves those that are absorbed already.
 */
void nn_find_additions(NnLowering *l);
NnLowerFunc nn_lower_addition;

/* --- grid.c --- */

typedef struct NnGrid {
    int64_t count, depth, groups;
    NnGridColumn *columns;
    int8_t *bytes; /* [count, stride] in the order of a patch, and then zeros to a whole word */
    int64_t stride;
    bool has_offsets;
    NnByteProductJob packed; /* its kernel and weights, once a layer has needed them */
} NnGrid;

/* For a convolution or a matrix product. NULL if its weights are on no such grid. */
NnGrid *nn_find_grid(NnLowering *l, const NnNode *node);

/* --- pairs.c --- */

/* Whether a layer's product is to run on NnKernels.pairs. If so, its grid is made fit for that. */
bool nn_prepare_pairs(NnLowering *l, NnValue value);

/* --- layers.c, product.c and finish.c --- */

struct NnQuantizedLayer {
    NnDequantized in;
    NnGrid *grid; /* NULL for a depthwise convolution or a pool */
};

/* Sets the values' `quantized` and `absorbed`. */
void nn_find_quantized_layers(NnLowering *l);

/* These follow first operands from `value` back to `source`, which they leave out. */
bool nn_is_only_use(const NnLowering *l, NnValue value, NnValue source);
void nn_absorb(NnLowering *l, NnValue value, NnValue source);

/* These give how many of the elementwise `nodes` after the layer they have taken. */
int nn_lower_quantized(NnLowering *l, NnValue value, const NnValue *nodes, int count);
int nn_lower_byte_product(NnLowering *l, NnValue value, const NnValue *nodes, int count);
int nn_lower_finish(NnLowering *l, NnValue value, const NnValue *nodes, int count, NnFinish *finish,
                    NnArray *out);

NnPlace nn_zero_point_of(NnLowering *l, const NnDequantized *form);

/* Constant, and zeros to begin with. */
NnPlace nn_new_words(NnLowering *l, int64_t count);
