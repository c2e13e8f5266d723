/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Between the engine's tensors and those that metas carry. Data is shared, never copied. */
#pragma once

#include <gst/nn/nn.h>

#include "engine/tensor.h"

/* Does not wait for a tensor that is still on the device. */
GstNnTensor *nn_tensor_to_public(NnTensor *tensor, const char *name);

/* One that came from nn_tensor_to_public() may still be pending. */
NnTensor *nn_tensor_from_public(GstNnTensor *tensor, GError **error);
