/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that read a picture through a grid, offsets or regions. */
#include "engine/ops/spatial/sample.h"

#include <math.h>

#include "import/onnx/operators/operators.h"

static NnValue grid_sample(OnnxCall *c)
{
    static const NnResizeFilter filters[] = {NN_RESIZE_LINEAR, NN_RESIZE_LINEAR, NN_RESIZE_CUBIC,
                                             NN_RESIZE_CUBIC, NN_RESIZE_NEAREST};
    const NnSampler sampler = {
        filters[onnx_choice(c, "mode", "linear", "bilinear", "cubic", "bicubic", "nearest")],
        onnx_choice(c, "padding_mode", "zeros", "border", "reflection"),
        onnx_flag(c, "align_corners", false)};
    return nn_grid_sample(c->b, onnx_input(c, 0), onnx_input(c, 1), &sampler);
}

static NnValue affine_grid(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue theta = onnx_input(c, 0);
    const OnnxList size = onnx_extents(c, NULL, 1);
    const bool align = onnx_flag(c, "align_corners", false);
    const int axes = size.count - 2;
    NN_REQUIRE(b,
               (axes == 2 || axes == 3) &&
                   nn_shape_equal(nn_shape_of(b, theta), &NN_SHAPE(size.at[0], axes, axes + 1)),
               "matrices %s do not fit the size", NN_SHAPE_TEXT_OF(b, theta));
    NnValue grid = nn_unsqueeze(b, nn_pick(b, theta, 2, axes), NN_AXES(1, 1 + axes));
    for (int k = 0; k < axes; k++) {
        const double step = 2 / (double) MAX(size.at[2 + k] - align, 1);
        const NnValue places =
            nn_cast(b, nn_iota(b, size.at[2 + k], 1 + k, axes + 2), nn_type_of(b, theta));
        const NnValue column =
            nn_unsqueeze(b, nn_pick(b, theta, 2, axes - 1 - k), NN_AXES(1, 1 + axes));
        grid = nn_affine(b, nn_linear(b, places, step, align ? -1 : step / 2 - 1), column, grid);
    }
    return grid;
}

static NnValue deform_conv(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), weights = onnx_input(c, 1);
    const NnSliding sliding = onnx_sliding(c, x, weights);
    const NnValue columns = nn_deformed_windows(b, x, onnx_input(c, 2), onnx_optional(c, 4),
                                                &sliding, onnx_size(c, "offset_group", 1));
    const NnValue filters = nn_merge_axes(b, weights, 1, nn_rank_of(b, weights));
    const NnSliding points = {sliding.rank, {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}};
    return nn_convolve(b, columns, nn_unsqueeze(b, filters, NN_AXES(2, 2 + sliding.rank)),
                       onnx_optional(c, 3), &points, onnx_size(c, "group", 1));
}

/* Regions are laid out as [region, row, sample, column, sample]. */
#define REGION_RANK 5

static NnValue region_field(OnnxCall *c, int field)
{
    return nn_along_axis(c->b, nn_widen(c->b, nn_pick(c->b, onnx_input(c, 1), 1, field)), 0,
                         REGION_RANK);
}

static NnValue region_corner(OnnxCall *c, int field)
{
    return nn_linear(c->b, region_field(c, field), onnx_real(c, "spatial_scale", 1), 0);
}

static NnValue count_up(NnBuilder *b, int64_t count, int axis, NnValue like)
{
    return nn_cast(b, nn_iota(b, count, axis, REGION_RANK), nn_type_of(b, like));
}

/* The places of a region's samples down (0) or across (1), and how much each counts. */
static NnValue region_samples(OnnxCall *c, int axis, bool largest, NnValue *weight)
{
    NnBuilder *b = c->b;
    const bool centred = c->opset >= 16 && !onnx_choice(c, "coordinate_transformation_mode",
                                                        "half_pixel", "output_half_pixel");
    const int64_t bins = onnx_size(c, axis ? "output_width" : "output_height", 1);
    const double size = (double) nn_dim_of(b, onnx_input(c, 0), 2 + axis);
    const NnValue start = region_corner(c, 1 - axis),
                  length = nn_sub(b, region_corner(c, 3 - axis), start);
    const NnValue bin = nn_binary_scalar(
        b, NN_DIV, centred ? length : nn_binary_scalar(b, NN_MAX, length, 1), (double) bins);

    const int64_t ratio = onnx_int(c, "sampling_ratio", 0);
    const NnValue count =
        ratio > 0 ? nn_scalar(b, nn_type_of(b, bin), (double) ratio) : nn_unary(b, NN_CEIL, bin);
    const NnValue some = nn_binary_scalar(b, NN_MAX, count, 1);
    const NnTensor *most =
        nn_constant_of(b, nn_reduce(b, some, NN_REDUCE_MAX, NN_AXES(0, nn_rank_of(b, some))));
    if (!most)
        return onnx_need_data(c, some);

    /* A region with fewer samples than the most repeats its last. */
    const NnValue all = count_up(b, MAX(nn_tensor_integer(most, 0), 1), 2 + 2 * axis, bin);
    const NnValue own = nn_linear(b, nn_binary(b, NN_MIN, all, nn_linear(b, some, 1, -1)), 1, 0.5);
    const NnValue edge = nn_affine(b, count_up(b, bins, 1 + 2 * axis, bin), bin,
                                   nn_linear(b, start, 1, centred ? -0.5 : 0));
    const NnValue place = nn_add(b, edge, nn_div(b, nn_mul(b, own, bin), some));
    const NnValue counts =
        nn_binary(b, NN_AND, nn_binary(b, NN_EQUAL, place, nn_clamp(b, place, -1, size)),
                  nn_binary(b, NN_LESS, largest ? own : all, count));
    *weight = nn_cast(b, counts, nn_type_of(b, bin));
    if (!largest)
        *weight = nn_div(b, *weight, some);
    return nn_clamp(b, place, 0, size - 1);
}

