/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/kernels/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "shader/blocks/blocks.h"

/* An axis of one element needs no coordinate and has no use for lanes. */
static NnShaderIndex normalised(const NnShape *shape, const NnShaderIndex *index)
{
    NnShaderIndex result = nn_shader_index(-1);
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

static const char *key_of(NnShaderCode *code, NnValue value, const NnShaderIndex *index)
{
    const char *key =
        nn_shader_text(code->sh, "#%d %d %" PRId64, value, index->lanes, index->shift);
    for (int i = 0; i < code->graph->nodes[value]->shape.rank; i++)
        key = nn_shader_text(code->sh, "%s %s", key, index->at[i]);
    return key;
}

/* The slow way, for when the four elements do not lie along an axis further on. */
static NnShaderExpr lane_by_lane(NnShaderCode *code, NnValue value, const NnShaderIndex *index)
{
    const NnNode *node = code->graph->nodes[value];
    NnShaderExpr lanes[4];
    for (int lane = 0; lane < 4; lane++) {
        NnShaderIndex one = *index;
        one.lanes = -1;
        one.shift = 0;
        one.at[index->lanes] = nn_shader_int(
            code->sh, "clamp(%s * 4 + (%" PRId64 "), 0, %" PRId64 ")", index->at[index->lanes],
            index->shift + lane, node->shape.dims[index->lanes] - 1);
        lanes[lane] = nn_shader_value(code, value, &one);
    }
    const char *type = nn_shader_type(node->type);
    return nn_shader_let(code->sh, type, "%s(%s.x, %s.x, %s.x, %s.x)", type, lanes[0], lanes[1],
                         lanes[2], lanes[3]);
}

static NnShaderExpr load_element(NnShader *sh, const NnShape *shape, const NnShaderPlace *place,
                                 const NnShaderIndex *index)
{
    NnShaderIndex texel = *index;
    texel.lanes = place->lanes;
    NnShaderExpr position = place->lanes < 0 ? "0" : index->at[place->lanes];
    if (place->lanes >= 0)
        texel.at[place->lanes] = nn_shader_int(sh, "%s >> 2", position);
    return nn_shader_let(sh, nn_shader_vector_type(place->format), "nn_lane(%s, %s)",
                         nn_shader_fetch(sh, place, nn_shader_texel_of(sh, place, shape, &texel)),
                         position);
}

static NnShaderExpr load_slice(NnShader *sh, const NnShape *shape, const NnShaderPlace *place,
                               NnShaderIndex index, int64_t slices, bool clamped)
{
    NnShaderExpr *slice = &index.at[index.lanes];
    if (slices)
        *slice = nn_shader_int(sh, "%s + (%" PRId64 ")", *slice, slices);
    if (clamped)
        *slice = nn_shader_int(sh, "clamp(%s, 0, %" PRId64 ")", *slice,
                               (shape->dims[index.lanes] - 1) / 4);
    return nn_shader_fetch(sh, place, nn_shader_texel_of(sh, place, shape, &index));
}

static NnShaderExpr load(NnShaderCode *code, NnValue value, const NnShaderPlace *place,
                         const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const NnShape *shape = &code->graph->nodes[value]->shape;
    if (place->lanes == NN_SHADER_BLOCKS &&
        (index->lanes < 0 || nn_shader_lies_in_two_blocks(shape, index)))
        return nn_shader_load_from_blocks(sh, place, shape, index);
    if (index->lanes < 0)
        return load_element(sh, shape, place, index);
    if (index->lanes != place->lanes)
        return lane_by_lane(code, value, index);

    const int lane = (int) (index->shift & 3);
    const int64_t slices = (index->shift - lane) / 4;
    NnShaderExpr low = load_slice(sh, shape, place, *index, slices, lane);
    if (lane == 0)
        return low;
    NnShaderExpr high = load_slice(sh, shape, place, *index, slices + 1, true);
    const char *type = nn_shader_vector_type(place->format);
    return nn_shader_let(sh, type, "%s(%s.%s, %s.%.*s)", type, low, &"xyzw"[lane], high, lane,
                         "xyzw");
}

static NnShaderExpr constant(NnShaderCode *code, NnValue value, const NnShaderIndex *index,
                             NnShaderFormat format)
{
    NnTensor *tensor = code->graph->nodes[value]->constant;
    const size_t size = nn_types[tensor->type].size;
    if (memcmp(tensor->data, (char *) tensor->data + size, tensor->size - size) == 0)
        return nn_shader_literal(code->sh, tensor->type, tensor->data);

    /* Lanes on a short axis would waste up to three quarters of a large tensor. */
    int lanes = index->lanes;
    for (int i = 0; index->lanes < 0 && i < tensor->shape.rank; i++) {
        if (lanes < 0 || tensor->shape.dims[i] >= MIN(tensor->shape.dims[lanes], 16))
            lanes = i;
    }
    const NnShaderPlace place =
        nn_shader_constants_place(code->constants, code->sh, tensor, lanes, format);
    return load(code, value, &place, index);
}

static bool has_vector_form(const NnGraph *graph, const NnNode *node, const NnShaderIndex *index)
{
    const int lanes = index->lanes;
    if (lanes < 0 || nn_op_is_elementwise(node->op) || nn_op_is_heavy(node->op))
        return true;
    if (node->op == NN_OP_VIEW && node->view.axis[lanes] < 0)
        return true;
    const int operand_lanes = nn_shader_operand_lanes(graph, node, 0, lanes);
    if (operand_lanes < 0 || node->op != NN_OP_RESHAPE || index->shift % 4 == 0)
        return operand_lanes >= 0;
    return nn_graph_operand(graph, node, 0)->shape.dims[operand_lanes] == node->shape.dims[lanes];
}

static NnShaderExpr compute(NnShaderCode *code, NnValue value, const NnShaderIndex *index)
{
    static NnShaderFormula *const formulas[NN_OP_COUNT] = {
        [NN_OP_POINTWISE] = nn_shader_elementwise,
        [NN_OP_CAST] = nn_shader_elementwise,
        [NN_OP_RESHAPE] = nn_shader_reshape,
        [NN_OP_VIEW] = nn_shader_view,
        [NN_OP_PAD] = nn_shader_pad,
        [NN_OP_CONCAT] = nn_shader_concat,
        [NN_OP_GATHER] = nn_shader_gather,
        [NN_OP_RESAMPLE] = nn_shader_resample,
        [NN_OP_CONV] = nn_shader_grouped_conv,
        [NN_OP_MATMUL] = nn_shader_plain_matmul,
        [NN_OP_POOL] = nn_shader_pool,
        [NN_OP_REDUCE] = nn_shader_plane_total,
        [NN_OP_SCATTER] = nn_shader_scatter,
    };
    const NnNode *node = code->graph->nodes[value];
    if (node->op == NN_OP_CONSTANT)
        return constant(code, value, index, nn_shader_format_of(node->type));
    if (code->places[value].storage && value != code->result)
        return load(code, value, &code->places[value], index);
    if (code->held_origin && value == code->held)
        return nn_shader_var(code->sh, "vec4", "uintBitsToFloat(scratch[%s + %s])",
                             code->held_origin,
                             nn_shader_flatten(code->sh, &node->shape, NN_AXES(1, 4), index));
    if (!has_vector_form(code->graph, node, index))
        return lane_by_lane(code, value, index);
    return (nn_shader_is_depthwise(code->graph, node) ? nn_shader_depthwise
                                                      : formulas[node->op])(code, node, index);
}

NnShaderExpr nn_shader_value(NnShaderCode *code, NnValue value, const NnShaderIndex *given)
{
    const NnShaderIndex index = normalised(&code->graph->nodes[value]->shape, given);
    const char *key = key_of(code, value, &index);
    NnShaderExpr result = nn_shader_recall(code->sh, key);
    if (!result) {
        result = compute(code, value, &index);
        nn_shader_remember(code->sh, key, result);
    }
    return result;
}

bool nn_shader_is_constant_below(const NnNode *node, float limit)
{
    if (node->op != NN_OP_CONSTANT)
        return false;
    bool below = true;
    for (int64_t i = 0, count = nn_tensor_count(node->constant); i < count; i++)
        below &= fabsf(((const float *) node->constant->data)[i]) <= limit;
    return below;
}

static bool fits_halves(NnShaderCode *code, NnValue value)
{
    const char *key = nn_shader_text(code->sh, "#%d fits", value);
    if (!nn_shader_recall(code->sh, key))
        nn_shader_remember(code->sh, key,
                           nn_shader_is_constant_below(code->graph->nodes[value], 65504) ? "yes"
                                                                                         : "");
    return *nn_shader_recall(code->sh, key);
}

NnShaderFormat nn_shader_weight_format(NnShaderCode *code, NnValue value)
{
    return code->half_weights && fits_halves(code, value) ? NN_SHADER_HALF : NN_SHADER_FLOAT;
}

NnShaderExpr nn_shader_weights(NnShaderCode *code, NnValue value, const NnShaderIndex *given)
{
    const NnNode *node = code->graph->nodes[value];
    if (nn_shader_weight_format(code, value) != NN_SHADER_HALF)
        return nn_shader_value(code, value, given);
    const NnShaderIndex index = normalised(&node->shape, given);
    return constant(code, value, &index, NN_SHADER_HALF);
}

NnShaderExpr nn_shader_broadcast(NnShaderCode *code, NnValue value, int rank,
                                 const NnShaderIndex *index)
{
    const int missing = rank - code->graph->nodes[value]->shape.rank;
    NnShaderIndex at = nn_shader_index(MAX(index->lanes - missing, -1));
    at.shift = index->shift;
    for (int k = missing; k < rank; k++)
        at.at[k - missing] = index->at[k];
    return nn_shader_value(code, value, &at);
}

static NnValue find_guest(const NnShaderCode *code, NnValue value, GHashTable *seen)
{
    const NnNode *node = code->graph->nodes[value];
    if (code->places[value].storage || !g_hash_table_add(seen, GINT_TO_POINTER(value)))
        return NN_NONE;
    NnValue found = nn_op_is_heavy(node->op) ? value : NN_NONE;
    for (int i = 0; found == NN_NONE && nn_op_is_elementwise(node->op) && i < node->n_inputs; i++)
        found = find_guest(code, node->inputs[i], seen);
    return found;
}

NnValue nn_shader_find_guest(const NnShaderCode *code, NnValue value)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    return find_guest(code, value, seen);
}

void nn_shader_assume(NnShaderCode *code, NnValue value, const NnShaderIndex *index,
                      NnShaderExpr known)
{
    const NnShaderIndex at = normalised(&code->graph->nodes[value]->shape, index);
    nn_shader_remember(code->sh, key_of(code, value, &at), known);
}

NnShaderExpr nn_shader_result(NnShaderCode *code, const NnShaderIndex *index, NnValue anchor,
                              NnShaderExpr value)
{
    if (anchor != NN_NONE)
        nn_shader_assume(code, anchor, index, value);
    return nn_shader_value(code, code->result, index);
}

void nn_shader_store_result(NnShaderCode *code, const NnShaderIndex *index, NnValue anchor,
                            NnShaderExpr value)
{
    const NnShape *shape = &code->graph->nodes[code->result]->shape;
    NnShaderExpr result = nn_shader_result(code, index, anchor, value);
    const NnShaderPlace *place = &code->places[code->result];
    nn_shader_put(code->sh, place, nn_shader_texel_of(code->sh, place, shape, index), result);
}
