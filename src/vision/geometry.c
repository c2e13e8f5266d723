/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/geometry.h"

#include <math.h>
#include <string.h>

#define MAX_COORDINATE (1 << 24)

static int round_size(double size)
{
    return (int) CLAMP(nearbyint(size), 1, MAX_COORDINATE);
}

bool nn_parse_size(const char *property, const char *text, NnSize *size, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(text ? text : "", "xX,", 3);
    guint64 numbers[2] = {0};
    bool ok = g_strv_length(items) <= 2;
    for (int i = 0; ok && items[i]; i++)
        ok =
            g_ascii_string_to_unsigned(g_strstrip(items[i]), 10, 1, G_MAXUINT16, &numbers[i], NULL);
    if (!ok)
        return nn_fail(error, NN_ERROR_INPUT,
                       "%s: '%s' is not a width and a height in pixels, as in 640x640", property,
                       text);
    *size = (NnSize){(int) numbers[0], (int) (numbers[1] ? numbers[1] : numbers[0])};
    return true;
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

void nn_geometry_grow_object(const NnSettings *settings, double *width, double *height)
{
    if (settings->object_square) {
        const bool fills = settings->resize_mode == NN_RESIZE_LETTERBOX && settings->input_width &&
                           settings->input_height;
        const double aspect = fills ? (double) settings->input_width / settings->input_height : 1;
        *height = MAX(*width / aspect, *height);
        *width = *height * aspect;
    }
    *width *= 1 + 2 * settings->object_margin;
    *height *= 1 + 2 * settings->object_margin;
}

NnRect nn_geometry_object_region(const NnSettings *settings, NnRect box, double pixel_aspect,
                                 NnTurn turn)
{
    double width = box.width * pixel_aspect, height = box.height;
    const bool swaps = turn & NN_TURN_TRANSPOSE;
    nn_geometry_grow_object(settings, swaps ? &height : &width, swaps ? &width : &height);
    return centred(box, round_size(width / pixel_aspect), round_size(height));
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
    } else if (mode == NN_RESIZE_LINE) {
        target->width =
            largest_within(*target, source->width * pixel_aspect / source->height).width;
    } else if (mode != NN_RESIZE_STRETCH) {
        const NnSize filled =
            largest_within(*target, source->width * pixel_aspect / source->height);
        *target = mode == NN_RESIZE_LETTERBOX ? centred(*target, filled.width, filled.height)
                                              : (NnRect){0, 0, filled.width, filled.height};
    }
}

/* The part of `to` that corresponds to `part` of `from`, which is turned onto it. */
static NnRect corresponding(NnRect part, NnRect from, NnRect to, NnTurn turn)
{
    if (memcmp(&part, &from, sizeof part) == 0)
        return to;
    const NnMapping mapping = nn_mapping_between(
        nn_rect_corners(from), nn_rect_corners((NnRect){0, 0, to.width, to.height}), turn);
    const NnBox box = nn_mapping_box(&mapping, nn_rect_corners(part));
    const int left = (int) lrintf(box.x1), top = (int) lrintf(box.y1);
    return (NnRect){to.x + left, to.y + top, (int) lrintf(box.x2) - left,
                    (int) lrintf(box.y2) - top};
}

static NnColorMatrix matrix_to_tensor(const NnSettings *settings)
{
    static const float luma[3] = {0.299f, 0.587f, 0.114f};
    NnColorMatrix matrix = {0};
    for (int row = 0; row < settings->channels; row++) {
        const int color = settings->color_order == NN_COLOR_BGR ? 2 - row : row;
        const float step = settings->std[row] * settings->input.scale;
        for (int i = 0; i < 3; i++)
            matrix.m[row][i] = (settings->channels == 1 ? luma[i] : (float) (i == color)) / step;
        matrix.m[row][3] = settings->input.zero - settings->mean[row] / step;
    }
    return matrix;
}

bool nn_geometry_pack(const NnSettings *settings, NnRect region, NnRect visible,
                      double pixel_aspect, NnTurn turn, NnSize input, NnPacking *packing)
{
    if (area(region) == 0)
        return false;
    NnRect target = {0, 0, input.width, input.height};
    const bool swaps = turn & NN_TURN_TRANSPOSE;
    const NnRect upright = {0, 0, swaps ? region.height : region.width,
                            swaps ? region.width : region.height};
    NnRect kept = upright;
    fit(settings->resize_mode, swaps ? 1 / pixel_aspect : pixel_aspect, &kept, &target);
    kept = centred(kept, round_size(kept.width * settings->crop_share),
                   round_size(kept.height * settings->crop_share));
    region = corresponding(kept, upright, region, turn);

    const NnRect source = nn_rect_intersect(region, visible);
    if (area(source) == 0)
        return false;
    const unsigned pad = settings->pad_color;
    *packing = (NnPacking){
        .source = source,
        .target = corresponding(source, region, target, nn_turn_invert(turn)),
        .interpolation = settings->interpolation,
        .pad = {(float) (pad >> 16 & 0xff), (float) (pad >> 8 & 0xff), (float) (pad & 0xff)},
        .to_tensor = matrix_to_tensor(settings),
        .turn = turn,
    };
    return area(packing->target) > 0;
}
