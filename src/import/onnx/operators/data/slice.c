/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that cut and pad. */
#include <inttypes.h>

#include "import/onnx/operators/operators.h"

static NnValue slice_axis(NnBuilder *b, NnValue x, int axis, int64_t start, int64_t end,
                          int64_t step)
{
    const int64_t size = nn_dim_of(b, x, axis), last = step < 0 ? size - 1 : size;
    NN_REQUIRE(b, step != 0, "a step is 0");
    if (size == 0)
        return x;
    /* ONNX Runtime takes the largest integers as "to the end", whichever the direction. */
    if (step < 0 && (end == INT32_MAX || end == INT64_MAX))
        end = INT64_MIN;
    step = CLAMP(step, -size, size);
    start = CLAMP(start < 0 ? start + size : start, 0, last);
    end = CLAMP(end < 0 ? end + size : end, step < 0 ? -1 : 0, last);
    return nn_slice(b, x, axis, start,
                    nn_div_up(MAX(step < 0 ? start - end : end - start, 0), ABS(step)), step);
}

static NnValue slice(OnnxCall *c)
{
    NnValue x = onnx_input(c, 0);
    const int rank = nn_rank_of(c->b, x);
    const OnnxList starts = onnx_list(c, "starts", 1), ends = onnx_list(c, "ends", 2);
    const OnnxList axes = onnx_list(c, "axes", 3), steps = onnx_list(c, NULL, 4);
    const int count = starts.count;
    NN_REQUIRE(c->b,
               starts.given && ends.count == count && (!axes.count || axes.count == count) &&
                   (!steps.count || steps.count == count),
               "starts, ends, axes and steps must be equally long");
    for (int i = 0; i < count; i++)
        x = slice_axis(c->b, x, onnx_check_axis(c, axes.count ? axes.at[i] : i, rank), starts.at[i],
                       ends.at[i], steps.count ? steps.at[i] : 1);
    return x;
}

static NnValue split(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const int axis = onnx_axis(c, 0, nn_rank_of(b, x)), count = c->step->n_outputs;
    const OnnxAttribute *listed = onnx_attribute(c, "split", ONNX_INTEGERS);
    const NnTensor *sizes =
        listed ? nn_constant_of(
                     b, nn_constant_from(b, NN_INT64, &NN_SHAPE(listed->count), listed->integers))
               : onnx_known(c, 1);
    const int64_t total = nn_dim_of(b, x, axis), given = sizes ? nn_tensor_count(sizes) : 0;
    NN_REQUIRE(
        b, count > 0 && onnx_int(c, "num_outputs", count) == count && (!given || given == count),
        "the parts do not fit %d outputs", count);
    NN_REQUIRE(b, given || c->opset >= 18 || total % count == 0,
               "axis %d of %s does not divide by %d", axis, NN_SHAPE_TEXT_OF(b, x), count);

    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        const int64_t size =
            given ? nn_tensor_integer(sizes, i) : MIN(nn_div_up(total, count), total - start);
        NN_REQUIRE(b,
                   size >= 0 && size <= total - start && (i < count - 1 || size == total - start),
                   "the parts do not add up to axis %d of %s", axis, NN_SHAPE_TEXT_OF(b, x));
        onnx_set_output(c, i, nn_slice(b, x, axis, start, size, 1));
        start += size;
    }
    return NN_NONE;
}

static NnValue pad(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const OnnxList amounts = onnx_extents(c, "pads", 1);
    OnnxList axes = onnx_list(c, NULL, 3);
    onnx_check_axes(c, &axes, nn_rank_of(b, x));
    NN_REQUIRE(b, amounts.count == 2 * axes.count, "%d pads do not fit %d axes", amounts.count,
               axes.count);

    NnPad sides = {onnx_choice(c, "mode", "constant", "edge", "reflect", "wrap")};
    for (int i = 0; i < axes.count; i++) {
        sides.before[axes.at[i]] = amounts.at[i];
        sides.after[axes.at[i]] = amounts.at[axes.count + i];
    }
    const NnValue fill = onnx_optional(c, 2);
    return nn_pad_or_crop(b, x, &sides,
                          fill != NN_NONE && nn_count_of(b, fill)
                              ? nn_reshape(b, fill, &(NnShape){0})
                              : nn_scalar(b, nn_type_of(b, x), onnx_real(c, "value", 0)));
}

static NnValue center_crop_pad(OnnxCall *c)
{
    NnValue x = onnx_input(c, 0);
    const OnnxList sizes = onnx_extents(c, NULL, 1);
    OnnxList axes = onnx_list(c, "axes", -1);
    onnx_check_axes(c, &axes, nn_rank_of(c->b, x));
    NN_REQUIRE(c->b, sizes.count == axes.count, "%d sizes do not fit %d axes", sizes.count,
               axes.count);
    for (int i = 0; i < axes.count; i++) {
        const int64_t more = sizes.at[i] - nn_dim_of(c->b, x, (int) axes.at[i]);
        x = nn_pad_axis(c->b, x, (int) axes.at[i], more / 2, more - more / 2, 0);
    }
    return x;
}

static NnValue crop(OnnxCall *c)
{
    NnValue x = onnx_input(c, 0);
    const OnnxList border = onnx_extents(c, "border", -1), sizes = onnx_extents(c, "scale", -1);
    NN_REQUIRE(c->b,
               nn_rank_of(c->b, x) == 4 && border.count == 4 && (!sizes.count || sizes.count == 2),
               "it takes a picture, four borders, and perhaps a height and width");
    /* Borders are left, top, right, bottom. */
    for (int i = 0; i < 2; i++) {
        const int64_t start = border.at[1 - i];
        x = nn_slice(
            c->b, x, 2 + i, start,
            sizes.count ? sizes.at[i] : nn_dim_of(c->b, x, 2 + i) - start - border.at[3 - i], 1);
    }
    return x;
}

const OnnxOperator onnx_slice_operators[] = {
    {"CenterCropPad", 18, center_crop_pad},
    {"Crop", 1, crop, .note = "Retired"},
    {"DynamicSlice", 1, slice, .note = "Retired"},
    {"Pad", 2, pad},
    {"Slice", 1, slice},
    {"Split", 2, split},
    {NULL},
};
