/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/spatial/window.h"

#include <inttypes.h>

#include "engine/ops/data/layout.h"
#include "engine/ops/math/reduction.h"

static bool in_range(int64_t value, int64_t lowest)
{
    return value >= lowest && value <= NN_MAX_EXTENT;
}

NnValue nn_sliding_check(NnBuilder *b, NnValue x, const NnSliding *sliding)
{
    NN_REQUIRE(b,
               sliding->rank >= 1 && sliding->rank <= NN_MAX_SPATIAL &&
                   nn_rank_of(b, x) == sliding->rank + 2,
               "a window of rank %d does not fit %s", sliding->rank, NN_SHAPE_TEXT_OF(b, x));
    for (int k = 0; k < sliding->rank; k++) {
        const NnSlide *s = &sliding->axes[k];
        NN_REQUIRE(b,
                   in_range(s->size, 1) && in_range(s->stride, 1) && in_range(s->dilation, 1) &&
                       in_range(nn_slide_span(s), 1) && in_range(s->before, -NN_MAX_EXTENT) &&
                       in_range(s->after, -NN_MAX_EXTENT),
                   "a window's size, stride, dilation or padding is out of range");
    }
    return x;
}

int64_t nn_sliding_count(const NnSliding *sliding, int axis, int64_t size)
{
    const NnSlide *s = &sliding->axes[axis];
    const int64_t room = size + s->before + s->after - nn_slide_span(s);
    const int64_t reach = room + (sliding->ceil ? s->stride - 1 : 0);
    const int64_t count = reach < 0 ? 0 : reach / s->stride + 1;
    return count - (sliding->ceil && count > 0 && (count - 1) * s->stride >= size + s->before);
}

void nn_slide_pad_same(NnSlide *slide, int64_t size, bool odd_before)
{
    const int64_t last = (nn_div_up(size, slide->stride) - 1) * slide->stride;
    const int64_t total = MAX(last + nn_slide_span(slide) - size, 0);
    slide->before = (total + odd_before) / 2;
    slide->after = total - slide->before;
}

/* Restates the padding so that the primitives' rule gives the windows wanted, and does any crop. */
static NnValue settle(NnBuilder *b, NnValue x, NnSliding *sliding)
{
    x = nn_sliding_check(b, x, sliding);
    for (int k = 0; x != NN_NONE && k < sliding->rank; k++) {
        NnSlide *s = &sliding->axes[k];
        const int64_t size = nn_dim_of(b, x, 2 + k), count = nn_sliding_count(sliding, k, size);
        NN_REQUIRE(b, count > 0, "a window of %" PRId64 " does not fit axis %d of %s",
                   nn_slide_span(s), 2 + k, NN_SHAPE_TEXT_OF(b, x));
        const int64_t least = (count - 1) * s->stride + nn_slide_span(s) - size - s->before;
        s->after = CLAMP(s->after, least, least + s->stride - 1);
        if (s->before < 0 || s->after < 0)
            x = nn_pad_axis(b, x, 2 + k, MIN(s->before, 0), MIN(s->after, 0), 0);
        s->before = MAX(s->before, 0);
        s->after = MAX(s->after, 0);
    }
    sliding->ceil = false;
    return x;
}

NnValue nn_windows(NnBuilder *b, NnValue x, const NnSliding *sliding, double fill)
{
    NnSliding settled = *sliding;
    x = settle(b, x, &settled);
    NN_CHECK(b);

    const int rank = settled.rank;
    NnShape shape = *nn_shape_of(b, x);
    NnView view = {.axis = {0, 1}, .step = {1, 1}};
    NnPad pad = {NN_PAD_CONSTANT};
    shape.rank += rank;
    for (int k = 2; k < 2 + rank; k++) {
        const NnSlide *s = &settled.axes[k - 2];
        pad.before[k] = s->before;
        pad.after[k] = s->after;
        shape.dims[k] = nn_sliding_count(&settled, k - 2, shape.dims[k]);
        shape.dims[k + rank] = s->size;
        view.axis[k] = view.axis[k + rank] = k;
        view.step[k] = s->stride;
        view.step[k + rank] = s->dilation;
    }
    return nn_view(b, nn_pad(b, x, &pad, nn_scalar(b, nn_type_of(b, x), fill)), &shape, &view);
}

