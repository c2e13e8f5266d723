/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/spatial/sample.h"

#include "engine/ops/data/layout.h"

/* The pixels on one axis that a place reads. A weight of NN_NONE is 1. */
typedef struct Taps {
    int count;
    int64_t size;
    NnValue indices[4], weights[4];
} Taps;

/* Keys' cubic with a = -0.75, for a distance below 1, or from 1 to 2. */
static NnValue cubic_weight(NnBuilder *b, NnValue d, bool near)
{
    if (near)
        return nn_linear(b, nn_mul(b, nn_linear(b, d, 1.25, -2.25), nn_mul(b, d, d)), 1, 1);
    return nn_linear(b, nn_mul(b, nn_linear(b, nn_mul(b, nn_linear(b, d, 1, -5), d), 1, 8), d),
                     -0.75, 3);
}

static NnValue reflect(NnBuilder *b, NnValue at, int64_t size, bool align_corners)
{
    const double low = align_corners ? 0 : -0.5, range = (double) MAX(size - align_corners, 1);
    at = nn_binary_scalar(b, NN_FMOD, nn_unary(b, NN_ABS, nn_linear(b, at, 1, -low)), 2 * range);
    return nn_linear(b, nn_unary(b, NN_ABS, nn_linear(b, at, 1, -range)), -1, low + range);
}

static Taps find_taps(NnBuilder *b, NnValue place, int64_t size, const NnSampler *sampler)
{
    Taps taps = {1 << sampler->filter, size};
    const NnValue base = nn_unary(b, taps.count == 1 ? NN_ROUND : NN_FLOOR, place);
    const NnValue fraction = nn_sub(b, place, base);
    for (int t = 0; t < taps.count; t++) {
        const int shift = t - (taps.count == 4);
        const NnValue distance =
            shift > 0 ? nn_linear(b, fraction, -1, shift) : nn_linear(b, fraction, 1, -shift);
        NnValue at = nn_linear(b, base, 1, shift), weight = NN_NONE;
        if (taps.count > 1)
            weight = taps.count == 2 ? nn_linear(b, distance, -1, 1)
                                     : cubic_weight(b, distance, shift == 0 || shift == 1);
        if (sampler->border == NN_BORDER_REFLECT)
            at = reflect(b, at, size, sampler->align_corners);
        const NnValue within = nn_clamp(b, at, 0, (double) size - 1);
        if (sampler->border == NN_BORDER_ZEROS)
            weight = nn_affine(b, nn_cast(b, nn_binary(b, NN_EQUAL, at, within), nn_type_of(b, at)),
                               weight, NN_NONE);
        taps.indices[t] = nn_cast(b, within, NN_INT32);
        taps.weights[t] = weight;
    }
    return taps;
}

static NnValue blend(NnBuilder *b, NnValue pixels, NnValue offset, const Taps *taps, int axes,
                     NnPointwise join)
{
    if (axes == 0)
        return nn_gather(b, pixels, offset, 1);
    NnValue result = NN_NONE;
    offset = nn_linear(b, offset, (double) taps->size, 0);
    for (int t = 0; t < taps->count; t++) {
        NnValue part =
            blend(b, pixels, nn_add(b, offset, taps->indices[t]), taps + 1, axes - 1, join);
        part = nn_affine(b, part, taps->weights[t], NN_NONE);
        result = t ? nn_binary(b, join, result, part) : part;
    }
    return result;
}

static NnValue check_picture(NnBuilder *b, NnValue x)
{
    NN_REQUIRE(b, nn_rank_of(b, x) > 2 && nn_rank_of(b, x) <= 2 + NN_MAX_SPATIAL,
               "%s must have 1 to 3 axes after N and C", NN_SHAPE_TEXT_OF(b, x));
    return x;
}

