/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/ops/spatial/window.h"
#include "import/tflite/lower/call.h"

extern const TflOperator tfl_activation_operators[], tfl_arithmetic_operators[],
    tfl_constant_operators[], tfl_detection_operators[], tfl_index_operators[],
    tfl_layout_operators[], tfl_matrix_operators[], tfl_mediapipe_operators[],
    tfl_reduction_operators[], tfl_resize_operators[], tfl_slice_operators[],
    tfl_window_operators[];

/* A window over `size` elements, with TensorFlow's SAME padding or with none. */
NnSlide tfl_slide(TflCall *c, NnSlide slide, int64_t size, bool same);

/* Takes the indices of three operands. `sizes` are the result's, and like `strides` have y first.
 */
NnValue tfl_convolve_transposed(TflCall *c, int input, int weights, int bias, const int64_t *sizes,
                                const int *strides, bool same);
