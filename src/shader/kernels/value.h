/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The code for any value of the graph at any index: a load if the value is stored, and otherwise
 * its node's formula over its operands' code. All fusion is this recursion. */
#pragma once

#include "engine/graph/graph.h"
#include "shader/glsl/constants.h"

typedef struct NnShaderCode {
    NnShader *sh;
    const NnGraph *graph;
    const NnShaderPlace *places; /* for each value; one that is not stored has only `lanes` */
    NnShaderConstants *constants;
    bool half_weights;
    NnValue result; /* is being computed, and so is not loaded */

    /* If the origin is set, this value is read from `scratch`: a plane for each slice from there.
     */
    NnValue held;
    NnShaderExpr held_origin;
} NnShaderCode;

/* Four elements of a tensor. On the axis `lanes` they are 4 * at + shift and the next three, of
 * which at least one is inside the axis; the others may come out as anything. With `lanes` -1, it
 * is one element, in every lane. */
typedef struct NnShaderIndex {
    int lanes;
    int64_t shift;
    NnShaderExpr at[NN_MAX_RANK];
} NnShaderIndex;

/* A vec4, or an ivec4 for integers and booleans. */
NnShaderExpr nn_shader_value(NnShaderCode *code, NnValue value, const NnShaderIndex *given);

/* The same at the index of a tensor of `rank`, to which the value is broadcast. */
NnShaderExpr nn_shader_broadcast(NnShaderCode *code, NnValue value, int rank,
                                 const NnShaderIndex *index);

/* The same for a kernel's weights, which may be kept as halves. */
NnShaderExpr nn_shader_weights(NnShaderCode *code, NnValue value, const NnShaderIndex *given);
NnShaderFormat nn_shader_weight_format(NnShaderCode *code, NnValue value);

/* Whether a node is a constant with no float further than `limit` from 0. */
bool nn_shader_is_constant_below(const NnNode *node, float limit);

/* The heavy node that is computed on the way to `value`, through elementwise ones; or NN_NONE. */
NnValue nn_shader_find_guest(const NnShaderCode *code, NnValue value);

/* Until the scope ends, `known` is the value at `index`, which a kernel has computed. */
void nn_shader_assume(NnShaderCode *code, NnValue value, const NnShaderIndex *index,
                      NnShaderExpr known);

/* The result at `index`, given its anchor's value there, if it has an anchor; and storing that. */
NnShaderExpr nn_shader_result(NnShaderCode *code, const NnShaderIndex *index, NnValue anchor,
                              NnShaderExpr value);
void nn_shader_store_result(NnShaderCode *code, const NnShaderIndex *index, NnValue anchor,
                            NnShaderExpr value);

/* --- Indices (index.c) --- */

/* All zeros. */
NnShaderIndex nn_shader_index(int lanes);

/* Between the coordinates on `axes` and their row-major number. */
NnShaderExpr nn_shader_flatten(NnShader *sh, const NnShape *shape, NnAxes axes,
                               const NnShaderIndex *index);
void nn_shader_unflatten(NnShader *sh, const NnShape *shape, NnAxes axes, NnShaderExpr flat,
                         NnShaderIndex *index);

/* Between an index and its texel's number in a place with the index's lanes. The way back is for
 * places of one layer. */
NnShaderExpr nn_shader_texel_of(NnShader *sh, const NnShaderPlace *in, const NnShape *shape,
                                const NnShaderIndex *index);
NnShaderIndex nn_shader_index_of(NnShader *sh, const NnShape *shape, int lanes, NnShaderExpr texel);

/* The index of the same elements under another shape, with the lanes that operand_lanes gave. */
NnShaderIndex nn_shader_reshape_index(NnShader *sh, const NnShape *from, const NnShaderIndex *index,
                                      const NnShape *to, int lanes);

/* The coordinates on `axis` at which an index touches `size` elements from `start` on. */
typedef struct NnShaderOverlap {
    int64_t first, last;
} NnShaderOverlap;

NnShaderOverlap nn_shader_overlap(const NnShaderIndex *index, int axis, int64_t start,
                                  int64_t size);

/* Makes `index` relative to a part of `axis` that starts at `start`. */
void nn_shader_enter_part(NnShader *sh, NnShaderIndex *index, int axis, int64_t start);

