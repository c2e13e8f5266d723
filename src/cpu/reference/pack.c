/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "cpu/reference/reference.h"

static void transform(const NnColorMatrix *matrix, const double in[3], double out[3])
{
    for (int i = 0; i < 3; i++) {
        const float *row = matrix->m[i];
        out[i] = row[0] * in[0] + row[1] * in[1] + row[2] * in[2] + row[3];
    }
}

static void add_pixel(const NnFrame *frame, int x, int y, double weight, double sum[3])
{
    double samples[3], rgb[3];
    for (int i = 0; i < 3; i++) {
        const NnComponent *c = &frame->format.components[i];
        const NnPlane *plane = &frame->planes[c->plane];
        samples[i] = plane->data[(y >> c->y_shift) * plane->stride +
                                 (size_t) (x >> c->x_shift) * c->step + c->offset];
    }
    transform(&frame->to_rgb, samples, rgb);
    for (int i = 0; i < 3; i++)
        sum[i] += weight * CLAMP(rgb[i], 0, 255);
}

/* The interval of source pixels whose mean is target pixel i. Linear interpolation is the mean
 * over one pixel's width, kept inside the source. */
typedef struct Interval {
    double low, high;
} Interval;

static Interval footprint(int i, int source, int target, NnInterpolation interpolation)
{
    const double scale = (double) source / target;
    const double radius = interpolation == NN_INTERPOLATION_AREA ? MAX(scale, 1) / 2 : 0.5;
    const double centre = CLAMP((i + 0.5) * scale, radius, source - radius);
    return (Interval){MAX(centre - radius, 0), MIN(centre + radius, source)};
}

static double share(Interval interval, int pixel)
{
    return (MIN(interval.high, pixel + 1) - MAX(interval.low, pixel)) /
           (interval.high - interval.low);
}

static void sample(const NnFrame *frame, const NnPacking *packing, int x, int y, double rgb[3])
{
    const NnRect *source = &packing->source, *target = &packing->target;
    if (packing->extend) {
        x = CLAMP(x, 0, target->width - 1);
        y = CLAMP(y, 0, target->height - 1);
    }
    const bool inside = x >= 0 && x < target->width && y >= 0 && y < target->height;
    for (int i = 0; i < 3; i++)
        rgb[i] = inside ? 0 : packing->pad[i];
    if (!inside)
        return;

    const Interval columns = footprint(x, source->width, target->width, packing->interpolation);
    const Interval rows = footprint(y, source->height, target->height, packing->interpolation);
    for (int sy = (int) rows.low; sy < rows.high; sy++) {
        for (int sx = (int) columns.low; sx < columns.high; sx++)
            add_pixel(frame, source->x + sx, source->y + sy, share(rows, sy) * share(columns, sx),
                      rgb);
    }
}

void nn_reference_pack(const NnFrame *frame, const NnPacking *packing, NnImageLayout layout,
                       NnTensor *tensor)
{
    const bool planar = layout == NN_IMAGE_CHW;
    const int64_t *dims = &tensor->shape.dims[tensor->shape.rank - 3];
    const int64_t channels = dims[planar ? 0 : 2], width = dims[planar ? 2 : 1];
    const int64_t pixels = nn_tensor_count(tensor) / channels;

    for (int64_t p = 0; p < pixels; p++) {
        double rgb[3], values[3];
        sample(frame, packing, (int) (p % width) - packing->target.x,
               (int) (p / width) - packing->target.y, rgb);
        transform(&packing->to_tensor, rgb, values);
        for (int64_t c = 0; c < MIN(channels, 3); c++)
            nn_store_real(tensor->type, tensor->data, planar ? c * pixels + p : p * channels + c,
                          nn_type_is_float(tensor->type) ? values[c] : nearbyint(values[c]));
    }
}
