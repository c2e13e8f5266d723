/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/tensor.h"

/* Reads a serialised tensor, as in ONNX's test data. `name` may be NULL; free it with g_free(). */
NnTensor *nn_onnx_tensor_parse(GBytes *bytes, char **name, GError **error);
