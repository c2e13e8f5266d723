/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions and pools. */

#include "engine/ops/data/index.h"
#include "engine/ops/math/reduction.h"
#include "import/onnx/operators/operators.h"

typedef enum AutoPad {
    PAD_GIVEN,
    PAD_VALID,
    PAD_SAME_UPPER,
    PAD_SAME_LOWER
} AutoPad;

static AutoPad auto_pad(OnnxCall *c)
{
    return onnx_choice(c, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
}

static OnnxList per_axis(OnnxCall *c, const char *name, int count, int64_t absent)
{
    OnnxList list = onnx_extents(c, name, -1);
    if (list.count && list.count != count)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "attribute '%s' must have %d values, but has %d",
                        name, count, list.count);
    for (int i = 0; !list.count && i < count; i++)
        list.at[i] = absent;
    return list;
}

/* Without automatic padding. Its rank is 0 after a failure. */
static NnSliding given_sliding(OnnxCall *c, NnValue x, NnValue weights)
{
    NnSliding sliding = {nn_rank_of(c->b, x) - 2};
    if (sliding.rank < 1 || sliding.rank > NN_MAX_SPATIAL) {
        onnx_refuse(c, "a window over %s is not supported, as it needs 1 to 3 axes after N and C",
                    NN_SHAPE_TEXT_OF(c->b, x));
        return (NnSliding){0};
    }
    const int rank = sliding.rank;
    const OnnxList sizes = per_axis(c, "kernel_shape", rank, 0),
                   pads = per_axis(c, "pads", 2 * rank, 0);
    const OnnxList strides = per_axis(c, "strides", rank, 1),
                   dilations = per_axis(c, "dilations", rank, 1);
    for (int k = 0; k < rank; k++) {
        const int64_t size = weights == NN_NONE ? sizes.at[k] : nn_dim_of(c->b, weights, 2 + k);
        if (sizes.count && sizes.at[k] != size)
            nn_builder_fail(c->b, NN_ERROR_INVALID, "kernel_shape does not fit weights %s",
                            NN_SHAPE_TEXT_OF(c->b, weights));
        sliding.axes[k] =
            (NnSlide){size, strides.at[k], dilations.at[k], pads.at[k], pads.at[rank + k]};
    }
    return nn_sliding_check(c->b, x, &sliding) == NN_NONE ? (NnSliding){0} : sliding;
}

NnSliding onnx_sliding(OnnxCall *c, NnValue x, NnValue weights)
{
    NnSliding sliding = given_sliding(c, x, weights);
    const AutoPad mode = auto_pad(c);
    for (int k = 0; k < sliding.rank; k++) {
        if (mode == PAD_VALID)
            sliding.axes[k].before = sliding.axes[k].after = 0;
        else if (mode != PAD_GIVEN)
            nn_slide_pad_same(&sliding.axes[k], nn_dim_of(c->b, x, 2 + k), mode == PAD_SAME_LOWER);
    }
    sliding.ceil = weights == NN_NONE && onnx_flag(c, "ceil_mode", false);
    return sliding;
}

static NnValue conv(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0), weights = onnx_input(c, 1);
    const NnSliding sliding = onnx_sliding(c, x, weights);
    return nn_convolve(c->b, x, weights, onnx_optional(c, 2), &sliding, onnx_size(c, "group", 1));
}

static NnValue causal_conv(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0), weights = onnx_input(c, 1);
    const NnSliding sliding = {1, {{nn_dim_of(b, weights, 2), 1, onnx_size(c, "dilation", 1)}}};
    const NnActivation activation = {onnx_choice(c, "activation", "none", "silu", "swish")
                                         ? NN_ACTIVATION_SWISH
                                         : NN_ACTIVATION_NONE,
                                     1};
    const int64_t length = nn_dim_of(b, x, 2), history = nn_slide_span(&sliding.axes[0]) - 1;
    const NnValue all = onnx_has_input(c, 3) ? nn_concat(b, (NnValue[]){onnx_input(c, 3), x}, 2, 2)
                                             : nn_pad_axis(b, x, 2, history, 0, 0);
    const NnValue bias = onnx_optional(c, 2);
    NN_REQUIRE(b, nn_dim_of(b, all, 2) == history + length, "the state does not fit weights %s",
               NN_SHAPE_TEXT_OF(b, weights));
    onnx_set_output(c, 1, nn_slice(b, all, 2, length, history, 1));
    return length ? nn_activate(b, nn_convolve(b, all, weights, bias, &sliding, nn_dim_of(b, x, 1)),
                                &activation)
                  : x;
}