static const NnSlide still = {.size = 1, .stride = 1, .dilation = 1};

static NnWindow window_of(const NnSlide *y, const NnSlide *x)
{
#define BOTH(field) .field = {(int) y->field, (int) x->field }
    return (NnWindow){BOTH(size), BOTH(stride), BOTH(dilation), BOTH(before), BOTH(after)};
#undef BOTH
}

/* Each window in depth becomes a picture of its own, with its planes as more channels. */
static NnValue convolve_volume(NnBuilder *b, NnValue x, NnValue weights, NnValue bias,
                               const NnSlide *axes, int64_t groups)
{
    const int64_t batch = nn_dim_of(b, x, 0);
    x = nn_windows(b, x, &(NnSliding){3, {axes[0], still, still}}, 0);
    x = NN_TRANSPOSE(b, nn_squeeze(b, x, NN_AXES(6, 8)), 0, 2, 1, 5, 3, 4);
    const int64_t depth = nn_dim_of(b, x, 1);
    x = nn_merge_axes(b, nn_merge_axes(b, x, 2, 4), 0, 2);
    x = nn_convolve(b, x, nn_merge_axes(b, weights, 1, 3), bias,
                    &(NnSliding){2, {axes[1], axes[2]}}, groups);
    const int64_t *d = nn_shape_of(b, x)->dims;
    return nn_move_axis(b, NN_RESHAPE(b, x, batch, depth, d[1], d[2], d[3]), 1, 2);
}

NnValue nn_convolve(NnBuilder *b, NnValue x, NnValue weights, NnValue bias,
                    const NnSliding *sliding, int64_t groups)
{
    NnSliding settled = *sliding;
    x = settle(b, x, &settled);
    NN_REQUIRE(b, nn_rank_of(b, weights) == nn_rank_of(b, x) && in_range(groups, 1),
               "weights %s do not fit an input of %s", NN_SHAPE_TEXT_OF(b, weights),
               NN_SHAPE_TEXT_OF(b, x));
    if (settled.rank == 3)
        return convolve_volume(b, x, weights, bias, settled.axes, groups);

    const NnAxes height = settled.rank == 1 ? NN_AXIS(2) : 0;
    const NnConv conv = {
        window_of(height ? &still : &settled.axes[0], &settled.axes[settled.rank - 1]),
        (int) groups};
    x = nn_conv(b, nn_unsqueeze(b, x, height), nn_unsqueeze(b, weights, height), bias, &conv);
    return nn_squeeze(b, x, height);
}

/* Splits a kernel axis into [taps, stride]: each phase of the output has its own taps. */
static NnValue split_phases(NnBuilder *b, NnValue weights, int axis, const NnSlide *s)
{
    const int64_t taps = nn_div_up(nn_slide_span(s), s->stride);
    if (s->dilation > 1) {
        weights = nn_pad_axis(b, nn_split_axis(b, weights, axis, s->size), axis + 1, 0,
                              s->dilation - 1, 0);
        weights = nn_merge_axes(b, weights, axis, axis + 2);
    }
    weights = nn_pad_axis(b, weights, axis, 0, taps * s->stride - s->size * s->dilation, 0);
    return nn_reverse(b, nn_split_axis(b, weights, axis, taps), axis);
}

/* From [C, M/groups, size...] to [M * phases, C/groups, taps...]. */
static NnValue phase_filters(NnBuilder *b, NnValue weights, const NnSliding *sliding,
                             int64_t groups)
{
    const int rank = sliding->rank;
    int order[NN_MAX_RANK] = {0, 2};
    order[2 + rank] = 1;
    for (int k = rank - 1; k >= 0; k--) {
        weights = split_phases(b, weights, 2 + k, &sliding->axes[k]);
        order[2 + k] = 4 + 2 * k;
        order[3 + rank + k] = 3 + 2 * k;
    }
    return nn_merge_axes(b, nn_transpose(b, nn_split_axis(b, weights, 0, groups), order), 0,
                         2 + rank);
}

