/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The model's inputs: their shapes, and which of them are bound to a value. */
#pragma once

#include "import/model.h"
#include "import/onnx/lower/import.h"

typedef struct OnnxInput {
    const OnnxPort *port;
    OnnxId id;
    OnnxType type;
    NnShape shape;
    NnBinding binding;
    NnValue value; /* in the latest import */
} OnnxInput;

/* An array of OnnxInput, in the graph's order, with their shapes settled. */
GArray *onnx_inputs_new(const OnnxProgram *program, const NnModelParams *params, GError **error);

void onnx_inputs_add(GArray *inputs, OnnxImport *import);

/* Binds the inputs that the import's deciders come from, where it can. True if it bound any. */
bool onnx_inputs_bind(GArray *inputs, const OnnxImport *import);
