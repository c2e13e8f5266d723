/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of the operator table, and what operators share. */
#pragma once

#include "engine/ops/data/layout.h"
#include "engine/ops/math/activation.h"
#include "engine/ops/spatial/window.h"
#include "import/onnx/lower/table.h"

extern const OnnxOperator onnx_activation_operators[], onnx_arithmetic_operators[],
    onnx_constant_operators[], onnx_layout_operators[], onnx_slice_operators[],
    onnx_window_operators[], onnx_matrix_operators[], onnx_norm_operators[],
    onnx_reduction_operators[], onnx_resize_operators[], onnx_index_operators[],
    onnx_bit_operators[], onnx_sample_operators[], onnx_attention_operators[],
    onnx_quantized_operators[], onnx_fused_operators[], onnx_fused_attention_operators[],
    onnx_recurrent_operators[], onnx_dynamic_operators[];

/* An activation by its operator's name, with the defaults of its `*n_parameters` parameters. */
NnActivation onnx_named_activation(OnnxCall *c, const char *name, int *n_parameters);

/* The attributes of a window over x. Its size is that of `weights`, unless they are NN_NONE. */
NnSliding onnx_sliding(OnnxCall *c, NnValue x, NnValue weights);
