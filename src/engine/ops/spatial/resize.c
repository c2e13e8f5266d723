/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One axis at a time, by tables. Coordinates are floats, computed in ONNX Runtime's order, because
 * their rounding decides which neighbour is nearest. */
#include "engine/ops/spatial/resize.h"

#include <math.h>

#include "engine/ops/data/layout.h"

typedef struct Axis {
    const NnResize *resize;
    int index;
    int64_t from, size;
    float scale, start, end;
} Axis;

static float source_of(const Axis *a, int64_t index)
{
    const float x = (float) index, from = (float) a->from, size = (float) a->size;
    switch (a->resize->mapping) {
    case NN_MAP_HALF_PIXEL_SYMMETRIC:
        return from / 2 * (1 - size / (a->scale * from)) + (x + 0.5f) / a->scale - 0.5f;
    case NN_MAP_HALF_PIXEL_UNSHIFTED:
        return (x + 0.5f) / a->scale;
    case NN_MAP_ALIGN_CORNERS:
        return size > 1 ? x * (from - 1) / (size - 1) : 0;
    case NN_MAP_ASYMMETRIC:
        return x / a->scale;
    case NN_MAP_STEPS:
        return (x + a->start) * a->resize->to[a->index].step;
    case NN_MAP_CROP:
        return size > 1 ? a->start * (from - 1) + x * (a->end - a->start) * (from - 1) / (size - 1)
                        : 0.5f * (a->start + a->end) * (from - 1);
    default:
        return size > 1 || a->resize->mapping == NN_MAP_HALF_PIXEL ? (x + 0.5f) / a->scale - 0.5f
                                                                   : 0;
    }
}

static int32_t inside(const Axis *a, double index)
{
    return (int32_t) fmin(fmax(index, 0), (double) a->from - 1);
}

static int32_t nearest(const Axis *a, double x)
{
    const double choices[] = {
        [NN_ROUND_HALF_DOWN] = ceil(x - 0.5),
        [NN_ROUND_HALF_UP] = floor(x + 0.5),
        [NN_ROUND_DOWN] = floor(x),
        [NN_ROUND_UP] = ceil(x),
        [NN_ROUND_UP_IF_SHRINKING] = a->scale < 1 ? ceil(x) : floor(x),
    };
    return inside(a, choices[a->resize->rounding]);
}

static NnValue pick_nearest(NnBuilder *b, NnValue x, const Axis *a)
{
    g_autoptr(NnTensor) table = nn_table_new(b, NN_INT32, &NN_SHAPE(a->size));
    if (!table)
        return NN_NONE;
    int32_t *picks = table->data;
    bool repeats = a->size % a->from == 0;
    for (int64_t i = 0; i < a->size; i++) {
        picks[i] = nearest(a, source_of(a, i));
        repeats &= picks[i] == i * a->from / a->size;
    }
    return repeats ? nn_repeat(b, x, a->index, a->size / a->from)
                   : nn_gather(b, x, nn_constant(b, table), a->index);
}

static double filter_weight(const NnResize *resize, double distance)
{
    const double d = fabs(distance), a = resize->cubic_a;
    if (resize->filter == NN_RESIZE_LINEAR)
        return fmax(1 - d, 0);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

static NnValue interpolate(NnBuilder *b, NnValue x, const Axis *a)
{
    const NnResize *resize = a->resize;
    const double squeeze = resize->antialias ? CLAMP(a->scale, 0.5 / (double) a->from, 1) : 1;
    const int64_t reach = (int64_t) ceil((resize->filter == NN_RESIZE_CUBIC ? 2 : 1) / squeeze);
    g_autoptr(NnTensor) taps = nn_table_new(b, NN_INT32, &NN_SHAPE(a->size, 2 * reach));
    g_autoptr(NnTensor) weights = nn_table_new(b, NN_FLOAT64, &NN_SHAPE(a->size, 2 * reach));
    if (!weights)
        return NN_NONE;

    for (int64_t i = 0; i < a->size; i++) {
        int32_t *tap = (int32_t *) taps->data + i * 2 * reach;
        double *weight = (double *) weights->data + i * 2 * reach, total = 0;
        const double centre = source_of(a, i);
        for (int64_t t = 0; t < 2 * reach; t++) {
            const double at = floor(centre) + (double) (t + 1 - reach);
            tap[t] = inside(a, at);
            weight[t] = resize->exclude_outside && tap[t] != at
                            ? 0
                            : filter_weight(resize, (at - centre) * squeeze);
            total += weight[t];
        }
        for (int64_t t = 0; total != 0 && t < 2 * reach; t++)
            weight[t] /= total;
    }
    return nn_resample(b, x, nn_constant(b, taps),
                       nn_cast(b, nn_constant(b, weights), nn_type_of(b, x)), a->index);
}

static NnValue fill_outside(NnBuilder *b, NnValue x, const Axis *a)
{
    g_autoptr(NnTensor) within = nn_table_new(b, NN_BOOL, &NN_SHAPE(a->size));
    if (!within)
        return NN_NONE;
    for (int64_t i = 0; i < a->size; i++)
        ((uint8_t *) within->data)[i] =
            source_of(a, i) >= 0 && source_of(a, i) <= (float) (a->from - 1);
    return nn_where(b, nn_along_axis(b, nn_constant(b, within), a->index, nn_rank_of(b, x)), x,
                    a->resize->outside);
}

static NnValue resize_axis(NnBuilder *b, NnValue x, const NnResize *resize, int index)
{
    const struct NnResizeAxis *to = &resize->to[index];
    Axis a = {resize, index, nn_dim_of(b, x, index), to->size, to->scale, to->start, to->end};
    const bool crops = resize->mapping == NN_MAP_CROP && (a.start != 0 || a.end != 1);
    if (a.size == a.from && !crops && (a.scale == 0 || a.scale == 1 || a.size == 0))
        return x;
    NN_REQUIRE(b, a.from > 0 && a.size >= 0 && a.scale >= 0, "axis %d of %s cannot be resized so",
               index, NN_SHAPE_TEXT_OF(b, x));
    if (a.scale == 0)
        a.scale = (float) a.size / (float) a.from;
    x = resize->filter == NN_RESIZE_NEAREST ? pick_nearest(b, x, &a) : interpolate(b, x, &a);
    return crops ? fill_outside(b, x, &a) : x;
}

NnValue nn_resize(NnBuilder *b, NnValue x, const NnResize *resize)
{
    const NnType type = nn_type_of(b, x);
    const NnShape *from = nn_shape_of(b, x);
    const bool mixes = resize->filter != NN_RESIZE_NEAREST;
    bool changes = resize->mapping == NN_MAP_CROP;
    for (int k = 0; k < from->rank; k++)
        changes |= resize->axes & NN_AXIS(k) && resize->to[k].size != from->dims[k];
    if (!changes)
        return x;

    if (mixes && type != NN_FLOAT64)
        x = nn_cast(b, x, NN_FLOAT32);
    /* Shrinking first leaves less to compute. */
    for (int growing = 0; growing < 2; growing++) {
        for (int k = from->rank; k-- > 0;) {
            if (resize->axes & NN_AXIS(k) && (resize->to[k].size > from->dims[k]) == growing)
                x = resize_axis(b, x, resize, k);
        }
    }
    if (mixes && !nn_type_is_float(type) &&
        (resize->antialias || resize->filter == NN_RESIZE_CUBIC))
        x = nn_unary(b, NN_ROUND, x);
    return nn_cast(b, x, type);
}