/* From [N, M * phases, size...] to [N, M, size * stride...]. */
static NnValue interleave_phases(NnBuilder *b, NnValue x, int64_t channels,
                                 const NnSliding *sliding)
{
    const int rank = sliding->rank;
    NnShape split = {2 + 2 * rank, {nn_dim_of(b, x, 0), channels}}, joined = split;
    int order[NN_MAX_RANK] = {0, 1};
    joined.rank = 2 + rank;
    for (int k = 0; k < rank; k++) {
        split.dims[2 + k] = sliding->axes[k].stride;
        split.dims[2 + rank + k] = nn_dim_of(b, x, 2 + k);
        joined.dims[2 + k] = nn_dim_of(b, x, 2 + k) * sliding->axes[k].stride;
        order[2 + 2 * k] = 2 + rank + k;
        order[3 + 2 * k] = 2 + k;
    }
    return nn_reshape(b, nn_transpose(b, nn_reshape(b, x, &split), order), &joined);
}

/* As a plain convolution with a filter for each phase of the stride, which wastes no work on the
 * zeros between the input's elements. */
NnValue nn_convolve_transposed(NnBuilder *b, NnValue x, NnValue weights, NnValue bias,
                               const NnSliding *sliding, int64_t groups)
{
    x = nn_sliding_check(b, x, sliding);
    const int64_t channels = in_range(groups, 1) ? nn_dim_of(b, weights, 1) * groups : 0;
    NN_REQUIRE(b,
               nn_rank_of(b, weights) == nn_rank_of(b, x) && channels > 0 &&
                   nn_dim_of(b, weights, 0) == nn_dim_of(b, x, 1),
               "weights %s do not fit an input of %s", NN_SHAPE_TEXT_OF(b, weights),
               NN_SHAPE_TEXT_OF(b, x));
    weights = phase_filters(b, weights, sliding, groups);
    if (bias != NN_NONE)
        bias = nn_repeat(b, bias, 0, nn_dim_of(b, weights, 0) / channels);

    NnSliding plain = {sliding->rank};
    NnPad crop = {NN_PAD_CONSTANT};
    for (int k = 0; k < sliding->rank; k++) {
        const NnSlide *s = &sliding->axes[k];
        const int64_t size = nn_dim_of(b, x, 2 + k), taps = nn_dim_of(b, weights, 2 + k);
        const int64_t end = (size - 1) * s->stride + nn_slide_span(s) - s->after;
        NN_REQUIRE(b, end > s->before, "the padding leaves nothing of axis %d", 2 + k);
        /* The blocks of `stride` outputs that the result touches. */
        const int64_t first = MIN(
            s->before >= 0 ? s->before / s->stride : -nn_div_up(-s->before, s->stride), taps - 1);
        const int64_t last = MAX(nn_div_up(end, s->stride), size);
        plain.axes[k] = (NnSlide){taps, 1, 1, taps - 1 - first, last - size};
        crop.before[2 + k] = first * s->stride - s->before;
        crop.after[2 + k] = end - last * s->stride;
    }
    x = interleave_phases(b, nn_convolve(b, x, weights, bias, &plain, groups), channels, sliding);
    return nn_pad_or_crop(b, x, &crop, NN_NONE);
}

static NnValue pool_plane(NnBuilder *b, NnValue x, const NnSlide *rows, const NnSlide *columns,
                          NnReduction reduction)
{
    return nn_pool(b, x, &(NnPool){window_of(rows, columns), reduction});
}

static bool covers_all(const NnBuilder *b, NnValue x, const NnSliding *sliding)
{
    for (int k = 0; k < sliding->rank; k++) {
        const NnSlide *s = &sliding->axes[k];
        if (s->size != nn_dim_of(b, x, 2 + k) || s->before || s->after || s->dilation > 1)
            return false;
    }
    return true;
}

