/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shader code for tensors in the block layout (NN_GL_BLOCKS). */
#pragma once

#include "gl/kernels/value.h"

/* The block at a pair of rows and a pair of columns, which `index` has on the last two axes. */
NnGlExpr nn_gl_fetch_block(NnGlShader *sh, const NnGlPlace *place, const NnShape *shape,
                           const NnGlIndex *index);

/* Whether four elements at `index` lie in two blocks. */
bool nn_gl_lies_in_two_blocks(const NnShape *shape, const NnGlIndex *index);

/* One element, or four that lie in two blocks. */
NnGlExpr nn_gl_load_from_blocks(NnGlShader *sh, const NnGlPlace *place, const NnShape *shape,
                                const NnGlIndex *index);

/* The fragment path's matrix product. Its result is in blocks, on two or four layers. */
void nn_gl_block_product_kernel(NnGlCode *code, NnValue anchor);
