/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* TensorFlow Lite's, or LiteRT's, model files. */
#pragma once

#include "import/importer.h"

extern const NnImporter nn_tflite_importer;
