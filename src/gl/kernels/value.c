/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/kernels/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "gl/blocks/blocks.h"

/* An axis of one element needs no coordinate and has no use for lanes. */
static NnGlIndex normalised(const NnShape *shape, const NnGlIndex *index)
{
    NnGlIndex result = nn_gl_index(-1);
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] > 1)
            result.at[i] = index->at[i];
    }
    if (index->lanes >= 0 && shape->dims[index->lanes] > 1) {
        result.lanes = index->lanes;
        result.shift = index->shift;
    }
    return result;
}

static const char *key_of(NnGlCode *code, NnValue value, const NnGlIndex *index)
{
    const char *key = nn_gl_text(code->sh, "#%d %d %" PRId64, value, index->lanes, index->shift);
    for (int i = 0; i < code->graph->nodes[value]->shape.rank; i++)
        key = nn_gl_text(code->sh, "%s %s", key, index->at[i]);
    return key;
}

/* The slow way, for when the four elements do not lie along an axis further on. */
static NnGlExpr lane_by_lane(NnGlCode *code, NnValue value, const NnGlIndex *index)
{
    const NnNode *node = code->graph->nodes[value];
    NnGlExpr lanes[4];
    for (int lane = 0; lane < 4; lane++) {
        NnGlIndex one = *index;
        one.lanes = -1;
        one.shift = 0;
        one.at[index->lanes] = nn_gl_int(code->sh, "clamp(%s * 4 + (%" PRId64 "), 0, %" PRId64 ")",
                                         index->at[index->lanes], index->shift + lane,
                                         node->shape.dims[index->lanes] - 1);
        lanes[lane] = nn_gl_value(code, value, &one);
    }
    const char *type = nn_gl_type(node->type);
    return nn_gl_let(code->sh, type, "%s(%s.x, %s.x, %s.x, %s.x)", type, lanes[0], lanes[1],
                     lanes[2], lanes[3]);
}

static NnGlExpr load_element(NnGlShader *sh, const NnShape *shape, const NnGlPlace *place,
                             const NnGlIndex *index)
{
    NnGlIndex texel = *index;
    texel.lanes = place->lanes;
    NnGlExpr position = place->lanes < 0 ? "0" : index->at[place->lanes];
    if (place->lanes >= 0)
        texel.at[place->lanes] = nn_gl_int(sh, "%s >> 2", position);
    return nn_gl_let(sh, nn_gl_vector_type(place->format), "nn_lane(%s, %s)",
                     nn_gl_fetch(sh, place, nn_gl_texel_of(sh, place, shape, &texel)), position);
}

static NnGlExpr load_slice(NnGlShader *sh, const NnShape *shape, const NnGlPlace *place,
                           NnGlIndex index, int64_t slices, bool clamped)
{
    NnGlExpr *slice = &index.at[index.lanes];
    if (slices)
        *slice = nn_gl_int(sh, "%s + (%" PRId64 ")", *slice, slices);
    if (clamped)
        *slice =
            nn_gl_int(sh, "clamp(%s, 0, %" PRId64 ")", *slice, (shape->dims[index.lanes] - 1) / 4);
    return nn_gl_fetch(sh, place, nn_gl_texel_of(sh, place, shape, &index));
}

static NnGlExpr load(NnGlCode *code, NnValue value, const NnGlPlace *place, const NnGlIndex *index)
{
    NnGlShader *sh = code->sh;
    const NnShape *shape = &code->graph->nodes[value]->shape;
    if (place->lanes == NN_GL_BLOCKS &&
        (index->lanes < 0 || nn_gl_lies_in_two_blocks(shape, index)))
        return nn_gl_load_from_blocks(sh, place, shape, index);
    if (index->lanes < 0)
        return load_element(sh, shape, place, index);
    if (index->lanes != place->lanes)
        return lane_by_lane(code, value, index);

    const int lane = (int) (index->shift & 3);
    const int64_t slices = (index->shift - lane) / 4;
    NnGlExpr low = load_slice(sh, shape, place, *index, slices, lane);
    if (lane == 0)
        return low;
    NnGlExpr high = load_slice(sh, shape, place, *index, slices + 1, true);
    const char *type = nn_gl_vector_type(place->format);
    return nn_gl_let(sh, type, "%s(%s.%s, %s.%.*s)", type, low, &"xyzw"[lane], high, lane, "xyzw");
}

static NnGlExpr constant(NnGlCode *code, NnValue value, const NnGlIndex *index, NnGlFormat format)
{
    NnTensor *tensor = code->graph->nodes[value]->constant;
    const size_t size = nn_types[tensor->type].size;
    if (memcmp(tensor->data, (char *) tensor->data + size, tensor->size - size) == 0)
        return nn_gl_literal(code->sh, tensor->type, tensor->data);

    /* Lanes on a short axis would waste up to three quarters of a large tensor. */
    int lanes = index->lanes;
    for (int i = 0; index->lanes < 0 && i < tensor->shape.rank; i++) {
        if (lanes < 0 || tensor->shape.dims[i] >= MIN(tensor->shape.dims[lanes], 16))
            lanes = i;
    }
    const NnGlPlace place = nn_gl_constants_place(code->constants, code->sh, tensor, lanes, format);
    return load(code, value, &place, index);
}

