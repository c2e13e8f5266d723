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
    return nn_mul(b, centre(b, x, zero, NN_FLOAT32), nn_cast(b, scale, NN_FLOAT32));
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

typedef struct Product {
    NnAxes summed;            /* of the weights */
    const NnSliding *sliding; /* NULL for matrices */
    int64_t groups;
} Product;

static NnValue multiply(NnBuilder *b, NnValue x, NnValue weights, const Product *p, NnType type)
{
    x = nn_cast(b, x, type);
    weights = nn_cast(b, weights, type);
    return nn_cast(b,
                   p->sliding ? nn_convolve(b, x, weights, NN_NONE, p->sliding, p->groups)
                              : nn_matrix_product(b, x, weights),
                   NN_INT32);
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

/* Where a sum could grow too large for a float, the weights go in as digits, one at a time. */
static NnValue exact_product(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                             NnValue weights_zero, const Product *p)
{
    NN_REQUIRE(b,
               nn_types[nn_type_of(b, x)].size == 1 && nn_types[nn_type_of(b, weights)].size == 1,
               "operands must be 8-bit integers");
    x = centre(b, x, x_zero, NN_FLOAT32);
    weights = centre(b, weights, weights_zero, NN_INT32);
    const int64_t terms = MAX(nn_shape_product(nn_shape_of(b, weights), p->summed), 1);
    const int64_t base = MAX_EXACT / (MAX_CENTRED * terms) + 1;
    if (base > MAX_CENTRED || sums_stay_exact(b, weights, p->summed))
        return multiply(b, x, weights, p, NN_FLOAT32);
    if (base < 2)
        return multiply(b, x, weights, p, NN_FLOAT64);

    NnValue sum = NN_NONE;
    for (int64_t place = 1; place <= MAX_CENTRED; place *= base) {
        const NnValue digit = nn_binary_scalar(
            b, NN_FMOD, nn_binary_scalar(b, NN_DIV, weights, (double) place), (double) base);
        sum = nn_affine(b, nn_linear(b, multiply(b, x, digit, p, NN_FLOAT32), (double) place, 0),
                        NN_NONE, sum);
    }
    return sum;
}

NnValue nn_integer_matmul(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                          NnValue weights_zero)
{
    return exact_product(b, x, x_zero, weights, weights_zero,
                         &(Product){NN_AXIS(MAX(nn_rank_of(b, weights) - 2, 0))});
}

NnValue nn_dynamic_matmul(NnBuilder *b, NnValue x, const NnQuantized *weights)
{
    const NnQuantized q = nn_quantize_dynamically(b, x);
    const NnValue sums = nn_integer_matmul(b, q.values, q.zero, weights->values, weights->zero);
    return nn_dequantize(b, sums, nn_mul(b, q.scale, weights->scale), NN_NONE);
}

NnValue nn_integer_convolve(NnBuilder *b, NnValue x, NnValue x_zero, NnValue weights,
                            NnValue weights_zero, const NnSliding *sliding, int64_t groups)
{
    return exact_product(b, x, x_zero, weights, weights_zero,
                         &(Product){NN_AXES(1, MAX(nn_rank_of(b, weights), 1)), sliding, groups});
}
