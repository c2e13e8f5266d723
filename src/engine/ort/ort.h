/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ONNX Runtime's own format. */
#pragma once

#include "engine/onnx/file/file.h"

bool ort_recognise(GBytes *bytes);

/* Failures go to file->error. */
void ort_read(OnnxFile *file, GBytes *bytes);
