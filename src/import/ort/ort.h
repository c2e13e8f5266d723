/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ONNX Runtime's own format. */
#pragma once

#include "import/importer.h"

extern const NnImporter nn_ort_importer;
