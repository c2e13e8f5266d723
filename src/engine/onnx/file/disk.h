/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a model's files, which may be anything: pipes, folders, links that lead elsewhere. */
#pragma once

#include <stdint.h>

#include "engine/error.h"

GBytes *onnx_read_model(const char *path, GError **error);

/* Where a model's external data may lie. */
typedef struct OnnxFolders {
    const char *model;  /* the model's folder, where locations start; NULL if it has none */
    const char *linked; /* if the model is a symbolic link, the folder of its target */
} OnnxFolders;

GBytes *onnx_read_external(const OnnxFolders *folders, const char *location, uint64_t offset,
                           size_t size, GError **error);

/* Says what a file that is no model looks like, and what to do. */
const char *onnx_describe_wrong_file(GBytes *bytes);
