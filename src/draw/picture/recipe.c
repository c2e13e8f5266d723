/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/picture/recipe.h"

#include "draw/color.h"

static bool has_layout(const NnShape *shape, NnImageLayout layout, NnPictureShape *picture)
{
    const int64_t *dims = &shape->dims[shape->rank - 3];
    const bool planar = layout == NN_IMAGE_CHW;
    const int64_t channels = dims[planar ? 0 : 2], height = dims[planar ? 1 : 0],
                  width = dims[planar ? 2 : 1];
    if (channels == 2 || channels > 4 || width < 2 || height < 2 || width > G_MAXINT ||
        height > G_MAXINT || channels < 1 || nn_shape_count(shape) != channels * height * width)
        return false;
    *picture = (NnPictureShape){(int) width, (int) height, (int) channels, layout};
    return true;
}

bool nn_picture_shape(const NnShape *shape, NnImageLayout preferred, NnPictureShape *picture)
{
    const NnImageLayout other = preferred == NN_IMAGE_CHW ? NN_IMAGE_HWC : NN_IMAGE_CHW;
    return shape->rank >= 3 &&
           (has_layout(shape, preferred, picture) || has_layout(shape, other, picture));
}

/* A detector's table of candidates has a picture's rank, but nothing like the input's proportions.
 */
static bool resembles(const NnPictureShape *picture, const NnPictureShape *input)
{
    const int64_t wide = (int64_t) picture->width * input->height,
                  high = (int64_t) picture->height * input->width;
    return wide <= 2 * high && high <= 2 * wide;
}

/* The first output with from `fewest` to `most` channels, or -1. */
static int find_picture(const NnRecipeParams *params, int fewest, int most, NnPictureShape *found)
{
    for (int i = 0; i < params->n_outputs; i++) {
        NnPictureShape shape;
        if (nn_picture_shape(&params->shapes[i], params->input.layout, &shape) &&
            resembles(&shape, &params->input) && shape.channels >= fewest &&
            shape.channels <= most) {
            *found = shape;
            return i;
        }
    }
    return -1;
}

static void find_pictures(NnRecipe *recipe, const NnRecipeParams *params, NnPictureMode mode)
{
    recipe->color = recipe->alpha = -1;
    if (mode == NN_PICTURE_LUMA) {
        recipe->color = find_picture(params, 1, 1, &recipe->color_shape);
        return;
    }
    recipe->color = find_picture(params, 3, 4, &recipe->color_shape);
    recipe->alpha = find_picture(params, 4, 4, &recipe->alpha_shape);
    if (mode == NN_PICTURE_COLOR && recipe->color < 0)
        recipe->color = find_picture(params, 1, 1, &recipe->color_shape);
    if (mode == NN_PICTURE_COLOR)
        return;

    if (recipe->alpha < 0)
        recipe->alpha = find_picture(params, 1, 1, &recipe->alpha_shape);
    /* A matting model's foreground beats the frame only if it is as sharp. */
    if (recipe->color_shape.width != params->frame_width ||
        recipe->color_shape.height != params->frame_height)
        recipe->color = -1;
}

static NnPictureMode choose_mode(const NnRecipeParams *params)
{
    NnPictureShape shape;
    if (params->mode != NN_PICTURE_AUTO)
        return params->mode;
    if (find_picture(params, 1, 1, &shape) < 0)
        return NN_PICTURE_COLOR;
    return params->input.channels == 1 ? NN_PICTURE_LUMA : NN_PICTURE_ALPHA;
}

static void scale_range(float low, float high, float *scale, float *bias)
{
    *scale = 255 / (high - low);
    *bias = -low * *scale;
}

static const NnQuantization *quantization_of(const NnRecipeParams *params, int output)
{
    return output >= 0 && params->quantizations && params->quantizations[output].scale
               ? &params->quantizations[output]
               : NULL;
}

static bool holds_pixels(const NnRecipeParams *params, int output)
{
    return params->types[output] == NN_UINT8 && !quantization_of(params, output);
}

/* Turns a term for real values into one for the integers that stand for them. */
static void dequantize(const NnQuantization *quantization, float *scale, float *bias)
{
    if (quantization) {
        *scale *= quantization->scale;
        *bias -= *scale * quantization->zero;
    }
}

static void set_color(NnRecipe *recipe, const NnRecipeParams *params)
{
    for (int i = 0; i < 3; i++) {
        const int ordered = params->bgr ? 2 - i : i;
        const int channel = recipe->color_shape.channels == 1 ? 0 : ordered;
        float *row = recipe->from_color.m[i];
        if (params->range) {
            scale_range(params->range[0], params->range[1], &row[channel], &row[3]);
        } else if (holds_pixels(params, recipe->color)) {
            row[channel] = 1;
        } else {
            row[channel] = params->std[MIN(channel, params->input.channels - 1)];
            row[3] = params->mean[MIN(channel, params->input.channels - 1)];
        }
        dequantize(quantization_of(params, recipe->color), &row[channel], &row[3]);
    }
}

static void set_alpha(NnRecipe *recipe, const NnRecipeParams *params)
{
    if (params->range) {
        scale_range(params->range[0], params->range[1], &recipe->alpha_scale, &recipe->alpha_bias);
    } else if (recipe->alpha == recipe->color) {
        recipe->alpha_scale = recipe->from_color.m[1][1];
        recipe->alpha_bias = recipe->from_color.m[1][3];
        return;
    } else {
        recipe->alpha_scale = holds_pixels(params, recipe->alpha) ? 1 : 255;
    }
    dequantize(quantization_of(params, recipe->alpha), &recipe->alpha_scale, &recipe->alpha_bias);
}

bool nn_recipe_init(NnRecipe *recipe, const NnRecipeParams *params, GError **error)
{
    const NnPictureMode mode = choose_mode(params);
    *recipe = (NnRecipe){.alpha_bias = 255};
    find_pictures(recipe, params, mode);
    if ((mode == NN_PICTURE_ALPHA ? recipe->alpha : recipe->color) < 0)
        return nn_fail(error, NN_ERROR_UNSUPPORTED, "%s",
                       mode == NN_PICTURE_COLOR
                           ? "no output is a picture of 1, 3 or 4 channels; use nnfilter for a "
                             "model that finds or classifies things"
                           : "no output is a picture of one channel, which this output-mode needs");

    if (recipe->color >= 0)
        set_color(recipe, params);
    if (recipe->alpha >= 0) {
        recipe->alpha_bias = 0;
        set_alpha(recipe, params);
    }

    /* Adding the same to red, green and blue changes luma alone. */
    recipe->reads_frame = mode == NN_PICTURE_LUMA || recipe->color < 0;
    for (int i = 0; recipe->reads_frame && i < 3; i++) {
        for (int j = 0; j < 3; j++)
            recipe->from_frame.m[i][j] =
                (float) (i == j) - (mode == NN_PICTURE_LUMA ? nn_luma_weights[j] : 0);
    }
    return true;
}
