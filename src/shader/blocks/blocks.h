/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shader code for tensors in the block layout (NN_SHADER_BLOCKS). */
#pragma once

#include "shader/kernels/value.h"

/* The block at a pair of rows and a pair of columns, which `index` has on the last two axes. */
NnShaderExpr nn_shader_fetch_block(NnShader *sh, const NnShaderPlace *place, const NnShape *shape,
                                   const NnShaderIndex *index);

/* Whether four elements at `index` lie in two blocks. */
bool nn_shader_lies_in_two_blocks(const NnShape *shape, const NnShaderIndex *index);

/* One element, or four that lie in two blocks. */
NnShaderExpr nn_shader_load_from_blocks(NnShader *sh, const NnShaderPlace *place,
                                        const NnShape *shape, const NnShaderIndex *index);

/* The fragment path's matrix product. Its result is in blocks, on two or four layers. */
void nn_shader_block_product_kernel(NnShaderCode *code, NnValue anchor);
