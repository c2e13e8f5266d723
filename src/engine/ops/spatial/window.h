/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolution and pooling over the one to three axes that follow N and C. */
#pragma once

#include "engine/ops/basic.h"

#define NN_MAX_SPATIAL 3

typedef struct NnSlide {
    int64_t size, stride, dilation, before, after;
} NnSlide;

typedef struct NnSliding {
    int rank;
    NnSlide axes[NN_MAX_SPATIAL];
    bool ceil; /* for pools: also take a last window that starts in the input but does not fit */
} NnSliding;

static inline int64_t nn_slide_span(const NnSlide *slide)
{
    return (slide->size - 1) * slide->dilation + 1;
}

/* Gives x if it has the rank and the parameters are in range. Negative padding crops. */
NnValue nn_sliding_check(NnBuilder *b, NnValue x, const NnSliding *sliding);

/* How many windows an axis of `size` has. */
int64_t nn_sliding_count(const NnSliding *sliding, int axis, int64_t size);

/* Pads so that there are size / stride windows, rounded up. An odd element goes after, or before.
 */
void nn_slide_pad_same(NnSlide *slide, int64_t size, bool odd_before);

/* Each window's elements, as [N, C, windows..., elements...], with `fill` for the padding. */
NnValue nn_windows(NnBuilder *b, NnValue x, const NnSliding *sliding, double fill);

/* `weights` are [M, C/groups, size...]. `bias` may be NN_NONE. */
NnValue nn_convolve(NnBuilder *b, NnValue x, NnValue weights, NnValue bias,
                    const NnSliding *sliding, int64_t groups);

/* `weights` are [C, M/groups, size...]. Padding is cut from the full result, so output padding is
 * that much less `after`, which may be negative. */
NnValue nn_convolve_transposed(NnBuilder *b, NnValue x, NnValue weights, NnValue bias,
                               const NnSliding *sliding, int64_t groups);

NnValue nn_max_pool(NnBuilder *b, NnValue x, const NnSliding *sliding);
NnValue nn_average_pool(NnBuilder *b, NnValue x, const NnSliding *sliding, bool count_padding);
NnValue nn_lp_pool(NnBuilder *b, NnValue x, const NnSliding *sliding, double p);
