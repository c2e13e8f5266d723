/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/layers/quantize.h"

#include "engine/ops/data/layout.h"
#include "engine/ops/math/matrix.h"
#include "engine/ops/math/reduction.h"

/* An 8-bit number less its zero point is at most this large, and floats count exactly up to that.
 */
#define MAX_CENTRED 255
#define MAX_EXACT (1 << 24)

static NnValue centre(NnBuilder *b, NnValue x, NnValue zero, NnType type)
{
    x = nn_cast(b, x, type);
    return zero == NN_NONE ? x : nn_sub(b, x, nn_cast(b, zero, type));
}

NnValue nn_dequantize(NnBuilder *b, NnValue x, NnValue scale, NnValue zero)
{
    const NnValue mark = nn_builder_mark(b);
    NnValue y = nn_mul(b, centre(b, x, zero, NN_FLOAT32), nn_cast(b, scale, NN_FLOAT32));
    nn_builder_keep_only(b, mark, &y, 1);
    return y;
}

NnValue nn_requantize(NnBuilder *b, NnValue steps, NnValue zero, NnType type, int bits)
{
    NN_REQUIRE(b, !nn_type_is_float(type), "quantised values must be integers");
    const int64_t divisor = bits ? 1 << (8 - bits) : 1;
    const int64_t low = nn_types[type].min / divisor, high = nn_types[type].max / divisor;
    steps = nn_unary(b, NN_ROUND, nn_widen(b, steps));
    if (zero != NN_NONE)
        steps = nn_add(b, steps, nn_cast(b, zero, nn_type_of(b, steps)));
    return nn_cast(b, nn_clamp(b, steps, (double) low, (double) high), type);
}

NnQuantized nn_quantize_dynamically(NnBuilder *b, NnValue x)
{
    const NnAxes all = NN_AXES(0, nn_rank_of(b, x));
    const NnValue low =
        nn_binary_scalar(b, NN_MIN, nn_squeeze(b, nn_reduce(b, x, NN_REDUCE_MIN, all), all), 0);
    const NnValue high =
        nn_binary_scalar(b, NN_MAX, nn_squeeze(b, nn_reduce(b, x, NN_REDUCE_MAX, all), all), 0);
    NnQuantized q;
    q.scale = nn_where(b, nn_binary(b, NN_LESS, low, high),
                       nn_binary_scalar(b, NN_DIV, nn_sub(b, high, low), 255), 1);
    q.zero = nn_requantize(b, nn_unary(b, NN_NEG, nn_div(b, low, q.scale)), NN_NONE, NN_UINT8, 0);
    q.values = nn_requantize(b, nn_div(b, x, q.scale), q.zero, NN_UINT8, 0);
    return q;
}

static bool sums_stay_exact(NnBuilder *b, NnValue weights, NnAxes summed)
{
    if (!nn_constant_of(b, weights))
        return false;
    const NnValue sums = nn_statistic(b, weights, NN_STATISTIC_L1, summed);
    const NnTensor *most =
        nn_constant_of(b, nn_reduce(b, sums, NN_REDUCE_MAX, NN_AXES(0, nn_rank_of(b, sums))));
    return most && nn_tensor_real(most, 0) * MAX_CENTRED < MAX_EXACT;
}

static NnValue centre_bytes(NnBuilder *b, NnValue x, NnValue zero, NnType type)
{
    NN_REQUIRE(b, nn_types[nn_type_of(b, x)].size == 1, "operands must be 8-bit integers");
    return centre(b, x, zero, type);
}

static NnDigits find_digits(NnBuilder *b, NnValue weights, NnValue zero, NnAxes summed)
{
    weights = centre_bytes(b, weights, zero, NN_INT32);
    const int64_t terms = MAX(nn_shape_product(nn_shape_of(b, weights), summed), 1);
    NnDigits split = {.base = MAX_EXACT / (MAX_CENTRED * terms) + 1};
    const bool exact = split.base > MAX_CENTRED || sums_stay_exact(b, weights, summed);
    if (exact || split.base < 2)
        return (NnDigits){1, 1, {nn_cast(b, weights, exact ? NN_FLOAT32 : NN_FLOAT64)}};

    for (int64_t place = 1; place <= MAX_CENTRED; place *= split.base) {
        const NnValue rest =
            place > 1 ? nn_binary_scalar(b, NN_DIV, weights, (double) place) : weights;
        const bool last = place * split.base > MAX_CENTRED;
        split.digits[split.count++] = nn_cast(
            b, last ? rest : nn_binary_scalar(b, NN_FMOD, rest, (double) split.base), NN_FLOAT32);
    }
    return split;
}

static NnDigits split_into_digits(NnBuilder *b, NnValue weights, NnValue zero, NnAxes summed)
{
    const NnValue mark = nn_builder_mark(b);
    NnDigits split = find_digits(b, weights, zero, summed);
    nn_builder_keep_only(b, mark, split.digits, split.count);
    return split;
}

/* `sliding` is NULL for matrices. */
static NnValue exact_product(NnBuilder *b, NnValue x, NnValue zero, const NnDigits *weights,
                             const NnSliding *sliding, int64_t groups)
{
    x = nn_cast(b, centre_bytes(b, x, zero, NN_FLOAT32), nn_type_of(b, weights->digits[0]));
    NnValue sum = NN_NONE;
    for (int64_t i = 0, place = 1; i < weights->count; i++, place *= weights->base) {
        const NnValue product =
            sliding ? nn_convolve(b, x, weights->digits[i], NN_NONE, sliding, groups)
                    : nn_matrix_product(b, x, weights->digits[i]);
        sum = nn_affine(b, nn_linear(b, nn_cast(b, product, NN_INT32), (double) place, 0), NN_NONE,
                        sum);
    }
    return sum;
}

NnDigits nn_matrix_digits(NnBuilder *b, NnValue weights, NnValue zero)
{
    return split_into_digits(b, weights, zero, NN_AXIS(MAX(nn_rank_of(b, weights) - 2, 0)));
}

NnValue nn_integer_matmul(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                          NnValue weights_zero)
{
    const NnDigits digits = nn_matrix_digits(b, weights, weights_zero);
    return exact_product(b, x, x_zero, &digits, NULL, 1);
}

NnValue nn_dynamic_matmul_by_digits(NnBuilder *b, NnValue x, const NnDigits *weights, NnValue scale)
{
    const NnQuantized q = nn_quantize_dynamically(b, x);
    const NnValue sums = exact_product(b, q.values, q.zero, weights, NULL, 1);
    return nn_dequantize(b, sums, nn_mul(b, q.scale, scale), NN_NONE);
}

NnValue nn_dynamic_matmul(NnBuilder *b, NnValue x, const NnQuantized *weights)
{
    const NnDigits digits = nn_matrix_digits(b, weights->values, weights->zero);
    return nn_dynamic_matmul_by_digits(b, x, &digits, weights->scale);
}

NnValue nn_integer_convolve(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                            NnValue weights_zero, const NnSliding *sliding, int64_t groups)
{
    const NnDigits digits =
        split_into_digits(b, weights, weights_zero, NN_AXES(1, MAX(nn_rank_of(b, weights), 1)));
    return exact_product(b, x, x_zero, &digits, sliding, groups);
}
