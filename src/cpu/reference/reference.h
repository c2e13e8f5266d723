/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plain kernels, written to be obviously right: they fold constants, and are the tests' oracle. */
#pragma once

#include "engine/backend.h"

/* Static; it needs no unref. */
NnBackend *nn_reference_backend(void);

NnTensor *nn_reference_evaluate(const NnNode *node, NnTensor *const *operands, GError **error);

/* Fills the picture `member` of `tensor` from a frame in host memory. */
void nn_reference_pack(const NnFrame *frame, const NnPacking *packing, NnImageLayout layout,
                       NnTensor *tensor, int member);
