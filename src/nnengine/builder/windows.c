/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions, pools and resampling. */
#include <math.h>

#include "engine/ops/data/layout.h"
#include "engine/ops/spatial/resize.h"
#include "engine/ops/spatial/window.h"
#include "nnengine/builder/call.h"

static int or_default(int value, int fallback)
{
    return value ? value : fallback;
}

static NnValue read_picture(NneBuilder *builder, NnBuilder *b, NneOperand *input, NneLayout layout)
{
    const NnValue x = nne_real(builder, input, 4);
    nne_require(builder, (unsigned) layout <= NNE_LAYOUT_NHWC, "%d is not a layout", layout);
    return layout == NNE_LAYOUT_NHWC ? NN_TRANSPOSE(b, x, 0, 3, 1, 2) : x;
}

static NneOperand *give_picture(NneBuilder *builder, NnBuilder *b, NnValue y, NneLayout layout)
{
    return nne_end(builder, layout == NNE_LAYOUT_NHWC ? NN_TRANSPOSE(b, y, 0, 2, 3, 1) : y);
}

/* Gives the filter as OIHW, or as IOHW for a transposed convolution. */
static NnValue read_filter(NneBuilder *builder, NnBuilder *b, NneOperand *filter,
                           NneFilterLayout layout, bool transposed)
{
    static const struct {
        NneFilterLayout layout;
        bool transposed;
        int order[NN_MAX_RANK];
    } table[] = {
        {NNE_FILTER_OIHW, false, {0, 1, 2, 3}}, {NNE_FILTER_HWIO, false, {3, 2, 0, 1}},
        {NNE_FILTER_OHWI, false, {0, 3, 1, 2}}, {NNE_FILTER_IHWO, false, {3, 0, 1, 2}},
        {NNE_FILTER_IOHW, true, {0, 1, 2, 3}},  {NNE_FILTER_HWOI, true, {3, 2, 0, 1}},
        {NNE_FILTER_OHWI, true, {3, 0, 1, 2}},
    };
    const NnValue weights = nne_real(builder, filter, 4);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].transposed == transposed && (!layout || layout == table[i].layout))
            return nn_transpose(b, weights, table[i].order);
    }
    return nn_builder_fail(b, NN_ERROR_INVALID, "the filter's layout must be %s",
                           transposed ? "iohw, hwoi or ohwi" : "oihw, hwio, ohwi or ihwo");
}

static NnSlide slide_of(NneBuilder *builder, int64_t size, int stride, int dilation,
                        const int padding[2])
{
    const NnSlide slide = {size, or_default(stride, 1), or_default(dilation, 1), padding[0],
                           padding[1]};
    const bool valid = nne_require(
        builder, MIN(MIN(size, stride), MIN(dilation, MIN(padding[0], padding[1]))) >= 0,
        "a window's size, strides, dilations and padding cannot be negative");
    return valid ? slide : (NnSlide){1, 1, 1};
}

/* What a transposed convolution adds after an axis of `size`. */
static int64_t output_padding(NneBuilder *builder, const NneConvOptions *o, int k, int64_t size,
                              const NnSlide *s)
{
    const int64_t least = (size - 1) * s->stride + nn_slide_span(s) - s->before - s->after;
    const int64_t extra = o->output_sizes[k] ? o->output_sizes[k] - least : o->output_padding[k];
    return nne_require(builder, extra >= 0 && extra < s->stride,
                       "the output size must be from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
                       ", and the output padding less than the stride",
                       least, least + s->stride - 1)
               ? extra
               : 0;
}

static NneOperand *convolve(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                            const NneConvOptions *o, bool transposed)
{
    static const NneConvOptions defaults;
    o = o ? o : &defaults;
    NnBuilder *b = nne_begin(builder, transposed ? "convTranspose2d" : "conv2d");
    const NnValue x = read_picture(builder, b, input, o->input_layout);
    const NnValue weights = read_filter(builder, b, filter, o->filter_layout, transposed);
    const NnValue bias = o->bias ? nne_real(builder, o->bias, 1) : NN_NONE;

    NnSliding sliding = {2};
    for (int k = 0; k < 2; k++) {
        NnSlide *s = &sliding.axes[k];
        *s = slide_of(builder, nn_dim_of(b, weights, 2 + k), o->strides[k], o->dilations[k],
                      &o->padding[2 * k]);
        if (transposed)
            s->after -= output_padding(builder, o, k, nn_dim_of(b, x, 2 + k), s);
        else
            nne_require(builder, !o->output_padding[k] && !o->output_sizes[k],
                        "only a transposed convolution takes output padding or sizes");
    }
    const NnValue y = (transposed ? nn_convolve_transposed : nn_convolve)(
        b, x, weights, bias, &sliding, or_default(o->groups, 1));
    const NnActivation activation = nne_activation(builder, &o->activation, NN_ACTIVATION_NONE);
    return give_picture(builder, b, nn_activate(b, y, &activation), o->input_layout);
}

