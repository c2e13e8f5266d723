/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/matrix.h"
#include "import/tflite/operators/operators.h"

static NnValue fully_connected(TflCall *c)
{
    enum {
        ACTIVATION,
        WEIGHTS_FORMAT,
        KEEP_RANK
    };
    NnBuilder *b = c->b;
    if (tfl_byte(c, WEIGHTS_FORMAT))
        return nn_builder_fail(b, NN_ERROR_UNSUPPORTED, "shuffled weights are not supported");
    NnValue x = tfl_input(c, 0);
    const NnValue weights = tfl_weights(c, 1, (const int[NN_MAX_RANK]){1, 0});
    if (!tfl_byte(c, KEEP_RANK)) {
        const int64_t depth = MAX(nn_dim_of(b, weights, 0), 1);
        x = NN_RESHAPE(b, x, nn_count_of(b, x) / depth, depth);
    }
    const NnValue y = nn_matrix_product(b, x, weights);
    return tfl_activate(c, nn_affine(b, y, NN_NONE, tfl_bias(c, 2, 0, 1)), tfl_byte(c, ACTIVATION));
}

static NnValue batch_matmul(TflCall *c)
{
    NnValue sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = tfl_byte(c, i) ? nn_matrix_transpose(c->b, tfl_input(c, i)) : tfl_input(c, i);
    return nn_matrix_product(c->b, sides[0], sides[1]);
}

const TflOperator tfl_matrix_operators[] = {
    {9, "FULLY_CONNECTED", fully_connected, .note = "Not with shuffled weights"},
    {126, "BATCH_MATMUL", batch_matmul},
    {0},
};
