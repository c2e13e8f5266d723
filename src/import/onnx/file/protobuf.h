/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ONNX's own format. */
#pragma once

#include "import/onnx/file/file.h"
#include "import/origin.h"

/* Failures go to file->error. */
void onnx_read_protobuf(OnnxFile *file, NnOrigin *origin, GArray *externals);

/* Says what a file that is no model looks like, by its head, and what to do. */
const char *onnx_describe_wrong_file(GBytes *head);
