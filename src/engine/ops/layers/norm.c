/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/layers/norm.h"

#include "engine/ops/data/layout.h"
#include "engine/ops/math/reduction.h"

static NnValue inverse_root(NnBuilder *b, NnValue x, double epsilon)
{
    return nn_unary(b, NN_RECIPROCAL, nn_unary(b, NN_SQRT, nn_linear(b, x, 1, epsilon)));
}

NnValue nn_batch_norm(NnBuilder *b, NnValue x, const NnBatchNorm *norm)
{
    const NnValue wide = nn_widen(b, x);
    NnValue v[] = {norm->mean, norm->variance, norm->scale, norm->bias};
    for (size_t i = 0; i < G_N_ELEMENTS(v); i++) {
        if (v[i] == NN_NONE)
            continue;
        NN_REQUIRE(b, nn_count_of(b, v[i]) == nn_dim_of(b, x, norm->axis),
                   "%s does not fit axis %d of %s", NN_SHAPE_TEXT_OF(b, v[i]), norm->axis,
                   NN_SHAPE_TEXT_OF(b, x));
        v[i] =
            nn_along_axis(b, nn_cast(b, v[i], nn_type_of(b, wide)), norm->axis, nn_rank_of(b, x));
    }
    const NnValue scale = nn_affine(b, inverse_root(b, v[1], norm->epsilon), v[2], NN_NONE);
    const NnValue shift = nn_affine(b, nn_unary(b, NN_NEG, v[0]), scale, v[3]);
    return nn_cast(b, nn_affine(b, wide, scale, shift), nn_type_of(b, x));
}

NnValue nn_inverse_rms(NnBuilder *b, NnValue x, NnAxes axes, double epsilon)
{
    return inverse_root(b, nn_statistic(b, nn_mul(b, x, x), NN_STATISTIC_MEAN, axes), epsilon);
}
