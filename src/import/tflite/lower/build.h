/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "import/tflite/file/file.h"

/* As nn_model_build(). */
NnGraph *tfl_build(TflFile *file, const NnModelParams *params, GError **error);
