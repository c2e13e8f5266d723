/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The code for any value of the graph at any index: a load if the value is stored, and otherwise
 * its node's formula over its operands' code. All fusion is this recursion. */
#pragma once

#include "engine/graph/graph.h"
#include "gl/shader/constants.h"

typedef struct NnGlCode {
    NnGlShader *sh;
    const NnGraph *graph;
    const NnGlPlace *places; /* for each value; one that is not stored has only `lanes` */
    NnGlConstants *constants;
    bool half_weights;
    NnValue result; /* is being computed, and so is not loaded */
} NnGlCode;

/* Four elements of a tensor. On the axis `lanes` they are 4 * at + shift and the next three, of
 * which at least one is inside the axis; the others may come out as anything. With `lanes` -1, it
 * is one element, in every lane. */
typedef struct NnGlIndex {
    int lanes;
    int64_t shift;
    NnGlExpr at[NN_MAX_RANK];
} NnGlIndex;

/* A vec4, or an ivec4 for integers and booleans. */
NnGlExpr nn_gl_value(NnGlCode *code, NnValue value, const NnGlIndex *given);

/* The same for a kernel's weights, which may be kept as halves. */
NnGlExpr nn_gl_weights(NnGlCode *code, NnValue value, const NnGlIndex *given);
NnGlFormat nn_gl_weight_format(NnGlCode *code, NnValue value);

/* The result at `index`, given its anchor's value there, if it has an anchor; and storing that. */
NnGlExpr nn_gl_result(NnGlCode *code, const NnGlIndex *index, NnValue anchor, NnGlExpr value);
void nn_gl_store_result(NnGlCode *code, const NnGlIndex *index, NnValue anchor, NnGlExpr value);

/* --- Indices (index.c) --- */

/* All zeros. */
NnGlIndex nn_gl_index(int lanes);

/* Between the coordinates on `axes` and their row-major number. */
NnGlExpr nn_gl_flatten(NnGlShader *sh, const NnShape *shape, NnAxes axes, const NnGlIndex *index);
void nn_gl_unflatten(NnGlShader *sh, const NnShape *shape, NnAxes axes, NnGlExpr flat,
                     NnGlIndex *index);

/* Between an index and its texel's number in a place with the index's lanes. The way back is for
 * places of one layer. */
NnGlExpr nn_gl_texel_of(NnGlShader *sh, const NnGlPlace *in, const NnShape *shape,
                        const NnGlIndex *index);
NnGlIndex nn_gl_index_of(NnGlShader *sh, const NnShape *shape, int lanes, NnGlExpr texel);

/* The index of the same elements under another shape, with the lanes that operand_lanes gave. */
NnGlIndex nn_gl_reshape_index(NnGlShader *sh, const NnShape *from, const NnGlIndex *index,
                              const NnShape *to, int lanes);

/* The coordinates on `axis` at which an index touches `size` elements from `start` on. */
typedef struct NnGlOverlap {
    int64_t first, last;
} NnGlOverlap;

NnGlOverlap nn_gl_overlap(const NnGlIndex *index, int axis, int64_t start, int64_t size);

/* Makes `index` relative to a part of `axis` that starts at `start`. */
void nn_gl_enter_part(NnGlShader *sh, NnGlIndex *index, int axis, int64_t start);

/* An ivec4: each lane's place on the axis `lanes`. */
NnGlExpr nn_gl_lane_positions(NnGlShader *sh, const NnGlIndex *index);

/* A bvec4 of the lanes that are inside the axis, or NULL if all always are. */
NnGlExpr nn_gl_lanes_inside(NnGlShader *sh, const NnShape *shape, const NnGlIndex *index);

/* --- Formulas, for nn_gl_value() and for kernels --- */

typedef NnGlExpr NnGlFormula(NnGlCode *code, const NnNode *node, const NnGlIndex *index);

/* pointwise.c */
NnGlFormula nn_gl_elementwise;
const char *nn_gl_type(NnType type);
NnGlExpr nn_gl_apply(NnGlShader *sh, NnPointwise pointwise, NnType type, const NnGlExpr *operands);
NnGlExpr nn_gl_cast(NnGlShader *sh, NnType to, NnType from, NnGlExpr x);
NnGlExpr nn_gl_literal(NnGlShader *sh, NnType type, const void *element);
NnGlExpr nn_gl_identity(NnGlShader *sh, NnReduction reduction, NnType type);
/* A running reduction. A real maximum keeps its NaNs aside, which is cheaper than selecting at each
 * step. */
typedef struct NnGlTotal {
    NnGlShader *sh;
    NnReduction reduction;
    NnType type;
    NnGlExpr value, nans;
} NnGlTotal;

NnGlTotal nn_gl_total(NnGlShader *sh, NnReduction reduction, NnType type, NnGlExpr first);
void nn_gl_total_add(const NnGlTotal *total, NnGlExpr value);
NnGlExpr nn_gl_total_end(const NnGlTotal *total);

/* concat.c */
NnGlFormula nn_gl_concat;

/* movement.c */
NnGlFormula nn_gl_reshape, nn_gl_view, nn_gl_pad, nn_gl_gather, nn_gl_resample, nn_gl_scatter;

/* Steps from a view or a reshape to the same four elements of its operand, if they lie together. */
bool nn_gl_follow_texel(NnGlCode *code, NnValue *value, NnGlIndex *index);

/* The axis of an operand that a light node's lanes run along, or -1 if no axis does. */
int nn_gl_operand_lanes(const NnGraph *graph, const NnNode *node, int operand, int lanes);

/* window.c; a convolution's index has its lanes on the channels. */
NnGlFormula nn_gl_pool, nn_gl_depthwise, nn_gl_grouped_conv, nn_gl_plain_matmul;

static inline bool nn_gl_is_depthwise(const NnGraph *graph, const NnNode *node)
{
    return node->op == NN_OP_CONV && node->conv.groups == node->shape.dims[1] &&
           node->conv.groups == nn_graph_operand(graph, node, 0)->shape.dims[1];
}

/* Operand 0 under tap (ky, kx) of the window at `index`, or `outside` in the padding. */
NnGlExpr nn_gl_window_tap(NnGlCode *code, const NnNode *node, const NnGlIndex *index, NnGlExpr ky,
                          NnGlExpr kx, NnGlExpr outside);

/* A convolution's bias at a slice of filters, or zeros. */
NnGlExpr nn_gl_bias(NnGlCode *code, const NnNode *node, NnGlExpr slice);
