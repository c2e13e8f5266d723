/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a program and what is known about its inputs, to a graph. */
#pragma once

#include "import/model.h"
#include "import/onnx/program.h"

NnGraph *onnx_build(OnnxProgram *program, const NnModelParams *params, GError **error);

/* A port as applications see it. A type that we lack shows as float32, and fails the build. */
NnPort onnx_describe_port(const OnnxPort *port);