NneOperand *nne_conv2d(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                       const NneConvOptions *options)
{
    return convolve(builder, input, filter, options, false);
}

NneOperand *nne_conv_transpose2d(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                                 const NneConvOptions *options)
{
    return convolve(builder, input, filter, options, true);
}

/* Rounding up is more padding, which takes no part in any pool. */
static void round_pool(NneBuilder *builder, const NnePoolOptions *o, int k, int64_t size,
                       NnSlide *s)
{
    const int64_t room = size + s->before + s->after - nn_slide_span(s);
    const int64_t down = room / s->stride + 1, up = nn_div_up(room, s->stride) + 1;
    const int64_t count = o->output_sizes[k] ? o->output_sizes[k] : o->round_up ? up : down;
    if (room >= 0 &&
        nne_require(builder, count == down || count == up,
                    "the output size must be %" G_GINT64_FORMAT " or %" G_GINT64_FORMAT, down, up))
        s->after += MAX((count - 1) * s->stride - room, 0);
}

static NnValue average_pool(NnBuilder *b, NnValue x, const NnSliding *sliding)
{
    return nn_average_pool(b, x, sliding, false);
}

static NnValue l2_pool(NnBuilder *b, NnValue x, const NnSliding *sliding)
{
    return nn_lp_pool(b, x, sliding, 2);
}

static NneOperand *pool(NneBuilder *builder, const char *name, NneOperand *input,
                        const NnePoolOptions *o,
                        NnValue (*apply)(NnBuilder *, NnValue, const NnSliding *))
{
    static const NnePoolOptions defaults;
    o = o ? o : &defaults;
    NnBuilder *b = nne_begin(builder, name);
    const NnValue x = read_picture(builder, b, input, o->layout);
    NnSliding sliding = {2};
    for (int k = 0; k < 2; k++) {
        const int size = (int) nn_dim_of(b, x, 2 + k);
        sliding.axes[k] = slide_of(builder, or_default(o->window_dimensions[k], size),
                                   o->strides[k], o->dilations[k], &o->padding[2 * k]);
        round_pool(builder, o, k, size, &sliding.axes[k]);
    }
    return give_picture(builder, b, apply(b, x, &sliding), o->layout);
}

NneOperand *nne_average_pool2d(NneBuilder *builder, NneOperand *input,
                               const NnePoolOptions *options)
{
    return pool(builder, "averagePool2d", input, options, average_pool);
}

NneOperand *nne_l2_pool2d(NneBuilder *builder, NneOperand *input, const NnePoolOptions *options)
{
    return pool(builder, "l2Pool2d", input, options, l2_pool);
}

NneOperand *nne_max_pool2d(NneBuilder *builder, NneOperand *input, const NnePoolOptions *options)
{
    return pool(builder, "maxPool2d", input, options, nn_max_pool);
}

NneOperand *nne_resample2d(NneBuilder *builder, NneOperand *input,
                           const NneResampleOptions *options)
{
    static const NneResampleOptions defaults;
    const NneResampleOptions *o = options ? options : &defaults;
    NnBuilder *b = nne_begin(builder, "resample2d");
    const NnValue x = nne_real(builder, input, 4);
    const int *axes = o->axes[0] || o->axes[1] ? o->axes : (const int[]){2, 3};
    nne_require(builder, (unsigned) o->mode <= NNE_RESAMPLE_LINEAR, "%d is not a mode", o->mode);
    nne_require(builder, axes[0] != axes[1], "the two axes must differ");

    NnResize resize = {o->mode == NNE_RESAMPLE_LINEAR ? NN_RESIZE_LINEAR : NN_RESIZE_NEAREST,
                       NN_MAP_HALF_PIXEL, NN_ROUND_HALF_DOWN};
    for (int k = 0; k < 2 && nne_check_axis(builder, x, axes[k]); k++) {
        const float scale = o->scales[k] != 0 ? o->scales[k] : 1;
        const double scaled = floorf((float) nn_dim_of(b, x, axes[k]) * scale);
        const double size = o->sizes[k] ? o->sizes[k] : scaled;
        if (nne_require(builder, size >= 1 && size <= INT32_MAX,
                        "an output size of %g is out of range", size))
            resize.to[axes[k]].size = (int64_t) size;
        resize.axes |= NN_AXIS(axes[k]);
    }
    return nne_end(builder, nn_resize(b, x, &resize));
}
