/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/matrix.h"
#include "engine/onnx/operators/operators.h"
#include "engine/ops/einsum.h"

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

const OnnxOperator onnx_matrix_operators[] = {
    {"Einsum", 12, einsum},
    {"Gemm", 1, gemm},
    {"MatMul", 1, matmul},
    {NULL},
};
