/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention, and the operators that come with it. Heads are laid out as [B, heads, T, size]. */
#include <math.h>

#include "engine/onnx/operators/operators.h"
#include "engine/ops/index.h"
#include "engine/ops/matrix.h"

static NnValue split_heads(OnnxCall *c, int index, const char *attribute)
{
    const NnValue x = onnx_input(c, index);
    onnx_ignore(c, attribute);
    if (nn_rank_of(c->b, x) == 4)
        return x;
    NN_REQUIRE(c->b, nn_rank_of(c->b, x) == 3, "input %d must have rank 3 or 4", index);
    return nn_move_axis(c->b, nn_split_axis(c->b, x, 2, onnx_size(c, attribute, 0)), 2, 1);
}

static NnValue join_heads(OnnxCall *c, NnValue x)
{
    return nn_rank_of(c->b, onnx_input(c, 0)) == 4
               ? x
               : nn_merge_axes(c->b, nn_move_axis(c->b, x, 1, 2), 2, 4);
}

/* Keys (1) or values (2), after those of the past, for each of the queries' heads. */
static NnValue with_past(OnnxCall *c, int index, int64_t heads)
{
    NnBuilder *b = c->b;
    NnValue x = split_heads(c, index, "kv_num_heads");
    if (onnx_has_input(c, 3 + index))
        x = nn_concat(b, (NnValue[]){onnx_input(c, 3 + index), x}, 2, 2);
    onnx_set_output(c, index, x);
    const int64_t own = nn_dim_of(b, x, 1);
    NN_REQUIRE(b, own > 0 && heads % own == 0,
               "the heads of the queries do not divide among those of %s", NN_SHAPE_TEXT_OF(b, x));
    return nn_repeat(b, x, 1, heads / own);
}

static NnValue forbid(NnBuilder *b, NnValue bias, NnValue allowed, NnType type)
{
    return nn_where(b, allowed, bias == NN_NONE ? nn_scalar(b, type, 0) : bias, -INFINITY);
}

/* All masks as one addend, or NN_NONE. */
static NnValue attention_bias(OnnxCall *c, int64_t queries, int64_t keys, NnType type)
{
    NnBuilder *b = c->b;
    NnValue bias = onnx_optional(c, 3);
    if (bias != NN_NONE) {
        bias = nn_type_of(b, bias) == NN_BOOL ? forbid(b, NN_NONE, bias, type)
                                              : nn_cast(b, bias, type);
        bias = nn_pad_axis(b, nn_with_rank(b, bias, 4), 3, 0, keys - nn_dim_of(b, bias, -1),
                           -INFINITY);
    }

    const NnValue key = nn_iota(b, keys, 3, 4);
    NnValue first = nn_scalar(
        b, NN_INT32, onnx_has_input(c, 4) ? (double) nn_dim_of(b, onnx_input(c, 4), 2) : 0);
    if (onnx_has_input(c, 6)) {
        const NnValue filled = nn_along_axis(b, nn_cast(b, onnx_input(c, 6), NN_INT32), 0, 4);
        bias = forbid(b, bias, nn_binary(b, NN_LESS, key, filled), type);
        first = nn_linear(b, filled, 1, (double) -queries);
    }
    int64_t reach[] = {onnx_int(c, "left_window_size", -1), onnx_int(c, "right_window_size", -1)};
    if (onnx_flag(c, "is_causal", false))
        reach[1] = 0;
    for (int side = 0; side < 2; side++) {
        if (reach[side] < 0)
            continue;
        const NnValue ahead = nn_sub(b, key, nn_add(b, nn_iota(b, queries, 2, 4), first));
        bias = forbid(b, bias,
                      nn_binary_scalar(b, NN_LESS_EQUAL, side ? ahead : nn_unary(b, NN_NEG, ahead),
                                       (double) reach[side]),
                      type);
    }
    return bias;
}

