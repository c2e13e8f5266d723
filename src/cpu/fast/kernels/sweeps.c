/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A formula's instructions on floats. */
#include "cpu/fast/kernels/bytes/bytes.h"
#include "cpu/fast/kernels/functions.h"

/* The operators that have a vector form. The others run their row's function on each lane. */
#define VECTOR_FORMS(FORM)                                       \
    FORM(ABS, magnitude(a))                                      \
    FORM(NEG, -a)                                                \
    FORM(RELU, at_least(a, splat(0)))                            \
    FORM(FLOOR, round_down(a))                                   \
    FORM(CEIL, -round_down(-a))                                  \
    FORM(ROUND, round_even(a))                                   \
    FORM(ROUND_TO_HALF, round_to_half(a))                        \
    FORM(RECIPROCAL, 1 / a)                                      \
    FORM(SQRT, square_root(a))                                   \
    FORM(EXP, exponential(a))                                    \
    FORM(TANH, hyperbolic_tangent(a))                            \
    FORM(ERF, error_function(a))                                 \
    FORM(SIGMOID, sigmoid(a))                                    \
    FORM(SOFTPLUS, softplus(a))                                  \
    FORM(IS_NAN, truth(is_nan(a)))                               \
    FORM(ADD, a + b)                                             \
    FORM(SUB, a - b)                                             \
    FORM(MUL, (a * b))                                           \
    FORM(DIV, a / b)                                             \
    FORM(MIN, smaller(a, b))                                     \
    FORM(MAX, larger(a, b))                                      \
    FORM(PRELU, choose(a < 0, (a * b), a))                       \
    FORM(EQUAL, truth(a == b))                                   \
    FORM(LESS, truth(a < b))                                     \
    FORM(LESS_EQUAL, truth(a <= b))                              \
    FORM(CLAMP, at_most(at_least(a, b), c))                      \
    FORM(SELECT, choose(c != 0, a, b))                           \
    FORM(SWISH, a / (1 + exp_quick(-a)))                         \
    FORM(SAME, a)                                                \
    FORM(DEQUANTIZE, (a - b) * c)                                \
    FORM(STEPS, round_even(a / b))                               \
    FORM(STEPS_FROM, round_even(a / b) + c)                      \
    FORM(QUANTIZE, to_integer(round_even(a / b) + c, low, high)) \
    FORM(CAST_TO_BOOL, truth(a != 0))                            \
    FORM(CAST_TO_INTEGER, to_integer(a, low, high))

#define FORM(name, result)                                                                 \
    static void sweep_##name(const NnInstruction *instruction, const Block *const *blocks, \
                             int64_t rows, int64_t columns)                                \
    {                                                                                      \
        Block out = *blocks[0], x = *blocks[1], y = *blocks[2], z = *blocks[3];            \
        G_GNUC_UNUSED const float low = (float) nn_types[instruction->type].min;           \
        G_GNUC_UNUSED const float high = (float) nn_types[instruction->type].max;          \
        do {                                                                               \
            int64_t i = 0, left = columns;                                                 \
            do {                                                                           \
                G_GNUC_UNUSED const Vec a = load(x.data + i * x.column);                   \
                G_GNUC_UNUSED const Vec b = load(y.data + i * y.column);                   \
                G_GNUC_UNUSED const Vec c = load(z.data + i * z.column);                   \
                store_some(out.data + i, result, left);                                    \
                i += LANES;                                                                \
            } while ((left -= LANES) > 0);                                                 \
            out.data += out.row;                                                           \
            x.data += x.row;                                                               \
            y.data += y.row;                                                               \
            z.data += z.row;                                                               \
        } while (--rows > 0);                                                              \
    }

static Vec lane_by_lane(int op, Vec a, Vec b, Vec c)
{
    for (int i = 0; i < LANES; i++)
        a[i] = (float) nn_pointwise_ops[op].real(a[i], b[i], c[i]);
    return a;
}

VECTOR_FORMS(FORM)
FORM(OTHER, lane_by_lane(instruction->op, a, b, c))
#undef FORM

static Sweep *const sweeps[] = {
#define FORM(name, result) [NN_##name] = sweep_##name,
    VECTOR_FORMS(FORM)
#undef FORM
};

static void splat_vector(float *to, const float *from)
{
    store(to, load_splat(from));
}

const NnBlockKernels ISA(block_kernels) = {
    .lanes = LANES,
    .sweeps = sweeps,
    .sweep_other = sweep_OTHER,
    .sweep_integers = nn_sweep_integers,
    .splat = splat_vector,
    .copy = nn_copy_block,
    .widen = nn_widen_block,
    .narrow = nn_narrow_block,
};
