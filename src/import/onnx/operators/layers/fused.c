/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Operators that stand for a few others, most of them from ONNX Runtime's optimiser. */
#include "engine/ops/layers/norm.h"
#include "engine/ops/math/matrix.h"
#include "import/onnx/operators/operators.h"

static NnValue fused_conv(OnnxCall *c)
{
    const NnValue y =
        nn_affine(c->b, onnx_lower_as(c, "Conv", NN_NONE), NN_NONE, onnx_optional(c, 3));
    const char *name = onnx_text(c, "activation", NULL);
    int count;
    NnActivation a = name ? onnx_named_activation(c, name, &count) : (NnActivation){0};
    const OnnxAttribute *given = onnx_attribute(c, "activation_params", ONNX_REALS);
    for (int i = 0; given && i < MIN(given->count, 2); i++)
        *(i ? &a.beta : &a.alpha) = given->reals[i];
    return nn_activate(c->b, y, &a);
}

static NnValue fused_gemm(OnnxCall *c)
{
    int count;
    NnActivation a = onnx_named_activation(c, onnx_text(c, "activation", ""), &count);
    a.alpha = onnx_real(c, "activation_alpha", (float) a.alpha);
    a.beta = onnx_real(c, a.kind == NN_ACTIVATION_SELU ? "activation_gamma" : "activation_beta",
                       (float) a.beta);
    return nn_activate(c->b, onnx_lower_as(c, "Gemm", NN_NONE), &a);
}

static NnValue fused_matmul(OnnxCall *c)
{
    NnValue x[2];
    for (int i = 0; i < 2; i++) {
        x[i] = onnx_input(c, i);
        const int rank = nn_rank_of(c->b, x[i]);
        if (onnx_flag(c, i ? "transBatchB" : "transBatchA", false))
            x[i] = nn_move_axis(c->b, x[i], 0, rank - 2);
        if (onnx_flag(c, i ? "transB" : "transA", false) && rank > 1)
            x[i] = nn_matrix_transpose(c->b, x[i]);
    }
    return nn_linear(c->b, nn_matrix_product(c->b, x[0], x[1]), onnx_real(c, "alpha", 1), 0);
}

static NnValue biased_gelu(OnnxCall *c)
{
    return nn_activate(c->b, nn_affine(c->b, onnx_input(c, 0), NN_NONE, onnx_optional(c, 1)),
                       &(NnActivation){c->variant});
}

static NnValue quick_gelu(OnnxCall *c)
{
    return nn_activate(c->b, onnx_input(c, 0),
                       &(NnActivation){NN_ACTIVATION_SWISH, onnx_real(c, "alpha", 1.702f)});
}

static NnValue gated(OnnxCall *c)
{
    return nn_mul(c->b, onnx_lower_as(c, c->variant ? "Swish" : "Gelu", NN_NONE), onnx_input(c, 1));
}

static NnAxes last_axis(OnnxCall *c, NnValue x)
{
    return NN_AXIS(onnx_check_axis(c, -1, nn_rank_of(c->b, x)));
}

static float epsilon(OnnxCall *c)
{
    return onnx_real(c, "epsilon", 1e-12f);
}

/* Its scale and shift are the inputs from `index` on. */
static NnValue layer_norm(OnnxCall *c, NnValue x, int index)
{
    return nn_affine(c->b, nn_normalize(c->b, x, last_axis(c, x), epsilon(c)), onnx_input(c, index),
                     onnx_optional(c, index + 1));
}

static NnValue skip_sum(OnnxCall *c, int bias)
{
    const NnValue sum = nn_affine(c->b, nn_add(c->b, onnx_input(c, 0), onnx_input(c, 1)), NN_NONE,
                                  onnx_optional(c, bias));
    onnx_set_output(c, 3, sum);
    return sum;
}

static NnValue skip_layer_norm(OnnxCall *c)
{
    return layer_norm(c, skip_sum(c, 4), 2);
}

static NnValue skip_rms_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue sum = skip_sum(c, 3);
    return nn_mul(b, nn_mul(b, sum, nn_inverse_rms(b, sum, last_axis(c, sum), epsilon(c))),
                  onnx_input(c, 2));
}

static NnValue embed_layer_norm(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue words = onnx_input(c, 0), places = onnx_has_input(c, 8)
                                                         ? onnx_input(c, 8)
                                                         : nn_iota(b, nn_dim_of(b, words, 1), 1, 2);
    NnValue sum = nn_add(b, nn_gather(b, onnx_input(c, 2), words, 0),
                         nn_gather(b, onnx_input(c, 3), places, 0));
    if (onnx_has_input(c, 1))
        sum = nn_add(b, sum, nn_gather(b, onnx_input(c, 4), onnx_input(c, 1), 0));
    const NnValue mask =
        onnx_has_input(c, 7) ? onnx_input(c, 7) : nn_full(b, NN_INT32, nn_shape_of(b, words), 0);
    onnx_ignore(c, "mask_index_type");
    onnx_set_output(c, 1, nn_squeeze(b, nn_reduce(b, mask, NN_REDUCE_SUM, NN_AXIS(1)), NN_AXIS(1)));
    onnx_set_output(c, 2, sum);
    return layer_norm(c, sum, 5);
}

const OnnxOperator onnx_fused_operators[] = {
    {"GeGLU", 29, gated, false},
    {"SwiGLU", 28, gated, true},
    {"com.microsoft.BiasGelu", 1, biased_gelu, NN_ACTIVATION_GELU},
    {"com.microsoft.EmbedLayerNormalization", 1, embed_layer_norm},
    {"com.microsoft.FastGelu", 1, biased_gelu, NN_ACTIVATION_GELU_TANH},
    {"com.microsoft.FusedConv", 1, fused_conv},
    {"com.microsoft.FusedGemm", 1, fused_gemm},
    {"com.microsoft.FusedMatMul", 1, fused_matmul},
    {"com.microsoft.Gelu", 1, biased_gelu, NN_ACTIVATION_GELU},
    {"com.microsoft.QuickGelu", 1, quick_gelu},
    {"com.microsoft.SkipLayerNormalization", 1, skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, skip_rms_norm},
    {"com.microsoft.TransposeMatMul", 1, fused_matmul},
    {NULL},
};
