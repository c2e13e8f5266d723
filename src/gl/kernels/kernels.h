/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole kernels: which invocation computes what, and where it goes. */
#pragma once

#include "gl/kernels/value.h"

/* An invocation for each texel of the result. */
void nn_gl_texel_kernel(NnGlCode *code);

/* Reductions, softmax and normalisation. */
void nn_gl_rows_kernel(NnGlCode *code, NnValue anchor);

/* A value as row-major 32-bit words, for the host. */
void nn_gl_export_kernel(NnGlCode *code, NnValue value, const NnGlPlace *words);

/* A value in another place, of the same shape. */
void nn_gl_copy_kernel(NnGlCode *code, NnValue value, const NnGlPlace *place);

/* A value whose axis `channels` becomes the lanes of a picture that is `width` wide. */
void nn_gl_picture_kernel(NnGlCode *code, NnValue value, int channels, int64_t width,
                          const NnGlStorage *picture);
