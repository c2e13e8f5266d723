/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/operators/operators.h"

/* Every window's options start with these. A padding of 0 is SAME. */
enum {
    PADDING,
    STRIDE_X,
    STRIDE_Y
};

NnSlide tfl_slide(TflCall *c, NnSlide slide, int64_t size, bool same)
{
    if (slide.size < 1 || slide.stride < 1 || slide.dilation < 1) {
        nn_builder_fail(c->b, NN_ERROR_INVALID,
                        "a window's size, stride or dilation is not positive");
        return (NnSlide){1, 1, 1};
    }
    if (same)
        nn_slide_pad_same(&slide, size, false);
    return slide;
}

/* Over an axis of planar x. The arguments are fields of the options; a dilation of 0 was left out.
 */
static NnSlide slide_of(TflCall *c, NnValue x, int axis, int64_t size, int stride, int dilation)
{
    const int gap = dilation && tfl_int(c, dilation) ? tfl_int(c, dilation) : 1;
    return tfl_slide(c, (NnSlide){size, tfl_int(c, stride), gap}, nn_dim_of(c->b, x, axis),
                     !tfl_byte(c, PADDING));
}

/* The weights are [M,h,w,C/groups], or depthwise [1,h,w,M], where the options have a field more. */
static NnValue convolve(TflCall *c)
{
    NnBuilder *b = c->b;
    const bool depthwise = c->op->variant;
    const int activation = 3 + depthwise, dilation_x = activation + 1, dilation_y = activation + 2;
    const NnValue x = tfl_input(c, 0);
    const NnValue w =
        tfl_weights(c, 1, (const int[NN_MAX_RANK]){depthwise ? 3 : 0, depthwise ? 0 : 3, 1, 2});
    const NnSliding sliding = {2,
                               {slide_of(c, x, 2, nn_dim_of(b, w, 2), STRIDE_Y, dilation_y),
                                slide_of(c, x, 3, nn_dim_of(b, w, 3), STRIDE_X, dilation_x)}};
    const int64_t groups = nn_dim_of(b, x, 1) / MAX(nn_dim_of(b, w, 1), 1);
    return tfl_activate(c, nn_convolve(b, x, w, tfl_bias(c, 2, 0, 1), &sliding, groups),
                        tfl_byte(c, activation));
}

/* The weights are [d,h,w,C,M]. */
static NnValue convolve_volume(TflCall *c)
{
    static const int strides[] = {1, 3, 2}, activation = 4;
    NnBuilder *b = c->b;
    const NnValue x = nn_move_axis(b, tfl_input(c, 0), 4, 1);
    const NnValue w = tfl_weights(c, 1, (const int[NN_MAX_RANK]){4, 3, 0, 1, 2});
    NnSliding sliding = {3};
    for (int k = 0; k < 3; k++)
        sliding.axes[k] =
            slide_of(c, x, 2 + k, nn_dim_of(b, w, 2 + k), strides[k], activation + strides[k]);
    const NnValue y = nn_convolve(b, x, w, tfl_bias(c, 2, 0, 1), &sliding, 1);
    return nn_move_axis(b, tfl_activate(c, y, tfl_byte(c, activation)), 1, 4);
}

/* The padding is that of the convolution which would lead from the result to the input. */
NnValue tfl_convolve_transposed(TflCall *c, int input, int weights, int bias, const int64_t *sizes,
                                const int *strides, bool same)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, input),
                  w = tfl_weights(c, weights, (const int[NN_MAX_RANK]){3, 0, 1, 2});
    NnSliding sliding = {2};
    for (int k = 0; k < 2; k++) {
        NnSlide *s = &sliding.axes[k];
        *s = tfl_slide(c, (NnSlide){nn_dim_of(b, w, 2 + k), strides[k], 1}, sizes[k], same);
        s->after = (nn_dim_of(b, x, 2 + k) - 1) * s->stride + s->size - s->before - sizes[k];
    }
    return nn_convolve_transposed(b, x, w, tfl_bias(c, bias, input, weights), &sliding, 1);
}

static NnValue convolve_transposed(TflCall *c)
{
    const TflList shape = tfl_list_of(c, 0, 4);
    const int strides[] = {tfl_int(c, STRIDE_Y), tfl_int(c, STRIDE_X)};
    return tfl_activate(
        c, tfl_convolve_transposed(c, 2, 1, 3, &shape.at[1], strides, !tfl_byte(c, PADDING)),
        tfl_byte(c, 3));
}

enum {
    POOL_AVERAGE,
    POOL_MAX,
    POOL_L2
};

static NnValue pool(TflCall *c)
{
    enum {
        WIDTH = 3,
        HEIGHT,
        ACTIVATION
    };
    NnBuilder *b = c->b;
    NnValue x = tfl_input(c, 0);
    const NnSliding sliding = {2,
                               {slide_of(c, x, 2, tfl_int(c, HEIGHT), STRIDE_Y, 0),
                                slide_of(c, x, 3, tfl_int(c, WIDTH), STRIDE_X, 0)}};
    if (c->op->variant == POOL_MAX)
        x = nn_max_pool(b, x, &sliding);
    else if (c->op->variant == POOL_AVERAGE)
        x = nn_average_pool(b, x, &sliding, false);
    else
        x = nn_unary(b, NN_SQRT, nn_average_pool(b, nn_mul(b, x, x), &sliding, false));
    return tfl_activate(c, x, tfl_byte(c, ACTIVATION));
}

const TflOperator tfl_window_operators[] = {
    {1, "AVERAGE_POOL_2D", pool, TFL_PLANAR, POOL_AVERAGE},
    {3, "CONV_2D", convolve, TFL_PLANAR, false},
    {4, "DEPTHWISE_CONV_2D", convolve, TFL_PLANAR, true},
    {12, "L2_POOL_2D", pool, TFL_PLANAR, POOL_L2},
    {17, "MAX_POOL_2D", pool, TFL_PLANAR, POOL_MAX},
    {67, "TRANSPOSE_CONV", convolve_transposed, TFL_PLANAR},
    {132, "CONV_3D", convolve_volume},
    {0},
};
