/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/math/matrix.h"
#include "engine/ops/math/einsum.h"
#include "import/onnx/operators/operators.h"

static NnValue matmul(OnnxCall *c)
{
    return nn_matrix_product(c->b, onnx_input(c, 0), onnx_input(c, 1));
}

static NnValue gemm(OnnxCall *c)
{
    onnx_ignore(c, "broadcast");
    const NnGemm params = {onnx_real(c, "alpha", 1), onnx_real(c, "beta", 1),
                           onnx_flag(c, "transA", false), onnx_flag(c, "transB", false)};
    return nn_gemm(c->b, onnx_input(c, 0), onnx_input(c, 1), onnx_optional(c, 2), &params);
}

static NnValue einsum(OnnxCall *c)
{
    g_autofree NnValue *operands = g_new0(NnValue, c->step->n_inputs + 1);
    for (int i = 0; i < c->step->n_inputs; i++)
        operands[i] = onnx_input(c, i);
    return nn_einsum(c->b, onnx_text(c, "equation", ""), operands, c->step->n_inputs);
}

static NnValue grouped_matmul(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const NnValue groups = nn_cast(b, onnx_input(c, 2), NN_INT32);
    const NnValue all =
        onnx_flag(c, "transB", false) ? nn_matrix_transpose(b, onnx_input(c, 1)) : onnx_input(c, 1);
    /* As a sum, which reads the chosen matrices in place, where a product would copy them. */
    const NnValue rows = nn_unsqueeze(b, onnx_input(c, 0), NN_AXIS(1) | NN_AXIS(3));
    const NnValue y = nn_squeeze(
        b, nn_reduce(b, nn_mul(b, rows, nn_gather(b, all, groups, 0)), NN_REDUCE_SUM, NN_AXIS(2)),
        NN_AXIS(2));
    return onnx_has_input(c, 3) ? nn_add(b, y, nn_gather(b, onnx_input(c, 3), groups, 0)) : y;
}

const OnnxOperator onnx_matrix_operators[] = {
    {"Einsum", 12, einsum},
    {"Gemm", 1, gemm},
    {"GroupedMatMul", 29, grouped_matmul},
    {"MatMul", 1, matmul},
    {NULL},
};
