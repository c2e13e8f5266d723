/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* WebNN's operators; its specification gives their meaning. In options, zeros are WebNN's defaults,
 * and a pointer to options may be NULL. Pairs are height, then width. */
#pragma once

#include <nnengine/builder.h>

G_BEGIN_DECLS

/* --- Element by element. Two operands have one type, and broadcast by NumPy's rule. --- */

NNE_API NneOperand *nne_add(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_sub(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_mul(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_div(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_max(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_min(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_pow(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_prelu(NneBuilder *builder, NneOperand *input, NneOperand *slope);

/* Truth values are uint8: 0 is false, and results are 0 or 1. */
NNE_API NneOperand *nne_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_not_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_greater(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_greater_or_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_lesser(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_lesser_or_equal(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_and(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_or(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_xor(NneBuilder *builder, NneOperand *a, NneOperand *b);
NNE_API NneOperand *nne_logical_not(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_where(NneBuilder *builder, NneOperand *condition, NneOperand *true_value,
                              NneOperand *false_value);

NNE_API NneOperand *nne_abs(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_ceil(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_cos(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_erf(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_exp(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_floor(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_identity(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_log(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_neg(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_reciprocal(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_round_even(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sign(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sin(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sqrt(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_tan(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_cast(NneBuilder *builder, NneOperand *input, NneType type);

/* --- Activations --- */

NNE_API NneOperand *nne_relu(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_sigmoid(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_tanh(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_gelu(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_hard_swish(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_softplus(NneBuilder *builder, NneOperand *input);
NNE_API NneOperand *nne_softsign(NneBuilder *builder, NneOperand *input);
/* WebNN's defaults are 1 for elu, 0.01 for leaky_relu, and 0.2 and 0.5 for hard_sigmoid. */
NNE_API NneOperand *nne_elu(NneBuilder *builder, NneOperand *input, double alpha);
NNE_API NneOperand *nne_leaky_relu(NneBuilder *builder, NneOperand *input, double alpha);
NNE_API NneOperand *nne_hard_sigmoid(NneBuilder *builder, NneOperand *input, double alpha,
                                     double beta);
NNE_API NneOperand *nne_linear(NneBuilder *builder, NneOperand *input, double alpha, double beta);
/* An infinite or NaN bound does nothing. */
NNE_API NneOperand *nne_clamp(NneBuilder *builder, NneOperand *input, double min_value,
                              double max_value);
NNE_API NneOperand *nne_softmax(NneBuilder *builder, NneOperand *input, int axis);

typedef enum {
    NNE_ACTIVATION_DEFAULT, /* none after a convolution */
    NNE_ACTIVATION_RELU,
    NNE_ACTIVATION_SIGMOID,
    NNE_ACTIVATION_TANH,
    NNE_ACTIVATION_GELU,
    NNE_ACTIVATION_HARD_SWISH,
    NNE_ACTIVATION_SOFTPLUS,
    NNE_ACTIVATION_SOFTSIGN,
    NNE_ACTIVATION_ELU,
    NNE_ACTIVATION_LEAKY_RELU,
    NNE_ACTIVATION_HARD_SIGMOID,
    NNE_ACTIVATION_LINEAR,
    NNE_ACTIVATION_CLAMP,
} NneActivationKind;

/* One of the functions above, as part of another operator. */
typedef struct {
    NneActivationKind kind;
    double alpha, beta; /* that function's numbers, in order */
} NneActivation;

/* --- Windows --- */

typedef enum {
    NNE_LAYOUT_NCHW,
    NNE_LAYOUT_NHWC,
} NneLayout;

typedef enum {
    NNE_FILTER_DEFAULT, /* OIHW for conv2d, IOHW for conv_transpose2d */
    NNE_FILTER_OIHW,
    NNE_FILTER_HWIO,
    NNE_FILTER_OHWI,
    NNE_FILTER_IHWO,
    NNE_FILTER_IOHW,
    NNE_FILTER_HWOI,
} NneFilterLayout;

typedef struct {
    int padding[4]; /* top, bottom, left, right */
    int strides[2], dilations[2];
    int groups;
    NneLayout input_layout;
    NneFilterLayout filter_layout;
    NneOperand *bias;
    NneActivation activation;
    int output_padding[2], output_sizes[2]; /* only for conv_transpose2d */
} NneConvOptions;

NNE_API NneOperand *nne_conv2d(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                               const NneConvOptions *options);
NNE_API NneOperand *nne_conv_transpose2d(NneBuilder *builder, NneOperand *input, NneOperand *filter,
                                         const NneConvOptions *options);

typedef struct {
    int window_dimensions[2]; /* zeros are the whole picture */
    int padding[4];           /* top, bottom, left, right */
    int strides[2], dilations[2];
    NneLayout layout;
    gboolean round_up;   /* the output's size */
    int output_sizes[2]; /* or give it, as either rounding would */
} NnePoolOptions;

NNE_API NneOperand *nne_average_pool2d(NneBuilder *builder, NneOperand *input,
                                       const NnePoolOptions *options);
NNE_API NneOperand *nne_l2_pool2d(NneBuilder *builder, NneOperand *input,
                                  const NnePoolOptions *options);
NNE_API NneOperand *nne_max_pool2d(NneBuilder *builder, NneOperand *input,
                                   const NnePoolOptions *options);

typedef enum {
    NNE_RESAMPLE_NEAREST_NEIGHBOR,
    NNE_RESAMPLE_LINEAR,
} NneResampleMode;

typedef struct {
    NneResampleMode mode;
    float scales[2];
    int sizes[2]; /* these win over the scales */
    int axes[2];  /* zeros are 2 and 3 */
} NneResampleOptions;

NNE_API NneOperand *nne_resample2d(NneBuilder *builder, NneOperand *input,
                                   const NneResampleOptions *options);

/* --- Matrices and recurrence --- */

NNE_API NneOperand *nne_matmul(NneBuilder *builder, NneOperand *a, NneOperand *b);

typedef struct {
    NneOperand *c;
    double alpha, beta;
    gboolean a_transpose, b_transpose;
} NneGemmOptions;

/* Here zeros are not the defaults: start from these. */
#define NNE_GEMM_OPTIONS_INIT    \
    {                            \
        NULL, 1, 1, FALSE, FALSE \
    }

NNE_API NneOperand *nne_gemm(NneBuilder *builder, NneOperand *a, NneOperand *b,
                             const NneGemmOptions *options);

typedef enum {
    NNE_DIRECTION_FORWARD,
    NNE_DIRECTION_BACKWARD,
    NNE_DIRECTION_BOTH,
} NneDirection;

typedef enum {
    NNE_GRU_ZRN, /* update, reset, new */
    NNE_GRU_RZN,
} NneGruLayout;

typedef struct {
    NneOperand *bias, *recurrent_bias;
    gboolean reset_before; /* the opposite of WebNN's resetAfter */
    NneGruLayout layout;
    NneActivation activations[2];     /* sigmoid and tanh by default */
    NneOperand *initial_hidden_state; /* only for gru, as is the direction */
    NneDirection direction;
} NneGruOptions;

/* Gives the last hidden state. `sequence`, unless NULL, gets that of every step. */
NNE_API NneOperand *nne_gru(NneBuilder *builder, NneOperand *input, NneOperand *weight,
                            NneOperand *recurrent_weight, int steps, int hidden_size,
                            const NneGruOptions *options, NneOperand **sequence);
NNE_API NneOperand *nne_gru_cell(NneBuilder *builder, NneOperand *input, NneOperand *weight,
                                 NneOperand *recurrent_weight, NneOperand *hidden_state,
                                 int hidden_size, const NneGruOptions *options);

/* --- Normalisations. `scale` and `bias` may be NULL; WebNN's default epsilon is 1e-5. --- */

NNE_API NneOperand *nne_batch_normalization(NneBuilder *builder, NneOperand *input,
                                            NneOperand *mean, NneOperand *variance,
                                            NneOperand *scale, NneOperand *bias, int axis,
                                            double epsilon);
NNE_API NneOperand *nne_instance_normalization(NneBuilder *builder, NneOperand *input,
                                               NneOperand *scale, NneOperand *bias,
                                               NneLayout layout, double epsilon);
/* NULL `axes` are all but the first. */
NNE_API NneOperand *nne_layer_normalization(NneBuilder *builder, NneOperand *input,
                                            NneOperand *scale, NneOperand *bias,
                                            const NneList *axes, double epsilon);

/* --- Reductions --- */

typedef enum {
    NNE_REDUCE_L1,
    NNE_REDUCE_L2,
    NNE_REDUCE_LOG_SUM,
    NNE_REDUCE_LOG_SUM_EXP,
    NNE_REDUCE_MAX,
    NNE_REDUCE_MEAN,
    NNE_REDUCE_MIN,
    NNE_REDUCE_PRODUCT,
    NNE_REDUCE_SUM,
    NNE_REDUCE_SUM_SQUARE,
} NneReduction;

/* NULL `axes` are all of them. */
NNE_API NneOperand *nne_reduce(NneBuilder *builder, NneReduction reduction, NneOperand *input,
                               const NneList *axes, gboolean keep_dimensions);

/* --- Movement --- */

NNE_API NneOperand *nne_concat(NneBuilder *builder, NneOperand *const *inputs, int count, int axis);
NNE_API NneOperand *nne_expand(NneBuilder *builder, NneOperand *input, NneList new_shape);
NNE_API NneOperand *nne_reshape(NneBuilder *builder, NneOperand *input, NneList new_shape);
/* Indices out of range are clamped, and negative ones count from the end. */
NNE_API NneOperand *nne_gather(NneBuilder *builder, NneOperand *input, NneOperand *indices,
                               int axis);
/* A NULL `permutation` reverses the axes. */
NNE_API NneOperand *nne_transpose(NneBuilder *builder, NneOperand *input,
                                  const NneList *permutation);
/* `sizes` count the input's elements, before `strides`, which may be NULL. */
NNE_API NneOperand *nne_slice(NneBuilder *builder, NneOperand *input, NneList starts, NneList sizes,
                              const NneList *strides);
/* Fills `count` `parts`, of the `count` given `sizes`, or all alike if that is NULL. */
NNE_API void nne_split(NneBuilder *builder, NneOperand *input, int axis, const gint64 *sizes,
                       int count, NneOperand **parts);

typedef enum {
    NNE_PAD_CONSTANT,
    NNE_PAD_EDGE,
    NNE_PAD_REFLECTION,
} NnePadMode;

NNE_API NneOperand *nne_pad(NneBuilder *builder, NneOperand *input, NneList beginning_padding,
                            NneList ending_padding, NnePadMode mode, double value);

G_END_DECLS