static NnValue conv_transpose(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0), weights = onnx_input(c, 1);
    NnSliding sliding = given_sliding(c, x, weights);
    const AutoPad mode = auto_pad(c);
    const OnnxList extra = per_axis(c, "output_padding", sliding.rank, 0);
    const OnnxList sizes = onnx_extents(c, "output_shape", -1);
    NN_REQUIRE(c->b, !sizes.count || sizes.count == sliding.rank || sizes.count == sliding.rank + 2,
               "output_shape does not fit %s", NN_SHAPE_TEXT_OF(c->b, x));
    for (int k = 0; k < sliding.rank; k++) {
        NnSlide *s = &sliding.axes[k];
        const int64_t size = nn_dim_of(c->b, x, 2 + k);
        if (sizes.count || mode >= PAD_SAME_UPPER) {
            const int64_t wanted =
                sizes.count ? sizes.at[sizes.count - sliding.rank + k] : size * s->stride;
            const int64_t total = (size - 1) * s->stride + nn_slide_span(s) + extra.at[k] - wanted;
            s->before = (MAX(total, 0) + (mode != PAD_SAME_UPPER)) / 2;
            /* As in ONNX Runtime, only a stated size grows the result. */
            s->after = (sizes.count ? total : MAX(total, 0)) - s->before;
        } else if (mode == PAD_VALID) {
            s->before = s->after = 0;
        }
        s->after -= extra.at[k];
    }
    return nn_convolve_transposed(c->b, x, weights, onnx_optional(c, 2), &sliding,
                                  onnx_size(c, "group", 1));
}

/* The offset in x of each window's first largest element. */
static NnValue max_indices(NnBuilder *b, NnValue x, NnValue peaks, const NnSliding *sliding,
                           bool column_major)
{
    NN_CHECK(b);
    const int rank = 2 + sliding->rank, last = rank + sliding->rank;
    NnValue offsets = nn_reshape(b, nn_iota(b, nn_count_of(b, x), 0, 1), nn_shape_of(b, x));
    if (column_major) {
        int order[NN_MAX_RANK] = {0, 1};
        for (int k = 2; k < rank; k++)
            order[k] = rank + 1 - k;
        offsets = nn_transpose(b, nn_reshape(b, offsets, nn_shape_of(b, nn_transpose(b, x, order))),
                               order);
    }
    offsets = nn_merge_axes(b, nn_windows(b, offsets, sliding, -1), rank, last);
    const NnValue values = nn_merge_axes(b, nn_windows(b, x, sliding, 0), rank, last);
    const NnValue hits =
        nn_binary(b, NN_AND, nn_binary(b, NN_EQUAL, values, nn_unsqueeze(b, peaks, NN_AXIS(rank))),
                  nn_unary(b, NN_NOT, nn_binary_scalar(b, NN_LESS, offsets, 0)));
    const NnValue first = nn_arg_extreme(b, nn_cast(b, hits, NN_INT32), rank, false, false);
    return nn_cast(b, nn_squeeze(b, nn_gather_elements(b, offsets, first, rank), NN_AXIS(rank)),
                   NN_INT64);
}

static NnValue max_pool(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const NnSliding sliding = onnx_sliding(c, x, NN_NONE);
    const NnValue peaks = nn_max_pool(c->b, x, &sliding);
    const bool column_major = onnx_flag(c, "storage_order", false);
    if (onnx_wants_output(c, 1))
        onnx_set_output(c, 1, max_indices(c->b, x, peaks, &sliding, column_major));
    return peaks;
}

static NnValue max_unpool(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const NnSliding sliding = given_sliding(c, x, NN_NONE);
    const OnnxList sizes = onnx_list(c, NULL, 2);
    NnShape shape = sizes.given ? onnx_list_shape(c, &sizes) : *nn_shape_of(b, x);
    for (int k = 0; !sizes.given && k < sliding.rank; k++) {
        const NnSlide *s = &sliding.axes[k];
        shape.dims[2 + k] = (shape.dims[2 + k] - 1) * s->stride + s->size - s->before - s->after;
    }
    const NnValue zeros = nn_along_axis(b, nn_full(b, nn_type_of(b, x), &shape, 0), 0, 1);
    return nn_reshape(b,
                      nn_scatter_elements(
                          b, zeros, nn_along_axis(b, nn_narrow_indices(b, onnx_input(c, 1)), 0, 1),
                          nn_along_axis(b, x, 0, 1), 0, NN_REDUCE_REPLACE),
                      &shape);
}

