/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* MediaPipe's custom operators. Their options are a C struct of ints. */
#include <math.h>

#include "engine/ops/math/reduction.h"
#include "import/tflite/operators/operators.h"

enum {
    PADDING,
    STRIDE_X,
    STRIDE_Y,
    WIDTH,
    HEIGHT,
    ACTIVATION
};
#define PADDING_SAME 1

/* An index is a float, with this added so that truncating it is safe. */
#define INDEX_MARGIN 0.1

static int option(TflCall *c, int index)
{
    const FlatVector bytes = c->step->custom_options;
    c->fb.damaged |= bytes.count / 4 <= (size_t) index;
    return (int32_t) flat_load(&c->fb, bytes.start + 4 * index, 4);
}

static NnValue convolve_transposed(TflCall *c)
{
    const NnValue x = tfl_input(c, 0), w = tfl_stored(c, 1);
    const bool same = option(c, PADDING) == PADDING_SAME;
    const int strides[] = {option(c, STRIDE_Y), option(c, STRIDE_X)};
    int64_t sizes[2];
    for (int k = 0; k < 2; k++)
        sizes[k] = (nn_dim_of(c->b, x, 2 + k) - 1) * strides[k] +
                   (same ? strides[k] : nn_dim_of(c->b, w, 1 + k));
    return tfl_convolve_transposed(c, 0, 1, 2, sizes, strides, same);
}

/* The second output numbers the largest element within its window, by rows. */
static NnValue pool_with_indices(TflCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = tfl_input(c, 0);
    NnSliding sliding = {2};
    for (int k = 0; k < 2; k++)
        sliding.axes[k] = tfl_slide(c, (NnSlide){option(c, HEIGHT - k), option(c, STRIDE_Y - k), 1},
                                    nn_dim_of(b, x, 2 + k), option(c, PADDING) == PADDING_SAME);
    const NnValue windows = nn_merge_axes(b, nn_windows(b, x, &sliding, -INFINITY), 4, 6);
    const NnValue indices = nn_squeeze(b, nn_arg_extreme(b, windows, 4, false, false), NN_AXIS(4));
    tfl_set_output(c, 1, nn_linear(b, nn_cast(b, indices, NN_FLOAT32), 1, INDEX_MARGIN));
    return tfl_activate(c, nn_max_pool(b, x, &sliding), option(c, ACTIVATION));
}

/* Each element of the result looks at its window's index, so nothing is scattered. */
static NnValue unpool(TflCall *c)
{
    NnBuilder *b = c->b;
    const int height = option(c, HEIGHT), width = option(c, WIDTH);
    NnValue x = tfl_input(c, 0), indices = tfl_input(c, 1), places = nn_scalar(b, NN_INT32, 0);
    if (height != option(c, STRIDE_Y) || width != option(c, STRIDE_X) ||
        nn_type_of(b, indices) != NN_FLOAT32)
        return nn_builder_fail(
            b, NN_ERROR_UNSUPPORTED,
            "only MediaPipe's float indices, in windows that tile the picture, are supported");
    for (int axis = 2; axis < 4; axis++) {
        const int size = axis == 2 ? height : width;
        const NnValue within = nn_tile(b, nn_iota(b, size, axis, 4), axis, nn_dim_of(b, x, axis));
        places = nn_add(b, nn_linear(b, places, size, 0), within);
        x = nn_repeat(b, x, axis, size);
        indices = nn_repeat(b, indices, axis, size);
    }
    return nn_where(
        b, nn_binary(b, NN_EQUAL, nn_unary(b, NN_FLOOR, indices), nn_cast(b, places, NN_FLOAT32)),
        x, 0);
}

const TflOperator tfl_mediapipe_operators[] = {
    {TFL_CUSTOM, "Convolution2DTransposeBias", convolve_transposed, TFL_PLANAR,
     .note = "MediaPipe's"},
    {TFL_CUSTOM, "MaxPoolingWithArgmax2D", pool_with_indices, TFL_PLANAR, .note = "MediaPipe's"},
    {TFL_CUSTOM, "MaxUnpooling2D", unpool, TFL_PLANAR,
     .note = "MediaPipe's, where the stride is the window's size"},
    {0},
};
