/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/matrix.h"

#include "engine/ops/data/layout.h"

NnValue nn_matrix_product(NnBuilder *b, NnValue left, NnValue right)
{
    const int left_rank = nn_rank_of(b, left), right_rank = nn_rank_of(b, right);
    const int rank = MAX(MAX(left_rank, right_rank), 2);
    NN_REQUIRE(b, left_rank > 0 && right_rank > 0, "a scalar is not a matrix");
    if (right_rank == 1)
        right = nn_unsqueeze(b, right, NN_AXIS(1));
    const NnValue product = nn_matmul(b, nn_with_rank(b, left, rank), nn_with_rank(b, right, rank));
    return nn_squeeze(b, product,
                      (left_rank == 1 ? NN_AXIS(rank - 2) : 0) |
                          (right_rank == 1 ? NN_AXIS(rank - 1) : 0));
}

NnValue nn_matrix_transpose(NnBuilder *b, NnValue x)
{
    const int rank = nn_rank_of(b, x);
    return nn_move_axis(b, x, rank - 1, rank - 2);
}

NnValue nn_gemm(NnBuilder *b, NnValue left, NnValue right, NnValue addend, const NnGemm *gemm)
{
    NN_REQUIRE(b, nn_rank_of(b, right) == 2, "%s must be a matrix", NN_SHAPE_TEXT_OF(b, right));
    const NnType type = nn_type_of(b, left);
    NnValue y = nn_matrix_product(
        b, gemm->transpose_left && nn_rank_of(b, left) > 1 ? nn_matrix_transpose(b, left) : left,
        gemm->transpose_right ? nn_matrix_transpose(b, right) : right);
    const NnShape *shape = nn_shape_of(b, y);
    if (!nn_type_is_float(type) && (gemm->alpha != 1 || gemm->beta != 1))
        y = nn_cast(b, y, NN_FLOAT64);
    y = nn_linear(b, y, gemm->alpha, 0);
    if (addend != NN_NONE && gemm->beta != 0)
        y = nn_add(b, y, nn_linear(b, nn_cast(b, addend, nn_type_of(b, y)), gemm->beta, 0));
    NN_REQUIRE(b, nn_shape_equal(shape, nn_shape_of(b, y)), "%s does not broadcast to %s",
               NN_SHAPE_TEXT_OF(b, addend), NN_SHAPE_TEXT(shape));
    return nn_cast(b, y, type);
}
