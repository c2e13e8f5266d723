/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* ONNX's own format. */
#pragma once

#include "engine/onnx/file/disk.h"
#include "engine/onnx/file/file.h"

/* Failures go to file->error. */
void onnx_read_protobuf(OnnxFile *file, GBytes *bytes, const OnnxFolders *folders);
