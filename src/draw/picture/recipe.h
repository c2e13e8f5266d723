/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a model's output pictures and the frame make an RGBA pixel. */
#pragma once

#include "engine/frame.h"
#include "engine/quantization.h"
#include "engine/tensor.h"

typedef enum NnPictureMode {
    NN_PICTURE_AUTO,
    NN_PICTURE_COLOR, /* the picture is the frame; one channel is grey, and a fourth is alpha */
    NN_PICTURE_LUMA,  /* the picture is the brightness, and the frame gives the colour */
    NN_PICTURE_ALPHA, /* the picture is the frame's alpha */
} NnPictureMode;

typedef struct NnPictureShape {
    int width, height, channels;
    NnImageLayout layout;
} NnPictureShape;

/* False if `shape` is not that of one picture with 1, 3 or 4 channels. Where both layouts fit, it
 * takes `preferred`. */
bool nn_picture_shape(const NnShape *shape, NnImageLayout preferred, NnPictureShape *picture);

typedef struct NnRecipe {
    /* RGB, 0 to 255, is the sum of these. The frame is scaled to the output by Catmull-Rom. */
    NnColorMatrix from_color, from_frame;
    bool reads_frame;

    /* Which of the outputs; -1 for none. Pictures are scaled bilinearly. */
    int color, alpha;
    NnPictureShape color_shape, alpha_shape; /* alpha is the last channel */
    float alpha_scale, alpha_bias;           /* to 0 to 255 */
} NnRecipe;

typedef struct NnRecipeParams {
    NnPictureMode mode;
    const NnShape *shapes; /* of the outputs */
    const NnType *types;
    const NnQuantization *quantizations; /* or NULL; a scale of 0 where there is none */
    int n_outputs;

    NnPictureShape input;
    int frame_width, frame_height;
    bool bgr;
    const float *mean, *std; /* of the input; colour is taken to come out as it went in */
    const float *range;      /* or NULL: the values of black and white, or of clear and opaque */
} NnRecipeParams;

bool nn_recipe_init(NnRecipe *recipe, const NnRecipeParams *params, GError **error);
