/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A concat is read from its parts. In general that takes a branch for each. But where every part
 * is a run of texels in one buffer, only the address is chosen, and a kernel's loads still go out
 * together: in a small convolution that halves the time. */
#include <inttypes.h>

#include "shader/kernels/value.h"

typedef struct Choice {
    NnShaderExpr position; /* the concat's slice */
    const NnShaderPlace *place;
    NnShaderExpr texel;
    NnShaderExpr low, high; /* the chosen part's elements, without its padding */
    bool padded;
} Choice;

static NnShaderExpr choose(NnShader *sh, const Choice *choice, int64_t start,
                           NnShaderExpr from_there, NnShaderExpr before)
{
    return start ? nn_shader_int(sh, "%s >= %" PRId64 " ? %s : %s", choice->position, start / 4,
                                 from_there, before)
                 : from_there;
}

/* Zeros that fill up the first and last texel, and nothing else. */
static bool pads_texels(const NnShaderCode *code, const NnNode *node, int lanes)
{
    if (node->op != NN_OP_PAD || node->pad.mode != NN_PAD_CONSTANT)
        return false;
    const NnNode *fill = nn_graph_operand(code->graph, node, 1);
    bool ok = fill->op == NN_OP_CONSTANT && nn_tensor_real(fill->constant, 0) == 0;
    for (int k = 0; k < node->shape.rank; k++)
        ok &= MAX(node->pad.before[k], node->pad.after[k]) < (k == lanes ? 4 : 1);
    return ok;
}

/* Adds the part that starts at element `start`; `at` is relative to it. */
static bool add_part(NnShaderCode *code, NnValue value, NnShaderIndex at, int64_t start,
                     Choice *choice)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[value];
    int64_t low = start, size = node->shape.dims[at.lanes];
    if (!code->places[value].storage && pads_texels(code, node, at.lanes)) {
        at.shift -= node->pad.before[at.lanes];
        low += node->pad.before[at.lanes];
        value = node->inputs[0];
        size = code->graph->nodes[value]->shape.dims[at.lanes];
        choice->padded = true;
    }
    while (!code->places[value].storage) {
        if (!nn_shader_follow_texel(code, &value, &at))
            return false;
    }

    const NnShaderPlace *place = &code->places[value];
    if (place->lanes != at.lanes || at.shift % 4 != 0 || !place->storage->is_buffer ||
        (choice->place &&
         (choice->place->storage != place->storage || choice->place->format != place->format)))
        return false;
    at.at[at.lanes] = nn_shader_int(sh, "%s + (%" PRId64 ")", at.at[at.lanes], at.shift / 4);
    choice->place = place;
    choice->texel = choose(
        sh, choice, start,
        nn_shader_address(sh, place,
                          nn_shader_texel_of(sh, place, &code->graph->nodes[value]->shape, &at)),
        choice->texel);
    choice->low = choose(sh, choice, start, nn_shader_text(sh, "%" PRId64, low), choice->low);
    choice->high =
        choose(sh, choice, start, nn_shader_text(sh, "%" PRId64, low + size), choice->high);
    return true;
}

static bool add_parts(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index,
                      int64_t start, Choice *choice)
{
    for (int i = 0; i < node->n_inputs; i++) {
        const NnNode *part = nn_graph_operand(code->graph, node, i);
        const bool nested = part->op == NN_OP_CONCAT && part->axis == node->axis &&
                            !code->places[node->inputs[i]].storage;
        NnShaderIndex at = *index;
        at.shift = -start;
        if (start % 4 != 0 || !(nested ? add_parts(code, part, index, start, choice)
                                       : add_part(code, node->inputs[i], at, start, choice)))
            return false;
        start += part->shape.dims[node->axis];
    }
    return true;
}

static NnShaderExpr by_address(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    Choice choice = {index->at[node->axis]};
    if (!sh->caps->buffer_activations || index->lanes != node->axis || index->shift ||
        !add_parts(code, node, index, 0, &choice))
        return NULL;

    NnShaderExpr value = nn_shader_fetch_at(sh, choice.place, choice.texel);
    if (!choice.padded)
        return value;
    const char *type = nn_shader_type(node->type);
    return nn_shader_let(sh, type, "nn_select(lessThan(uvec4(%s - %s), uvec4(%s - %s)), %s, %s(0))",
                         nn_shader_lane_positions(sh, index), choice.low, choice.high, choice.low,
                         value, type);
}

static NnShaderExpr by_branches(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShader *sh = code->sh;
    const int axis = node->axis;
    const char *type = nn_shader_type(node->type);
    NnShaderExpr result = nn_shader_var(sh, type, "%s(0)", type), position = index->at[axis];

    int64_t start = 0;
    for (int i = 0; i < node->n_inputs; i++) {
        const NnShape *part = &nn_graph_operand(code->graph, node, i)->shape;
        const NnShaderOverlap range = nn_shader_overlap(index, axis, start, part->dims[axis]);
        nn_shader_open(sh, "if (%s >= %" PRId64 " && %s <= %" PRId64 ")", position, range.first,
                       position, range.last);
        NnShaderIndex at = *index;
        nn_shader_enter_part(sh, &at, axis, start);
        NnShaderExpr value = nn_shader_value(code, node->inputs[i], &at);
        /* A part that starts inside a texel keeps the lanes before it. */
        if (axis == at.lanes && at.shift % 4 != 0 && i > 0)
            value = nn_shader_text(sh, "nn_select(%s, %s, %s)",
                                   nn_shader_lanes_inside(sh, part, &at), value, result);
        nn_shader_line(sh, "%s = %s;", result, value);
        nn_shader_close(sh);
        start += part->dims[axis];
    }
    return result;
}

NnShaderExpr nn_shader_concat(NnShaderCode *code, const NnNode *node, const NnShaderIndex *index)
{
    NnShaderExpr value = by_address(code, node, index);
    return value ? value : by_branches(code, node, index);
}