static NnValue attention(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue q = split_heads(c, 0, "q_num_heads");
    const NnValue k = with_past(c, 1, nn_dim_of(b, q, 1)), v = with_past(c, 2, nn_dim_of(b, q, 1));
    const NnType type = nn_type_of(b, q);
    const double cap = onnx_real(c, "softcap", 0);
    const int64_t shown = onnx_int(c, "qk_matmul_output_mode", 0);
    onnx_ignore(c, "softmax_precision");
    NN_REQUIRE(b, shown >= 0 && shown <= 3, "qk_matmul_output_mode must be from 0 to 3");

    NnValue stages[4];
    stages[0] = stages[1] =
        nn_linear(b, nn_matmul(b, q, nn_matrix_transpose(b, k)),
                  onnx_real(c, "scale", 1 / sqrtf((float) nn_dim_of(b, q, 3))), 0);
    if (cap > 0)
        stages[1] =
            nn_activate(b, stages[0], &(NnActivation){NN_ACTIVATION_SCALED_TANH, cap, 1 / cap});
    const NnValue bias = attention_bias(c, nn_dim_of(b, q, 2), nn_dim_of(b, k, 2), type);
    stages[2] = nn_affine(b, stages[1], NN_NONE, bias);
    stages[3] = nn_softmax(b, stages[2], NN_AXIS(3));
    if (bias != NN_NONE) {
        /* A query that may see no key gives zeros. */
        const NnValue blind =
            nn_binary_scalar(b, NN_EQUAL, nn_reduce(b, bias, NN_REDUCE_MAX, NN_AXIS(3)), -INFINITY);
        stages[3] = nn_where(b, nn_unary(b, NN_NOT, blind), stages[3], 0);
    }
    onnx_set_output(c, 3, stages[shown]);
    return join_heads(c,
                      nn_cast(b, nn_matmul(b, nn_cast(b, stages[3], nn_type_of(b, v)), v), type));
}

static NnValue rotary_embedding(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue x = split_heads(c, 0, "num_heads");
    const int64_t size = nn_dim_of(b, x, 3), given = onnx_int(c, "rotary_embedding_dim", 0);
    const int64_t turned = given > 0 ? MIN(given, size) : size;
    const int pair = onnx_flag(c, "interleaved", false) ? 4 : 3;
    const NnValue pairs =
        nn_split_axis(b, nn_slice(b, x, 3, 0, turned, 1), 3, pair == 4 ? turned / 2 : 2);

    NnValue part[2], trig[2];
    for (int i = 0; i < 2; i++) {
        part[i] = nn_slice(b, pairs, pair, i, 1, 1);
        trig[i] = onnx_input(c, 1 + i);
        if (onnx_has_input(c, 3))
            trig[i] = nn_gather(b, trig[i], nn_cast(b, onnx_input(c, 3), NN_INT32), 0);
        trig[i] =
            nn_unsqueeze(b, nn_slice(b, trig[i], 2, 0, turned / 2, 1), NN_AXIS(1) | NN_AXIS(pair));
    }
    const NnValue rotated[] = {nn_sub(b, nn_mul(b, part[0], trig[0]), nn_mul(b, part[1], trig[1])),
                               nn_add(b, nn_mul(b, part[0], trig[1]), nn_mul(b, part[1], trig[0]))};
    const NnValue whole[] = {nn_merge_axes(b, nn_concat(b, rotated, 2, pair), 3, 5),
                             nn_slice(b, x, 3, turned, size - turned, 1)};
    return join_heads(c, nn_concat(b, whole, 2, 3));
}

static NnValue tensor_scatter(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue cache = onnx_input(c, 0), update = onnx_input(c, 1);
    const int rank = nn_rank_of(b, cache), axis = onnx_axis(c, -2, rank);
    NnValue places = nn_iota(b, nn_dim_of(b, update, axis), axis, rank);
    if (onnx_has_input(c, 2))
        places =
            nn_add(b, places, nn_along_axis(b, nn_cast(b, onnx_input(c, 2), NN_INT32), 0, rank));
    if (onnx_choice(c, "mode", "linear", "circular"))
        places = nn_binary_scalar(b, NN_MOD, places, (double) nn_dim_of(b, cache, axis));
    return nn_scatter_elements(b, cache, nn_broadcast(b, places, nn_shape_of(b, update)), update,
                               axis, NN_REDUCE_REPLACE);
}

const OnnxOperator onnx_attention_operators[] = {
    {"Attention", 23, attention},
    {"RotaryEmbedding", 23, rotary_embedding},
    {"TensorScatter", 24, tensor_scatter},
    {NULL},
};
