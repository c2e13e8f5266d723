/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The operators that we import. Each file under operators/ ends with its part of the table. */
#pragma once

#include "import/onnx/lower/call.h"

/* The newest opset whose meaning is known. */
#define ONNX_OPSET 29

typedef struct OnnxOperator {
    const char *name;
    int64_t since; /* the oldest opset; the newest is ONNX_OPSET */
    /* Gives output 0, or NN_NONE if it has set the outputs itself. */
    NnValue (*lower)(OnnxCall *c);
    int variant;      /* for a function that serves several operators */
    const char *note; /* for the manual */
} OnnxOperator;

/* Each ends with an empty row, and the list with NULL. */
extern const OnnxOperator *const onnx_operator_tables[];

/* NULL if the operator, or its version, is not supported. */
const OnnxOperator *onnx_find_operator(const OnnxStep *step);

/* Goes on as the operator `name` would, with `x` as input 0 unless that is NN_NONE. */
NnValue onnx_lower_as(OnnxCall *c, const char *name, NnValue x);

/* Their sorted names, from the steps and their branches. Free with g_strfreev(). */
char **onnx_list_unsupported(const OnnxBlock *block);
