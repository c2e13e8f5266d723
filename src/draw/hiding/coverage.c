/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/hiding/coverage.h"

#include <math.h>

#define HALF 128

/* Each round triples the reach, so that the time grows only with its logarithm. */
static void spread_line(uint8_t *cells, size_t step, int count, int reach, uint8_t *copy)
{
    for (int done = 0, stride; done < reach; done += stride) {
        stride = MIN(2 * done + 1, reach - done);
        for (int i = 0; i < count; i++)
            copy[i] = cells[i * step];
        for (int i = 0; i < count; i++) {
            const uint8_t near = MAX(copy[MAX(i - stride, 0)], copy[MIN(i + stride, count - 1)]);
            cells[i * step] = MAX(copy[i], near);
        }
    }
}

static int in_cells(float pixels, float extent, int cells)
{
    const float share = pixels / extent;
    return share > 0 ? (int) ceilf(MIN(share, 1) * (float) cells) : 0;
}

void nn_coverage_spread(NnCoverage *coverage, float x, float y)
{
    const int width = coverage->width, height = coverage->height;
    const int across = in_cells(x, coverage->box.x2 - coverage->box.x1, width);
    const int down = in_cells(y, coverage->box.y2 - coverage->box.y1, height);
    g_autofree uint8_t *copy = g_malloc(MAX(width, height));
    for (size_t row = 0; row < (size_t) height; row++)
        spread_line(coverage->cells + row * width, 1, width, across, copy);
    for (int column = 0; column < width; column++)
        spread_line(coverage->cells + column, width, height, down, copy);
}

static void invert(NnCoverage *coverage)
{
    for (size_t i = 0; i < (size_t) coverage->width * coverage->height; i++)
        coverage->cells[i] = UINT8_MAX - coverage->cells[i];
}

void nn_coverage_shrink(NnCoverage *coverage, float x, float y)
{
    if (x <= 0 && y <= 0)
        return;
    invert(coverage);
    nn_coverage_spread(coverage, x, y);
    invert(coverage);
}

/* A mask over another box starts anew. One with other cells takes the past of the nearest. */
static void fit_trail(NnTrail *trail, const NnCoverage *coverage)
{
    const NnCoverage last = trail->last;
    const bool same_box = nn_box_iou(last.box, coverage->box) > 0.99f;
    if (same_box && last.width == coverage->width && last.height == coverage->height)
        return;

    const size_t width = coverage->width, height = coverage->height, count = width * height;
    double *covered_at = g_new0(double, count);
    for (size_t i = 0; i < count; i++) {
        const size_t row = (2 * (i / width) + 1) * last.height / (2 * height);
        const size_t column = (2 * (i % width) + 1) * last.width / (2 * width);
        covered_at[i] = same_box ? trail->covered_at[row * last.width + column] : -INFINITY;
    }
    g_free(trail->covered_at);
    trail->covered_at = covered_at;
    trail->last = *coverage;
}

void nn_trail_scale(NnTrail *trail, float x, float y)
{
    trail->last.box = nn_box_scale(trail->last.box, x, y);
}

double nn_trail_add(NnTrail *trail, const NnMoment *moment, NnCoverage *coverage)
{
    const size_t count = (size_t) coverage->width * coverage->height;
    fit_trail(trail, coverage);
    for (size_t i = 0; i < count; i++) {
        if (coverage->cells[i] >= HALF)
            trail->found_at = trail->covered_at[i] = moment->now;
        else if (moment->now - trail->covered_at[i] <= moment->hold_time + 1e-6)
            coverage->cells[i] = UINT8_MAX;
    }
    return moment->now - trail->found_at;
}

void nn_trail_clear(NnTrail *trail)
{
    g_free(trail->covered_at);
    *trail = (NnTrail){0};
}
