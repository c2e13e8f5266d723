/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "gl/kernels/value.h"

NnGlIndex nn_gl_index(int lanes)
{
    NnGlIndex index = {.lanes = lanes};
    for (int i = 0; i < NN_MAX_RANK; i++)
        index.at[i] = "0";
    return index;
}

static NnGlExpr flat_text(NnGlShader *sh, const NnShape *shape, NnAxes axes, const NnGlIndex *index)
{
    NnGlExpr text = NULL;
    for (int i = 0; i < shape->rank; i++) {
        if (!(axes & NN_AXIS(i)) || shape->dims[i] == 1)
            continue;
        const int64_t stride = nn_shape_product(shape, axes & ~NN_AXES(0, i + 1));
        NnGlExpr term =
            stride == 1 ? index->at[i] : nn_gl_text(sh, "%s * %" PRId64, index->at[i], stride);
        text = text ? nn_gl_text(sh, "%s + %s", text, term) : term;
    }
    return text ? text : "0";
}

NnGlExpr nn_gl_flatten(NnGlShader *sh, const NnShape *shape, NnAxes axes, const NnGlIndex *index)
{
    return nn_gl_int(sh, "%s", flat_text(sh, shape, axes, index));
}

void nn_gl_unflatten(NnGlShader *sh, const NnShape *shape, NnAxes axes, NnGlExpr flat,
                     NnGlIndex *index)
{
    NnGlExpr rest = flat;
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
            NnGlExpr quotient = nn_gl_int(sh, "int(uint(%s) / %" PRId64 "u)", rest, size);
            index->at[i] = nn_gl_int(sh, "%s - %s * %" PRId64, rest, quotient, size);
            rest = quotient;
        }
    }
    /* Flattening these again gives `flat` back, and the divisions become dead code. */
    nn_gl_remember(sh, flat_text(sh, shape, axes, index), flat);
}

static NnAxes other_axes(const NnShape *shape, int lanes)
{
    return NN_AXES(0, shape->rank) & ~(lanes < 0 ? 0 : NN_AXIS(lanes));
}

NnGlExpr nn_gl_texel_of(NnGlShader *sh, const NnGlPlace *in, const NnShape *shape,
                        const NnGlIndex *index)
{
    const NnAxes others = other_axes(shape, index->lanes);
    NnGlExpr place = nn_gl_flatten(sh, shape, others, index);
    if (index->lanes < 0 || shape->dims[index->lanes] <= 4)
        return place;
    return nn_gl_int(sh, "%s * %" PRId64 " + %s", index->at[index->lanes],
                     nn_round_up(nn_shape_product(shape, others), 1 << in->layer_shift), place);
}

NnGlIndex nn_gl_index_of(NnGlShader *sh, const NnShape *shape, int lanes, NnGlExpr texel)
{
    const NnAxes others = other_axes(shape, lanes);
    const NnShape slices =
        NN_SHAPE(lanes < 0 ? 1 : nn_div_up(shape->dims[lanes], 4), nn_shape_product(shape, others));
    NnGlIndex split = nn_gl_index(-1), index = nn_gl_index(lanes);
    nn_gl_unflatten(sh, &slices, NN_AXES(0, 2), texel, &split);
    nn_gl_unflatten(sh, shape, others, split.at[1], &index);
    if (lanes >= 0)
        index.at[lanes] = split.at[0];
    return index;
}

/* Axes are regrouped in the shortest runs that have as many elements on both sides. */
static void regroup(NnGlShader *sh, const NnShape *from, const NnGlIndex *index, const NnShape *to,
                    NnGlIndex *result)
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
        nn_gl_unflatten(sh, to, NN_AXES(first_k, k),
                        nn_gl_flatten(sh, from, NN_AXES(first_i, i), index), result);
    }
}

NnGlIndex nn_gl_reshape_index(NnGlShader *sh, const NnShape *from, const NnGlIndex *index,
                              const NnShape *to, int lanes)
{
    NnShape a = nn_gl_texel_shape(from, index->lanes), b = nn_gl_texel_shape(to, lanes);
    NnGlIndex source = *index, result = nn_gl_index(lanes);
    const bool same_axis = lanes >= 0 && from->dims[index->lanes] == to->dims[lanes];
    if (same_axis)
        a.dims[index->lanes] = b.dims[lanes] = 1;
    else if (index->shift)
        source.at[index->lanes] =
            nn_gl_int(sh, "%s + (%" PRId64 ")", index->at[index->lanes], index->shift / 4);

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

NnGlOverlap nn_gl_overlap(const NnGlIndex *index, int axis, int64_t start, int64_t size)
{
    if (axis != index->lanes)
        return (NnGlOverlap){start, start + size - 1};
    return (NnGlOverlap){floor_quarter(start - index->shift),
                         floor_quarter(start + size - 1 - index->shift)};
}

void nn_gl_enter_part(NnGlShader *sh, NnGlIndex *index, int axis, int64_t start)
{
    if (axis == index->lanes)
        index->shift -= start;
    else if (start)
        index->at[axis] = nn_gl_int(sh, "%s - %" PRId64, index->at[axis], start);
}

NnGlExpr nn_gl_lane_positions(NnGlShader *sh, const NnGlIndex *index)
{
    return nn_gl_let(sh, "ivec4", "%s * 4 + (%" PRId64 ") + ivec4(0, 1, 2, 3)",
                     index->at[index->lanes], index->shift);
}

NnGlExpr nn_gl_lanes_inside(NnGlShader *sh, const NnShape *shape, const NnGlIndex *index)
{
    if (index->lanes < 0 || (shape->dims[index->lanes] % 4 == 0 && index->shift % 4 == 0))
        return NULL;
    return nn_gl_let(sh, "bvec4", "lessThan(uvec4(%s), uvec4(%" PRId64 "))",
                     nn_gl_lane_positions(sh, index), shape->dims[index->lanes]);
}
