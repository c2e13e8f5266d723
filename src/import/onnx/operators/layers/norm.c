/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/layers/norm.h"
#include "engine/ops/math/reduction.h"
#include "import/onnx/operators/operators.h"

static float epsilon(OnnxCall *c)
{
    /* Statistics are never taken in less than float32. */
    onnx_ignore(c, "stash_type");
    return onnx_real(c, "epsilon", 1e-5f);
}

static NnValue mean_of(NnBuilder *b, NnValue x, NnAxes axes)
{
    return nn_statistic(b, x, NN_STATISTIC_MEAN, axes);
}

static NnValue variance_of(NnBuilder *b, NnValue x, NnAxes axes)
{
    return mean_of(b, nn_lp_power(b, nn_sub(b, x, mean_of(b, x, axes)), 2), axes);
}

/* Takes the statistics from the batch, and gives the running ones as outputs 1 and 2. */
static void use_batch_statistics(OnnxCall *c, NnValue x, NnBatchNorm *norm)
{
    NnBuilder *b = c->b;
    const NnAxes axes = NN_AXES(0, nn_rank_of(b, x)) & ~NN_AXIS(1);
    const double momentum = onnx_real(c, "momentum", 0.9f);
    norm->mean = nn_squeeze(b, mean_of(b, x, axes), axes);
    norm->variance = nn_squeeze(b, variance_of(b, x, axes), axes);
    for (int i = 0; i < 2; i++) {
        const NnValue old = onnx_input(c, 3 + i);
        const NnValue now = nn_cast(b, i ? norm->variance : norm->mean, nn_type_of(b, old));
        onnx_set_output(
            c, 1 + i,
            nn_add(b, nn_linear(b, old, momentum, 0), nn_linear(b, now, 1 - momentum, 0)));
    }
}

static NnValue batch_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    NnValue x = onnx_input(c, 0);
    const NnShape *shape = nn_shape_of(b, x);
    NnBatchNorm norm = {onnx_input(c, 3), onnx_input(c, 4), onnx_input(c, 1), onnx_input(c, 2), 1,
                        epsilon(c)};
    onnx_ignore(c, "is_test");
    onnx_ignore(c, "momentum");
    /* Old files say "not spatial" both for a vector a channel and for a value an element. */
    const bool per_element =
        !onnx_flag(c, "spatial", true) && nn_count_of(b, norm.mean) != nn_dim_of(b, x, 1);
    if (per_element || shape->rank == 1)
        x = nn_merge_axes(b, x, 1, shape->rank);
    if (onnx_flag(c, "training_mode", false))
        use_batch_statistics(c, x, &norm);
    return nn_reshape(b, nn_batch_norm(b, x, &norm), shape);
}

static NnValue scale_channels(OnnxCall *c, NnValue x)
{
    NnBuilder *b = c->b;
    const int rank = nn_rank_of(b, x);
    return nn_affine(b, x, nn_along_axis(b, onnx_input(c, 1), 1, rank),
                     nn_along_axis(b, onnx_input(c, 2), 1, rank));
}

static NnValue instance_norm(OnnxCall *c)
{
    const NnValue x = onnx_input(c, 0);
    return scale_channels(
        c, nn_normalize(c->b, x, NN_AXES(2, MAX(nn_rank_of(c->b, x), 2)), epsilon(c)));
}

static NnValue group_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const int64_t groups = onnx_size(c, "num_groups", 0);
    NnValue y = nn_split_axis(b, x, 1, groups);
    y = nn_normalize(b, y, NN_AXES(2, nn_rank_of(b, x) + 1), epsilon(c));
    /* Opset 18 had a scale for each group. */
    if (nn_count_of(b, onnx_input(c, 1)) == groups)
        return nn_reshape(b, scale_channels(c, y), nn_shape_of(b, x));
    return scale_channels(c, nn_reshape(b, y, nn_shape_of(b, x)));
}

static NnAxes trailing_axes(OnnxCall *c)
{
    const int rank = nn_rank_of(c->b, onnx_input(c, 0));
    return NN_AXES(onnx_axis(c, -1, rank), rank);
}

