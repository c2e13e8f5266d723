/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Weights and other constants, laid out as shaders ask for them, in a few large storages. */
#pragma once

#include "shader/glsl/writer.h"

typedef struct NnShaderConstants NnShaderConstants;

/* Adds its pools to `storages`. */
NnShaderConstants *nn_shader_constants_new(const NnShaderCaps *caps, GPtrArray *storages);
void nn_shader_constants_free(NnShaderConstants *constants);

/* Fails the shader if the tensor fits no storage. */
NnShaderPlace nn_shader_constants_place(NnShaderConstants *constants, NnShader *sh,
                                        NnTensor *tensor, int lanes, NnShaderFormat format);

/* From now on, a constant that is not known fails its shader. Returns the bytes of all pools. */
size_t nn_shader_constants_seal(NnShaderConstants *constants);