static NnValue check_regions(OnnxCall *c, int fields)
{
    const NnValue x = onnx_input(c, 0), regions = onnx_input(c, 1);
    NN_REQUIRE(c->b,
               nn_rank_of(c->b, x) == 4 && nn_rank_of(c->b, regions) == 2 &&
                   nn_dim_of(c->b, regions, 1) == fields,
               "regions %s do not fit pictures %s", NN_SHAPE_TEXT_OF(c->b, regions),
               NN_SHAPE_TEXT_OF(c->b, x));
    return x;
}

static NnValue roi_align(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = check_regions(c, 4),
                  picture = nn_along_axis(b, onnx_input(c, 2), 0, REGION_RANK);
    const NnSampler sampler = {NN_RESIZE_LINEAR, NN_BORDER_EDGE,
                               .largest = onnx_choice(c, "mode", "avg", "max")};
    NnValue places[2], weights[2] = {NN_NONE, NN_NONE};
    for (int axis = 0; axis < 2; axis++)
        places[axis] = region_samples(c, axis, sampler.largest, &weights[axis]);
    NnValue y = nn_mul(b, nn_sample(b, nn_widen(b, x), picture, places, &sampler),
                       nn_mul(b, weights[0], weights[1]));
    const NnAxes samples = NN_AXIS(3) | NN_AXIS(5);
    y = nn_squeeze(b, nn_reduce(b, y, sampler.largest ? NN_REDUCE_MAX : NN_REDUCE_SUM, samples),
                   samples);
    return nn_cast(b, nn_move_axis(b, y, 0, 1), nn_type_of(b, x));
}

/* Halves go away from zero. */
static NnValue round_corner(OnnxCall *c, int field)
{
    NnBuilder *b = c->b;
    const NnValue x = region_corner(c, field);
    return nn_mul(b, nn_unary(b, NN_SIGN, x),
                  nn_unary(b, NN_FLOOR, nn_linear(b, nn_unary(b, NN_ABS, x), 1, 0.5)));
}

/* Which pixels down (0) or across (1) each bin covers. */
static NnValue bin_mask(OnnxCall *c, int axis, int64_t bins)
{
    NnBuilder *b = c->b;
    const NnValue start = round_corner(c, 2 - axis);
    const NnValue length = nn_binary_scalar(
        b, NN_MAX, nn_linear(b, nn_sub(b, round_corner(c, 4 - axis), start), 1, 1), 1);
    const NnValue bin = nn_binary_scalar(b, NN_DIV, length, (double) bins),
                  index = count_up(b, bins, 1 + 2 * axis, bin);
    const NnValue pixel =
        nn_sub(b, count_up(b, nn_dim_of(b, onnx_input(c, 0), 2 + axis), 2 + 2 * axis, bin), start);
    return nn_binary(
        b, NN_AND, nn_binary(b, NN_LESS_EQUAL, nn_unary(b, NN_FLOOR, nn_mul(b, index, bin)), pixel),
        nn_binary(b, NN_LESS, pixel, nn_mul(b, nn_linear(b, index, 1, 1), bin)));
}

static NnValue max_roi_pool(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const OnnxList bins = onnx_extents(c, "pooled_shape", -1);
    NN_REQUIRE(b, bins.count == 2, "pooled_shape must have 2 values");
    const NnValue picture = nn_cast(b, nn_along_axis(b, region_field(c, 0), 0, 1), NN_INT32);
    NnValue y = nn_gather(b, nn_move_axis(b, check_regions(c, 5), 1, 0), picture, 1);
    y = nn_unsqueeze(b, y, NN_AXIS(2) | NN_AXIS(4));
    for (int axis = 0; axis < 2; axis++)
        y = nn_reduce(b, nn_where(b, bin_mask(c, axis, bins.at[axis]), y, -INFINITY), NN_REDUCE_MAX,
                      NN_AXIS(3 + 2 * axis));
    y = nn_move_axis(b, nn_squeeze(b, y, NN_AXIS(3) | NN_AXIS(5)), 0, 1);
    return nn_where(b, nn_unary(b, NN_NOT, nn_binary_scalar(b, NN_EQUAL, y, -INFINITY)), y, 0);
}

const OnnxOperator onnx_sample_operators[] = {
    {"AffineGrid", 20, affine_grid},
    {"DeformConv", 19, deform_conv},
    {"GridSample", 16, grid_sample},
    {"MaxRoiPool", 1, max_roi_pool},
    {"RoiAlign", 10, roi_align,
     .note = "In the CPU tail if sampling_ratio is 0 and the data gives the regions"},
    {"com.microsoft.GridSample", 1, grid_sample},
    {NULL},
};
