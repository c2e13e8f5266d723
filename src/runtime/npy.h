/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NumPy's .npy format. */
#pragma once

#include "engine/tensor.h"

/* Takes either byte order, and either element order. The bytes are untrusted. */
NnTensor *nn_npy_parse(GBytes *bytes, GError **error);

/* These two name the file in their errors. Writing waits for the tensor. */
NnTensor *nn_npy_read(const char *path, GError **error);
bool nn_npy_write(const char *path, NnTensor *tensor, GError **error);
