/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Walks a program's steps, and has each operator add its primitives to a builder. */
#pragma once

#include "engine/graph/builder.h"
#include "import/onnx/program.h"

typedef struct OnnxSlot {
    NnValue value;
    int bits;  /* as in OnnxType */
    bool late; /* the tail computes it */
} OnnxSlot;

typedef struct OnnxImport {
    OnnxProgram *program;
    NnBuilder *b;
    OnnxSlot *slots; /* for each id */

    /* Steps that need data are put off to here. If this is NULL, they fail. */
    GPtrArray *late_steps;
    GArray *deciders; /* of NnValue: what would have spared a step that, had it been constant */

    /* Set, along with the builder's error, by a step that needs data. */
    bool needs_data;
    NnValue decider;
} OnnxImport;

OnnxImport onnx_import_begin(OnnxProgram *program, NnBackend *reference);
void onnx_import_clear(OnnxImport *import);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OnnxImport, onnx_import_clear)

OnnxSlot onnx_import_constant(OnnxImport *import, const OnnxConstant *constant);
/* Weights become constants when they are first read. */
OnnxSlot onnx_import_read(OnnxImport *import, OnnxId id);

void onnx_import_step(OnnxImport *import, OnnxStep *step);
void onnx_import_block(OnnxImport *import, const OnnxBlock *block);

/* Makes the late steps the builder's tail. It gives `results`, whose types the file declares. */
void onnx_import_tail(OnnxImport *import, NnBackend *reference, const OnnxId *results,
                      const NnType *declared, int count);