/* An ivec4: each lane's place on the axis `lanes`. */
NnShaderExpr nn_shader_lane_positions(NnShader *sh, const NnShaderIndex *index);

/* A bvec4 of the lanes that are inside the axis, or NULL if all always are. */
NnShaderExpr nn_shader_lanes_inside(NnShader *sh, const NnShape *shape, const NnShaderIndex *index);

/* --- Formulas, for nn_shader_value() and for kernels --- */

typedef NnShaderExpr NnShaderFormula(NnShaderCode *code, const NnNode *node,
                                     const NnShaderIndex *index);

/* pointwise.c */
NnShaderFormula nn_shader_elementwise;
const char *nn_shader_type(NnType type);
NnShaderExpr nn_shader_apply(NnShader *sh, NnPointwise pointwise, NnType type,
                             const NnShaderExpr *operands);
NnShaderExpr nn_shader_cast(NnShader *sh, NnType to, NnType from, NnShaderExpr x);
NnShaderExpr nn_shader_literal(NnShader *sh, NnType type, const void *element);
NnShaderExpr nn_shader_identity(NnShader *sh, NnReduction reduction, NnType type);
/* A running reduction. A real maximum keeps its NaNs aside, which is cheaper than selecting at each
 * step. */
typedef struct NnShaderTotal {
    NnShader *sh;
    NnReduction reduction;
    NnType type;
    NnShaderExpr value, nans;
} NnShaderTotal;

NnShaderTotal nn_shader_total(NnShader *sh, NnReduction reduction, NnType type, NnShaderExpr first);
void nn_shader_total_add(const NnShaderTotal *total, NnShaderExpr value);
NnShaderExpr nn_shader_total_end(const NnShaderTotal *total);

/* concat.c */
NnShaderFormula nn_shader_concat;

/* movement.c */
NnShaderFormula nn_shader_reshape, nn_shader_view, nn_shader_pad, nn_shader_gather,
    nn_shader_resample, nn_shader_scatter;

/* Steps from a view or a reshape to the same four elements of its operand, if they lie together. */
bool nn_shader_follow_texel(NnShaderCode *code, NnValue *value, NnShaderIndex *index);

/* The axis of an operand that a light node's lanes run along, or -1 if no axis does. */
int nn_shader_operand_lanes(const NnGraph *graph, const NnNode *node, int operand, int lanes);

/* window.c; a convolution's index has its lanes on the channels. */
NnShaderFormula nn_shader_pool, nn_shader_depthwise, nn_shader_grouped_conv, nn_shader_plain_matmul,
    nn_shader_plane_total;

static inline bool nn_shader_is_depthwise(const NnGraph *graph, const NnNode *node)
{
    return node->op == NN_OP_CONV && node->conv.groups == node->shape.dims[1] &&
           node->conv.groups == nn_graph_operand(graph, node, 0)->shape.dims[1];
}

/* Whether a kernel reads each texel of its input once for each tile of filters, and no more. */
static inline bool nn_shader_is_one_tap(const NnNode *kernel)
{
    if (kernel->op != NN_OP_CONV)
        return kernel->op == NN_OP_MATMUL;
    return kernel->conv.groups == 1 &&
           kernel->conv.window.size[0] * kernel->conv.window.size[1] == 1;
}

/* Moves `index` to operand 0 under tap (ky, kx) of its window, or the nearest place inside. Gives
 * whether it was inside, or NULL if it always is. */
NnShaderExpr nn_shader_move_to_tap(NnShaderCode *code, const NnNode *node, NnShaderIndex *index,
                                   NnShaderExpr ky, NnShaderExpr kx);

/* Operand 0 under tap (ky, kx) of the window at `index`, or `outside` in the padding. */
NnShaderExpr nn_shader_window_tap(NnShaderCode *code, const NnNode *node,
                                  const NnShaderIndex *index, NnShaderExpr ky, NnShaderExpr kx,
                                  NnShaderExpr outside);

/* A convolution's bias at a slice of filters, or zeros. */
NnShaderExpr nn_shader_bias(NnShaderCode *code, const NnNode *node, NnShaderExpr slice);
