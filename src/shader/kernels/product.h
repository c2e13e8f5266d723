/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Convolutions and matrix products are one kernel. */
#pragma once

#include "shader/kernels/value.h"

/* False if the node needs another kernel. */
bool nn_shader_is_product(const NnGraph *graph, const NnNode *node);
bool nn_shader_product_of(const NnShaderCaps *caps, const NnShaderCode *code, const NnNode *node,
                          NnShaderProduct *product);

int64_t nn_shader_product_groups(const NnShaderCaps *caps, const NnShaderProduct *product,
                                 const NnShaderTiling *tiling);

void nn_shader_product_kernel(NnShaderCode *code, NnValue anchor, const NnShaderProduct *product,
                              const NnShaderTiling *tiling);