static NnValue layer_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const NnAxes axes = trailing_axes(c);
    if (onnx_wants_output(c, 1) || onnx_wants_output(c, 2)) {
        const NnValue wide = nn_cast(b, x, onnx_type(c, "stash_type", (OnnxType){NN_FLOAT32}).type);
        const NnValue mean = mean_of(b, wide, axes);
        onnx_set_output(c, 1, mean);
        onnx_set_output(c, 2, nn_inverse_rms(b, nn_sub(b, wide, mean), axes, epsilon(c)));
    }
    /* ONNX Runtime's optimiser folds a cast into this node, so the scale's type may differ. */
    const NnValue scale = onnx_input(c, 1);
    return nn_affine(b, nn_cast(b, nn_normalize(b, x, axes, epsilon(c)), nn_type_of(b, scale)),
                     scale, onnx_optional(c, 2));
}

static NnValue rms_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = nn_widen(b, onnx_input(c, 0)), scale = onnx_input(c, 1);
    const NnValue inverse = nn_inverse_rms(b, x, trailing_axes(c), epsilon(c));
    onnx_set_output(c, 1, inverse);
    return nn_mul(b, nn_cast(b, nn_mul(b, x, inverse), nn_type_of(b, scale)), scale);
}

static NnValue mean_variance_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = nn_widen(b, onnx_input(c, 0));
    OnnxList list = onnx_list(c, "axes", -1);
    NnAxes axes = NN_AXIS(0) | NN_AXES(onnx_flag(c, "across_channels", false) ? 1 : 2, 4);
    if (list.given)
        axes = onnx_check_axes(c, &list, nn_rank_of(b, x));
    const NnValue spread = nn_linear(b, nn_unary(b, NN_SQRT, variance_of(b, x, axes)), 1,
                                     onnx_real(c, "epsilon", 1e-9f));
    const NnValue centred = nn_sub(b, x, mean_of(b, x, axes));
    return nn_cast(b,
                   onnx_flag(c, "normalize_variance", true) ? nn_div(b, centred, spread) : centred,
                   onnx_input_type(c, 0).type);
}

static NnValue lp_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = onnx_input(c, 0);
    const double p = (double) onnx_size(c, "p", 2);
    const NnAxes axis = NN_AXIS(onnx_axis(c, -1, nn_rank_of(b, x)));
    const NnValue norm = nn_lp_root(b, nn_reduce(b, nn_lp_power(b, x, p), NN_REDUCE_SUM, axis), p);
    return nn_where(b, nn_unary(b, NN_NOT, nn_binary_scalar(b, NN_EQUAL, norm, 0)),
                    nn_div(b, x, norm), 0);
}

static NnValue local_response_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = nn_widen(b, onnx_input(c, 0));
    const int64_t size = onnx_size(c, "size", 0);
    const NnSliding channels = {2, {{size, 1, 1, (size - 1) / 2, size / 2}, {1, 1, 1}}};
    NnValue y = nn_unsqueeze(b, nn_merge_axes(b, nn_mul(b, x, x), 2, nn_rank_of(b, x)), NN_AXIS(1));
    y = nn_reshape(b, nn_average_pool(b, y, &channels, true), nn_shape_of(b, x));
    y = nn_linear(b, y, onnx_real(c, "alpha", 1e-4f), onnx_real(c, "bias", 1));
    y = nn_mul(b, x, nn_binary_scalar(b, NN_POW, y, -onnx_real(c, "beta", 0.75f)));
    return nn_cast(b, y, onnx_input_type(c, 0).type);
}

const OnnxOperator onnx_norm_operators[] = {
    {"BatchNormalization", 1, batch_norm},
    {"GroupNormalization", 18, group_norm},
    {"InstanceNormalization", 1, instance_norm},
    {"LayerNormalization", 1, layer_norm},
    {"LpNormalization", 1, lp_norm},
    {"LRN", 1, local_response_norm},
    {"MeanVarianceNormalization", 1, mean_variance_norm},
    {"RMSNormalization", 23, rms_norm},
    {"SimplifiedLayerNormalization", 1, rms_norm, .note = "ONNX Runtime's"},
    {NULL},
};
