/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/picture/compose.h"

#include <math.h>

#include "draw/color.h"

typedef struct Rgb {
    float v[3];
} Rgb;

/* Up to four neighbours along an axis, and their weights. */
typedef struct Taps {
    int at[4];
    float weights[4];
} Taps;

static float position_in(int pixel, float start, float length, int size)
{
    return ((float) pixel + 0.5f - start) * ((float) size / length) - 0.5f;
}

static Taps linear_taps(float position, int size)
{
    position = CLAMP(position, 0, (float) (size - 1));
    const int first = (int) position;
    const float t = position - (float) first;
    return (Taps){{first, MIN(first + 1, size - 1)}, {1 - t, t}};
}

static Taps cubic_taps(float position, int size)
{
    const float base = floorf(position), t = position - base, s = 1 - t;
    Taps taps = {.weights = {-t * s * s / 2, 1 + t * t * (1.5f * t - 2.5f),
                             1 + s * s * (1.5f * s - 2.5f), -s * t * t / 2}};
    for (int i = 0; i < 4; i++)
        taps.at[i] = CLAMP((int) base - 1 + i, 0, size - 1);
    return taps;
}

static float value_at(const NnTensor *tensor, const NnPictureShape *shape, int channel, int x,
                      int y)
{
    const int64_t pixel = (int64_t) y * shape->width + x;
    const int64_t index = shape->layout == NN_IMAGE_CHW
                              ? (int64_t) channel * shape->width * shape->height + pixel
                              : pixel * shape->channels + channel;
    return tensor->type == NN_FLOAT32 ? ((const float *) tensor->data)[index]
                                      : (float) nn_tensor_real(tensor, index);
}

/* One channel of a picture, along a row of the tile's clip. */
static void read_picture(const NnTile *tile, const NnTensor *tensor, const NnPictureShape *shape,
                         int channel, int y, Rgb *row, int lane)
{
    const NnArea *area = &tile->area;
    if (area->width == (float) shape->width && area->height == (float) shape->height) {
        for (int i = 0; i < tile->clip.width; i++)
            row[i].v[lane] = value_at(tensor, shape, channel, tile->clip.x - (int) area->x + i,
                                      y - (int) area->y);
        return;
    }
    const Taps down =
        linear_taps(position_in(y, area->y, area->height, shape->height), shape->height);
    for (int i = 0; i < tile->clip.width; i++) {
        const Taps across = linear_taps(
            position_in(tile->clip.x + i, area->x, area->width, shape->width), shape->width);
        float sum = 0;
        for (int k = 0; k < 4; k++)
            sum += across.weights[k & 1] * down.weights[k >> 1] *
                   value_at(tensor, shape, channel, across.at[k & 1], down.at[k >> 1]);
        row[i].v[lane] = sum;
    }
}

static NnRect stored_pixel(const NnComposition *composition, NnSize upright, int x, int y)
{
    return nn_turn_part(composition->turn, (NnRect){x, y, 1, 1}, upright.width, upright.height);
}

static Rgb frame_at(const NnComposition *composition, int x, int y)
{
    const NnFrame *frame = composition->frame;
    const NnRect at = stored_pixel(composition, composition->tiling->frame, x, y);
    x = composition->visible.x + at.x;
    y = composition->visible.y + at.y;
    float samples[3];
    for (int i = 0; i < 3; i++)
        samples[i] = (float) nn_frame_sample(frame, &frame->format.components[i], x, y);
    Rgb rgb;
    nn_color_apply(&frame->to_rgb, samples, rgb.v);
    for (int i = 0; i < 3; i++)
        rgb.v[i] = CLAMP(rgb.v[i], 0, 255);
    return rgb;
}

/* Scales the frame, row after row. Each of its rows is converted and scaled across only once. */
typedef struct Scaler {
    const NnComposition *composition;
    Taps *across;
    Rgb *converted;
    Rgb *rows; /* four; row y is at y % 4 */
    int held[4];
} Scaler;

static void add_scaled(Rgb *sum, const Rgb *value, float weight)
{
    for (int i = 0; i < 3; i++)
        sum->v[i] += weight * value->v[i];
}

