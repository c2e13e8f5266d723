/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples a frame through any mapping, as for an aligned face. No filter is separable then, so each
 * lane gathers its own pixels. */
#include "cpu/fast/kernels/kernels.h"

/* Along one axis of the frame, the interval that each lane averages. */
typedef struct Footprints {
    double radius;
    int start, end, taps;
    int first[LANES];
    float skipped[LANES]; /* of the first pixel */
} Footprints;

static Footprints footprints(double radius, int start, int length)
{
    return (Footprints){radius, start, start + length, MIN((int) ceil(2 * radius) + 1, length)};
}

/* Whether the centre is inside. A float would lose the fraction in a large frame. */
INLINE bool place(Footprints *axis, int lane, double centre)
{
    const bool inside = centre >= axis->start && centre < axis->end;
    const double last = MIN(centre - axis->radius, axis->end - 2 * axis->radius);
    const double low = inside ? MAX(last, axis->start) : axis->start;
    axis->first[lane] = (int) low;
    axis->skipped[lane] = (float) (low - axis->first[lane]);
    return inside;
}

INLINE Vec share(const Footprints *axis, int tap)
{
    const float width = (float) (2 * axis->radius);
    const Vec low = load(axis->skipped) - (float) tap;
    return (clamp(low + width, 0, 1) - clamp(low, 0, 1)) / width;
}

INLINE Ints pixels(const Footprints *axis, int tap)
{
    Ints at;
    memcpy(&at, axis->first, sizeof(at));
    const Ints past = at + tap >= axis->end;
    return (past & (axis->end - 1)) | (~past & (at + tap));
}

INLINE Vec gather(const NnFrame *frame, const NnComponent *c, Ints x, Ints y)
{
    const uint8_t *const data = nn_frame_row(frame, c, 0);
    const size_t stride = frame->planes[c->plane].stride;
    const Ints across = (x >> c->x_shift) * c->step, down = y >> c->y_shift;
    Ints samples = {0};
    if (frame->format.word_bits) {
        for (int lane = 0; lane < LANES; lane++)
            samples[lane] = nn_sample_load(data + down[lane] * stride + across[lane], 2);
    } else {
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            samples[lane] = data[down[lane] * stride + across[lane]];
    }
    return __builtin_convertvector(samples, Vec);
}

static void average(const NnFrame *frame, const Footprints *columns, const Footprints *rows,
                    Vec rgb[3])
{
    for (int down = 0; down < rows->taps; down++) {
        for (int across = 0; across < columns->taps; across++) {
            const Vec weight = share(rows, down) * share(columns, across);
            Vec samples[3];
            for (int i = 0; i < 3; i++)
                samples[i] = gather(frame, &frame->format.components[i], pixels(columns, across),
                                    pixels(rows, down));
            for (int i = 0; i < 3; i++)
                rgb[i] += weight * clamp(transform_color(&frame->to_rgb, i, samples), 0, 255);
        }
    }
}

void nn_warp_line(const NnFrame *frame, const NnPacking *packing, int64_t y, float *const line[3])
{
    const NnMapping *warp = &packing->warp;
    const NnRect *source = &packing->source;
    Footprints columns = footprints(nn_packing_radius(packing, warp, 0), source->x, source->width);
    Footprints rows = footprints(nn_packing_radius(packing, warp, 1), source->y, source->height);

    const int64_t end = packing->target.x + packing->target.width;
    for (int64_t x = packing->target.x; x < end; x += LANES) {
        Ints inside = {0};
        for (int lane = 0; lane < LANES; lane++) {
            double at[3];
            UNROLL
            for (int i = 0; i < 3; i++)
                at[i] = warp->m[i][0] * ((double) (x + lane) + 0.5) +
                        warp->m[i][1] * ((double) y + 0.5) + warp->m[i][2];
            const bool in_width = place(&columns, lane, at[0] / at[2]);
            const bool in_height = place(&rows, lane, at[1] / at[2]);
            inside[lane] = -(in_width && in_height);
        }
        Vec rgb[3] = {{0}};
        average(frame, &columns, &rows, rgb);
        for (int i = 0; i < 3; i++)
            store_some(line[i] + x, choose(inside, rgb[i], splat(packing->pad[i])), end - x);
    }
}