static NnValue pool(NnBuilder *b, NnValue x, NnSliding sliding, NnReduction reduction)
{
    const NnSlide *axes = sliding.axes;
    x = settle(b, x, &sliding);
    NN_CHECK(b);
    if (covers_all(b, x, &sliding))
        return nn_reduce(b, x, reduction, NN_AXES(2, 2 + sliding.rank));
    if (sliding.rank == 1)
        return nn_squeeze(
            b, pool_plane(b, nn_unsqueeze(b, x, NN_AXIS(2)), &still, &axes[0], reduction),
            NN_AXIS(2));
    if (sliding.rank == 2)
        return pool_plane(b, x, &axes[0], &axes[1], reduction);

    const int64_t channels = nn_dim_of(b, x, 1);
    x = pool_plane(b, nn_merge_axes(b, x, 1, 3), &axes[1], &axes[2], reduction);
    const int64_t height = nn_dim_of(b, x, 2);
    x = nn_merge_axes(b, nn_split_axis(b, x, 1, channels), 3, 5);
    return nn_split_axis(b, pool_plane(b, x, &axes[0], &still, reduction), 3, height);
}

NnValue nn_max_pool(NnBuilder *b, NnValue x, const NnSliding *sliding)
{
    const NnType type = nn_type_of(b, x);
    if (nn_type_is_float(type))
        return pool(b, x, *sliding, NN_REDUCE_MAX);
    x = nn_cast(b, x, nn_types[type].size <= 2 ? NN_FLOAT32 : NN_FLOAT64);
    return nn_cast(b, pool(b, x, *sliding, NN_REDUCE_MAX), type);
}

/* For each of `count` windows, one over its elements from `low` up to `high`; a scalar if alike. */
static NnValue shares(NnBuilder *b, const NnSlide *s, int64_t count, int64_t low, int64_t high)
{
    g_autoptr(NnTensor) table = nn_table_new(b, NN_FLOAT64, &NN_SHAPE(count));
    if (!table)
        return NN_NONE;
    double *share = table->data;
    bool alike = true;
    for (int64_t i = 0; i < count; i++) {
        const int64_t start = i * s->stride - s->before;
        const int64_t first = nn_div_up(MAX(low - start, 0), s->dilation);
        const int64_t end = MIN(nn_div_up(MAX(high - start, 0), s->dilation), s->size);
        share[i] = 1 / (double) MAX(end - first, 1);
        alike &= share[i] == share[0];
    }
    return alike ? nn_scalar(b, NN_FLOAT64, share[0]) : nn_constant(b, table);
}

NnValue nn_average_pool(NnBuilder *b, NnValue x, const NnSliding *sliding, bool count_padding)
{
    const NnValue sum = pool(b, nn_widen(b, x), *sliding, NN_REDUCE_SUM);
    NnValue scale = nn_scalar(b, NN_FLOAT64, 1);
    for (int k = 0; sum != NN_NONE && k < sliding->rank; k++) {
        const NnSlide *s = &sliding->axes[k];
        const int64_t low = count_padding ? -s->before : 0;
        const int64_t high = nn_dim_of(b, x, 2 + k) + (count_padding ? s->after : 0);
        const NnValue share = shares(b, s, nn_dim_of(b, sum, 2 + k), low, high);
        scale = nn_mul(b, scale,
                       nn_rank_of(b, share) ? nn_along_axis(b, share, k, sliding->rank) : share);
    }
    return nn_cast(b, nn_mul(b, sum, nn_cast(b, scale, nn_type_of(b, sum))), nn_type_of(b, x));
}

NnValue nn_lp_pool(NnBuilder *b, NnValue x, const NnSliding *sliding, double p)
{
    return nn_lp_root(b, pool(b, nn_lp_power(b, x, p), *sliding, NN_REDUCE_SUM), p);
}
