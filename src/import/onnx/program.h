/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file made ready for import: values are numbered, functions inlined, and nodes sorted. */
#pragma once

#include "import/onnx/file/file.h"

/* A value's number. */
typedef int OnnxId;
#define ONNX_ABSENT (-1)

typedef struct OnnxStep OnnxStep;

typedef struct OnnxBlock {
    int n_steps;
    OnnxStep **steps; /* each after those whose outputs it reads */
} OnnxBlock;

struct OnnxStep {
    const char *name;
    const char *op;  /* after its domain and a dot, unless it is a standard operator */
    int64_t version; /* of that domain's opset */
    int n_inputs, n_reads, n_outputs, n_attributes;
    OnnxId *reads; /* its inputs, and then what its branches read from outside */
    OnnxId *outputs;
    OnnxAttribute *attributes;
    OnnxBlock branches[2]; /* an If's else and then, which end by writing `outputs` */
};

/* Immutable and reference counted. */
typedef struct OnnxProgram {
    OnnxFile *file;
    OnnxBlock main;
    GPtrArray *constants;     /* for each id, its OnnxConstant or NULL */
    OnnxId *inputs, *outputs; /* for each of the graph's ports */
} OnnxProgram;

/* Takes ownership of `file`, and reports its error if it has one. */
OnnxProgram *onnx_program_new(OnnxFile *file, GError **error);
OnnxProgram *onnx_program_ref(OnnxProgram *program);
void onnx_program_unref(OnnxProgram *program);

static inline int onnx_program_size(const OnnxProgram *program)
{
    return (int) program->constants->len;
}

static inline const OnnxConstant *onnx_program_constant(const OnnxProgram *program, OnnxId id)
{
    return program->constants->pdata[id];
}

/* Orders the steps, and keeps those that are in order as they are. */
OnnxBlock onnx_sort_steps(OnnxFile *file, const GPtrArray *steps);