/* Adds each window's elements back where they came from. Padding goes to a spare row. */
static NnValue col2im(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const OnnxList sizes = onnx_extents(c, NULL, 1), block = onnx_extents(c, NULL, 2);
    NN_REQUIRE(b, nn_rank_of(b, x) == 3 && block.count == sizes.count,
               "the picture and its blocks do not fit %s", NN_SHAPE_TEXT_OF(b, x));
    NnShape shape = onnx_list_shape(c, &sizes);
    const NnValue picture = nn_unsqueeze(b, nn_full(b, NN_BOOL, &shape, 0), NN_AXES(0, 2));
    shape = onnx_list_shape(c, &block);
    const NnValue kernel = nn_unsqueeze(b, nn_full(b, NN_BOOL, &shape, 0), NN_AXES(0, 2));
    const NnSliding sliding = given_sliding(c, picture, kernel);
    const int64_t pixels = nn_count_of(b, picture), elements = nn_count_of(b, kernel);
    NN_CHECK(b);

    const NnValue targets =
        nn_windows(b, nn_reshape(b, nn_iota(b, pixels, 0, 1), nn_shape_of(b, picture)), &sliding,
                   (double) pixels);
    shape = *nn_shape_of(b, picture);
    shape.dims[0] = nn_dim_of(b, x, 0);
    shape.dims[1] = nn_dim_of(b, x, 1) / elements;
    const int64_t planes = shape.dims[0] * shape.dims[1];
    const NnValue rows =
        NN_TRANSPOSE(b, NN_RESHAPE(b, x, planes, elements, nn_dim_of(b, x, 2)), 2, 1, 0);
    const NnValue sums =
        nn_scatter(b, nn_full(b, nn_type_of(b, x), &NN_SHAPE(pixels + 1, planes), 0),
                   nn_along_axis(b, targets, 0, 1), nn_merge_axes(b, rows, 0, 2), NN_REDUCE_SUM);
    return nn_reshape(b, NN_TRANSPOSE(b, nn_slice(b, sums, 0, 0, pixels, 1), 1, 0), &shape);
}

static NnValue average_pool(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const NnSliding sliding = onnx_sliding(c, x, NN_NONE);
    return nn_average_pool(c->b, x, &sliding, onnx_flag(c, "count_include_pad", false));
}

static NnValue lp_pool(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    const NnSliding sliding = onnx_sliding(c, x, NN_NONE);
    return nn_lp_pool(c->b, x, &sliding, (double) onnx_size(c, "p", 2));
}

static NnAxes spatial_axes(OnnxCall *c)
{
    return NN_AXES(2, MAX(nn_rank_of(c->b, onnx_input(c, 0)), 2));
}

static NnValue global_pool(OnnxCall *c)
{
    return nn_statistic(c->b, onnx_input(c, 0), c->variant, spatial_axes(c));
}

static NnValue global_lp_pool(OnnxCall *c)
{
    const double p = (double) onnx_size(c, "p", 2);
    return nn_lp_root(
        c->b,
        nn_reduce(c->b, nn_lp_power(c->b, onnx_input(c, 0), p), NN_REDUCE_SUM, spatial_axes(c)), p);
}

const OnnxOperator onnx_window_operators[] = {
    {"AveragePool", 1, average_pool},
    {"CausalConvWithState", 27, causal_conv},
    {"Col2Im", 18, col2im},
    {"Conv", 1, conv},
    {"ConvTranspose", 1, conv_transpose},
    {"GlobalAveragePool", 1, global_pool, NN_STATISTIC_MEAN},
    {"GlobalLpPool", 2, global_lp_pool},
    {"GlobalMaxPool", 1, global_pool, NN_STATISTIC_MAX},
    {"LpPool", 2, lp_pool},
    {"MaxPool", 1, max_pool},
    {"MaxUnpool", 9, max_unpool},
    {NULL},
};
