/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that keep all of their input's elements. */
#include "import/onnx/operators/operators.h"

static NnValue identity(OnnxCall *c)
{
    return onnx_input(c, 0);
}

static NnValue dropout(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    onnx_ignore(c, "ratio");
    onnx_ignore(c, "seed");
    onnx_ignore(c, "is_test");
    onnx_optional(c, 1);
    if (onnx_known_int(c, 2, 0)) {
        const NnTensor *ratio = onnx_known(c, 1);
        if (!ratio || nn_tensor_count(ratio) != 1 || nn_tensor_real(ratio, 0) != 0)
            return onnx_refuse(c, "training mode is not supported");
    }
    if (onnx_wants_output(c, 1))
        onnx_set_output(
            c, 1,
            nn_full(c->b, c->opset < 10 ? nn_type_of(c->b, x) : NN_BOOL, nn_shape_of(c->b, x), 1));
    return x;
}

static NnValue reshape(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const NnShape *from = nn_shape_of(c->b, x);
    const OnnxList sizes = onnx_list(c, "shape", 1);
    const bool zero_copies = !onnx_flag(c, "allowzero", false);
    NnShape shape = onnx_list_shape(c, &sizes);
    int open = -1;
    double known = 1; /* which cannot overflow */
    for (int k = 0; k < shape.rank; k++) {
        if (shape.dims[k] == 0 && zero_copies && k < from->rank)
            shape.dims[k] = from->dims[k];
        if (shape.dims[k] == -1 && open < 0)
            open = k;
        else
            known *= (double) shape.dims[k];
    }
    const double count = (double) nn_shape_count(from);
    const int64_t rest = known >= 1 ? (int64_t) (count / known) : -1;
    if (open >= 0) {
        NN_REQUIRE(c->b, rest >= 0 && (double) rest * known == count, "%s cannot be reshaped to %s",
                   NN_SHAPE_TEXT(from), NN_SHAPE_TEXT(&shape));
        shape.dims[open] = rest;
    }
    return nn_reshape(c->b, x, &shape);
}

static NnValue flatten(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    const int axis = onnx_int(c, "axis", 1) == rank ? rank : onnx_axis(c, 1, rank);
    return nn_merge_axes(c->b, nn_merge_axes(c->b, x, axis, rank), 0, axis);
}

static NnValue squeeze(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    OnnxList list = onnx_list(c, "axes", 1);
    if (list.count)
        return nn_squeeze(c->b, x, onnx_check_axes(c, &list, rank));
    NnAxes ones = 0;
    for (int k = 0; k < rank; k++)
        ones |= nn_dim_of(c->b, x, k) == 1 ? NN_AXIS(k) : 0;
    return nn_squeeze(c->b, x, ones);
}

static NnValue unsqueeze(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    OnnxList list = onnx_list(c, "axes", 1);
    const NnAxes axes = onnx_check_axes(c, &list, nn_rank_of(c->b, x) + list.count);
    NN_REQUIRE(c->b, list.given && __builtin_popcount(axes) == list.count,
               "the axes are missing or repeated");
    return nn_unsqueeze(c->b, x, axes);
}

static NnValue transpose(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    const OnnxList perm = onnx_list(c, "perm", -1);
    NN_REQUIRE(c->b, perm.count == 0 || perm.count == rank, "an order of %d axes does not fit %s",
               perm.count, NN_SHAPE_TEXT_OF(c->b, x));
    int order[NN_MAX_RANK];
    for (int k = 0; k < rank; k++)
        order[k] = perm.count ? onnx_check_axis(c, perm.at[k], rank) : rank - 1 - k;
    return nn_transpose(c->b, x, order);
}

static NnValue expand(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const OnnxList sizes = onnx_list(c, NULL, 1);
    const NnShape wanted = onnx_list_shape(c, &sizes);
    NnShape shape = wanted;
    NN_REQUIRE(c->b, nn_shape_broadcast(&shape, nn_shape_of(c->b, x)),
               "%s does not broadcast to %s", NN_SHAPE_TEXT_OF(c->b, x), NN_SHAPE_TEXT(&wanted));
    return nn_broadcast(c->b, x, &shape);
}

static NnValue tile(OnnxCall *c)
{
    NnValue x = onnx_input(c, 0);
    const OnnxList repeats = onnx_extents(c, NULL, 1);
    NN_REQUIRE(c->b, repeats.count == nn_rank_of(c->b, x), "%d repeats do not fit %s",
               repeats.count, NN_SHAPE_TEXT_OF(c->b, x));
    for (int k = 0; k < repeats.count; k++)
        x = nn_tile(c->b, x, k, repeats.at[k]);
    return x;
}

static NnValue concat(OnnxCall *c)
{
    g_autofree NnValue *parts = g_new(NnValue, c->step->n_inputs + 1);
    int count = 0;
    for (int i = 0; i < c->step->n_inputs; i++) {
        /* PyTorch lets an empty vector stand for an empty tensor of any shape. */
        parts[count] = onnx_input(c, i);
        count += !nn_shape_equal(nn_shape_of(c->b, parts[count]), &NN_SHAPE(0));
    }
    if (count == 0)
        parts[count++] = onnx_input(c, 0);
    return nn_concat(c->b, parts, count, onnx_axis(c, 1, nn_rank_of(c->b, parts[0])));
}

static NnValue blocks(OnnxCall *c)
{
    return (c->variant ? nn_space_to_depth : nn_depth_to_space)(
        c->b, onnx_input(c, 0), onnx_size(c, "blocksize", 0), onnx_choice(c, "mode", "DCR", "CRD"));
}

const OnnxOperator onnx_layout_operators[] = {
    {"Concat", 1, concat},
    {"DepthToSpace", 1, blocks, false},
    {"Dropout", 1, dropout, .note = "Not in training mode"},
    {"Expand", 8, expand},
    {"Flatten", 1, flatten},
    {"Identity", 1, identity},
    {"MemcpyFromHost", 1, identity, .note = "ONNX Runtime's"},
    {"MemcpyToHost", 1, identity, .note = "ONNX Runtime's"},
    {"Reshape", 1, reshape},
    {"SpaceToDepth", 1, blocks, true},
    {"Squeeze", 1, squeeze},
    {"Tile", 6, tile},
    {"Transpose", 1, transpose},
    {"Unsqueeze", 1, unsqueeze},
    {NULL},
};
