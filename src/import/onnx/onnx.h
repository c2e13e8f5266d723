/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The importer of ONNX, and its parts for other formats that hold ONNX's operators. */
#pragma once

#include "import/importer.h"
#include "import/onnx/file/file.h"

extern const NnImporter nn_onnx_importer;

/* Takes ownership of `file`, and reports its error if it has one. */
bool onnx_content_from_file(OnnxFile *file, NnContent *content, GError **error);

NnGraph *onnx_content_build(void *data, const NnModelParams *params, GError **error);
char **onnx_content_list_unsupported(const void *data);
void onnx_content_free(void *data);
