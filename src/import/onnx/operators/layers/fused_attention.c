/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The attention operators that ONNX Runtime's optimisers write, without a cache of past keys. */
#include <math.h>

#include "engine/ops/layers/quantize.h"
#include "engine/ops/math/matrix.h"
#include "import/onnx/operators/operators.h"

/* Which keys count, for scores [B, heads, queries, keys]. A mask has a flag for each key, or for
 * each pair. Or it lists where each sequence ends, and then perhaps where each starts. */
static NnValue visible_keys(OnnxCall *c, NnValue mask, const NnShape *scores)
{
    NnBuilder *b = c->b;
    const int rank = nn_rank_of(b, mask);
    const int64_t batch = scores->dims[0], count = nn_count_of(b, mask);
    if (rank == 2 || rank == 3)
        return nn_unsqueeze(b, nn_cast(b, mask, NN_BOOL), NN_AXES(1, 5 - rank));
    if (rank != 1 || (count != batch && count != 2 * batch))
        return onnx_refuse(c, "a mask of %s is not supported", NN_SHAPE_TEXT_OF(b, mask));

    const NnValue key = nn_iota(b, scores->dims[3], 3, 4);
    const NnValue ends = nn_along_axis(b, nn_slice(b, mask, 0, 0, batch, 1), 0, 4);
    const NnValue visible = nn_binary(b, NN_LESS, key, ends);
    if (count == batch)
        return visible;
    const NnValue starts = nn_along_axis(b, nn_slice(b, mask, 0, batch, batch, 1), 0, 4);
    return nn_binary(b, NN_AND, visible, nn_binary(b, NN_LESS_EQUAL, starts, key));
}

/* Queries, keys and values are [B, T, heads * size], or [B, heads, T, size] already. */
static NnValue attend(OnnxCall *c, NnValue qkv[3], NnValue mask, NnValue bias)
{
    NnBuilder *b = c->b;
    const int64_t heads = onnx_size(c, "num_heads", 0);
    for (int i = 0; i < 3; i++) {
        if (nn_rank_of(b, qkv[i]) == 3)
            qkv[i] = nn_move_axis(b, nn_split_axis(b, qkv[i], 2, heads), 2, 1);
        NN_REQUIRE(b, nn_rank_of(b, qkv[i]) == 4, "%s cannot be split into heads",
                   NN_SHAPE_TEXT_OF(b, qkv[i]));
    }
    const double scale = onnx_real(c, "scale", 0),
                 penalty = onnx_real(c, "mask_filter_value", -10000);
    NnValue scores = nn_linear(b, nn_matmul(b, qkv[0], nn_matrix_transpose(b, qkv[1])),
                               scale != 0 ? scale : 1 / sqrt((double) nn_dim_of(b, qkv[0], 3)), 0);
    const NnShape *shape = nn_shape_of(b, scores);
    scores = nn_affine(b, scores, NN_NONE, bias);
    if (mask != NN_NONE)
        scores =
            nn_select(b, visible_keys(c, mask, shape), scores, nn_linear(b, scores, 1, penalty));
    const bool causal = onnx_flag(c, "unidirectional", false) && shape->dims[2] > 1;
    if (causal && shape->dims[2] != shape->dims[3])
        return onnx_refuse(c, "unidirectional attention to another sequence is not supported");
    if (causal)
        scores = nn_where(b,
                          nn_binary(b, NN_LESS_EQUAL, nn_iota(b, shape->dims[3], 3, 4),
                                    nn_iota(b, shape->dims[2], 2, 4)),
                          scores, -INFINITY);
    const NnValue y = nn_matmul(b, nn_softmax(b, scores, NN_AXIS(3)), qkv[2]);
    return nn_merge_axes(b, nn_move_axis(b, y, 1, 2), 2, 4);
}

/* Queries, keys and values lie side by side in `product`, which still lacks input 2, its bias. */
static NnValue attend_to_self(OnnxCall *c, NnValue product, NnValue mask, NnValue bias)
{
    NnBuilder *b = c->b;
    if (onnx_flag(c, "do_rotary", false))
        return onnx_refuse(c, "do_rotary is not supported");
    onnx_ignore(c, "rotary_embedding_dim");
    onnx_ignore(c, "past_present_share_buffer");

    const NnValue all = nn_affine(b, product, NN_NONE, onnx_optional(c, 2));
    const OnnxList sizes = onnx_extents(c, "qkv_hidden_sizes", -1);
    NnValue qkv[3];
    int64_t start = 0;
    for (int i = 0; i < 3; i++) {
        const int64_t size = sizes.count ? sizes.at[i] : nn_dim_of(b, all, 2) / 3;
        qkv[i] = nn_slice(b, all, 2, start, size, 1);
        start += size;
    }
    NN_REQUIRE(b, start == nn_dim_of(b, all, 2), "%s does not divide into queries, keys and values",
               NN_SHAPE_TEXT_OF(b, all));
    return attend(c, qkv, mask, bias);
}

static NnValue self_attention(OnnxCall *c)
{
    return attend_to_self(c, nn_matrix_product(c->b, onnx_input(c, 0), onnx_input(c, 1)),
                          onnx_optional(c, 3), onnx_optional(c, 5));
}

static NnValue quantized_attention(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue sums = nn_integer_matmul(b, onnx_input(c, 0), onnx_optional(c, 6),
                                           onnx_input(c, 1), onnx_optional(c, 7));
    const NnValue product =
        nn_dequantize(b, sums, nn_mul(b, onnx_input(c, 3), onnx_input(c, 4)), NN_NONE);
    return attend_to_self(c, nn_cast(b, product, onnx_input_type(c, 3).type), onnx_optional(c, 5),
                          NN_NONE);
}

static NnValue multi_head_attention(OnnxCall *c)
{
    NnBuilder *b = c->b;
    if (!onnx_has_input(c, 2))
        return onnx_refuse(c, "packing keys and values in one tensor is not supported");
    NnValue qkv[3];
    for (int i = 0; i < 3; i++) {
        qkv[i] = onnx_input(c, i);
        /* Keys and values that come split into heads have had their bias. */
        if (onnx_has_input(c, 3) && nn_rank_of(b, qkv[i]) == 3)
            qkv[i] = nn_add(b, qkv[i],
                            nn_slice(b, onnx_input(c, 3), 0, i * nn_dim_of(b, qkv[0], 2),
                                     nn_dim_of(b, qkv[i], 2), 1));
    }
    return attend(c, qkv, onnx_optional(c, 4), onnx_optional(c, 5));
}

const OnnxOperator onnx_fused_attention_operators[] = {
    {"com.microsoft.Attention", 1, self_attention, .note = "Without past keys"},
    {"com.microsoft.MultiHeadAttention", 1, multi_head_attention, .note = "Without past keys"},
    {"com.microsoft.QAttention", 1, quantized_attention, .note = "Without past keys"},
    {NULL},
};
