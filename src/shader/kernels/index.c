/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "shader/kernels/value.h"

NnShaderIndex nn_shader_index(int lanes)
{
    NnShaderIndex index = {.lanes = lanes};
    for (int i = 0; i < NN_MAX_RANK; i++)
        index.at[i] = "0";
    return index;
}

static NnShaderExpr flat_text(NnShader *sh, const NnShape *shape, NnAxes axes,
                              const NnShaderIndex *index)
{
    NnShaderExpr text = NULL;
    for (int i = 0; i < shape->rank; i++) {
        if (!(axes & NN_AXIS(i)) || shape->dims[i] == 1)
            continue;
        const int64_t stride = nn_shape_product(shape, axes & ~NN_AXES(0, i + 1));
        NnShaderExpr term =
            stride == 1 ? index->at[i] : nn_shader_text(sh, "%s * %" PRId64, index->at[i], stride);
        text = text ? nn_shader_text(sh, "%s + %s", text, term) : term;
    }
    return text ? text : "0";
}

NnShaderExpr nn_shader_flatten(NnShader *sh, const NnShape *shape, NnAxes axes,
                               const NnShaderIndex *index)
{
    return nn_shader_int(sh, "%s", flat_text(sh, shape, axes, index));
}

void nn_shader_unflatten(NnShader *sh, const NnShape *shape, NnAxes axes, NnShaderExpr flat,
                         NnShaderIndex *index)
{
    NnShaderExpr rest = flat;
    for (int i = shape->rank - 1; i >= 0; i--) {
        const int64_t size = shape->dims[i];
        if (!(axes & NN_AXIS(i)))
            continue;
        if (size == 1) {
            index->at[i] = "0";
        } else if (nn_shape_product(shape, axes & NN_AXES(0, i)) == 1) {
            index->at[i] = rest;
        } else {
            /* Unsigned division by a constant is the cheaper one. */
            NnShaderExpr quotient = nn_shader_int(sh, "int(uint(%s) / %" PRId64 "u)", rest, size);
            index->at[i] = nn_shader_int(sh, "%s - %s * %" PRId64, rest, quotient, size);
            rest = quotient;
        }
    }
    /* Flattening these again gives `flat` back, and the divisions become dead code. */
    nn_shader_remember(sh, flat_text(sh, shape, axes, index), flat);
}

static NnAxes other_axes(const NnShape *shape, int lanes)
{
    return NN_AXES(0, shape->rank) & ~(lanes < 0 ? 0 : NN_AXIS(lanes));
}

NnShaderExpr nn_shader_texel_of(NnShader *sh, const NnShaderPlace *in, const NnShape *shape,
                                const NnShaderIndex *index)
{
    const NnAxes others = other_axes(shape, index->lanes);
    NnShaderExpr place = nn_shader_flatten(sh, shape, others, index);
    if (index->lanes < 0 || shape->dims[index->lanes] <= 4)
        return place;
    return nn_shader_int(sh, "%s * %" PRId64 " + %s", index->at[index->lanes],
                         nn_round_up(nn_shape_product(shape, others), 1 << in->layer_shift), place);
}

NnShaderIndex nn_shader_index_of(NnShader *sh, const NnShape *shape, int lanes, NnShaderExpr texel)
{
    const NnAxes others = other_axes(shape, lanes);
    const NnShape slices =
        NN_SHAPE(lanes < 0 ? 1 : nn_div_up(shape->dims[lanes], 4), nn_shape_product(shape, others));
    NnShaderIndex split = nn_shader_index(-1), index = nn_shader_index(lanes);
    nn_shader_unflatten(sh, &slices, NN_AXES(0, 2), texel, &split);
    nn_shader_unflatten(sh, shape, others, split.at[1], &index);
    if (lanes >= 0)
        index.at[lanes] = split.at[0];
    return index;
}

/* Axes are regrouped in the shortest runs that have as many elements on both sides. */
static void regroup(NnShader *sh, const NnShape *from, const NnShaderIndex *index,
                    const NnShape *to, NnShaderIndex *result)
{
    for (int i = 0, k = 0; i < from->rank && k < to->rank;) {
        const int first_i = i, first_k = k;
        int64_t a = from->dims[i++], b = to->dims[k++];
        while (a != b) {
            if (a < b)
                a *= from->dims[i++];
            else
                b *= to->dims[k++];
        }
        nn_shader_unflatten(sh, to, NN_AXES(first_k, k),
                            nn_shader_flatten(sh, from, NN_AXES(first_i, i), index), result);
    }
}

NnShaderIndex nn_shader_reshape_index(NnShader *sh, const NnShape *from, const NnShaderIndex *index,
                                      const NnShape *to, int lanes)
{
    NnShape a = nn_shader_texel_shape(from, index->lanes), b = nn_shader_texel_shape(to, lanes);
    NnShaderIndex source = *index, result = nn_shader_index(lanes);
    const bool same_axis = lanes >= 0 && from->dims[index->lanes] == to->dims[lanes];
    if (same_axis)
        a.dims[index->lanes] = b.dims[lanes] = 1;
    else if (index->shift)
        source.at[index->lanes] =
            nn_shader_int(sh, "%s + (%" PRId64 ")", index->at[index->lanes], index->shift / 4);

    regroup(sh, &a, &source, &b, &result);
    if (same_axis) {
        result.at[lanes] = index->at[index->lanes];
        result.shift = index->shift;
    }
    return result;
}

static int64_t floor_quarter(int64_t x)
{
    return (x - (x & 3)) / 4;
}

NnShaderOverlap nn_shader_overlap(const NnShaderIndex *index, int axis, int64_t start, int64_t size)
{
    if (axis != index->lanes)
        return (NnShaderOverlap){start, start + size - 1};
    return (NnShaderOverlap){floor_quarter(start - index->shift),
                             floor_quarter(start + size - 1 - index->shift)};
}

void nn_shader_enter_part(NnShader *sh, NnShaderIndex *index, int axis, int64_t start)
{
    if (axis == index->lanes)
        index->shift -= start;
    else if (start)
        index->at[axis] = nn_shader_int(sh, "%s - %" PRId64, index->at[axis], start);
}

NnShaderExpr nn_shader_lane_positions(NnShader *sh, const NnShaderIndex *index)
{
    return nn_shader_let(sh, "ivec4", "%s * 4 + (%" PRId64 ") + ivec4(0, 1, 2, 3)",
                         index->at[index->lanes], index->shift);
}

NnShaderExpr nn_shader_lanes_inside(NnShader *sh, const NnShape *shape, const NnShaderIndex *index)
{
    if (index->lanes < 0 || (shape->dims[index->lanes] % 4 == 0 && index->shift % 4 == 0))
        return NULL;
    return nn_shader_let(sh, "bvec4", "lessThan(uvec4(%s), uvec4(%" PRId64 "))",
                         nn_shader_lane_positions(sh, index), shape->dims[index->lanes]);
}
