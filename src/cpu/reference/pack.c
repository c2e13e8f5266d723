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
    for (int i = 0; i < 3; i++)
        samples[i] = nn_frame_sample(frame, &frame->format.components[i], x, y);
    transform(&frame->to_rgb, samples, rgb);
    for (int i = 0; i < 3; i++)
        sum[i] += weight * CLAMP(rgb[i], 0, 255);
}

/* Of the frame, along one axis. */
typedef struct Interval {
    double low, high;
} Interval;

static Interval footprint(double centre, double radius, int start, int length)
{
    centre = CLAMP(centre, start + radius, start + length - radius);
    return (Interval){MAX(centre - radius, start), MIN(centre + radius, start + length)};
}

static double share(Interval interval, int pixel)
{
    return (MIN(interval.high, pixel + 1) - MAX(interval.low, pixel)) /
           (interval.high - interval.low);
}

typedef struct Sampler {
    const NnFrame *frame;
    const NnPacking *packing;
    NnMapping mapping;
    double radius[2];
} Sampler;

static bool contains(const NnRect *rect, double x, double y)
{
    return x >= rect->x && x < rect->x + rect->width && y >= rect->y && y < rect->y + rect->height;
}

static void sample(const Sampler *sampler, int x, int y, double rgb[3])
{
    const NnPacking *packing = sampler->packing;
    const NnRect *source = &packing->source, *target = &packing->target;
    if (packing->extend) {
        x = CLAMP(x, target->x, target->x + target->width - 1);
        y = CLAMP(y, target->y, target->y + target->height - 1);
    }
    double at[3];
    for (int i = 0; i < 3; i++) {
        const double *row = sampler->mapping.m[i];
        at[i] = row[0] * (x + 0.5) + row[1] * (y + 0.5) + row[2];
    }
    const double u = at[0] / at[2], v = at[1] / at[2];
    const bool inside = contains(target, x, y) && contains(source, u, v);
    for (int i = 0; i < 3; i++)
        rgb[i] = inside ? 0 : packing->pad[i];
    if (!inside)
        return;

    const Interval columns = footprint(u, sampler->radius[0], source->x, source->width);
    const Interval rows = footprint(v, sampler->radius[1], source->y, source->height);
    for (int sy = (int) rows.low; sy < rows.high; sy++) {
        for (int sx = (int) columns.low; sx < columns.high; sx++)
            add_pixel(sampler->frame, sx, sy, share(rows, sy) * share(columns, sx), rgb);
    }
}

void nn_reference_pack(const NnFrame *frame, const NnPacking *packing, NnImageLayout layout,
                       NnTensor *tensor, int member)
{
    const bool planar = layout == NN_IMAGE_CHW;
    const int64_t *dims = &tensor->shape.dims[tensor->shape.rank - 3];
    const int64_t channels = dims[planar ? 0 : 2], width = dims[planar ? 2 : 1];
    const int64_t pixels = dims[0] * dims[1] * dims[2] / channels,
                  first = member * pixels * channels;

    Sampler sampler = {frame, packing, nn_packing_mapping(packing)};
    for (int axis = 0; axis < 2; axis++)
        sampler.radius[axis] = nn_packing_radius(packing, &sampler.mapping, axis);

    for (int64_t p = 0; p < pixels; p++) {
        double rgb[3], values[3];
        sample(&sampler, (int) (p % width), (int) (p / width), rgb);
        transform(&packing->to_tensor, rgb, values);
        for (int64_t c = 0; c < MIN(channels, 3); c++)
            nn_store_real(tensor->type, tensor->data,
                          first + (planar ? c * pixels + p : p * channels + c),
                          nn_type_is_float(tensor->type) ? values[c] : nearbyint(values[c]));
    }
}
