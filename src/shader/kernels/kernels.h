/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole kernels: which invocation computes what, and where it goes. */
#pragma once

#include "shader/kernels/value.h"

/* An invocation for each texel of the result. */
void nn_shader_texel_kernel(NnShaderCode *code);

/* Reductions, softmax and normalisation. */
void nn_shader_rows_kernel(NnShaderCode *code, NnValue anchor);

/* A value as row-major 32-bit words, for the host. */
void nn_shader_export_kernel(NnShaderCode *code, NnValue value, const NnShaderPlace *words);

/* The same for tables with a gate, and their excerpts beside. A shader has at most one. */
void nn_shader_gate_kernel(NnShaderCode *code, NnValue value, const NnShaderGated *gated);

/* A value in another place, of the same shape. */
void nn_shader_copy_kernel(NnShaderCode *code, NnValue value, const NnShaderPlace *place);

/* A value whose axis `channels` becomes the lanes of a picture. */
void nn_shader_picture_kernel(NnShaderCode *code, NnValue value, int channels,
                              const NnShaderStorage *picture);
