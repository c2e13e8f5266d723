/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/spatial/resize.h"

#include <math.h>

#include "import/onnx/operators/operators.h"

/* An empty tensor stands for an input that is left out. */
static const NnTensor *known_list(OnnxCall *c, int index)
{
    const NnTensor *tensor = onnx_known(c, index);
    return tensor && nn_tensor_count(tensor) ? tensor : NULL;
}

static int64_t whole_size(float size)
{
    return (int64_t) fminf(fmaxf(size, -1), 0x1p40f);
}

static NnValue by_scales(OnnxCall *c, NnResize *resize, const OnnxList *axes,
                         const NnTensor *scales)
{
    const NnValue x = onnx_input(c, 0);
    NN_REQUIRE(c->b, scales && nn_tensor_count(scales) == axes->count,
               "it needs a scale or a size for each of %d axes", axes->count);
    for (int i = 0; i < axes->count; i++) {
        struct NnResizeAxis *to = &resize->to[axes->at[i]];
        to->scale = (float) nn_tensor_real(scales, i);
        to->size = whole_size(to->scale * (float) nn_dim_of(c->b, x, (int) axes->at[i]));
        NN_REQUIRE(c->b, to->scale > 0, "scales must be positive");
    }
    return nn_resize(c->b, x, resize);
}

static NnValue by_sizes(OnnxCall *c, NnResize *resize, const OnnxList *axes, int policy)
{
    const NnValue x = onnx_input(c, 0);
    const OnnxList sizes = onnx_extents(c, NULL, 3);
    NN_REQUIRE(c->b, sizes.count == axes->count, "%d sizes do not fit %d axes", sizes.count,
               axes->count);
    float common = NAN;
    for (int i = 0; i < axes->count; i++) {
        resize->to[axes->at[i]].size = sizes.at[i];
        common = (policy == 1 ? fminf : fmaxf)(
            common, (float) sizes.at[i] / (float) nn_dim_of(c->b, x, (int) axes->at[i]));
    }
    for (int i = 0; policy && i < axes->count; i++) {
        struct NnResizeAxis *to = &resize->to[axes->at[i]];
        to->scale = common;
        to->size = whole_size(roundf(common * (float) nn_dim_of(c->b, x, (int) axes->at[i])));
    }
    return nn_resize(c->b, x, resize);
}

static NnValue upsample(OnnxCall *c)
{
    const int mode = onnx_choice(c, "mode", "nearest", "linear", "bilinear");
    NnResize resize = {mode ? NN_RESIZE_LINEAR : NN_RESIZE_NEAREST, NN_MAP_ASYMMETRIC,
                       NN_ROUND_UP_IF_SHRINKING};
    OnnxList axes = {0};
    resize.axes = onnx_check_axes(c, &axes, nn_rank_of(c->b, onnx_input(c, 0)));
    const OnnxAttribute *listed = onnx_attribute(c, "scales", ONNX_REALS);
    if (!listed)
        return by_scales(c, &resize, &axes, known_list(c, 1));
    return by_scales(
        c, &resize, &axes,
        nn_constant_of(
            c->b, nn_constant_from(c->b, NN_FLOAT32, &NN_SHAPE(listed->count), listed->reals)));
}

static NnValue resize(OnnxCall *c)
{
    if (c->opset < 11)
        return upsample(c);
    OnnxList axes = onnx_list(c, "axes", -1);
    NnResize params = {
        .filter = onnx_choice(c, "mode", "nearest", "linear", "cubic"),
        .mapping = onnx_choice(c, "coordinate_transformation_mode", "half_pixel",
                               "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
                               "align_corners", "asymmetric", "tf_crop_and_resize"),
        .rounding = onnx_choice(c, "nearest_mode", "round_prefer_floor", "round_prefer_ceil",
                                "floor", "ceil"),
        .antialias = onnx_flag(c, "antialias", false),
        .exclude_outside = onnx_flag(c, "exclude_outside", false),
        .cubic_a = onnx_real(c, "cubic_coeff_a", -0.75f),
        .outside = onnx_real(c, "extrapolation_value", 0),
        .axes = onnx_check_axes(c, &axes, nn_rank_of(c->b, onnx_input(c, 0))),
    };
    const int policy =
        onnx_choice(c, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");

    onnx_optional(c, 1);
    const NnTensor *roi = params.mapping == NN_MAP_CROP ? known_list(c, 1) : NULL;
    NN_REQUIRE(c->b, !roi || nn_tensor_count(roi) == 2 * (int64_t) axes.count,
               "the region does not fit %d axes", axes.count);
    for (int i = 0; i < axes.count; i++) {
        params.to[axes.at[i]].start = roi ? (float) nn_tensor_real(roi, i) : 0;
        params.to[axes.at[i]].end = roi ? (float) nn_tensor_real(roi, axes.count + i) : 1;
    }
    const NnTensor *scales = known_list(c, 2);
    return known_list(c, 3) ? by_sizes(c, &params, &axes, policy)
                            : by_scales(c, &params, &axes, scales);
}

const OnnxOperator onnx_resize_operators[] = {
    {"Resize", 10, resize},
    {"Upsample", 7, upsample, .note = "Retired"},
    {NULL},
};