static bool has_vector_form(const NnGraph *graph, const NnNode *node, const NnGlIndex *index)
{
    const int lanes = index->lanes;
    if (lanes < 0 || nn_op_is_elementwise(node->op) || nn_op_is_heavy(node->op))
        return true;
    if (node->op == NN_OP_VIEW && node->view.axis[lanes] < 0)
        return true;
    const int operand_lanes = nn_gl_operand_lanes(graph, node, 0, lanes);
    if (operand_lanes < 0 || node->op != NN_OP_RESHAPE || index->shift % 4 == 0)
        return operand_lanes >= 0;
    return nn_graph_operand(graph, node, 0)->shape.dims[operand_lanes] == node->shape.dims[lanes];
}

static NnGlExpr compute(NnGlCode *code, NnValue value, const NnGlIndex *index)
{
    static NnGlFormula *const formulas[NN_OP_COUNT] = {
        [NN_OP_POINTWISE] = nn_gl_elementwise,
        [NN_OP_CAST] = nn_gl_elementwise,
        [NN_OP_RESHAPE] = nn_gl_reshape,
        [NN_OP_VIEW] = nn_gl_view,
        [NN_OP_PAD] = nn_gl_pad,
        [NN_OP_CONCAT] = nn_gl_concat,
        [NN_OP_GATHER] = nn_gl_gather,
        [NN_OP_RESAMPLE] = nn_gl_resample,
        [NN_OP_CONV] = nn_gl_grouped_conv,
        [NN_OP_MATMUL] = nn_gl_plain_matmul,
        [NN_OP_POOL] = nn_gl_pool,
        [NN_OP_SCATTER] = nn_gl_scatter,
    };
    const NnNode *node = code->graph->nodes[value];
    if (node->op == NN_OP_CONSTANT)
        return constant(code, value, index, nn_gl_format_of(node->type));
    if (code->places[value].storage && value != code->result)
        return load(code, value, &code->places[value], index);
    if (!has_vector_form(code->graph, node, index))
        return lane_by_lane(code, value, index);
    return (nn_gl_is_depthwise(code->graph, node) ? nn_gl_depthwise
                                                  : formulas[node->op])(code, node, index);
}

NnGlExpr nn_gl_value(NnGlCode *code, NnValue value, const NnGlIndex *given)
{
    const NnGlIndex index = normalised(&code->graph->nodes[value]->shape, given);
    const char *key = key_of(code, value, &index);
    NnGlExpr result = nn_gl_recall(code->sh, key);
    if (!result) {
        result = compute(code, value, &index);
        nn_gl_remember(code->sh, key, result);
    }
    return result;
}

static bool fits_halves(NnGlCode *code, NnValue value)
{
    const char *key = nn_gl_text(code->sh, "#%d fits", value);
    const NnTensor *tensor = code->graph->nodes[value]->constant;
    if (!nn_gl_recall(code->sh, key)) {
        bool fits = true;
        for (int64_t i = 0, count = nn_tensor_count(tensor); i < count; i++)
            fits &= fabsf(((const float *) tensor->data)[i]) <= 65504;
        nn_gl_remember(code->sh, key, fits ? "yes" : "");
    }
    return *nn_gl_recall(code->sh, key);
}

NnGlFormat nn_gl_weight_format(NnGlCode *code, NnValue value)
{
    const bool is_constant = code->graph->nodes[value]->op == NN_OP_CONSTANT;
    return code->half_weights && is_constant && fits_halves(code, value) ? NN_GL_HALF : NN_GL_FLOAT;
}

NnGlExpr nn_gl_weights(NnGlCode *code, NnValue value, const NnGlIndex *given)
{
    const NnNode *node = code->graph->nodes[value];
    if (nn_gl_weight_format(code, value) != NN_GL_HALF)
        return nn_gl_value(code, value, given);
    const NnGlIndex index = normalised(&node->shape, given);
    return constant(code, value, &index, NN_GL_HALF);
}

NnGlExpr nn_gl_result(NnGlCode *code, const NnGlIndex *index, NnValue anchor, NnGlExpr value)
{
    const NnShape *shape = &code->graph->nodes[code->result]->shape;
    if (anchor != NN_NONE) {
        const NnGlIndex at = normalised(shape, index);
        nn_gl_remember(code->sh, key_of(code, anchor, &at), value);
    }
    return nn_gl_value(code, code->result, index);
}

void nn_gl_store_result(NnGlCode *code, const NnGlIndex *index, NnValue anchor, NnGlExpr value)
{
    const NnShape *shape = &code->graph->nodes[code->result]->shape;
    NnGlExpr result = nn_gl_result(code, index, anchor, value);
    const NnGlPlace *place = &code->places[code->result];
    nn_gl_put(code->sh, place, nn_gl_texel_of(code->sh, place, shape, index), result);
}
