/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Weights and other constants, laid out as shaders ask for them, in a few large storages. */
#pragma once

#include "gl/shader/shader.h"

typedef struct NnGlConstants NnGlConstants;

NnGlConstants *nn_gl_constants_new(const NnGlCaps *caps);

/* Fails the shader if the tensor fits no storage. */
NnGlPlace nn_gl_constants_place(NnGlConstants *constants, NnGlShader *sh, NnTensor *tensor,
                                int lanes, NnGlFormat format);

size_t nn_gl_constants_bytes(const NnGlConstants *constants);

/* These need the GL thread. Plans with equal constants share one copy on the device. */
bool nn_gl_constants_upload(NnGlConstants *constants, NnGlDevice *device, GError **error);
void nn_gl_constants_free(NnGlConstants *constants, NnGlDevice *device);
