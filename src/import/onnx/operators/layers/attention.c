/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention, and the operators that come with it. Heads are laid out as [B, heads, T, size]. */
#include <math.h>

#include "engine/ops/data/index.h"
#include "engine/ops/math/matrix.h"
#include "import/onnx/operators/operators.h"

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

/* Input `index` as [T, B, heads, size, 1], with its `own` heads repeated to make `heads`. */
static NnValue timeline(OnnxCall *c, int index, int64_t own, int64_t heads)
{
    NnBuilder *b = c->b;
    NN_REQUIRE(b, nn_rank_of(b, onnx_input(c, index)) == 3 && own > 0 && heads % own == 0,
               "input %d does not fit the heads", index);
    const NnValue x =
        nn_repeat(b, nn_split_axis(b, nn_widen(b, onnx_input(c, index)), 2, own), 2, heads / own);
    return nn_unsqueeze(b, nn_move_axis(b, x, 1, 0), NN_AXIS(4));
}

/* Reads the state [B, heads, key size, value size] with a column for each head. */
static NnValue recall(NnBuilder *b, NnValue state, NnValue column)
{
    return nn_reduce(b, nn_mul(b, state, column), NN_REDUCE_SUM, NN_AXIS(2));
}

static NnValue linear_attention(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const int rule = onnx_choice(c, "update_rule", "gated_delta", "gated", "delta", "linear");
    const int64_t q_heads = onnx_size(c, "q_num_heads", 0),
                  k_heads = onnx_size(c, "kv_num_heads", 0);
    const int64_t heads = onnx_int(c, "v_num_heads", 0) ? onnx_size(c, "v_num_heads", 0) : k_heads;
    const int64_t readers = MAX(q_heads, heads);
    const NnValue q = timeline(c, 0, q_heads, readers), k = timeline(c, 1, k_heads, heads);
    const NnValue v = nn_matrix_transpose(b, timeline(c, 2, heads, heads));
    const NnValue decay = rule < 2 ? nn_unary(b, NN_EXP, timeline(c, 4, heads, heads)) : NN_NONE;
    const NnValue rate =
        rule % 2 == 0 ? timeline(c, 5, nn_dim_of(b, onnx_input(c, 5), 2), heads) : NN_NONE;
    const NnShape shape =
        NN_SHAPE(nn_dim_of(b, k, 1), heads, nn_dim_of(b, k, 3), nn_dim_of(b, v, 4));
    NnValue state = onnx_has_input(c, 3) ? nn_widen(b, onnx_input(c, 3))
                                         : nn_full(b, nn_type_of(b, q), &shape, 0);
    const NnType state_type = onnx_input_type(c, onnx_has_input(c, 3) ? 3 : 0).type;
    onnx_ignore(c, "chunk_size");

    g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(NnValue));
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(NnValue));
    g_array_append_vals(outputs,
                        &(NnValue){nn_full(b, nn_type_of(b, q),
                                           &NN_SHAPE(shape.dims[0], readers, 0, shape.dims[3]), 0)},
                        1);
    g_array_append_vals(states,
                        &(NnValue){nn_slice(b, nn_unsqueeze(b, state, NN_AXIS(1)), 1, 0, 0, 1)}, 1);
    for (int64_t t = 0; t < nn_dim_of(b, q, 0) && !nn_builder_error(b); t++) {
        NnValue key = nn_pick(b, k, 0, t), value = nn_pick(b, v, 0, t);
        if (decay != NN_NONE)
            state = nn_mul(b, state, nn_pick(b, decay, 0, t));
        if (rate != NN_NONE)
            value = nn_mul(b, nn_pick(b, rate, 0, t), nn_sub(b, value, recall(b, state, key)));
        state = nn_affine(b, key, value, state);
        g_array_append_vals(
            outputs,
            &(NnValue){recall(b, nn_repeat(b, state, 1, readers / heads), nn_pick(b, q, 0, t))}, 1);
        g_array_append_vals(states, &(NnValue){nn_unsqueeze(b, state, NN_AXIS(1))}, 1);
    }
    onnx_set_output(c, 1, nn_cast(b, state, state_type));
    if (onnx_wants_output(c, 2))
        onnx_set_output(
            c, 2,
            nn_cast(b, nn_concat(b, (NnValue *) states->data, (int) states->len, 1), state_type));
    const double scale = onnx_real(c, "scale", 0);
    const NnValue y = nn_linear(b, nn_concat(b, (NnValue *) outputs->data, (int) outputs->len, 2),
                                scale != 0 ? scale : 1 / sqrt((double) shape.dims[2]), 0);
    return nn_cast(b, join_heads(c, y), onnx_input_type(c, 0).type);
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
    {"LinearAttention", 27, linear_attention},
    {"RotaryEmbedding", 23, rotary_embedding},
    {"TensorScatter", 24, tensor_scatter},
    {NULL},
};