NnValue nn_sample(NnBuilder *b, NnValue x, NnValue picture, const NnValue *places,
                  const NnSampler *sampler)
{
    x = check_picture(b, x);
    NN_CHECK(b);
    const int rank = nn_rank_of(b, x);
    const NnType type = nn_type_of(b, x) == NN_FLOAT64 ? NN_FLOAT64 : NN_FLOAT32;
    Taps taps[NN_MAX_SPATIAL] = {0};
    for (int k = 0; k < rank - 2; k++)
        taps[k] = find_taps(b, nn_cast(b, places[k], type), nn_dim_of(b, x, 2 + k), sampler);
    const NnValue pixels = nn_merge_axes(b, nn_move_axis(b, nn_cast(b, x, type), 1, 0), 1, rank);
    return nn_cast(b,
                   blend(b, pixels, nn_cast(b, picture, NN_INT32), taps, rank - 2,
                         sampler->largest ? NN_MAX : NN_ADD),
                   nn_type_of(b, x));
}

NnValue nn_grid_sample(NnBuilder *b, NnValue x, NnValue grid, const NnSampler *sampler)
{
    const int rank = nn_rank_of(b, check_picture(b, x)), axes = rank - 2;
    NN_REQUIRE(b,
               nn_rank_of(b, grid) == rank && nn_dim_of(b, grid, -1) == axes &&
                   nn_dim_of(b, grid, 0) == nn_dim_of(b, x, 0),
               "a grid of %s does not fit %s", NN_SHAPE_TEXT_OF(b, grid), NN_SHAPE_TEXT_OF(b, x));
    NnValue places[NN_MAX_SPATIAL] = {0};
    for (int k = 0; k < axes; k++) {
        const double size = (double) nn_dim_of(b, x, 2 + k) - sampler->align_corners;
        const NnValue unit =
            nn_linear(b, nn_widen(b, nn_pick(b, grid, rank - 1, axes - 1 - k)), 1, 1);
        places[k] = nn_linear(b, unit, size / 2, sampler->align_corners ? 0 : -0.5);
    }
    return nn_move_axis(
        b, nn_sample(b, x, nn_iota(b, nn_dim_of(b, x, 0), 0, rank - 1), places, sampler), 0, 1);
}

NnValue nn_deformed_windows(NnBuilder *b, NnValue x, NnValue offsets, NnValue mask,
                            const NnSliding *sliding, int64_t groups)
{
    const int rank = sliding->rank;
    x = nn_sliding_check(b, x, sliding);
    NN_CHECK(b);
    const int64_t batch = nn_dim_of(b, x, 0);
    NnShape sites = {1 + 2 * rank, {batch * groups}}; /* pictures, elements..., windows... */
    for (int k = 0; k < rank; k++) {
        sites.dims[1 + k] = sliding->axes[k].size;
        sites.dims[1 + rank + k] = nn_sliding_count(sliding, k, nn_dim_of(b, x, 2 + k));
    }
    offsets = nn_split_axis(b, nn_widen(b, offsets), 1, nn_dim_of(b, offsets, 1) / rank);

    NnValue places[NN_MAX_SPATIAL] = {0};
    for (int k = 0; k < rank; k++) {
        const NnSlide *s = &sliding->axes[k];
        const NnValue element = nn_linear(b, nn_iota(b, s->size, 1 + k, sites.rank),
                                          (double) s->dilation, (double) -s->before);
        const NnValue window =
            nn_linear(b, nn_iota(b, sites.dims[1 + rank + k], 1 + rank + k, sites.rank),
                      (double) s->stride, 0);
        places[k] = nn_add(b, nn_reshape(b, nn_pick(b, offsets, 2, k), &sites),
                           nn_cast(b, nn_add(b, element, window), nn_type_of(b, offsets)));
    }
    x = nn_merge_axes(b, nn_split_axis(b, x, 1, groups), 0, 2);
    x = nn_sample(b, x, nn_iota(b, sites.dims[0], 0, sites.rank), places,
                  &(NnSampler){NN_RESIZE_LINEAR});
    if (mask != NN_NONE)
        x = nn_mul(b, x, nn_reshape(b, mask, &sites));
    return nn_split_axis(b, nn_merge_axes(b, nn_move_axis(b, x, 0, 1), 0, 2 + rank), 0, batch);
}