static const Rgb *scaled_row(Scaler *scaler, int y)
{
    const NnComposition *composition = scaler->composition;
    const int width = composition->tile->clip.width;
    Rgb *row = scaler->rows + (size_t) (y % 4) * width;
    if (scaler->held[y % 4] == y)
        return row;
    scaler->held[y % 4] = y;

    for (int x = scaler->across[0].at[0]; x <= scaler->across[width - 1].at[3]; x++) {
        const Rgb rgb = frame_at(composition, x, y);
        nn_color_apply(&composition->recipe->from_frame, rgb.v, scaler->converted[x].v);
    }
    for (int i = 0; i < width; i++) {
        row[i] = (Rgb){0};
        for (int k = 0; k < 4; k++)
            add_scaled(&row[i], &scaler->converted[scaler->across[i].at[k]],
                       scaler->across[i].weights[k]);
    }
    return row;
}

static void add_frame(Scaler *scaler, int y, Rgb *row)
{
    const NnTiling *tiling = scaler->composition->tiling;
    const Taps down =
        cubic_taps(position_in(y, 0, (float) tiling->output.height, tiling->frame.height),
                   tiling->frame.height);
    for (int k = 0; k < 4; k++) {
        const Rgb *scaled = scaled_row(scaler, down.at[k]);
        for (int i = 0; i < scaler->composition->tile->clip.width; i++)
            add_scaled(&row[i], &scaled[i], down.weights[k]);
    }
}

static void read_color(const NnComposition *composition, int y, Rgb *row)
{
    const NnRecipe *recipe = composition->recipe;
    const int width = composition->tile->clip.width;
    memset(row, 0, width * sizeof *row);
    if (recipe->color < 0)
        return;
    for (int c = 0; c < MIN(recipe->color_shape.channels, 3); c++)
        read_picture(composition->tile, composition->outputs[recipe->color], &recipe->color_shape,
                     c, y, row, c);
    for (int i = 0; i < width; i++) {
        const Rgb values = row[i];
        nn_color_apply(&recipe->from_color, values.v, row[i].v);
    }
}

/* NaN becomes 0. */
static float saturate(float value)
{
    return value > 0 ? MIN(value, 255) : 0;
}

static ptrdiff_t offset_of(const NnComposition *composition, size_t stride, int x, int y)
{
    const NnRect at = stored_pixel(composition, composition->tiling->output, x, y);
    return at.y * (ptrdiff_t) stride + at.x * (ptrdiff_t) 4;
}

static void store_row(const NnComposition *composition, int y, const Rgb *color, const Rgb *alpha,
                      uint8_t *rgba, size_t stride)
{
    const NnRecipe *recipe = composition->recipe;
    const NnTile *tile = composition->tile;
    const ptrdiff_t start = offset_of(composition, stride, tile->clip.x, y);
    const ptrdiff_t step = offset_of(composition, stride, tile->clip.x + 1, y) - start;
    for (int i = 0; i < tile->clip.width; i++) {
        uint8_t *out = rgba + start + i * step;
        const float opacity = nn_tile_opacity(tile, tile->clip.x + i, y);
        for (int c = 0; c < 4; c++) {
            float value = saturate(
                c < 3 ? color[i].v[c] : alpha[i].v[0] * recipe->alpha_scale + recipe->alpha_bias);
            if (opacity < 1)
                value = (float) out[c] + (value - (float) out[c]) * opacity;
            out[c] = (uint8_t) (int) (value + 0.5f);
        }
    }
}

void nn_compose(const NnComposition *composition, uint8_t *rgba, size_t stride)
{
    const NnRecipe *recipe = composition->recipe;
    const NnTiling *tiling = composition->tiling;
    const NnRect *clip = &composition->tile->clip;
    const size_t width = clip->width;
    g_autofree Rgb *rows = g_new0(Rgb, 6 * width + tiling->frame.width);
    g_autofree Taps *across = g_new0(Taps, width);
    Rgb *color = rows, *alpha = rows + width;
    Scaler scaler = {composition, across, rows + 6 * width, rows + 2 * width, {-1, -1, -1, -1}};
    for (int i = 0; i < clip->width; i++)
        across[i] = cubic_taps(
            position_in(clip->x + i, 0, (float) tiling->output.width, tiling->frame.width),
            tiling->frame.width);

    for (int y = clip->y; y < clip->y + clip->height; y++) {
        read_color(composition, y, color);
        if (recipe->reads_frame)
            add_frame(&scaler, y, color);
        if (recipe->alpha >= 0)
            read_picture(composition->tile, composition->outputs[recipe->alpha],
                         &recipe->alpha_shape, recipe->alpha_shape.channels - 1, y, alpha, 0);
        store_row(composition, y, color, alpha, rgba, stride);
    }
}
