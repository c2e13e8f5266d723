/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/geometry.h"

#include <math.h>

#define MAX_COORDINATE (1 << 24)

static int round_size(double size)
{
    return (int) CLAMP(nearbyint(size), 1, MAX_COORDINATE);
}

NnRect nn_rect_from_unsigned(unsigned x, unsigned y, unsigned width, unsigned height)
{
    /* Some detectors store a negative corner in the unsigned field. */
    return (NnRect){CLAMP((int) x, -MAX_COORDINATE, MAX_COORDINATE),
                    CLAMP((int) y, -MAX_COORDINATE, MAX_COORDINATE),
                    CLAMP((int) width, 0, MAX_COORDINATE), CLAMP((int) height, 0, MAX_COORDINATE)};
}

NnRect nn_rect_intersect(NnRect a, NnRect b)
{
    const int x = MAX(a.x, b.x), y = MAX(a.y, b.y);
    const int width = MIN(a.x + a.width, b.x + b.width) - x;
    const int height = MIN(a.y + a.height, b.y + b.height) - y;
    return width > 0 && height > 0 ? (NnRect){x, y, width, height} : (NnRect){x, y, 0, 0};
}

static double area(NnRect rect)
{
    return (double) rect.width * rect.height;
}

double nn_rect_overlap(NnRect a, NnRect b)
{
    const double common = area(nn_rect_intersect(a, b));
    return common > 0 ? common / (area(a) + area(b) - common) : 0;
}

NnSize nn_geometry_input_size(const NnSettings *settings, NnSize source, double pixel_aspect)
{
    const double aspect = source.width * pixel_aspect / source.height;
    const int multiple = MAX(settings->size_multiple, 1);
    NnSize size = {settings->input_width, settings->input_height};
    const double height = size.height  ? size.height
                          : size.width ? size.width / aspect
                                       : source.height;
    if (!size.width)
        size.width = (int) nn_round_up(round_size(height * aspect), multiple);
    if (!size.height)
        size.height = (int) nn_round_up(round_size(height), multiple);
    return size;
}

static NnRect centred(NnRect around, int width, int height)
{
    return (NnRect){around.x + (around.width - width) / 2, around.y + (around.height - height) / 2,
                    width, height};
}

NnRect nn_geometry_object_region(const NnSettings *settings, NnRect box, double pixel_aspect)
{
    double width = box.width, height = box.height;
    if (settings->object_square) {
        height = MAX(width * pixel_aspect, height);
        width = height / pixel_aspect;
    }
    const double growth = 1 + 2 * settings->object_margin;
    return centred(box, round_size(width * growth), round_size(height * growth));
}

/* The largest size with that ratio of width to height that fits in `bounds`. */
static NnSize largest_within(NnRect bounds, double aspect)
{
    return (NnSize){MIN(round_size(bounds.height * aspect), bounds.width),
                    MIN(round_size(bounds.width / aspect), bounds.height)};
}

static void fit(NnResizeMode mode, double pixel_aspect, NnRect *source, NnRect *target)
{
    if (mode == NN_RESIZE_CROP) {
        const NnSize kept = largest_within(*source, target->width / pixel_aspect / target->height);
        *source = centred(*source, kept.width, kept.height);
    } else if (mode != NN_RESIZE_STRETCH) {
        const NnSize filled =
            largest_within(*target, source->width * pixel_aspect / source->height);
        *target = mode == NN_RESIZE_LETTERBOX ? centred(*target, filled.width, filled.height)
                                              : (NnRect){0, 0, filled.width, filled.height};
    }
}

/* The part of `to` that corresponds to `part` of `from`. */
static NnRect corresponding(NnRect part, NnRect from, NnRect to)
{
    const double x_scale = (double) to.width / from.width,
                 y_scale = (double) to.height / from.height;
    const int left = (int) lrint((part.x - from.x) * x_scale);
    const int top = (int) lrint((part.y - from.y) * y_scale);
    const int right = (int) lrint((part.x + part.width - from.x) * x_scale);
    const int bottom = (int) lrint((part.y + part.height - from.y) * y_scale);
    return (NnRect){to.x + left, to.y + top, right - left, bottom - top};
}

static NnColorMatrix matrix_to_tensor(const NnSettings *settings)
{
    static const float luma[3] = {0.299f, 0.587f, 0.114f};
    NnColorMatrix matrix = {0};
    for (int row = 0; row < settings->channels; row++) {
        const int color = settings->color_order == NN_COLOR_BGR ? 2 - row : row;
        for (int i = 0; i < 3; i++)
            matrix.m[row][i] =
                (settings->channels == 1 ? luma[i] : (float) (i == color)) / settings->std[row];
        matrix.m[row][3] = -settings->mean[row] / settings->std[row];
    }
    return matrix;
}

bool nn_geometry_pack(const NnSettings *settings, NnRect region, NnRect visible,
                      double pixel_aspect, NnSize input, NnPacking *packing)
{
    if (area(region) == 0)
        return false;
    NnRect target = {0, 0, input.width, input.height};
    fit(settings->resize_mode, pixel_aspect, &region, &target);

    const NnRect source = nn_rect_intersect(region, visible);
    if (area(source) == 0)
        return false;
    const unsigned pad = settings->pad_color;
    *packing = (NnPacking){
        .source = source,
        .target = corresponding(source, region, target),
        .interpolation = settings->interpolation,
        .pad = {(float) (pad >> 16 & 0xff), (float) (pad >> 8 & 0xff), (float) (pad & 0xff)},
        .to_tensor = matrix_to_tensor(settings),
    };
    return area(packing->target) > 0;
}
